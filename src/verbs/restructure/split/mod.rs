//! Moves a cargo to another root. Its objects are forgotten in the one state, and imported into the other.

mod copies;
mod imports;
mod remote_state;

use self::copies::Copier;
use super::cargo::Cargo;
use super::new_module::new_folder;
use super::parcel::{Consignment, Read, consignments};
use super::to_file::file_named;
use super::users::{changes_meaning, swap_reads};
use crate::pattern::Value;
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::reference::Reference;
use crate::terraform::selection::select;
use crate::terraform::{Address, AddressKind, Module, Usage, UsageKind, is_empty_provider, usages};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;
use crate::verbs::bump::guarantee_terraform;
use crate::verbs::free_name::check_free;
use crate::verbs::moves::{check_unrecorded, removed_block};
use crate::verbs::placement::place;

/// What a root gets that has no blocks yet. One that is left empty is not written.
const USUAL_FILES: [&str; 6] = ["main.tf", "variables.tf", "outputs.tf", "providers.tf", "versions.tf", "imports.tf"];

pub(super) fn split<'a>(
    fix: &mut FixBuilder<'a>,
    mut cargo: Cargo<'a>,
    folder: &str,
    state: &Value<'a>,
) -> Result<(), Refusal> {
    let source = cargo.module;
    let target = new_folder(source, folder)?;
    check_roots(fix, source, target)?;
    let imports = imports::blocks(fix, &cargo, target, state)?;
    fix.cover(target);
    if select(target, "*").items.is_empty() {
        for name in USUAL_FILES.into_iter().filter(|name| !target.lists(name)) {
            file_named(fix, target, name)?;
        }
    }
    cargo.take_helpers(fix, target, &[AddressKind::Local, AddressKind::Data, AddressKind::Ephemeral], None)?;
    let mut users = Vec::new();
    for member in &cargo.members {
        check_free(fix, target, &member.new)?;
        check_unrecorded(fix, target, &member.new.reference())?;
        check_no_own_provider(source, member.item)?;
        let found = fix.assume_complete(usages(source, &member.old)).into_iter();
        users.extend(found.filter(|usage| !cargo.holds(usage.node)).map(|usage| (member.old.clone(), usage)));
    }

    let mut copier = Copier::new(&cargo, target);
    copier.copy_cargo(fix)?;
    let staying = users_that_stay(fix, source, users)?;
    let order = order_of_applies(source, target, copier.first_crossing(), staying.first())?;
    let variables = copier.write(fix)?;
    let new_address = |old: &Address| cargo.member(old).map_or(old, |member| &member.new).clone();
    for Consignment { parcel, reads } in consignments(staying, &new_address) {
        let sent = remote_state::send(fix, target, source, &parcel)?;
        swap_reads(fix, &reads, &sent)?;
    }
    forget(fix, &cargo)?;
    cargo.cut(fix)?;
    drop_unused(fix, source, &variables)?;
    if !imports.is_empty() {
        place(fix, target, "import", &imports.join("\n\n"), None)?;
        guarantee_terraform(fix, target, "1.5", "an `import` block")?;
    }
    for member in cargo.members.iter().filter(|member| member.has_state()) {
        fix.announce(source, &member.old);
        fix.announce(target, &member.new);
    }
    fix.note(order);
    Ok(())
}

fn check_roots<'a>(fix: &mut FixBuilder<'a>, source: Module<'a>, target: Module<'a>) -> Result<(), Refusal> {
    if source == target {
        return Err("the blocks are in that root already".into());
    }
    for root in [source, target] {
        if let Some(call) = root.callers().first() {
            return Err(reason!(
                root.described(),
                " is no root: it is called by ",
                call.shown(),
                "; blocks can move only between roots"
            ));
        }
        let has_workspaces = root.documents().any(|document| document.text().contains("terraform.workspace"));
        if root.environments().len() > 1 || has_workspaces {
            fix.assume(reason!(root.described(), " has only one state, since the imports name the objects of one"));
        }
    }
    if source.has_backend() && !target.has_backend() && target.units().is_empty() {
        fix.assume(reason!("you give ", target.described(), " a backend before you apply it"));
    }
    Ok(())
}

/// Terraform needs a provider's configuration even to forget an object.
fn check_no_own_provider<'a>(module: Module<'a>, item: Node<'a>) -> Result<(), Refusal> {
    let called = module.call(item).into_iter().flat_map(|call| call.callee.transitive_callees());
    match called.flat_map(|inner| inner.blocks("provider")).find(|provider| !is_empty_provider(*provider)) {
        Some(provider) => Err(reason!(
            "its resources need the provider at ",
            provider,
            "; run `tfmod apply -c terraform/hoist-providers` and apply first"
        )),
        None => Ok(()),
    }
}

/// Deletes what cannot reach into another state, and returns the reads that must.
fn users_that_stay<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    users: Vec<(Address, Usage<'a>)>,
) -> Result<Vec<Read<'a>>, Refusal> {
    let mut reads = Vec::new();
    let mut spare = Vec::new();
    for (address, Usage { node, kind, .. }) in users {
        match kind {
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
            UsageKind::Value => reads.push(Read::of(module, Reference { address, node })),
            UsageKind::DependsOn => {
                fix.note(reason!("the dependency at ", node, " is gone, since Terraform orders nothing across states"));
                spare.push(node.following_steps().last().unwrap_or(node));
            }
            // The state shows that it has been made.
            UsageKind::ImportTarget => spare.push(node.top()),
            UsageKind::Shared(reason) => return Err(reason),
            UsageKind::Trigger
            | UsageKind::ActionTrigger
            | UsageKind::ExpectedFailure
            | UsageKind::TestValue
            | UsageKind::TestTarget
            | UsageKind::ProviderChoice
            | UsageKind::PassedProvider
            | UsageKind::TestProvider
            | UsageKind::Argument
            | UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::TestDeclaration
            | UsageKind::KeyRead(_)
            | UsageKind::UnitInput
            | UsageKind::OutputRead(_)
            | UsageKind::StubbedOutput => return Err(changes_meaning(node)),
        }
    }
    reads.retain(|read| !spare.iter().any(|gone| gone.contains(read.used.node)));
    let spare: Result<Vec<_>, _> = without_empty_orders(spare).into_iter().map(|node| fix.fresh(node)).collect();
    let mut edits = Edits::default();
    edits.remove(&spare?, edit::delete);
    fix.apply(edits)?;
    Ok(reads)
}

/// The same nodes in order, with the whole `depends_on` in place of its entries if all are among them.
fn without_empty_orders(nodes: Vec<Node<'_>>) -> Vec<Node<'_>> {
    let mut whole = Vec::new();
    for node in &nodes {
        let list =
            node.parent().filter(|list| *node != node.top() && list.children().all(|entry| nodes.contains(&entry)));
        whole.push(list.and_then(Node::parent).unwrap_or(*node));
    }
    whole.sort_by_key(|node| (node.document().path(), node.index()));
    whole.dedup();
    whole
}

/// A root cannot be planned before the outputs that it reads have been applied.
fn order_of_applies<'a>(
    source: Module<'a>,
    target: Module<'a>,
    read_by_target: Option<Node<'a>>,
    read_by_source: Option<&Read<'a>>,
) -> Result<String, Refusal> {
    let (old, new) = (source.shown(), target.shown());
    match (read_by_target, read_by_source) {
        (Some(one), Some(other)) => Err(reason!(
            "each root would need the other's outputs first, at ",
            one,
            " and at ",
            other.used.node,
            "; move more of the blocks, or fewer"
        )),
        (Some(_), None) => Ok(format!(
            "apply {old} first, which forgets the objects, and then {new}, which reads its outputs and imports them"
        )),
        (None, _) => Ok(format!("apply {new} first, which imports the objects, and then {old}, which forgets them")),
    }
}

fn forget<'a>(fix: &mut FixBuilder<'a>, cargo: &Cargo<'a>) -> Result<(), Refusal> {
    let members: Vec<_> = cargo.members.iter().filter(|member| member.has_state()).collect();
    let Some(last) = members.last() else { return Ok(()) };
    let blocks: Vec<_> = members.iter().map(|member| removed_block(&member.old)).collect();
    guarantee_terraform(fix, cargo.module, "1.7", "a `removed` block")?;
    place(fix, cargo.module, "removed", &blocks.join("\n\n"), Some(last.item))
}

/// Deletes the variables that nothing reads or sets any more.
fn drop_unused<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, variables: &[Address]) -> Result<(), Refusal> {
    for address in variables {
        // Terraform rejects a `-var` for a variable that is not declared, and one without a default is likely to get one.
        let has_default = module.variable(&address.name).is_some_and(|variable| variable.default().is_some());
        if has_default && usages(module, address).is_surely_empty() {
            let mut edits = Edits::default();
            edits.remove(&module.declarations(address), edit::cut);
            fix.apply(edits)?;
        }
    }
    Ok(())
}
