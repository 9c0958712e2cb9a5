//! What stands for a variable of the module once its call is gone.

use super::Inlining;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Code, Node, Precedence, Slot};
use crate::terraform::flow::Conversion;
use crate::terraform::selection::select;
use crate::terraform::{Address, AddressKind, Call, Variable, block};
use crate::verbs::FixBuilder;
use crate::verbs::restructure::conversion::{Converter, can_be_copied};
use crate::verbs::restructure::rewrites::Rewrites;
use crate::verbs::restructure::switched_off::{is_constant, may_be_rejected};

pub(super) enum Input<'a> {
    /// The variable is copied, with the call's constant as its default.
    Variable(Node<'a>),
    Local(LocalInput<'a>),
}

pub(super) struct LocalInput<'a> {
    name: String,
    /// In the caller's terms.
    value: Node<'a>,
    /// What a null gives way to.
    fallback: Option<Node<'a>>,
    converter: Converter,
}

/// Gives a variable that `reader` reads a name and a value in the caller.
pub(super) fn stand_in<'a>(
    fix: &mut FixBuilder<'a>,
    inlining: &mut Inlining<'a>,
    address: &Address,
    reader: Node<'a>,
) -> Result<Address, Refusal> {
    let call = inlining.call;
    let variable =
        call.callee.variable(&address.name).ok_or_else(|| reason!("`{address}` at ", reader, " is not declared"))?;
    let (received, fallback) = match (call.received(&address.name), call.argument(&address.name)) {
        (Some(received), _) => (received, None),
        (None, Some(value)) => (call.converting(variable, value), variable.default()),
        (None, None) => return Err(reason!("the call gives no value for `{address}`; set it first")),
    };
    let converter = Converter::of(call, &received);
    let checks: Vec<_> = block::named(variable.block, "validation").collect();
    let is_plain = checks.is_empty() && converter.as_ref().is_some_and(|converter| !converter.is_obscure());
    let is_risky = may_be_rejected(call, &received, &select(call.callee, "*").items);
    if is_constant(received.value) && (!is_plain || is_risky) {
        return copy_variable(fix, inlining, address, variable, received.value);
    }
    if is_risky {
        fix.assume(reason!("Terraform accepts the value at ", received.value, " in the blocks that have no instance"));
    }
    for check in checks {
        fix.assume(reason!("the validation at ", check, " can go"));
    }
    let converter = converter.unwrap_or_else(|| {
        fix.assume(reason!(
            "the value at ",
            received.value,
            " has exactly the type of the variable at ",
            variable.block
        ));
        Converter::marking(call.callee, variable.block, call.caller, received.value)
    });
    // The two arms of a conditional are given one type, which must be that of the variable.
    let is_empty = fallback.is_some_and(|default| matches!(default.text(), "[]" | "{}"));
    let can_choose = can_be_copied(received.value)
        && (variable.declared_type().is_primitive() || (is_empty && received.conversion == Conversion::Unchanged));
    if fallback.is_some() && !can_choose {
        fix.assume(reason!("the value at ", received.value, " is never null"));
    }
    let local = inlining.take_name(fix, address, AddressKind::Local)?;
    let fallback = fallback.filter(|_| can_choose);
    inlining.inputs.push(Input::Local(LocalInput {
        name: local.name.clone(),
        value: received.value,
        fallback,
        converter,
    }));
    inlining.stand_ins.push(local.clone());
    Ok(local)
}

fn copy_variable<'a>(
    fix: &mut FixBuilder<'a>,
    inlining: &mut Inlining<'a>,
    address: &Address,
    variable: Variable<'a>,
    value: Node<'a>,
) -> Result<Address, Refusal> {
    let new = inlining.take_name(fix, address, AddressKind::Variable)?;
    let block = variable.block;
    inlining.rewrites.relabel(block, &new.name);
    match (variable.default(), block::outer_body(block)) {
        (Some(default), _) if default == value => {}
        (Some(default), _) => inlining.rewrites.swap(default, Code::of(value)),
        (None, Some(body)) => {
            let attributes = vec![format!("default = {}", Code::of(value).fit(Slot::VALUE))];
            inlining.rewrites.add(block, edit::add(body, Additions { attributes, ..Additions::default() }));
        }
        (None, None) => {}
    }
    inlining.inputs.push(Input::Variable(block));
    for check in block::named(block, "validation") {
        inlining.rewrite(fix, check)?;
    }
    fix.note(
        "a constant stays a variable, with a default, where its type, its validation or Terraform's checks need one",
    );
    Ok(new)
}

impl<'a> Input<'a> {
    pub fn variable(&self, rewrites: &Rewrites) -> Result<Option<String>, Refusal> {
        let Self::Variable(block) = self else { return Ok(None) };
        rewrites.text(*block, edit::extent(*block)).map(Some)
    }

    /// Its line in a `locals` block, with the argument's comments.
    pub fn local(&self, call: Call<'a>, rewrites: &Rewrites) -> Result<Option<String>, Refusal> {
        let Self::Local(LocalInput { name, value, fallback, converter }) = self else { return Ok(None) };
        let mut code = rewrites.code(call.caller, *value)?;
        if let Some(default) = fallback {
            let (given, default) = (code.fit(Slot::OPERAND), Code::of(*default).fit(Slot::OPERAND));
            code = Code { text: format!("{given} == null ? {default} : {given}"), precedence: Precedence::Conditional };
        }
        let code = converter.apply(code).fit(Slot::VALUE);
        let Some(argument) = value.parent().filter(|argument| call.block.contains(*argument)) else {
            return Ok(Some(format!("{name} = {code}\n")));
        };
        let (text, extent) = (argument.document().text(), edit::extent(argument));
        let above = &text[extent.start..argument.span().start];
        let beside = text[argument.span().end..extent.end].trim_end();
        Ok(Some(format!("{above}{name} = {code}{beside}\n")))
    }
}
