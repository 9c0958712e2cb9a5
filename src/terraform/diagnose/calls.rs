//! Calls that do not fit the modules that they call.

use std::collections::BTreeSet;

use super::{Checker, Mistake};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::{Address, Call, RESERVED_VARIABLES, block, is_empty_provider, paths, source};

impl<'a> Checker<'a> {
    pub(super) fn check_call(&mut self, block: Node<'a>) {
        let Some(call) = self.module.call(block) else { return self.check_source(block) };
        let callee = call.callee.described();
        let arguments =
            self.module.argument_scopes(block).into_iter().flat_map(block::items).filter(|item| item.value().is_some());
        for argument in arguments.filter(|argument| !RESERVED_VARIABLES.contains(&argument.name())) {
            if call.callee.variable(argument.name()).is_none() {
                self.report(
                    Mistake::UnknownArgument,
                    argument,
                    format!("{callee} has no variable `{}`", argument.name()),
                );
            }
        }
        let names: BTreeSet<_> = call.callee.blocks("variable").map(|variable| variable.label(0)).collect();
        for name in names {
            if call.argument(name).is_none()
                && call.callee.variable(name).is_some_and(|variable| variable.default().is_none())
            {
                self.report(Mistake::MissingArgument, block, format!("{callee} needs a value for `{name}`"));
            }
        }
        self.check_providers(call);
    }

    fn check_source(&mut self, block: Node<'a>) {
        let Some(value) = self.module.attribute(block, "source") else { return };
        // A path that leaves the repository is out of sight.
        if let Some(text) = value.string()
            && source::is_local(&text)
            && paths::join(self.module.path(), &text).is_some()
        {
            self.report(Mistake::DanglingSource, value, format!("there is no module at {text}"));
        }
    }

    fn check_providers(&mut self, call: Call<'a>) {
        for alias in call.callee.received_aliases().into_iter().filter_map(Address::of_provider_reference) {
            if call.passed(&alias).is_none() {
                let message = format!("{} needs `{}` in `providers`", call.callee.described(), alias.reference());
                self.report(Mistake::Provider, call.block, message);
            }
        }
        let Some(setting) = ["count", "for_each", "depends_on"].into_iter().find(|name| call.argument(name).is_some())
        else {
            return;
        };
        let mut configurations =
            call.callee.transitive_callees().into_iter().flat_map(|inner| inner.blocks("provider"));
        if let Some(own) = configurations.find(|provider| !is_empty_provider(*provider)) {
            self.report(
                Mistake::Provider,
                call.block,
                reason!("a module with the provider block at ", own, " cannot take `{setting}`"),
            );
        }
    }
}
