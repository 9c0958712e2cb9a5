//! The things that a rule can do. They know Terraform's rules and no provider's.

mod add;
mod builder;
pub(crate) mod bump;
mod carry;
mod collapse;
mod comment;
mod declare;
mod delete;
mod ensure;
mod expand;
mod expose;
mod extract;
mod free_name;
mod heredoc;
mod hoist;
mod ignore;
mod import;
mod instances;
mod json;
mod moves;
mod placement;
mod prune;
mod record;
mod rekey;
mod rename;
mod replace;
pub(crate) mod repoint;
mod respell;
mod restructure;
mod site;
mod switch;
mod unindex;
mod wire;

pub(crate) use add::Addition;
pub(crate) use builder::{Claim, Effects, FixBuilder, Leftover, RunScope};
pub(crate) use collapse::Shape;
pub(crate) use comment::Comment;
pub(crate) use extract::{Apart, Companion, Extraction};
pub(crate) use ignore::{ignored_at, is_ignored};
pub(crate) use json::spliced_strings;
use rename::NewName;
pub(crate) use rename::{Renaming, State};
pub(crate) use respell::Spelling;
pub(crate) use restructure::Moving;
pub(crate) use site::{Side, Site, Subject};

use crate::pattern::{Filler, Holes, Path, Pattern, Scope, Value, evaluate};
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, Slot};
use crate::terraform::{Address, AddressKind};

pub(crate) enum Verb {
    Replace(Pattern),
    Delete,
    Ensure(Pattern),
    Add(Addition),
    Comment(Comment),
    Companion(Companion),
    Declare(Pattern),
    Rename(Renaming),
    RenameInterface { inputs: Pattern, outputs: Pattern },
    BumpModule { to: Pattern, tag: Pattern, commit: Pattern },
    BumpProvider { provider: Pattern, to: Pattern, adds_floor: Pattern },
    Carry(Pattern),
    Wire(Path),
    Hoist,
    Repoint { settings: Pattern, alias: Path },
    Rekey { keys: Pattern },
    RenameInstance { from: Pattern, to: Pattern },
    Merge { addresses: Pattern, name: Pattern },
    Switch(Pattern),
    Expose(Pattern),
    Extract(Extraction),
    Collapse(Vec<(String, Shape)>),
    Expand(Vec<String>),
    Import(Pattern),
    Move(Moving),
    Inline,
    Record(Pattern),
    Prune,
    Unindex,
    Respell(Spelling),
}

impl Verb {
    /// Where a site of this verb is reported. `None` if the verb has nothing to do there.
    pub fn place<'a>(&'a self, site: &Site<'a>, holes: &Holes<'a>) -> Option<Node<'a>> {
        let filler = Filler { holes, is_never_null: &|_| false };
        let value = |argument: &'a Pattern| filler.plain(evaluate(argument.node(), &filler));
        match self {
            Self::BumpProvider { provider, .. } => bump::constraint_of(site.module, value(provider).text()?),
            Self::BumpModule { .. } => {
                let call = site.scope?;
                let pin = site.module.attribute(call, "version").or_else(|| site.module.attribute(call, "source"));
                Some(pin.unwrap_or(call))
            }
            Self::Move(moving) => moving.place(site.module, &value),
            Self::Merge { addresses: list, .. } => {
                let addresses = addresses(&value(list));
                let blocks = addresses.iter().map(|address| site.module.declaration(address));
                blocks.collect::<Option<Vec<_>>>()?.first().copied()
            }
            Self::Expose(input) => Some(site.module.input(value(input).text()?)?.calls.first()?.node),
            Self::Extract(extraction) if extraction.has_nothing_to_move(site) => None,
            _ => site.reported_at(),
        }
    }

    /// What is wrong at a site, where the verb can tell better than a rule. It heads a finding that has no `message`.
    pub fn problem<'a>(&'a self, site: &Site<'a>, holes: &Holes<'a>) -> Option<String> {
        let filler = Filler { holes, is_never_null: &|_| false };
        let text = |argument: &'a Pattern| filler.plain(evaluate(argument.node(), &filler)).interpolated();
        match self {
            Self::BumpProvider { provider, to, .. } => Some(bump::problem(site.module, &text(provider)?, &text(to)?)),
            Self::Wire(provider) => match &provider.fill(holes).ok()?[..] {
                [name, alias] => wire::problem(site.module, &Address::new(AddressKind::Provider, name, alias)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether only the first rule of a run reports a place. A recipe raises a constraint once for each version that it
    /// passes through, and one finding there says it all.
    pub fn reports_once(&self) -> bool {
        matches!(self, Self::BumpProvider { .. })
    }

    /// Whether its result is no new site. A pattern such as `*` would match the call that it has just written.
    pub fn runs_once(&self) -> bool {
        matches!(self, Self::Move(_))
    }

    /// Whether its result is right only once it is on disk, so that no other rule can work on it.
    pub fn runs_alone(&self) -> bool {
        matches!(self, Self::Move(Moving::Folder { .. }))
    }

    /// Whether its templates are written into the site's own file, and no other.
    pub fn stays_in_file(&self) -> bool {
        matches!(self, Self::Replace(_) | Self::Delete | Self::Ensure(_) | Self::Rename(_))
    }

    /// Makes the verb's edits. Returns the site at which `then` goes on, if that is another.
    pub fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        holes: &Holes<'a>,
    ) -> Result<Option<Site<'a>>, Refusal> {
        let module = site.module;
        let filler = &Filler { holes, is_never_null: &|code| module.is_never_null(code) };
        let value = |argument: &'a Pattern| filler.plain(evaluate(argument.node(), filler));
        let text = |argument: &'a Pattern| {
            value(argument).interpolated().ok_or_else(|| reason!("`", argument.node().text(), "` is not text"))
        };
        fix.effects.uses_template |= match self {
            Self::Replace(_) | Self::Ensure(_) | Self::Declare(_) | Self::Repoint { .. } => true,
            Self::Add(_) | Self::Companion(_) => true,
            Self::Rename(renaming) => renaming.value.is_some() || renaming.read.is_some(),
            _ => false,
        };
        match self {
            Self::Replace(template) => replace::replace(fix, site, template, filler)?,
            Self::Delete => delete::delete(fix, site)?,
            Self::Add(addition) => addition.apply(fix, site, filler)?,
            Self::Comment(comment) => comment.apply(fix, site, holes)?,
            Self::Companion(companion) => return companion.apply(fix, site, filler),
            Self::Ensure(template) => ensure::ensure(fix, module, site.block()?, template.root(), filler)?,
            Self::Declare(template) => declare::declare(fix, module, template.root(), filler, site.scope)?,
            Self::Rename(renaming) => return renaming.apply(fix, site, filler),
            Self::RenameInterface { inputs, outputs } => {
                rename::interface(fix, site, &pairs(value(inputs))?, &pairs(value(outputs))?)?
            }
            Self::BumpModule { to, tag, commit } => {
                bump::module(
                    fix,
                    site,
                    &text(to)?,
                    bump::GitNames { tag: value(tag).text(), commit: value(commit).text() },
                )?;
            }
            Self::BumpProvider { provider, to, adds_floor } => {
                bump::provider(fix, site, &text(provider)?, &text(to)?, value(adds_floor).truth() == Some(true))?;
            }
            Self::Wire(provider) => match &provider.fill(holes)?[..] {
                [name] => wire::wire(fix, module, &Address::new(AddressKind::Provider, name, ""))?,
                [name, alias] => wire::wire(fix, module, &Address::new(AddressKind::Provider, name, alias))?,
                _ => return Err("`wire` takes a provider and an alias".into()),
            },
            Self::Carry(changes) => carry::carry(fix, site, &value(changes))?,
            Self::Hoist => hoist::hoist(fix, site)?,
            Self::Repoint { settings, alias } => {
                repoint::repoint(fix, site, settings, &alias.fill(holes)?.join("_"), filler)?
            }
            Self::Rekey { keys } => {
                rekey::rekey(fix, site, value(keys).elements().iter().filter_map(Value::interpolated).collect())?
            }
            Self::RenameInstance { from, to } => instances::rename(fix, site, &text(from)?, &text(to)?)?,
            Self::Merge { addresses: list, name } => {
                instances::merge(fix, module, &addresses(&value(list)), &text(name)?)?
            }
            Self::Switch(when) => switch::switch(fix, site, &filler.expression(when.node(), Slot::VALUE)?)?,
            Self::Expose(input) => expose::expose(fix, module, &text(input)?)?,
            Self::Extract(extraction) => return extraction.apply(fix, site, filler).map(Some),
            Self::Collapse(shapes) => collapse::collapse(fix, site, shapes)?,
            Self::Expand(fields) => expand::expand(fix, site, fields)?,
            Self::Import(id) => import::import(fix, site, id, filler)?,
            Self::Move(moving) => moving.apply(fix, module, &value)?,
            Self::Inline => restructure::inline(fix, site)?,
            Self::Record(moves) => record::record(fix, site, &value(moves))?,
            Self::Prune => prune::prune(fix, site)?,
            Self::Unindex => unindex::unindex(fix, site)?,
            Self::Respell(spelling) => spelling.apply(fix, site)?,
        }
        Ok(None)
    }
}

fn addresses(list: &Value<'_>) -> Vec<Address> {
    list.elements().iter().filter_map(Value::text).filter_map(Address::parse).collect()
}

/// A map from old names to new ones.
fn pairs(map: Value<'_>) -> Result<Vec<NewName>, Refusal> {
    let Value::Map(entries) = map else { return Ok(Vec::new()) };
    let pair = |(old, new): (String, Value<'_>)| match new.text().filter(|new| crate::syntax::is_identifier(new)) {
        Some(new) => Ok(NewName { old, new: new.to_owned() }),
        None => Err(reason!("the new name for `{old}` is not a valid name")),
    };
    entries.into_iter().map(pair).collect()
}
