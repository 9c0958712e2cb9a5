//! What the rest of a repository can tell of some blocks.

use std::collections::BTreeSet;

use crate::syntax::{Kind, Node};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, Module, block};

/// Facts in words, only ever compared with others.
#[derive(Default)]
pub(crate) struct Outline {
    /// What refers to what. One that goes can add no mistake elsewhere.
    uses: BTreeSet<String>,
    /// Which providers there are, and which aliases. No value flows through these.
    providers: BTreeSet<String>,
    /// Which modules are called, and which providers have settings. These decide where a reference leads.
    links: BTreeSet<String>,
    others: BTreeSet<String>,
}

/// Where an edit may have added a mistake, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    OwnBlocks,
    /// Also where providers are named or passed.
    Providers,
    /// In its module and the calls of that, since only variables, locals or data sources have gone.
    OwnModule,
    /// Anywhere, but no cycle, since nothing has come to wait for more.
    AllButCycles,
    Anywhere,
}

impl Outline {
    pub fn reach_of(&self, after: &Self) -> Reach {
        if self.links != after.links || !after.uses.is_subset(&self.uses) {
            Reach::Anywhere
        } else if self.others != after.others {
            if self.loses_only_inner_names(after) { Reach::OwnModule } else { Reach::AllButCycles }
        } else if self.providers != after.providers {
            Reach::Providers
        } else {
            Reach::OwnBlocks
        }
    }

    /// A fact about a declaration starts with its address, and the address alone is a fact too.
    fn loses_only_inner_names(&self, after: &Self) -> bool {
        let is_of_gone_name = |fact: &String| {
            let address = fact.split(' ').next().unwrap_or_default();
            ["var.", "local.", "data."].iter().any(|start| address.starts_with(start))
                && !after.others.contains(address)
        };
        after.others.is_subset(&self.others) && self.others.difference(&after.others).all(is_of_gone_name)
    }
}

/// While an edit leaves this as it is, it can add no mistake outside these top-level blocks.
///
/// It has what they declare, what that refers to, and how they call modules. It lacks constants, versions and the
/// arguments of providers, which are all that most fixes change.
pub(crate) fn outline<'a>(module: Module<'a>, blocks: &[Node<'a>]) -> Outline {
    let mut facts = Outline::default();
    for &top in blocks {
        match top.name() {
            "locals" | "check" => {
                for item in block::items(top) {
                    add_declaration(item, &mut facts);
                }
            }
            "terraform" => add_settings(top, &mut facts),
            "moved" | "removed" | "import" => {
                let ends = ["from", "to", "provider"].map(|name| block::attribute(top, name).map(Node::text));
                facts.others.insert(format!("{} {ends:?}", top.name()));
            }
            "module" => {
                add_declaration(top, &mut facts);
                let callee = module.call(top).map(|call| call.callee.path());
                facts.links.insert(format!("{} calls {callee:?}", top.label(0)));
            }
            _ => add_declaration(top, &mut facts),
        }
    }
    facts
}

fn add_declaration(item: Node<'_>, facts: &mut Outline) {
    let Some(address) = Address::of(item) else { return };
    if item.name() == "provider" {
        facts.providers.insert(address.to_string());
    } else {
        facts.others.insert(address.to_string());
    }
    // A resource also waits for a provider that it does not name.
    if address.kind.is_typed() {
        facts.uses.insert(format!("{address} has a provider: {}", block::attribute(item, "provider").is_some()));
    }
    for used in Reference::within(item) {
        // Which argument of a call has the reference matters, and which output it reads.
        let argument = match block::enclosing_argument(used.node) {
            Some((argument, _)) if item.name() == "module" => argument.name(),
            _ => "",
        };
        let steps =
            used.node.following_steps().take(if used.node.traversal_start().text() == "module" { 2 } else { 0 });
        facts.uses.insert(format!(
            "{address} {argument} uses {} {:?}",
            used.address,
            steps.map(Node::name).collect::<Vec<_>>()
        ));
    }
    for call in item
        .descendants()
        .filter(|node| matches!(node.function(), Some("sensitive" | "nonsensitive" | "ephemeralasnull")))
    {
        facts.others.insert(format!("{address} calls {}", call.text()));
    }
    for setting in block::items(item) {
        match (item.name(), setting.name()) {
            ("variable" | "output", "sensitive" | "ephemeral") => {
                facts.others.insert(format!("{address} {}", setting.text()))
            }
            (_, name @ ("count" | "for_each")) | ("variable", name @ "default") => {
                facts.others.insert(format!("{address} has {name}"))
            }
            ("provider", name) if !matches!(name, "alias" | "version") => {
                facts.links.insert(format!("{address} has settings"))
            }
            _ => continue,
        };
    }
}

fn add_settings(terraform: Node<'_>, facts: &mut Outline) {
    for setting in block::items(terraform).filter(|setting| setting.kind() == Kind::Block) {
        let kind = if setting.name() == "required_providers" { &mut facts.providers } else { &mut facts.others };
        kind.insert(format!("terraform {}", setting.name()));
    }
    for entry in block::named(terraform, "required_providers").flat_map(block::items) {
        let aliases = entry.value().and_then(|value| block::attribute(value, "configuration_aliases"));
        facts.providers.insert(format!("requires {} {:?}", entry.name(), aliases.map(Node::text)));
    }
}
