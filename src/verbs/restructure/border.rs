//! Carries values over a module call, by the variables and outputs that the called module has or is given.

use super::cargo::has_comment;
use super::conversion::{Converter, adds_mark, can_be_copied};
use super::parcel::Parcel;
use super::switched_off::may_be_rejected;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Node, edit};
use crate::terraform::flow::{self, Conversion, Mark};
use crate::terraform::{Address, AddressKind, Call, Module, UsageKind, block, usages};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;
use crate::verbs::ensure::ensure_text;
use crate::verbs::free_name::first_free;
use crate::verbs::placement::place;

/// The call that blocks cross. Its nodes are looked up afresh, since every step edits them.
pub(super) struct Border<'a> {
    pub parent: Module<'a>,
    pub child: Module<'a>,
    pub name: String,
}

impl<'a> Border<'a> {
    pub fn address(&self) -> Address {
        Address::named(AddressKind::Module, &self.name)
    }

    pub fn call(&self) -> Result<Call<'a>, Refusal> {
        self.parent.call_named(&self.name).ok_or_else(|| reason!("module.", self.name, " is gone"))
    }

    /// The child's expression for a value of the parent, which is passed to it if it is not yet.
    pub fn send_down(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<String, Refusal> {
        let call = self.call()?;
        for argument in self.parent.parts(call.block).into_iter().flat_map(block::items) {
            if argument.value().is_some_and(|value| parcel.is(value))
                && let Some(received) = call.received(argument.name())
                && argument.value() == Some(received.value)
                && (received.conversion == Conversion::Unchanged
                    || received.variable.written_type().is_some_and(|written| written.text() == parcel.type_text))
                && !self.adds_marks(received.variable.block, self.parent, received.value)
            {
                return Ok(format!("var.{}", argument.name()));
            }
        }
        let name = self.free_name(fix, AddressKind::Variable, parcel)?;
        if let Some(run) = self.child.test_blocks().into_iter().find(|block| block.name() == "run") {
            fix.assume(reason!("you give the new variable `{name}` a value for the test at ", run));
        }
        let body = format!("{}type = {}\n{}", parcel.description_line(), parcel.type_text, parcel.marks(fix));
        ensure_text(fix, self.parent, call.block, &format!("{name} = {}", parcel.code))?;
        place(fix, self.child, "variable", &format!("variable \"{name}\" {{\n{body}}}"), None)?;
        Ok(format!("var.{name}"))
    }

    /// The parent's expression for a value of the child, which gets an output if it has none.
    pub fn send_up(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<String, Refusal> {
        let gives_it = |output: &Node<'a>| {
            block::attribute(*output, "value").is_some_and(|value| parcel.is(value))
                && self.plain_value(*output).is_some_and(|value| !self.adds_marks(*output, self.child, value))
        };
        let name = match self.child.blocks("output").find(gives_it) {
            Some(output) => output.label(0).to_owned(),
            None => {
                let name = self.free_name(fix, AddressKind::Output, parcel)?;
                // A module that is handed on whole, or exported, is another value with one more output.
                fix.assume_complete(usages(self.child, &Address::named(AddressKind::Output, &name)));
                fix.assume_outputs_may_change(self.child, &name);
                let body = format!("{}value = {}\n{}", parcel.description_line(), parcel.code, parcel.marks(fix));
                place(fix, self.child, "output", &format!("output \"{name}\" {{\n{body}}}"), None)?;
                name
            }
        };
        Ok(format!("module.{}.{name}", self.name))
    }

    /// What `module.CHILD.NAME` is in the child's terms, if that can be said without the output.
    pub fn output_value(&self, name: &str) -> Option<Code> {
        let output = self.child.output(name)?;
        let value = self.plain_value(output).filter(|value| can_be_copied(*value))?;
        let is_plain = !adds_mark(self.child, output, self.child, value, Mark::Ephemeral);
        is_plain.then(|| Converter::marking(self.child, output, self.child, value).apply(Code::of(value)))
    }

    /// What a variable of the child is in the parent's terms, if that can be said without the variable.
    pub fn variable_value(&self, name: &str, readers: &[Node<'a>]) -> Option<Code> {
        let call = self.call().ok()?;
        let received = call.received(name).filter(|received| can_be_copied(received.value))?;
        if adds_mark(self.child, received.variable.block, self.parent, received.value, Mark::Ephemeral)
            || may_be_rejected(call, &received, readers)
        {
            return None;
        }
        Some(Converter::of(call, &received)?.apply(Code::of(received.value)))
    }

    /// Deletes a variable that nothing in the child reads any more, with its argument, or an output that nothing reads.
    pub fn drop_if_unused(&self, fix: &mut FixBuilder<'a>, address: &Address) -> Result<(), Refusal> {
        let found = usages(self.child, address);
        let is_counted = address.kind == AddressKind::Output && !flow::whole_uses(self.child, &address.name).is_empty();
        if is_counted || found.any(|usage| !matches!(usage.kind, UsageKind::Argument)) != Some(false) {
            return Ok(());
        }
        let arguments = fix.assume_complete(found).into_iter().map(|usage| usage.node);
        let items: Vec<_> = self.child.declarations(address).into_iter().chain(arguments).collect();
        if !items.iter().all(|item| can_go(*item)) {
            return Ok(());
        }
        let mut edits = Edits::default();
        edits.remove(&items, edit::delete);
        fix.apply(edits)
    }

    /// The value of an output that has no override, and neither converts, checks nor delays it.
    pub fn plain_value(&self, output: Node<'a>) -> Option<Node<'a>> {
        let is_alone = self.child.declarations(&Address::of(output)?).len() == 1;
        let is_plain =
            block::items(output).all(|item| matches!(item.name(), "value" | "description" | "sensitive" | "ephemeral"));
        if is_alone && is_plain { block::attribute(output, "value") } else { None }
    }

    fn adds_marks(&self, declaration: Node<'a>, module: Module<'a>, value: Node<'a>) -> bool {
        [Mark::Sensitive, Mark::Ephemeral]
            .into_iter()
            .any(|mark| adds_mark(self.child, declaration, module, value, mark))
    }

    fn free_name(&self, fix: &mut FixBuilder<'a>, kind: AddressKind, parcel: &Parcel<'a>) -> Result<String, Refusal> {
        Ok(first_free(fix, self.child, &Address::named(kind, ""), &parcel.names, |_, _| true)?.name)
    }
}

/// What people wrote of a variable or an output, and what they had it check, is theirs to delete.
pub(super) fn can_go(item: Node<'_>) -> bool {
    let checks = block::items(item).any(|inner| matches!(inner.name(), "validation" | "precondition"));
    !has_comment(item) && !item.document().is_json() && !checks
}
