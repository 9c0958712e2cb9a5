//! Puts what a called module declares in place of the call. The module's own folder is left alone.
//!
//! Its variables and the outputs that are read become locals, which are then written out where that reads better.

mod inputs;
mod readers;

use std::collections::{BTreeMap, BTreeSet};

use self::inputs::Input;
use super::cargo::{Cargo, text_of};
use super::conversion::Converter;
use super::deferral::keep_deferrals;
use super::dissolve::dissolve;
use super::own_folder::{is_only_followed, keep_source, lead_back};
use super::passage::{can_wait, wait_for};
use super::providers;
use super::rewrites::Rewrites;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Slot, edit};
use crate::terraform::reference::{self, Reference};
use crate::terraform::selection::select;
use crate::terraform::{Address, AddressKind, Call, Position, block, flow, is_empty_provider, paths, position, usages};
use crate::text::Edit;
use crate::verbs::free_name::first_free;
use crate::verbs::moves::{Move, can_record, record_moves};
use crate::verbs::placement::place;
use crate::verbs::{FixBuilder, Site, replace};

struct Inlining<'a> {
    call: Call<'a>,
    /// The caller's name for each thing of the module that is copied.
    names: BTreeMap<Address, Address>,
    taken: BTreeSet<Address>,
    rewrites: Rewrites,
    inputs: Vec<Input<'a>>,
    /// The lines of the locals that stand for outputs.
    outputs: String,
    /// The locals that stand for variables and outputs.
    stand_ins: Vec<Address>,
    /// The local that has all outputs, for code that reads the call as a whole.
    whole: Option<Address>,
}

pub(in crate::verbs) fn inline<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let (block, address) = site.declaration()?;
    let parent = site.module;
    let call = parent.call(block).ok_or("only a call of a module in this repository can be inlined")?;
    check(call)?;
    let mut deferrals = flow::deferrals(parent);
    // What the module's data sources wait for in other roots has nothing to do with their copies.
    let planned: BTreeSet<_> = parent.planned_with().iter().map(|module| module.id).collect();
    for (_, awaited) in deferrals.iter_mut().filter(|((module, _), _)| *module == call.callee.id) {
        awaited.retain(|(module, _)| planned.contains(module));
    }
    let users = fix.assume_complete(usages(parent, &address));
    let cargo = Cargo::of(&select(call.callee, "*"))?;
    let mut inlining = Inlining {
        call,
        names: BTreeMap::new(),
        taken: BTreeSet::new(),
        rewrites: Rewrites::default(),
        inputs: Vec::new(),
        outputs: String::new(),
        stand_ins: Vec::new(),
        whole: None,
    };
    let moves = inlining.name_members(fix, &cargo)?;
    let mut items = cargo.items();
    items.extend(inlining.copy_records(fix)?);
    for member in &cargo.members {
        inlining.copy(fix, member.item)?;
    }
    let redirections = readers::redirections(fix, &mut inlining, &cargo, users)?;
    let variables = inlining.variables()?;
    let text = inlining.text(fix, &items)?;

    if !moves.is_empty() {
        fix.needs_terraform(parent, "1.1", "a `moved` block")?;
    }
    readers::redirect(fix, redirections)?;
    // The call must still lead to the module here, for older moves to be found.
    record_moves(fix, parent, &moves, Some(block))?;
    let block = fix.fresh(block)?;
    let order = parent.attribute(block, "depends_on");
    let edits = if text.is_empty() { edit::delete(&[block]) } else { vec![Edit::replace(edit::extent(block), text)] };
    fix.edit(block, edits)?;
    fix.effects.retired.push(address.reference());
    if !variables.is_empty() {
        place(fix, parent, "variable", &variables.join("\n\n"), None)?;
    }
    let members = cargo.members.iter().filter_map(|member| inlining.names.get(&member.old));
    if let Some(order) = order {
        for new in members.filter(|new| can_wait(new)) {
            wait_for(fix, parent, new, order)?;
        }
    }
    for local in &inlining.stand_ins {
        dissolve(fix, parent, local)?;
    }
    if call.callee.callers().is_empty() && call.callee.units().is_empty() {
        fix.note(format!("nothing in this repository calls {} any more", call.callee.described()));
    }
    let moved = inlining.names.into_iter().map(|(old, new)| ((call.callee.id, old), (parent.id, new)));
    keep_deferrals(fix, deferrals, &moved.collect())
}

fn check(call: Call<'_>) -> Result<(), Refusal> {
    let Call { caller, block, callee } = call;
    if caller.is_repeated(block) || !caller.find(block, &["lifecycle", "enabled"]).is_empty() {
        return Err(reason!(
            call.shown(),
            " has several instances or none, so its blocks would each need them too; inline it by hand"
        ));
    }
    if caller.declarations(&call.address()).len() > 1 || block.document().is_json() {
        return Err(reason!("the call at ", block, " cannot be replaced as it is written; inline it by hand"));
    }
    let is_odd = |document| callee.is_override(document) || callee.has_twin(document);
    if let Some(file) = callee.documents().find(|document| document.is_json() || is_odd(document)) {
        return Err(reason!(
            "the code in ",
            file.path(),
            " cannot be copied as it is written; merge it into plain files first"
        ));
    }
    match callee.blocks("provider").find(|provider| !is_empty_provider(*provider)) {
        Some(provider) => Err(reason!(
            "the module has its own provider at ",
            provider,
            "; run `tfmod apply -c terraform/hoist-providers` first"
        )),
        None => Ok(()),
    }
}

impl<'a> Inlining<'a> {
    /// Takes a name in the caller. Where the module's own is in use, the call's name goes before it.
    fn take_name(&mut self, fix: &mut FixBuilder<'a>, old: &Address, kind: AddressKind) -> Result<Address, Refusal> {
        let prefix = self.call.name();
        let mut wanted = vec![old.name.clone(), format!("{prefix}_{}", old.name)];
        if kind == AddressKind::Variable {
            // It is one more input of the caller, so it says whose it is.
            wanted.remove(0);
        } else if old.name == "this" {
            wanted.insert(1, prefix.to_owned());
        }
        let has_state = matches!(kind, AddressKind::Resource | AddressKind::Module);
        let is_open = |fix: &mut FixBuilder<'a>, new: &Address| {
            !self.taken.contains(new) && (!has_state || can_record(fix, self.call.caller, &self.move_of(old, new)))
        };
        let new = first_free(fix, self.call.caller, &Address { kind, ..old.clone() }, &wanted, is_open)?;
        self.taken.insert(new.clone());
        self.names.insert(old.clone(), new.clone());
        Ok(new)
    }

    fn move_of(&self, old: &Address, new: &Address) -> Move {
        Move { from: format!("{}.{old}", self.call.address()), to: new.reference() }
    }

    fn name_members(&mut self, fix: &mut FixBuilder<'a>, cargo: &Cargo<'a>) -> Result<Vec<Move>, Refusal> {
        let mut moves = Vec::new();
        for member in &cargo.members {
            let new = self.take_name(fix, &member.old, member.old.kind)?;
            self.rewrites.relabel(member.item, &new.name);
            if member.has_state() {
                moves.push(self.move_of(&member.old, &new));
            }
        }
        Ok(moves)
    }

    /// The module's checks, and its records, which a state may not have followed yet.
    fn copy_records(&mut self, fix: &mut FixBuilder<'a>) -> Result<Vec<Node<'a>>, Refusal> {
        let Call { caller, callee, .. } = self.call;
        let mut items = Vec::new();
        for record in callee.blocks("moved").chain(callee.blocks("removed")) {
            for end in ["from", "to"].into_iter().filter_map(|end| block::attribute(record, end)) {
                self.rewrites.add(end, [Edit::insert(end.span().start, format!("{}.", self.call.address()))]);
            }
            items.push(record);
        }
        for check in callee.blocks("check") {
            if caller.blocks("check").any(|other| other.label(0) == check.label(0)) {
                self.rewrites.relabel(check, &format!("{}_{}", self.call.name(), check.label(0)));
            }
            for (data, old) in block::named(check, "data").filter_map(|data| Some((data, Address::of(data)?))) {
                let new = self.take_name(fix, &old, old.kind)?;
                self.rewrites.relabel(data, &new.name);
                providers::carry(fix, &mut self.rewrites, self.call, callee, data)?;
            }
            self.rewrite(fix, check)?;
            items.push(check);
        }
        Ok(items)
    }

    fn copy(&mut self, fix: &mut FixBuilder<'a>, item: Node<'a>) -> Result<(), Refusal> {
        let Call { caller, callee, .. } = self.call;
        for provider in providers::used_by(callee, item) {
            let is_required = callee.requirements().iter().any(|entry| entry.name() == provider.type_name);
            providers::require_like(fix, callee, caller, &provider.type_name, is_required)?;
        }
        providers::carry(fix, &mut self.rewrites, self.call, callee, item)?;
        keep_source(&mut self.rewrites, item, callee, caller)?;
        self.rewrite(fix, item)
    }

    /// Puts code of the module in the caller's terms.
    fn rewrite(&mut self, fix: &mut FixBuilder<'a>, code: Node<'a>) -> Result<(), Refusal> {
        for Reference { address, node } in
            Reference::within(code).filter(|used| position(used.node) != Position::Provider)
        {
            let new = match self.names.get(&address) {
                Some(new) => new.clone(),
                None if address.kind == AddressKind::Variable => inputs::stand_in(fix, self, &address, node)?,
                None => return Err(reason!("`{address}` at ", node, " is not declared")),
            };
            replace::check_names(fix, &Code::term(new.reference()), node)?;
            self.rewrites.repoint(node, &new);
        }
        for folder in reference::uses_of(code, "path", "module") {
            self.keep_folder(fix, folder);
        }
        Ok(())
    }

    /// `path.module` is the way from the root, so in a root it is known, and below one it may be spelled otherwise.
    fn keep_folder(&mut self, fix: &mut FixBuilder<'a>, folder: Node<'a>) {
        let Call { caller, callee, .. } = self.call;
        let way = paths::relative(caller.path(), callee.path());
        if !is_only_followed(callee, folder) && caller.is_root() {
            match folder.parent().filter(|outer| outer.kind() == Kind::Interpolation && !outer.text().contains('~')) {
                Some(outer) => self.rewrites.add(folder, [Edit::replace(outer.span(), syntax::escape(&way))]),
                None => self.rewrites.swap(folder, Code::term(syntax::quote(&way))),
            }
            return;
        }
        let goes_up = |rest: Node<'a>| rest.text().starts_with("/..");
        let is_exact = !way.starts_with("..")
            && !caller.is_applied()
            && !folder.parent().and_then(Node::next_sibling).is_some_and(goes_up);
        if !is_only_followed(callee, folder) && !is_exact {
            fix.assume(reason!("what stores `path.module` at ", folder, " may change with its spelling"));
        }
        lead_back(&mut self.rewrites, folder, callee, caller);
    }

    /// The local that stands for an output.
    fn output(&mut self, fix: &mut FixBuilder<'a>, name: &str, reader: Node<'a>) -> Result<Address, Refusal> {
        let address = Address::named(AddressKind::Output, name);
        if let Some(local) = self.names.get(&address) {
            return Ok(local.clone());
        }
        let callee = self.call.callee;
        let output =
            callee.output(name).ok_or_else(|| reason!("the output that is read at ", reader, " does not exist"))?;
        let value =
            block::attribute(output, "value").ok_or_else(|| reason!("the output at ", output, " has no value"))?;
        for setting in block::items(output).filter(|item| matches!(item.name(), "depends_on" | "type")) {
            fix.assume(reason!("what reads the output can do without its `", setting.name(), "` at ", setting));
        }
        let local = self.take_name(fix, &address, AddressKind::Local)?;
        self.rewrite(fix, value)?;
        let code = Converter::marking(callee, output, callee, value).apply(self.rewrites.code(callee, value)?);
        self.outputs += &format!("{} = {}\n", local.name, code.fit(Slot::VALUE));
        self.stand_ins.push(local.clone());
        Ok(local)
    }

    fn variables(&self) -> Result<Vec<String>, Refusal> {
        self.inputs.iter().filter_map(|input| input.variable(&self.rewrites).transpose()).collect()
    }

    /// What takes the place of the call.
    fn text(&self, fix: &mut FixBuilder<'a>, items: &[Node<'a>]) -> Result<String, Refusal> {
        let call = self.call.block;
        let mut locals = String::new();
        for input in &self.inputs {
            locals += &input.local(self.call, &self.rewrites)?.unwrap_or_default();
        }
        for check in self.call.callee.blocks("output").flat_map(|output| block::named(output, "precondition")) {
            fix.assume(reason!("the precondition at ", check, " can go"));
        }
        let in_block = |lines: &String| if lines.is_empty() { String::new() } else { format!("locals {{\n{lines}}}") };
        let mut parts =
            vec![String::new(), in_block(&locals), text_of(items, &self.rewrites)?, in_block(&self.outputs)];
        let carried = [parts.concat(), self.variables()?.concat()].concat();
        let comments = call.document().comments_in(edit::extent(call)).iter();
        let comments = comments.map(|comment| comment.of(call.document().text()).trim_end());
        parts[0] = comments.filter(|comment| !carried.contains(comment)).collect::<Vec<_>>().join("\n");
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n"))
    }
}
