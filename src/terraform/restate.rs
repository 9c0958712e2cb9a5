//! Says an expression of a called module in the terms of its root, for code that is to stand there.
//!
//! ```hcl
//! region = "${var.area}-1"        # in the module, called with `area = local.area`
//! region = "${local.area}-1"      # in the root
//! ```

use super::flow::{Conversion, Type};
use super::reference::{self, Reference};
use super::{AddressKind, Call, Route};
use crate::syntax::{Code, Kind, Node, Precedence, Slot};
use crate::text::{Edit, Patch, Span};

/// How many variables and locals one restatement may go through.
const MAX_SUBSTITUTIONS: usize = 200;

/// The error names what has no meaning in the root.
type Restated = Result<Code, String>;

/// What becomes of a value.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It is the whole of a setting, which Terraform converts to the type that it needs.
    Setting,
    Operand,
}

struct Restater {
    substitutions: usize,
}

impl<'a> Route<'a> {
    /// `expression` is the whole value of an argument.
    pub fn restate(&self, expression: Node<'a>) -> Restated {
        Restater { substitutions: 0 }.expression(self, expression, Use::Setting)
    }
}

impl Restater {
    fn expression<'a>(&mut self, route: &Route<'a>, node: Node<'a>, usage: Use) -> Restated {
        let Some((call, above)) = route.up() else { return Ok(Code::of(node)) };
        if let Some(own) = node.descendants().find_map(own_to_module) {
            return Err(own.text().to_owned());
        }
        let mut edits = Vec::new();
        for Reference { address, node: used } in Reference::within(node) {
            self.substitutions += 1;
            let is_whole = used.with_wrappers().contains(node);
            let usage = if is_whole { usage } else { Use::Operand };
            let code = match (address.kind, route.module.local(&address.name)) {
                _ if self.substitutions > MAX_SUBSTITUTIONS => return Err(address.to_string()),
                (AddressKind::Local, Some(value)) => self.expression(route, value, usage)?,
                (AddressKind::Variable, _) => self.variable(call, &above, used, usage)?,
                _ => return Err(address.to_string()),
            };
            if is_whole {
                return Ok(code);
            }
            let parsed = route.module.overlay.fragment(&code.clone().fit(Slot::VALUE));
            if let Some(name) = parsed.and_then(|parsed| reference::rebound_name(parsed, used)) {
                return Err(format!("{address} where `{}` is the variable of a `for` or `dynamic`", name.text()));
            }
            let Edit { span, text } = substitution(used, code);
            edits.push(Edit::replace(Span::new(span.start - node.span().start, span.end - node.span().start), text));
        }
        Ok(Code { text: Patch::new(edits).unwrap_or_default().apply(node.text()), precedence: Precedence::of(node) })
    }

    fn variable<'a>(&mut self, call: Call<'a>, above: &Route<'a>, used: Node<'a>, usage: Use) -> Restated {
        let name = used.text();
        let received = call.received(used.name()).ok_or(name)?;
        if received
            .value
            .descendants()
            .any(|node| reference::is_free(node, "each") || reference::is_free(node, "count"))
        {
            return Err(format!("the instance key of {}", call.shown()));
        }
        let declared = received.variable.declared_type();
        let is_in_text =
            used.parent().is_some_and(|parent| parent.kind() == Kind::Interpolation) && used.with_wrappers() == used;
        let is_converted_anyway = match received.conversion {
            Conversion::Function("tostring") if is_in_text => true,
            // By way of text, the number 1 becomes `true`, which it does not by itself.
            _ if declared == Type::String => {
                usage == Use::Setting && call.caller.type_of(received.value) != Type::Number
            }
            // By way of a number, "01" becomes "1".
            conversion if declared.is_primitive() => conversion == Conversion::Unchanged && usage == Use::Setting,
            Conversion::Function(function) if used.parent().and_then(Node::function) == Some(function) => true,
            _ => call.keeps_contents(&received),
        };
        if is_converted_anyway {
            return self.expression(above, received.value, usage);
        }
        // Whatever its elements are, a set of strings or numbers is that of their conversions.
        let is_plain_set =
            matches!(received.variable.written_type().map(Node::text), Some("set(string)" | "set(number)"));
        let conversion = match received.conversion {
            Conversion::Other if is_plain_set && received.value.function() == Some("toset") => Conversion::Unchanged,
            Conversion::Other if is_plain_set => Conversion::Function("toset"),
            other => other,
        };
        let code = self.expression(above, received.value, Use::Operand)?;
        conversion.apply(code).ok_or_else(|| format!("{name} as its type converts it"))
    }
}

/// `path.module` or `self`, which mean something else in any other module.
fn own_to_module(name: Node<'_>) -> Option<Node<'_>> {
    let whole = name.next_step().unwrap_or(name);
    let is_own = reference::is_free(name, "self")
        || (reference::is_free(name, "path") && !matches!(whole.name(), "root" | "cwd"));
    is_own.then_some(whole)
}

/// A plain string goes into a quoted template as text.
fn substitution(used: Node<'_>, code: Code) -> Edit {
    if let Some(part) = used.parent().filter(|part| part.kind() == Kind::Interpolation && !part.text().contains('~'))
        && part.parent().is_some_and(|template| template.kind() == Kind::Template)
        && let Some(text) = code.text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
        && !text.contains(['"', '$', '%', '{'])
    {
        return Edit::replace(part.span(), text);
    }
    Edit::replace(used.span(), code.fit(Slot::of(used)))
}
