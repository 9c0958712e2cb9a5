//! Carries values over a module call, by the variables and outputs that the called module has or is given.

use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Node, Slot, edit};
use crate::terraform::flow::{self, Conversion, Mark, Marked};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind, Call, Module, RESERVED_VARIABLES, UsageKind, block, position, usages};
use crate::verbs::builder::Edits;
use crate::verbs::ensure::ensure_text;
use crate::verbs::placement::place;
use crate::verbs::{FixBuilder, replace};

/// Functions that give another result each time, so that a copy of the call is another value.
const IMPURE: [&str; 3] = ["bcrypt", "timestamp", "uuid"];

/// The call that a block crosses. Its nodes are looked up afresh, since every step edits them.
pub(super) struct Border<'a> {
    pub parent: Module<'a>,
    pub child: Module<'a>,
    pub name: String,
}

/// A value that is wanted on the other side of the border.
pub(super) struct Parcel<'a> {
    /// The code that gives it on this side.
    pub code: String,
    /// The same value as it is written today, from which its marks and its type are known.
    pub source: Node<'a>,
    pub module: Module<'a>,
    /// The name for a new variable or output.
    pub name: String,
}

impl<'a> Parcel<'a> {
    pub fn of(module: Module<'a>, source: Node<'a>, name: &str) -> Self {
        Self { code: source.text().to_owned(), source, module, name: name.to_owned() }
    }

    /// The settings without which a variable or an output would reject the value, or would hide that it is a secret.
    fn settings(&self, fix: &mut FixBuilder<'a>) -> String {
        let mut settings = String::new();
        if self.source.text() == self.code && self.module.marked(self.source, Mark::Sensitive) == Marked::Always {
            settings += "sensitive = true\n";
        }
        let ephemeral = self.module.marked(self.source, Mark::Ephemeral);
        if ephemeral == Marked::Possibly {
            // A variable or an output is ephemeral as a whole, or not at all.
            fix.assume(reason!(
                "all of `",
                self.source.text(),
                "` at ",
                self.source,
                " may be ephemeral, though perhaps only a part is now"
            ));
        }
        if ephemeral >= Marked::Possibly {
            settings += "ephemeral = true\n";
        }
        settings
    }

    fn is(&self, written: Node<'a>) -> bool {
        self.module.overlay.fragment(&self.code).is_some_and(|own| pattern::same(own, written))
    }
}

impl<'a> Border<'a> {
    pub fn call(&self) -> Result<Call<'a>, Refusal> {
        self.parent.call_named(&self.name).ok_or_else(|| reason!("module.", self.name, " is gone"))
    }

    /// The child's expression for a value of the parent, which is passed to it if it is not yet.
    pub fn send_down(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<Code, Refusal> {
        let call = self.call()?;
        for argument in self.parent.parts(call.block).into_iter().flat_map(block::items) {
            if let Some(received) = call.received(argument.name())
                && call.argument(argument.name()) == Some(received.value)
                && parcel.is(received.value)
                && received.conversion == Conversion::Unchanged
                && self.added_marks(received.variable.block, self.parent, received.value).is_empty()
            {
                return Ok(Code::term(format!("var.{}", argument.name())));
            }
        }
        let name = self.free_name(fix, AddressKind::Variable, &parcel.name);
        let mut body = parcel.settings(fix);
        if let Some(used) = Reference::exactly(parcel.source).filter(|used| used.address.kind == AddressKind::Variable)
            && let Some(written) = self.parent.variable(&used.address.name).and_then(|own| own.written_type())
            && !written.document().is_json()
        {
            body = format!("type = {}\n{body}", written.text());
        }
        if let Some(run) = self.child.test_blocks().into_iter().find(|block| block.name() == "run") {
            fix.assume(reason!("you give the new variable `{name}` a value for the test at ", run));
        }
        ensure_text(fix, self.parent, call.block, &format!("{name} = {}", parcel.code))?;
        let newline = if body.is_empty() { "" } else { "\n" };
        place(fix, self.child, "variable", &format!("variable \"{name}\" {{{newline}{body}}}"), None)?;
        Ok(Code::term(format!("var.{name}")))
    }

    /// The parent's expression for a value of the child, which gets an output if it has none.
    pub fn send_up(&self, fix: &mut FixBuilder<'a>, parcel: &Parcel<'a>) -> Result<Code, Refusal> {
        let gives_it = |output: &Node<'a>| {
            self.plain_value(*output)
                .is_some_and(|value| parcel.is(value) && self.added_marks(*output, self.child, value).is_empty())
        };
        let name = match self.child.blocks("output").find(gives_it) {
            Some(output) => output.label(0).to_owned(),
            None => {
                let name = self.free_name(fix, AddressKind::Output, &parcel.name);
                fix.assume_outputs_may_change(self.child, &name);
                let text = format!("output \"{name}\" {{\nvalue = {}\n{}}}", parcel.code, parcel.settings(fix));
                place(fix, self.child, "output", &text, None)?;
                name
            }
        };
        Ok(Code::term(format!("module.{}.{name}", self.name)))
    }

    /// What `module.CHILD.NAME` is in the child's terms, if that can be said without the output.
    pub fn output_value(&self, name: &str) -> Option<Code> {
        let output = self.child.output(name)?;
        let value = self.plain_value(output).filter(|value| can_be_copied(*value))?;
        with_marks(Code::of(value), &self.added_marks(output, self.child, value))
    }

    /// What a variable of the child is in the parent's terms, if that can be said without the variable.
    pub fn variable_value(&self, name: &str) -> Option<Code> {
        let received = self.call().ok()?.received(name).filter(|received| can_be_copied(received.value))?;
        let marks = self.added_marks(received.variable.block, self.parent, received.value);
        with_marks(received.conversion.apply(Code::of(received.value))?, &marks)
    }

    /// Deletes a variable that nothing in the child reads any more, with its argument.
    pub fn drop_unused_variable(&self, fix: &mut FixBuilder<'a>, address: &Address) -> Result<(), Refusal> {
        let found = usages(self.child, address);
        if found.any(|usage| !matches!(usage.kind, UsageKind::Argument)) != Some(false) {
            return Ok(());
        }
        let arguments = fix.assume_complete(found).into_iter().map(|usage| usage.node);
        let items: Vec<_> = self.child.declarations(address).into_iter().chain(arguments).collect();
        // What people wrote of it, and what they had it check, is theirs to delete.
        if items.iter().any(|item| {
            has_comment(*item) || item.document().is_json() || block::named(*item, "validation").next().is_some()
        }) {
            return Ok(());
        }
        let mut edits = Edits::default();
        edits.remove(&items, edit::delete);
        fix.apply(edits)
    }

    /// Lets the parent read `code` itself, where an output does nothing but hand `value` up. Returns whether it could.
    pub fn inline_output(&self, fix: &mut FixBuilder<'a>, value: Node<'a>, code: &str) -> Result<bool, Refusal> {
        let value = fix.fresh(value)?;
        let output = value.top();
        let Some(address) = Address::of(output).filter(|address| address.kind == AddressKind::Output) else {
            return Ok(false);
        };
        if self.plain_value(output) != Some(value)
            || has_comment(output)
            || !flow::whole_uses(self.child, &address.name).is_empty()
            || !self.added_marks(output, self.child, value).is_empty()
        {
            return Ok(false);
        }
        let found = usages(self.child, &address);
        if found.any(|usage| !usage.is_plain_output_read() || usage.node.document().is_json()) != Some(false) {
            return Ok(false);
        }
        // `depends_on` can name an output, but no attribute of a resource.
        let is_waited_for = found.any(|usage| !position(usage.node).is_value()) != Some(false);
        if is_waited_for && Address::parse(code).is_none() {
            return Ok(false);
        }
        let mut edits = Edits::default();
        edits.remove(&[output], edit::delete);
        for usage in fix.assume_complete(found) {
            let code = replace::shielded(self.parent, Code::term(code), usage.node);
            replace::transplant(fix, &mut edits, usage.node, code)?;
        }
        fix.apply(edits)?;
        Ok(true)
    }

    /// The value of an output that has no override, and neither converts, checks nor delays it.
    fn plain_value(&self, output: Node<'a>) -> Option<Node<'a>> {
        let is_alone = self.child.declarations(&Address::of(output)?).len() == 1;
        let is_plain =
            block::items(output).all(|item| matches!(item.name(), "value" | "description" | "sensitive" | "ephemeral"));
        if is_alone && is_plain { block::attribute(output, "value") } else { None }
    }

    /// The marks that a variable or an output of the child gives to a value of `module` that may lack them.
    fn added_marks(&self, declaration: Node<'a>, module: Module<'a>, value: Node<'a>) -> Vec<Mark> {
        let adds = |mark: &Mark| {
            self.child.flag(declaration, mark.setting()) == Some(true) && module.marked(value, *mark) != Marked::Always
        };
        [Mark::Sensitive, Mark::Ephemeral].into_iter().filter(adds).collect()
    }

    /// A name that nothing declares, and that no code has in the hope of it.
    fn free_name(&self, fix: &mut FixBuilder<'a>, kind: AddressKind, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        for name in std::iter::once(wanted.to_owned()).chain(numbered) {
            let address = Address::named(kind, &name);
            if self.child.declaration(&address).is_some() || RESERVED_VARIABLES.contains(&name.as_str()) {
                continue;
            }
            let found = usages(self.child, &address);
            if found.any(|_| true) != Some(true) {
                // A module that is handed on whole, or exported, is another value with one more output.
                fix.assume_complete(found);
                return name;
            }
        }
        wanted.to_owned()
    }
}

/// `None` for a mark that no function gives.
fn with_marks(code: Code, marks: &[Mark]) -> Option<Code> {
    match marks {
        [] => Some(code),
        [Mark::Sensitive] => Some(Code::term(format!("sensitive({})", code.fit(Slot::ARGUMENT)))),
        _ => None,
    }
}

fn can_be_copied(value: Node<'_>) -> bool {
    !value.document().is_json()
        && !value.descendants().any(|node| node.function().is_some_and(|name| IMPURE.contains(&name)))
}

fn has_comment(item: Node<'_>) -> bool {
    !item.document().comments_in(edit::extent(item)).is_empty()
}
