//! What is wrong with a block whatever else its module has.
//!
//! The tables follow `internal/configs` and `internal/lang` of Terraform and of OpenTofu, and allow what either does.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Checker, Mistake};
use crate::reason::{Reason, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::{Module, RESERVED_VARIABLES, TOP_LEVEL_BLOCKS, block, position, reference, source};
use crate::text;

/// The items of a block that belongs to Terraform itself, and not to a provider.
struct Layout {
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

#[rustfmt::skip]
fn layout(outer: &str, name: &str) -> Option<Layout> {
    let (required, optional): (&[&str], &[&str]) = match (outer, name) {
        ("", "variable") => (&[], &[
            "description", "default", "type", "sensitive", "ephemeral", "nullable", "deprecated", "const", "validation",
        ]),
        ("", "output") => (&["value"], &[
            "description", "depends_on", "sensitive", "ephemeral", "deprecated", "type", "precondition",
        ]),
        ("", "moved") => (&["from", "to"], &[]),
        ("", "removed") => (&["from"], &["lifecycle", "connection", "provisioner"]),
        ("", "import") => (&["to"], &["id", "identity", "provider", "for_each"]),
        ("", "terraform") => (&[], &[
            "required_version", "required_providers", "backend", "cloud", "state_store", "provider_meta", "experiments",
            "language", "encryption",
        ]),
        ("resource" | "data" | "ephemeral", "lifecycle") => (&[], &[
            "create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by", "destroy", "enabled",
            "precondition", "postcondition", "action_trigger",
        ]),
        ("module", "lifecycle") => (&[], &["enabled"]),
        ("variable", "validation") | ("output", "precondition") | ("check", "assert")
        | ("lifecycle", "precondition" | "postcondition") => (&["condition", "error_message"], &[]),
        _ => return None,
    };
    Some(Layout { required, optional })
}

fn label_count(top: &str) -> usize {
    match top {
        "resource" | "data" | "ephemeral" | "action" => 2,
        "variable" | "output" | "module" | "provider" | "check" => 1,
        _ => 0,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn check_grammar(&mut self, top: Node<'a>) {
        // JSON may repeat a key, and does not tell a block from an argument.
        if top.document().is_json() {
            return self.check_required("", top);
        }
        self.check_header(top);
        self.check_items("", top);
        for inner in block::items(top) {
            self.check_items(top.name(), inner);
            self.check_nesting(top, inner);
            if inner.is_named("lifecycle") {
                for condition in block::items(inner) {
                    self.check_items("lifecycle", condition);
                }
            }
        }
        self.check_types(top);
        self.check_settings(top);
        if top.is_named("module") && !self.module.is_override(top.document()) {
            self.check_source_form(top);
        }
        for node in top.descendants() {
            match node.kind() {
                Kind::Object => self.check_keys(node),
                Kind::Call { .. } => {
                    self.check_function_name(node);
                    self.check_arity(node);
                }
                Kind::GetAttr => self.check_built_in_attribute(node),
                _ => {}
            }
        }
    }

    fn check_header(&mut self, top: Node<'a>) {
        let name = top.name();
        let wanted = label_count(name);
        if top.kind() != Kind::Block {
            self.report(Mistake::Grammar, top, format!("the argument `{name}` stands outside any block"));
        } else if !TOP_LEVEL_BLOCKS.contains(&name) {
            let hint = did_you_mean(name, TOP_LEVEL_BLOCKS);
            self.report_with(Mistake::Grammar, top, format!("Terraform has no `{name}` block"), hint);
        } else if top.labels().count() != wanted {
            let labels = ["no label", "one label, its name", "two labels, its type and its name"];
            self.report(Mistake::Grammar, top, format!("a `{name}` block takes {}", labels[wanted]));
        } else if let Some(label) = top.labels().last().filter(|label| name != "provider" && is_bad_name(*label)) {
            let message = "a name must start with a letter or `_`, and may have only letters, digits, `_` and `-`";
            self.report(Mistake::Grammar, label, message);
        } else if name == "variable" && top.label(0) != "ignore_nested_deprecations" {
            self.check_variable(top);
        }
    }

    fn check_variable(&mut self, variable: Node<'a>) {
        let name = variable.label(0);
        if RESERVED_VARIABLES.contains(&name) {
            self.report(Mistake::Grammar, variable, format!("a variable cannot be named `{name}`, which a call uses"));
        }
        if let Some(quoted) = block::attribute(variable, "type").filter(|value| value.kind() == Kind::String) {
            let hint = "`tfmod apply -c modernize` takes the quotes away".into();
            self.report_with(Mistake::QuotedType, quoted, "a type in quotes is no longer accepted", Some(hint));
        }
    }

    fn check_items(&mut self, outer: &str, own: Node<'a>) {
        if own.kind() != Kind::Block {
            return;
        }
        let kind = own.name();
        let Some(Layout { required, optional }) = layout(outer, kind) else { return };
        for item in block::items(own) {
            let name = block::item_name(item);
            if !required.contains(&name) && !optional.contains(&name) {
                let hint = did_you_mean(name, required.iter().chain(optional));
                self.report_with(Mistake::Grammar, item, format!("`{kind}` takes no `{name}`"), hint);
            }
        }
        self.check_required(outer, own);
    }

    fn check_required(&mut self, outer: &str, own: Node<'a>) {
        if own.kind() != Kind::Block {
            return;
        }
        let kind = own.name();
        let Some(Layout { required, .. }) = layout(outer, kind) else { return };
        for name in required {
            if block::named(own, name).next().is_none() && !self.module.is_override(own.document()) {
                self.report(Mistake::Grammar, own, format!("this `{kind}` block needs `{name}`"));
            }
        }
    }

    /// A block where an argument belongs, an argument where a block belongs, or a block too many.
    fn check_nesting(&mut self, top: Node<'a>, item: Node<'a>) {
        let name = item.name();
        let is_block = item.kind() == Kind::Block;
        let lacks = |part| block::outer_body(item).is_some_and(|body| block::named(body, part).next().is_none());
        let problem = match (top.name(), name) {
            _ if top.kind() != Kind::Block => return,
            ("module", "_" | "lifecycle") => return,
            ("locals" | "module", _) if is_block => {
                format!("`{}` takes no `{name}` block, only arguments with `=`", top.name())
            }
            ("terraform", "required_providers" | "backend" | "cloud")
            | ("resource" | "data", "lifecycle")
            | ("variable", "validation")
                if !is_block =>
            {
                format!("`{name}` is a block, and is written without `=`")
            }
            ("resource" | "data", "lifecycle")
                if block::items(top).find(|first| first.is_named(name)) != Some(item) =>
            {
                "a resource may have only one `lifecycle` block".to_owned()
            }
            ("resource" | "data", _) if block::is_dynamic(item) => match item.label(0) {
                own @ ("lifecycle" | "provisioner") => format!("a `{own}` block cannot be dynamic"),
                _ if lacks("for_each") => "this `dynamic` block needs `for_each`".to_owned(),
                _ if lacks("content") => "this `dynamic` block needs `content`".to_owned(),
                _ => return,
            },
            _ => return,
        };
        self.report(Mistake::Grammar, item, problem);
    }

    fn check_built_in_attribute(&mut self, step: Node<'a>) {
        let Some(base) = step.base().filter(|base| base.kind() == Kind::Variable) else { return };
        let object = base.text();
        let known: &[&str] = match object {
            "path" => &["module", "root", "cwd"],
            "count" => &["index"],
            "each" => &["key", "value"],
            _ => return,
        };
        let name = step.name();
        if !known.contains(&name) && reference::is_free(base, object) && position(step).is_value() {
            let message = format!("`{object}` has no `{name}`");
            self.report_with(Mistake::InvalidReference, step, message, did_you_mean(name, known));
        }
    }

    fn check_source_form(&mut self, call: Node<'a>) {
        let Some(value) = self.module.attribute(call, "source") else {
            return self.report(Mistake::Grammar, call, "this `module` block needs `source`");
        };
        let Some(text) = value.string() else { return };
        let has_host = text.contains(':') || text.starts_with('/') || text.split('/').next().is_some_and(is_host);
        let is_in_registry = match text.split("//").next().unwrap_or_default().split('/').collect::<Vec<_>>()[..] {
            ["modules", _, _] if self.module.at(&text).is_some_and(Module::is_module) => false,
            [_, _, provider] => provider.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            _ => false,
        };
        if !source::is_local(&text) && !has_host && !is_in_registry {
            let message = "this source is no address of a module; a path must start with `./` or `../`";
            self.report(Mistake::Grammar, value, message);
        }
        if let Some(version) = self.module.attribute(call, "version").filter(|version| version.kind() == Kind::String)
            && (source::is_local(&text) || source::is_remote(&text))
        {
            self.report(Mistake::Grammar, version, "only a module from a registry takes `version`");
        }
    }

    /// Terraform accepts these, and keeps the last without a word.
    fn check_keys(&mut self, object: Node<'a>) {
        let mut seen = FxHashMap::default();
        for entry in object.children().filter_map(Node::as_attribute) {
            let Some(key) = entry.key.string() else { continue };
            match seen.entry(key) {
                Entry::Vacant(free) => drop(free.insert(entry.key)),
                Entry::Occupied(taken) => {
                    let name = text::escape_controls(taken.key());
                    let message =
                        reason!("the key `{name}` is at ", *taken.get(), " as well, and only the last counts");
                    self.report(Mistake::Grammar, entry.key, message);
                }
            }
        }
    }
}

/// Letters outside ASCII all pass.
fn is_bad_name(label: Node<'_>) -> bool {
    let name = label.string().unwrap_or_default();
    name.bytes().next().is_none_or(|first| first.is_ascii_digit() || first == b'-')
        || name.bytes().any(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_-".contains(&byte))
}

fn is_host(name: &str) -> bool {
    name.contains('.')
}

pub(super) fn did_you_mean<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<Reason> {
    Some(reason!("did you mean `", text::nearest(name, known)?.as_ref(), "`?"))
}
