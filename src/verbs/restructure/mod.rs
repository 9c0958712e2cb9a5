//! `move` and `inline`: take blocks to another file, module or root, and folders to another place.
//!
//! The blocks that move together are a [`Cargo`]. What they read of each other stays as it is written, and only the
//! references that cross the cut are wired.

mod border;
mod bridges;
mod cargo;
mod conversion;
mod crossing;
mod deferral;
mod dissolve;
mod folder;
mod inline;
mod new_module;
mod own_folder;
mod parcel;
mod passage;
mod providers;
mod rewrites;
mod split;
mod switched_off;
mod to_file;
mod users;

pub(super) use inline::inline;

use self::cargo::Cargo;
use super::FixBuilder;
use crate::pattern::{Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::Node;
use crate::terraform::selection::{Selected, select};
use crate::terraform::{Address, FileKind, Module};

pub(crate) enum Moving {
    /// To a file, or to another module of the same state.
    Blocks {
        blocks: Pattern,
        to: Pattern,
    },
    ToNewModule {
        blocks: Pattern,
        name: Pattern,
        source: Pattern,
    },
    ToRoot {
        blocks: Pattern,
        root: Pattern,
        state: Pattern,
    },
    Folder {
        from: Pattern,
        to: Pattern,
    },
}

type Evaluator<'e, 'a> = &'e dyn Fn(&'a Pattern) -> Value<'a>;

impl Moving {
    /// The first block that moves, or the start of the folder's first file.
    pub(super) fn place<'a>(&'a self, module: Module<'a>, value: Evaluator<'_, 'a>) -> Option<Node<'a>> {
        match self {
            Self::Blocks { blocks, .. } | Self::ToNewModule { blocks, .. } | Self::ToRoot { blocks, .. } => {
                selected(module, &value(blocks)).first()?.items.first().copied()
            }
            Self::Folder { .. } => folder::first_code(module),
        }
    }

    pub(super) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        value: Evaluator<'_, 'a>,
    ) -> Result<(), Refusal> {
        let text = |argument: &'a Pattern| {
            value(argument).interpolated().ok_or_else(|| reason!("`", argument.node().text(), "` is not text"))
        };
        match self {
            Self::Blocks { blocks, to } => move_blocks(fix, module, selected(module, &value(blocks)), &text(to)?),
            Self::ToNewModule { blocks, name, source } => {
                new_module::extract(fix, own_cargo(module, &value(blocks))?, &text(name)?, &text(source)?)
            }
            Self::ToRoot { blocks, root, state } => {
                split::split(fix, own_cargo(module, &value(blocks))?, &text(root)?, &value(state))
            }
            Self::Folder { from, to } => folder::move_folder(fix, &text(from)?, &text(to)?),
        }
    }
}

/// Takes one declaration to another module, where it may have another name.
pub(super) fn move_one<'a>(
    fix: &mut FixBuilder<'a>,
    source: Module<'a>,
    old: &Address,
    target: Module<'a>,
    new: &Address,
) -> Result<(), Refusal> {
    if old.type_name != new.type_name {
        return Err(
            "a block that moves to another module keeps its type; move it first, and change the type afterwards".into(),
        );
    }
    let mut cargo = Cargo::new(source);
    cargo.add(old, new)?;
    crossing::cross(fix, cargo, target)
}

/// What the patterns name, with one entry for each module.
fn selected<'a>(module: Module<'a>, patterns: &Value<'a>) -> Vec<Selected<'a>> {
    let mut groups: Vec<Selected<'a>> = Vec::new();
    for found in patterns.elements().iter().filter_map(Value::text).map(|pattern| select(module, pattern)) {
        let Some(group) = groups.iter_mut().find(|group| group.module == found.module) else {
            groups.push(found);
            continue;
        };
        for item in found.items {
            if !group.items.contains(&item) {
                group.items.push(item);
            }
        }
    }
    groups
}

fn own_cargo<'a>(module: Module<'a>, patterns: &Value<'a>) -> Result<Cargo<'a>, Refusal> {
    match &selected(module, patterns)[..] {
        [only] if only.module == module => Cargo::of(only),
        _ => Err("the blocks must all be this module's own; name the folder that has them with --in".into()),
    }
}

fn move_blocks<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    groups: Vec<Selected<'a>>,
    to: &str,
) -> Result<(), Refusal> {
    if FileKind::of(to) == Some(FileKind::Configuration) {
        return groups.iter().try_for_each(|group| to_file::move_to_file(fix, group, to));
    }
    let target = if to == "." { module } else { called(module, to)? };
    let cargoes: Result<Vec<_>, _> = groups.iter().filter(|group| group.module != target).map(Cargo::of).collect();
    for cargo in cargoes? {
        // An earlier one may have changed what this one reads.
        let cargo = cargo.refreshed()?;
        crossing::cross(fix, cargo, target)?;
    }
    Ok(())
}

/// The module that `module.NAME`, or a chain of those, leads to.
fn called<'a>(module: Module<'a>, path: &str) -> Result<Module<'a>, Refusal> {
    let Some((caller, block)) =
        module.resolve(path).and_then(|(caller, call)| Some((caller, caller.declaration(&call)?)))
    else {
        return Err(reason!("`{path}` is not declared; `tfmod extract` makes a new module"));
    };
    let call = caller.call(block).ok_or_else(|| reason!("`{path}` is not a call of a module in this repository"))?;
    Ok(call.callee)
}
