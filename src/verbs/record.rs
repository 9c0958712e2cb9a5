//! `record`: writes `moved` blocks for objects whose code has moved already.

use std::collections::HashMap;

use super::builder::Edits;
use super::moves::{Move, record_moves};
use super::{FixBuilder, Site};
use crate::pattern::Value;
use crate::reason::Refusal;
use crate::terraform::block;
use crate::terraform::pairing::Instance;

pub(super) fn record<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, list: &Value<'a>) -> Result<(), Refusal> {
    let module = site.module;
    let mut moves = Vec::new();
    let mut sources = HashMap::new();
    for element in list.elements() {
        let end = |name| Instance::parse(element.field(name)?.text()?);
        let Some((from, to)) = end("from").zip(end("to")) else {
            return Err("`record` takes a list of `{ from, to }`, each the address of a resource or a call".into());
        };
        moves.push(Move { from: from.to_string(), to: to.to_string() });
        sources.insert(to, from);
    }
    fix.needs_terraform(module, "1.1", "a `moved` block")?;

    // Terraform takes no two moves to one address, and a search and replace leaves an older one there. That is led
    // through the address which is given up: `a -> c` becomes `a -> b`, beside the new `b -> c`.
    let mut edits = Edits::default();
    let mut written = Vec::new();
    for older in module.blocks("moved") {
        if let Some(end) = block::attribute(older, "to")
            && let Some(from) = Instance::written(end).and_then(|to| sources.get(&to))
        {
            if block::attribute(older, "from").and_then(Instance::written).as_ref() == Some(from) {
                written.push(from.to_string());
            } else {
                edits.replace(end, from.to_string());
            }
        }
    }
    fix.apply(edits)?;
    moves.retain(|one| !written.contains(&one.from));
    record_moves(fix, module, &moves, site.scope)
}
