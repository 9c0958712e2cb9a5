//! Expands the rows of a `table` into ordinary rules.

use super::format::{Guards, Many, Only, RenameFile, Row, RuleFile, TextOr};
use super::param::data;
use crate::syntax::quote;

/// The rule for one row. It takes the guards and settings of the rule that holds the table.
pub(super) fn expand(table: &RuleFile, key: &str, row: &Row) -> Result<RuleFile, String> {
    let names: Vec<_> = key.split('.').collect();
    let (mut scope, subject, path) = match &names[..] {
        ["provider", name, path @ ..] => (format!("provider.{name}"), format!("provider {name}"), path),
        ["resource", kind, path @ ..] => (format!("resource.{kind}.$_"), (*kind).to_owned(), path),
        [category @ ("data" | "ephemeral"), kind, path @ ..] => {
            (format!("{category}.{kind}.$_"), format!("{category}.{kind}"), path)
        }
        _ => return Err("a row's key is `resource.TYPE`, `data.TYPE` or `provider.NAME`, and then a path".to_owned()),
    };
    let shown = if path.is_empty() { format!("`{subject}`") } else { format!("`{}` of {subject}", path.join(".")) };
    // A path through any depth, and one that is not set, are about each block that the path leads to.
    let any_depth = path.iter().rposition(|name| *name == "**").map(|position| position + 1);
    let is_about_absence = row.unset.is_some() || row.required;
    let (outer, path) =
        path.split_at(if is_about_absence { path.len().saturating_sub(1) } else { any_depth.unwrap_or(0) });
    outer.iter().for_each(|name| scope = format!("{scope}.{}", name.replace("**", "$$_")));
    let joined = |outer: &Guards, own: &Guards| outer.iter().chain(own.iter()).cloned().collect::<Vec<_>>();
    let mut wheres = joined(&Guards::default(), &row.r#where);
    let mut rule = RuleFile {
        r#in: Many::One(Box::new(scope)),
        require: Many::Several(joined(&table.require, &row.require)),
        assume: Many::Several(joined(&table.assume, &row.assume)),
        note: row.note.clone(),
        holds: table.holds,
        ..RuleFile::default()
    };
    let item = Some(path.join(".")).filter(|item| !item.is_empty() && !is_about_absence);
    *match row.only {
        None => &mut rule.item,
        Some(Only::Argument) => &mut rule.argument,
        Some(Only::Reads) => &mut rule.reads,
    } = item;
    let (value, read) = templates(row)?;
    let is_rewrite = row.rename.is_some() || value.is_some() || read.is_some();
    wheres.extend(path.first().filter(|_| is_about_absence).map(|name| TextOr::Text(format!("!has({})", quote(name)))));
    let message = match (is_rewrite, row.drop, &row.report, &row.unset) {
        (false, false, None, None) if row.required && !path.is_empty() => Some(format!("{shown} is required now")),
        _ if row.required => return Err("`required` needs a path, and goes with guards and `note` only".to_owned()),
        (true, false, None, None) if !path.is_empty() => {
            let to = row.rename.as_ref().map(|to| to.strip_prefix('.').map_or_else(|| to.clone(), |name| [&path[..path.len() - 1], &[name]].concat().join(".")));
            let message = to.as_ref().map_or_else(|| format!("{shown} takes other values now"), |to| format!("{shown} is now `{to}`"));
            rule.rename = Some(TextOr::Table(RenameFile { to, value, read, ..RenameFile::default() }));
            Some(message)
        }
        (false, true, None, None) if !path.is_empty() => {
            rule.replace = Some(String::new());
            Some(format!("{shown} is obsolete"))
        }
        (false, false, Some(report), None) => Some(format!("{shown}: {report}")),
        (false, false, None, Some(note)) => {
            rule.note = Some(format!("{shown}: {note}"));
            None
        }
        (false, false, None, None) if row.note.is_some() => {
            rule.note = row.note.as_ref().map(|note| format!("{shown}: {note}"));
            None
        }
        _ => return Err("a row either rewrites a path (`rename`, `invert`, `map`, `value`), or has `drop`, `report`, `required`, `unset` or only `note`".to_owned()),
    };
    rule.message = row.message.clone().or(message);
    rule.r#where = Many::Several(joined(&Many::Several(wheres), &table.r#where));
    Ok(rule)
}

/// The templates for the value and for its readers.
fn templates(row: &Row) -> Result<(Option<String>, Option<String>), String> {
    let keeping_null = |template: &str| Some(format!("$value == null ? null : {template}"));
    let spelled = |value: &toml::Value| data(value).code().map(|code| code.text).unwrap_or_default();
    let arm = |key: &str| row.map.get(key).map(spelled);
    Ok(match (row.invert, row.map.is_empty(), &row.value) {
        (false, true, value) => (value.clone(), row.read.clone()),
        (true, true, None) => (keeping_null("!$value"), row.read.clone().or_else(|| Some("!$value".to_owned()))),
        (false, false, None) => match arm("true").zip(arm("false")) {
            Some((yes, no)) => (keeping_null(&format!("($value ? {yes} : {no})")), row.read.clone()),
            None => {
                let nested = row.map.iter().rev().fold("$value".to_owned(), |otherwise, (old, new)| {
                    format!("($value == {} ? {} : {otherwise})", quote(old), spelled(new))
                });
                (Some(nested[1..nested.len() - 1].to_owned()), row.read.clone())
            }
        },
        _ => return Err("`invert`, `map` and `value` exclude each other".to_owned()),
    })
}
