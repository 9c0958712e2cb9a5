//! Turns a rule as written into one that can run, or says at its line why it cannot.

mod action;

use std::collections::HashMap;
use std::sync::Arc;

use regex::Regex;

use super::format::{Files, Guards, RuleFile, TextOr};
use super::functions::{self, Shapes};
use super::rule::{Guard, Needs, Rule, Selector};
use super::source::Source;
use super::{Codemod, Message};
use crate::finding::Failure;
use crate::pattern::{Hole, Path, Pattern};
use crate::syntax::{Kind, SyntaxError};
use crate::terraform::{FileKind, TOP_LEVEL_BLOCKS};
use crate::text::{self, Span};
use crate::verbs::Side;

type Checked<T> = Result<T, Failure>;

pub(super) struct Checker<'c> {
    pub source: &'c Source,
    /// Where the top-level rule starts in the source.
    pub start: usize,
    /// The names of parameters and data.
    pub given: &'c [String],
    pub shapes: &'c Shapes,
    /// The named steps that are not being expanded already.
    pub steps: Vec<(&'c String, &'c Vec<RuleFile>)>,
    pub regexes: &'c mut HashMap<String, Regex>,
    pub load: &'c dyn Fn(&str) -> Checked<Arc<Codemod>>,
}

impl Checker<'_> {
    fn at_key(&self, key: &str, message: impl Into<String>) -> Failure {
        self.source.mistake(Span::at(self.source.key(self.start, key)), message)
    }

    fn located<T>(&self, text: &str, result: Result<T, SyntaxError>) -> Checked<T> {
        result.map_err(|error| self.source.mistake_in(self.start, text, error.offset, error.message))
    }

    /// `inherited` are the holes of the rules above. A top-level rule has none.
    pub fn rule(&mut self, file: &RuleFile, inherited: Option<&[String]>) -> Checked<Rule> {
        self.placement(file, inherited.is_some())?;
        let mut bound = inherited.unwrap_or(self.given).to_vec();
        let paths = file.r#in.iter().chain(file.elsewhere.iter());
        let scopes = paths.map(|text| self.located(text, Path::parse(text))).collect::<Checked<Vec<_>>>()?;
        let is_at_top =
            matches!(file.files, None | Some(Files::Terraform)) && (inherited.is_none() || !file.elsewhere.is_empty());
        for text in file.r#in.iter().chain(file.elsewhere.iter()).filter(|_| is_at_top) {
            self.located(text, top_level(text))?;
        }
        bound.extend(common(scopes.iter().map(|path| path.holes().collect())));
        let selector = self.selector(file, &mut bound)?;
        let each = file.each.as_ref().map(|text| self.condition(text, &bound)).transpose()?;
        bound.extend(each.as_ref().map(|_| "each".to_owned()));
        let lets = self.lets(file, &mut bound)?;
        Ok(Rule {
            files: match file.files.unwrap_or_default() {
                Files::Terraform => FileKind::Configuration,
                Files::Tfvars => FileKind::Variables,
                Files::Terragrunt => FileKind::Terragrunt,
            },
            starts_at_module: !file.elsewhere.is_empty(),
            wheres: self.guards(&file.r#where, &bound)?,
            requires: self.guards(&file.require, &bound)?,
            assumes: self.guards(&file.assume, &bound)?,
            action: self.action(file, &selector, &bound)?,
            then: self.following(file, &bound)?,
            is_optional: file.optional,
            message: file.message.as_ref().map(|text| self.message(text, &bound)).transpose()?,
            note: file.note.as_ref().map(|text| self.message(text, &bound)).transpose()?,
            holds: file.holds,
            announces: file.announces,
            scopes,
            selector,
            each,
            lets,
        })
    }

    fn following(&mut self, file: &RuleFile, bound: &[String]) -> Checked<Vec<Rule>> {
        let mut rules = Vec::new();
        if let Some(name) = &file.steps {
            let position = self.steps.iter().position(|(known, _)| *known == name);
            let missing = || {
                self.source.mistake_in(
                    self.start,
                    name,
                    0,
                    format!("`[steps]` has no `{name}`, or it comes to use itself"),
                )
            };
            let (steps, start) = (self.steps.remove(position.ok_or_else(missing)?), self.start);
            self.start = self.source.key(0, &format!("steps.{name}"));
            rules = steps.1.iter().map(|step| self.rule(step, Some(bound))).collect::<Checked<_>>()?;
            self.steps.push(steps);
            self.start = start;
        }
        for next in file.then.iter() {
            rules.push(self.rule(next, Some(bound))?);
        }
        Ok(rules)
    }

    /// Keys that make sense in one place only.
    fn placement(&self, file: &RuleFile, is_inner: bool) -> Checked<()> {
        let selects = !(file.r#in.is_empty() && file.find.is_empty() && file.then.is_empty());
        let misplaced = [
            ("files", is_inner && file.files.is_some(), "is for a top-level rule"),
            ("holds", is_inner && file.holds, "is for a top-level rule"),
            ("table", file.table.is_some(), "is for a top-level rule without `in` or `find`"),
            ("optional", !is_inner && file.optional, "is for a `then` rule"),
            (
                "elsewhere",
                !(file.elsewhere.is_empty() || (is_inner && file.r#in.is_empty())),
                "is for a `then` rule without `in`",
            ),
            ("with", file.r#use.is_none() && !file.with.is_empty(), "goes with `use`"),
            (
                "use",
                file.r#use.is_some() && !is_inner && selects,
                "stands alone in a top-level rule; put it under `then`",
            ),
        ];
        misplaced
            .into_iter()
            .find(|(_, is_wrong, _)| *is_wrong)
            .map_or(Ok(()), |(key, _, why)| Err(self.at_key(key, format!("`{key}` {why}"))))
    }

    fn selector(&self, file: &RuleFile, bound: &mut Vec<String>) -> Checked<Selector> {
        let mut selectors = Vec::new();
        if !file.find.is_empty() {
            let pattern = |text: &String| {
                let one = |pattern: Pattern| match pattern.root().children().count() {
                    1 => Ok(pattern),
                    _ => Err(SyntaxError::new(0, "`find` takes one expression or one item")),
                };
                self.located(text, Pattern::parse(text).and_then(one))
            };
            let patterns = file.find.iter().map(pattern).collect::<Checked<Vec<_>>>()?;
            bound.extend(common(patterns.iter().map(|pattern| pattern.holes().map(|(_, hole)| hole.name()).collect())));
            selectors.push(("find", Selector::Find(patterns)));
        }
        for (key, text, side) in [
            ("item", &file.item, Side::Both),
            ("argument", &file.argument, Side::Argument),
            ("reads", &file.reads, Side::Reads),
        ] {
            if let Some(text) = text {
                selectors.push((key, Selector::Item(self.path(text, bound)?, side)));
            }
        }
        selectors.extend(file.respell.map(|spelling| ("respell", Selector::Spelling(spelling))));
        match &selectors[..] {
            [(one, _), (other, _), ..] => {
                Err(self.at_key(other, format!("a rule selects in one way, and this has `{one}` and `{other}`")))
            }
            _ => Ok(selectors.pop().map_or(Selector::Scope, |(_, selector)| selector)),
        }
    }

    /// The lets in an order in which each needs only earlier ones.
    fn lets(&mut self, file: &RuleFile, bound: &mut Vec<String>) -> Checked<Vec<(String, Pattern)>> {
        let (mut open, mut lets): (Vec<_>, _) = (file.r#let.iter().collect(), Vec::new());
        while !open.is_empty() {
            let is_ready = |text: &str| {
                Pattern::expression(text).is_ok_and(|pattern| {
                    pattern
                        .holes()
                        .all(|(_, hole)| hole.name() == Hole::WILDCARD || bound.iter().any(|name| name == hole.name()))
                })
            };
            let (name, text) = open.remove(open.iter().position(|(_, text)| is_ready(text)).unwrap_or(0));
            if bound.contains(name) {
                return Err(self.at_key(name, format!("`${name}` is bound already")));
            }
            lets.push((name.clone(), self.condition(text, bound)?));
            bound.push(name.clone());
        }
        Ok(lets)
    }

    fn guards(&mut self, guards: &Guards, bound: &[String]) -> Checked<Vec<Guard>> {
        let guard = |guard: &TextOr<super::format::GuardFile>| {
            let (condition, otherwise) = match guard {
                TextOr::Text(text) => (self.condition(text, bound)?, None),
                TextOr::Table(table) => {
                    (self.condition(&table.that, bound)?, Some(self.message(&table.r#else, bound)?))
                }
            };
            if matches!(condition.node().kind(), Kind::String | Kind::Number | Kind::Null | Kind::List | Kind::Object) {
                return self
                    .located(condition.root().text(), Err(SyntaxError::new(0, "a guard must be true or false")));
            }
            let calls = condition
                .root()
                .descendants()
                .filter(|node| matches!(node.kind(), Kind::Call { .. }))
                .map(|call| functions::needs(call.name()));
            let needs = calls
                .chain(unbound(&condition, self.given).is_err().then_some(Needs::Site))
                .max()
                .unwrap_or(Needs::Run);
            Ok(Guard { condition, otherwise, needs })
        };
        guards.iter().map(guard).collect()
    }

    fn condition(&mut self, text: &str, bound: &[String]) -> Checked<Pattern> {
        let checked = Pattern::expression(text).and_then(|pattern| self.computable(&pattern, bound).map(|()| pattern));
        self.located(text, checked)
    }

    fn computable(&mut self, pattern: &Pattern, bound: &[String]) -> Result<(), SyntaxError> {
        functions::check(pattern.node(), self.shapes, self.regexes, &|node| match Hole::of(node) {
            Some(hole) => check_hole(hole.name(), node.span().start, bound),
            None => Ok(()),
        })
    }

    fn message(&mut self, text: &str, bound: &[String]) -> Checked<Message> {
        let message = self.located(text, Message::parse(text))?;
        for (offset, expression) in message.expressions() {
            let checked = self
                .computable(expression, bound)
                .map_err(|error| SyntaxError::new(offset + error.offset, error.message));
            self.located(text, checked)?;
        }
        Ok(message)
    }

    /// A template, which must be an expression or must not, if `is_expression` says.
    fn template(&self, text: &str, bound: &[String], is_expression: Option<bool>) -> Checked<Pattern> {
        let check = |pattern: Pattern| match is_expression.filter(|wanted| *wanted != pattern.is_expression()) {
            Some(true) => Err(SyntaxError::new(0, "this must be an expression")),
            Some(false) => Err(SyntaxError::new(0, "this must be attributes or blocks, not an expression")),
            None => unbound(&pattern, bound).and_then(|()| functions::check_template(pattern.root())).map(|()| pattern),
        };
        self.located(text, Pattern::parse(text).and_then(check))
    }

    fn path(&self, text: &str, bound: &[String]) -> Checked<Path> {
        let check = |path: Path| {
            let holes =
                path.holes().try_for_each(|hole| check_hole(hole, text.find(&format!("${hole}")).unwrap_or(0), bound));
            holes.map(|()| path)
        };
        self.located(text, Path::parse(text).and_then(check))
    }
}

/// The holes that every alternative binds.
fn common<'p>(alternatives: impl Iterator<Item = Vec<&'p str>>) -> Vec<String> {
    let shared = alternatives.reduce(|all, next| all.into_iter().filter(|hole| next.contains(hole)).collect());
    shared.unwrap_or_default().into_iter().filter(|hole| *hole != Hole::WILDCARD).map(str::to_owned).collect()
}

fn check_hole(name: &str, offset: usize, bound: &[String]) -> Result<(), SyntaxError> {
    if bound.iter().any(|hole| hole == name) {
        return Ok(());
    }
    let hint = text::suggestion(&format!("${name}"), bound.iter().map(|hole| format!("${hole}")));
    Err(SyntaxError::new(offset, format!("`${name}` is not bound by `in`, `find`, `let` or a parameter{hint}")))
}

fn unbound(pattern: &Pattern, bound: &[String]) -> Result<(), SyntaxError> {
    pattern.holes().try_for_each(|(node, hole)| check_hole(hole.name(), node.span().start, bound))
}

fn top_level(path: &str) -> Result<(), SyntaxError> {
    let first = path.split('.').next().unwrap_or_default();
    if first.starts_with('$') || TOP_LEVEL_BLOCKS.contains(&first) {
        return Ok(());
    }
    let hint = Some(text::suggestion(first, TOP_LEVEL_BLOCKS)).filter(|hint| !hint.is_empty());
    let hint = hint.unwrap_or_else(|| "; a resource's path is `resource.TYPE.NAME`".to_owned());
    Err(SyntaxError::new(0, format!("Terraform has no `{first}` block{hint}")))
}
