//! What a variable makes of the value that a call gives it.
//!
//! ```hcl
//! module "app" { port = 80 }                               # the caller
//! variable "port" { type = string, sensitive = true }      # `var.port` is sensitive("80")
//! ```

use super::types::Type;
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Call, Variable};

pub(crate) struct Received<'a> {
    pub variable: Variable<'a>,
    /// The call's argument, or else the variable's default. Either is in the caller's terms.
    pub value: Node<'a>,
    pub conversion: Conversion,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Conversion {
    Unchanged,
    /// Exactly what this function does.
    Function(&'static str),
    /// No function does the same.
    Other,
}

impl<'a> Call<'a> {
    /// `None` if the call gives no value, or one that may be null and give way to the default.
    pub fn received(self, name: &str) -> Option<Received<'a>> {
        let variable = self.callee.variable(name)?;
        let fills_null = !variable.is_nullable() && variable.default().is_some();
        let value = match self.argument(name) {
            None => variable.default()?,
            Some(given) if !fills_null || self.caller.is_never_null(given) => given,
            Some(given) if given.peeled().kind() == Kind::Null => variable.default()?,
            Some(_) => return None,
        };
        Some(self.converting(variable, value))
    }

    /// What a variable of the callee makes of a value of the caller.
    pub fn converting(self, variable: Variable<'a>, value: Node<'a>) -> Received<'a> {
        // A value that has been through one variable gains nothing from a second of the same type.
        let outer = Reference::exactly(value).filter(|used| used.address.kind == AddressKind::Variable);
        let outer = outer.and_then(|used| self.caller.variable(&used.address.name));
        let conversion = if outer.is_some_and(|outer| outer.declared_type() == variable.declared_type()) {
            Conversion::Unchanged
        } else {
            conversion(&self.caller.type_of(value), &variable.declared_type())
        };
        Received { variable, value, conversion }
    }

    /// Whether the variable is seen to leave every element and field of what it receives as it is.
    pub fn keeps_contents(self, received: &Received<'a>) -> bool {
        received.variable.declared_type().keeps_contents(&self.caller.type_of(received.value))
    }
}

fn conversion(given: &Type<'_>, declared: &Type<'_>) -> Conversion {
    if *declared == Type::Any || (given == declared && given.is_concrete()) {
        return Conversion::Unchanged;
    }
    if let (Type::List(own), Type::List(wanted)) | (Type::Map(own), Type::Map(wanted)) = (given, declared)
        && own.is_concrete()
        && **wanted == Type::Any
    {
        return Conversion::Unchanged;
    }
    // `tolist([])` has no element type, and `tolist([1])` keeps its number.
    let has_elements = |wanted: &Type<'_>| {
        let parts = given.parts();
        *wanted == Type::Any
            || (wanted.is_concrete() && !parts.is_empty() && parts.into_iter().all(|part| part == wanted))
    };
    match declared {
        Type::String => Conversion::Function("tostring"),
        Type::Number => Conversion::Function("tonumber"),
        Type::Bool => Conversion::Function("tobool"),
        Type::List(element) if has_elements(element) => Conversion::Function("tolist"),
        Type::Set(element) if has_elements(element) => Conversion::Function("toset"),
        Type::Map(element) if has_elements(element) => Conversion::Function("tomap"),
        _ => Conversion::Other,
    }
}

impl Conversion {
    /// The code with this conversion made. `None` if no function does it.
    pub fn apply(self, code: Code) -> Option<Code> {
        match self {
            Self::Unchanged => Some(code),
            Self::Function(name) => Some(Code::term(format!("{name}({})", code.fit(Slot::ARGUMENT)))),
            Self::Other => None,
        }
    }
}
