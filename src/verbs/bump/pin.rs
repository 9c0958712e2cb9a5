//! Raises the version that a block asks of a module.

use super::Raise;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Kind, Node};
use crate::terraform::source::{self, Location};
use crate::terraform::terragrunt::{self, Config};
use crate::terraform::wording::{self, GAP, Piece, TOP, Wording};
use crate::terraform::{Address, Constraint, FileKind, Module, Range, Tag, Version, paths, reference};
use crate::text::{self, Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Site};

/// The remote sources that a block may have.
fn sources<'a>(module: Module<'a>, block: Node<'a>) -> Vec<Wording<'a>> {
    let Some(source) = module.attribute(block, "source") else { return Vec::new() };
    let mut sources = wordings(module, source);
    sources.retain(|wording| !wording.text().starts_with(['.', '/', TOP]));
    sources
}

fn wordings<'a>(module: Module<'a>, value: Node<'a>) -> Vec<Wording<'a>> {
    if is_terragrunt(value) && value.string().is_none() {
        Config::all_of(module, value.document()).iter().flat_map(|config| config.wordings(value)).collect()
    } else {
        module.wordings(value)
    }
}

fn is_terragrunt(code: Node<'_>) -> bool {
    FileKind::of_document(code.document()) == FileKind::Terragrunt
}

/// Whether a block's source is `wanted`, or a folder of it if `wanted` names none. `None` if that is out of sight.
pub(crate) fn comes_from<'a>(module: Module<'a>, block: Node<'a>, wanted: &str) -> Option<bool> {
    let wanted = Location::of(wanted);
    let name = paths::name(&wanted.package);
    if block.name() == "generate" {
        let configs = Config::all_of(module, block.document());
        let may_call = configs.iter().any(|config| config.generates_unread(block, &["module", "source", name]));
        return if may_call { None } else { Some(false) };
    }
    let (mut is_wanted, mut is_other_folder, mut is_unknown) = (false, false, false);
    for text in sources(module, block).iter().map(Wording::text) {
        let own = Location::of(&text);
        let folder = if wanted.subdirectory.is_empty() { "" } else { &own.subdirectory };
        if own.package == wanted.package {
            is_wanted |= folder == wanted.subdirectory;
            is_other_folder |= folder != wanted.subdirectory;
        }
        // A computed start and a folder, with no pin, is a path.
        let is_pinned = source::revision(&text).is_some() || module.attribute(block, "version").is_some();
        let may_fit = wording::fits(&own.package, &wanted.package) && wording::fits(folder, &wanted.subdirectory);
        is_unknown |= text.chars().all(|character| character == GAP)
            || (may_fit && (is_pinned || (text.ends_with(GAP) && may_spell(module, block, name))));
    }
    // One source that leads to several folders has one pin for them all.
    if is_wanted { (!is_other_folder).then_some(true) } else { (!is_unknown).then_some(false) }
}

/// Whether a word is in what a Terragrunt block's source is made from.
fn may_spell<'a>(module: Module<'a>, block: Node<'a>, word: &str) -> bool {
    let Some(source) = module.attribute(block, "source").filter(|source| is_terragrunt(*source)) else { return false };
    Config::all_of(module, source.document()).iter().any(|config| config.may_spell(source, word))
}

/// Whether a call may be at a version before `to`.
pub(crate) fn is_behind<'a>(module: Module<'a>, call: Node<'a>, to: &str) -> bool {
    let range = |text: &str| Constraint::parse(text).map(|constraint| constraint.range());
    let admitted = module.attribute(call, "version").and_then(|version| range(&version.peeled().string()?));
    match admitted.zip(range(&format!(">= {to}"))) {
        Some((admitted, wanted)) => admitted.satisfies(&wanted) != Some(true),
        None => raise_pins(module, call, to, GitNames::default(), false).map_or(true, |raise| !raise.edits.is_empty()),
    }
}

/// What git knows the new version by.
#[derive(Clone, Copy, Default)]
pub(in crate::verbs) struct GitNames<'t> {
    pub tag: Option<&'t str>,
    pub commit: Option<&'t str>,
}

pub(in crate::verbs) fn module<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    to: &str,
    names: GitNames<'_>,
) -> Result<(), Refusal> {
    let raise = raise_pins(site.module, site.block()?, to, names, fix.run.lifts_limits)?;
    if let Some(assumption) = raise.assumption {
        fix.assume(assumption);
    }
    if let Some(note) = raise.note {
        fix.note(note);
    }
    fix.apply(raise.edits)
}

fn raise_pins<'a>(
    module: Module<'a>,
    call: Node<'a>,
    to: &str,
    names: GitNames<'_>,
    lifts_limits: bool,
) -> Result<Raise<'a>, Refusal> {
    let target = Tag::parse(to).ok_or_else(|| reason!("`{to}` is not a version such as 2.1.0"))?;
    let mut raise = Raise { lifts_limits, ..Raise::default() };
    if let Some(constraint) = module.attribute(call, "version") {
        raise.constraint(constraint, target.number)?;
        return Ok(raise);
    }
    let sources = sources(module, call);
    let package = |source: &Wording<'_>| Location::of(&source.text()).package;
    let first = sources.first().ok_or("the block has no source")?;
    if sources.iter().any(|source| package(source) != package(first)) {
        return Err("the source is one of several modules; change it by hand".into());
    }
    for source in &sources {
        raise_pin(&mut raise, module, source, &target, names)?;
    }
    Ok(raise)
}

fn raise_pin<'a>(
    raise: &mut Raise<'a>,
    module: Module<'a>,
    source: &Wording<'a>,
    target: &Tag<'_>,
    GitNames { tag, commit }: GitNames<'_>,
) -> Result<(), Refusal> {
    let whole = source.text();
    let revision = source::revision(&whole)
        .ok_or("the module is not pinned, so it follows the newest version; pin it first")?
        .of(&whole);
    let pinned = Tag::parse(revision).filter(|_| !source::is_commit(revision));
    let is_other_series = |old: &Tag<'_>| !target.series().is_empty() && old.series() != target.series();
    let is_far_enough =
        |old: &Tag<'_>| old.version > target.version || (old.version == target.version && commit.is_none());
    if pinned.as_ref().is_some_and(|old| is_far_enough(old) || (is_other_series(old) && !old.series().is_empty())) {
        return Ok(());
    }
    if let Some(commit) = commit.filter(|commit| !source::is_commit(commit)) {
        return Err(reason!("`{commit}` is not a commit; give its hash"));
    }
    let (string, span) = written_revision(source)
        .filter(|(string, span)| span.of(string.document().text()) == revision)
        .or_else(|| private_local(module, source, revision))
        .ok_or("the version in the source is computed; change it by hand")?;
    if let Some(holder) = shared_holder(module, source, string) {
        return Err(reason!("the version at ", holder, " has other uses as well; change it by hand"));
    }
    let document = string.document();
    // Only git knows commits. A registry's address in Terragrunt has `version=`, and an image `tag=`.
    if let Some(commit) = commit.filter(|_| pinned.is_some() && whole.contains("ref=")) {
        if whole.contains("depth=") {
            return Err("git cannot fetch a commit with `depth`; remove that from the source first".into());
        }
        raise.edits.retype(document, span, commit);
        write_version_comment(raise, string, target);
        return Ok(());
    }
    if let Some(old) = pinned {
        let spelled = format!("{}{}", &revision[..revision.len() - old.bare().len()], target.bare());
        let given = format!("{}{}", target.prefix, target.number);
        let is_it = |tag: &&str| {
            Tag::parse(tag).is_some_and(|own| own.version == target.version && own.series() == old.series())
        };
        let known = tag.filter(|_| whole.contains("ref=")).filter(is_it);
        let new = known.map_or(if is_other_series(&old) { given.clone() } else { spelled }, str::to_owned);
        if new != given && known.is_none() && !whole.starts_with("tfr:") {
            raise.note = Some(format!("`{new}` is spelled like the tag that it replaces; check that it exists"));
        }
        raise.edits.retype(document, span, &new);
        if let Some(echo) = version_comment(string).filter(|echo| echo.of(document.text()) == old.bare()) {
            raise.edits.retype(document, echo, target.bare());
        }
        return Ok(());
    }
    if commit.is_some_and(|commit| commit.eq_ignore_ascii_case(revision)) {
        return Ok(());
    }
    if !source::is_commit(revision) {
        return Err(reason!("`{revision}` is a branch or a tag that is no version; pin a version by hand"));
    }
    let comment = version_comment(string);
    if comment.and_then(|comment| Version::parse(comment.of(document.text()))).is_some_and(|old| old >= target.version)
    {
        return Ok(());
    }
    let commit = commit.ok_or_else(|| {
        let lack = if comment.is_none() { " with no version comment" } else { "" };
        reason!("the pin is a commit{lack}; give that of ", target.number, " with `--commit`")
    })?;
    if comment.is_none() {
        raise.assumption =
            Some(reason!("the commit at ", string, ", which has no version comment, is older than ", target.number));
    }
    raise.edits.retype(document, span, commit);
    write_version_comment(raise, string, target);
    Ok(())
}

/// A commit says nothing to a reader or to the next bump, so its version stands in a comment after it.
fn write_version_comment<'a>(raise: &mut Raise<'a>, pin: Node<'a>, target: &Tag<'_>) {
    let document = pin.document();
    if let Some(comment) = version_comment(pin) {
        raise.edits.retype(document, comment, target.bare());
        return;
    }
    let line_end = text::line_end(document.text(), pin.span().end);
    let rest = Span::new(pin.span().end, line_end);
    let comment = match document.comments_in(rest).last() {
        Some(last) if last.end == line_end && !last.of(document.text()).starts_with("/*") => {
            format!(" (v{})", target.bare())
        }
        _ if document.heredoc().is_none() && pin.ancestors().any(|outer| outer.kind() == Kind::Heredoc) => return,
        _ => format!(" # v{}", target.bare()),
    };
    if !document.is_json() {
        raise.edits.add(pin, [Edit::insert(line_end, comment)]);
    }
}

/// What a block asks of its module.
pub(crate) struct Pin {
    /// A constraint, or the revision in the source. Empty if there is neither, or if it is computed.
    pub text: String,
    pub is_constraint: bool,
    /// The versions that it stands for, where the code shows them.
    pub versions: Option<Range>,
    /// The module's folder in its repository.
    pub folder: String,
}

pub(crate) fn pin_of<'a>(module: Module<'a>, block: Node<'a>) -> Option<Pin> {
    let source = sources(module, block).into_iter().next()?;
    let whole = source.text();
    let folder = Location::of(&whole).subdirectory;
    if let Some(constraint) = module.attribute(block, "version") {
        let text = constraint.peeled().string().unwrap_or_default().into_owned();
        let versions = Constraint::parse(&text).map(|constraint| constraint.range());
        return Some(Pin { text, is_constraint: true, versions, folder });
    }
    let text = source::revision(&whole).map_or("", |span| span.of(&whole));
    let commented = || {
        written_revision(&source).and_then(|(string, _)| Some(version_comment(string)?.of(string.document().text())))
    };
    let version = if source::is_commit(text) { commented() } else { Tag::parse(text).map(|tag| tag.number) };
    let text = if text.contains(GAP) { String::new() } else { text.to_owned() };
    Some(Pin { text, is_constraint: false, versions: version.and_then(Range::series), folder })
}

/// Makes a source name another folder of its repository.
pub(in crate::verbs) fn move_to_folder<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for string in
        sources(site.module, site.block()?).iter().flat_map(|source| &source.pieces).filter_map(|piece| piece.written)
    {
        let inside = string.inside_quotes();
        let text = inside.of(string.document().text());
        if let Some(at) = text.rfind(&format!("/{old}")).filter(|_| !old.is_empty()) {
            let start = inside.start + at + 1;
            edits.retype(string.document(), Span::new(start, start + old.len()), &syntax::escape(new));
        }
    }
    if edits.is_empty() {
        return Err(reason!("the module is now in `{new}`, and the source must be changed by hand"));
    }
    fix.apply(edits)
}

/// The string that holds the revision together with its key, and the revision's place in the file.
fn written_revision<'a>(source: &Wording<'a>) -> Option<(Node<'a>, Span)> {
    source.pieces.iter().filter_map(|piece| piece.written).find_map(|string| {
        let inside = string.inside_quotes();
        // The `?` may be in an earlier piece.
        let span = source::revision(&format!("?{}", inside.of(string.document().text()).replace('?', "&")))?;
        Some((string, Span::new(inside.start + span.start - 1, inside.start + span.end - 1)))
    })
}

/// The string of a local that is the whole revision, and that nothing but this source uses.
///
/// ```hcl
/// locals { tag = "v1.0.0" }
/// terraform { source = "git::https://example.com/parts.git?ref=${local.tag}" }
/// ```
fn private_local<'a>(module: Module<'a>, source: &Wording<'a>, revision: &str) -> Option<(Node<'a>, Span)> {
    let position = source.pieces.iter().rposition(|piece| piece.text == revision)?;
    let string = source.pieces[position].written?;
    let around = source.pieces.get(position.checked_sub(1)?)?.written?;
    let local = string.parent().filter(|local| local.parent_block().is_some_and(|block| block.name() == "locals"))?;
    let uses = match FileKind::of_document(string.document()) {
        FileKind::Configuration => module.references(&Address::of(local)?),
        _ => reference::uses_of(string.document().root(), "local", local.name()),
    };
    matches!(uses[..], [only] if around.parent()?.contains(only)).then(|| (string, string.inside_quotes()))
}

/// A local that holds the version of a source without its address, and that something else reads too.
///
/// ```hcl
/// locals { pin = "?ref=v1.0.0" }    # ends the sources of two repositories
/// ```
fn shared_holder<'a>(module: Module<'a>, source: &Wording<'a>, version: Node<'a>) -> Option<Node<'a>> {
    let package = Location::of(&source.text()).package;
    let has_key = |piece: &&Piece<'a>| ["ref=", "tag=", "version="].iter().any(|key| piece.text.contains(key));
    let strings = source.pieces.iter().filter(has_key).filter_map(|piece| piece.written).chain([version]);
    let mut holders = strings.filter_map(|string| string.ancestors().find(|outer| outer.kind() == Kind::Attribute));
    holders.find(|holder| {
        let texts = holder.value().map(|value| wordings(module, value)).unwrap_or_default();
        if texts.iter().any(|text| Location::of(&text.text()).package == package) {
            return false;
        }
        let readers = match Address::of(*holder) {
            Some(local) if !is_terragrunt(*holder) => module.references(&local),
            _ => terragrunt::readers(module, *holder),
        };
        readers.len() > 1
    })
}

/// The version in a comment that follows a pin on its line, without its `v`.
fn version_comment(pin: Node<'_>) -> Option<Span> {
    let source = pin.document().text();
    let comment =
        *pin.document().comments_in(Span::new(pin.span().end, text::next_line(source, pin.span().end))).first()?;
    let mut start = comment.start;
    for word in comment.of(source).split([' ', '\t', '#', '/', '*', '=', ':', '@', ',', '(', ')', '\r']) {
        let end = start + word.len();
        if let Some(tag) = Tag::parse(word).filter(|_| word.contains('.') || word.starts_with('v')) {
            return Some(Span::new(end - tag.bare().len(), end));
        }
        start = end + 1;
    }
    None
}
