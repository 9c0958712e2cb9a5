//! What can be checked of a condition before it runs.

use std::collections::HashMap;

use regex::Regex;

use super::Takes::{self, Code, List, OptionalBlock, OptionalList, Text};
use super::{Shapes, all, named};
use crate::pattern::Hole;
use crate::syntax::{Kind, Node, SyntaxError};
use crate::terraform::Constraint;
use crate::text;

type Checked = Result<(), SyntaxError>;

/// Checks that an expression can be evaluated, and compiles its regular expressions.
pub(in crate::codemod) fn check(
    node: Node<'_>,
    shapes: &Shapes,
    regexes: &mut HashMap<String, Regex>,
    check_hole: &dyn Fn(Node<'_>) -> Checked,
) -> Checked {
    let mistake = |at: Node<'_>, message: String| Err(SyntaxError::new(at.span().start, message));
    check_hole(node)?;
    match node.kind() {
        Kind::Variable if Hole::of(node).is_none() && !is_bound_by_for(node) => {
            return mistake(
                node,
                format!("`{0}` means nothing here; write a hole as `${0}` and text as \"{0}\"", node.text()),
            );
        }
        Kind::For { grouped: true, .. } => return mistake(node, "a condition cannot group with `...`".to_owned()),
        Kind::For { .. } if node.children().any(|name| name.kind() == Kind::Name && Hole::of(name).is_some()) => {
            return mistake(node, "the variable of a `for` is a plain name, without `$`".to_owned());
        }
        Kind::ForDirective | Kind::IfDirective | Kind::Heredoc => {
            return mistake(node, "a condition has no directives or heredocs".to_owned());
        }
        Kind::Call { .. } => {}
        _ => return node.children().try_for_each(|child| check(child, shapes, regexes, check_hole)),
    }
    let name = node.name();
    let Some(wanted) = named(name).map(|function| function.takes) else {
        return mistake(
            node,
            format!("there is no function `{name}`{}", text::suggestion(name, all().map(|known| known.name))),
        );
    };
    let least =
        wanted.iter().filter(|takes| !matches!(takes, Takes::OptionalText | OptionalList | OptionalBlock)).count();
    if !(least..=wanted.len()).contains(&node.arguments().count()) {
        let most = wanted.len();
        let number = if least == most { most.to_string() } else { format!("{least} or {most}") };
        return mistake(node, format!("`{name}` takes {number} argument{}", if most == 1 { "" } else { "s" }));
    }
    for (argument, takes) in node.arguments().zip(wanted) {
        let constant = argument.string().map(String::from);
        match (takes, constant) {
            (Code, _) => {
                let mut holes = argument
                    .descendants()
                    .filter(|inner| Hole::of(*inner).is_some_and(|hole| hole.name() != Hole::WILDCARD));
                holes.try_for_each(check_hole)?;
            }
            (Takes::Regex, Some(text)) => {
                let compiled = regex(&text).map_err(|message| SyntaxError::new(argument.span().start, message))?;
                regexes.insert(text, compiled);
            }
            (Takes::Shape, Some(text)) if !shapes.contains_key(&text) => {
                return mistake(
                    argument,
                    format!("`[shapes]` has no `{text}`{}", text::suggestion(&text, shapes.keys())),
                );
            }
            (Takes::Regex | Takes::Shape, None) => {
                return mistake(argument, "this must be a constant string".to_owned());
            }
            (Takes::Constraint, Some(text)) if Constraint::parse(&text).is_none() => {
                return mistake(argument, "this is not a version constraint".to_owned());
            }
            (Text | Takes::Constraint, _)
                if matches!(argument.kind(), Kind::Number | Kind::Bool | Kind::Null | Kind::List | Kind::Object) =>
            {
                return mistake(argument, "this must be a string".to_owned());
            }
            (List | OptionalList, _)
                if matches!(argument.kind(), Kind::Number | Kind::Bool | Kind::String | Kind::Object) =>
            {
                return mistake(argument, "this must be a list".to_owned());
            }
            (OptionalBlock, Some(_)) => {
                return mistake(argument, "this must be an element of `users`, `resources` or `blocks`".to_owned());
            }
            _ => check(argument, shapes, regexes, check_hole)?,
        }
    }
    Ok(())
}

fn is_bound_by_for(name: Node<'_>) -> bool {
    name.ancestors().filter_map(Node::as_for).any(|each| {
        let mut names = each.key_name.into_iter().chain([each.value_name]);
        !each.collection.contains(name) && names.any(|own| own.text() == name.text())
    })
}

pub(in crate::codemod) fn regex(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        format!(
            "this is not a regular expression: {}",
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

/// A template is copied into Terraform's code, which knows none of these functions but those that it shares.
pub(in crate::codemod) fn check_template(template: Node<'_>) -> Checked {
    let is_ours = |name: &&str| named(name).is_some_and(|function| !function.is_terraforms_too);
    let Some((call, name)) = template.descendants().find_map(|node| Some((node, node.function().filter(is_ours)?)))
    else {
        return Ok(());
    };
    Err(SyntaxError::new(
        call.span().start,
        format!("a template cannot call `{name}`; bind its value with `let`, and use that hole"),
    ))
}
