//! The keys that a file, or a section of it, sets for all its rules.

use std::collections::BTreeMap;

use super::format::{CodemodFile, Guards, RuleFile};
use super::source::Source;
use super::written::{At, Many, Text};
use crate::finding::Failure;

const KEYS: [&str; 6] = ["section", "in", "let", "where", "require", "assume"];

struct Shared<'f> {
    scopes: &'f Many<String>,
    lets: &'f BTreeMap<String, Text>,
    wheres: &'f Guards,
    requires: &'f Guards,
    assumes: &'f Guards,
}

/// The top-level rules, each as if it had the shared keys itself.
pub(super) fn complete_rules(file: &CodemodFile, source: &Source) -> Result<Vec<At<RuleFile>>, Failure> {
    let CodemodFile { r#in: scopes, r#let: lets, r#where: wheres, require: requires, assume: assumes, .. } = file;
    let whole_file = Shared { scopes, lets, wheres, requires, assumes };
    let sections: Vec<_> = file.rule.iter().filter(|rule| rule.section).map(|rule| rule.span).collect();
    source.check_keys(&sections, &KEYS, "is not for a `section`; write it in a rule below")?;
    let mut section = None;
    let mut rules = Vec::new();
    for written in &file.rule {
        if written.section {
            let RuleFile { r#in: scopes, r#let: lets, r#where: wheres, require: requires, assume: assumes, .. } =
                &written.value;
            section = Some(Shared { scopes, lets, wheres, requires, assumes });
            continue;
        }
        if written.r#use.is_some() {
            section = None;
        }
        let mut rule = written.clone();
        for shared in section.iter().chain([&whole_file]) {
            shared.add_to(&mut rule.value);
        }
        rules.push(rule);
    }
    Ok(rules)
}

impl Shared<'_> {
    fn add_to(&self, rule: &mut RuleFile) {
        if rule.r#in.is_empty() && rule.table.is_none() && rule.r#use.is_none() {
            rule.r#in = self.scopes.clone();
        }
        for (name, expression) in self.lets {
            rule.r#let.entry(name.clone()).or_insert_with(|| expression.clone());
        }
        rule.r#where = rule.r#where.and(self.wheres);
        rule.require = rule.require.and(self.requires);
        rule.assume = rule.assume.and(self.assumes);
    }
}
