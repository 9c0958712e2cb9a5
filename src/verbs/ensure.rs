//! `ensure`: merges a template into a block or an object.
//!
//! What is missing is added, and a value that differs is never overwritten. With the template `tags = { Team = "a" }`:
//!
//! ```hcl
//! tags = { Name = "web" }    # tags = { Name = "web", Team = "a" }
//! tags = { Team = "b" }      # refused
//! ```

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
    merger.merge_scope(fix, scope, template)?;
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

/// Whether two expressions are the same code, or come to the same constant.
pub(super) fn agrees<'a>(module: Module<'a>, found: Node<'a>, wanted: Node<'a>) -> bool {
    let constant = |code| module.constant(code).interpolated();
    pattern::same(wanted, found) || constant(wanted).is_some_and(|wanted| constant(found) == Some(wanted))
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

    fn merge_scope(&mut self, fix: &mut FixBuilder<'a>, scope: Node<'a>, template: Node<'a>) -> Result<(), Refusal> {
        let container = block::container(scope).ok_or("this is not a block or an object")?;
        let in_object = container.kind() == Kind::Object;
        let mut additions = Additions::default();
        for item in block::items(template) {
            let name = self.name(item)?;
            let mut existing = self.counterparts(scope, item, &name);
            if let Some(&last) = existing.last() {
                if let Some(value) = item.value() {
                    let found = last.value().ok_or_else(|| reason!("`{name}` is a block here"))?;
                    self.merge_value(fix, &name, found, value)?;
                } else {
                    // The blocks of an override file replace all earlier ones of their name.
                    existing.retain(|found| found.document().path() == last.document().path());
                    for found in existing {
                        self.merge_block(fix, found, item)?;
                    }
                }
            } else if let Some(value) = item.value() {
                let entry = self.entry(item, value, in_object)?;
                if scope == scope.top() && LEADING.contains(&name.as_str()) {
                    additions.leading.push(entry);
                } else {
                    additions.attributes.push(entry);
                }
            } else if in_object {
                return Err(reason!("an object cannot hold the block `{name}`"));
            } else {
                additions.blocks.push(self.filler.items(item)?);
            }
        }
        self.edits.add(container, edit::add(container, additions));
        Ok(())
    }

    /// The items of `scope` that have the name and the labels of a template's item.
    fn counterparts(&self, scope: Node<'a>, item: Node<'a>, name: &str) -> Vec<Node<'a>> {
        let mut found = self.module.find(scope, &[name]);
        // The label of a dynamic block is its name.
        if !block::is_dynamic(item) {
            for (position, label) in item.labels().filter_map(|label| self.filler.name(label)).enumerate() {
                found.retain(|other| other.label(position) == label);
            }
        }
        found
    }

    fn merge_block(&mut self, fix: &mut FixBuilder<'a>, found: Node<'a>, template: Node<'a>) -> Result<(), Refusal> {
        let scopes = block::scopes(found);
        if scopes.is_empty() {
            return Err(reason!("`", found.name(), "` is computed at ", found));
        }
        let has_elements =
            |collection| matches!(self.module.constant(collection), Value::List(elements) if !elements.is_empty());
        let may_be_empty =
            block::is_dynamic(found) && !block::dynamic_setting(found, "for_each").is_some_and(has_elements);
        // What is added to the content of a dynamic block holds only while there is an element.
        if may_be_empty && block::items(template).next().is_some() {
            let name = block::item_name(found);
            fix.effects.unsettled = Some(reason!("the dynamic `", name, "` block at ", found, " may be empty"));
            fix.assume(format!("the dynamic `{name}` block is never empty"));
        }
        for inner in scopes {
            self.merge_scope(fix, inner, template)?;
        }
        Ok(())
    }

    /// The text `key = value` for a template's attribute.
    fn entry(&self, item: Node<'a>, value: Node<'a>, in_object: bool) -> Result<String, Refusal> {
        let key = self.filler.key(item.name_node().unwrap_or(item), in_object)?;
        Ok(format!("{key} = {}", self.filler.expression(value, Slot::VALUE)?))
    }

    fn filled(&self, template: Node<'a>) -> Result<Node<'a>, Refusal> {
        let text = self.filler.expression(template, Slot::VALUE)?;
        self.module.overlay.fragment(&text).ok_or_else(|| "the template is not valid HCL".into())
    }

    fn merge_value(
        &mut self,
        fix: &mut FixBuilder<'a>,
        name: &str,
        found: Node<'a>,
        template: Node<'a>,
    ) -> Result<(), Refusal> {
        let wanted = self.filled(template)?;
        if agrees(self.module, found, wanted) {
            return Ok(());
        }
        let existing = found.peeled();
        if template.kind() == Kind::List && existing.kind() == Kind::List {
            self.merge_list(existing, wanted);
            return Ok(());
        }
        let may_be_map = !matches!(existing.kind(), Kind::String | Kind::Number | Kind::Bool | Kind::List);
        if template.kind() != Kind::Object || !may_be_map {
            return Err(reason!("`{name}` has another value at ", found));
        }
        match existing.kind() {
            Kind::Object if !self.may_hide_key(existing, template) => self.merge_scope(fix, existing, template)?,
            Kind::Null => self.edits.replace(found, wanted.text().to_owned()),
            _ => self.merge_computed_map(found, template)?,
        }
        Ok(())
    }

    fn merge_list(&mut self, list: Node<'a>, wanted: Node<'a>) {
        let mut missing = Vec::new();
        for element in wanted.children() {
            if !list.children().any(|found| agrees(self.module, found, element)) {
                missing.push(element.text().to_owned());
            }
        }
        if !missing.is_empty() {
            self.edits.add(list, edit::add_elements(list, &missing));
        }
    }

    /// Whether a computed key of `object` could turn out to be one of the template's.
    fn may_hide_key(&self, object: Node<'a>, template: Node<'a>) -> bool {
        let names: Vec<_> = block::items(template).filter_map(|item| self.name(item).ok()).collect();
        let mut entries = object.children().filter_map(Node::as_attribute);
        entries.any(|entry| entry.key.string().is_none() && names.iter().any(|name| self.could_be(entry.key, name)))
    }

    /// `"${var.app}/role"` could be `web/role`, and could not be `Team`.
    fn could_be(&self, key: Node<'a>, name: &str) -> bool {
        match self.module.constant(key).interpolated() {
            Some(known) => known == name,
            None => key.children().filter(|part| part.kind() == Kind::Text).all(|part| name.contains(part.text())),
        }
    }

    /// The new entries go first in a `merge`, so a value that is out of sight is never overwritten.
    ///
    /// ```hcl
    /// tags = var.tags                           # merge({ Team = "a" }, var.tags)
    /// tags = merge(var.tags, var.more)          # merge({ Team = "a" }, var.tags, var.more)
    /// tags = merge({ Name = "web" }, var.tags)  # merge({ Name = "web", Team = "a" }, var.tags)
    /// ```
    fn merge_computed_map(&mut self, found: Node<'a>, template: Node<'a>) -> Result<(), Refusal> {
        let mut missing = Vec::new();
        for item in block::items(template) {
            let Some(value) = item.value() else { continue };
            let name = self.name(item)?;
            match self.lookup(found, &name) {
                Some(there) if agrees(self.module, there, self.filled(value)?) => {}
                Some(there) => return Err(reason!("`{name}` has another value at ", there)),
                None => missing.push(self.entry(item, value, true)?),
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let object = format!("{{ {} }}", missing.join(", "));
        let map = found.peeled();
        let first_merged =
            if map.as_call().is_some_and(|call| call.name == "merge") { map.arguments().next() } else { None };
        let Some(first) = first_merged else {
            self.edits.replace(found, format!("merge({object}, {})", Code::of(found).fit(Slot::ARGUMENT)));
            return Ok(());
        };
        if first.kind() == Kind::Object && !self.may_hide_key(first, template) {
            self.edits.add(first, edit::add_elements(first, &missing));
        } else {
            let is_on_own_line = map.text()[..first.span().start - map.span().start].contains('\n');
            let separator = if is_on_own_line { ",\n" } else { ", " };
            self.edits.add(first, [Edit::insert(first.span().start, object + separator)]);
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
