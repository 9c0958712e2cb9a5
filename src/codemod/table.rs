//! Expands the rows of a `table` into ordinary rules.
//!
//! ```toml
//! table."resource.aws_eip.vpc" = { drop = true }
//!
//! # is short for
//! in = 'resource.aws_eip.$_'
//! item = 'vpc'
//! delete = true
//! message = '`vpc` of aws_eip is obsolete'
//! ```

use super::format::{Only, RenameFile, Row, RuleFile};
use super::param::data;
use super::written::{Many, Text, TextOr};
use crate::syntax::quote;

/// What a row's key is about.
struct Target<'k> {
    /// Where the mistakes of what is made from it belong.
    key: &'k Text,
    /// The rule's `in`.
    scope: String,
    /// The path from there. Empty if the row is about the whole block.
    path: Vec<&'k str>,
    /// How messages name it.
    shown: String,
}

/// The templates for the new value and for its readers.
struct Templates {
    value: Option<Text>,
    read: Option<Text>,
}

/// The rule for one row. It takes the guards and settings of the rule that holds the table.
pub(super) fn expand(table: &RuleFile, key: &Text, row: &Row) -> Result<RuleFile, String> {
    let target = Target::parse(key, row)?;
    let mut rule = RuleFile {
        r#in: Many(vec![key.with(target.scope.clone())]),
        r#let: table.r#let.clone(),
        require: table.require.and(&row.require),
        assume: table.assume.and(&row.assume),
        r#unsafe: row.r#unsafe.clone().or_else(|| table.r#unsafe.clone()),
        steps: table.steps.clone(),
        with: table.with.clone(),
        first: table.first.clone(),
        then: table.then.clone(),
        note: row.note.clone(),
        holds: table.holds,
        ..RuleFile::default()
    };
    let mut wheres = row.r#where.to_vec();
    match target.path.first() {
        None => {}
        Some(name) if row.was.is_some() => {
            let name = quote(name);
            wheres.push(key.with(TextOr::Text(format!("!has({name}) || sometimes_null(attr({name}))"))));
        }
        Some(name) if is_about_absence(row) => wheres.push(key.with(TextOr::Text(format!("!has({})", quote(name))))),
        Some(_) => {
            let path = Some(key.with(target.path.join("."))).filter(|path| !path.is_empty());
            match row.only {
                None => rule.item = path,
                Some(Only::Argument) => rule.argument = path,
                Some(Only::Reads) => rule.reads = path,
            }
        }
    }
    wheres.extend(table.r#where.iter().cloned());
    rule.r#where = Many(wheres);
    set_action(&mut rule, row, &target)?;
    if let Some(message) = &row.message {
        rule.message = Some(message.clone());
    }
    Ok(rule)
}

fn is_about_absence(row: &Row) -> bool {
    row.unset.is_some() || row.was.is_some() || row.required
}

impl<'k> Target<'k> {
    fn parse(key: &'k Text, row: &Row) -> Result<Self, String> {
        let names: Vec<_> = key.split('.').collect();
        let (mut scope, subject, path) = match &names[..] {
            ["provider", name, path @ ..] => (format!("provider.{name}"), format!("provider {name}"), path),
            ["resource", kind, path @ ..] => (format!("resource.{kind}.$_"), (*kind).to_owned(), path),
            [category @ ("data" | "ephemeral"), kind, path @ ..] => {
                (format!("{category}.{kind}.$_"), format!("{category}.{kind}"), path)
            }
            _ => {
                return Err(
                    "a row's key is `resource.TYPE`, `data.TYPE` or `provider.NAME`, and then a path".to_owned()
                );
            }
        };
        let shown = if path.is_empty() { format!("`{subject}`") } else { format!("`{}` of {subject}", path.join(".")) };
        // A path that is not set, and one through any depth, are about each block that the path leads to.
        let block_count = if is_about_absence(row) {
            path.len().saturating_sub(1)
        } else {
            path.iter().rposition(|name| *name == "**").map_or(0, |position| position + 1)
        };
        let (blocks, path) = path.split_at(block_count);
        for block in blocks {
            scope.push('.');
            scope.push_str(&block.replace("**", "$$_"));
        }
        Ok(Self { key, scope, path: path.to_vec(), shown })
    }

    /// The path after a rename. For `a.b`, `.c` gives `a.c`, and `c` gives `c`.
    fn renamed(&self, to: &str) -> String {
        match to.strip_prefix('.') {
            Some(name) => [&self.path[..self.path.len() - 1], &[name]].concat().join("."),
            None => to.to_owned(),
        }
    }
}

/// Gives the rule the verb, the message or the note that the row asks for.
fn set_action(rule: &mut RuleFile, row: &Row, target: &Target<'_>) -> Result<(), String> {
    let Templates { value, read } = Templates::of(row, target.key)?;
    let is_rewrite = row.rename.is_some() || value.is_some() || read.is_some();
    let asked = [is_rewrite, row.drop, row.report.is_some(), row.unset.is_some(), row.was.is_some()];
    let action_count = asked.into_iter().filter(|is_asked| *is_asked).count();
    let has_path = !target.path.is_empty();
    let Target { key, shown, .. } = target;

    if row.required {
        if action_count > 0 || !has_path {
            return Err("`required` needs a path, and goes with guards and `note` only".to_owned());
        }
        rule.message = Some(key.with(format!("{shown} is required now")));
        return Ok(());
    }
    let says_nothing = action_count == 0 && row.note.is_none();
    let lacks_path = (is_rewrite || row.drop || row.was.is_some()) && !has_path;
    if action_count > 1 || says_nothing || lacks_path {
        return Err("a row either rewrites a path (`rename`, `invert`, `map`, `value`), or has `drop`, `report`, \
                    `required`, `unset`, `was` or only `note`"
            .to_owned());
    }
    if is_rewrite {
        let to = row.rename.as_ref().map(|to| target.renamed(to));
        rule.message = Some(key.with(match &to {
            Some(to) => format!("{shown} is now `{to}`"),
            None => format!("{shown} takes other values now"),
        }));
        let to = to.map(|to| key.with(to));
        rule.rename = Some(key.with(TextOr::Table(RenameFile { to, value, read, ..RenameFile::default() })));
    } else if let Some(old) = &row.was {
        rule.message = Some(key.with(format!("{shown} has another default now, so the old one must be written down")));
        rule.first = Many(keeping_default(&target.path.join("."), old).map(|choice| key.with(choice)).into());
    } else if row.drop {
        rule.delete = true;
        rule.message = Some(key.with(format!("{shown} is obsolete")));
    } else if let Some(report) = &row.report {
        rule.message = Some(key.with(format!("{shown}: {report}")));
    } else if let Some(note) = row.unset.as_ref().or(row.note.as_deref()) {
        rule.note = Some(key.with(format!("{shown}: {note}")));
    }
    Ok(())
}

/// The ways to write an old default down, of which the first that fits is taken.
fn keeping_default(name: &str, old: &Text) -> [RuleFile; 3] {
    let replacing = |found: &str, new: String| RuleFile {
        find: Many(vec![old.with(format!("{name} = {found}"))]),
        replace: Some(old.with(format!("{name} = {new}"))),
        ..RuleFile::default()
    };
    [
        replacing("null", old.value.clone()),
        replacing("$given", format!("coalesce($given, {})", old.value)),
        RuleFile { ensure: Some(old.with(format!("{name} = {}", old.value))), ..RuleFile::default() },
    ]
}

impl Templates {
    fn of(row: &Row, key: &Text) -> Result<Self, String> {
        let mut read = row.read.clone();
        let value = match (row.invert, row.map.is_empty(), &row.value) {
            (false, true, value) => value.clone(),
            (true, true, None) => {
                read.get_or_insert_with(|| key.with("!$value".to_owned()));
                Some(key.with(keeping_null("!$value")))
            }
            (false, false, None) => Some(key.with(mapping(&row.map))),
            _ => return Err("`invert`, `map` and `value` exclude each other".to_owned()),
        };
        Ok(Self { value, read })
    }
}

fn keeping_null(template: &str) -> String {
    format!("$value == null ? null : {template}")
}

/// The template for a `map`, which is not empty.
///
/// ```toml
/// map = { a = "x", b = "y" }   # $value == "a" ? "x" : ($value == "b" ? "y" : $value)
/// ```
fn mapping(map: &toml::Table) -> String {
    let spelled = |value: &toml::Value| data(value).code().map(|code| code.text).unwrap_or_default();
    if let Some(if_true) = map.get("true")
        && let Some(if_false) = map.get("false")
    {
        return keeping_null(&format!("($value ? {} : {})", spelled(if_true), spelled(if_false)));
    }
    let mut nested = "$value".to_owned();
    for (old, new) in map.iter().rev() {
        nested = format!("($value == {} ? {} : {nested})", quote(old), spelled(new));
    }
    // The outermost needs no parentheses.
    nested[1..nested.len() - 1].to_owned()
}
