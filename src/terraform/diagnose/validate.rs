//! The mistakes of a module, for a person to read.
//!
//! The second opinion compares a module before and after a fix, so it can bear a mistake that is only apparent. A report
//! cannot. This leaves out all that Terraform would accept if the module were run in another way than by itself.

use super::{Diagnostic, Mistake, check_all_but_cycles, hints, installed, version_conflicts};
use crate::pattern::Value;
use crate::reason::FileRange;
use crate::syntax::{Kind, Node, Operator};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Constraint, FileKind, Module, TERRAFORM, block, flow, paths};

pub(crate) struct Validation {
    pub errors: Vec<Diagnostic>,
    /// The mistakes in code that Terraform does not evaluate yet. Each message says when it will.
    pub latent: Vec<Diagnostic>,
}

pub(crate) fn validate(module: Module<'_>) -> Validation {
    module.index_declarations();
    let mut checker = check_all_but_cycles(module);
    checker.check_cycles();
    for top in module.documents().flat_map(|document| document.root().children()) {
        checker.check_grammar(top);
    }
    let mut found = checker.found;
    found.extend(installed::check_remote_calls(module));
    found.extend(unsatisfiable_constraints(module));
    found.retain_mut(|diagnostic| is_certain(module, diagnostic));
    let mut validation = Validation { errors: Vec::new(), latent: Vec::new() };
    for mut diagnostic in found {
        if let Mistake::Undeclared(address) = &diagnostic.mistake {
            diagnostic.notes.extend(hints::other_address(module, address));
        }
        match evaluated_only(module, &diagnostic) {
            Some(when) => {
                diagnostic.message = diagnostic.message.then(&format!(", which is an error once {when}"));
                validation.latent.push(diagnostic);
            }
            None => validation.errors.push(diagnostic),
        }
    }
    validation
}

/// When Terraform comes to evaluate the code of a mistake, if it need not do so today.
fn evaluated_only(module: Module<'_>, Diagnostic { mistake, place, .. }: &Diagnostic) -> Option<&'static str> {
    use Mistake::{Function, InvalidReference, Undeclared, UnknownOutput};
    if !matches!(mistake, Undeclared(_) | InvalidReference | UnknownOutput | Function { .. }) {
        return None;
    }
    let node = node_at(module, place)?;
    // Names are looked up before anything is evaluated, but outputs and functions only when their turn comes.
    if matches!(mistake, UnknownOutput | Function { .. }) && !node.ancestors().all(|part| is_evaluated(module, part)) {
        return Some("this part of the expression is evaluated");
    }
    for outer in node.ancestors().filter(|outer| block::is_dynamic(*outer)) {
        let collection = block::dynamic_setting(outer, "for_each")?;
        if !collection.contains(node) && !surely_has_elements(module, collection) {
            return Some("the `dynamic` block has an element");
        }
    }
    let provider = Address::of(node.top()).filter(|address| address.kind == AddressKind::Provider)?;
    let is_inherited = provider.name.is_empty() && module.blocks("module").next().is_some();
    let is_used = is_inherited
        || !module.references(&provider).is_empty()
        || module.declared().any(|(_, item)| module.provider_of(item).as_ref() == Some(&provider));
    (!is_used).then_some("a resource uses this provider")
}

fn node_at<'a>(module: Module<'a>, place: &FileRange) -> Option<Node<'a>> {
    module.overlay.original(&place.path)?.nodes_at(place.span.start).last()
}

/// Whether `part` is seen to be evaluated along with the expression around it.
fn is_evaluated<'a>(module: Module<'a>, part: Node<'a>) -> bool {
    let Some(outer) = part.parent() else { return true };
    match outer.kind() {
        Kind::Conditional | Kind::IfDirective => flow::is_chosen(module, part),
        // Either side may decide alone, and then the errors of the other are dropped.
        Kind::Binary(operator @ (Operator::And | Operator::Or)) => outer.children().all(|side| {
            side == part || flow::is_ever(module, side, |value| value.truth() == Some(operator == Operator::And))
        }),
        _ => reference::collection(outer).is_none_or(|over| over == part || surely_has_elements(module, over)),
    }
}

fn surely_has_elements<'a>(module: Module<'a>, collection: Node<'a>) -> bool {
    let has_some = |value: &Value<'a>| match value {
        Value::List(elements) => !elements.is_empty(),
        Value::Map(entries) => !entries.is_empty(),
        Value::Unknown => Reference::within(collection).next().is_none() && collection.function().is_some(),
        _ => false,
    };
    flow::is_ever(module, collection, has_some)
}

fn unsatisfiable_constraints(module: Module<'_>) -> Vec<Diagnostic> {
    if !module.is_applied() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for mut conflict in version_conflicts(module) {
        let Some(place) = conflict.message.places_mut().next().cloned() else { continue };
        found.push(Diagnostic { mistake: Mistake::Versions, place, message: conflict.message, notes: Vec::new() });
    }
    found
}

fn is_certain(module: Module<'_>, diagnostic: &mut Diagnostic) -> bool {
    // Terragrunt may write its code over a file of the module, or only for some units.
    let is_generated = |path: &str| FileKind::of(paths::name(path)) != Some(FileKind::Configuration);
    let involves_generated =
        is_generated(&diagnostic.place.path) || diagnostic.message.places_mut().any(|place| is_generated(&place.path));
    if involves_generated {
        return false;
    }
    let is_about_declaring = matches!(diagnostic.mistake, Mistake::Duplicate | Mistake::MissingBase);
    if !is_about_declaring && node_at(module, &diagnostic.place).is_some_and(|node| module.is_in_overridden(node)) {
        return false;
    }
    match &diagnostic.mistake {
        Mistake::Grammar | Mistake::Function { is_obsolete: false } => admits(module, ">= 0.12"),
        Mistake::QuotedType | Mistake::Function { is_obsolete: true } => admits(module, ">= 0.15"),
        _ if !module.is_whole() => false,
        Mistake::Undeclared(address) => !module.may_declare_unseen(address),
        Mistake::MissingBase => module.unread_code_with(&[]).is_empty(),
        Mistake::UnknownOutput
        | Mistake::UnknownArgument
        | Mistake::MissingArgument
        | Mistake::DanglingSource
        | Mistake::Duplicate
        | Mistake::Versions => true,
        // Older releases let these pass.
        Mistake::Misplaced
        | Mistake::InvalidReference
        | Mistake::Provider
        | Mistake::Cycle
        | Mistake::Sensitive
        | Mistake::Ephemeral
        | Mistake::Record => admits(module, ">= 1.0"),
        // A caller in another repository would set these right.
        Mistake::OnlyInRoot => module.is_surely_root() && admits(module, ">= 1.0"),
        Mistake::UntypedSet => false,
    }
}

pub(super) fn admits(module: Module<'_>, versions: &str) -> bool {
    Constraint::parse(versions)
        .is_some_and(|wanted| module.admitted(TERRAFORM).satisfies(&wanted.range()) != Some(false))
}
