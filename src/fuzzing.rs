//! What the fuzz targets run. Each takes any bytes, and must neither panic nor hang.

use std::sync::Arc;

use crate::codemod::{Codemod, Test};
use crate::engine::run_test;
use crate::terraform::source::{self, Location};
use crate::terraform::{Constraint, Range, Version, parse_as};
use crate::text;

const SAMPLE: &str = "variable \"a\" {\n  default = [\"x\", 1]\n}\n\nresource \"t\" \"n\" {\n  count = 2\n  a     = f(var.a[0], \"${b}-c\") # d\n\n  dynamic \"e\" {\n    for_each = { k = -1 }\n    content { g = e.value }\n  }\n}\n";

fn run(rule: &str, file: &str) {
    if let Ok(codemod) = Codemod::from_text(&format!("summary = ''\n[[rule]]\n{rule}")) {
        let test =
            Test { before: [("main.tf".to_owned(), file.to_owned())].into(), allows_unsafe: true, ..Test::default() };
        let _ = run_test(&codemod, &test);
    }
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

/// The scanner, the parsers of both forms, and layout.
pub fn document(bytes: &[u8]) {
    let text = text::decode(bytes);
    assert_eq!(text::encode(&text), bytes);
    let _ = parse_as(&"main.tf.json".into(), Arc::from(&*text));
    run(
        "in = '$_'\nensure = 'added { a = 1 }'\n[[rule]]\nfind = 'f($x)'\nreplace = '$x[0]'\n[[rule]]\nfind = 'a = $_'\nreplace = ''",
        &text,
    );
}

/// A pattern, a NUL, and a template.
pub fn pattern(bytes: &[u8]) {
    if let Some((find, replace)) = String::from_utf8_lossy(bytes).split_once('\0') {
        run(&format!("find = {}\nreplace = {}", quoted(find), quoted(replace)), SAMPLE);
    }
}

/// A condition, which is also tried in a message.
pub fn condition(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    run(&format!("in = 'resource.$t.$n'\nfind = 'a = $a'\nwhere = {}", quoted(&text)), SAMPLE);
    run(&format!("in = 'resource.$t.$n'\nmessage = {}", quoted(&text)), SAMPLE);
}

/// A constraint, a NUL, and a version.
pub fn constraint(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (written, to) = text.split_once('\0').unwrap_or((&text, "2.4.1"));
    let Some(constraint) = Constraint::parse(written) else { return };
    if Version::parse(to).is_none() {
        return;
    }
    constraint.range().satisfies(&Range::series(to).unwrap_or_else(Range::any));
    if let Some(raised) = constraint.raised(to) {
        let again = Constraint::parse(&raised.text).map(|constraint| constraint.raised(to).map(|again| again.text));
        assert!(
            again.is_some_and(|again| again.is_none_or(|again| again == raised.text)),
            "a raised constraint parses, and is not raised again"
        );
    }
}

/// A module's source, as text and as the pin that a bump edits.
pub fn source(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = Location::of(&text);
    let _ = source::provider(&text);
    assert!(source::revision(&text).is_none_or(|span| text.get(span.start..span.end).is_some()));
    run(
        "in = 'module.$_'\nbump = { to = '\"9.0.0\"', commit = '\"0123abc\"' }",
        &format!("module \"m\" {{\n  source = \"{text}\" # v1.0.0\n}}\n"),
    );
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Seeds, and every input that once failed.
    #[test]
    fn saved_inputs_pass() {
        type Target = fn(&[u8]);
        let targets: [(&str, Target); 5] = [
            ("document", super::document),
            ("pattern", super::pattern),
            ("condition", super::condition),
            ("constraint", super::constraint),
            ("source", super::source),
        ];
        for (name, target) in targets {
            let inputs: Vec<_> =
                Path::new("fuzz/inputs").join(name).read_dir().into_iter().flatten().flatten().collect();
            assert!(!inputs.is_empty(), "{name} has no inputs");
            for bytes in inputs.iter().flat_map(|input| std::fs::read(input.path())) {
                target(&bytes);
            }
        }
    }
}
