//! What a rule works out at a site, noted for `--why`.

use std::cell::{Cell, RefCell};

use crate::codemod::Context;
use crate::codemod::rule::{Guard, Rule};
use crate::finding::TraceLine;
use crate::pattern::Holes;
use crate::syntax::{Kind, Node};

#[derive(Default)]
pub(super) struct Trace {
    lines: RefCell<Vec<TraceLine>>,
    depth: Cell<usize>,
    /// The holes that have been shown, with their values. Later rules inherit them, and need not repeat them.
    shown: RefCell<Vec<String>>,
}

impl Trace {
    pub fn say(&self, text: String) {
        self.lines.borrow_mut().push(TraceLine { depth: self.depth.get(), text });
    }

    pub fn indent(&self) {
        self.depth.set(self.depth.get() + 1);
    }

    pub fn outdent(&self) {
        self.depth.set(self.depth.get().saturating_sub(1));
    }

    pub fn take(&self) -> Vec<TraceLine> {
        self.shown.take();
        self.lines.take()
    }

    /// Notes the holes, and what every guard gives, also those after one that decides.
    pub fn guards<'a>(&self, rule: &'a Rule, holes: &Holes<'a>, context: &Context<'_, 'a>) {
        for name in holes.names().chain(rule.lets.iter().map(|(name, _)| name.as_str())) {
            let line = format!("${name} is {}", context.shown_hole(name));
            if crate::syntax::is_identifier(name) && !self.shown.borrow().contains(&line) {
                self.shown.borrow_mut().push(line.clone());
                self.say(line);
            }
        }
        for (key, guards) in [("where", &rule.wheres), ("require", &rule.requires), ("assume", &rule.assumes)] {
            for guard in guards {
                self.guard(key, guard, context);
            }
        }
    }

    fn guard<'a>(&self, key: &str, guard: &'a Guard, context: &Context<'_, 'a>) {
        let condition = guard.condition.node();
        let truth = context.truth(condition);
        let answer = truth.map_or("unknown".to_owned(), |truth| truth.to_string());
        self.say(format!("{key} {}: {answer}", on_one_line(condition)));
        if truth == Some(true) {
            return;
        }
        self.indent();
        for call in condition.descendants().filter(|node| *node != condition && is_worth_showing(*node)) {
            self.say(format!("{} is {}", on_one_line(call), context.shown(call)));
        }
        self.outdent();
    }
}

/// Whether a part of a condition is a call that has one value. Inside a `for` it has one for each element, and inside
/// the pattern of `like` none.
fn is_worth_showing(node: Node<'_>) -> bool {
    let hides = |outer: Node<'_>| match outer.as_for() {
        Some(each) => !each.collection.contains(node),
        None => outer.function() == Some("like") && outer.arguments().last().is_some_and(|last| last.contains(node)),
    };
    matches!(node.kind(), Kind::Call { .. } | Kind::For { .. }) && !node.ancestors().skip(1).any(hides)
}

fn on_one_line(code: Node<'_>) -> String {
    code.text().split_whitespace().collect::<Vec<_>>().join(" ")
}
