//! Typed parameters. Only an `expression` is ever read as code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::format::{ParamFile, ParamType};
use super::{disk, state};
use crate::pattern::{Pattern, Value};
use crate::syntax::{self, quote};
use crate::terraform::changes::Changes;
use crate::terraform::pairing::plan::Plan;
use crate::terraform::{Constraint, Instance, Tag};
use crate::text::{self, BOM};

pub(crate) struct Param {
    pub name: String,
    pub docs: String,
    pub kind: ParamType,
    choices: Vec<String>,
    /// `None` if the parameter is required.
    pub default: Option<Argument>,
}

#[derive(Clone)]
pub(crate) enum Argument {
    Data(Value<'static>),
    Code(Arc<Pattern>),
}

/// Who gives a value, which decides what files it may name.
#[derive(Clone, Copy)]
pub(super) enum Giver<'p> {
    User,
    /// A `tfmod.toml` in this folder.
    Settings(&'p Path),
    Codemod,
}

impl Argument {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Data(value) => value.clone(),
            Self::Code(code) => Value::Code(code.node()),
        }
    }
}

pub(super) fn data(value: &toml::Value) -> Value<'static> {
    match value {
        toml::Value::String(text) => Value::Text(text.clone()),
        toml::Value::Boolean(truth) => Value::Bool(*truth),
        toml::Value::Array(elements) => Value::List(elements.iter().map(data).collect()),
        toml::Value::Table(entries) => {
            Value::Map(entries.iter().map(|(key, value)| (key.clone(), data(value))).collect())
        }
        other => other.to_string().parse().map_or_else(|_| Value::Text(other.to_string()), Value::Number),
    }
}

impl Param {
    pub(super) fn new(name: &str, file: &ParamFile) -> Result<Self, String> {
        if !is_hole_name(name) {
            return Err(format!("`{name}` cannot be a hole; use letters, digits and `_`"));
        }
        if (file.r#type == ParamType::Choice) == file.of.is_empty() {
            return Err("a `choice`, and no other type, lists its values in `of`".to_owned());
        }
        let mut param = Self {
            name: name.to_owned(),
            docs: file.docs.clone(),
            kind: file.r#type,
            choices: file.of.clone(),
            default: None,
        };
        if let Some(value) = &file.default {
            param.default = Some(param.accept(value, Giver::Codemod)?);
        } else if file.optional {
            param.default = Some(Argument::Data(Value::Null));
        }
        Ok(param)
    }

    fn expected(&self) -> String {
        match self.kind {
            ParamType::String => "string",
            ParamType::Name => "name",
            ParamType::Bool => "true or false",
            ParamType::List => "list",
            ParamType::Map => "map",
            ParamType::Choice => return self.choices.join(" or "),
            ParamType::Version => "version",
            ParamType::Expression => "expression",
            ParamType::Address | ParamType::Instance | ParamType::Input => "address",
            ParamType::Addresses => "list of addresses",
            ParamType::WorkspaceVariables | ParamType::State | ParamType::Plan => "file",
            ParamType::Changes => "table of changes",
            ParamType::Constraint => "version constraint",
            ParamType::Selection => "addresses",
            ParamType::Folder | ParamType::ExistingFolder => "relative path of a folder",
        }
        .to_owned()
    }

    pub fn usage(&self) -> String {
        let default = match self.default.as_ref().map(Argument::value) {
            None => "required".to_owned(),
            Some(Value::Null) => "optional".to_owned(),
            Some(value) => format!(
                "default {}",
                value.interpolated().or_else(|| value.code().map(|code| code.text)).unwrap_or_default()
            ),
        };
        format!("{}, {default}", self.expected())
    }

    /// Reads the values that `--set` gave. Only lists and maps take several.
    pub(super) fn accept_flags(&self, flags: &[&str]) -> Result<Argument, String> {
        let parts = || flags.iter().flat_map(|flag| flag.split(',')).map(str::trim).filter(|part| !part.is_empty());
        let last = flags.last().copied().unwrap_or_default();
        if !matches!(self.kind, ParamType::List | ParamType::Addresses | ParamType::Selection | ParamType::Map)
            && flags.iter().any(|flag| *flag != last)
        {
            return Err(format!(
                "`{}` takes one value, and was given {}; run it once for each",
                self.name,
                flags.len()
            ));
        }
        let value = match self.kind {
            ParamType::List | ParamType::Addresses | ParamType::Selection => parts().collect::<Vec<_>>().into(),
            ParamType::Map => {
                let entry = |part: &str| {
                    part.split_once('=')
                        .map(|(key, value)| (key.to_owned(), value.into()))
                        .ok_or_else(|| format!("`{}` takes KEY=VALUE, not {}", self.name, quote(part)))
                };
                toml::Value::Table(parts().map(entry).collect::<Result<_, _>>()?)
            }
            ParamType::Bool => last.parse::<bool>().map_or_else(|_| last.into(), Into::into),
            _ => last.into(),
        };
        self.accept(&value, Giver::User)
    }

    pub(super) fn accept(&self, value: &toml::Value, giver: Giver<'_>) -> Result<Argument, String> {
        let is_address = |text: &str| text.contains('.') && text.split('.').all(syntax::is_identifier);
        Ok(Argument::Data(match (self.kind, value) {
            (ParamType::String, toml::Value::String(_))
            | (ParamType::Bool, toml::Value::Boolean(_))
            | (ParamType::List, toml::Value::Array(_))
            | (ParamType::Map, toml::Value::Table(_)) => data(value),
            (ParamType::Choice, toml::Value::String(text)) if self.choices.contains(text) => data(value),
            (ParamType::Version, toml::Value::String(text)) if Tag::parse(text).is_some() => data(value),
            (ParamType::Constraint, toml::Value::String(text)) if Constraint::parse(text).is_some() => data(value),
            (ParamType::Changes, toml::Value::Table(_)) => {
                value.clone().try_into::<Changes>().map_err(|error| error.to_string().replace('\n', " "))?;
                data(value)
            }
            (ParamType::Name, toml::Value::String(text)) if syntax::is_identifier(text) => Value::Name(text.clone()),
            (ParamType::Address, toml::Value::String(text)) if is_address(text) => Value::Name(text.clone()),
            (ParamType::Selection, toml::Value::Array(all))
                if !all.is_empty() && all.iter().all(toml::Value::is_str) =>
            {
                data(value)
            }
            (ParamType::Folder | ParamType::ExistingFolder, toml::Value::String(path)) if is_plain_path(path) => {
                data(value)
            }
            (ParamType::Instance, toml::Value::String(text))
                if Instance::parse(text).is_some_and(|instance| is_address(instance.block)) =>
            {
                Value::Name(text.clone())
            }
            (ParamType::Instance, _) => return Err(format!("{value} is not {}", Instance::FORM)),
            (ParamType::Addresses, toml::Value::Array(elements)) if !elements.is_empty() => {
                if let Some(other) = elements.iter().find(|element| !element.as_str().is_some_and(is_address)) {
                    return Err(format!(
                        "{other} is not an address such as `TYPE.NAME` or `module.NAME`, without instance keys"
                    ));
                }
                data(value)
            }
            (ParamType::Input, toml::Value::String(text))
                if is_address(text) && text.starts_with("module.") && text.rsplit('.').nth(1) == Some("var") =>
            {
                Value::Name(text.clone())
            }
            (ParamType::Input, _) => {
                return Err(format!(
                    "{value} is not an input of a call, such as `module.NAME.var.NAME`, without instance keys"
                ));
            }
            (ParamType::WorkspaceVariables, toml::Value::String(path)) => {
                workspace_keys(&self.file(path, giver)?).map_err(|cause| format!("{path}: {cause}"))?
            }
            (ParamType::State, toml::Value::String(path)) => {
                state::read(&self.file(path, giver)?).map_err(|cause| format!("{path}: {cause}"))?
            }
            (ParamType::Plan, toml::Value::String(path)) => {
                plan_pairs(&self.file(path, giver)?).map_err(|cause| format!("{path}: {cause}"))?
            }
            // A test holds its state or its plan in place.
            (ParamType::State, toml::Value::Table(saved)) => {
                state::parse(&serde_json::to_string(saved).map_err(|error| error.to_string())?)?
            }
            (ParamType::Plan, toml::Value::Table(plan)) => {
                Plan::read(&serde_json::to_vec(plan).map_err(|error| error.to_string())?)?.value()
            }
            (ParamType::Expression, toml::Value::String(text)) => return self.accept_expression(text),
            (ParamType::Address, _) => {
                return Err(format!(
                    "{value} is not an address such as `TYPE.NAME`, `var.NAME` or `module.NAME`, without instance keys"
                ));
            }
            _ => {
                let hint = value.as_str().map(|text| text::suggestion(text, &self.choices)).unwrap_or_default();
                return Err(format!("{value} is not valid for `{}` ({}){hint}", self.name, self.expected()));
            }
        }))
    }

    fn file(&self, path: &str, giver: Giver<'_>) -> Result<PathBuf, String> {
        match giver {
            Giver::User => Ok(path.into()),
            Giver::Settings(folder) => disk::confined(folder, path),
            Giver::Codemod => Err(format!("a codemod cannot choose the file for `{}`", self.name)),
        }
    }

    fn accept_expression(&self, text: &str) -> Result<Argument, String> {
        let code = Pattern::expression(text)
            .map_err(|error| format!("`{}` is not a valid expression: {}", self.name, error.message))?;
        if code.holes().next().is_some() {
            return Err(format!("`{}` cannot have holes", self.name));
        }
        Ok(Argument::Code(Arc::new(code)))
    }
}

pub(super) fn is_hole_name(name: &str) -> bool {
    syntax::is_identifier(name) && !name.contains('-')
}

/// A path that is written in HCL as it is, and means nothing special in a module's source.
fn is_plain_path(path: &str) -> bool {
    !path.is_empty() && !path.starts_with('/') && !path.contains(['?', ':']) && syntax::escape(path) == path
}

fn plan_pairs(path: &Path) -> Result<Value<'static>, String> {
    Ok(Plan::read(&disk::read_large(path)?)?.value())
}

/// The values are never deserialised, so no message can show one.
fn workspace_keys(path: &Path) -> Result<Value<'static>, String> {
    #[derive(Deserialize)]
    struct Reply {
        data: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        attributes: Attributes,
    }
    #[derive(Deserialize)]
    struct Attributes {
        key: String,
        category: String,
    }
    let json = disk::read(path)?;
    let mistake = |error: serde_json::Error| {
        format!("not a reply of the workspace variables API (line {}, column {})", error.line(), error.column())
    };
    let reply: Reply = serde_json::from_str(json.trim_start_matches(BOM)).map_err(mistake)?;
    let variables =
        reply.data.into_iter().map(|entry| entry.attributes).filter(|variable| variable.category == "terraform");
    Ok(Value::List(variables.map(|variable| Value::Text(variable.key)).collect()))
}
