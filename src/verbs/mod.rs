//! The things that a rule can do. They know Terraform's rules and no provider's.

pub(crate) mod bump;
mod collapse;
mod declare;
mod ensure;
mod expand;
mod extract;
mod hoist;
mod ignore;
mod import;
mod moves;
mod placement;
mod rekey;
mod rename;
mod replace;
pub(crate) mod repoint;
mod respell;
mod site;
mod unindex;
mod wire;
mod work;

pub(crate) use collapse::Shape;
pub(crate) use extract::{Apart, Extraction};
pub(crate) use ignore::{ignored_at, is_ignored};
pub(crate) use rename::{Renaming, State};
pub(crate) use respell::Spelling;
pub(crate) use site::{Side, Site, Subject};
pub(crate) use work::{Bounds, Done, Effects, Work};

use crate::pattern::{Filler, Holes, Path, Pattern, Scope, Value, evaluate};
use crate::terraform::{Address, Category};

pub(crate) enum Verb {
    Replace(Pattern),
    Ensure(Pattern),
    Declare(Pattern),
    Rename(Renaming),
    RenameInterface { inputs: Pattern, outputs: Pattern },
    BumpModule { to: Pattern, commit: Pattern },
    BumpProvider { provider: Pattern, to: Pattern, adds_floor: Pattern },
    Wire(Path),
    Hoist,
    Repoint { settings: Pattern, alias: Path },
    Rekey { keys: Pattern },
    Extract(Extraction),
    Collapse(Vec<(String, Shape)>),
    Expand(Vec<String>),
    Import(Pattern),
    Unindex,
    Respell(Spelling),
}

impl Verb {
    /// Makes the verb's edits. Returns the site at which `then` goes on, if that is another.
    pub fn apply<'a>(&'a self, work: &mut Work<'a>, site: &Site<'a>, holes: &Holes<'a>) -> Done<Option<Site<'a>>> {
        let module = site.module;
        let filler = &Filler { holes, is_never_null: &|code| module.is_never_null(code) };
        let value = |argument: &'a Pattern| filler.plain(evaluate(argument.node(), filler));
        let text = |argument: &'a Pattern| {
            value(argument).interpolated().ok_or_else(|| format!("`{}` is not text", argument.node().text()))
        };
        match self {
            Self::Replace(template) => replace::replace(work, site, template, filler)?,
            Self::Ensure(template) => ensure::ensure(work, module, site.block()?, template.root(), filler)?,
            Self::Declare(template) => declare::declare(work, module, template.root(), filler, site.scope)?,
            Self::Rename(renaming) => return renaming.apply(work, site, filler),
            Self::RenameInterface { inputs, outputs } => {
                rename::interface(work, site, &pairs(value(inputs))?, &pairs(value(outputs))?)?
            }
            Self::BumpModule { to, commit } => bump::module(work, site, &text(to)?, value(commit).text())?,
            Self::BumpProvider { provider, to, adds_floor } => {
                bump::provider(work, site, &text(provider)?, &text(to)?, value(adds_floor).truth() == Some(true))?;
            }
            Self::Wire(provider) => match &provider.fill(holes)?[..] {
                [name] => wire::wire(work, module, &Address::new(Category::Provider, name, ""))?,
                [name, alias] => wire::wire(work, module, &Address::new(Category::Provider, name, alias))?,
                _ => return Err("`wire` takes a provider and an alias".to_owned()),
            },
            Self::Hoist => hoist::hoist(work, site)?,
            Self::Repoint { settings, alias } => {
                repoint::repoint(work, site, settings, &alias.fill(holes)?.join("_"), filler)?
            }
            Self::Rekey { keys } => {
                rekey::rekey(work, site, value(keys).elements().iter().filter_map(Value::interpolated).collect())?
            }
            Self::Extract(extraction) => return extraction.apply(work, site, filler).map(Some),
            Self::Collapse(shapes) => collapse::collapse(work, site, shapes)?,
            Self::Expand(fields) => expand::expand(work, site, fields)?,
            Self::Import(id) => import::import(work, site, id, filler)?,
            Self::Unindex => unindex::unindex(work, site)?,
            Self::Respell(spelling) => spelling.apply(work, site)?,
        }
        Ok(None)
    }
}

/// A map from old names to new ones.
fn pairs(map: Value<'_>) -> Done<Vec<(String, String)>> {
    let Value::Map(entries) = map else { return Ok(Vec::new()) };
    let pair = |(old, new): (String, Value<'_>)| match new.text().filter(|new| crate::syntax::is_identifier(new)) {
        Some(new) => Ok((old, new.to_owned())),
        None => Err(format!("the new name for `{old}` is not a valid name")),
    };
    entries.into_iter().map(pair).collect()
}
