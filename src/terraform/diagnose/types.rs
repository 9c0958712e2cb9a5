//! Types that do not exist, and written values that cannot be converted to a variable's type.

use super::grammar::did_you_mean;
use super::{Checker, Mistake};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::Type;
use crate::terraform::{Address, AddressKind, Module, RESERVED_VARIABLES, Variable, block};

const PLAIN_TYPES: [&str; 4] = ["string", "number", "bool", "any"];

struct Misfit<'a> {
    value: Node<'a>,
    wanted: String,
}

impl<'a> Checker<'a> {
    pub(super) fn check_types(&mut self, top: Node<'a>) {
        if top.is_named("variable") {
            self.check_own_type(top);
        } else if top.is_named("module")
            && let Some(call) = self.module.call(top)
        {
            for argument in block::items(top).filter(|argument| !RESERVED_VARIABLES.contains(&argument.name())) {
                // Most arguments are references, and need no look at the variable.
                if let Some(value) = argument.value().filter(|value| !value.kind().is_step())
                    && let Some(variable) = sole_variable(call.callee, argument.name())
                {
                    self.check_value(variable, value);
                }
            }
        }
    }

    fn check_own_type(&mut self, block: Node<'a>) {
        // Alone, `list` and `map` are short for `list(any)` and `map(any)`.
        if let Some(written) = block::attribute(block, "type").filter(|own| !matches!(own.text(), "list" | "map")) {
            self.check_type_names(written);
        }
        let Some(default) = block::attribute(block, "default") else { return };
        let Some(variable) = sole_variable(self.module, block.label(0)) else { return };
        if default.kind() == Kind::Null && !variable.is_nullable() {
            self.report(Mistake::Grammar, default, "the default cannot be null, since `nullable` is false");
        }
        self.check_value(variable, default);
    }

    fn check_type_names(&mut self, written: Node<'a>) {
        let name = written.text();
        match written.kind() {
            Kind::Variable if matches!(name, "list" | "map" | "set") => {
                self.report(
                    Mistake::Grammar,
                    written,
                    format!("`{name}` needs the type of its elements, as in `{name}(any)`"),
                );
            }
            Kind::Variable if !PLAIN_TYPES.contains(&name) => {
                let hint = did_you_mean(name, PLAIN_TYPES);
                self.report_with(Mistake::Grammar, written, format!("there is no type `{name}`"), hint);
            }
            // The second argument of `optional` is a value.
            Kind::Call { .. } => {
                if let Some(inner) = written.arguments().next() {
                    self.check_type_names(inner);
                }
            }
            Kind::List => {
                for inner in written.children() {
                    self.check_type_names(inner);
                }
            }
            Kind::Object => {
                for inner in written.children().filter_map(Node::value) {
                    self.check_type_names(inner);
                }
            }
            _ => {}
        }
    }

    fn check_value(&mut self, variable: Variable<'a>, value: Node<'a>) {
        let Some(written) = variable.written_type() else { return };
        if let Some(Misfit { value, wanted }) = misfit(&Type::parse(written), value) {
            self.report(Mistake::Grammar, value, reason!("the type at ", written, " needs {wanted} here"));
        }
    }
}

/// A variable that no twin or override gives another type.
fn sole_variable<'a>(module: Module<'a>, name: &str) -> Option<Variable<'a>> {
    let [block] = module.declarations(&Address::named(AddressKind::Variable, name))[..] else { return None };
    (!block.document().is_json() && !module.is_supplied(block.document())).then_some(Variable { module, block })
}

/// The first part of a value whose very form rules out a conversion.
fn misfit<'a>(declared: &Type<'a>, value: Node<'a>) -> Option<Misfit<'a>> {
    let value = value.peeled();
    let kind = value.kind();
    let is_text = matches!(kind, Kind::String | Kind::Template | Kind::Heredoc);
    if !is_text && !matches!(kind, Kind::Number | Kind::Bool | Kind::List | Kind::Object) {
        return None;
    }
    let text = value.string();
    let may_be_number = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit()) || text.parse::<f64>().is_ok();
    let wanted = match (declared, kind) {
        (Type::Any, _) | (Type::Number, Kind::Number) | (Type::Bool, Kind::Bool) | (Type::Tuple(_), Kind::List) => {
            return None;
        }
        (Type::String, _) if !matches!(kind, Kind::List | Kind::Object) => return None,
        (Type::Number, _) if is_text && text.as_deref().is_none_or(may_be_number) => return None,
        (Type::Bool, _)
            if is_text && text.as_deref().is_none_or(|text| matches!(text, "true" | "false" | "1" | "0")) =>
        {
            return None;
        }
        (Type::List(element) | Type::Set(element), Kind::List) => {
            return value.children().find_map(|inner| misfit(element, inner));
        }
        (Type::Map(_) | Type::Object(_), Kind::Object) => return misfit_of_entries(declared, value),
        (Type::String, _) => "a string",
        (Type::Number, _) => "a number",
        (Type::Bool, _) => "`true` or `false`",
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), _) => "a list",
        (Type::Map(_), _) => "a map",
        (Type::Object(_), _) => "an object",
    };
    Some(Misfit { value, wanted: wanted.to_owned() })
}

fn misfit_of_entries<'a>(declared: &Type<'a>, object: Node<'a>) -> Option<Misfit<'a>> {
    // A computed key may be any, and may take the place of another.
    if object.children().any(|entry| entry.name().is_empty() || entry.name().contains('\\')) {
        return None;
    }
    let Type::Object(fields) = declared else {
        let element = declared.member(None);
        return object.children().find_map(|entry| {
            let found = misfit(&element, entry.value()?)?;
            (block::attribute(object, entry.name()) == entry.value()).then_some(found)
        });
    };
    fields.iter().find_map(|field| match block::attribute(object, field.entry.name()) {
        Some(value) => misfit(&field.value_type, value),
        None if field.is_optional => None,
        None => Some(Misfit { value: object, wanted: format!("the key `{}`", field.entry.name()) }),
    })
}
