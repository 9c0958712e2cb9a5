//! A cargo's way over one module call: what it reads must follow it, and so must what reads it.

use std::collections::BTreeMap;

use super::border::Border;
use super::bridges::{self, Bridge};
use super::cargo::Cargo;
use super::dissolve::dissolve;
use super::own_folder::{is_only_followed, keep_source, lead_back};
use super::parcel::{Consignment, Parcel, Read, consignments};
use super::rewrites::Rewrites;
use super::{providers, users};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, AddressRole, Limit, Module, Position, block, position, usages};
use crate::verbs::ensure::ensure_text;
use crate::verbs::free_name::{check_free, first_free};
use crate::verbs::moves::{Move, record_moves};
use crate::verbs::placement::place_in;
use crate::verbs::{FixBuilder, replace};

pub(super) struct Passage<'p, 'a> {
    pub border: Border<'a>,
    pub cargo: &'p Cargo<'a>,
}

/// A variable of the child, as a local of the parent.
struct Input {
    local: Address,
    value: Code,
}

type Inputs = BTreeMap<Address, Input>;

impl<'a> Passage<'_, 'a> {
    /// Whether the cargo goes into the called module.
    pub fn goes_down(&self) -> bool {
        self.cargo.module == self.border.parent
    }

    pub fn target(&self) -> Module<'a> {
        if self.goes_down() { self.border.child } else { self.border.parent }
    }

    /// Carries a value the way that the cargo goes.
    fn send_along(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<String, Refusal> {
        if self.goes_down() { self.border.send_down(fix, parcel) } else { self.border.send_up(fix, parcel) }
    }

    /// Carries a value of the cargo back to where it was.
    pub fn send_back(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<String, Refusal> {
        if self.goes_down() { self.border.send_up(fix, parcel) } else { self.border.send_down(fix, parcel) }
    }

    pub fn make(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        let Self { border, cargo } = self;
        let target = self.target();
        fix.cover(target);
        // Found first, while the code that has them is as it was written.
        let mut outside = Vec::new();
        for member in &cargo.members {
            check_free(fix, target, &member.new)?;
            outside.extend(
                fix.assume_complete(usages(cargo.module, &member.old)).into_iter().map(|usage| (member, usage)),
            );
        }
        let bridges = bridges::find(fix, border, cargo)?;
        outside.retain(|(_, usage)| {
            !cargo.holds(usage.node) && !bridges.iter().any(|bridge| bridge.value.contains(usage.node))
        });

        let inputs = self.inputs(fix, &bridges)?;
        let text = self.text_beyond(fix, &bridges, &inputs)?;
        users::redirect(fix, self, outside)?;
        cargo.cut(fix)?;
        let file = if self.goes_down() { cargo.file_name() } else { target.name_of(border.call()?.block.document()) };
        place_in(fix, target, &[file, "main.tf"], &text)?;
        if !self.goes_down() {
            self.keep_order(fix)?;
        }
        for bridge in &bridges {
            bridges::remove(fix, border, bridge)?;
        }
        let bridge_locals = bridges.iter().filter_map(|bridge| bridge.local.as_ref());
        for local in inputs.values().map(|input| &input.local).chain(bridge_locals) {
            dissolve(fix, target, local)?;
        }
        self.drop_unused(fix, &bridges)?;
        self.record(fix)
    }

    /// For a cargo that goes up: the variables that it reads, as far as the parent can say what they are.
    fn inputs(&self, fix: &mut FixBuilder<'a>, bridges: &[Bridge<'a>]) -> Result<Inputs, Refusal> {
        let mut inputs = Inputs::new();
        if self.goes_down() {
            return Ok(inputs);
        }
        let items = self.cargo.items();
        let mut taken: Vec<_> = self.cargo.members.iter().map(|member| member.new.clone()).collect();
        taken.extend(bridges.iter().filter_map(|bridge| bridge.local.clone()));
        for Reference { address, .. } in self.moving_code(bridges).flat_map(Reference::within) {
            if address.kind == AddressKind::Variable
                && !inputs.contains_key(&address)
                && let Some(value) = self.border.variable_value(&address.name, &items)
            {
                let wanted = [address.name.clone(), format!("{}_{}", self.border.name, address.name)];
                let like = Address::named(AddressKind::Local, "");
                let local = first_free(fix, self.target(), &like, &wanted, |_, name| !taken.contains(name))?;
                taken.push(local.clone());
                inputs.insert(address, Input { local, value });
            }
        }
        Ok(inputs)
    }

    fn moving_code(&self, bridges: &[Bridge<'a>]) -> impl Iterator<Item = Node<'a>> {
        let values = bridges.iter().filter(|bridge| bridge.local.is_some()).map(|bridge| bridge.value);
        self.cargo.items().into_iter().chain(values)
    }

    /// The cargo's text on the other side, where all that it reads is made available.
    fn text_beyond(
        &self,
        fix: &mut FixBuilder<'a>,
        bridges: &[Bridge<'a>],
        inputs: &Inputs,
    ) -> Result<String, Refusal> {
        let cargo = self.cargo;
        let mut rewrites = Rewrites::default();
        for member in &cargo.members {
            providers::carry(fix, &mut rewrites, self.border.call()?, cargo.module, member.item)?;
            keep_source(&mut rewrites, member.item, cargo.module, self.target())?;
            rewrites.relabel(member.item, &member.new.name);
        }
        let mut reads = Vec::new();
        for code in self.moving_code(bridges) {
            for used in Reference::within(code) {
                match inputs.get(&used.address) {
                    Some(Input { local, .. }) => {
                        replace::check_names(fix, &Code::term(local.reference()), used.node)?;
                        rewrites.repoint(used.node, local);
                    }
                    None => reads.extend(self.rewrite(fix, &mut rewrites, used)?),
                }
            }
            for folder in reference::uses_of(code, "path", "module") {
                self.keep_folder(fix, &mut rewrites, folder)?;
            }
        }
        for Consignment { parcel, reads } in consignments(reads, &Address::clone) {
            let sent = self.send_along(fix, &parcel)?;
            for read in reads {
                replace::check_names(fix, &Code::term(&sent), read.used.node)?;
                rewrites.add(read.used.node, read.edits(read.used.node, &sent));
            }
        }
        let mut locals = String::new();
        for Input { local, value } in inputs.values() {
            locals += &format!("{} = {}\n", local.name, value.clone().fit(Slot::VALUE));
        }
        locals += &bridges::locals(cargo.module, bridges, &rewrites)?;
        let text = cargo.text(&rewrites)?;
        Ok(if locals.is_empty() { text } else { format!("locals {{\n{locals}}}\n\n{text}") })
    }

    /// Rewrites a reference for the other side. Returns it if its value has to be sent there first.
    fn rewrite(
        &self,
        fix: &FixBuilder<'a>,
        rewrites: &mut Rewrites,
        used: Reference<'a>,
    ) -> Result<Option<Read<'a>>, Refusal> {
        let Reference { address, node } = &used;
        if let Some(member) = self.cargo.member(address) {
            rewrites.repoint(*node, &member.new);
            return Ok(None);
        }
        let is_the_call = self.goes_down() && *address == self.border.address();
        let output = node.next_step().filter(|step| is_the_call && step.kind() == Kind::GetAttr);
        let (place, known) = match position(*node) {
            Position::Provider => return Ok(None),
            Position::Value(Limit::Anything) => match output {
                Some(output) => (output, self.border.output_value(output.name())),
                None if is_the_call => {
                    return Err(reason!(
                        "the block reads all of `{address}`, at ",
                        *node,
                        "; read single outputs there first"
                    ));
                }
                None => (*node, None),
            },
            Position::Address(AddressRole::DependsOn) if is_the_call && output.is_none() => {
                return Err(reason!(
                    "the block waits for all of `{address}` at ",
                    *node,
                    ", so inside it would wait for itself; remove that entry of `depends_on` first"
                ));
            }
            Position::Address(AddressRole::DependsOn) if node.kind() != Kind::String => (*node, None),
            _ => {
                return Err(reason!(
                    "`{address}` at ",
                    *node,
                    " names something that stays behind; remove that reference first, or move both"
                ));
            }
        };
        let Some(code) = known else { return Ok(Some(Read::of(self.cargo.module, used))) };
        let code = replace::shielded(self.target(), code, place);
        replace::check_names(fix, &code, place)?;
        rewrites.swap(place, code);
        Ok(None)
    }

    fn keep_folder(&self, fix: &mut FixBuilder<'a>, rewrites: &mut Rewrites, folder: Node<'a>) -> Result<(), Refusal> {
        let module = self.cargo.module;
        if is_only_followed(module, folder) {
            lead_back(rewrites, folder, module, self.target());
            return Ok(());
        }
        if position(folder) != Position::Value(Limit::Anything) {
            return Err(reason!(
                "`path.module` at ",
                folder,
                " would be another folder, and Terraform takes no variable there; move the block by hand"
            ));
        }
        let sent = Code::term(self.send_along(fix, &Parcel::of_folder(module, folder))?);
        replace::check_names(fix, &sent, folder)?;
        rewrites.swap(folder, sent);
        Ok(())
    }

    /// Once the cargo is in the parent: it still waits for what its module did, and is waited for by the same blocks.
    fn keep_order(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        let parent = self.border.parent;
        let blocks: Vec<_> = self.cargo.members.iter().map(|member| &member.new).filter(|new| can_wait(new)).collect();
        if blocks.is_empty() {
            return Ok(());
        }
        let list = blocks.iter().map(|new| new.reference()).collect::<Vec<_>>().join(", ");
        let waits_for_call = |used: &Node<'a>| {
            used.next_step().is_none() && position(*used) == Position::Address(AddressRole::DependsOn)
        };
        for waiting in parent.references(&self.border.address()).into_iter().filter(waits_for_call) {
            // A `check` has no `depends_on` of its own, but its data source has.
            let Some((_, owner)) = block::enclosing_argument(waiting) else { continue };
            ensure_text(fix, parent, fix.fresh(owner)?, &format!("depends_on = [{list}]"))?;
        }
        let Some(order) = self.border.call()?.argument("depends_on") else { return Ok(()) };
        blocks.into_iter().try_for_each(|new| wait_for(fix, parent, new, order))
    }

    /// The variables and outputs that served only the cargo.
    fn drop_unused(&self, fix: &mut FixBuilder<'a>, bridges: &[Bridge<'a>]) -> Result<(), Refusal> {
        let values = bridges.iter().map(|bridge| bridge.value);
        let mut served = Vec::new();
        for used in self.cargo.items().into_iter().chain(values).flat_map(Reference::within) {
            if self.goes_down() && used.address == self.border.address() {
                served.extend(used.output_read(false).map(|name| Address::named(AddressKind::Output, name)));
            } else if !self.goes_down() && used.address.kind == AddressKind::Variable {
                served.push(used.address);
            }
        }
        served.sort();
        served.dedup();
        served.iter().try_for_each(|address| self.border.drop_if_unused(fix, address))
    }

    fn record(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        let border = &self.border;
        let inside = |address: &Address| format!("{}.{address}", border.address());
        let mut moves = Vec::new();
        for member in self.cargo.members.iter().filter(|member| member.has_state()) {
            if self.goes_down() {
                moves.push(Move { from: member.old.reference(), to: inside(&member.new) });
            } else {
                moves.push(Move { from: inside(&member.old), to: member.new.reference() });
            }
        }
        if moves.is_empty() {
            return Ok(());
        }
        fix.needs_terraform(border.parent, "1.1", "a `moved` block")?;
        record_moves(fix, border.parent, &moves, Some(border.call()?.block))
    }
}

/// Whether such a block takes `depends_on`.
pub(super) fn can_wait(address: &Address) -> bool {
    matches!(address.kind, AddressKind::Resource | AddressKind::Data | AddressKind::Ephemeral | AddressKind::Module)
}

/// Adds the entries of a `depends_on` to that of a block.
pub(super) fn wait_for<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    address: &Address,
    order: Node<'a>,
) -> Result<(), Refusal> {
    let Some(block) = module.declaration(address) else { return Ok(()) };
    ensure_text(fix, module, block, &format!("depends_on = {}", order.text()))
}
