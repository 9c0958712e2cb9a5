//! Gives one instance of a `for_each` another key. Whatever saw the old key goes on seeing it.
//!
//! ```hcl
//! name  = each.key == "new" ? "old" : each.key
//! value = { for key, instance in a.b : (key == "new" ? "old" : key) => instance }
//! ```

use super::collection::{Pick, Role, Written};
use super::single::{self, has_state, leads_inside};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Operator, Precedence, Slot};
use crate::terraform::flow::{self, InstanceKeys, Type};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, Key, Limit, Module, Position, Usage, position, usages};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::moves::{Move, is_recorded};
use crate::verbs::{FixBuilder, replace};

struct KeyChange<'k, 'a> {
    module: Module<'a>,
    old: &'k str,
    new: &'k str,
    /// The block, and those that take their keys from it by `for_each = TYPE.NAME`. The key changes in all.
    family: Vec<Address>,
    /// Whether the instances come in the same order as before.
    keeps_order: bool,
}

pub(super) fn rename<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    address: &Address,
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    let for_each = module.declaration(address).and_then(|block| module.attribute(block, "for_each"));
    let for_each = for_each.ok_or_else(|| reason!("`{address}` has no `for_each`"))?;
    let keys = flow::instance_keys(module, for_each);
    let change =
        KeyChange { module, old, new, family: family(module, address), keeps_order: keeps_order(&keys, old, new) };
    if old == new || change.is_done(address, for_each, &keys) {
        return Ok(());
    }
    let (old_key, new_key) = (syntax::quote(old), syntax::quote(new));
    if keys.is_complete && !keys.has_somewhere(old) {
        return Err(reason!("the `for_each` at ", for_each, " has no key {old_key}"));
    }
    if keys.has_somewhere(new) {
        return Err(reason!("the `for_each` at ", for_each, " has the key {new_key} already; choose another key"));
    }
    if !keys.is_complete {
        fix.assume(reason!("the `for_each` at ", for_each, " gives the key {old_key}, and never {new_key}"));
    }

    // Each step may rewrite code that holds what an earlier one rewrote, so they go from the inside out.
    let written = Written::of(module, for_each);
    let mut edits = Edits::default();
    for member in &change.family {
        let is_set = member == address && matches!(written, Some(Written::Set(_)));
        change.keep_own_key(&mut edits, member, is_set)?;
    }
    fix.apply(edits)?;
    for member in &change.family {
        let mut edits = Edits::default();
        for usage in fix.assume_complete(usages(module, member)) {
            change.rewrite_usage(fix, &mut edits, &usage, member)?;
        }
        fix.apply(edits)?;
    }
    change.rewrite_collection(fix, address)?;
    for member in &change.family {
        single::record(fix, module, member, &[change.move_in(member)])?;
    }
    Ok(())
}

fn family(module: Module<'_>, address: &Address) -> Vec<Address> {
    let mut family = vec![address.clone()];
    let mut next = 0;
    while let Some(member) = family.get(next) {
        let followers: Vec<_> =
            module.references(member).into_iter().filter_map(|used| follower(module, used)).collect();
        for follower in followers {
            if !family.contains(&follower) {
                family.push(follower);
            }
        }
        next += 1;
    }
    family
}

/// The block whose whole `for_each` is this reference.
fn follower<'a>(module: Module<'a>, used: Node<'a>) -> Option<Address> {
    let address = Address::of(used.top()).filter(|address| single::sole_block(module, address).is_ok())?;
    (module.attribute(used.top(), "for_each")?.peeled() == used).then_some(address)
}

fn keeps_order(keys: &InstanceKeys, old: &str, new: &str) -> bool {
    let is_passed = |key: &String| key != old && (key.as_str() < old) != (key.as_str() < new);
    keys.is_complete && !keys.is_presumed && !keys.seen.iter().flatten().any(is_passed)
}

/// `KEY == "from" ? "to" : KEY`
fn swap(tested: &str, key: &str, from: &str, to: &str) -> Code {
    let text = format!("{tested} == {} ? {} : {key}", syntax::quote(from), syntax::quote(to));
    Code { text, precedence: Precedence::Conditional }
}

/// A collection in which one key has given way to another.
fn with_key_swapped(collection: &str, element: &str, from: &str, to: &str) -> String {
    format!("{{ for key, {element} in {collection} : ({}) => {element} }}", swap("key", "key", from, to).text)
}

/// The string that `key` is compared with.
fn compared_with(key: Node<'_>) -> Option<Node<'_>> {
    let test = key.parent().filter(|test| matches!(test.kind(), Kind::Binary(Operator::Equal | Operator::NotEqual)))?;
    test.children().find(|side| side.kind() == Kind::String)
}

/// The conditional `KEY == "from" ? ... : KEY` of which `key` is the first or the last part.
fn swap_around<'a>(key: Node<'a>, from: &str) -> Option<Node<'a>> {
    let outer = key.ancestors().skip(1).take(2).find(|outer| outer.kind() == Kind::Conditional)?;
    let choice = outer.as_conditional()?;
    let tested = choice.condition.child(0).filter(|_| choice.condition.kind() == Kind::Binary(Operator::Equal))?;
    let is_swap = (key == tested || key == choice.if_false)
        && tested.text() == choice.if_false.text()
        && compared_with(tested)?.string()? == from;
    is_swap.then_some(outer)
}

impl<'a> KeyChange<'_, 'a> {
    fn move_in(&self, address: &Address) -> Move {
        let instance = |key: &str| format!("{address}{}", Key::Text(key.to_owned()));
        Move { from: instance(self.old), to: instance(self.new) }
    }

    fn is_done(&self, address: &Address, for_each: Node<'a>, keys: &InstanceKeys) -> bool {
        if keys.has_somewhere(self.old) {
            return false;
        }
        if has_state(address) {
            return is_recorded(self.module, &self.move_in(address));
        }
        keys.has_somewhere(self.new) || for_each.text().contains(&swap("key", "key", self.old, self.new).text)
    }

    /// Keeps what `each.key` gives in a block. In a set, `each.value` is the key as well.
    fn keep_own_key(&self, edits: &mut Edits<'a>, member: &Address, is_set: bool) -> Result<(), Refusal> {
        let code = self.module.declarations(member).into_iter().flat_map(Node::descendants);
        for each in code.filter(|node| reference::is_free(*node, "each")) {
            let read = each.next_step().and_then(|step| Some((step, reference::keyed_read(step)?.1)));
            let Some((key, name)) = read else {
                return Err(reason!(
                    "the code at ",
                    each,
                    " takes `each` as a whole, and would see the new key; write `each.key` or `each.value` there first"
                ));
            };
            if (name != "key" && !is_set) || self.picks_in_family(key) {
                continue;
            }
            let compared = compared_with(key).and_then(|text| Some((text, text.string()?)));
            if let Some(outer) = swap_around(key, self.old) {
                // An earlier rename wrote this. Going back to the key that it gives leaves nothing to swap.
                let gives_new = outer
                    .as_conditional()
                    .and_then(|choice| choice.if_true.string())
                    .is_some_and(|given| given == self.new);
                match compared {
                    Some(_) if gives_new => edits.replace(outer, key.text().to_owned()),
                    Some((text, _)) => edits.replace(text, syntax::quote(self.new)),
                    None => {}
                }
            } else if let Some((text, other)) = compared.filter(|(_, other)| other != self.new) {
                if other == self.old {
                    edits.replace(text, syntax::quote(self.new));
                }
            } else if matches!(position(key), Position::Value(Limit::Anything | Limit::OwnInstance)) {
                edits.replace(key, swap(key.text(), key.text(), self.new, self.old).fit(Slot::of(key)));
            } else {
                return Err(reason!(
                    "the code at ",
                    key,
                    " needs the old key, and may use only `each.key`; make this change by hand"
                ));
            }
        }
        Ok(())
    }

    /// Whether this is the `each.key` of `a.b[each.key]`, where both blocks get the new key.
    fn picks_in_family(&self, key: Node<'a>) -> bool {
        let is_member = |address: &Address| self.family.contains(address);
        let index = key.parent().and_then(Node::as_index).filter(|index| index.key == key);
        key.name() == "key"
            && key.base().is_some_and(|each| reference::is_free(each, "each"))
            && Address::of(key.top()).is_some_and(|own| is_member(&own))
            && index.and_then(|index| Reference::exactly(index.base)).is_some_and(|used| is_member(&used.address))
    }

    fn rewrite_usage(
        &self,
        fix: &mut FixBuilder<'a>,
        edits: &mut Edits<'a>,
        usage: &Usage<'a>,
        member: &Address,
    ) -> Result<(), Refusal> {
        let used = usage.node;
        let role = Role::of(usage)?;
        let index = used.next_step().and_then(Node::as_index);
        let is_of_old_key = index.and_then(|index| index.key.string()).is_some_and(|key| key == self.old);
        let stays = role == Role::History && !(is_of_old_key && leads_inside(usage));
        if stays || index.is_some_and(|index| self.picks_in_family(index.key)) {
            return Ok(());
        }
        fix.cover(usage.module);
        match Pick::of(used) {
            Pick::Constant { key, .. } if key == self.new => {
                return Err(reason!(
                    "the code at ",
                    used,
                    " reads the key ",
                    syntax::quote(&key),
                    " already; choose another key"
                ));
            }
            Pick::Constant { key, read } if key == self.old => match read.as_call().and_then(|call| call.argument(1)) {
                Some(argument) => edits.replace(argument, syntax::quote(self.new)),
                None => {
                    let step = Span::new(used.span().end, read.span().end);
                    edits.add(used, [Edit::replace(step, Key::Text(self.new.to_owned()).to_string())]);
                }
            },
            Pick::Constant { .. } => {}
            Pick::Computed(key) if matches!(role, Role::Value | Role::Import) => {
                self.rewrite_key(edits, usage.module, key)
            }
            Pick::Computed(_) => {
                return Err(reason!(
                    "the reference at ",
                    used,
                    " cannot work out the new key; give it a constant key first"
                ));
            }
            Pick::All if role != Role::Value || follower(self.module, used).is_some() || self.ignores_keys(used) => {}
            Pick::All => {
                let restored = with_key_swapped(&member.reference(), "instance", self.new, self.old);
                replace::transplant(fix, edits, used, Code::term(restored))?;
                fix.note(reason!("the code at ", used, " takes all instances, and still sees the old key"));
            }
        }
        Ok(())
    }

    fn rewrite_key(&self, edits: &mut Edits<'a>, module: Module<'a>, key: Node<'a>) {
        if module.constant(key).interpolated().is_some_and(|key| key != self.old) {
            return;
        }
        let code = Code::of(key).fit(Slot::OPERAND);
        // An index converts a number, and `==` does not.
        let tested = if module.type_of(key) == Type::String { code.clone() } else { format!("tostring({code})") };
        edits.replace(key, swap(&tested, &code, self.old, self.new).text);
    }

    /// Whether a use of all the instances gives the same whatever their keys are.
    fn ignores_keys(&self, used: Node<'a>) -> bool {
        let Some(outer) = used.parent() else { return false };
        if reference::collection(outer) == Some(used) {
            let names: Vec<_> = outer.children().filter(|part| part.kind() == Kind::Name).collect();
            let is_key = |node: Node<'a>| node.kind() == Kind::Variable && node.text() == names[0].text();
            let is_unordered = matches!(outer.kind(), Kind::For { keyed: true, grouped: false })
                || outer.parent().and_then(Node::function) == Some("toset");
            return (names.len() == 1 || !outer.descendants().any(is_key)) && (self.keeps_order || is_unordered);
        }
        outer.function() == Some("length") || (outer.function() == Some("values") && self.keeps_order)
    }

    fn rewrite_collection(&self, fix: &mut FixBuilder<'a>, address: &Address) -> Result<(), Refusal> {
        let for_each = self.module.declaration(address).and_then(|block| self.module.attribute(block, "for_each"));
        let for_each = for_each.ok_or_else(|| reason!("`{address}` has no `for_each`"))?;
        let mut edits = Edits::default();
        if let Some(written) = Written::of(self.module, for_each) {
            let is_bare = |key: &Node<'a>| key.kind() == Kind::Name;
            let takes_bare = written.keys().iter().any(is_bare);
            for key in written.keys().into_iter().filter(|key| key.string().is_some_and(|key| key == self.old)) {
                edits.replace(key, if takes_bare { syntax::object_key(self.new) } else { syntax::quote(self.new) });
            }
        } else {
            let collection = Code::of(for_each).fit(Slot::OPERAND);
            edits.replace(for_each, with_key_swapped(&collection, "value", self.old, self.new));
            fix.note(reason!(
                "the collection at ",
                for_each,
                " is computed or has other users, so it keeps the old key"
            ));
        }
        fix.apply(edits)
    }
}
