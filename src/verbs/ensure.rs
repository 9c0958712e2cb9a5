//! `ensure`: merges a template into a block or an object.

use super::FixBuilder;
use super::builder::Edits;
use crate::pattern::{self, Filler, Holes, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::{Module, block, flow};
use crate::text::Edit;

/// The arguments that Terraform's style puts first in a block.
const LEADING: [&str; 4] = ["count", "for_each", "provider", "alias"];

pub(super) fn ensure<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    scope: Node<'a>,
    template: Node<'a>,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let mut merger = Merger { module, filler, edits: Edits::default() };
    merger.scope(fix, scope, template)?;
    fix.apply(merger.edits)
}

/// [`ensure`] for a template that a verb has put together.
pub(super) fn ensure_text<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    scope: Node<'a>,
    items: &str,
) -> Result<(), Refusal> {
    let template = fix.overlay.items(items).ok_or_else(|| reason!("`{items}` is not valid HCL"))?;
    ensure(fix, module, scope, template, &Filler { holes: &Holes::default(), is_never_null: &|_| false })
}

struct Merger<'m, 'a> {
    module: Module<'a>,
    filler: &'m Filler<'m, 'a>,
    edits: Edits<'a>,
}

impl<'a> Merger<'_, 'a> {
    fn name(&self, item: Node<'a>) -> Result<String, Refusal> {
        block::item_name_node(item)
            .and_then(|name| self.filler.name(name))
            .ok_or_else(|| "a name in the template is not known".into())
    }

    fn scope(&mut self, fix: &mut FixBuilder<'a>, scope: Node<'a>, template: Node<'a>) -> Result<(), Refusal> {
        let container = block::container(scope).ok_or("this is not a block or an object")?;
        let mut additions = Additions::default();
        for item in block::items(template) {
            let name = self.name(item)?;
            let labels: Vec<_> = item
                .labels()
                .filter(|_| !block::is_dynamic(item))
                .filter_map(|label| self.filler.name(label))
                .collect();
            let mut existing = self.module.find(scope, &[&name]);
            existing.retain(|found| labels.iter().enumerate().all(|(position, label)| found.label(position) == label));
            match (item.value(), existing.last()) {
                (Some(value), None) => {
                    let list = if scope == scope.top() && LEADING.contains(&name.as_str()) {
                        &mut additions.leading
                    } else {
                        &mut additions.attributes
                    };
                    list.push(self.entry(item, value, container.kind() == Kind::Object)?);
                }
                (None, None) if container.kind() == Kind::Object => {
                    return Err(reason!("an object cannot hold the block `{name}`"));
                }
                (None, None) => additions.blocks.push(self.filler.items(item)?),
                (Some(value), Some(found)) => {
                    self.value(fix, &name, found.value().ok_or_else(|| reason!("`{name}` is a block here"))?, value)?
                }
                (None, Some(last)) => self.blocks(
                    fix,
                    item,
                    existing.iter().copied().filter(|found| found.document().path() == last.document().path()),
                )?,
            }
        }
        self.edits.add(container, edit::add(container, additions));
        Ok(())
    }

    fn blocks(
        &mut self,
        fix: &mut FixBuilder<'a>,
        template: Node<'a>,
        existing: impl Iterator<Item = Node<'a>>,
    ) -> Result<(), Refusal> {
        for found in existing {
            let scopes = block::scopes(found);
            if scopes.is_empty() {
                return Err(reason!("`", found.name(), "` is computed at ", found));
            }
            let has_elements =
                |collection| matches!(self.module.constant(collection), Value::List(elements) if !elements.is_empty());
            let may_be_empty =
                block::is_dynamic(found) && !block::dynamic_setting(found, "for_each").is_some_and(has_elements);
            if may_be_empty && block::items(template).next().is_some() {
                fix.effects.unsettled =
                    Some(reason!("the dynamic `", block::item_name(found), "` block at ", found, " may be empty"));
                fix.assume(format!("the dynamic `{}` block is never empty", block::item_name(found)));
            }
            scopes.into_iter().try_for_each(|inner| self.scope(fix, inner, template))?;
        }
        Ok(())
    }

    fn entry(&self, item: Node<'a>, value: Node<'a>, in_object: bool) -> Result<String, Refusal> {
        let key = self.filler.key(item.child(0).unwrap_or(item), in_object)?;
        Ok(format!("{key} = {}", self.filler.expression(value, Slot::VALUE)?))
    }

    fn filled(&self, template: Node<'a>) -> Result<Node<'a>, Refusal> {
        self.module
            .overlay
            .fragment(&self.filler.expression(template, Slot::VALUE)?)
            .ok_or_else(|| "the template is not valid HCL".into())
    }

    fn agrees(&self, found: Node<'a>, wanted: Node<'a>) -> bool {
        let constant = |code| self.module.constant(code).interpolated();
        pattern::same(wanted, found) || constant(wanted).is_some_and(|wanted| constant(found) == Some(wanted))
    }

    fn value(
        &mut self,
        fix: &mut FixBuilder<'a>,
        name: &str,
        found: Node<'a>,
        template: Node<'a>,
    ) -> Result<(), Refusal> {
        let wanted = self.filled(template)?;
        match (template.kind(), found.peeled().kind()) {
            _ if self.agrees(found, wanted) => {}
            (Kind::Object, Kind::Object) if !self.may_hide_key(found.peeled(), template) => {
                self.scope(fix, found.peeled(), template)?
            }
            (Kind::Object, Kind::Null) => self.edits.replace(found, wanted.text().to_owned()),
            (Kind::Object, kind) if !matches!(kind, Kind::String | Kind::Number | Kind::Bool | Kind::List) => {
                self.computed_map(found, template)?
            }
            (Kind::List, Kind::List) => {
                let missing = wanted
                    .children()
                    .filter(|element| !found.peeled().children().any(|there| self.agrees(there, *element)));
                let missing: Vec<_> = missing.map(|element| element.text().to_owned()).collect();
                if !missing.is_empty() {
                    self.edits.add(found, edit::add_elements(found.peeled(), &missing));
                }
            }
            _ => return Err(reason!("`{name}` has another value at ", found)),
        }
        Ok(())
    }

    /// Whether a computed key of `object` could turn out to be one of the template's.
    fn may_hide_key(&self, object: Node<'a>, template: Node<'a>) -> bool {
        let mut computed = object.children().filter_map(|entry| entry.child(0)).filter(|key| key.string().is_none());
        computed.any(|key| {
            let could_be = |name: String| match self.module.constant(key).interpolated() {
                Some(own) => own == name,
                None => key.children().filter(|part| part.kind() == Kind::Text).all(|part| name.contains(part.text())),
            };
            block::items(template).filter_map(|item| self.name(item).ok()).any(could_be)
        })
    }

    /// The new entries go first in a `merge`, so a value that is out of sight is never overwritten.
    fn computed_map(&mut self, found: Node<'a>, template: Node<'a>) -> Result<(), Refusal> {
        let mut missing = Vec::new();
        for (item, value) in block::items(template).filter_map(|item| Some((item, item.value()?))) {
            let name = self.name(item)?;
            match self.lookup(found, &name) {
                Some(there) if self.agrees(there, self.filled(value)?) => {}
                Some(there) => return Err(reason!("`{name}` has another value at ", there)),
                None => missing.push(self.entry(item, value, true)?),
            }
        }
        let object = format!("{{ {} }}", missing.join(", "));
        match Some(found.peeled()).filter(|call| call.name() == "merge").and_then(|merge| merge.arguments().next()) {
            _ if missing.is_empty() => {}
            Some(first) if first.kind() == Kind::Object && !self.may_hide_key(first, template) => {
                self.edits.add(first, edit::add_elements(first, &missing))
            }
            Some(first) => {
                let is_on_own_line = first
                    .parent()
                    .is_some_and(|call| call.text()[..first.span().start - call.span().start].contains('\n'));
                self.edits
                    .add(first, [Edit::insert(first.span().start, object + if is_on_own_line { ",\n" } else { ", " })]);
            }
            None => self.edits.replace(found, format!("merge({object}, {})", Code::of(found).fit(Slot::ARGUMENT))),
        }
        Ok(())
    }

    /// The value that a map is seen to have for a key.
    fn lookup(&self, map: Node<'a>, key: &str) -> Option<Node<'a>> {
        let has_key = |entry: &Node<'a>| {
            entry.name() == key
                || entry.as_attribute().is_some_and(|entry| self.module.constant(entry.key).text() == Some(key))
        };
        let parts = flow::map_parts(self.module, map);
        parts.objects.into_iter().flat_map(Node::children).filter(has_key).last()?.value()
    }
}
