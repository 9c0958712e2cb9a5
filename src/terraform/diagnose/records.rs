//! `moved`, `removed` and `import` blocks that conflict with each other, or with what is declared.

use std::collections::{HashMap, HashSet};

use super::{Checker, Mistake};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, Module, block};

/// How deep the moves of called modules are compared with a module's own.
const MAX_DEPTH: usize = 8;

/// A `moved` block, with both ends as the checked module would write them.
struct Move<'a> {
    block: Node<'a>,
    from: String,
    to: String,
    /// With a key at either end, both ends are instances. So `a` to `a[0]` moves the instance that has no key, and is no
    /// rival of `a` to `b`, which moves the whole resource.
    is_of_instance: bool,
    is_own: bool,
}

/// What an address leads to.
enum Target<'a> {
    Declared(Instances<'a>),
    Missing,
    OutOfSight,
}

struct Instances<'a> {
    block: Node<'a>,
    is_repeated: bool,
    /// Whether the address ends in a key.
    has_key: bool,
    /// Whether a call on the way may have no instance.
    may_be_absent: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn check_records(&mut self) {
        let module = self.module;
        for record in module.blocks("moved") {
            self.check_moved(record);
        }
        for from in module.blocks("removed").filter_map(|record| block::attribute(record, "from")) {
            if let Target::Declared(found) = target(module, from) {
                self.report(
                    Mistake::Record,
                    from,
                    reason!("`", from.text(), "` is removed here, and still declared at ", found.block),
                );
            }
        }
        let mut imported = HashSet::new();
        for import in module.blocks("import") {
            self.check_import(import, &mut imported);
        }
        if module.blocks("moved").next().is_some() {
            let mut moves = Vec::new();
            gather_moves(module, "", 0, &mut moves);
            self.check_ambiguity(&moves);
        }
    }

    fn check_moved(&mut self, record: Node<'a>) {
        let Some((from, to)) = block::attribute(record, "from").zip(block::attribute(record, "to")) else { return };
        let Target::Declared(found) = target(self.module, from) else { return };
        // With a key at either end, the move is of one instance, and the one without a key is gone once there are keys.
        let is_of_whole = !found.has_key && to.as_index().is_none();
        if !found.may_be_absent && !found.has_key && (is_of_whole || !found.is_repeated) {
            self.report(
                Mistake::Record,
                from,
                reason!("`", from.text(), "` is moved away here, and still declared at ", found.block),
            );
        }
    }

    fn check_import(&mut self, import: Node<'a>, imported: &mut HashSet<String>) {
        let Some(to) = block::attribute(import, "to") else { return };
        match target(self.module, to) {
            // A resource of this module that is not declared is reported like any other name.
            Target::Missing if to.traversal_start().text() == "module" => {
                self.report(Mistake::Record, to, format!("there is no `{}` to import to", to.text()));
            }
            Target::Declared(found) if found.has_key != found.is_repeated => {
                self.report(
                    Mistake::Record,
                    to,
                    reason!("`", to.text(), "` is not an instance of the resource at ", found.block),
                );
            }
            _ => {}
        }
        if let Some(provider) = block::attribute(import, "provider")
            && to.traversal_start().text() == "module"
        {
            self.report(
                Mistake::Record,
                provider,
                "an import to another module takes no `provider`; the resource's own is used",
            );
        }
        if block::attribute(import, "for_each").is_none() && !imported.insert(spelling(to)) {
            self.report(Mistake::Record, to, format!("`{}` is imported twice", to.text()));
        }
    }

    fn check_ambiguity(&mut self, moves: &[Move<'a>]) {
        let mut leaving: HashMap<(&str, bool), &Move<'a>> = HashMap::new();
        let mut arriving: HashMap<(&str, bool), &Move<'a>> = HashMap::new();
        for one in moves {
            let same_start = *leaving.entry((&one.from, one.is_of_instance)).or_insert(one);
            let same_end = *arriving.entry((&one.to, one.is_of_instance)).or_insert(one);
            if same_start.is_own && same_start.to != one.to {
                self.report(
                    Mistake::Record,
                    same_start.block,
                    reason!("`", one.from, "` is moved elsewhere at ", one.block),
                );
            }
            if same_end.is_own && same_end.from != one.from {
                self.report(
                    Mistake::Record,
                    same_end.block,
                    reason!("something else is moved to `", one.to, "` at ", one.block),
                );
            }
        }
        let mut followed = HashSet::new();
        for first in moves.iter().filter(|one| one.is_own) {
            let mut chain = std::iter::successors(Some(first), |last| {
                leaving.get(&(last.to.as_str(), last.is_of_instance)).copied()
            });
            let mut own = HashSet::new();
            let repeated =
                chain.find(|step| !followed.insert((&step.from, step.is_of_instance)) || !own.insert(&step.from));
            if repeated.is_some_and(|step| own.contains(&step.from)) {
                self.report(
                    Mistake::Record,
                    first.block,
                    format!("the moves from `{}` go round in a circle", first.from),
                );
            }
        }
    }
}

/// A module's own moves come first.
fn gather_moves<'a>(module: Module<'a>, prefix: &str, depth: usize, moves: &mut Vec<Move<'a>>) {
    for record in module.blocks("moved") {
        let end = |name| block::attribute(record, name).map(|address| format!("{prefix}{}", spelling(address)));
        if let Some((from, to)) = end("from").zip(end("to")) {
            let is_of_instance = from.ends_with(']') || to.ends_with(']');
            moves.push(Move { block: record, from, to, is_of_instance, is_own: depth == 0 });
        }
    }
    if depth >= MAX_DEPTH {
        return;
    }
    // Only a module that a move leads into or out of can be in conflict with it.
    for call in module.calls() {
        let prefix = format!("{prefix}module.{}.", call.name());
        if moves.iter().any(|one| one.is_own && (one.from.starts_with(&prefix) || one.to.starts_with(&prefix))) {
            gather_moves(call.callee, &prefix, depth + 1, moves);
        }
    }
}

/// An address without its spaces.
fn spelling(address: Node<'_>) -> String {
    let start = address.traversal_start();
    let mut text = start.text().to_owned();
    for step in start.following_steps() {
        match step.as_index() {
            Some(index) => text += &format!("[{}]", index.key.text()),
            None => text += &format!(".{}", step.name()),
        }
    }
    text
}

/// Follows an address such as `module.a[0].aws_vpc.main` through the calls that it names.
fn target<'a>(mut module: Module<'a>, written: Node<'a>) -> Target<'a> {
    let start = written.traversal_start();
    let mut names = vec![start.text()];
    let mut may_be_absent = false;
    let mut steps = start.following_steps().peekable();
    while let Some(step) = steps.next() {
        names.push(step.name());
        let Some(address) = Address::from_names(&names) else { continue };
        let has_key = steps.next_if(|next| next.kind() != Kind::GetAttr).is_some();
        let Some(block) = module.declaration(&address) else { return Target::Missing };
        let is_repeated = module.is_repeated(block);
        if steps.peek().is_none() {
            return Target::Declared(Instances { block, is_repeated, has_key, may_be_absent });
        }
        let Some(call) = module.call(block) else { break };
        may_be_absent |= is_repeated || has_key;
        module = call.callee;
        names.clear();
    }
    Target::OutOfSight
}
