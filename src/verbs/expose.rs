//! `expose`: lets a module set an input of a call far below it, by a variable at every level between.
//!
//! Each new variable has the value of today as its default, so a caller that does not set it plans the same.

use super::FixBuilder;
use super::builder::Edits;
use super::ensure::ensure_text;
use super::placement::place;
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Operator, Slot};
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind, Input, Module, RESERVED_VARIABLES, Variable, usages};

pub(super) fn expose<'a>(fix: &mut FixBuilder<'a>, top: Module<'a>, path: &str) -> Result<(), Refusal> {
    let Some(Input { calls, mut name }) = top.input(path) else {
        return Err(reason!("`{path}` is not the input of a call, such as `module.NAME.var.NAME`"));
    };
    for call in calls.iter().rev() {
        fix.cover(call.module);
        name = pass_through(fix, call.module, fix.fresh(call.node)?, &name)?;
    }
    fix.note(format!("`var.{name}` of {} now sets it", top.described()));
    Ok(())
}

/// Makes a call take an input from a variable of its caller, and returns that variable's name.
fn pass_through<'a>(
    fix: &mut FixBuilder<'a>,
    caller: Module<'a>,
    call: Node<'a>,
    input: &str,
) -> Result<String, Refusal> {
    let given = caller.attribute(call, input);
    if let Some(name) = given.and_then(passed_variable) {
        return Ok(name);
    }
    let inner = caller.call(call).and_then(|call| call.callee.variable(input));
    if let Some(inner) = inner.filter(|inner| inner.block.document().is_json()) {
        return Err(reason!(
            "the variable at ",
            inner.block,
            " is in JSON, and cannot be copied; declare it in the caller by hand"
        ));
    }
    let Some(today) = given.or_else(|| inner?.default()) else {
        return Err(reason!("the call at ", call, " does not set `{input}`, which has no default; set it there first"));
    };
    let name = free_name(fix, caller, call, input)?;
    let may_hide_null = today.peeled().kind() != Kind::Null && !pattern::is_never_null(today, &|_| true);
    let is_constant = today.descendants().all(|node| node.kind() != Kind::Variable && node.as_call().is_none())
        && !(given.is_some() && may_hide_null);
    let default = Some(today).filter(|value| is_constant && value.peeled().kind() != Kind::Null);
    let declaration = declaration(&name, inner, default);
    // `terraform test` cannot apply with an ephemeral variable that is left to its default, even one of null.
    if inner.is_some_and(Variable::is_ephemeral) {
        for run in caller.applying_runs() {
            fix.assume(reason!("you set the ephemeral `{name}` for the test at ", run, ", which fails without it"));
        }
    }

    match given {
        Some(value) => {
            let code = if is_constant { format!("var.{name}") } else { unless_null(&name, inner, value) };
            let mut edits = Edits::default();
            edits.replace(value, code);
            fix.apply(edits)?;
        }
        None => ensure_text(fix, caller, call, &format!("{input} = var.{name}"))?,
    }
    place(fix, caller, "variable", &declaration, None)?;
    Ok(name)
}

/// The variable that an argument takes its value from: `var.NAME`, or either form of [`unless_null`].
fn passed_variable(value: Node<'_>) -> Option<String> {
    let variable = |node: Node<'_>| {
        let used = Reference::exactly(node.peeled()).filter(|used| used.address.kind == AddressKind::Variable)?;
        Some(used.address.name)
    };
    let value = value.peeled();
    let (test, first) = match (value.as_conditional(), value.as_index()) {
        (Some(choice), _) => (choice.condition, choice.if_true),
        (_, Some(index)) if index.base.kind() == Kind::List => {
            (index.key.as_conditional().filter(|choice| choice.if_true.text() == "0")?.condition, index.base.child(0)?)
        }
        _ => return variable(value),
    };
    let is_null_test = test.kind() == Kind::Binary(Operator::NotEqual) && test.child(1)?.kind() == Kind::Null;
    variable(first).filter(|name| is_null_test && test.child(0).and_then(variable).as_ref() == Some(name))
}

/// A default cannot be computed, so null stands for the code that the call had.
fn unless_null<'a>(name: &str, inner: Option<Variable<'a>>, today: Node<'a>) -> String {
    let converts_alike = match inner.map_or(Type::Any, Variable::declared_type) {
        Type::List(element) | Type::Set(element) | Type::Map(element) => *element == Type::String,
        Type::Tuple(_) | Type::Object(_) => false,
        Type::Any | Type::String | Type::Number | Type::Bool => true,
    };
    if converts_alike {
        let slot = if today.kind() == Kind::Conditional { Slot::OPERAND } else { Slot::ENTRY };
        format!("var.{name} != null ? var.{name} : {}", Code::of(today).fit(slot))
    } else {
        // The arms of a conditional need a type in common, which an object without its optional attributes lacks.
        format!("[var.{name}, {}][var.{name} != null ? 0 : 1]", Code::of(today).fit(Slot::ARGUMENT))
    }
}

/// Validation stays where it is, and checks the value when it gets there.
fn declaration<'a>(name: &str, inner: Option<Variable<'a>>, default: Option<Node<'a>>) -> String {
    let mut lines = Vec::new();
    for setting in ["description", "type", "default", "nullable", "sensitive", "ephemeral"] {
        let value = match setting {
            "default" => Some(default.map_or("null", Node::text)),
            "nullable" if default.is_none() => None,
            _ => inner.and_then(|inner| inner.module.attribute(inner.block, setting)).map(Node::text),
        };
        lines.extend(value.map(|value| format!("{setting} = {value}")));
    }
    format!("variable \"{name}\" {{\n{}\n}}", lines.join("\n"))
}

/// The input's own name, or else that with the call's. Nothing may declare it, or set it in the hope of it.
fn free_name<'a>(fix: &mut FixBuilder<'a>, caller: Module<'a>, call: Node<'a>, input: &str) -> Result<String, Refusal> {
    let longer = format!("{}_{input}", call.label(0).replace('-', "_"));
    for name in [input, &longer] {
        let address = Address::named(AddressKind::Variable, name);
        let found = usages(caller, &address);
        if !RESERVED_VARIABLES.contains(&name)
            && caller.declaration(&address).is_none()
            && found.any(|_| true) != Some(true)
        {
            fix.assume_complete(found);
            fix.claim(caller, address);
            return Ok(name.to_owned());
        }
    }
    Err(reason!("the names `{input}` and `{longer}` are both taken in ", caller.described(), "; rename one first"))
}
