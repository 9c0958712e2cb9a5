//! The resource that a companion belongs to.

use std::collections::BTreeMap;

use super::gate::Repetition;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node};
use crate::terraform::{Address, Module, block};
use crate::verbs::Site;

pub(super) struct Host<'a> {
    pub module: Module<'a>,
    pub resource: Node<'a>,
    pub address: Address,
    /// The arguments that a companion must have alike.
    pub copy: &'a [String],
}

impl<'a> Host<'a> {
    /// The resource that a site is in. A companion can repeat it only if one block says how often it exists.
    pub fn of(site: &Site<'a>, copy: &'a [String]) -> Result<Self, Refusal> {
        let module = site.module;
        let (resource, address) = site.declaration()?;
        if !address.kind.is_typed() {
            return Err(reason!("`{address}` is not a resource, so it can have no companion"));
        }
        if resource != resource.top() {
            return Err(reason!("`{address}` can be read only inside its `check`; move it out of that first"));
        }
        if let Some(other) = module.declarations(&address).into_iter().find(|other| *other != resource) {
            return Err(reason!("`{address}` has a second block, at ", other, "; merge the two first"));
        }
        let host = Self { module, resource, address, copy };
        if let Some(enabled) = host.lifecycle_setting("enabled") {
            return Err(reason!(
                "`",
                host.address,
                "` may be switched off, at ",
                enabled,
                "; make this change by hand"
            ));
        }
        Ok(host)
    }

    fn lifecycle_setting(&self, name: &str) -> Option<Node<'a>> {
        block::find(self.resource, &["lifecycle", name]).into_iter().next()
    }

    /// The code by which changes to an item are ignored: its entry in `ignore_changes`, or `ignore_changes = all`.
    pub fn ignoring(&self, name: &str) -> Option<Node<'a>> {
        if let Some((entry, _)) = block::ignored_changes(self.resource, &[name.to_owned()]).first() {
            return Some(*entry);
        }
        self.lifecycle_setting("ignore_changes")
            .filter(|setting| setting.value().is_some_and(|all| all.text() == "all"))
    }

    /// The text of a resource that is tied to this one and holds `body`.
    pub fn companion(
        &self,
        address: &Address,
        repetition: &Repetition,
        link: &BTreeMap<String, String>,
        body: &str,
    ) -> String {
        let copied = |name: &str| block::named(self.resource, name).next().map(|item| item.text().to_owned());
        let mut meta_arguments = Vec::new();
        meta_arguments.extend(repetition.argument.clone());
        meta_arguments.extend(copied("provider"));
        let mut links: Vec<_> = self.copy.iter().filter_map(|name| copied(name)).collect();
        for (argument, attribute) in link {
            links.push(format!("{argument} = {}{}.{attribute}", self.address, repetition.index()));
        }
        let starts_with_argument = body.split_once('=').is_some_and(|(name, _)| syntax::is_identifier(name.trim()));
        let gap = if starts_with_argument { "\n" } else { "\n\n" };
        let body = [meta_arguments.join("\n"), links.join("\n") + gap + body].join("\n\n");
        format!("resource \"{}\" \"{}\" {{\n{}\n}}", address.type_name, address.name, body.trim())
    }

    /// The resource, or the last of the companions that follow it, so that they stand in the order made.
    pub fn last_companion(&self) -> Node<'a> {
        let is_companion = |next: &Node<'a>| {
            next.name() == "resource"
                && next.label(1).starts_with(&self.address.name)
                && next.label(0).strip_prefix(&self.address.type_name).is_some_and(|rest| !rest.is_empty())
        };
        let mut last = self.resource;
        while let Some(next) = last.next_sibling()
            && (is_companion(&next) || next.name() == "import")
        {
            last = next;
        }
        last
    }
}
