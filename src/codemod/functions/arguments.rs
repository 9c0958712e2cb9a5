//! What a function is given: its arguments, evaluated on demand, and the site.

use std::collections::{BTreeMap, HashMap};

use regex::Regex;

use crate::pattern::{Hole, Holes, Path, Scope, Value, evaluate};
use crate::syntax::Node;
use crate::terraform::{Address, Constraint, Located, Module, Overlay, Range, paths};
use crate::verbs::Site;

pub(in crate::codemod) enum Shape {
    Reference(Path),
    Text(Regex),
}

pub(in crate::codemod) type Shapes = BTreeMap<String, Vec<Shape>>;

pub(in crate::codemod) struct Arguments<'c, 'a> {
    pub call: Node<'a>,
    pub scope: &'c dyn Scope<'a>,
    pub site: &'c Site<'a>,
    pub earlier: Option<&'a Overlay<'a>>,
    pub shapes: &'a Shapes,
    pub regexes: &'a HashMap<String, Regex>,
}

impl<'a> Arguments<'_, 'a> {
    pub(super) fn written(&self, position: usize) -> Option<Node<'a>> {
        self.call.arguments().nth(position)
    }

    /// Captured code stays code.
    pub(super) fn value(&self, position: usize) -> Value<'a> {
        self.written(position).map_or(Value::Null, |argument| evaluate(argument, self.scope))
    }

    pub(super) fn data(&self, position: usize) -> Value<'a> {
        self.scope.plain(self.value(position))
    }

    pub(super) fn text(&self, position: usize) -> Option<String> {
        self.data(position).interpolated()
    }

    pub(super) fn path(&self, position: usize) -> Option<Vec<String>> {
        Some(self.text(position)?.split('.').map(str::to_owned).collect())
    }

    pub(super) fn regex(&self, position: usize) -> Option<&'a Regex> {
        self.regexes.get(&self.text(position)?)
    }

    pub(super) fn range(&self, position: usize) -> Option<Range> {
        Some(Constraint::parse(&self.text(position)?)?.range())
    }

    /// The holes of an argument that is not evaluated.
    pub(super) fn holes_in(&self, code: Node<'a>) -> Holes<'a> {
        let mut holes = Holes::default();
        for node in code.descendants() {
            if let Some(hole) = Hole::of(node)
                && let Some(value) = self.scope.lookup(node)
            {
                holes.bind(hole.name(), value);
            }
        }
        holes
    }

    pub(super) fn module(&self) -> Module<'a> {
        self.site.module
    }

    /// The block that an argument names, or the selected one if there is no such argument.
    pub(super) fn block(&self, position: usize) -> Option<Located<'a>> {
        if self.written(position).is_none() {
            return Some(Located { module: self.module(), node: self.site.scope? });
        }
        let record = self.value(position);
        let overlay = self.module().overlay;
        let folder = record.field("folder")?.text()?;
        let folder = overlay.repository().folder_at(if folder == paths::shown("") { "" } else { folder })?;
        Some(Located { module: overlay.module(folder), node: overlay.refresh(record.field("block")?.node()?)? })
    }

    /// The declaration that the site is in.
    pub(super) fn top(&self) -> Option<Node<'a>> {
        let scope = self.site.scope?;
        Some(scope.ancestors().find(|node| Address::of(*node).is_some()).unwrap_or(scope.top()))
    }

    pub(super) fn address(&self) -> Option<Address> {
        Address::of(self.top()?)
    }
}

/// A block as an element of a list, which [`Arguments::block`] reads back.
pub(super) fn block_record<'a>(Located { module, node }: Located<'a>, more: &[(&str, Value<'a>)]) -> Value<'a> {
    let address = node.ancestors().find_map(Address::of);
    let name = |part: fn(&Address) -> String| address.as_ref().map_or(Value::Null, |own| Value::Name(part(own)));
    let fields = [
        ("type", name(|address| address.type_name.clone())),
        ("name", name(|address| address.name.clone())),
        ("address", name(Address::to_string)),
        ("folder", Value::Text(paths::shown(module.path()).to_owned())),
        ("block", Value::Code(node)),
    ];
    Value::Map(fields.iter().chain(more).map(|(name, value)| ((*name).to_owned(), value.clone())).collect())
}
