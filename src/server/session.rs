//! The open documents, and the projects that they lie in.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use crossbeam_channel::Sender;
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, MessageType,
    PublishDiagnosticsParams, Uri,
};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::client::Client;
use super::half_typed::HalfTyped;
use super::positions::Positions;
use super::project::{Home, Project, Unsaved};
use super::{Event, transport, uris};
use crate::finding::{Failure, Finding};
use crate::terraform::{FileId, FileKind, paths};
use crate::workspace::{self, Located};

/// What changes in these is none of the user's code.
const CACHES: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

pub(super) struct Session {
    pub client: Client,
    /// By absolute path.
    pub documents: BTreeMap<PathBuf, Document>,
    pub projects: Vec<Project>,
    /// The documents whose findings are out of date, the most urgent first.
    pub due: VecDeque<PathBuf>,
    unsaved: Unsaved,
    /// The URIs of files that were open already, by way of a link. Their texts are not followed.
    doubles: BTreeSet<String>,
    /// By the top of each repository. `None` where the system would not watch it.
    watchers: BTreeMap<PathBuf, Option<RecommendedWatcher>>,
    events: Sender<Event>,
    last_warning: String,
}

pub(super) struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
    pub half_typed: Option<HalfTyped>,
    pub findings: Vec<Finding>,
}

/// A file, and the index of its project. It holds until the next change.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub project: usize,
    pub file: FileId,
}

impl Session {
    pub fn new(client: Client, events: Sender<Event>) -> Self {
        Self {
            client,
            documents: BTreeMap::new(),
            projects: Vec::new(),
            due: VecDeque::new(),
            unsaved: Unsaved::default(),
            doubles: BTreeSet::new(),
            watchers: BTreeMap::new(),
            events,
            last_warning: String::new(),
        }
    }

    pub fn open(&mut self, DidOpenTextDocumentParams { text_document: opened }: DidOpenTextDocumentParams) {
        // A link has its kind from its own name.
        if FileKind::of(paths::name(opened.uri.as_str())).is_none() {
            return;
        }
        let Some(place) = self.place_of(&opened.uri) else {
            self.doubles.extend(uris::to_path(&opened.uri).map(|_| opened.uri.to_string()));
            return;
        };
        let document = Document {
            uri: opened.uri,
            version: opened.version,
            text: opened.text,
            half_typed: None,
            findings: Vec::new(),
        };
        self.documents.insert(place.clone(), document);
        // It may be so new that the watcher has not told of it yet.
        self.take_text(&place, true);
    }

    /// `None` for what is no local file, and for a second spelling of one that is open.
    pub fn place_of(&self, uri: &Uri) -> Option<PathBuf> {
        uris::to_path(uri).filter(|place| self.documents.get(place).is_none_or(|open| open.uri == *uri))
    }

    pub fn change(&mut self, changed: DidChangeTextDocumentParams) {
        let Some(place) = self.place_of(&changed.text_document.uri) else { return };
        let Some(document) = self.documents.get_mut(&place) else { return };
        for change in changed.content_changes {
            match change.range.map(|range| Positions::new(&document.text, self.client.encoding).span(range)) {
                Some(span) => document.text.replace_range(span.start..span.end, &change.text),
                None => document.text = change.text,
            }
        }
        document.version = changed.text_document.version;
        self.take_text(&place, false);
    }

    pub fn close(&mut self, closed: &DidCloseTextDocumentParams) {
        self.doubles.remove(closed.text_document.uri.as_str());
        let Some(place) = self.place_of(&closed.text_document.uri) else { return };
        if let Some(document) = self.documents.remove(&place) {
            self.unsaved.write().unwrap_or_else(PoisonError::into_inner).remove(&place);
            transport::notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(document.uri, Vec::new(), None));
            self.follow(&place);
        }
    }

    pub fn changed_on_disk(&mut self, places: &[PathBuf]) {
        if places.is_empty() {
            self.projects.clear();
            self.due = self.documents.keys().cloned().collect();
        }
        // The editor's text counts for as long as a file is open.
        for place in places {
            if !(self.documents.contains_key(place) && self.is_listed(place)) || place.is_symlink() {
                self.follow(place);
            }
        }
    }

    fn is_listed(&self, place: &Path) -> bool {
        self.projects.iter().any(|project| project.file_at(place).is_some())
    }

    fn take_text(&mut self, place: &Path, may_be_new: bool) {
        let Some(document) = self.documents.get_mut(place) else { return };
        document.half_typed = HalfTyped::of(&file_name(place).into(), &document.text);
        let text: Arc<str> =
            document.half_typed.as_ref().map_or(document.text.as_str().into(), |half| half.rest.clone());
        self.unsaved.write().unwrap_or_else(PoisonError::into_inner).insert(place.to_owned(), text);
        if may_be_new || self.is_listed(place) {
            self.follow(place);
        }
        self.due.retain(|other| other != place);
        self.due.push_front(place.to_owned());
    }

    fn follow(&mut self, place: &Path) {
        let is_there = self.documents.contains_key(place) || place.exists();
        let count = self.projects.len();
        let is_known = self.is_listed(place);
        self.projects.retain_mut(|project| project.follow(place, is_there));
        // With no project loaded, this may have mended a `tfmod.toml`.
        if is_known || self.projects.len() < count || file_name(place).ends_with(".toml") {
            self.due = self.documents.keys().cloned().collect();
        }
    }

    /// `None` for a file that tfmod does not read.
    pub fn find(&mut self, place: &Path) -> Result<Option<Found>, String> {
        let Some(existing) = place.ancestors().find(|start| start.exists()) else { return Ok(None) };
        let top = self
            .client
            .folders
            .iter()
            .find(|folder| place.starts_with(folder))
            .map_or(existing.parent().unwrap_or(existing), PathBuf::as_path);
        let located = workspace::locate(&[existing.to_owned()], top).map_err(|failure| described(&failure))?;
        let Some(Located { workspace, scopes }) = located.into_iter().next() else { return Ok(None) };
        let home = Home { workspace, config: scopes.into_iter().next().and_then(|scope| scope.config) };
        let project = match self.projects.iter().position(|project| project.home == home) {
            Some(known) => known,
            None => {
                // First, so that nothing can change unseen while it loads.
                self.watch(&home.workspace.repo_root);
                self.projects.push(Project::load(home, &self.unsaved).map_err(|failure| described(&failure))?);
                self.projects.len() - 1
            }
        };
        Ok(self.projects[project].file_at(place).map(|file| Found { project, file }))
    }

    /// As `find`, before an edit is worked out. An edit must rest on all the code as it is now.
    pub fn find_to_edit(&mut self, place: &Path) -> Result<Found, String> {
        if let Some(double) = self.doubles.first() {
            return Err(format!("{double} is a file that is open under another name too; close it first"));
        }
        let watchers = &self.watchers;
        self.projects.retain(|project| matches!(watchers.get(&project.home.workspace.repo_root), Some(Some(_))));
        let found = self.find(place)?.ok_or("tfmod does not read this file")?;
        let project = &self.projects[found.project];
        for (other, document) in &self.documents {
            if document.half_typed.is_some() && project.file_at(other).is_some() {
                return Err(format!("{} has a syntax error, and may hold anything; mend that first", file_name(other)));
            }
        }
        Ok(found)
    }

    /// Editors differ in what they tell of the disk, so the server looks for itself.
    fn watch(&mut self, top: &Path) {
        // The folder may have been replaced, which leaves its watcher dead.
        let events = self.events.clone();
        let depth = top.iter().count();
        let on_event = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if matches!(event.kind, EventKind::Access(_)) => {}
            Ok(mut event) if !event.need_rescan() => {
                event
                    .paths
                    .retain(|path| !path.iter().skip(depth).any(|name| CACHES.iter().any(|cache| name == *cache)));
                if !event.paths.is_empty() {
                    drop(events.send(Event::Changed(event.paths)));
                }
            }
            _ => drop(events.send(Event::Changed(Vec::new()))),
        };
        let started = RecommendedWatcher::new(on_event, notify::Config::default().with_follow_symlinks(false))
            .and_then(|mut watcher| watcher.watch(top, RecursiveMode::Recursive).map(|()| watcher));
        if let Err(error) = &started {
            self.warn(format!("cannot watch {} ({error}), so findings may lag behind changes on disk", top.display()));
        }
        self.watchers.insert(top.to_owned(), started.ok());
    }

    /// A fault that lasts is told once, and not at every key.
    pub fn warn(&mut self, message: String) {
        if message != self.last_warning {
            transport::show(MessageType::WARNING, &message);
            self.last_warning = message;
        }
    }

    /// An open file keeps the spelling that the editor has for it, which may go through a link.
    pub fn uri_of(&self, place: &Path) -> Option<Uri> {
        self.documents.get(place).map(|document| document.uri.clone()).or_else(|| uris::from_path(place))
    }
}

fn file_name(place: &Path) -> String {
    place.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn described(failure: &Failure) -> String {
    match failure {
        Failure::At(location, message) => format!("{}:{}: {message}", location.path, location.position.line),
        Failure::In(path, message) => format!("{path}: {message}"),
        Failure::General(message) => message.clone(),
    }
}
