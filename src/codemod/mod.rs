//! From TOML to a checked codemod: parameters, rules, conditions and the catalogue.

mod catalogue;
mod check;
mod context;
mod disk;
mod format;
mod functions;
mod import_ids;
mod message;
mod param;
mod program;
mod provider_facts;
mod repeat;
pub(crate) mod rule;
mod shared;
mod source;
mod state;
mod table;
mod tasks;
mod test;
mod written;

use std::collections::HashMap;
use std::sync::Arc;

use regex::Regex;

pub(crate) use catalogue::Catalogue;
pub(crate) use context::{Context, RunContext};
pub(crate) use format::{ParamType, Safety};
pub(crate) use message::Message;
pub(crate) use param::{Argument, Param};
pub(crate) use program::{Call, Chosen, Program, Request, Step};
pub(crate) use provider_facts::provider_facts;
pub(crate) use tasks::{tasks, worth_trying};
pub(crate) use test::Test;

use crate::finding::Failure;
use crate::pattern::{Path, Value};
use crate::text::{self, Span};
use check::Checker;
use format::{CodemodFile, RuleFile};
use functions::{Shape, Shapes};
use rule::{Action, Rule};
use source::Source;
use written::{At, TextOr};

pub(crate) struct Codemod {
    pub name: Arc<str>,
    /// What to give `-c` or `explain` for it: a built-in's name, or a path.
    pub reference: Arc<str>,
    pub summary: String,
    pub docs: String,
    pub safety: Safety,
    pub params: Vec<Param>,
    pub rules: Vec<Rule>,
    pub tests: Vec<Test>,
    source: Source,
    data: Vec<(String, Value<'static>)>,
    shapes: Shapes,
    /// The regular expressions of its conditions, by their text.
    regexes: HashMap<String, Regex>,
}

/// Opens another file by the name that a codemod gives it.
type Opener<'o, T> = &'o dyn Fn(&str) -> Result<T, Failure>;

impl Codemod {
    fn read(
        name: &str,
        source: &Source,
        include: Opener<'_, Source>,
        load: Opener<'_, Arc<Self>>,
    ) -> Result<Self, Failure> {
        let mut file: CodemodFile = source.read()?;
        if file.rule.is_empty() {
            return Err(source.mistake(Span::at(0), "a codemod needs at least one `[[rule]]`"));
        }
        for name in &file.include {
            let included = include(name).map_err(|failure| source.failure_to_open(name, failure))?;
            file.data.extend(included.read::<toml::Table>()?);
        }
        let mut params: Vec<_> = file.params.iter().collect();
        params.sort_by_key(|(_, param)| param.span.start);
        let param = |(name, param): (&String, &At<_>)| {
            Param::new(name, &param.value).map_err(|message| source.mistake(param.span, message))
        };
        let params = params.into_iter().map(param).collect::<Result<Vec<_>, _>>()?;
        let given: Vec<_> = file.params.keys().chain(file.data.keys()).cloned().collect();
        let shapes = shapes(&file, source)?;
        let mut regexes = HashMap::new();
        let mut rules = Vec::new();
        for rule in &shared::complete_rules(&file, source)? {
            let mut checker = Checker {
                source,
                table: rule.span,
                given: &given,
                shapes: &shapes,
                steps: file.steps.iter().collect(),
                regexes: &mut regexes,
                load,
            };
            rules.extend(rules_of(rule, &mut checker)?);
        }
        Ok(Self {
            name: name.into(),
            reference: name.into(),
            summary: file.summary,
            docs: file.docs,
            safety: file.safety,
            tests: file.test.into_iter().map(Test::from).collect(),
            data: file.data.iter().map(|(name, value)| (name.clone(), param::data(value))).collect(),
            source: source.clone(),
            params,
            rules,
            shapes,
            regexes,
        })
    }

    /// The codemod that swaps one pattern for one template.
    pub fn rewrite(pattern: &str, template: &str, guards: &[String], once: bool) -> Result<Arc<Self>, Failure> {
        // With a line for each, a mistake's line says which part has it.
        let one_line = |text: &str| serde_json::Value::from(text).to_string();
        let text = format!(
            "summary = {}\n[[rule]]\nfind = {}\nreplace = {}\nwhere = [{}]\nonce = {once}\n",
            one_line(&format!("this matches `{pattern}`")),
            one_line(pattern),
            one_line(template),
            guards.iter().map(|guard| one_line(guard)).collect::<Vec<_>>().join(", ")
        );
        Self::from_text(&text).map_err(|failure| match failure {
            Failure::At(location, message) => {
                let part = match location.position.line {
                    ..=3 => "the pattern",
                    4 => "the template",
                    _ => "the condition of --where",
                };
                Failure::General(format!("{part} is not valid: {message}"))
            }
            other => other,
        })
    }

    /// A codemod that is in no file, and so can use none.
    pub fn from_text(text: &str) -> Result<Arc<Self>, Failure> {
        let nothing = || Failure::General("a rewrite uses no other file".to_owned());
        Self::read("rewrite", &Source::new("rewrite", text), &|_| Err(nothing()), &|_| Err(nothing())).map(Arc::new)
    }

    /// The codemods that a recipe uses directly.
    pub fn members(&self) -> Vec<Arc<Self>> {
        let member = |rule: &Rule| if let Action::Use(member, _) = &rule.action { Some(member.clone()) } else { None };
        self.rules.iter().filter_map(member).collect()
    }

    /// Where one of its rules is written, such as `codemods/tags.toml:12`.
    pub fn place_of(&self, rule: &Rule) -> String {
        self.source.place(rule.offset)
    }

    #[cfg(test)]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(CodemodFile)
    }

    pub fn data(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.data.iter().map(|(name, value)| (name.as_str(), value.clone()))
    }

    fn param(&self, name: &str) -> Result<&Param, String> {
        let hint = || text::suggestion(name, self.params.iter().map(|param| &param.name));
        self.params
            .iter()
            .find(|param| param.name == name)
            .ok_or_else(|| format!("`{}` has no parameter `{name}`{}", self.name, hint()))
    }
}

/// One rule, or one for each row of its table.
fn rules_of(file: &At<RuleFile>, checker: &mut Checker<'_>) -> Result<Vec<Rule>, Failure> {
    let table = match &file.table {
        Some(table) if file.r#in.is_empty() && file.find.is_empty() => table,
        _ => return Ok(vec![checker.rule(file, None)?]),
    };
    let mut rules = Vec::new();
    for (key, row) in &table.0 {
        let key = At { value: key.get_ref().clone(), span: key.span().into() };
        let expanded = table::expand(file, &key, row).map_err(|message| checker.source.mistake(key.span, message))?;
        rules.push(checker.rule(&key.with(expanded), None)?);
    }
    Ok(rules)
}

fn shapes(file: &CodemodFile, source: &Source) -> Result<Shapes, Failure> {
    let shape = |written: &At<TextOr<format::TextShape>>| match &written.value {
        TextOr::Text(text) => Path::parse(text)
            .map(Shape::Reference)
            .map_err(|error| source.mistake_in(&written.with(text.clone()), error.offset, error.message)),
        TextOr::Table(table) => {
            functions::regex(&table.text).map(Shape::Text).map_err(|message| source.mistake_in(&table.text, 0, message))
        }
    };
    file.shapes
        .iter()
        .map(|(name, written)| Ok((name.clone(), written.iter().map(shape).collect::<Result<_, _>>()?)))
        .collect()
}
