//! Keeps each data source read at the same time after a move: during the plan, or not before the apply.
//!
//! ```hcl
//! source_file = terraform_data.build.input      # waits for a pending change of the resource
//! source_file = module.app.build_input          # does not, without `depends_on = [module.app.build_input]`
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Declared};
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Located, Module};
use crate::verbs::FixBuilder;
use crate::verbs::ensure::ensure_text;

/// `before` is what [`flow::deferrals`] gave before the declarations in `moved` got their new places.
pub(super) fn keep_deferrals(
    fix: &mut FixBuilder<'_>,
    before: BTreeMap<Declared, BTreeSet<Declared>>,
    moved: &BTreeMap<Declared, Declared>,
) -> Result<(), Refusal> {
    let moved = |declared: Declared| moved.get(&declared).cloned().unwrap_or(declared);
    for (reader, resources) in before {
        let (id, address) = moved(reader);
        let module = fix.overlay.module(id);
        let wanted: BTreeSet<_> = resources.into_iter().map(moved).collect();
        let Some(mut block) = module.declaration(&address) else { continue };
        if address.kind == AddressKind::Data && !block.document().is_json() {
            for entry in missing_entries(module, block, &wanted) {
                ensure_text(fix, module, block, &format!("depends_on = [{entry}]"))?;
                block = fix.fresh(block)?;
            }
        }
        let now = flow::awaited(module, block);
        if let Some((_, lost)) = wanted.difference(&now).next() {
            fix.assume(reason!("`{address}` at ", block, " may read its data before a change to `{lost}` is applied"));
        }
        if let Some((_, gained)) = now.difference(&wanted).next() {
            fix.assume(reason!(
                "`{address}` at ",
                block,
                " may wait with its data until a change to `{gained}` is applied"
            ));
        }
    }
    Ok(())
}

/// The variables and outputs that a data source reads, and that in `depends_on` would bring back some of `wanted` and no more.
fn missing_entries<'a>(module: Module<'a>, block: Node<'a>, wanted: &BTreeSet<Declared>) -> Vec<&'a str> {
    let mut awaited = flow::awaited(module, block);
    let mut entries = Vec::new();
    for used in Reference::within(block) {
        let entry = match used.address.kind {
            AddressKind::Variable => Some(used.node),
            AddressKind::Module => used.node.next_step().filter(|step| step.kind() == Kind::GetAttr),
            _ => None,
        };
        let Some(node) = entry.filter(|_| !wanted.is_subset(&awaited)) else { continue };
        let behind = flow::resources_behind(vec![Located { module, node }]);
        if behind.is_subset(wanted) && !behind.is_subset(&awaited) {
            awaited.extend(behind);
            entries.push(node.text());
        }
    }
    entries
}
