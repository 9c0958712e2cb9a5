//! Turns a rule as written into one that can run, or says at its line why it cannot.

mod action;
mod argument;
mod placement;

use std::collections::HashMap;
use std::sync::Arc;

use regex::Regex;

use super::format::{Files, GuardFile, Guards, RuleFile};
use super::functions::{self, Shapes};
use super::rule::{Guard, Needs, Rule, Selector, Steps};
use super::source::Source;
use super::written::{At, Many, Text, TextOr};
use super::{Codemod, Message};
use crate::finding::Failure;
use crate::pattern::{Hole, Path, Pattern};
use crate::syntax::{Kind, SyntaxError};
use crate::terraform::{FileKind, TOP_LEVEL_BLOCKS};
use crate::text::{self, Span};
use crate::verbs::Side;

type Checked<T> = Result<T, Failure>;

/// What a template must be.
#[derive(Clone, Copy)]
enum Expected {
    Expression,
    Items,
    Either,
}

/// Where a rule is written.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    /// Under `then` or `[steps]`.
    Inner,
}

pub(super) struct Checker<'c> {
    pub source: &'c Source,
    /// The rule that is being checked.
    pub table: Span,
    /// The names of parameters and data.
    pub given: &'c [String],
    pub shapes: &'c Shapes,
    /// The named steps that are not being expanded already.
    pub steps: Vec<(&'c String, &'c Vec<At<RuleFile>>)>,
    pub regexes: &'c mut HashMap<String, Regex>,
    pub load: &'c dyn Fn(&str) -> Checked<Arc<Codemod>>,
}

impl Checker<'_> {
    fn at_key(&self, key: &str, message: impl Into<String>) -> Failure {
        self.source.mistake_at_key(self.table, &[key], message)
    }

    fn located<T>(&self, text: &Text, result: Result<T, SyntaxError>) -> Checked<T> {
        result.map_err(|error| self.source.mistake_in(text, error.offset, error.message))
    }

    /// `inherited` are the holes of the rules above. A top-level rule has none.
    pub fn rule(&mut self, file: &At<RuleFile>, inherited: Option<&[String]>) -> Checked<Rule> {
        let outer = std::mem::replace(&mut self.table, file.span);
        let rule = self.current_rule(file, inherited);
        self.table = outer;
        rule
    }

    fn current_rule(&mut self, file: &RuleFile, inherited: Option<&[String]>) -> Checked<Rule> {
        let level = if inherited.is_some() { Level::Inner } else { Level::Top };
        self.check_placement(file, level)?;
        let mut bound = inherited.unwrap_or(self.given).to_vec();
        let scopes = self.scopes(file, level)?;
        bound.extend(common(scopes.iter().map(|path| path.holes().collect())));
        let selector = self.selector(file, &mut bound)?;
        let each = file.each.as_ref().map(|text| self.condition(text, &bound)).transpose()?;
        if each.is_some() {
            bound.push("each".to_owned());
        }
        let mut lets = self.lets(file, &mut bound)?;
        lets.extend(self.comment_text(file, &bound)?);
        let rule = Rule {
            offset: self.table.start,
            files: match file.files.unwrap_or_default() {
                Files::Terraform => FileKind::Configuration,
                Files::Tfvars => FileKind::Variables,
                Files::Terragrunt => FileKind::Terragrunt,
                Files::Tests => FileKind::Test,
                Files::Stacks => FileKind::Stack,
            },
            starts_at_module: !file.elsewhere.is_empty(),
            wheres: self.guards(&file.r#where, &bound)?,
            requires: self.guards(&file.require, &bound)?,
            assumes: self.guards(&file.assume, &bound)?,
            always_assumes: file.r#unsafe.as_ref().map(|text| self.message(text, &bound)).transpose()?,
            action: self.action(file, &selector, &bound)?,
            steps: self.named_steps(file, &bound)?,
            first: self.inner_rules(&file.first, &bound)?,
            then: self.inner_rules(&file.then, &bound)?,
            is_optional: file.optional,
            message: file.message.as_ref().map(|text| self.message(text, &bound)).transpose()?,
            note: file.note.as_ref().map(|text| self.message(text, &bound)).transpose()?,
            holds: file.holds,
            announces: file.announces,
            is_once: file.once,
            scopes,
            selector,
            each,
            lets,
        };
        if level == Level::Top {
            self.check_top_level(file, &rule)?;
        }
        Ok(rule)
    }

    /// The paths of `in` and `elsewhere`.
    fn scopes(&self, file: &RuleFile, level: Level) -> Checked<Vec<Path>> {
        let texts = || file.r#in.iter().chain(file.elsewhere.iter());
        let scopes = texts().map(|text| self.located(text, Path::parse(text))).collect::<Checked<Vec<_>>>()?;
        let starts_at_module = level == Level::Top || !file.elsewhere.is_empty();
        if starts_at_module && matches!(file.files, None | Some(Files::Terraform)) {
            for text in texts() {
                self.located(text, check_top_level_block(text))?;
            }
        }
        Ok(scopes)
    }

    /// The rules that `steps` names. Their list is out of sight meanwhile, so that it cannot use itself.
    fn named_steps(&mut self, file: &RuleFile, bound: &[String]) -> Checked<Steps> {
        let Some(name) = &file.steps else { return Ok(Steps::default()) };
        let Some(position) = self.steps.iter().position(|(known, _)| **known == name.value) else {
            let hint = text::suggestion(name, self.steps.iter().map(|(known, _)| known));
            let message = format!("`[steps]` has no `{}`, or it comes to use itself{hint}", name.value);
            return Err(self.source.mistake_in(name, 0, message));
        };
        // Beside `use`, the arguments are that codemod's.
        let arguments = if file.r#use.is_none() { self.step_arguments(&file.with, bound)? } else { Vec::new() };
        let mut bound = bound.to_vec();
        bound.extend(arguments.iter().map(|(name, _)| name.clone()));
        let (key, steps) = self.steps.remove(position);
        let rules = steps.iter().map(|step| self.rule(step, Some(&bound))).collect::<Checked<_>>()?;
        self.steps.push((key, steps));
        Ok(Steps { arguments, rules })
    }

    fn inner_rules(&mut self, files: &Many<RuleFile>, bound: &[String]) -> Checked<Vec<Rule>> {
        files.iter().map(|file| self.rule(file, Some(bound))).collect()
    }

    fn selector(&self, file: &RuleFile, bound: &mut Vec<String>) -> Checked<Selector> {
        let mut selectors = Vec::new();
        if !file.find.is_empty() {
            let patterns = file.find.iter().map(|text| self.find_pattern(text)).collect::<Checked<Vec<_>>>()?;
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
        if let Some(spelling) = file.respell.filter(|_| file.find.is_empty()) {
            selectors.push(("respell", Selector::Spelling(spelling)));
        }
        if file.unused {
            selectors.push(("unused", Selector::Unused));
        }
        match &selectors[..] {
            [(one, _), (other, _), ..] => {
                Err(self.at_key(other, format!("a rule selects in one way, and this has `{one}` and `{other}`")))
            }
            _ => Ok(selectors.pop().map_or(Selector::Scope, |(_, selector)| selector)),
        }
    }

    fn find_pattern(&self, text: &Text) -> Checked<Pattern> {
        let pattern = self.located(text, Pattern::parse(text))?;
        if pattern.root().children().count() != 1 {
            return Err(self.source.mistake_in(text, 0, "`find` takes one expression or one item"));
        }
        Ok(pattern)
    }

    /// The lets in an order in which each needs only earlier ones.
    fn lets(&mut self, file: &RuleFile, bound: &mut Vec<String>) -> Checked<Vec<(String, Pattern)>> {
        let mut open: Vec<_> = file.r#let.iter().collect();
        let mut lets = Vec::new();
        while !open.is_empty() {
            let is_ready = |text: &str| {
                Pattern::expression(text).is_ok_and(|pattern| {
                    pattern
                        .holes()
                        .all(|(_, hole)| hole.name() == Hole::WILDCARD || bound.iter().any(|name| name == hole.name()))
                })
            };
            // If none is ready, checking the first says what is wrong with it.
            let (name, text) = open.remove(open.iter().position(|(_, text)| is_ready(text)).unwrap_or(0));
            if bound.contains(name) {
                return Err(self.source.mistake(text.span, format!("`${name}` is bound already; choose another name")));
            }
            lets.push((name.clone(), self.condition(text, bound)?));
            bound.push(name.clone());
        }
        Ok(lets)
    }

    fn guards(&mut self, guards: &Guards, bound: &[String]) -> Checked<Vec<Guard>> {
        guards.iter().map(|guard| self.guard(guard, bound)).collect()
    }

    fn guard(&mut self, written: &At<TextOr<GuardFile>>, bound: &[String]) -> Checked<Guard> {
        let (text, otherwise) = match &written.value {
            TextOr::Text(text) => (&written.with(text.clone()), None),
            TextOr::Table(table) => (&table.that, Some(&table.r#else)),
        };
        let condition = self.condition(text, bound)?;
        let otherwise = otherwise.map(|text| self.message(text, bound)).transpose()?;
        let kind = condition.node().kind();
        if matches!(kind, Kind::For { .. }) {
            return Err(self.source.mistake_in(text, 0, "this is a list; put it inside `anytrue` or `alltrue`"));
        }
        if matches!(kind, Kind::String | Kind::Number | Kind::Null | Kind::List | Kind::Object) {
            return Err(self.source.mistake_in(text, 0, "a guard must be true or false"));
        }
        // Any hole but a parameter or data may differ from one site to the next.
        let mut needs = if check_holes(&condition, self.given).is_ok() { Needs::Run } else { Needs::Site };
        for node in condition.root().descendants() {
            if let Some(call) = node.as_call() {
                needs = needs.max(functions::needs(call.name));
            } else if node.as_for().is_some() {
                needs = Needs::Site;
            }
        }
        Ok(Guard { condition, otherwise, needs })
    }

    fn condition(&mut self, text: &Text, bound: &[String]) -> Checked<Pattern> {
        let pattern = self.located(text, Pattern::expression(text))?;
        let checked = self.computable(&pattern, bound);
        self.located(text, checked)?;
        Ok(pattern)
    }

    fn computable(&mut self, pattern: &Pattern, bound: &[String]) -> Result<(), SyntaxError> {
        functions::check(pattern.node(), self.shapes, self.regexes, &|node| match Hole::of(node) {
            Some(hole) => check_hole(hole.name(), node.span().start, bound),
            None => Ok(()),
        })
    }

    fn message(&mut self, text: &Text, bound: &[String]) -> Checked<Message> {
        let message = self.located(text, Message::parse(text))?;
        for (offset, expression) in message.expressions() {
            let checked = self
                .computable(expression, bound)
                .map_err(|error| SyntaxError::new(offset + error.offset, error.message));
            self.located(text, checked)?;
        }
        Ok(message)
    }

    fn template(&self, text: &Text, bound: &[String], expected: Expected) -> Checked<Pattern> {
        let pattern = self.located(text, Pattern::parse(text))?;
        self.located(text, check_form(&pattern, expected))?;
        self.located(text, check_holes(&pattern, bound))?;
        self.located(text, functions::check_template(pattern.root()))?;
        Ok(pattern)
    }

    fn path(&self, text: &Text, bound: &[String]) -> Checked<Path> {
        let path = self.located(text, Path::parse(text))?;
        for hole in path.holes() {
            let offset = text.find(&format!("${hole}")).unwrap_or(0);
            self.located(text, check_hole(hole, offset, bound))?;
        }
        Ok(path)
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

fn check_form(template: &Pattern, expected: Expected) -> Result<(), SyntaxError> {
    match expected {
        Expected::Expression if !template.is_expression() => Err(SyntaxError::new(0, "this must be an expression")),
        Expected::Items if template.is_expression() => {
            Err(SyntaxError::new(0, "this must be attributes or blocks, not an expression"))
        }
        _ => Ok(()),
    }
}

fn check_holes(pattern: &Pattern, bound: &[String]) -> Result<(), SyntaxError> {
    pattern.holes().try_for_each(|(node, hole)| check_hole(hole.name(), node.span().start, bound))
}

fn check_top_level_block(path: &str) -> Result<(), SyntaxError> {
    let first = path.split('.').next().unwrap_or_default();
    if first.starts_with('$') || TOP_LEVEL_BLOCKS.contains(&first) {
        return Ok(());
    }
    let mut hint = text::suggestion(first, TOP_LEVEL_BLOCKS);
    if hint.is_empty() {
        hint.push_str("; a resource's path is `resource.TYPE.NAME`");
    }
    Err(SyntaxError::new(0, format!("Terraform has no `{first}` block{hint}")))
}
