//! Version constraints, provider requirements and backends that Terraform cannot read.

use super::grammar::did_you_mean;
use super::validate::admits;
use super::{Checker, Mistake};
use crate::syntax::{Kind, Node};
use crate::terraform::block;
use crate::terraform::reference::Reference;

const REQUIREMENT_KEYS: [&str; 3] = ["source", "version", "configuration_aliases"];

impl<'a> Checker<'a> {
    pub(super) fn check_settings(&mut self, top: Node<'a>) {
        match top.name() {
            "module" | "provider" => self.check_constraint(block::attribute(top, "version")),
            "terraform" => {
                self.check_constraint(block::attribute(top, "required_version"));
                for requirement in
                    block::named(top, "required_providers").flat_map(block::items).filter_map(Node::value)
                {
                    self.check_requirement(requirement);
                }
                for backend in block::named(top, "backend") {
                    self.check_backend(backend);
                }
            }
            _ => {}
        }
    }

    fn check_requirement(&mut self, requirement: Node<'a>) {
        if requirement.kind() != Kind::Object {
            return self.check_constraint(Some(requirement));
        }
        self.check_constraint(block::attribute(requirement, "version"));
        for entry in requirement.children() {
            let name = entry.name();
            if !name.is_empty() && !REQUIREMENT_KEYS.contains(&name) {
                let message = format!("a provider's requirement takes no `{name}`");
                self.report_with(Mistake::Grammar, entry, message, did_you_mean(name, REQUIREMENT_KEYS));
            }
        }
    }

    /// Terraform's readers of constraints differ in small ways, so this reports only what none of them takes.
    fn check_constraint(&mut self, value: Option<Node<'a>>) {
        let Some(value) = value else { return };
        let Some(text) = value.string().filter(|text| !text.trim().is_empty()) else { return };
        let has_number = text.bytes().any(|byte| byte.is_ascii_digit());
        if !has_number || ["^", "||", "=>", "=<"].iter().any(|sign| text.contains(sign)) {
            self.report(Mistake::Grammar, value, "this is no version constraint, such as `>= 1.2` or `~> 1.2`");
        }
    }

    /// OpenTofu takes variables and locals here from 1.8 on.
    fn check_backend(&mut self, backend: Node<'a>) {
        if let Some(used) = Reference::within(backend).next()
            && !admits(self.module, ">= 1.8")
        {
            self.report(
                Mistake::Grammar,
                used.node,
                "a backend takes only constants; give the value with `-backend-config`",
            );
        }
    }
}
