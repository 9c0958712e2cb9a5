//! `tfmod status`: what is in use in each repository, and what the built-in codemods would do there.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::args::{StatusArguments, StatusFormat};
use super::console::{Console, Stream};
use super::run::current_folder;
use crate::codemod::{Catalogue, Chosen, Program, Request, worth_trying};
use crate::engine::{self, Options};
use crate::finding::{Failure, Verdict};
use crate::report::Status;
use crate::report::status::{self, Estate, Prospect};
use crate::terraform::inventory::Inventory;
use crate::terraform::{Repository, paths};
use crate::text;
use crate::workspace::{
    self, Config, Depth, IgnoreFiles, Listing, Located, ReadLock, Scope, Selection, Workspace, relative,
};

pub(super) fn status(arguments: &StatusArguments, console: &Console) -> Result<Status, Failure> {
    let current = current_folder()?;
    let mut estates = Vec::new();
    for Located { workspace, scopes } in workspace::locate(&arguments.paths, &current)? {
        let _lock = ReadLock::acquire(&workspace, || {});
        let listing = Listing::new(&workspace, IgnoreFiles::Respect)?;
        let mut estate = Estate {
            path: relative(&workspace.repo_root, &current),
            inventory: Inventory::default(),
            prospects: Vec::new(),
            unreadable: BTreeSet::new(),
        };
        for scope in &scopes {
            survey(&workspace, &listing, scope, &current, &mut estate)?;
        }
        estates.push(estate);
    }
    match arguments.format {
        StatusFormat::Text => console.show(Stream::Out, |page| status::text(page, &estates)),
        StatusFormat::Json => console.write(Stream::Out, status::json(&estates).as_bytes()),
        StatusFormat::Markdown => console.write(Stream::Out, status::markdown(&estates).as_bytes()),
    }
    Ok(Status::Done)
}

fn survey(
    workspace: &Workspace,
    listing: &Listing,
    scope: &Scope,
    current: &Path,
    estate: &mut Estate,
) -> Result<(), Failure> {
    let catalogue = Catalogue::default();
    let config = match &scope.config {
        Some(file) => Config::load(file, workspace, &catalogue)?,
        None => Config::default(),
    };
    let mut repository = listing.repository(&config.exclusions.iter().collect::<Vec<_>>(), &[]);
    repository.targets = config.targets.iter().map(|target| (target.name.clone(), target.versions.clone())).collect();
    repository.unlisted = Some(Arc::new(workspace.clone()));
    let selection = scope.select(&repository, Depth::Recursive, |_| true);
    let mut folders: Vec<_> = selection.folders.iter().copied().collect();
    folders.retain(|folder| repository.has_writable_file(*folder));
    estate.inventory.add(&mut repository, &folders);

    let mut places: Vec<_> =
        scope.paths.iter().map(|path| relative(&workspace.repo_root.join(path), current)).collect();
    places.retain(|place| place != "." || scope.paths.len() > 1);
    let providers = estate.inventory.providers.keys().map(|source| paths::name(source)).collect();
    for name in worth_trying(&providers)?.into_iter().filter(|name| !config.skip.contains(name)) {
        let codemods = catalogue.load(&name, Path::new(""))?;
        let program = Program::new(&Request {
            codemods: codemods.into_iter().map(|codemod| Chosen { codemod, is_named: true }).collect(),
            flags: Vec::new(),
            settings: config.settings.clone(),
            settings_folder: config.folder.clone(),
            skip: config.skip.clone(),
        })?;
        let mut prospect = Prospect { command: command(&name, &places), codemod: name, fixes: 0, held: 0, findings: 0 };
        try_out(&mut repository, &program, &selection, &mut prospect, &mut estate.unreadable)?;
        if prospect.fixes + prospect.held + prospect.findings > 0 {
            estate.prospects.push(prospect);
        }
    }
    Ok(())
}

fn try_out(
    repository: &mut Repository,
    program: &Program,
    selection: &Selection,
    prospect: &mut Prospect,
    unreadable: &mut BTreeSet<Arc<str>>,
) -> Result<(), Failure> {
    let options = Options {
        files: selection.files.iter().copied().collect(),
        folders: selection.folders.iter().copied().collect(),
        earlier: None,
        allows_unsafe: false,
        lifts_limits: false,
        locates_after: false,
        question: None,
    };
    let outcome = engine::run(repository, program, &options, &mut ())?;
    if !outcome.changes.is_empty() {
        repository.discard_edits();
    }
    for finding in outcome.findings {
        match finding.verdict {
            Verdict::Fixed(_) => prospect.fixes += 1,
            Verdict::Held(_) | Verdict::Declined(_) => prospect.held += 1,
            Verdict::Unfixed(_) => prospect.findings += 1,
            Verdict::Note => {}
        }
    }
    for failure in outcome.failures {
        match failure {
            Failure::At(location, _) => unreadable.insert(location.path),
            Failure::In(path, _) => unreadable.insert(path),
            general @ Failure::General(_) => return Err(general),
        };
    }
    Ok(())
}

fn command(codemod: &str, places: &[String]) -> String {
    let mut command = format!("tfmod apply --dry-run -c {codemod}");
    for place in places {
        let start = if place.starts_with('-') { "./" } else { "" };
        command += &format!(" {}", text::shell_word(&format!("{start}{place}")));
    }
    command
}
