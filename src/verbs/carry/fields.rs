//! Gathers the arguments that have become fields of an object.
//!
//! ```hcl
//! group_name   = "a"        # group = {
//! group_family = "b"        #   name   = "a"
//!                           #   family = "b"
//!                           # }
//! ```

use super::{Carrier, guess};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Kind, Node, edit};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;

pub(super) struct Field<'c, 'a> {
    pub setter: Node<'a>,
    pub old: &'c str,
    pub object: &'c str,
    pub key: &'c str,
}

impl<'a> Carrier<'_, 'a> {
    pub(super) fn gather(&mut self, mut fields: Vec<Field<'_, 'a>>) -> Result<(), Refusal> {
        fields.sort_by_key(|field| (field.object, field.setter.document().path(), field.setter.span()));
        for group in
            fields.chunk_by(|one, other| one.object == other.object && one.setter.parent() == other.setter.parent())
        {
            self.gather_into_one(group)?;
        }
        Ok(())
    }

    fn gather_into_one(&mut self, fields: &[Field<'_, 'a>]) -> Result<(), Refusal> {
        let setters = fields.iter().map(|field| self.fix.fresh(field.setter)).collect::<Result<Vec<_>, _>>()?;
        let name = fields[0].object;
        let existing = self.setters(name);
        let object = existing.iter().find(|own| own.parent() == setters[0].parent()).and_then(|own| own.value());
        let takes_entries = |object: Node<'a>| {
            object.kind() == Kind::Object
                && object.text().contains('\n')
                && !object.children().any(|entry| fields.iter().any(|field| entry.name() == field.key))
        };
        let is_shared = fields.iter().any(|field| self.is_shared(field.old));
        if is_shared || !syntax::is_identifier(name) || !(existing.is_empty() || object.is_some_and(takes_entries)) {
            for (Field { old, key, .. }, setter) in fields.iter().zip(setters) {
                self.fix.leave(setter, reason!("`{old}` is now the field `{key}` of `{name}`; move it there by hand"));
            }
            return Ok(());
        }
        let mut entries = Vec::new();
        for (field, setter) in fields.iter().zip(&setters) {
            let source = setter.document().text();
            let whole = edit::extent(*setter);
            let key = setter.name_node().unwrap_or(*setter).span();
            let after = Span::new(key.end, whole.end).of(source).trim_end_matches(',');
            entries.push(format!(
                "{}{}{after}",
                Span::new(whole.start, key.start).of(source),
                syntax::object_key(field.key)
            ));
            if self.changes.inputs.get(field.old).is_some_and(|change| change.guessed) {
                self.fix.assume(guess(field.old, &format!("{name}.{}", field.key)));
            }
        }
        let mut edits = Edits::default();
        if let Some(object) = object {
            edits.add(object, edit::add_elements(object, &entries));
            edits.remove(&setters, edit::cut);
        } else {
            let text = format!("{name} = {{\n{}\n}}", entries.join("\n"));
            edits.add(setters[0], [Edit::replace(edit::extent(setters[0]), text)]);
            edits.remove(&setters[1..], edit::cut);
        }
        self.apply(edits)
    }
}
