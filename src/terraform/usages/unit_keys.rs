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
use crate::terraform::terragrunt::{self, Config, Term};
use crate::terraform::{Module, block, reference, wording};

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
    for config in &configs {
        let mut nodes = config.document.root().descendants();
        if let Some(node) = nodes.find(|node| takes_whole(*node, is_own_use) && config.holds(*node, owner)) {
            let reason = reason!(
                "the key at ",
                key,
                " is in an object that has another use, at ",
                node,
                "; make this change by hand"
            );
            return found.push(Usage { module: folder, node: key, kind: UsageKind::Shared(reason) });
        }
    }
    found.push(Usage { module: folder, node: key, kind });
    for node in terragrunt::readers(folder, key) {
        let mut read = Config::all_of(folder, node.document()).into_iter().flat_map(|config| config.entries_read(node));
        let kind = if read.all(|entry| all_keys.contains(&entry.key)) { ReaderKind::Direct } else { ReaderKind::Mixed };
        found.push(Usage { module: folder, node, kind: UsageKind::KeyRead(Reader { module: folder, node, kind }) });
    }
}

/// Whether an expression's value goes somewhere that is not followed, as it is.
pub(super) fn takes_whole<'a>(node: Node<'a>, is_own_use: &dyn Fn(Node<'a>) -> bool) -> bool {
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

/// The code among the parts of an object that may give it a key, where that key is not written out.
/// `known` are the keys that are.
pub(super) fn computed_keys<'a>(parts: Vec<Term<'a>>, name: &str, known: &[Node<'a>]) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    for part in parts {
        match part {
            Term::Code(code, config) => {
                let has_outputs =
                    code.descendants().any(|node| node.name() == "outputs") && !lacks_output(&config, code, name);
                if has_outputs || config.material(code).may_have(name, known) {
                    found.push(code);
                }
            }
            Term::Keys(scope, config) => {
                for key in block::items(scope).filter(|item| item.name().is_empty()).filter_map(Node::name_node) {
                    if config.wordings(key).iter().any(|text| wording::fits(&text.text(), name)) {
                        found.push(key);
                    }
                }
            }
            _ => {}
        }
    }
    found
}

/// Whether code is `dependency.NAME.outputs`, and neither the module there nor the mocks have an output.
fn lacks_output<'a>(config: &Config<'a>, code: Node<'a>, name: &str) -> bool {
    let Some((base, _)) = reference::keyed_read(code).filter(|(_, key)| key == "outputs") else { return false };
    match &config.resolve(base)[..] {
        [Term::Dependency(dependency)] => !dependency.may_have_output(name),
        _ => false,
    }
}
