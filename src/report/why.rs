//! The answer to `--why`: what each rule made of one line.

use super::style::{BOLD, PLAIN, Page};
use super::{Run, count, findings};
use crate::finding::{Explanation, Reach, TraceLine};

/// How many rules are named that select nothing. A recipe has hundreds.
const IDLE_RULES: usize = 5;

pub(crate) fn render(page: &mut Page, run: &Run) {
    let mut in_block = Vec::new();
    let mut elsewhere = Vec::new();
    for Explanation { codemod, rule, reach } in &run.outcome.explanations {
        let Reach::Selected { place, trace, finding } = reach else {
            if matches!(reach, Reach::InBlock) {
                in_block.push(rule)
            } else {
                elsewhere.push(rule)
            }
            continue;
        };
        let shown = format!("{}:{}", run.shown(&place.path), place.position.line);
        page.line(BOLD, &format!("{codemod}: the rule at {rule} selects {shown}"));
        for TraceLine { depth, text } in trace {
            page.line(PLAIN, &format!("{}{text}", "  ".repeat(depth + 1)));
        }
        match finding {
            Some(finding) => findings::one(page.blank(), run, finding),
            None => {
                page.line(PLAIN, "  So it changes nothing here, and reports nothing.").blank();
            }
        }
    }
    idle(
        page,
        &in_block,
        "`in` fits this block, but `find`, `item`, `argument`, `reads` or `each` selects nothing here",
    );
    idle(page, &elsewhere, "`files`, `in` or `find` does not fit this place");
}

fn idle(page: &mut Page, rules: &[&String], cause: &str) {
    if rules.is_empty() {
        return;
    }
    page.line(BOLD, &format!("For {}, {cause}:", count(rules.len(), "rule")));
    for rule in rules.iter().take(IDLE_RULES) {
        page.line(PLAIN, &format!("  {rule}"));
    }
    if rules.len() > IDLE_RULES {
        page.line(PLAIN, &format!("  and {} more", rules.len() - IDLE_RULES));
    }
}
