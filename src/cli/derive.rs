//! `tfmod derive`: prints a codemod that was worked out from two versions.

use std::collections::BTreeSet;
use std::path::Path;

use super::args::Derive;
use super::console::{Console, Stream};
use crate::derive::provider::{self, Schema};
use crate::derive::{self, Told, Upgrade};
use crate::finding::Failure;
use crate::report::Status;
use crate::report::style::PLAIN;
use crate::terraform::changes::Changes;
use crate::terraform::source::Location;
use crate::terraform::{Tag, paths};
use crate::workspace::{Release, Releases, cause};

pub(super) fn derive(subject: Derive, console: &Console) -> Result<Status, Failure> {
    let codemod = match subject {
        Derive::Module { source, old, new, repo } => Some(of_module(&source, &old, &new, &repo)?),
        Derive::Provider { source, old, new } => {
            provider::derive(&source, &schema(&old, &source)?, &schema(&new, &source)?)
        }
    };
    match codemod {
        Some(text) => console.write(Stream::Out, text.as_bytes()),
        None => console.show(Stream::Err, |page| {
            page.line(PLAIN, "The schemas show no change that code must follow.");
        }),
    }
    Ok(Status::Done)
}

fn schema(file: &Path, provider: &str) -> Result<Schema, Failure> {
    let failure = |message| Failure::In(file.to_string_lossy().into(), message);
    let json =
        std::fs::read_to_string(file).map_err(|error| failure(format!("cannot read this file: {}", cause(&error))))?;
    Schema::read(&json, provider).map_err(failure)
}

fn of_module(source: &str, old: &str, new: &str, repo: &str) -> Result<String, Failure> {
    let releases = Releases::open(repo).map_err(of_repo)?;
    let before = releases.tagged(old, "").map_err(of_repo)?;
    let after = releases.tagged(new, Tag::parse(old).map_or("", |tag| tag.series())).map_err(of_repo)?;
    let versions = Tag::parse(old).zip(Tag::parse(new)).filter(|(old, new)| old.version < new.version);
    let (old_tag, new_tag) = versions.ok_or_else(|| Failure::General(format!("{new} does not come after {old}")))?;
    let folder = Location::of(source).subdirectory;
    let only = BTreeSet::from([folder.clone()]);
    let changes = changes_between(&releases, &before, &after, (!folder.is_empty()).then_some(&only), &Told::new())?;
    if changes.is_empty() {
        return Err(of_repo(format!("{} has no module in {}", before.name, paths::shown(&folder))));
    }
    let from = old_tag.version.series_up_to(new_tag.version);
    let arguments =
        [("source", source), ("from", &from), ("to", new)].map(|(name, value)| (name.to_owned(), value.into()));
    let mut arguments: toml::Table = arguments.into_iter().collect();
    arguments.insert("tag".to_owned(), after.name.clone().into());
    let docs = format!(
        "`tfmod derive module` wrote this from the tags {} and {}. A row with `guessed` has one kind of evidence, and its fix\n\
         is unsafe. Delete that key where you know the row to be right.\n",
        before.name, after.name
    );
    let upgrade = Upgrade { arguments, changes: Some(changes) };
    Ok(derive::print(&format!("Upgrade {source} to {new}"), &docs, &[upgrade]))
}

/// Without `folders`, of every module that the old release publishes.
pub(super) fn changes_between(
    releases: &Releases,
    old: &Release,
    new: &Release,
    folders: Option<&BTreeSet<String>>,
    told: &Told,
) -> Result<Changes, Failure> {
    let before = releases.files(old).map_err(of_repo)?;
    let after = releases.files(new).map_err(of_repo)?;
    derive::compare(&before, &after, folders.unwrap_or(&derive::published_folders(&before)), told).map_err(|problem| {
        of_repo(format!("{} cannot be used in {} or {}: {}", problem.path, old.name, new.name, problem.message))
    })
}

/// The repository is not named, since its URL may hold a password.
pub(super) fn of_repo(problem: String) -> Failure {
    Failure::General(format!("--repo: {problem}"))
}
