//! Keeps the readers of an attribute right while it is renamed, nested or given another form.

use super::item::Change;
use super::labels::rename_reader;
use crate::pattern::{Hole, Pattern};
use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node, Slot};
use crate::terraform::flow::{Reader, ReaderKind};
use crate::terraform::{AddressRole, Partial, Position, position};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Side};

pub(super) struct ReaderChange<'c, 'a> {
    pub change: &'c Change<'c, 'a>,
    /// The ends of the two paths, from where they differ.
    pub old: &'c [String],
    pub new: &'c [String],
}

impl<'a> ReaderChange<'_, 'a> {
    pub fn apply(
        &self,
        fix: &mut FixBuilder<'a>,
        edits: &mut Edits<'a>,
        readers: Partial<Reader<'a>>,
    ) -> Result<(), Refusal> {
        let Change { renaming, side, .. } = self.change;
        let name = self.change.from.join(".");
        let to = self.change.to.join(".");
        let keeps_value = renaming.value.is_none();
        if self.old == self.new
            && keeps_value
            && renaming.read.as_ref().is_some_and(|template| is_spelled(template, "$value[0]"))
        {
            // The readers in sight need the edit whatever becomes of the others.
            let readers = readers.seen(|unseen| fix.note(reason!("check that ", unseen.assumption)));
            for reader in readers {
                index_reader(fix, edits, reader, &name)?;
            }
            return Ok(());
        }
        for reader in fix.attribute_readers(readers) {
            if *side == Side::Reads && self.old != self.new && is_trigger(reader.node) {
                fix.assume(reason!("`{to}` changes whenever `{name}` does, for ", reader.node));
            }
            match (&renaming.read, self.old, self.new) {
                (None, [_], [new]) if keeps_value => rename_reader(edits, reader, new)?,
                (None, ..) => {
                    return Err(reason!(
                        "`{name}` is read at ",
                        reader.node,
                        ", and `{to}` has another form; make this change by hand"
                    ));
                }
                (Some(template), ..) => self.rewrite(fix, edits, reader, template)?,
            }
        }
        Ok(())
    }

    fn rewrite(
        &self,
        fix: &FixBuilder<'a>,
        edits: &mut Edits<'a>,
        reader: Reader<'a>,
        template: &'a Pattern,
    ) -> Result<(), Refusal> {
        let node = reader.node;
        let impossible =
            || reason!("the code that reads it at ", node, " cannot be given the new form; make this change by hand");
        let is_plain = Hole::of(template.node()).is_some() || (restores_container(template) && !needs_container(node));
        match reader.kind {
            _ if is_plain && self.old == self.new => return Ok(()),
            ReaderKind::Direct => {}
            ReaderKind::TypeField => return Err(impossible()),
            ReaderKind::Mixed => return rename_reader(edits, reader, ""),
        }
        let renamed = self.respelled(reader).and_then(|text| fix.overlay.fragment(&text)).ok_or_else(impossible)?;
        if is_plain {
            // Left as they are, the steps after a splat stay within it.
            edits.retype(node.document(), node.span(), renamed.text());
        } else if is_spelled(template, "$value[*]") && takes_index(node) {
            edits.replace(node, format!("{}[*]", renamed.text()));
        } else if node.splats_over(Kind::GetAttr) || is_trigger(node) {
            return Err(impossible());
        } else {
            edits.replace(node, self.change.filled(template, renamed, Slot::of(node))?);
        }
        Ok(())
    }

    /// The text of a reader with the old names swapped for the new. A nested block is read as a list of one.
    fn respelled(&self, reader: Reader<'a>) -> Option<String> {
        let last = reader.node;
        let mut first = last;
        for _ in 1..self.old.len() {
            let index = first.base()?.as_index().filter(|index| index.key.text() == "0")?;
            first = Some(index.base).filter(|step| step.kind() == Kind::GetAttr)?;
        }
        let is_dotted = first.kind() == Kind::GetAttr && last.kind() == Kind::GetAttr && takes_index(last);
        if !is_dotted && (self.old.len() > 1 || self.new.len() > 1) {
            return None;
        }
        let source = last.document().text();
        let before = Span::new(last.span().start, Reader { node: first, ..reader }.key()?.inside_quotes().start);
        let after = Span::new(reader.key()?.inside_quotes().end, last.span().end);
        Some([before.of(source), &self.new.join("[0]."), after.of(source)].concat())
    }
}

fn is_spelled(template: &Pattern, spelling: &str) -> bool {
    template.node().text() == spelling
}

/// Whether a template does no more than give the new value the kind of collection that the old one was.
fn restores_container(template: &Pattern) -> bool {
    ["$value[*]", "tomap($value)", "tolist($value)"].iter().any(|spelling| is_spelled(template, spelling))
}

/// False for a reader that takes an element at once, that is no value at all, or that has been given its container.
fn needs_container(reader: Node<'_>) -> bool {
    let is_taken_apart = reader.parent().and_then(Node::as_call).is_some_and(|call| {
        // `lookup` converts its default to the type of a map's elements, and leaves it as it is for an object.
        let converts_default = call.argument(2).is_some_and(|default| default.kind() != Kind::String);
        matches!(call.name, "one" | "element" | "lookup" | "tomap" | "tolist")
            && call.argument(0) == Some(reader)
            && !converts_default
    });
    reader.next_step().is_none() && !is_taken_apart && position(reader).is_value()
}

fn is_trigger(reader: Node<'_>) -> bool {
    position(reader) == Position::Address(AddressRole::Trigger)
}

/// Whether `[0]` after a step indexes that step's own value. In `a.*.b[0]` it indexes the splat's result.
fn takes_index(step: Node<'_>) -> bool {
    step.splats_over(Kind::Index) == step.splats_over(Kind::GetAttr)
}

/// For an object that has become a list of one. Only a reader that goes on to an attribute is surely of the old form.
fn index_reader<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    reader: Reader<'a>,
    name: &str,
) -> Result<(), Refusal> {
    let node = reader.node;
    match node.next_step().map(Node::kind) {
        Some(Kind::GetAttr) if reader.kind == ReaderKind::Direct && takes_index(node) => {
            edits.add(node, [Edit::insert(node.span().end, "[0]")])
        }
        Some(Kind::GetAttr) => {
            return Err(reason!(
                "the code that reads it at ",
                node,
                " cannot be given the new form; make this change by hand"
            ));
        }
        Some(_) => {}
        None => fix.note(reason!("`{name}` at ", node, " is a list now, and no longer an object")),
    }
    Ok(())
}
