//! The versions of a provider, or of Terraform, that a module may be run with.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::PoisonError;

use super::{AddressKind, Constraint, FileKind, FolderId, Module, Range, block, source};
use crate::syntax::Node;

/// Stands for Terraform itself where a provider's name is asked for.
pub(crate) const TERRAFORM: &str = "terraform";

/// Whether the version in a root's lock file counts, which it does only until the next upgrade.
#[derive(Clone, Copy, PartialEq)]
enum Locks {
    Count,
    Ignore,
}

fn source_among(requirements: &[Node<'_>], local_name: &str) -> String {
    let entry = requirements.iter().rfind(|entry| entry.name() == local_name);
    let written = entry.and_then(|entry| block::attribute(entry.value()?, "source")?.string());
    source::provider(written.as_deref().unwrap_or(local_name))
}

impl<'a> Module<'a> {
    /// The source of the provider that has this local name here.
    pub fn provider_source(self, local_name: &str) -> String {
        source_among(&self.requirements(), local_name)
    }

    /// `provider` is a source, or only its type.
    fn is_provider(source: &str, provider: &str) -> bool {
        if provider.contains('/') {
            source == source::provider(provider)
        } else {
            source.rsplit('/').next() == Some(provider)
        }
    }

    /// The local names of all the providers that this module requires, configures or uses.
    pub(super) fn all_local_names(self) -> BTreeSet<String> {
        let mut names: BTreeSet<_> = self.requirements().iter().map(|entry| entry.name().to_owned()).collect();
        for (address, item) in self.declared() {
            if address.kind == AddressKind::Provider {
                names.insert(address.type_name);
            } else if let Some(used) = self.provider_of(item) {
                names.insert(used.type_name);
            }
        }
        names
    }

    /// The local names under which this module requires, configures or uses a provider.
    pub fn local_names(self, provider: &str) -> Vec<String> {
        let requirements = self.requirements();
        let is_wanted = |name: &String| Self::is_provider(&source_among(&requirements, name), provider);
        self.all_local_names().into_iter().filter(is_wanted).collect()
    }

    /// The expressions that constrain a provider's version here, leaving out those that an override file replaces.
    pub fn constraints(self, provider: &str) -> Vec<Node<'a>> {
        if provider == TERRAFORM {
            let own = self.not_overridden(self.settings("required_version").collect());
            return own
                .chain(self.supplied_constraints("terraform_version_constraint"))
                .filter_map(Node::value)
                .collect();
        }
        let requirements = self.requirements();
        let is_wanted = |name: &str| Self::is_provider(&source_among(&requirements, name), provider);
        let mut constraints = Vec::new();
        let entries = requirements.iter().copied().filter(|entry| is_wanted(entry.name())).collect();
        for value in self.not_overridden(entries).filter_map(Node::value) {
            // An entry is `aws = "~> 5.0"` or `aws = { version = "~> 5.0" }`.
            constraints.extend(if value.string().is_some() { Some(value) } else { block::attribute(value, "version") });
        }
        for of_stack in self.supplied_constraints("required_providers") {
            let entries: Vec<_> = block::items(of_stack).collect();
            let wanted =
                entries.iter().filter(|entry| Self::is_provider(&source_among(&entries, entry.name()), provider));
            constraints.extend(wanted.filter_map(|entry| block::attribute(entry.value()?, "version")));
        }
        for configuration in self.blocks_with("provider", "version").filter(|block| is_wanted(block.label(0))) {
            let versions = block::named(configuration, "version").filter(|version| !self.is_overridden(*version));
            constraints.extend(versions.filter_map(Node::value));
        }
        constraints
    }

    /// The settings that count, of which an override file replaces all earlier ones of the same name.
    fn not_overridden(self, settings: Vec<Node<'a>>) -> impl Iterator<Item = Node<'a>> {
        let overrides: Vec<_> =
            settings.iter().copied().filter(|setting| self.is_override(setting.document())).collect();
        settings.into_iter().filter(move |setting| {
            let last = overrides.iter().rfind(|other| other.name() == setting.name());
            last.is_none_or(|last| last.document().path() == setting.document().path())
        })
    }

    /// What its own constraints admit. One that cannot be read rules nothing out.
    pub(super) fn own_range(self, provider: &str) -> Range {
        // Every rule of an upgrade asks this again, of every module.
        let is_settled = || self.overlay.is_untouched() && self.supplying_files().next().is_none();
        let ranges = || self.folder().ranges.lock().unwrap_or_else(PoisonError::into_inner);
        if is_settled()
            && let Some(known) = ranges().get(provider)
        {
            return known.clone();
        }
        let range = self.work_out_own_range(provider);
        if is_settled() {
            ranges().insert(provider.to_owned(), range.clone());
        }
        range
    }

    fn work_out_own_range(self, provider: &str) -> Range {
        let range = |value: Node<'a>| {
            let text = value.string()?;
            let constraint = Constraint::parse(&text)?;
            Some(if provider == TERRAFORM { constraint.range_of_terraform() } else { constraint.range() })
        };
        // Only one of two twins is read, so either may hold.
        let (twins, others): (Vec<_>, Vec<_>) =
            self.constraints(provider).into_iter().partition(|value| self.has_twin(value.document()));
        let either = twins.into_iter().filter_map(range).reduce(Range::or).unwrap_or_else(Range::any);
        others.into_iter().filter_map(range).fold(either, |all, next| all.and(&next))
    }

    /// The version in this module's lock file, or the versions in those of its units.
    pub fn locked(self, provider: &str) -> Option<Range> {
        let units = self.readable_units();
        let of_units = units.iter().filter_map(|unit| unit.folder.locked_here(provider));
        self.locked_here(provider).into_iter().chain(of_units).reduce(Range::or)
    }

    fn locked_here(self, provider: &str) -> Option<Range> {
        Range::series(&self.locked_version(provider)?)
    }

    /// The version in this folder's own lock file, as it is written.
    pub(super) fn locked_version(self, provider: &str) -> Option<Cow<'a, str>> {
        let (_, file) = self.files(FileKind::Lock).next()?;
        let lock = self.overlay.document(file)?;
        let entry =
            lock.root().children().find(|entry| Self::is_provider(&source::provider(entry.label(0)), provider))?;
        block::attribute(entry, "version")?.string()
    }

    /// What its own constraints, its callers' and their lock files admit, narrowed by the user's target.
    pub fn admitted(self, provider: &str) -> Range {
        let admitted = self.overlay.remembered(self.id, format!("admitted {provider}"), || {
            self.inherited(provider, &mut BTreeMap::new(), Locks::Count)
        });
        let short_name = provider.rsplit('/').next().unwrap_or(provider);
        for (name, target) in &self.overlay.repository().targets {
            if name == short_name {
                let narrowed = admitted.and(target);
                if !narrowed.is_empty() {
                    return narrowed;
                }
            }
        }
        (*admitted).clone()
    }

    /// What constraints alone guarantee: its own and its callers'.
    pub fn guaranteed(self, provider: &str) -> Range {
        self.inherited(provider, &mut BTreeMap::new(), Locks::Ignore)
    }

    /// The versions that it may get in any root that leads to it.
    fn inherited(self, provider: &str, seen: &mut BTreeMap<FolderId, Range>, locks: Locks) -> Range {
        if let Some(known) = seen.get(&self.id) {
            return known.clone();
        }
        // This is what a circle of calls finds when it comes back here.
        seen.insert(self.id, Range::any());
        let own = self.own_range(provider);
        // A caller that admits none of this module's versions is out of date, and says nothing.
        let narrowed_by = |outer: Range| {
            let both = own.and(&outer);
            if both.is_empty() { own.clone() } else { both }
        };
        let mut callers: Vec<_> = self.callers().into_iter().map(|call| call.caller).collect();
        callers.dedup();
        let mut range = Range::none();
        for caller in callers {
            range = range.or(narrowed_by(caller.inherited(provider, seen, locks)));
        }
        if self.is_applied() {
            let locked = self.locked(provider).filter(|_| locks == Locks::Count);
            range = range.or(narrowed_by(locked.unwrap_or_else(Range::any)));
        }
        seen.insert(self.id, range.clone());
        range
    }
}
