//! Names that mean nothing, and references where none of their sort may stand.

use super::{Checker, Mistake};
use crate::syntax::{Kind, Node};
use crate::terraform::reference::{self, Reference, is_constant_index};
use crate::terraform::{AddressKind, AddressRole, Limit, Position, block, position};

impl<'a> Checker<'a> {
    pub(super) fn check_names(&mut self, top: Node<'a>) {
        for node in top.descendants() {
            match node.kind() {
                Kind::Variable if reference::binder(node).is_none() => self.check_name(node),
                Kind::String => {
                    if let Some(used) = Reference::at(node) {
                        self.check_declared(&used);
                    }
                }
                Kind::Call { .. } => self.check_function(node),
                Kind::Attribute if node.parent_block().is_some() => {
                    self.check_addresses(node);
                    self.check_condition(node);
                }
                _ => {}
            }
        }
    }

    fn check_name(&mut self, name: Node<'a>) {
        let position = position(name);
        let used = Reference::of_free_name(name, position);
        let Position::Value(limit) = position else {
            if let Some(used) = &used {
                self.check_declared(used);
            }
            return;
        };
        let is_variable_or_local =
            used.as_ref().is_some_and(|used| matches!(used.address.kind, AddressKind::Variable | AddressKind::Local));
        // The settings of `terraform` have names of their own, such as `key_provider.pbkdf2.main`.
        if (name.top().name() == "terraform" && !is_variable_or_local)
            || (limit == Limit::Constant && name.document().is_json())
        {
            return;
        }
        let start = name.next_step().unwrap_or(name);
        let is_instance_key = matches!(start.text(), "count.index" | "each.key");
        let allowed = match limit {
            Limit::Anything => None,
            Limit::Constant => Some("a constant"),
            Limit::Static if used.is_none() || is_variable_or_local => None,
            Limit::Static => Some("variables and locals"),
            Limit::OwnInstance if is_instance_key || matches!(name.text(), "self" | "path" | "terraform" | "tofu") => {
                None
            }
            Limit::OwnInstance => Some("`self`, `count.index` and `each.key`, since this runs on destroy"),
            Limit::InstanceKey if is_instance_key && is_whole_key(start) => None,
            Limit::InstanceKey => Some("a constant, `count.index` or `each.key`, by itself"),
        };
        match (allowed, used) {
            (Some(allowed), _) => self.report(
                Mistake::Misplaced,
                start,
                format!("`{}` stands where Terraform takes only {allowed}", start.text()),
            ),
            (None, Some(used)) => {
                if let Some(declaration) = self.check_declared(&used) {
                    self.check_steps(&used, declaration);
                }
            }
            (None, None) => self.check_built_in(name),
        }
    }

    /// Returns the declaration.
    fn check_declared(&mut self, used: &Reference<'a>) -> Option<Node<'a>> {
        let Reference { address, node } = used;
        if address.kind == AddressKind::Provider {
            self.check_configured(used);
            return None;
        }
        let declaration = self.module.declaration(address);
        match declaration {
            Some(declaration) => self.rough_graph.add(*node, declaration),
            None => self.report(Mistake::Undeclared(address.clone()), *node, format!("`{address}` is not declared")),
        }
        declaration
    }

    fn check_configured(&mut self, Reference { address, node }: &Reference<'a>) {
        // A default configuration needs no block, and a caller or Terragrunt may supply any other.
        let module = self.module;
        if !address.name.is_empty() && module.locate(address).is_none() && module.is_root() && module.units().is_empty()
        {
            self.report(Mistake::OnlyInRoot, *node, format!("no provider block configures `{}`", address.reference()));
        }
    }

    fn check_built_in(&mut self, name: Node<'a>) {
        let declaration =
            name.ancestors().find(|outer| outer.name() == "data" && outer.kind() == Kind::Block).unwrap_or(name.top());
        let is_repeated_by = |setting| {
            declaration.name() == "removed"
                || self.module.attribute(declaration, setting).is_some_and(|own| !own.contains(name))
        };
        let is_about_self = |outer: Node<'_>| matches!(outer.name(), "provisioner" | "connection" | "postcondition");
        let problem = match name.text() {
            "each" if !is_repeated_by("for_each") => {
                "`each` means something only in a block that has `for_each`".to_owned()
            }
            "count" if !is_repeated_by("count") => {
                "`count` means something only in a block that has `count`".to_owned()
            }
            "self" if !name.ancestors().any(is_about_self) => {
                "`self` means something only in a provisioner, a connection or a postcondition".to_owned()
            }
            "each" | "count" | "self" | "path" | "terraform" | "tofu" | "caller" => return,
            other => format!("`{other}` alone is not a reference; a string needs quotes"),
        };
        self.report(Mistake::InvalidReference, name, problem);
    }

    /// Terraform checks the constant steps that follow the name of a block before it evaluates anything.
    fn check_steps(&mut self, used: &Reference<'a>, block: Node<'a>) {
        let address = &used.address;
        let is_call = address.kind == AddressKind::Module;
        if !is_call && !address.kind.is_typed() {
            return;
        }
        let is_repeated = self.module.is_repeated(block);
        let mut steps = used.node.following_steps();
        let Some(first) = steps.next() else { return };
        let has_constant_key = is_constant_index(first);
        if !is_call && is_repeated && first.kind() == Kind::GetAttr {
            self.report(
                Mistake::InvalidReference,
                first,
                format!("`{address}` has several instances, so this needs a key"),
            );
        } else if !is_call && !is_repeated && has_constant_key {
            self.report(Mistake::InvalidReference, first, format!("`{address}` has one instance, and takes no key"));
        } else if has_constant_key && let Some(second) = steps.next().filter(|second| is_constant_index(*second)) {
            self.report(
                Mistake::InvalidReference,
                second,
                format!("an instance of `{address}` is read with `.name`, not with an index"),
            );
        }
        if is_call && let Some(call) = self.module.call(block) {
            self.check_output(call, used);
        }
    }

    fn check_function(&mut self, call: Node<'a>) {
        let takes_no_call = matches!(position(call), Position::Value(Limit::Constant | Limit::InstanceKey));
        if takes_no_call && !call.document().is_json() {
            self.report(
                Mistake::Misplaced,
                call,
                format!("`{}` is called where Terraform takes no function", call.name()),
            );
        }
        if let Some(provider) = reference::provider_of_function(call)
            && !self.module.requirements().iter().any(|entry| entry.name() == provider)
        {
            self.report(
                Mistake::Provider,
                call,
                format!("`{}` needs `{provider}` in `required_providers`", call.name()),
            );
        }
    }

    fn check_condition(&mut self, argument: Node<'a>) {
        let is_check =
            |owner: Node<'_>| matches!(owner.name(), "precondition" | "postcondition" | "validation" | "assert");
        if argument.name() == "condition"
            && argument.parent_block().is_some_and(is_check)
            && !argument.descendants().any(|node| node.kind() == Kind::Variable && reference::binder(node).is_none())
        {
            self.report(Mistake::Misplaced, argument, "the condition refers to nothing, so it would check nothing");
        }
    }

    /// An argument that takes addresses must have nothing else.
    fn check_addresses(&mut self, argument: Node<'a>) {
        let Some(value) = argument.value() else { return };
        let Position::Address(role) = position(value) else { return };
        let is_list = matches!(role, AddressRole::DependsOn | AddressRole::Trigger | AddressRole::Action);
        let entries: Vec<_> =
            if is_list && value.kind() == Kind::List { value.children().collect() } else { vec![value] };
        for entry in entries {
            let start = entry.traversal_start();
            let is_address = match (role, Reference::at(start)) {
                _ if entry.chain().any(|step| step.kind().is_splat()) || (is_list && entry == value) => false,
                (AddressRole::DependsOn, Some(used)) => {
                    let names_attribute = used.node.following_steps().any(|step| step.kind() == Kind::GetAttr);
                    used.address.kind == AddressKind::Module || !names_attribute
                }
                (AddressRole::Trigger, Some(used)) => used.address.kind.is_typed(),
                (AddressRole::Action, Some(used)) => used.address.kind == AddressKind::Action,
                _ => matches!(start.kind(), Kind::Variable | Kind::String),
            };
            if !is_address {
                let message = format!("`{}` takes only addresses, and this is not one", block::item_name(argument));
                self.report(Mistake::Misplaced, entry, message);
            }
        }
    }
}

/// Whether this is all that stands between the brackets of an address: `a.b[KEY]`.
fn is_whole_key(key: Node<'_>) -> bool {
    let Some(step) = key.parent() else { return false };
    step.as_index().is_some_and(|index| index.key == key) && matches!(position(step), Position::Address(_))
}
