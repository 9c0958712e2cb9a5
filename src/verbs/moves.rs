//! `moved` and `removed` blocks.

use super::FixBuilder;
use super::builder::Edits;
use super::placement::place;
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Address, Module, Usage, UsageKind, block, usages};
use crate::text::Span;

/// Two addresses, as one module writes them.
pub(super) struct Move {
    pub from: String,
    pub to: String,
}

/// A `moved` block that the module has.
struct Record<'a> {
    block: Node<'a>,
    from: Node<'a>,
    to: Node<'a>,
}

/// Writes a `moved` block for each move.
///
/// Terraform takes no circle of moves, and no two moves to one address. So a move back takes the place of the move there,
/// and older moves are led through the address that is given up:
///
/// ```text
/// before:   a -> b    b -> c
/// c to b:   a -> c    c -> b
/// ```
pub(super) fn record_moves<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    moves: &[Move],
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    follow_moves(fix, module, moves)?;
    let mut edits = Edits::default();
    let mut blocks = Vec::new();
    for Move { from, to } in moves {
        let way_there = way(module, to, from);
        let Some(first) = way_there.first() else {
            check_unrecorded(fix, module, to)?;
            blocks.push(moved_block(from, to));
            continue;
        };
        for older in records_of(fix, module, to).into_iter().filter(|usage| matches!(usage.kind, UsageKind::MovedTo)) {
            let whole = older.node.following_steps().last().unwrap_or(older.node);
            if let Some(above) = whole.text().strip_suffix(to.as_str()) {
                fix.cover(older.module);
                edits.retype(
                    whole.document(),
                    Span::new(whole.span().start + above.len(), whole.span().end),
                    first.to.text(),
                );
            }
        }
        for record in &way_there {
            blocks.extend(moves_of_instances(fix, module, &spelling(record.to), to)?);
        }
        if way_there.len() == 1 {
            edits.retype(first.from.document(), first.from.span(), from);
            edits.retype(first.to.document(), first.to.span(), to);
        } else {
            edits.remove(&[first.block], edit::delete);
            blocks.push(moved_block(from, to));
        }
    }
    fix.apply(edits)?;
    if blocks.is_empty() { Ok(()) } else { place(fix, module, "moved", &blocks.join("\n\n"), near) }
}

pub(super) fn moved_block(from: &str, to: &str) -> String {
    format!("moved {{\nfrom = {from}\nto = {to}\n}}")
}

/// The block that makes Terraform forget an object without destroying it.
pub(super) fn removed_block(from: &Address) -> String {
    format!("removed {{\nfrom = {from}\n\nlifecycle {{\ndestroy = false\n}}\n}}")
}

/// Respells the older moves that would run at the wrong time.
///
/// Terraform makes a move that names `module.old.x` before that of `module.old`, and the called module's own moves after
/// it. So a move out would come before the module's own `w -> x`, and find nothing. And on a way back, a move in would
/// put `x` in `module.old`, which cannot then join a `module.new` that is in the state already.
fn follow_moves<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, moves: &[Move]) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for Move { from, to } in moves {
        let way_there = way(module, to, from);
        for record in &way_there {
            let away = spelling(record.to);
            let ends = ends_within(module, &away, to);
            for end in ends.iter().filter(|end| end.inner().is_some() || end.is_arrival(&ends)) {
                end.respell(fix, &mut edits)?;
            }
        }
        if way_there.is_empty() {
            let ends = ends_within(module, from, to);
            let callee = callee(module, to).or_else(|| callee(module, from));
            let comes_too_soon = |end: &End<'a>| {
                end.is_start && end.inner().is_some_and(|inner| callee.is_none_or(|callee| moves_to(callee, inner)))
            };
            if ends.iter().any(comes_too_soon) {
                // All of them, since a chain with links on both sides of the call's move could be a circle.
                for end in ends.iter().filter(|end| end.inner().is_some() && !end.is_in_moved_instance(&ends)) {
                    end.respell(fix, &mut edits)?;
                }
            }
        }
    }
    fix.apply(edits)
}

/// One end of an older move, at or within an address that is given up.
struct End<'a> {
    module: Module<'a>,
    node: Node<'a>,
    is_start: bool,
    /// What follows that address: the `[0].a.b` of `module.old[0].a.b`.
    rest: String,
    /// With the new address. `None` if its module cannot name that.
    respelled: Option<String>,
}

impl<'a> End<'a> {
    /// What it names inside a call.
    fn inner(&self) -> Option<&str> {
        split_key(&self.rest).1.strip_prefix('.')
    }

    /// Whether something from elsewhere becomes an instance here.
    fn is_arrival(&self, ends: &[Self]) -> bool {
        !self.is_start
            && !self.rest.is_empty()
            && !ends.iter().any(|other| other.is_start && other.node.top() == self.node.top())
    }

    /// Such an instance has another address by the time that its call moves.
    fn is_in_moved_instance(&self, ends: &[Self]) -> bool {
        let key = split_key(&self.rest).0;
        ends.iter().any(|other| other.is_start && other.module == self.module && other.rest == key)
    }

    fn respell(&self, fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>) -> Result<(), Refusal> {
        let Some(text) = &self.respelled else {
            return Err(reason!("the move at ", self.node, " would run too early, and cannot name the new address"));
        };
        fix.cover(self.module);
        if self.node.document().is_json() && !text.contains('"') {
            edits.retype(self.node.document(), self.node.span(), text);
        } else {
            edits.replace(self.node, text.clone());
        }
        Ok(())
    }
}

/// The ends that name `old`, an instance of it or something inside it, in any module.
fn ends_within<'a>(module: Module<'a>, old: &str, new: &str) -> Vec<End<'a>> {
    let Some((owner, declared)) = module.resolve(&without_keys(old)) else { return Vec::new() };
    let mut ends = Vec::new();
    // A caller that is out of sight is the concern of the verb that changes the address.
    for usage in usages(owner, &declared).seen(|_| {}) {
        let is_start = matches!(usage.kind, UsageKind::MovedFrom);
        if !is_start && !matches!(usage.kind, UsageKind::MovedTo) {
            continue;
        }
        let node = usage.node.following_steps().last().unwrap_or(usage.node);
        let (head, whole) = (spelling(usage.node), spelling(node));
        let name = old.strip_suffix(']').and_then(|_| old.rfind(&format!("{}[", declared.name)));
        let name = name.map_or(old, |at| &old[..at + declared.name.len()]);
        let rest = whole.strip_prefix(&head).and_then(|rest| rest.strip_prefix(&old[name.len()..]));
        // A key at either end of the new move makes it a move of one instance.
        let is_of_instance = old.ends_with(']') || new.ends_with(']');
        let Some(rest) = rest.filter(|rest| !(is_of_instance && rest.starts_with('['))) else { continue };
        let respelled = match head.strip_suffix(name) {
            Some(above) if above.is_empty() == (usage.module == module) => Some(format!("{above}{new}{rest}")),
            None if usage.module != module && name.ends_with(&format!(".{head}")) => None,
            _ => continue,
        };
        ends.push(End { module: usage.module, node, is_start, rest: rest.to_owned(), respelled });
    }
    ends
}

fn callee<'a>(module: Module<'a>, address: &str) -> Option<Module<'a>> {
    let (owner, declared) = module.resolve(&without_keys(address))?;
    Some(owner.call(owner.declaration(&declared)?)?.callee)
}

/// Whether a module, or one on the way to an address in it, may move something to that address.
fn moves_to(module: Module<'_>, address: &str) -> bool {
    let wanted = without_keys(address) + ".";
    let ends = module.blocks("moved").filter_map(|record| block::attribute(record, "to"));
    if ends
        .map(|end| without_keys(&spelling(end)) + ".")
        .any(|end| end.starts_with(&wanted) || wanted.starts_with(&end))
    {
        return true;
    }
    let Some((name, rest)) = wanted.strip_prefix("module.").and_then(|path| path.split_once('.')) else { return false };
    !rest.is_empty() && module.call_named(name).is_some_and(|call| moves_to(call.callee, rest.trim_end_matches('.')))
}

/// The key that a text starts with, if any, and what follows it.
fn split_key(text: &str) -> (&str, &str) {
    if !text.starts_with('[') {
        return ("", text);
    }
    let (mut is_quoted, mut is_escaped) = (false, false);
    for (at, letter) in text.char_indices() {
        match letter {
            '"' if !is_escaped => is_quoted = !is_quoted,
            ']' if !is_quoted => return text.split_at(at + 1),
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    (text, "")
}

fn without_keys(mut address: &str) -> String {
    let mut names = String::new();
    while let Some(at) = address.find('[') {
        names += &address[..at];
        address = split_key(&address[at..]).1;
    }
    names + address
}

/// Whether [`record_moves`] would take this move.
pub(super) fn can_record<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, Move { from, to }: &Move) -> bool {
    !way(module, to, from).is_empty() || check_unrecorded(fix, module, to).is_ok()
}

/// Whether the module's `moved` blocks make this move.
pub(super) fn is_recorded(module: Module<'_>, wanted: &Move) -> bool {
    !way(module, &wanted.from, &wanted.to).is_empty()
}

/// A state that never left `home` now never passes through `away`, so it needs its own copy of the moves made there.
///
/// ```text
/// before:   a -> b    b[0] -> b["x"]
/// b to a:   b -> a    b[0] -> b["x"]    a[0] -> a["x"]
/// ```
fn moves_of_instances<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    away: &str,
    home: &str,
) -> Result<Vec<String>, Refusal> {
    if away.ends_with(']') {
        return Ok(Vec::new());
    }
    let records = records_of(fix, module, away);
    let mut blocks = Vec::new();
    for start in records.iter().filter(|usage| matches!(usage.kind, UsageKind::MovedFrom)) {
        let end = records
            .iter()
            .find(|usage| matches!(usage.kind, UsageKind::MovedTo) && usage.node.top() == start.node.top());
        match end {
            Some(end) => {
                let from = format!("{home}{}", rest(start.node));
                let to = format!("{home}{}", rest(end.node));
                blocks.push(moved_block(&from, &to));
            }
            None if rest(start.node).is_empty() => {}
            None => {
                return Err(reason!(
                    "the move at ",
                    start.node,
                    " would miss a state that is still at `{home}`; \
                     apply that move everywhere, and delete its block first"
                ));
            }
        }
    }
    Ok(blocks)
}

/// What follows the name of a block in an address: the `[0]` of `a.b[0]`.
fn rest(name: Node<'_>) -> &str {
    name.following_steps()
        .last()
        .map_or("", |last| Span::new(name.span().end, last.span().end).of(name.document().text()))
}

/// Terraform rejects a declaration at an address that something has been moved or removed from.
pub(super) fn check_unrecorded<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, address: &str) -> Result<(), Refusal> {
    let key = &address[address.find('[').unwrap_or(address.len())..];
    for Usage { node, kind, .. } in records_of(fix, module, address) {
        let is_same_instance = if key.is_empty() {
            node.following_steps().all(|step| step.as_index().is_some())
        } else {
            rest(node) == key
        };
        if matches!(kind, UsageKind::MovedFrom | UsageKind::Removed) && is_same_instance {
            return Err(reason!(
                "`{address}` is in use as an old address at ",
                node,
                "; choose another, or delete that block once every state has applied it"
            ));
        }
    }
    Ok(())
}

/// The uses of the block that an address leads to, whatever its key.
fn records_of<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, address: &str) -> Vec<Usage<'a>> {
    match module.resolve(address.split('[').next().unwrap_or(address)) {
        Some((owner, declared)) => fix.assume_complete(usages(owner, &declared)),
        None => Vec::new(),
    }
}

/// The module's moves that lead from one address to another, in order. Empty if none do.
fn way<'a>(module: Module<'a>, start: &str, end: &str) -> Vec<Record<'a>> {
    let record =
        |block| Some(Record { block, from: block::attribute(block, "from")?, to: block::attribute(block, "to")? });
    let mut unused: Vec<_> = module.blocks("moved").filter_map(record).collect();
    let mut way = Vec::new();
    let mut address = start.to_owned();
    while let Some(index) = unused.iter().position(|record| spelling(record.from) == address) {
        let next = unused.swap_remove(index);
        address = spelling(next.to);
        way.push(next);
        if address == end {
            return way;
        }
    }
    Vec::new()
}

/// An address without the spaces between its parts. Those in a key count.
fn spelling(address: Node<'_>) -> String {
    let parts = address.text().split('"').enumerate();
    let parts = parts.map(|(at, part)| if at % 2 == 0 { part.split_whitespace().collect() } else { part.to_owned() });
    parts.collect::<Vec<String>>().join("\"")
}
