//! Calls that do not fit the modules that they call.

use std::collections::BTreeSet;

use super::{Checker, Mistake, hints};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Call, RESERVED_VARIABLES, block, is_empty_provider, paths, source};
use crate::text;

impl<'a> Checker<'a> {
    pub(super) fn check_call(&mut self, block: Node<'a>) {
        let Some(call) = self.module.call(block) else { return self.check_source(block) };
        self.check_arguments(call);
        self.check_providers(call);
    }

    pub(super) fn check_arguments(&mut self, call: Call<'a>) {
        let Call { block, callee, .. } = call;
        let is_out_of_sight = |name| callee.may_declare_unseen(&Address::named(AddressKind::Variable, name));
        let arguments =
            self.module.argument_scopes(block).into_iter().flat_map(block::items).filter(|item| item.value().is_some());
        for argument in arguments.filter(|argument| !RESERVED_VARIABLES.contains(&argument.name())) {
            let name = argument.name();
            if callee.variable(name).is_none() && !is_out_of_sight(name) {
                let unset = callee.blocks("variable").filter(|variable| call.argument(variable.label(0)).is_none());
                let message = format!("{} has no variable `{name}`", callee.described());
                self.report_with(Mistake::UnknownArgument, argument, message, hints::among_blocks(name, unset));
            }
        }
        let names: BTreeSet<_> = callee.blocks("variable").map(|variable| variable.label(0)).collect();
        // Terraform looks for a required argument in the original block only.
        let mut original = self.module.argument_scopes(block);
        original.retain(|scope| !self.module.is_override(scope.document()));
        for name in names {
            if original.iter().all(|scope| block::attribute(*scope, name).is_none())
                && let Some(variable) = callee.variable(name).filter(|variable| variable.default().is_none())
            {
                let hint = match call.argument(name) {
                    Some(value) => reason!("the override at ", value, " can only replace a value that is given here"),
                    None => reason!("the variable at ", variable.block, " has no default"),
                };
                let message = format!("{} needs a value for `{name}`", callee.described());
                self.report_with(Mistake::MissingArgument, block, message, Some(hint));
            }
        }
    }

    /// For a read of an output, through a reference to the call.
    pub(super) fn check_output(&mut self, call: Call<'a>, used: &Reference<'a>) {
        if !reference::is_tried(used.node)
            && let Some(name) = used.output_read(self.module.is_repeated(call.block))
            && call.callee.output(name).is_none()
            && !call.callee.may_declare_unseen(&Address::named(AddressKind::Output, name))
        {
            let message = format!("{} has no output `{name}`", call.callee.described());
            let hint = hints::among_blocks(name, call.callee.blocks("output"));
            self.report_with(Mistake::UnknownOutput, used.node, message, hint);
        }
    }

    fn check_source(&mut self, block: Node<'a>) {
        let Some(value) = self.module.attribute(block, "source") else { return };
        // A path that leaves the repository is out of sight.
        if let Some(text) = value.string()
            && source::is_local(&text)
            && let Some(path) = paths::join(self.module.path(), &text)
            && !self.module.overlay.repository().may_have_unlisted_module(&path)
            && (self.expects_code(block) || !self.module.overlay.repository().has_files_in(&path))
        {
            let message = format!("there is no module at {}", text::escape_controls(&text));
            self.report_with(Mistake::DanglingSource, value, message, hints::moved_module(self.module, &path));
        }
    }

    /// A folder without code is an empty module, which serves a call that sets nothing and reads nothing.
    fn expects_code(&self, call: Node<'a>) -> bool {
        let references = self.module.references(&Address::named(AddressKind::Module, call.label(0)));
        block::items(call).any(|item| !RESERVED_VARIABLES.contains(&item.name()))
            || references.into_iter().any(|node| node.next_step().is_some() && !reference::may_fail(node))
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
