//! Calls of functions that Terraform lacks, or with the wrong number of arguments.

use std::ops::RangeInclusive;

use super::grammar::did_you_mean;
use super::{Checker, Mistake};
use crate::syntax::Node;
use crate::terraform::{position, reference};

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

/// How many arguments a function takes, for those that take only so many.
#[rustfmt::skip]
fn arity(name: &str) -> Option<RangeInclusive<usize>> {
    Some(match name {
        "plantimestamp" | "timestamp" | "uuid" => 0..=0,
        "abs" | "abspath" | "alltrue" | "anytrue" | "base64decode" | "base64encode" | "base64gzip" | "base64sha256"
        | "basename" | "can" | "ceil" | "chomp" | "cidrnetmask" | "compact" | "csvdecode" | "dirname" | "distinct"
        | "file" | "filebase64" | "filebase64sha256" | "fileexists" | "filemd5" | "filesha256" | "flatten" | "floor"
        | "jsondecode" | "jsonencode" | "keys" | "length" | "lower" | "md5" | "nonsensitive" | "one" | "reverse"
        | "sensitive" | "sha1" | "sha256" | "sha512" | "sort" | "sum" | "title" | "tobool" | "tolist" | "tomap"
        | "tonumber" | "toset" | "tostring" | "transpose" | "trimspace" | "upper" | "urlencode" | "values"
        | "yamldecode" | "yamlencode" => 1..=1,
        "chunklist" | "cidrhost" | "contains" | "element" | "endswith" | "fileset" | "formatdate" | "indent" | "index"
        | "parseint" | "pow" | "regex" | "regexall" | "setsubtract" | "split" | "startswith" | "strcontains"
        | "templatefile" | "timeadd" | "trim" | "trimprefix" | "trimsuffix" | "zipmap" => 2..=2,
        "lookup" => 2..=3,
        "cidrsubnet" | "matchkeys" | "replace" | "slice" | "substr" => 3..=3,
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn check_arity(&mut self, call: Node<'a>) {
        let Some(wanted) = call.function().and_then(arity) else { return };
        let given = call.arguments().count();
        if wanted.contains(&given) || !position(call).is_value() || reference::is_tried(call) {
            return;
        }
        let wanted = match wanted.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        let message = format!("`{}` takes {wanted}, and is given {given}", call.name());
        self.report(Mistake::Function { is_obsolete: false }, call, message);
    }

    /// A later release may add any function, so only a near miss of a known one is a mistake.
    pub(super) fn check_function_name(&mut self, call: Node<'a>) {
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

#[cfg(test)]
#[test]
fn the_functions_are_in_order_for_a_binary_search() {
    assert!(FUNCTIONS.is_sorted());
}
