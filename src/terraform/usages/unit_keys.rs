//! The other uses that Terragrunt files make of a key that is meant for a module.
//!
//! ```hcl
//! locals { common = { size = 1 } }
//! inputs = merge(local.common, {
//!   label = local.common.size    # a reader, which follows the key
//!   tags  = local.common         # a use of the whole, which must keep it
//! })
//! ```

use super::{Usage, UsageKind, Usages};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{Reader, ReaderKind};
use crate::terraform::terragrunt::{Config, Term};
use crate::terraform::{Module, block, reference};

/// Adds `key` and its readers. `all_keys` are those that stand for the same thing, and `is_own_use` accepts the arguments
/// that take the whole object for that purpose.
pub(super) fn add_key<'a>(
    folder: Module<'a>,
    key: Node<'a>,
    all_keys: &[Node<'a>],
    kind: UsageKind<'a>,
    is_own_use: &dyn Fn(Node<'a>) -> bool,
    found: &mut Usages<'a>,
) {
    let configs: Vec<_> = folder.units_reading(key.document()).iter().flat_map(|unit| unit.all_configs()).collect();
    let owner = block::holder(key).unwrap_or(key.document().root());
    let mut readers = Vec::new();
    for config in &configs {
        for node in config.document.root().descendants() {
            if reference::keyed_read(node).is_some_and(|(_, name)| name == key.name()) {
                if !readers.contains(&node) && config.entries_read(node).iter().any(|entry| entry.key == key) {
                    readers.push(node);
                }
            } else if takes_whole(node, is_own_use) && has_keys_of(config, node, owner) {
                let reason = reason!("the key at ", key, " is in an object that has another use, at ", node);
                return found.push(Usage { module: folder, node: key, kind: UsageKind::Shared(reason) });
            }
        }
    }
    found.push(Usage { module: folder, node: key, kind });
    for node in readers {
        let mut read = Config::all_of(folder, node.document()).into_iter().flat_map(|config| config.entries_read(node));
        let kind = if read.all(|entry| all_keys.contains(&entry.key)) { ReaderKind::Direct } else { ReaderKind::Mixed };
        found.push(Usage { module: folder, node, kind: UsageKind::KeyRead(Reader { module: folder, node, kind }) });
    }
}

/// Whether an expression's value goes somewhere that is not followed, as it is.
fn takes_whole<'a>(node: Node<'a>, is_own_use: &dyn Fn(Node<'a>) -> bool) -> bool {
    let may_be_object = node.kind().is_step()
        || node.as_call().is_some()
        || node.as_conditional().is_some()
        || node.kind() == Kind::Variable;
    let whole = node.with_wrappers();
    let Some(parent) = whole.parent().filter(|_| may_be_object) else { return false };
    if reference::keyed_read(parent).is_some_and(|(base, _)| base == whole) {
        return false;
    }
    match parent.as_attribute() {
        Some(_) => {
            // What is in a local is followed from where that is used.
            let is_local = parent.top().name() == "locals" && parent.parent_block().is_some();
            !is_local && !is_own_use(parent)
        }
        None => {
            parent.as_conditional().is_none()
                && !matches!(parent.function(), Some("merge" | "try" | "coalesce" | "tomap" | "can" | "length"))
        }
    }
}

fn has_keys_of<'a>(config: &Config<'a>, node: Node<'a>, owner: Node<'a>) -> bool {
    let is_owner = |scope: Node<'a>| block::container(scope) == block::container(owner);
    Term::flattened(config.resolve(node)).iter().any(|term| matches!(term, Term::Keys(scope, _) if is_owner(*scope)))
}
