//! What it takes for a single block to become an instance, whether of `count` or of `for_each`.

use super::collection::takes_no_key;
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, AddressKind, Key, Module, Usage, UsageKind, block, flow, is_empty_provider, usages};
use crate::text::Edit;
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;
use crate::verbs::moves::{Move, record_moves};

/// The instance that a single block becomes.
pub(in crate::verbs) struct Destination {
    pub address: Address,
    pub key: Key,
}

/// Whether the block will have other instances.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::verbs) enum Company {
    Alone,
    AmongOthers,
}

/// The one block that declares an address, if it is of a kind that has instances.
pub(super) fn sole_block<'a>(module: Module<'a>, address: &Address) -> Result<Node<'a>, Refusal> {
    if !matches!(address.kind, AddressKind::Resource | AddressKind::Data | AddressKind::Ephemeral | AddressKind::Module)
    {
        return Err(reason!("`{address}` is no resource, data source or module call, and so has no instances"));
    }
    match module.declarations(address)[..] {
        [] => Err(reason!("`{address}` is not declared")),
        [block] if block != block.top() => Err(reason!("`{address}` is in a `check`, where it cannot be repeated")),
        [block] if block.document().is_json() => {
            Err(reason!("`{address}` is in a JSON file, where only names are rewritten; make this change by hand"))
        }
        [block] => Ok(block),
        _ => Err(reason!("`{address}` is declared in several files; merge them first")),
    }
}

/// The block of an address, if Terraform lets it gain `count` or `for_each`.
pub(in crate::verbs) fn check_single<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    address: &Address,
) -> Result<Node<'a>, Refusal> {
    let block = sole_block(module, address)?;
    for path in [&["count"][..], &["for_each"], &["lifecycle", "enabled"]] {
        if let Some(setting) = block::find(block, path).first() {
            return Err(reason!("`{address}` has `", setting.name(), "` already, at ", *setting));
        }
    }
    if let Some(call) = module.call(block) {
        let passes_providers = call.argument("providers").is_some();
        let mut providers = call.callee.transitive_callees().into_iter().flat_map(|inner| inner.blocks("provider"));
        if let Some(provider) = providers.find(|provider| !is_empty_provider(*provider) || !passes_providers) {
            return Err(reason!(
                "a call cannot be repeated while its module has the provider block at ",
                provider,
                "; run `tfmod apply -c terraform/hoist-providers` first"
            ));
        }
    } else if address.kind == AddressKind::Module {
        fix.note("tfmod cannot see the module; `terraform init` rejects a repeated call if it has provider blocks");
    }
    Ok(block)
}

/// Whether this is the call in a move into or out of its module. Such a move takes the call's new key, and so comes after
/// the move of the call. With the old key it would come before that, and also after the module's own moves, which come
/// after the move of the call. Terraform rejects that circle.
///
/// ```hcl
/// moved { from = module.a.x.y, to = x.y }     # from = module.a[0].x.y
/// ```
pub(in crate::verbs) fn leads_inside(usage: &Usage<'_>) -> bool {
    matches!(usage.kind, UsageKind::MovedFrom | UsageKind::MovedTo)
        && usage.node.following_steps().any(|step| step.kind() == Kind::GetAttr)
}

pub(super) fn has_state(address: &Address) -> bool {
    matches!(address.kind, AddressKind::Resource | AddressKind::Module)
}

/// Writes the moves below the block at `address`, if it has objects in state.
pub(in crate::verbs) fn record<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    address: &Address,
    moves: &[Move],
) -> Result<(), Refusal> {
    if !has_state(address) {
        return Ok(());
    }
    fix.needs_terraform(module, "1.1", "a `moved` block")?;
    record_moves(fix, module, moves, module.declaration(address))
}

/// Gives a block its new name, and its `count` or `for_each`.
pub(in crate::verbs) fn repeat<'a>(
    fix: &mut FixBuilder<'a>,
    block: Node<'a>,
    name: &str,
    setting: &str,
) -> Result<(), Refusal> {
    let block = fix.fresh(block)?;
    let (Some(label), Some(body)) = (block.labels().last(), block::outer_body(block)) else {
        return Err(reason!("the block at ", block, " has no name"));
    };
    let starts_with_gap = body.text().lines().nth(1).is_some_and(|line| line.trim().is_empty());
    let has_attributes = body.children().any(|item| item.kind() == Kind::Attribute);
    let gap = if setting.contains('\n') && has_attributes && !starts_with_gap { "\n" } else { "" };
    let mut edits = Edits::default();
    edits.rename(label, name);
    edits.add(body, edit::add(body, Additions { leading: vec![format!("{setting}{gap}")], ..Additions::default() }));
    fix.apply(edits)
}

/// Refuses blocks of which one needs another, since instances cannot refer to each other.
pub(super) fn check_independent<'a>(module: Module<'a>, addresses: &[Address]) -> Result<(), Refusal> {
    for one in addresses {
        let block = sole_block(module, one)?;
        if let Some(other) = addresses.iter().find(|other| *other != one && flow::needs(module, block, other)) {
            return Err(reason!(
                "`{one}` depends on `{other}`, and an instance cannot depend on its own block; \
                 keep them as separate blocks"
            ));
        }
    }
    Ok(())
}

/// Lets the first block wait for all that any of them waits for. `depends_on` cannot differ between instances.
pub(super) fn share_order<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    blocks: &[Node<'a>],
) -> Result<(), Refusal> {
    let Some(&first) = blocks.first() else { return Ok(()) };
    let entries = |block| block::attribute(block, "depends_on").into_iter().flat_map(Node::children);
    let lacks = |block, entry| !entries(block).any(|own| pattern::same(own, entry));
    if first.name() == "data"
        && blocks.iter().any(|block| flow::awaited(module, *block) != flow::awaited(module, first))
    {
        fix.assume("each of the data sources may be read as late as any of them is now");
    }
    let mut missing = Vec::new();
    for entry in blocks.iter().flat_map(|block| entries(*block)) {
        if blocks.iter().any(|block| lacks(*block, entry)) {
            let waiting = reason!("every instance may wait for `", entry.text(), "`, which only some did");
            if first.name() == "module" && flow::may_read_data(module, first) {
                fix.assume(reason!(waiting, ", and so read its data later"));
            } else {
                fix.note(reason!("check that ", waiting));
            }
        }
        if lacks(first, entry) && !missing.iter().any(|known| known == entry.text()) {
            missing.push(entry.text().to_owned());
        }
    }
    match (block::attribute(first, "depends_on"), block::outer_body(first)) {
        _ if missing.is_empty() => Ok(()),
        (Some(list), _) if list.kind() == Kind::List => fix.edit(list, edit::add_elements(list, &missing)),
        (None, Some(body)) => {
            let attributes = vec![format!("depends_on = [{}]", missing.join(", "))];
            fix.edit(body, edit::add(body, Additions { attributes, ..Additions::default() }))
        }
        _ => Err(reason!("the `depends_on` of the block at ", first, " is not a list; write it as one first")),
    }
}

impl Destination {
    pub fn move_from(&self, old: &Address) -> Move {
        Move { from: old.reference(), to: format!("{}{}", self.address, self.key) }
    }

    /// Points every use of the single block `old` at this instance.
    pub fn redirect<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        old: &Address,
        company: Company,
    ) -> Result<(), Refusal> {
        let mut edits = Edits::default();
        for usage in fix.assume_complete(usages(module, old)) {
            self.redirect_usage(fix, &mut edits, usage, company)?;
        }
        fix.effects.retired.push(old.reference());
        fix.apply(edits)
    }

    pub fn redirect_usage<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        edits: &mut Edits<'a>,
        usage: Usage<'a>,
        company: Company,
    ) -> Result<(), Refusal> {
        let used = usage.node;
        let takes_key = match usage.kind {
            UsageKind::MovedFrom | UsageKind::MovedTo
                if leads_inside(&usage) && used.next_step().is_some_and(|step| step.kind() == Kind::GetAttr) =>
            {
                true
            }
            // These say what was, and the new `moved` block carries on from them.
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed => return Ok(()),
            UsageKind::RemovedFromInside if company == Company::Alone => false,
            UsageKind::RemovedFromInside => {
                return Err(reason!(
                    "the `removed` block at ",
                    used,
                    " would come to apply to every instance; apply and delete it first"
                ));
            }
            // Terraform waits for all instances, whichever is named.
            UsageKind::DependsOn => {
                used.kind() != Kind::String && (used.next_step().is_some() || company == Company::AmongOthers)
            }
            UsageKind::TestTarget | UsageKind::ExpectedFailure => {
                used.next_step().is_some() || company == Company::AmongOthers
            }
            UsageKind::Value | UsageKind::TestValue | UsageKind::Trigger | UsageKind::ImportTarget => true,
            UsageKind::Shared(reason) => return Err(reason),
            UsageKind::ActionTrigger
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
            | UsageKind::StubbedOutput => return Err(takes_no_key(used)),
        };
        fix.cover(usage.module);
        match used.name_node() {
            Some(name) if takes_key => {
                edits.add(used, [Edit::replace(name.span(), format!("{}{}", self.address.name, self.key))]);
            }
            Some(name) => edits.rename(name, &self.address.name),
            None => edits.rename(used, &self.address.reference()),
        }
        Ok(())
    }
}
