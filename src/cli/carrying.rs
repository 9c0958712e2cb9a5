//! `bump module --repo`: derives a codemod for the versions that the calls are on, just as `tfmod derive module` would.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::derive::{changes_between, of_repo};
use crate::codemod::{Catalogue, Chosen, Program, Request};
use crate::derive::{self, Told, Upgrade};
use crate::finding::Failure;
use crate::syntax::Node;
use crate::terraform::changes::{Changes, InputChange, NameChange};
use crate::terraform::source::{self, Location};
use crate::terraform::{Constraint, FileKind, FolderId, Module, Overlay, Repository, Tag, block, paths};
use crate::verbs::bump::{Pin, comes_from, is_behind, pin_of};
use crate::workspace::{Release, Releases};

/// What the command line says.
pub(super) struct Given {
    pub source: String,
    pub to: String,
    pub from: Option<String>,
    pub commit: Option<String>,
    pub input: Vec<(String, String)>,
    pub output: Vec<(String, String)>,
    pub drop_input: Vec<String>,
}

pub(super) struct Carrying {
    releases: Releases,
    given: Given,
}

/// One call of the module.
struct Pinned {
    pin: Pin,
    /// Whether the bump may raise it.
    is_due: bool,
}

/// The calls that have one pin.
struct Group {
    is_constraint: bool,
    /// Those of the module's folders for which there is something to carry over.
    folders: BTreeSet<String>,
}

impl Carrying {
    pub fn new(repo: &str, given: Given) -> Result<Self, Failure> {
        Ok(Self { releases: Releases::open(repo).map_err(of_repo)?, given })
    }

    /// `None` if no call is in sight.
    pub fn program(
        &self,
        repository: &Repository,
        folders: &BTreeSet<FolderId>,
        catalogue: &Catalogue,
    ) -> Result<Option<Program>, Failure> {
        let pins: Vec<_> =
            folders.par_iter().flat_map_iter(|id| self.pins(Overlay::new(repository).module(*id))).collect();
        // The calls whose pin is out of sight get their findings from this one.
        let mut groups = BTreeMap::from([(String::new(), Group { is_constraint: false, folders: BTreeSet::new() })]);
        if pins.is_empty() {
            return self.releases.tagged(&self.given.to, "").map(|_| None).map_err(of_repo);
        }
        for Pinned { pin: Pin { text, is_constraint, folder, .. }, is_due } in pins {
            let group = groups.entry(text).or_insert(Group { is_constraint, folders: BTreeSet::new() });
            group.folders.extend(is_due.then_some(folder));
        }
        let upgrades = groups.iter().map(|(pin, group)| self.upgrade(pin, group)).collect::<Result<Vec<_>, _>>()?;
        let codemod = catalogue.read_text("module/upgrade", &derive::print("Upgrade a module", "", &upgrades))?;
        Program::new(&Request { codemods: vec![Chosen { codemod, is_named: true }], ..Request::default() }).map(Some)
    }

    fn pins(&self, folder: Module<'_>) -> Vec<Pinned> {
        let mut blocks: Vec<Node<'_>> = Vec::new();
        if folder.mentions(["source"]) {
            blocks.extend(folder.blocks("module"));
        }
        let others =
            [FileKind::Terragrunt, FileKind::Stack, FileKind::Test].into_iter().flat_map(|kind| folder.files(kind));
        for top in others.filter_map(|(_, id)| folder.overlay.document(id)).flat_map(|file| file.root().children()) {
            blocks.extend(block::named(top, "module").chain([top]));
        }
        blocks.retain(|block| comes_from(folder, *block, &self.given.source) == Some(true));
        let from = self.given.from.as_deref().and_then(Constraint::parse).map(|from| from.range());
        let is_chosen = |pin: &Pin| {
            from.as_ref().is_none_or(|from| pin.versions.as_ref().and_then(|own| own.satisfies(from)) == Some(true))
        };
        let call = |block| {
            let pin = pin_of(folder, block)?;
            Some(Pinned { is_due: is_chosen(&pin) && is_behind(folder, block, &self.given.to), pin })
        };
        blocks.into_iter().filter_map(call).collect()
    }

    fn upgrade(&self, pin: &str, group: &Group) -> Result<Upgrade, Failure> {
        let Given { source, to, from, commit, .. } = &self.given;
        let mut arguments = toml::Table::new();
        for (name, value) in [
            ("source", Some(source.as_str())),
            ("to", Some(to)),
            ("pin", Some(pin)),
            ("from", from.as_deref()),
            ("commit", commit.as_deref()),
        ] {
            arguments.extend(value.map(|value| (name.to_owned(), value.into())));
        }
        let Some(old) = self.present(pin, group).map_err(of_repo)? else {
            return Ok(Upgrade { arguments, changes: Some(Changes::new()) });
        };
        let series = Tag::parse(&old.name).filter(|_| !source::is_commit(pin)).map_or("", |tag| tag.series());
        let new = self.releases.tagged(to, series).map_err(of_repo)?;
        if commit.as_ref().is_some_and(|commit| !new.commit.starts_with(&commit.to_lowercase())) {
            return Err(of_repo(format!(
                "the commit of {} is {}, and not the one that --commit gives",
                new.name, new.commit
            )));
        }
        if source::is_commit(pin) && commit.is_none() {
            arguments.insert("commit".to_owned(), new.commit.clone().into());
        }
        arguments.insert("tag".to_owned(), new.name.clone().into());
        // For `~> 2.0`, `init` picks the newest 2.x.
        let raised =
            Constraint::parse(pin).filter(|_| group.is_constraint).and_then(|own| own.raised(Tag::parse(to)?.bare()));
        let new = raised
            .and_then(|raised| self.releases.newest_within(&Constraint::parse(&raised.text)?.range()))
            .unwrap_or(new);
        // A constraint such as `>= 1.0` has the new release already, or a later one.
        let version = |release: &Release| Tag::parse(&release.name).map(|tag| tag.version);
        let old = if group.is_constraint && version(&old) >= version(&new) { &new } else { &old };
        let told = Told::from([(Location::of(source).subdirectory, self.given.input.iter().cloned().collect())]);
        let mut changes = changes_between(&self.releases, old, &new, Some(&group.folders), &told)?;
        self.overrule(&mut changes);
        Ok(Upgrade { arguments, changes: Some(changes) })
    }

    /// The release that a pin stands for. `None` for a branch, and where there is nothing to carry over.
    fn present(&self, pin: &str, group: &Group) -> Result<Option<Release>, String> {
        if group.folders.is_empty() {
            return Ok(None);
        }
        if group.is_constraint {
            let Some(constraint) = Constraint::parse(pin) else { return Ok(None) };
            if constraint.is_exact() {
                return self.releases.tagged(pin.trim_start_matches(['=', ' ']).trim_end(), "").map(Some);
            }
            let missing = || format!("no tag satisfies \"{pin}\", which a call asks for; fetch the repository's tags");
            return self.releases.newest_within(&constraint.range()).map(Some).ok_or_else(missing);
        }
        if source::is_commit(pin) {
            return self.releases.at_commit(pin).map(Some);
        }
        Tag::parse(pin).map(|_| self.releases.tagged(pin, "")).transpose()
    }

    /// What the user says of the named module counts for more than what its source shows.
    fn overrule(&self, changes: &mut Changes) {
        let folder = Location::of(&self.given.source).subdirectory;
        let Some(own) = changes.get_mut(paths::shown(&folder)) else { return };
        for (old, new) in &self.given.output {
            own.outputs.insert(old.clone(), NameChange { rename: Some(new.clone()), ..NameChange::default() });
        }
        for name in &self.given.drop_input {
            own.inputs.insert(name.clone(), InputChange { removed: true, drop: true, ..InputChange::default() });
        }
    }
}
