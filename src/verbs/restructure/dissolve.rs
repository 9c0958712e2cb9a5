//! Writes a new local out where it is read, wherever that reads better than the local.

use super::cargo::{cut, has_comment};
use super::conversion::can_be_copied;
use crate::reason::Refusal;
use crate::syntax::{Code, Kind, Node, Precedence, edit};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Limit, Module, Position, Usage, UsageKind, block, position, usages};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, replace};

/// A value that is read once is written out if it is no longer than this.
const MAX_LENGTH: usize = 60;

pub(super) fn dissolve<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, local: &Address) -> Result<(), Refusal> {
    let Some(item) = module.declaration(local).filter(|item| !has_comment(*item)) else { return Ok(()) };
    let Some(value) = item.value().filter(|value| can_be_copied(*value)) else { return Ok(()) };
    let mut is_complete = true;
    let readers = usages(module, local).seen(|_| is_complete = false);
    let is_name = value.traversal_start().kind() == Kind::Variable
        && value.chain().filter_map(Node::as_index).all(|index| is_constant(index.key));
    let is_short =
        value.text().len() <= MAX_LENGTH && !value.text().contains('\n') && value.kind() != Kind::Conditional;
    if !is_complete || !(is_name || readers.is_empty() || (readers.len() == 1 && is_short)) {
        return Ok(());
    }
    let mut edits = Edits::default();
    for reader in &readers {
        let Some(code) = written_out(module, value, reader) else { return Ok(()) };
        if replace::transplant(fix, &mut edits, reader.node, code).is_err() {
            return Ok(());
        }
    }
    fix.apply(edits)?;
    let item = fix.fresh(item)?;
    if has_comment(item.top()) && block::items(item.top()).count() == 1 {
        return fix.edit(item, edit::delete(&[item]));
    }
    cut(fix, &[item])
}

fn is_constant(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::String | Kind::Number | Kind::Bool | Kind::Null)
}

/// `None` where the reader needs the local.
fn written_out<'a>(module: Module<'a>, value: Node<'a>, reader: &Usage<'a>) -> Option<Code> {
    let place = reader.node;
    // A data source that names a resource waits for it, and one that reads it through a local does not.
    let names_resource = Reference::within(value).any(|used| used.address.kind == AddressKind::Resource);
    let data = place.ancestors().find(|outer| outer.kind() == Kind::Block && outer.name() == "data");
    if place.document().is_json() || (names_resource && data.is_some_and(|data| !module.is_pure(data))) {
        return None;
    }
    match reader.kind {
        UsageKind::Value | UsageKind::TestValue if position(place) == Position::Value(Limit::Anything) => {
            let is_whole_value = place.parent().is_some_and(|outer| outer.value() == Some(place));
            let is_text = matches!(value.kind(), Kind::Template | Kind::List | Kind::Object) || is_constant(value);
            // `try` would come to catch the value's own errors, and hide them.
            let is_caught = reference::is_tried(place) && value.traversal_start().kind() != Kind::Variable;
            let needs_parentheses = place.next_step().is_some() && Precedence::of(value) < Precedence::Term;
            ((is_whole_value || !is_text) && !is_caught && !needs_parentheses)
                .then(|| replace::shielded(module, Code::of(value), place))
        }
        UsageKind::DependsOn => {
            let used = Reference::at(value.traversal_start())?;
            let is_single = Reference::within(value).count() == 1;
            let output = used.node.next_step().filter(|_| used.address.kind == AddressKind::Module);
            match output {
                Some(output) if output.kind() != Kind::GetAttr => None,
                _ => is_single.then(|| Code::of(output.unwrap_or(used.node))),
            }
        }
        _ => None,
    }
}
