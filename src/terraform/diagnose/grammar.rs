//! What is wrong with a block whatever else its module has.
//!
//! The tables follow `internal/configs` and `internal/lang` of Terraform and of OpenTofu, and allow what either does.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Checker, Mistake};
use crate::reason::{Reason, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::{RESERVED_VARIABLES, TOP_LEVEL_BLOCKS, block, position, reference, source};
use crate::text;

#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "abs", "abspath", "alltrue", "anytrue", "base64decode", "base64encode", "base64gunzip", "base64gzip", "base64sha256",
    "base64sha512", "basename", "bcrypt", "can", "ceil", "chomp", "chunklist", "cidrcontains", "cidrhost", "cidrnetmask",
    "cidrsubnet", "cidrsubnets", "coalesce", "coalescelist", "compact", "concat", "contains", "convert", "csvdecode",
    "dirname", "distinct", "element", "endswith", "ephemeralasnull", "file", "filebase64", "filebase64sha256",
    "filebase64sha512", "fileexists", "filemd5", "fileset", "filesha1", "filesha256", "filesha512", "flatten", "floor",
    "format", "formatdate", "formatlist", "indent", "index", "issensitive", "join", "jsondecode", "jsonencode", "keys",
    "length", "list", "log", "lookup", "lower", "map", "matchkeys", "max", "md5", "merge", "min", "nonsensitive", "one",
    "parseint", "pathexpand", "plantimestamp", "pow", "range", "regex", "regexall", "replace", "reverse", "rsadecrypt",
    "sensitive", "setintersection", "setproduct", "setsubtract", "setunion", "sha1", "sha256", "sha512", "signum",
    "slice", "sort", "split", "startswith", "strcontains", "strrev", "substr", "sum", "templatefile", "templatestring",
    "textdecodebase64", "textencodebase64", "timeadd", "timecmp", "timestamp", "title", "tobool", "tolist", "tomap",
    "tonumber", "toset", "tostring", "transpose", "trim", "trimprefix", "trimspace", "trimsuffix", "try", "upper",
    "urldecode", "urlencode", "uuid", "uuidv5", "values", "yamldecode", "yamlencode", "zipmap",
];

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
        ("variable", "validation") | ("output", "precondition") | ("check", "assert") => {
            (&["condition", "error_message"], &[])
        }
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
            return;
        }
        self.check_header(top);
        self.check_items("", top);
        for inner in block::items(top) {
            self.check_items(top.name(), inner);
        }
        if top.is_named("module") && !self.module.is_override(top.document()) {
            self.check_source_form(top);
        }
        for node in top.descendants() {
            match node.kind() {
                Kind::Object => self.check_keys(node),
                Kind::Call { .. } => self.check_function_name(node),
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
        let Some(Layout { required, optional }) = layout(outer, own.name()).filter(|_| own.kind() == Kind::Block)
        else {
            return;
        };
        let kind = own.name();
        for item in block::items(own) {
            let name = block::item_name(item);
            if !required.contains(&name) && !optional.contains(&name) {
                let hint = did_you_mean(name, required.iter().chain(optional));
                self.report_with(Mistake::Grammar, item, format!("`{kind}` takes no `{name}`"), hint);
            }
        }
        for name in required {
            if block::named(own, name).next().is_none() && !self.module.is_override(own.document()) {
                self.report(Mistake::Grammar, own, format!("this `{kind}` block needs `{name}`"));
            }
        }
    }

    fn check_source_form(&mut self, call: Node<'a>) {
        let Some(value) = self.module.attribute(call, "source") else {
            return self.report(Mistake::Grammar, call, "this `module` block needs `source`");
        };
        let Some(text) = value.string() else { return };
        let has_host = text.contains(':') || text.starts_with('/') || text.split('/').next().is_some_and(is_host);
        let names = text.split("//").next().unwrap_or_default().split('/').count();
        if !source::is_local(&text) && !has_host && names != 3 {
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

    /// A later release may add any function, so only a near miss of a known one is a mistake.
    fn check_function_name(&mut self, call: Node<'a>) {
        let name = call.name();
        let is_gone = matches!(name, "list" | "map");
        if (FUNCTIONS.binary_search(&name).is_ok() && !is_gone)
            || !position(call).is_value()
            || reference::is_tried(call)
        {
            return;
        }
        if is_gone {
            let hint = "`tfmod apply -c modernize` rewrites it".into();
            self.report_with(
                Mistake::Function { is_obsolete: true },
                call,
                format!("Terraform no longer has `{name}()`"),
                Some(hint),
            );
        } else if let Some(hint) = did_you_mean(name, FUNCTIONS) {
            self.report_with(
                Mistake::Function { is_obsolete: false },
                call,
                format!("there is no function `{name}`"),
                Some(hint),
            );
        }
    }
}

fn is_host(name: &str) -> bool {
    name.contains('.')
}

fn did_you_mean<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<Reason> {
    Some(reason!("did you mean `", text::nearest(name, known)?.as_ref(), "`?"))
}

#[cfg(test)]
#[test]
fn the_functions_are_in_order_for_a_binary_search() {
    assert!(FUNCTIONS.is_sorted());
}
