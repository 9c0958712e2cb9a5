//! The `moved` and `removed` blocks of a release. Addresses start at the top module, and have no keys.

use super::places::{prefix, routes_below};
use crate::syntax::{Kind, Node};
use crate::terraform::{Module, Route, block};

#[derive(Default)]
pub(super) struct Records {
    moves: Vec<Move>,
    forgotten: Vec<String>,
}

struct Move {
    from: End,
    to: End,
}

/// Where a `moved` block starts or ends, or where several lead.
pub(super) struct End {
    pub address: String,
    pub has_keys: bool,
    /// Whether its last key is a string.
    is_by_name: bool,
}

impl Records {
    pub fn of(module: Module<'_>) -> Self {
        let mut records = Self::default();
        for route in routes_below(module) {
            for record in route.module.blocks("moved") {
                if let Some(from) = end(&route, record, "from")
                    && let Some(to) = end(&route, record, "to")
                {
                    records.moves.push(Move { from, to });
                }
            }
            for record in route.module.blocks("removed") {
                let destroy = block::find(record, &["lifecycle", "destroy"]).into_iter().find_map(Node::value);
                if destroy.is_some_and(|value| value.text() == "false") {
                    records.forgotten.extend(end(&route, record, "from").map(|from| from.address));
                }
            }
        }
        // One key that is respelled leaves the block and its other instances as they are.
        records.moves.retain(|Move { from, to }| from.address != to.address || !(from.is_by_name && to.is_by_name));
        records
    }

    pub fn follow(&self, address: &str) -> End {
        let mut reached = End { address: address.to_owned(), has_keys: false, is_by_name: false };
        let mut unused: Vec<_> = self.moves.iter().collect();
        // Moves between the keys of one block come before the move that takes it elsewhere.
        unused.sort_by_key(|one| one.from.address != one.to.address);
        while let Some(position) = unused.iter().position(|one| inside(&reached.address, &one.from.address).is_some()) {
            let Move { from, to } = unused.remove(position);
            let rest = &reached.address[from.address.len()..];
            reached = End {
                address: format!("{}{rest}", to.address),
                has_keys: reached.has_keys || from.has_keys || to.has_keys,
                ..reached
            };
        }
        reached
    }

    pub fn forgets(&self, address: &str) -> bool {
        self.forgotten.iter().any(|outer| inside(address, outer).is_some())
    }
}

/// What `address` has after `outer`, if it is that or lies in it.
fn inside<'t>(address: &'t str, outer: &str) -> Option<&'t str> {
    address.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn end(route: &Route<'_>, record: Node<'_>, name: &str) -> Option<End> {
    let start = block::attribute(record, name)?.traversal_start();
    let mut end = End { address: prefix(route) + start.text(), has_keys: false, is_by_name: false };
    for step in start.following_steps() {
        if step.kind() == Kind::GetAttr {
            end.address += &format!(".{}", step.name());
        } else {
            end.has_keys = true;
            end.is_by_name = step.as_index().is_some_and(|index| index.key.kind() == Kind::String);
        }
    }
    Some(end)
}
