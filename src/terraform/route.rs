//! One way from a root down to a module, along which values and providers are settled.

use std::collections::{HashMap, HashSet};

use super::{Address, Call, Module, block};
use crate::syntax::{Kind, Node};

/// Calls that fan out at every level would otherwise give exponentially many routes.
const MAX_ROUTES: usize = 200_000;

#[derive(Clone)]
pub(crate) struct Route<'a> {
    /// From the root downwards.
    pub calls: Vec<Call<'a>>,
    pub module: Module<'a>,
}

impl<'a> Module<'a> {
    /// Every route to this module. `None` if there are too many to follow, which also stops the run's work on it.
    pub fn routes(self) -> Option<Vec<Route<'a>>> {
        let callers: HashMap<_, _> =
            self.transitive_callers().into_iter().map(|module| (module.id, module.callers())).collect();
        let applied: HashSet<_> = callers
            .iter()
            .filter(|(id, calls)| calls.is_empty() || self.overlay.module(**id).has_backend())
            .map(|(id, _)| *id)
            .collect();
        let mut done = Vec::new();
        let mut open = vec![Route::to_root(self)];
        // Calls that form a cycle take steps and finish no route.
        let mut steps = 0;
        while let Some(route) = open.pop() {
            steps += 1;
            if done.len() > MAX_ROUTES || steps > 4 * MAX_ROUTES {
                self.overlay
                    .report_limit(self, format!("there are more than {MAX_ROUTES} ways from the roots to this module"));
                return None;
            }
            let is_new =
                |call: &&Call<'a>| call.caller != self && route.calls.iter().all(|known| known.caller != call.caller);
            for call in callers.get(&route.root().id).into_iter().flatten().rev().filter(is_new) {
                open.push(Route { calls: [&[*call], &route.calls[..]].concat(), module: self });
            }
            if applied.contains(&route.root().id) {
                done.push(route);
            }
        }
        Some(done)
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
    /// The route that makes no call.
    pub fn to_root(module: Module<'a>) -> Self {
        Self { calls: Vec::new(), module }
    }

    pub fn root(&self) -> Module<'a> {
        self.calls.first().map_or(self.module, |call| call.caller)
    }

    /// The last call, and the route to the module that makes it.
    pub fn up(&self) -> Option<(Call<'a>, Self)> {
        let (last, rest) = self.calls.split_last()?;
        Some((*last, Self { calls: rest.to_vec(), module: last.caller }))
    }

    /// This route, and then one of its module's calls.
    pub fn down(&self, call: Call<'a>) -> Self {
        Self { calls: [&self.calls[..], &[call]].concat(), module: call.callee }
    }

    /// What tells this route from the others, now and at another commit.
    pub fn key(&self) -> String {
        self.calls.iter().fold(self.root().shown(), |key, call| format!("{key} module.{}", call.name()))
    }

    /// The block that configures a provider for this module, with the route to the block's module.
    pub fn configuration(&self, provider: &Address) -> Option<(Self, Node<'a>)> {
        let own = self.module.declaration(provider).map(|block| (self.clone(), block));
        let Some((call, above)) = self.up() else { return own };
        if own.as_ref().is_some_and(|(_, block)| !is_empty_provider(*block)) {
            return own;
        }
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
}
