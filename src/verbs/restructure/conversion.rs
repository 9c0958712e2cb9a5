//! What a variable does to its value, as code that does the same without the variable.

use crate::syntax::{Code, Kind, Node, Precedence, Slot};
use crate::terraform::flow::{Conversion, Mark, Marked, Received, Type};
use crate::terraform::{Address, AddressKind, Call, Module};

pub(super) struct Converter {
    way: Way,
    adds_mark: bool,
}

enum Way {
    Plain(Conversion),
    /// A constant becomes this one.
    Constant(String),
    Collection(Collection),
}

/// A conversion to a list, a set or a map that no function makes.
///
/// ```hcl
/// true ? local.zones : tolist([""])                        # a list(string), even if it is empty or null
/// { for key, item in local.tags : key => tostring(item) }  # for elements of any type
/// ```
struct Collection {
    /// The function for each element, unless all have the same type already.
    each: Option<&'static str>,
    may_be_null: bool,
    is_map: bool,
    is_set: bool,
    /// A conditional gives its result the type that both arms have in common. `None` if no reader minds the type.
    sample: Option<String>,
}

impl Collection {
    fn of<'a>(module: Module<'a>, value: Node<'a>, wanted: &Type<'a>, is_minded: bool) -> Option<Self> {
        let (Type::List(element) | Type::Set(element) | Type::Map(element)) = wanted else { return None };
        let given = module.type_of(value);
        let is_empty = matches!(value.text(), "[]" | "{}" | "null");
        let is_uniform = is_empty
            || module.collection_type(value).is_some()
            || (given.is_concrete() && matches!(given, Type::List(_) | Type::Set(_) | Type::Map(_)));
        let (is_map, is_set) = (matches!(wanted, Type::Map(_)), matches!(wanted, Type::Set(_)));
        if let Some(sample) = sample(wanted, true).filter(|_| is_uniform) {
            return Some(Self { each: None, may_be_null: false, is_map, is_set, sample: Some(sample) });
        }
        let (each, example) = match **element {
            Type::String => ("tostring", "\"\""),
            Type::Number => ("tonumber", "0"),
            Type::Bool => ("tobool", "false"),
            _ => return None,
        };
        // A comparison would mark all of a value of which only a part is sensitive.
        let may_be_null = !module.is_never_null(value);
        if may_be_null && (!can_be_copied(value) || module.marked(value, Mark::Sensitive) == Marked::Possibly) {
            return None;
        }
        let sample = around(wanted, example);
        Some(Self { each: Some(each), may_be_null, is_map, is_set, sample: sample.filter(|_| is_minded) })
    }

    fn apply(&self, value: Code) -> Code {
        let conditional = |text| Code { text, precedence: Precedence::Conditional };
        let whole = value.clone().fit(Slot::OPERAND);
        let mut code = match self.each {
            Some(each) if self.is_map => Code::term(format!("{{ for key, item in {whole} : key => {each}(item) }}")),
            Some(each) => Code::term(format!("[for item in {whole} : {each}(item)]")),
            None => value,
        };
        // A set and a list have a list in common.
        if self.is_set {
            code = Code::term(format!("toset({})", code.fit(Slot::ARGUMENT)));
        }
        if self.may_be_null {
            code = conditional(format!("{whole} == null ? null : {}", code.text));
        }
        match &self.sample {
            Some(sample) => conditional(format!("true ? {} : {sample}", code.fit(Slot::OPERAND))),
            None => code,
        }
    }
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
            Conversion::Other => Way::Collection(Collection::of(call.caller, *value, &declared, is_minded)?),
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
        matches!(self.way, Way::Collection(_))
    }

    pub fn apply(&self, code: Code) -> Code {
        let converted = match &self.way {
            Way::Plain(conversion) => conversion.apply(code.clone()).unwrap_or(code),
            Way::Constant(text) => Code::term(text),
            Way::Collection(collection) => collection.apply(code),
        };
        if self.adds_mark { Code::term(format!("sensitive({})", converted.fit(Slot::ARGUMENT))) } else { converted }
    }
}

/// A value of a type that is built on strings. Only those win over whatever they are put together with.
fn sample(wanted: &Type<'_>, is_outermost: bool) -> Option<String> {
    match wanted {
        Type::String => Some("\"\"".to_owned()),
        Type::Set(_) if !is_outermost => None,
        Type::List(element) | Type::Set(element) | Type::Map(element) => around(wanted, &sample(element, false)?),
        _ => None,
    }
}

/// A collection of this sort with one element.
fn around(collection: &Type<'_>, element: &str) -> Option<String> {
    match collection {
        Type::List(_) => Some(format!("tolist([{element}])")),
        Type::Set(_) => Some(format!("toset([{element}])")),
        Type::Map(_) => Some(format!("tomap({{ key = {element} }})")),
        _ => None,
    }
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
