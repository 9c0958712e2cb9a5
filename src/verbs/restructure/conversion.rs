//! What a variable does to its value, as code that does the same without the variable.

use crate::syntax::{Code, Kind, Node, Precedence, Slot};
use crate::terraform::flow::{self, Conversion, Mark, Marked, Received, Type};
use crate::terraform::{Address, AddressKind, Call, Module, block};

pub(super) struct Converter {
    way: Way,
    adds_mark: bool,
}

enum Way {
    Plain(Conversion),
    /// A constant becomes this one.
    Constant(String),
    /// A conditional gives its result the type that both arms have in common.
    ///
    /// ```hcl
    /// true ? local.zones : tolist([""])     # a list(string), even if it is empty or null
    /// ```
    Sample(String),
}

impl Converter {
    /// `None` if no code does what the variable does.
    pub fn of<'a>(call: Call<'a>, received: &Received<'a>) -> Option<Self> {
        let Received { variable, value, conversion } = received;
        let declared = variable.declared_type();
        let readers = call.callee.references(&Address::named(AddressKind::Variable, variable.block.label(0)));
        let is_minded = readers.into_iter().any(|reader| call.callee.minds_collection_type(reader));
        let is_whole_number = value.kind() == Kind::Number && value.text().bytes().all(|byte| byte.is_ascii_digit());
        let way = match conversion {
            Conversion::Unchanged => Way::Plain(*conversion),
            _ if !is_minded && call.caller.collection_type(*value).as_ref() == Some(&declared) => {
                Way::Plain(Conversion::Unchanged)
            }
            _ if declared == Type::String && is_whole_number && !value.text().starts_with('0') => {
                Way::Constant(format!("\"{}\"", value.text()))
            }
            Conversion::Function(_) => Way::Plain(*conversion),
            Conversion::Other => Way::Sample(sample(&declared, true)?),
        };
        Some(Self { way, adds_mark: adds_mark(call.callee, variable.block, call.caller, *value, Mark::Sensitive) })
    }

    /// For a value that needs no more than the mark of a variable or an output.
    pub fn marking<'a>(owner: Module<'a>, declaration: Node<'a>, module: Module<'a>, value: Node<'a>) -> Self {
        Self {
            way: Way::Plain(Conversion::Unchanged),
            adds_mark: adds_mark(owner, declaration, module, value, Mark::Sensitive),
        }
    }

    /// Whether a reader would have to think about the result.
    pub fn is_obscure(&self) -> bool {
        matches!(self.way, Way::Sample(_))
    }

    pub fn apply(&self, code: Code) -> Code {
        let converted = match &self.way {
            Way::Plain(conversion) => conversion.apply(code.clone()).unwrap_or(code),
            Way::Constant(text) => Code::term(text),
            Way::Sample(sample) => {
                // A set and a list have a list in common.
                let value = match sample.starts_with("toset") {
                    true => format!("toset({})", code.fit(Slot::ARGUMENT)),
                    false => code.fit(Slot::OPERAND),
                };
                Code { text: format!("true ? {value} : {sample}"), precedence: Precedence::Conditional }
            }
        };
        if self.adds_mark { Code::term(format!("sensitive({})", converted.fit(Slot::ARGUMENT))) } else { converted }
    }
}

/// A value of a type that is built on strings. Only those win over whatever they are put together with.
fn sample(wanted: &Type<'_>, is_outermost: bool) -> Option<String> {
    Some(match wanted {
        Type::String => "\"\"".to_owned(),
        Type::List(element) => format!("tolist([{}])", sample(element, false)?),
        Type::Set(element) if is_outermost => format!("toset([{}])", sample(element, false)?),
        Type::Map(element) => format!("tomap({{ key = {} }})", sample(element, false)?),
        _ => return None,
    })
}

/// Whether a variable or an output of `owner` gives a mark to a value of `module` that may lack it.
pub(super) fn adds_mark<'a>(
    owner: Module<'a>,
    declaration: Node<'a>,
    module: Module<'a>,
    value: Node<'a>,
    mark: Mark,
) -> bool {
    owner.flag(declaration, mark.setting()) == Some(true) && module.marked(value, mark) != Marked::Always
}

/// Functions that give another result each time, so that a copy of the call is another value.
const IMPURE: [&str; 3] = ["bcrypt", "timestamp", "uuid"];

pub(super) fn can_be_copied(value: Node<'_>) -> bool {
    !value.document().is_json()
        && !value.descendants().any(|node| node.function().is_some_and(|name| IMPURE.contains(&name)))
}

/// Terraform checks a block even if it has no instance, with the values of locals but not those of variables. A value
/// that only means "not in use" would fail that check.
///
/// ```hcl
/// count  = length(var.zones) > 0 ? 1 : 0
/// zone   = var.zones[0]                      # an error, once this is a local that is `[]`
/// ```
pub(super) fn may_be_rejected<'a>(call: Call<'a>, received: &Received<'a>, readers: &[Node<'a>]) -> bool {
    let name = received.variable.block.label(0);
    let is_blank = matches!(received.value.text(), "null" | "\"\"" | "[]" | "{}" | "0" | "false");
    if call.argument(name).is_some() && !is_blank {
        return false;
    }
    let address = Address::named(AddressKind::Variable, name);
    readers.iter().any(|reader| {
        let mut settings = block::items(*reader).filter(|item| !matches!(item.name(), "count" | "for_each"));
        call.callee.is_repeated(*reader) && settings.any(|setting| flow::refers_to(call.callee, setting, &address))
    })
}
