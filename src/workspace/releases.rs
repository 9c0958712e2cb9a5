//! A module's own git repository, of which only tags and the files of commits are read. Nothing is ever checked out.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use super::cause;
use super::git::{self, Blobs};
use super::tree::Tree;
use crate::terraform::{Range, Repository, Tag, source};

pub(crate) struct Releases {
    git_folder: PathBuf,
    tags: Vec<Release>,
    /// The clone of a URL, which is deleted with this.
    _clone: Option<TempDir>,
}

#[derive(Clone)]
pub(crate) struct Release {
    /// Its tag, or else its commit.
    pub name: String,
    pub commit: String,
}

impl Releases {
    /// `place` is a folder, a bare repository or a URL. It reaches git only where it cannot be taken for an option.
    pub fn open(place: &str) -> Result<Self, String> {
        let mut clone = None;
        let folder = match dunce::canonicalize(place) {
            Ok(folder) => folder,
            Err(_) if is_url(place) => clone.insert(clone_bare(place)?).path().to_owned(),
            Err(error) => return Err(format!("this is no URL, and no folder: {}", cause(&error))),
        };
        let git_folder = if folder.join(".git").exists() { git::own_folder(&folder) } else { folder };
        if !git_folder.join("HEAD").is_file() {
            return Err("this is not a git repository; give its top folder, a bare repository or a URL".to_owned());
        }
        let mut releases = Self { git_folder, tags: Vec::new(), _clone: clone };
        let format = "--format=%(refname:lstrip=2) %(*objectname) %(objectname)";
        for line in git::records_of(releases.git().args(["for-each-ref", format, "refs/tags"]))?.concat().lines() {
            // Only an annotated tag has the second field, which is its commit.
            if let [name, commit, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
                releases.tags.push(Release { name: name.to_owned(), commit: commit.to_owned() });
            }
        }
        Ok(releases)
    }

    /// A partial clone would fetch what it lacks, with commands that its own settings name.
    fn git(&self) -> Command {
        let mut command = git::command(&self.git_folder);
        command.arg("--git-dir").arg(&self.git_folder).env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        command
    }

    /// The tag of this name, or else that of this version, with or without its `v`, in `series` unless it names its own.
    pub fn tagged(&self, wanted: &str, series: &str) -> Result<Release, String> {
        let missing = || format!("there is no tag for {wanted}; fetch the repository's tags, or check the version");
        let tag = Tag::parse(wanted).ok_or_else(missing)?;
        let series = if tag.series().is_empty() { series } else { tag.series() };
        let is_it = |release: &&Release| {
            Tag::parse(&release.name).is_some_and(|own| {
                own.series() == series
                    && (own.bare() == tag.bare() || (own.version == tag.version && !own.number.contains('-')))
            })
        };
        // A tag such as `v2` often follows the newest 2.x, so it stands for 2.0.0 only if no tag has that number.
        let closeness = |release: &&Release| {
            let number = Tag::parse(&release.name).map(|own| own.number);
            let has_number = number.is_some_and(|own| own.trim_start_matches(['v', 'V']) == tag.bare());
            (has_number, release.name.matches('.').count(), number == Some(tag.number))
        };
        self.tags.iter().filter(is_it).max_by_key(closeness).cloned().ok_or_else(missing)
    }

    /// The release that `terraform init` picks for a constraint.
    pub fn newest_within(&self, range: &Range) -> Option<Release> {
        let version = |release: &Release| {
            let tag = Tag::parse(&release.name).filter(|tag| tag.prefix.is_empty() && !tag.number.contains('-'))?;
            range.has(tag.version).then_some((tag.version, tag.number.matches('.').count()))
        };
        self.tags.iter().filter(|release| version(release).is_some()).max_by_key(|release| version(release)).cloned()
    }

    pub fn at_commit(&self, commit: &str) -> Result<Release, String> {
        let missing = || format!("there is no commit {commit}");
        if !source::is_commit(commit) {
            return Err(missing());
        }
        let found = git::records_of(self.git().args(["rev-parse", "--verify", &format!("{commit}^{{commit}}")]));
        Ok(Release { name: commit.to_owned(), commit: found.map_err(|_| missing())?.concat().trim().to_owned() })
    }

    pub fn files(&self, release: &Release) -> Result<Repository, String> {
        let mut blobs = Blobs::start(self.git())?;
        let tree = Tree::read(self.git(), &release.commit, &mut blobs)?;
        let files = tree.files();
        let folder_links = tree.folder_links();
        let blobs = Mutex::new(blobs);
        let load = move |path: &str| {
            let id = tree.blob_ids.get(path).ok_or("this release has no such file")?;
            blobs.lock().unwrap_or_else(PoisonError::into_inner).read(id)
        };
        Ok(Repository::new(files, folder_links, Box::new(load)))
    }
}

/// `SCHEME://...` or `USER@HOST:PATH`. A remote helper, as in `ext::COMMAND`, is neither.
fn is_url(place: &str) -> bool {
    let is_ssh = place.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
    let has_scheme =
        ["https://", "http://", "ssh://", "git://", "file://"].iter().any(|scheme| place.starts_with(scheme));
    has_scheme || (is_ssh && !place.starts_with('-') && !place.contains("::"))
}

fn clone_bare(url: &str) -> Result<TempDir, String> {
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a folder for a clone: {}", cause(&error)))?;
    let mut git = git::command(folder.path());
    git.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").stdin(Stdio::null());
    git::records_of(git.args(["clone", "--quiet", "--bare", "--template=", "--", url, "."]))?;
    Ok(folder)
}
