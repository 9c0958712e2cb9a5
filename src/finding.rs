//! What a run has to say: fixes, findings, notes and errors. Knows nothing of how they are shown.

use std::sync::Arc;

use crate::syntax;
use crate::terraform::FileKind;
use crate::terraform::paths::{self, FolderMove};
use crate::text::{Edit, Lines, Patch, Position, Span, line_end, line_start};

/// A place in a file, with what a report shows of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    /// From the repository's top.
    pub path: Arc<str>,
    pub position: Position,
    /// The source line. For a file of variable values it ends after the key.
    pub excerpt: String,
    /// How many of its characters come before the place.
    pub excerpt_start: usize,
    /// How many characters of the excerpt the site takes up.
    pub width: usize,
}

/// One file's part in a fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileEdit {
    pub path: Arc<str>,
    /// The text that the patch is for, which earlier fixes may have changed. `None` for a new file.
    pub base: Option<Arc<str>>,
    /// Not yet indented or aligned, since that depends on the other fixes to the file.
    pub patch: Patch,
}

impl FileEdit {
    pub fn base_text(&self) -> &str {
        self.base.as_deref().unwrap_or_default()
    }

    /// The patch as it is written when no other fix touches the file.
    pub fn laid_out(&self) -> Result<Patch, syntax::SyntaxError> {
        let base = self.base_text();
        let deleted: usize = self
            .patch
            .edits()
            .iter()
            .filter(|edit| edit.text.is_empty())
            .map(|edit| edit.span.end - edit.span.start)
            .sum();
        if deleted == base.len() && base.ends_with('\n') && self.patch.apply(base).is_empty() {
            // `terraform fmt` wants a line ending even in an empty file.
            let content = Span::new(0, line_end(base, line_start(base, base.len() - 1)));
            return Ok(Patch::new(vec![Edit::delete(content)]).unwrap_or_default());
        }
        if self.path.ends_with(".json") { Ok(self.patch.clone()) } else { syntax::tidy(base, &self.patch) }
    }
}

/// A resource that a fix means the next plan to create, change or destroy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Announcement {
    /// The folder of its module.
    pub module: String,
    /// `TYPE.NAME`, within that module.
    pub address: String,
}

/// Edits to any number of files, made whole or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fix {
    pub edits: Vec<FileEdit>,
    /// What must hold and is not proved. A fix without assumptions is safe.
    pub assumptions: Vec<String>,
    pub announced: Vec<Announcement>,
    /// What is moved once the edits are made.
    pub folder_move: Option<FolderMove>,
}

/// What became of a site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The fix is among the run's changes.
    Fixed(Fix),
    /// The fix is unsafe, and `--unsafe` was not given.
    Held(Fix),
    /// The user said no to the fix.
    Declined(Fix),
    /// There is no fix, for this reason. A rule that only reports gives none.
    Unfixed(Option<String>),
    /// Advice, which leaves nothing to do.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub codemod: Arc<str>,
    pub location: Location,
    pub message: String,
    pub verdict: Verdict,
    pub notes: Vec<String>,
    /// The other places that its reason, assumptions and notes point at.
    pub related: Vec<Location>,
}

impl Finding {
    pub fn fix(&self) -> Option<&Fix> {
        match &self.verdict {
            Verdict::Fixed(fix) | Verdict::Held(fix) | Verdict::Declined(fix) => Some(fix),
            Verdict::Unfixed(_) | Verdict::Note => None,
        }
    }

    /// Whether something is left to do once the run's changes are written.
    pub fn is_left(&self) -> bool {
        !matches!(self.verdict, Verdict::Fixed(_) | Verdict::Note)
    }
}

/// A `version` guard that alone kept a codemod from a place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnmetVersion {
    pub codemod: Arc<str>,
    /// Such as `aws >= 4`.
    pub needed: String,
    /// The first such place.
    pub location: Location,
}

/// What one rule makes of the place that `--why` asks about.
#[derive(Clone, Debug)]
pub(crate) struct Explanation {
    pub codemod: Arc<str>,
    /// Where the rule is written, such as `codemods/tags.toml:12`.
    pub rule: String,
    pub reach: Reach,
}

/// How far a rule gets at a place.
#[derive(Clone, Debug)]
pub(crate) enum Reach {
    /// It is for other files or blocks.
    Elsewhere,
    /// Its `in` has the block, and it selects nothing at the place.
    InBlock,
    Selected {
        place: Location,
        trace: Vec<TraceLine>,
        finding: Option<Box<Finding>>,
    },
}

/// One thing that a rule worked out.
#[derive(Clone, Debug)]
pub(crate) struct TraceLine {
    /// How many rules it is below the top-level one.
    pub depth: usize,
    pub text: String,
}

/// Something that went wrong: a bad codemod, or a file that cannot be read, parsed or written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    At(Location, String),
    /// The path of a file, and what is wrong with it.
    In(Arc<str>, String),
    General(String),
}

/// A file before and after a run.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub path: Arc<str>,
    /// `None` for a new file.
    pub before: Option<Arc<str>>,
    pub after: Arc<str>,
    /// The text after each stage that changed it, by index in [`Outcome::stages`].
    pub steps: Vec<(usize, Arc<str>)>,
    pub fate: Fate,
    /// Whether it is a symbolic link, whose texts are the paths that it leads to.
    pub is_link: bool,
}

/// What becomes of a file once it has its new text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Stays,
    Deleted,
    /// With its folder. A file that only moves is never read, and both its texts are empty.
    MovedTo(Arc<str>),
}

impl Change {
    pub fn new(path: Arc<str>, before: Option<Arc<str>>, after: Arc<str>) -> Self {
        Self { path, before, after, steps: Vec::new(), fate: Fate::Stays, is_link: false }
    }
}

/// All that a run came to. Texts are decoded: [`crate::text::encode`] gives their bytes.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// In path order.
    pub changes: Vec<Change>,
    /// In order of path and position.
    pub findings: Vec<Finding>,
    /// Each stops its own module only.
    pub failures: Vec<Failure>,
    /// The codemods that changed something, in the order in which they ran. One may run twice.
    pub stages: Vec<Arc<str>>,
    /// The codemods that were asked for by name and matched nothing.
    pub idle: Vec<Arc<str>>,
    pub unmet_versions: Vec<UnmetVersion>,
    /// One for each rule or each of its sites, in the order in which they ran.
    pub explanations: Vec<Explanation>,
}

impl Outcome {
    /// A run moves one folder at most.
    pub fn folder_move(&self) -> Option<&FolderMove> {
        self.findings.iter().find_map(|finding| match &finding.verdict {
            Verdict::Fixed(fix) => fix.folder_move.as_ref(),
            _ => None,
        })
    }
}

/// How much of a line is kept on each side of a place. It is more than any report shows.
const EXCERPT_BYTES: usize = 512;

impl Location {
    /// The place of `span` in `text`.
    pub fn new(path: Arc<str>, text: &str, lines: &Lines, span: Span) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line = lines.around(text, start);
        let from = text.floor_char_boundary(line.start.max(start.saturating_sub(EXCERPT_BYTES))).min(start);
        let to = text.floor_char_boundary(line.end.min(start + EXCERPT_BYTES)).max(start);
        Self {
            path,
            position: lines.position(text, start),
            excerpt: Span::new(from, to).of(text).to_owned(),
            excerpt_start: Span::new(from, start).of(text).chars().count(),
            width: Span::new(start, span.end.min(line.end).max(start)).of(text).chars().count().max(1),
        }
    }
}

/// Whether a file sets variables. Their values may be secrets, and appear only in a diff.
pub(crate) fn holds_values(path: &str) -> bool {
    FileKind::of(paths::name(path)) == Some(FileKind::Variables)
}
