//! Raises the version that a block asks of a module.

use super::Raise;
use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::source::{self, Location};
use crate::terraform::terragrunt::{self, Config};
use crate::terraform::wording::{self, GAP, Piece, TOP, Wording};
use crate::terraform::{Address, Constraint, FileKind, Module, Tag, Version, paths, reference};
use crate::text::{self, Span};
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
        None => raise_pins(module, call, to, None).map_or(true, |raise| !raise.edits.is_empty()),
    }
}

pub(in crate::verbs) fn module<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    to: &str,
    commit: Option<&str>,
) -> Result<(), Refusal> {
    let raise = raise_pins(site.module, site.block()?, to, commit)?;
    if let Some(assumption) = raise.assumption {
        fix.assume(assumption);
    }
    if let Some(note) = raise.note {
        fix.note(note);
    }
    fix.apply(raise.edits)
}

fn raise_pins<'a>(module: Module<'a>, call: Node<'a>, to: &str, commit: Option<&str>) -> Result<Raise<'a>, Refusal> {
    let target = Tag::parse(to).ok_or_else(|| reason!("`{to}` is not a version such as 2.1.0"))?;
    let mut raise = Raise::default();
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
        raise_pin(&mut raise, module, source, &target, commit)?;
    }
    Ok(raise)
}

fn raise_pin<'a>(
    raise: &mut Raise<'a>,
    module: Module<'a>,
    source: &Wording<'a>,
    target: &Tag<'_>,
    commit: Option<&str>,
) -> Result<(), Refusal> {
    let whole = source.text();
    let revision = source::revision(&whole)
        .ok_or("the module is not pinned, so it follows the newest version; pin it first")?
        .of(&whole);
    let pinned = Tag::parse(revision).filter(|_| !source::is_commit(revision));
    let is_other_series = |old: &Tag<'_>| !target.series().is_empty() && old.series() != target.series();
    if pinned
        .as_ref()
        .is_some_and(|old| old.version >= target.version || (is_other_series(old) && !old.series().is_empty()))
    {
        return Ok(());
    }
    let (string, span) = written_revision(source)
        .filter(|(string, span)| span.of(string.document().text()) == revision)
        .or_else(|| private_local(module, source, revision))
        .ok_or("the version in the source is computed; change it by hand")?;
    if let Some(holder) = shared_holder(module, source, string) {
        return Err(reason!("the version at ", holder, " has other uses as well; change it by hand"));
    }
    let document = string.document();
    if let Some(old) = pinned {
        let spelled = format!("{}{}", &revision[..revision.len() - old.bare().len()], target.bare());
        let given = format!("{}{}", target.prefix, target.number);
        let new = if is_other_series(&old) { given.clone() } else { spelled };
        if new != given && !whole.starts_with("tfr:") {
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
    let comment = version_comment(string).ok_or(
        "the pin is a commit with no version comment, so it may be newer already; \
         put its version in a comment after it, such as `# v1.2.0`",
    )?;
    if Version::parse(comment.of(document.text())).is_some_and(|old| old >= target.version) {
        return Ok(());
    }
    let commit =
        commit.ok_or_else(|| reason!("the pin is a commit; give that of ", target.number, " with `--commit`"))?;
    if !source::is_commit(commit) {
        return Err(reason!("`{commit}` is not a commit; give its hash"));
    }
    raise.edits.retype(document, span, commit);
    raise.edits.retype(document, comment, target.bare());
    Ok(())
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
