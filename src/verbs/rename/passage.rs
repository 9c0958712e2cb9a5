//! One block's way over one module call: what it reads must follow it, and so must what reads it.

use super::border::{Border, Parcel};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, edit};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{
    Address, AddressKind, AddressRole, Limit, Module, Position, Usage, UsageKind, block, flow, is_empty_provider,
    position, source,
};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::declare::require_provider;
use crate::verbs::ensure::ensure_text;
use crate::verbs::extract::substituted;
use crate::verbs::{FixBuilder, replace, wire};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// Into the called module.
    Down,
    Up,
}

pub(super) struct Passage<'p, 'a> {
    pub border: Border<'a>,
    pub direction: Direction,
    /// As it was written before this passage.
    pub block: Node<'a>,
    pub old: &'p Address,
    pub new: &'p Address,
}

impl<'a> Passage<'_, 'a> {
    pub fn source(&self) -> Module<'a> {
        match self.direction {
            Direction::Down => self.border.parent,
            Direction::Up => self.border.child,
        }
    }

    pub fn target(&self) -> Module<'a> {
        match self.direction {
            Direction::Down => self.border.child,
            Direction::Up => self.border.parent,
        }
    }

    /// Carries a value the way that the block goes.
    fn send_along(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<Code, Refusal> {
        match self.direction {
            Direction::Down => self.border.send_down(fix, parcel),
            Direction::Up => self.border.send_up(fix, parcel),
        }
    }

    /// Carries a value of the block back to where it was.
    fn send_back(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<Code, Refusal> {
        match self.direction {
            Direction::Down => self.border.send_up(fix, parcel),
            Direction::Up => self.border.send_down(fix, parcel),
        }
    }

    /// The resource must keep the very configuration that it has, and the providers whose functions it calls.
    pub fn carry_providers(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        for name in self.block.descendants().filter_map(reference::provider_of_function) {
            if !self.target().requirements().iter().any(|entry| entry.name() == name) {
                require_provider(fix, self.target(), name, &self.source().provider_source(name), "")?;
            }
            self.carry_requirement(fix, name)?;
        }
        let Some(provider) = self.source().provider_of(self.block).filter(|provider| provider.type_name != "terraform")
        else {
            return Ok(());
        };
        let Border { child, name, .. } = &self.border;
        let is_configured_inside = child.declaration(&provider).is_some_and(|own| !is_empty_provider(own));
        if is_configured_inside || self.border.call()?.passed(&provider).is_some_and(|outer| outer != provider) {
            return Err(reason!(
                "`",
                provider.reference(),
                "` is another configuration on the other side of module.{name}"
            ));
        }
        self.carry_requirement(fix, &provider.type_name)?;
        if self.direction == Direction::Down && !provider.name.is_empty() {
            wire::wire(fix, *child, &provider)?;
        }
        Ok(())
    }

    fn carry_requirement(&self, fix: &mut FixBuilder<'a>, name: &str) -> Result<(), Refusal> {
        let target = self.target();
        let wanted = self.source().provider_source(name);
        if target.provider_source(name) == wanted {
            return Ok(());
        }
        if target.provider_source(name) != source::provider(name) || !target.local_names(name).is_empty() {
            return Err(reason!("`{name}` is another provider in ", target.shown()));
        }
        require_provider(fix, target, name, &wanted, "")
    }

    /// The block's text on the other side, where all that it reads is made available.
    pub fn block_beyond(&self, fix: &mut FixBuilder<'a>) -> Result<String, Refusal> {
        let mut swaps = Vec::new();
        for used in Reference::within(self.block) {
            let swap = match position(used.node) {
                _ if used.address == *self.old => (used.node, Code::term(self.new.reference())),
                Position::Provider => continue,
                Position::Value(Limit::Anything) => self.read_beyond(fix, &used)?,
                // Terraform waits for whatever a variable or an output is made from.
                Position::Address(AddressRole::DependsOn) if used.node.kind() != Kind::String => {
                    self.order_beyond(fix, &used)?
                }
                _ => return Err(reason!("`", used.address, "` at ", used.node, " names something that stays behind")),
            };
            replace::check_names(fix, &swap.1, swap.0)?;
            swaps.push(swap);
        }
        for folder in reference::uses_of(self.block, "path", "module") {
            if position(folder) != Position::Value(Limit::Anything) {
                return Err(reason!(
                    "`path.module` at ",
                    folder,
                    " would be another folder, and nothing else may stand there"
                ));
            }
            swaps.push((folder, self.send_along(fix, &Parcel::of(self.source(), folder, "module_path"))?));
        }
        if self.new.name != self.old.name
            && let Some(label) = self.block.labels().last()
        {
            swaps.push((label, Code::term(syntax::quote(&self.new.name))));
        }
        Ok(substituted(self.block, edit::extent(self.block), swaps))
    }

    /// The code that gives way on the other side, and what takes its place.
    fn read_beyond(&self, fix: &mut FixBuilder<'a>, used: &Reference<'a>) -> Result<(Node<'a>, Code), Refusal> {
        let Reference { address, node } = used;
        if self.direction == Direction::Up
            && address.kind == AddressKind::Variable
            && let Some(code) = self.border.variable_value(&address.name)
        {
            return Ok((*node, replace::shielded(self.target(), code, *node)));
        }
        if self.is_the_call(address) {
            let read = node.next_step().filter(|step| step.kind() == Kind::GetAttr);
            let read = read.ok_or_else(|| reason!("the block reads all of `{address}`, at ", *node))?;
            if let Some(code) = self.border.output_value(read.name()) {
                return Ok((read, replace::shielded(self.target(), code, read)));
            }
        }
        let read = attribute_read(self.source(), used);
        let parcel = Parcel::of(self.source(), read.unwrap_or(*node), &value_name(&address.name, read));
        Ok((parcel.source, self.send_along(fix, &parcel)?))
    }

    fn order_beyond(&self, fix: &mut FixBuilder<'a>, used: &Reference<'a>) -> Result<(Node<'a>, Code), Refusal> {
        let entry = used.node.following_steps().last().unwrap_or(used.node);
        if self.is_the_call(&used.address) {
            return Err(reason!(
                "the block waits for all of `",
                used.address,
                "` at ",
                entry,
                ", so inside it would wait for itself"
            ));
        }
        let parcel = Parcel::of(self.source(), used.node, &used.address.name);
        Ok((entry, self.send_along(fix, &parcel)?))
    }

    fn is_the_call(&self, address: &Address) -> bool {
        self.direction == Direction::Down && *address == Address::named(AddressKind::Module, &self.border.name)
    }

    /// Lets everything that used the block find it on the other side.
    pub fn redirect_users(&self, fix: &mut FixBuilder<'a>, users: Vec<Usage<'a>>) -> Result<(), Refusal> {
        let old = self.old;
        for usage in users.into_iter().filter(|usage| !self.block.contains(usage.node)) {
            let node = usage.node;
            fix.cover(usage.module);
            match usage.kind {
                // These say what was, and the new `moved` block carries on from them.
                UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
                UsageKind::Value => self.redirect_value(fix, node)?,
                UsageKind::DependsOn => self.redirect_order(fix, node)?,
                UsageKind::ImportTarget | UsageKind::TestTarget => self.redirect_path(fix, &usage)?,
                UsageKind::Trigger | UsageKind::ActionTrigger | UsageKind::ExpectedFailure => {
                    return Err(reason!("`{old}` is named at ", node, ", where nothing in another module can be"));
                }
                UsageKind::Shared(reason) => return Err(reason),
                UsageKind::TestValue
                | UsageKind::ProviderChoice
                | UsageKind::PassedProvider
                | UsageKind::TestProvider
                | UsageKind::Argument
                | UsageKind::ValueFile
                | UsageKind::TestVariable
                | UsageKind::TestDeclaration
                | UsageKind::KeyRead(_)
                | UsageKind::UnitInput
                | UsageKind::OutputRead(_)
                | UsageKind::StubbedOutput => {
                    return Err(reason!("`", node.text(), "` at ", node, " would mean something else after the move"));
                }
            }
        }
        Ok(())
    }

    fn redirect_value(&self, fix: &mut FixBuilder<'a>, node: Node<'a>) -> Result<(), Refusal> {
        let new = self.new;
        let used = Reference { address: self.old.clone(), node };
        let parcel = |code: String, read: Option<Node<'a>>| Parcel {
            code,
            source: node,
            module: self.source(),
            name: value_name(&new.name, read),
        };
        if let Some(column) = Column::of(self.source(), &used) {
            let sent = self.send_back(fix, &parcel(column.code(new), Some(column.read)))?;
            // What picks the instance stays, since it may have references of its own.
            let whole = fix.fresh(node)?;
            let read = whole.following_steps().nth(1).ok_or("the reader is gone")?;
            replace::check_names(fix, &sent, whole)?;
            let kept_until = if column.is_whole() { whole.span().end } else { read.base().unwrap_or(whole).span().end };
            let mut edits =
                vec![Edit::replace(whole.span(), sent.text), Edit::delete(Span::new(kept_until, read.span().end))];
            // `a.0.name.1` must not become `column.0.1`, which HCL reads as one number.
            if let Some(index) = read.base().filter(|pick| pick.kind() == Kind::LegacyIndex).and_then(Node::as_index) {
                edits.push(Edit::replace(Span::new(whole.span().end, kept_until), format!("[{}]", index.key.text())));
            }
            return fix.edit(whole, edits);
        }
        let read = attribute_read(self.source(), &used);
        let code = read.map_or_else(|| new.reference(), |read| format!("{new}.{}", read.name()));
        let value = read.unwrap_or(node);
        if self.direction == Direction::Up && self.border.inline_output(fix, value, &code)? {
            return Ok(());
        }
        let sent = self.send_back(fix, &parcel(code, read))?;
        swap(fix, value, sent)
    }

    fn redirect_order(&self, fix: &mut FixBuilder<'a>, node: Node<'a>) -> Result<(), Refusal> {
        let entry = node.following_steps().last().unwrap_or(node);
        let call = self.border.call()?;
        if self.direction == Direction::Down
            && let Some(waiting) = Address::of(node.top())
        {
            if waiting == call.address()
                || call.argument("depends_on").is_some_and(|order| flow::needs(call.caller, order, &waiting))
            {
                return Err(reason!("with the dependency at ", node, ", the move would make a cycle"));
            }
            // Waiting for the whole module reads best, where nothing in the module waits in turn. But a data source
            // would then be put off by a change to anything in there.
            if !flow::needs(call.caller, call.block, &waiting) && !flow::may_read_data(call.caller, node.top()) {
                return swap(fix, entry, Code::term(call.address().reference()));
            }
        }
        let parcel =
            Parcel { code: self.new.reference(), source: node, module: self.source(), name: self.new.name.clone() };
        let sent = self.send_back(fix, &parcel)?;
        swap(fix, entry, sent)
    }

    /// In `module.a.TYPE.NAME`, written here or further up, the call is put in or left out.
    fn redirect_path(&self, fix: &mut FixBuilder<'a>, usage: &Usage<'a>) -> Result<(), Refusal> {
        let node = fix.fresh(usage.node)?;
        let call = format!("module.{}.", self.border.name);
        let (old, new) = match self.direction {
            Direction::Down => (self.old.reference(), format!("{call}{}", self.new)),
            Direction::Up => (format!("{call}{}", self.old), self.new.reference()),
        };
        let above = match node.text().strip_suffix(&old) {
            Some(above) if usage.module != self.border.child => above,
            _ => return Err(reason!("`", node.text(), "` at ", node, " would mean something else after the move")),
        };
        let mut edits = Edits::default();
        edits.retype(node.document(), Span::new(node.span().start + above.len(), node.span().end), &new);
        // In another module, it is the resource alone that says which provider it has.
        if node.top().name() == "import"
            && let Some(provider) = block::named(node.top(), "provider").next()
        {
            if provider.value().and_then(Address::of_provider_reference) != self.source().provider_of(self.block) {
                return Err(reason!("the import at ", node, " has another provider than the resource"));
            }
            edits.remove(&[provider], edit::delete);
        }
        fix.apply(edits)
    }

    /// Once the block is in the parent: it still waits for what its module did, and is waited for by the same blocks.
    pub fn keep_order(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        let call = self.border.call()?;
        let parent = call.caller;
        let waits_for_call = |used: &Node<'a>| {
            used.next_step().is_none() && position(*used) == Position::Address(AddressRole::DependsOn)
        };
        for waiting in parent.references(&call.address()).into_iter().filter(waits_for_call) {
            // A `check` has no `depends_on` of its own, but its data source has.
            let Some((_, owner)) = block::enclosing_argument(waiting) else { continue };
            ensure_text(fix, parent, fix.fresh(owner)?, &format!("depends_on = [{}]", self.new))?;
        }
        if let Some(order) = self.border.call()?.argument("depends_on")
            && let Some(moved) = parent.declaration(self.new)
        {
            ensure_text(fix, parent, moved, &format!("depends_on = {}", order.text()))?;
        }
        Ok(())
    }

    pub fn drop_unused_variables(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        for used in Reference::within(self.block).filter(|used| used.address.kind == AddressKind::Variable) {
            self.border.drop_unused_variable(fix, &used.address)?;
        }
        Ok(())
    }
}

fn swap<'a>(fix: &mut FixBuilder<'a>, old: Node<'a>, new: Code) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    replace::transplant(fix, &mut edits, fix.fresh(old)?, new)?;
    fix.apply(edits)
}

/// The `.name` after a reference to a block with one instance, if that alone can cross the border.
///
/// The whole block would bring its deprecated attributes along, and their warnings. But out of its `try`, a step that
/// fails would fail the plan.
fn attribute_read<'a>(module: Module<'a>, used: &Reference<'a>) -> Option<Node<'a>> {
    let block = module.declaration(&used.address)?;
    let may_be_missing =
        used.address.kind == AddressKind::Module || !module.find(block, &["lifecycle", "enabled"]).is_empty();
    let is_single =
        (used.address.kind.is_typed() || used.address.kind == AddressKind::Module) && !module.is_repeated(block);
    let step = used.node.next_step().filter(|step| step.kind() == Kind::GetAttr)?;
    (is_single && !(may_be_missing && reference::is_tried(used.node))).then_some(step)
}

fn value_name(block: &str, read: Option<Node<'_>>) -> String {
    read.map_or_else(|| block.to_owned(), |read| format!("{block}_{}", read.name()))
}

/// `BLOCK[KEY].name` or `BLOCK[*].name`, for which that attribute of every instance crosses the border.
struct Column<'a> {
    /// The `[KEY]` or the splat.
    pick: Node<'a>,
    read: Node<'a>,
    has_count: bool,
}

impl<'a> Column<'a> {
    fn of(module: Module<'a>, used: &Reference<'a>) -> Option<Self> {
        let block = module.declaration(&used.address)?;
        let pick = used.node.next_step().filter(|pick| pick.kind() != Kind::GetAttr)?;
        let read = pick.next_step().filter(|read| read.kind() == Kind::GetAttr)?;
        // Only after a constant key is the attribute sure to exist. In a column, a missing one would fail the plan.
        if reference::may_fail(used.node) && !reference::is_constant_step(pick) {
            return None;
        }
        let has_count = module.attribute(block, "count").is_some();
        (has_count || (module.is_repeated(block) && pick.kind() == Kind::Index)).then_some(Self {
            pick,
            read,
            has_count,
        })
    }

    fn code(&self, address: &Address) -> String {
        let name = self.read.name();
        if self.has_count {
            format!("{address}[*].{name}")
        } else {
            format!("{{ for key, instance in {address} : key => instance.{name} }}")
        }
    }

    /// Whether the reader takes the column as it is.
    fn is_whole(&self) -> bool {
        self.pick.kind().is_splat() && self.read.next_step().is_none()
    }
}
