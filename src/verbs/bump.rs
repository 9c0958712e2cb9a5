//! `bump`: raises a module's pin, or the constraint on a provider or on Terraform.

use super::builder::Edits;
use super::declare::require_provider;
use super::{FixBuilder, Site};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::source::{self, Location};
use crate::terraform::{Constraint, FileKind, Module, Range, TERRAFORM, Version, terragrunt};
use crate::text::{self, Span};

/// A source as text, in pieces, each with the node that spells it.
pub(crate) struct Source<'a>(Vec<(String, Option<Node<'a>>)>);

impl<'a> Source<'a> {
    /// The source of a `module` block, or of the `terraform` block of a Terragrunt file.
    pub fn of(module: Module<'a>, scope: Node<'a>) -> Option<Self> {
        let mut source = Self(Vec::new());
        source.take(module, module.attribute(scope, "source")?, 0);
        Some(source)
    }

    fn take(&mut self, module: Module<'a>, value: Node<'a>, depth: usize) {
        let value = value.peeled();
        let local = || if value.top().name() == "module" { None } else { terragrunt::local(module, value) };
        match (value.kind(), value.string()) {
            (_, Some(text)) => self.0.push((text.into_owned(), Some(value))),
            (Kind::Template | Kind::Interpolation, _) => {
                value.children().for_each(|part| self.take(module, part, depth))
            }
            _ => match local().filter(|_| depth < 4) {
                Some(local) => self.take(module, local, depth + 1),
                None => self.0.push(("${}".to_owned(), None)),
            },
        }
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    /// Whether it is `wanted`, or a folder of it if `wanted` names none.
    pub fn is_from(&self, wanted: &str) -> bool {
        let (own, wanted) = (Location::of(&self.text()), Location::of(wanted));
        own.package == wanted.package && (wanted.subdirectory.is_empty() || own.subdirectory == wanted.subdirectory)
    }

    /// The string that holds the revision together with its key, and the revision's place in the file.
    fn revision(&self) -> Option<(Node<'a>, Span)> {
        self.0.iter().filter_map(|(_, node)| *node).find_map(|node| {
            let inside = node.inside_quotes();
            // The `?` may be in an earlier piece.
            let span = source::revision(&format!("?{}", inside.of(node.document().text()).replace('?', "&")))?;
            Some((node, Span::new(inside.start + span.start - 1, inside.start + span.end - 1)))
        })
    }
}

/// The edits that raise the pin of a call, and what goes with them.
#[derive(Default)]
struct Raise<'a> {
    edits: Edits<'a>,
    assumption: Option<Reason>,
    note: Option<String>,
}

/// Whether a call may be at a version before `to`.
pub(crate) fn is_behind<'a>(module: Module<'a>, call: Node<'a>, to: &str) -> bool {
    let range = |text: &str| Constraint::parse(text).map(|constraint| constraint.range());
    let admitted = module.attribute(call, "version").and_then(|version| range(&version.peeled().string()?));
    match admitted.zip(range(&format!(">= {to}"))) {
        Some((admitted, wanted)) => admitted.satisfies(&wanted) != Some(true),
        None => raise_pin(module, call, to, None).map_or(true, |raise| !raise.edits.is_empty()),
    }
}

pub(super) fn module<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    to: &str,
    commit: Option<&str>,
) -> Result<(), Refusal> {
    let raise = raise_pin(site.module, site.block()?, to, commit)?;
    raise.assumption.into_iter().for_each(|assumption| fix.assume(assumption));
    raise.note.into_iter().for_each(|note| fix.note(note));
    fix.apply(raise.edits)
}

fn raise_pin<'a>(module: Module<'a>, call: Node<'a>, to: &str, commit: Option<&str>) -> Result<Raise<'a>, Refusal> {
    let target = Version::parse(to).ok_or_else(|| reason!("`{to}` is not a version"))?;
    let mut raise = Raise::default();
    if let Some(constraint) = module.attribute(call, "version") {
        raise_constraint(&mut raise, constraint, to)?;
        return Ok(raise);
    }
    let source = Source::of(module, call).ok_or("the block has no source")?;
    let whole = source.text();
    let written = source::revision(&whole)
        .ok_or("the module is not pinned, so it follows the newest version; pin it first")?
        .of(&whole);
    let (string, span) = source
        .revision()
        .filter(|(node, span)| span.of(node.document().text()) == written)
        .ok_or("the version in the source is computed; change it by hand")?;
    let document = string.document();
    let tag = match Version::parse(written).filter(|_| !source::is_commit(written)) {
        Some(_) => span,
        None if commit.is_some_and(|commit| commit.eq_ignore_ascii_case(written)) => return Ok(raise),
        None if source::is_commit(written) => {
            version_comment(string).ok_or("the pin is a commit with no version comment, so it may be newer already")?
        }
        None => return Err(reason!("`{written}` is a branch or a tag that is no version")),
    };
    let old = tag.of(document.text());
    if Version::parse(old).is_some_and(|old| old >= target) {
        return Ok(raise);
    }
    if tag != span {
        let commit = commit.ok_or_else(|| reason!("the pin is a commit; give that of {to} with `--commit`"))?;
        raise.edits.retype(
            document,
            span,
            Some(commit)
                .filter(|commit| source::is_commit(commit))
                .ok_or_else(|| reason!("`{commit}` is not a commit"))?,
        );
    }
    let bare = |version: &'_ str| version.trim_start_matches(['v', 'V']).to_owned();
    let new = old[..old.len() - bare(old).len()].to_owned() + &bare(to);
    raise.note = (new != to && tag == span && !whole.starts_with("tfr:"))
        .then(|| format!("`{new}` is spelled like the tag that it replaces; check that it exists"));
    raise.edits.retype(document, tag, &new);
    if let Some(echo) =
        version_comment(string).filter(|echo| tag == span && bare(echo.of(document.text())) == bare(old))
    {
        raise.edits.retype(document, Span::new(echo.end - bare(old).len(), echo.end), &bare(to));
    }
    Ok(raise)
}

/// The version in a comment that follows a pin on its line.
fn version_comment(pin: Node<'_>) -> Option<Span> {
    let source = pin.document().text();
    let comment =
        *pin.document().comments_in(Span::new(pin.span().end, text::next_line(source, pin.span().end))).first()?;
    let mut start = comment.start;
    comment.of(source).split([' ', '\t', '#', '/', '*', '=', ':', '@', ',', '(', ')', '\r']).find_map(|word| {
        let span = Span::new(start, start + word.len());
        start = span.end + 1;
        Version::parse(word).filter(|_| word.contains('.') || word.starts_with('v')).map(|_| span)
    })
}

fn raise_constraint<'a>(raise: &mut Raise<'a>, value: Node<'a>, to: &str) -> Result<(), Refusal> {
    let value = value.peeled();
    let old = value.inside_quotes().of(value.document().text());
    let constraint = Constraint::parse(old)
        .filter(|_| value.kind() == Kind::String)
        .ok_or_else(|| reason!("the constraint at ", value, " is computed or not valid"))?;
    let raised =
        constraint.raised(to).ok_or_else(|| reason!("the constraint at ", value, " rules out {to} by name"))?;
    if raised.lifts_cap {
        raise.assumption = Some(reason!("the upper limit in \"{old}\" at ", value, " is no longer needed"));
    }
    raise.edits.rename(value, &raised.text);
    Ok(())
}

/// The place to report a provider's bump at.
pub(crate) fn constraint_of<'a>(module: Module<'a>, provider: &str) -> Option<Node<'a>> {
    if let Some(written) = module.constraints(provider).first() {
        return Some(*written);
    }
    let names = module.local_names(provider);
    let is_named = |name: &str| names.iter().any(|own| own == name);
    let users = module
        .declared()
        .filter(|(address, item)| is_named(&module.provider_of(*item).as_ref().unwrap_or(address).type_name));
    module.requirements().into_iter().filter(|entry| is_named(entry.name())).chain(users.map(|(_, item)| item)).next()
}

pub(super) fn provider<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    provider: &str,
    to: &str,
    adds_floor: bool,
) -> Result<(), Refusal> {
    let module = site.module;
    let target = Version::parse(to).ok_or_else(|| reason!("`{to}` is not a version"))?;
    let floor = format!(">= {}", target.to_string().strip_suffix(".0").unwrap_or(&target.to_string()));
    let wanted = Constraint::parse(&floor).map_or_else(Range::any, |floor| floor.range());
    let (mut raise, constraints) = (Raise::default(), module.constraints(provider));
    constraints.iter().try_for_each(|value| raise_constraint(&mut raise, *value, to))?;
    let needs_floor = adds_floor
        && provider != TERRAFORM
        && constraints.is_empty()
        && module.guaranteed(provider).satisfies(&wanted) != Some(true);
    let unconstrained = if needs_floor { module.local_names(provider) } else { Vec::new() };
    if raise.edits.is_empty() && unconstrained.is_empty() {
        return Ok(());
    }
    if let Some(site) = fix.run.held.get(&module.id) {
        return Err(reason!("the version stays as it is until the finding at ", *site, " is resolved"));
    }
    if let Some(relative) = left_behind(fix, site, provider, to, &wanted) {
        fix.assume(format!("the constraint of {}, which rules out {to}, is raised as well", relative.described()));
    }
    raise.assumption.into_iter().for_each(|assumption| fix.assume(assumption));
    fix.apply(raise.edits)?;
    for name in unconstrained {
        require_provider(fix, module, &name, &module.provider_source(&name), &format!("version = \"{floor}\""))?;
    }
    let is_locked_lower = |root: &Module<'a>| {
        root.files(FileKind::Lock).next().is_some()
            && root.locked(provider).is_some_and(|locked| locked.satisfies(&wanted) != Some(true))
    };
    if module.transitive_callers().iter().any(is_locked_lower) {
        fix.note("the lock file has an older version; run `terraform init -upgrade`");
    }
    Ok(())
}

/// A caller or callee that rules the version out, and that this run will not safely raise.
fn left_behind<'a>(
    fix: &FixBuilder<'a>,
    site: &Site<'a>,
    provider: &str,
    to: &str,
    wanted: &Range,
) -> Option<Module<'a>> {
    // A bump for the sake of one block raises no other module.
    let (module, is_alone) = (site.module, site.scope.is_some());
    let stays = |relative: &Module<'a>| {
        let is_out_of_reach =
            is_alone || !fix.run.folders.contains(&relative.id) || fix.run.held.contains_key(&relative.id);
        relative.constraints(provider).into_iter().filter_map(Node::string).any(|text| {
            let Some(constraint) = Constraint::parse(&text) else { return false };
            constraint.range().satisfies(wanted) == Some(false)
                && (is_out_of_reach || constraint.raised(to).is_none_or(|raised| raised.lifts_cap))
        })
    };
    let beside =
        module.transitive_callers().into_iter().filter(|_| is_alone).flat_map(|above| above.transitive_callees());
    module
        .transitive_callers()
        .into_iter()
        .chain(module.transitive_callees())
        .chain(beside)
        .filter(|relative| *relative != module)
        .find(stays)
}

/// Sees to it that a module which states a version of Terraform states one that has a feature.
pub(super) fn guarantee_terraform<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    version: &str,
    feature: &str,
) -> Result<(), Refusal> {
    fix.needs_terraform(module, version, feature)?;
    let wanted = Constraint::parse(&format!(">= {version}")).map_or_else(Range::any, |floor| floor.range());
    let mut raise = Raise::default();
    if module.admitted(TERRAFORM).satisfies(&wanted).is_none() {
        module.constraints(TERRAFORM).into_iter().try_for_each(|value| raise_constraint(&mut raise, value, version))?;
    }
    if !raise.edits.is_empty() {
        fix.note(format!("`required_version` is raised to {version}, which {feature} needs"));
    }
    fix.apply(raise.edits)
}
