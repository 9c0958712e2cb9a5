//! What a new address means for the objects in state.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::syntax::{Node, edit};
use crate::terraform::{Address, Module, block};
use crate::verbs::declare::place;
use crate::verbs::work::{Edits, at};
use crate::verbs::{Done, Work};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Writes `moved`.
    Move,
    /// Writes `removed`, which keeps the object. An import must follow.
    Forget,
    /// Lets the old object be destroyed.
    Replace,
}

impl State {
    /// Checks, before the rename, that the old object can be dealt with in this way.
    pub(super) fn check<'a>(self, work: &Work<'a>, module: Module<'a>, old: &Address) -> Done {
        let protection = module
            .declarations(old)
            .into_iter()
            .flat_map(|part| block::find(part, &["lifecycle", "prevent_destroy"]))
            .next_back();
        let import = module.references(old).into_iter().find(|used| {
            used.top().name() == "import"
                && block::enclosing_argument(*used).is_some_and(|(argument, _)| argument.name() == "to")
        });
        match (self, protection.filter(|setting| setting.value().is_some_and(|value| value.text() != "false")), import)
        {
            (Self::Move, ..) => work.needs_terraform(module, "1.1", "a `moved` block"),
            (Self::Forget, ..) => work.needs_terraform(module, "1.7", "a `removed` block"),
            (Self::Replace, Some(setting), _) => {
                Err(format!("`{old}` has `prevent_destroy` at {}, which a new address would bypass", at(setting)))
            }
            (Self::Replace, _, Some(import)) => {
                Err(format!("the `import` block at {} would adopt the old object again; remove it first", at(import)))
            }
            (Self::Replace, ..) => Ok(()),
        }
    }

    /// Writes what Terraform needs to know, once `old` has become `new`.
    pub(super) fn record<'a>(self, work: &mut Work<'a>, module: Module<'a>, old: &Address, new: &Address) -> Done {
        let near = module.declaration(new);
        if self == Self::Move {
            return record_move(work, module, &[(old.reference(), new.reference())], near);
        }
        check_unrecorded(module, &new.reference(), &[])?;
        work.announce(module, old);
        work.announce(module, new);
        if self == Self::Forget {
            place(
                work,
                module,
                "removed",
                &format!("removed {{\nfrom = {old}\n\nlifecycle {{\ndestroy = false\n}}\n}}"),
                near,
            )?;
        }
        Ok(())
    }
}

fn end<'a>(record: Node<'a>, name: &str) -> Option<(Node<'a>, String)> {
    block::attribute(record, name).map(|value| (value, value.text().split_whitespace().collect()))
}

/// Terraform rejects a declaration at an address that something has moved or been removed from.
fn check_unrecorded<'a>(module: Module<'a>, address: &str, except: &[Node<'a>]) -> Done {
    let records = module.blocks("moved").chain(module.blocks("removed")).filter(|record| !except.contains(record));
    let is_about = |from: &str| from.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('['));
    match records.filter_map(|record| end(record, "from")).find(|(_, from)| is_about(from)) {
        Some((value, _)) => Err(format!("`{address}` is in use as an old address at {}", at(value))),
        None => Ok(()),
    }
}

/// Writes a `moved` block for each pair of addresses. A move back takes the place of the move there.
pub(in crate::verbs) fn record_move<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    moves: &[(String, String)],
    near: Option<Node<'a>>,
) -> Done {
    let leaving = |address: &str| {
        module
            .blocks("moved")
            .filter(|record| end(*record, "from").is_some_and(|(_, from)| from == address))
            .collect::<Vec<_>>()
    };
    let (mut edits, mut blocks) = (Edits::default(), Vec::new());
    for (old, new) in moves {
        let next = |address: &String| Some(end(*leaving(address).first()?, "to")?.1);
        let steps = std::iter::successors(next(new), next)
            .take(module.blocks("moved").count())
            .position(|address| address == *old);
        let undone = if steps.is_some() { leaving(new) } else { Vec::new() };
        check_unrecorded(module, new, &undone)?;
        if steps == Some(0) {
            for ((from, _), (to, _)) in undone.iter().filter_map(|record| end(*record, "from").zip(end(*record, "to")))
            {
                edits.retype(from.document(), from.span(), old);
                edits.retype(to.document(), to.span(), new);
            }
        } else {
            edits.remove(&undone, edit::delete);
            blocks.push(format!("moved {{\nfrom = {old}\nto = {new}\n}}"));
        }
    }
    work.apply(edits)?;
    if blocks.is_empty() { Ok(()) } else { place(work, module, "moved", &blocks.join("\n\n"), near) }
}
