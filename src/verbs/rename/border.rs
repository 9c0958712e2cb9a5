//! The variables and outputs that a block needs once it has crossed a module call.

use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::reference::{self, Reference, Usage};
use crate::terraform::{Address, AddressKind, Call, Module, RESERVED_VARIABLES, block, is_empty_provider, source};
use crate::text::Span;
use crate::verbs::builder::Edits;
use crate::verbs::declare::require_provider;
use crate::verbs::ensure::ensure_text;
use crate::verbs::placement::place;
use crate::verbs::{FixBuilder, replace, wire};

/// The call that the block crosses. Its nodes are looked up afresh, since every step edits them.
pub(super) struct Border<'a> {
    pub parent: Module<'a>,
    pub child: Module<'a>,
    pub name: String,
}

/// Whether Terraform wants a bare address at this place, and no value.
pub(super) fn is_address(used: Node<'_>) -> bool {
    block::enclosing_argument(used).is_some_and(|(argument, block)| {
        matches!((block.name(), argument.name()), (_, "depends_on" | "replace_triggered_by") | ("import", "to"))
    })
}

/// A reference with the attribute that it reads, and a name for that value.
fn value_at<'a>(module: Module<'a>, used: &Reference<'a>) -> (Node<'a>, String) {
    let is_single = !matches!(used.address.kind, AddressKind::Variable | AddressKind::Local)
        && module.declaration(&used.address).is_some_and(|block| !module.is_repeated(block));
    match used.node.next_step().filter(|step| step.kind() == Kind::GetAttr && is_single) {
        Some(step) => (step, format!("{}_{}", used.address.name, step.name())),
        None => (used.node, used.address.name.clone()),
    }
}

/// For `BLOCK[KEY].name`: that step, code for the attribute of every instance, and what picks from that.
/// The whole block would bring its deprecated attributes along, and their warnings.
fn column<'a>(module: Module<'a>, used: &Reference<'a>, new: &Address) -> Option<(Node<'a>, String, &'a str)> {
    let (block, pick) = (module.declaration(&used.address)?, used.node.next_step()?);
    let read = pick.next_step().filter(|read| read.kind() == Kind::GetAttr && pick.kind() != Kind::GetAttr)?;
    let column = match (module.attribute(block, "count"), module.attribute(block, "for_each")) {
        (Some(_), _) => format!("{new}[*].{}", read.name()),
        (_, Some(_)) if pick.kind() == Kind::Index => {
            format!("{{ for key, instance in {new} : key => instance.{} }}", read.name())
        }
        _ => return None,
    };
    let rest = Span::new(used.node.span().end, pick.span().end).of(pick.document().text());
    Some((read, column, if pick.kind().is_splat() && read.next_step().is_none() { "" } else { rest }))
}

impl<'a> Border<'a> {
    pub fn call(&self) -> Result<Call<'a>, Refusal> {
        self.parent.call_named(&self.name).ok_or_else(|| reason!("module.", self.name, " is gone"))
    }

    /// The resource must keep the very configuration that it has.
    pub fn carry_provider(&self, fix: &mut FixBuilder<'a>, block: Node<'a>, is_down: bool) -> Result<(), Refusal> {
        let (source, target) = if is_down { (self.parent, self.child) } else { (self.child, self.parent) };
        let Some(provider) = source.provider_of(block).filter(|provider| provider.type_name != "terraform") else {
            return Ok(());
        };
        let is_configured_inside = self.child.declaration(&provider).is_some_and(|own| !is_empty_provider(own));
        if is_configured_inside || self.call()?.passed(&provider).is_some_and(|outer| outer != provider) {
            return Err(reason!(
                "`",
                provider.reference(),
                "` is another configuration on the other side of module.",
                self.name
            ));
        }
        let wanted = source.provider_source(&provider.type_name);
        if target.provider_source(&provider.type_name) != wanted {
            if target.provider_source(&provider.type_name) != source::provider(&provider.type_name)
                || !target.local_names(&provider.type_name).is_empty()
            {
                return Err(reason!("`", provider.type_name, "` is another provider in ", target.shown()));
            }
            require_provider(fix, target, &provider.type_name, &wanted, "")?;
        }
        if is_down && !provider.name.is_empty() { wire::wire(fix, self.child, &provider) } else { Ok(()) }
    }

    /// Makes what the block reads available on the other side, one reference at a time.
    pub fn pass_reads(&self, fix: &mut FixBuilder<'a>, block: Node<'a>, is_down: bool) -> Result<(), Refusal> {
        let source = if is_down { self.parent } else { self.child };
        let reads: Vec<_> =
            Reference::within(block).filter(|used| reference::usage(used.node) == Usage::Values).collect();
        if let Some(used) = reads.iter().find(|used| is_address(used.node)) {
            return Err(reason!("`", used.address, "` at ", used.node, " names something that stays behind"));
        }
        let mut replacements = Vec::new();
        for used in &reads {
            // Out of its `try`, a step that fails would fail the plan.
            let is_tried = used.node.ancestors().any(|outer| matches!(outer.function(), Some("try" | "can")));
            let is_own_output = used.address.kind == AddressKind::Module && used.address.name == self.name;
            let (node, name) = if is_tried && !is_own_output {
                (used.node, used.address.name.clone())
            } else {
                value_at(source, used)
            };
            let code = match used.address.kind {
                AddressKind::Module if is_down && used.address.name == self.name => self.output_value(node)?,
                AddressKind::Variable if !is_down => self.argument_value(fix, &used.address)?,
                _ if is_down => self.send_down(fix, node, &name)?,
                _ => self.send_up(fix, node, &name)?,
            };
            replacements.push((node, code));
        }
        for folder in reference::uses_of(block, "path", "module") {
            replacements.push((
                folder,
                if is_down {
                    self.send_down(fix, folder, "module_path")?
                } else {
                    self.send_up(fix, folder, "module_path")?
                },
            ));
        }
        substitute(fix, replacements)?;
        // A variable that only this block read has no use left.
        for used in reads.iter().filter(|used| !is_down && used.address.kind == AddressKind::Variable) {
            self.drop_unused_variable(fix, &used.address, block)?;
        }
        Ok(())
    }

    /// Gives the block's readers its values from the other side.
    pub fn pass_results(
        &self,
        fix: &mut FixBuilder<'a>,
        old: &Address,
        new: &Address,
        is_down: bool,
    ) -> Result<(), Refusal> {
        let source = if is_down { self.parent } else { self.child };
        let mut replacements = Vec::new();
        for used in source.references(old).into_iter().filter_map(Reference::exactly) {
            if let Some((read, column, rest)) = column(source, &used, new).filter(|_| !is_address(used.node)) {
                let (column, name) = (
                    fix.overlay.fragment(&column).ok_or("the new name is not valid")?,
                    format!("{}_{}", new.name, read.name()),
                );
                let sent =
                    if is_down { self.send_up(fix, column, &name)? } else { self.send_down(fix, column, &name)? };
                replacements.push((read, Code::term(sent.text + rest)));
                continue;
            }
            let (node, name) = value_at(source, &used);
            let name = format!("{}{}", new.name, &name[old.name.len()..]);
            let renamed = fix
                .overlay
                .fragment(&if node == used.node { new.reference() } else { format!("{new}.{}", node.name()) })
                .ok_or("the new name is not valid")?;
            let is_call = used.node.top().name() == "module" && used.node.top().label(0) == self.name;
            replacements.push(match (is_down, used.node.top().name()) {
                (true, "import") if is_address(node) => (used.node, Code::term(format!("module.{}.{new}", self.name))),
                (true, _) if used.only_orders() && !is_call && used.node.next_step().is_none() => {
                    (used.node, Code::term(format!("module.{}", self.name)))
                }
                _ if is_address(node) => {
                    return Err(reason!("`{old}` is named at ", node, ", where nothing in another module can be"));
                }
                (true, _) => (node, self.send_up(fix, renamed, &name)?),
                (false, "output") if self.inline_output(fix, node, renamed)? => continue,
                (false, _) => (node, self.send_down(fix, renamed, &name)?),
            });
        }
        substitute(fix, replacements)
    }

    /// The child's expression for a value of the parent, which is passed to it if it is not yet.
    fn send_down(&self, fix: &mut FixBuilder<'a>, value: Node<'a>, name: &str) -> Result<Code, Refusal> {
        let variable = |name: &str| self.child.declaration(&Address::named(AddressKind::Variable, name));
        let own = Reference::exactly(value)
            .and_then(|used| self.parent.declaration(&used.address))
            .filter(|own| own.name() == "variable");
        let own_type = own.and_then(|own| block::attribute(own, "type"));
        let keeps_value = |variable: Node<'a>| {
            block::attribute(variable, "nullable").is_none()
                && block::attribute(variable, "type")
                    .is_none_or(|kind| own_type.is_some_and(|own| pattern::same(own, kind)))
        };
        let call = self.call()?;
        let passes = |argument: &Node<'a>| {
            argument.value().is_some_and(|given| pattern::same(given, value))
                && variable(argument.name()).is_some_and(keeps_value)
        };
        if let Some(argument) = block::items(call.block).find(passes) {
            return Ok(Code::term(format!("var.{}", argument.name())));
        }
        let name = free_name(name, |name| variable(name).is_some() || RESERVED_VARIABLES.contains(&name));
        let kind = own_type.map_or_else(String::new, |kind| format!("\ntype = {}\n", kind.text()));
        ensure_text(fix, self.parent, call.block, &format!("{name} = {}", value.text()))?;
        place(fix, self.child, "variable", &format!("variable \"{name}\" {{{kind}}}"), None)?;
        Ok(Code::term(format!("var.{name}")))
    }

    /// The parent's expression for a value of the child, which gets an output if it has none.
    fn send_up(&self, fix: &mut FixBuilder<'a>, value: Node<'a>, name: &str) -> Result<Code, Refusal> {
        let gives = |output: &Node<'a>| {
            block::attribute(*output, "sensitive").is_none()
                && block::attribute(*output, "value").is_some_and(|given| pattern::same(given, value))
        };
        let name = match self.child.blocks("output").find(gives) {
            Some(output) => output.label(0).to_owned(),
            None => {
                let name = free_name(name, |name| {
                    self.child.declaration(&Address::named(AddressKind::Output, name)).is_some()
                });
                place(fix, self.child, "output", &format!("output \"{name}\" {{\nvalue = {}\n}}", value.text()), None)?;
                name
            }
        };
        Ok(Code::term(format!("module.{}.{name}", self.name)))
    }

    /// What `module.CHILD.NAME` is, in the child's terms.
    fn output_value(&self, read: Node<'a>) -> Result<Code, Refusal> {
        let output = self
            .child
            .declaration(&Address::named(AddressKind::Output, read.name()))
            .filter(|_| Reference::exactly(read).is_none());
        output
            .and_then(|output| self.child.attribute(output, "value"))
            .map(Code::of)
            .ok_or_else(|| reason!("the block reads all of module.", self.name, ", at ", read))
    }

    /// What a variable of the child is, in the parent's terms.
    fn argument_value(&self, fix: &mut FixBuilder<'a>, variable: &Address) -> Result<Code, Refusal> {
        let declared = self.child.declaration(variable).ok_or_else(|| reason!("`{variable}` is not declared"))?;
        let value = self.call()?.argument(&variable.name).or_else(|| self.child.attribute(declared, "default"));
        let value = value.ok_or_else(|| reason!("module.", self.name, " gives `{variable}` no value"))?;
        let outer_type = Reference::exactly(value)
            .and_then(|used| block::attribute(self.parent.declaration(&used.address)?, "type"));
        let kind = block::attribute(declared, "type")
            .filter(|kind| !outer_type.is_some_and(|outer| pattern::same(outer, *kind)));
        let assume = format!("`{variable}` leaves the value that it is given as it is");
        if block::attribute(declared, "nullable").is_some() && !self.parent.is_never_null(value) {
            fix.assume(assume.clone());
        }
        match (kind.map_or("any", Node::text), value.peeled().kind()) {
            ("any", _) | ("number", Kind::Number) | ("bool", Kind::Bool) => {}
            ("string", _) if self.parent.is_text(value) => {}
            (plain @ ("string" | "number" | "bool"), _) => {
                return Ok(Code::term(format!("to{plain}({})", Code::of(value).fit(Slot::ARGUMENT))));
            }
            _ => fix.assume(assume),
        }
        Ok(Code::of(value))
    }

    fn drop_unused_variable(
        &self,
        fix: &mut FixBuilder<'a>,
        variable: &Address,
        moving: Node<'a>,
    ) -> Result<(), Refusal> {
        let moving = fix.fresh(moving)?;
        let parts = self.child.declarations(variable);
        let is_used = self.child.references(variable).into_iter().any(|used| !moving.contains(used))
            || !self.child.test_blocks().is_empty();
        if is_used || !self.child.assignments(&variable.name).is_empty() {
            return Ok(());
        }
        let mut edits = Edits::default();
        edits.remove(&parts, edit::delete);
        edits.remove(&self.parent.find(self.call()?.block, &[&variable.name]), edit::delete);
        fix.apply(edits)
    }

    /// Lets the parent read the block directly, where an output does nothing but hand `value` up.
    fn inline_output(&self, fix: &mut FixBuilder<'a>, value: Node<'a>, renamed: Node<'a>) -> Result<bool, Refusal> {
        let output = fix.fresh(value.top())?;
        let is_plain = block::attribute(value.top(), "value") == Some(value)
            && block::items(output).all(|item| matches!(item.name(), "value" | "description"));
        let uses = self.parent.references(&self.call()?.address());
        let reads: Option<Vec<_>> = uses
            .into_iter()
            .filter(|used| !is_address(*used))
            .map(|used| used.next_step().filter(|step| step.kind() == Kind::GetAttr))
            .collect();
        let Some(reads) =
            reads.filter(|_| is_plain && self.child.test_blocks().is_empty() && self.parent.test_blocks().is_empty())
        else {
            return Ok(false);
        };
        fix.edit(output, edit::delete(&[output]))?;
        substitute(
            fix,
            reads
                .into_iter()
                .filter(|read| read.name() == output.label(0))
                .map(|read| (read, Code::of(renamed)))
                .collect(),
        )?;
        Ok(true)
    }
}

fn substitute<'a>(fix: &mut FixBuilder<'a>, replacements: Vec<(Node<'a>, Code)>) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for (node, code) in replacements {
        replace::transplant(fix, &mut edits, fix.fresh(node)?, code)?;
    }
    fix.apply(edits)
}

fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}
