//! One way from a root down to a module, along which values and providers are settled.

use super::reference::{self, Reference};
use super::{Address, AddressKind, Call, Module, block};
use crate::syntax::{Code, Kind, Node, Precedence, Slot};
use crate::text::{Edit, Patch, Span};

/// Calls that fan out at every level would otherwise give exponentially many routes.
const MAX_ROUTES: usize = 2_000;
/// How many variables and locals one restatement may go through.
const MAX_SUBSTITUTIONS: usize = 200;

#[derive(Clone)]
pub(crate) struct Route<'a> {
    /// From the root downwards.
    pub calls: Vec<Call<'a>>,
    pub module: Module<'a>,
}

impl<'a> Module<'a> {
    /// Every route to this module. `None` if there are too many to follow.
    pub fn routes(self) -> Option<Vec<Route<'a>>> {
        let (mut done, mut open) = (Vec::new(), vec![Route { calls: Vec::new(), module: self }]);
        for _ in 0..MAX_ROUTES {
            let Some(route) = open.pop() else { return Some(done) };
            let is_new =
                |call: &Call<'a>| call.caller != self && route.calls.iter().all(|known| known.caller != call.caller);
            let longer = route.root().callers().into_iter().rev().filter(is_new);
            open.extend(longer.map(|call| Route { calls: [&[call], &route.calls[..]].concat(), module: self }));
            if route.root().is_applied() {
                done.push(route);
            }
        }
        None
    }
}

/// Whether a provider block holds nothing of its own, and so may stand for one that is passed in.
pub(crate) fn is_empty_provider(provider: Node<'_>) -> bool {
    block::items(provider).all(|item| matches!(item.name(), "alias" | "version"))
}

/// Whether two provider blocks say the same, leaving aside their aliases and the settings in `except`.
pub(crate) fn same_settings<'a>(one: Node<'a>, other: Node<'a>, except: &[&str]) -> bool {
    let settings = |block| {
        block::items(block).filter(|item| !matches!(item.name(), "alias" | "version") && !except.contains(&item.name()))
    };
    settings(one).count() == settings(other).count()
        && settings(one).all(|item| settings(other).any(|twin| crate::pattern::same(item, twin)))
}

impl<'a> Route<'a> {
    pub fn root(&self) -> Module<'a> {
        self.calls.first().map_or(self.module, |call| call.caller)
    }

    /// The last call, and the route to the module that makes it.
    pub fn up(&self) -> Option<(Call<'a>, Self)> {
        let (last, rest) = self.calls.split_last()?;
        Some((*last, Self { calls: rest.to_vec(), module: last.caller }))
    }

    /// What tells this route from the others, now and at another commit.
    pub fn key(&self) -> String {
        self.calls.iter().fold(self.root().shown().to_owned(), |key, call| format!("{key} module.{}", call.name()))
    }

    /// The block that configures a provider for this module, with the route to the block's module.
    pub fn configuration(&self, provider: &Address) -> Option<(Self, Node<'a>)> {
        let own = self.module.declaration(provider).map(|block| (self.clone(), block));
        let Some((call, above)) = self.up().filter(|_| own.as_ref().is_none_or(|(_, block)| is_empty_provider(*block)))
        else {
            return own;
        };
        match call.passed(provider) {
            Some(outer) => above.configuration(&outer),
            None if provider.name.is_empty() => above.configuration(provider).or(own),
            None => own,
        }
    }

    /// The expression that gives a resource one of its provider's settings, with the route to where it stands.
    pub fn setting(&self, resource: Node<'a>, name: &str) -> Option<(Self, Node<'a>)> {
        if let Some(own) = self.module.attribute(resource, name).filter(|own| own.kind() != Kind::Null) {
            return Some((self.clone(), own));
        }
        let (route, provider) = self.configuration(&self.module.provider_of(resource)?)?;
        let value = route.module.attribute(provider, name)?;
        Some((route, value))
    }

    /// An expression of this module, in the terms of the root. The error names what has no meaning there.
    pub fn restate(&self, expression: Node<'a>) -> Result<Code, String> {
        self.restate_within(expression, &mut MAX_SUBSTITUTIONS.clone())
    }

    fn restate_within(&self, node: Node<'a>, fuel: &mut usize) -> Result<Code, String> {
        let Some((call, above)) = self.up() else { return Ok(Code::of(node)) };
        let is_own_state = |name: &Node<'a>| {
            name.kind() == Kind::Variable
                && reference::binder(*name).is_none()
                && matches!(name.text(), "path" | "self")
        };
        if let Some(name) = node
            .descendants()
            .filter(is_own_state)
            .find(|name| name.next_step().is_none_or(|step| !matches!(step.name(), "root" | "cwd")))
        {
            return Err(name.next_step().unwrap_or(name).text().to_owned());
        }
        let mut edits = Vec::new();
        for Reference { address, node: used } in Reference::within(node) {
            *fuel = fuel.checked_sub(1).ok_or_else(|| address.to_string())?;
            let code = match address.kind {
                AddressKind::Local => self.module.local(&address.name).map(|value| self.restate_within(value, fuel)),
                AddressKind::Variable => self.argument(&address).map(|given| match given {
                    Given::Argument(value) if uses_instance(value) => {
                        Err(format!("the instance key of {}", call.shown()))
                    }
                    Given::Argument(value) => above.restate_within(value, fuel),
                    Given::Default(value) => Ok(Code::of(value)),
                }),
                _ => None,
            };
            let mut code = code.ok_or_else(|| address.to_string())??;
            if let Some(variable) = self.module.declaration(&address).filter(|declared| self.module.reshapes(*declared))
            {
                let kind = self.module.attribute(variable, "type").map_or("", Node::text);
                if !matches!(kind, "set(string)" | "set(number)") {
                    return Err(format!("{address} as its type converts it"));
                }
                if self.module.overlay.fragment(&code.text).is_none_or(|given| given.function() != Some("toset"))
                    && used.parent().is_none_or(|call| call.function() != Some("toset"))
                {
                    code = Code::term(format!("toset({})", code.fit(Slot::ARGUMENT)));
                }
            }
            if used.with_wrappers().contains(node) {
                return Ok(code);
            }
            edits.push(substitution(used, code));
        }
        let shifted = edits.into_iter().map(|edit| Edit {
            span: Span::new(edit.span.start - node.span().start, edit.span.end - node.span().start),
            ..edit
        });
        Ok(Code {
            text: Patch::new(shifted.collect()).unwrap_or_default().apply(node.text()),
            precedence: Precedence::of(node),
        })
    }

    /// What the last call gives a variable. `None` if it may be null and give way to the default.
    pub(super) fn argument(&self, variable: &Address) -> Option<Given<'a>> {
        let declared = self.module.declaration(variable)?;
        let default = self.module.attribute(declared, "default").map(Given::Default);
        let call = self.calls.last()?;
        let fills_null = default.is_some()
            && self.module.attribute(declared, "nullable").is_some_and(|value| value.text() != "true");
        match call.argument(&variable.name) {
            Some(value) if !fills_null || call.caller.is_never_null(value) => Some(Given::Argument(value)),
            Some(value) if value.peeled().kind() != Kind::Null => None,
            _ => default,
        }
    }
}

pub(super) enum Given<'a> {
    Argument(Node<'a>),
    Default(Node<'a>),
}

fn uses_instance(value: Node<'_>) -> bool {
    value.descendants().any(|name| {
        name.kind() == Kind::Variable && matches!(name.text(), "each" | "count") && reference::binder(name).is_none()
    })
}

/// A plain string goes into a quoted template as text.
fn substitution(used: Node<'_>, code: Code) -> Edit {
    let interpolation =
        used.parent().filter(|parent| parent.kind() == Kind::Interpolation && !parent.text().contains('~'));
    let in_quotes =
        interpolation.filter(|part| part.parent().is_some_and(|template| template.kind() == Kind::Template));
    let plain = code
        .text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inside| !inside.contains(['"', '$', '%', '{']));
    match in_quotes.zip(plain) {
        Some((part, text)) => Edit::replace(part.span(), text),
        None => Edit::replace(used.span(), code.fit(Slot::of(used))),
    }
}
