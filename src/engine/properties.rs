//! What must hold for any HCL and any edit. The seed is fixed, so a failure always repeats.

#![allow(clippy::unwrap_used)]

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::run_test::run_on;
use crate::codemod::{Chosen, Codemod, Program, Request, Test};
use crate::syntax::{Document, Form, Kind, Node};

fn config() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The file after a codemod with this one rule.
fn rewritten(rule: &str, file: &str) -> String {
    let codemod = Codemod::from_text(&format!("summary = ''\nsafety = 'safe'\n[[rule]]\n{rule}")).unwrap();
    let program =
        Program::new(&Request { codemods: vec![Chosen { codemod, is_named: true }], ..Request::default() }).unwrap();
    // The generated code names things that nothing declares, which would hold the fix back.
    let test = Test { allows_unsafe: true, ..Test::default() };
    let outcome = run_on(&[("main.tf".to_owned(), file.to_owned())].into(), &program, &test).unwrap();
    assert_eq!(outcome.failures, [], "{file}");
    outcome.changes.first().map_or(file, |change| &change.after).to_owned()
}

fn parsed(file: &str) -> Document {
    Document::fragment(file, Form::Items).unwrap()
}

/// Places for an expression, which goes where `@` is.
const PLACES: [&str; 22] = [
    "@",
    "@ + 1",
    "1 - @",
    "2 * @",
    "@ / 2",
    "-@",
    "!@",
    "@ == a",
    "a < @",
    "@ && a",
    "a || @",
    "@ ? 1 : 2",
    "a ? @ : 2",
    "a ? 1 : @",
    "@.b",
    "@[0]",
    "@[*].b",
    "m[@]",
    "g(@, 1)",
    "\"a${@}\"",
    "{ k = @, j = 1 }",
    "[for v in @ : v]",
];

fn expression() -> impl Strategy<Value = String> {
    let leaves =
        ["a", "1", "-1", "\"s\"", "a.b", "a[*].b", "a.*.b", "[1]", "{ k = 1 }", "g(a)", "a /* why */ + b", "(a\n+ b)"];
    select(leaves.to_vec()).prop_map(str::to_owned).prop_recursive(3, 8, 1, |inner| {
        (select(&PLACES[..]), inner, any::<bool>()).prop_map(|(place, inner, is_enclosed)| {
            // A number would take in a dot that follows it.
            let is_enclosed =
                is_enclosed || inner.ends_with(|last: char| last.is_ascii_digit()) || inner.starts_with('-');
            place.replace('@', &if is_enclosed { format!("({inner})") } else { inner })
        })
    })
}

/// The grouping of a node, with parentheses only where they end a splat.
fn grouping(node: Node<'_>) -> String {
    let inner = node.peeled();
    let ends_splat = inner != node && node.next_step().is_some_and(|step| inner.splats_over(step.kind()));
    let children: Vec<_> = inner.children().map(grouping).collect();
    let own = match inner.kind() {
        Kind::Number if inner.text().starts_with('-') => format!("Negate[{}]", &inner.text()[1..]),
        _ if children.is_empty() => inner.text().to_owned(),
        kind => format!("{kind:?}[{}]", children.join(" ")),
    };
    if ends_splat { format!("({own})") } else { own }
}

fn item() -> impl Strategy<Value = String> {
    let forms = [
        "N = @",
        "N=@",
        "N   =   @ # trailing N",
        "# above N\nN = @",
        "N = f(@)",
        "N = [\n@, // listed N\n]",
        "\nN = @",
        "N = <<-E\n  f(a)\n  E",
        "N {}",
        "N { x = f(@) }",
        "N {\n/* inside N */\nx = @\n}",
        "N = \"日本語\"",
    ];
    (select(forms.to_vec()), expression()).prop_map(|(form, value)| form.replace('@', &value))
}

/// A block with items of distinct names, which are `n0`, `n1` and so on.
fn block(label: &'static str) -> impl Strategy<Value = String> {
    (prop::collection::vec(item(), 0..5), select(vec!["  ", "\t", "    ", ""])).prop_map(move |(items, indent)| {
        let lines = items.iter().enumerate().map(|(number, item)| item.replace('N', &format!("n{number}")));
        let lines: String =
            lines.map(|item| item.lines().map(|line| format!("{indent}{line}\n")).collect::<String>()).collect();
        format!("resource \"t\" \"{label}\" {{\n{lines}}}")
    })
}

const RULES: [&str; 6] = [
    "ensure = 'lifecycle { keep = true }'",
    "ensure = 'a_much_longer_name = 1'",
    "find = 'f($x)'\nreplace = '$x[0]'",
    "find = 'n1 = $_'\nrename = 'renamed_one'",
    "find = 'n0 = $_'\nrename = 'outer.inner'",
    "collapse = { n2 = 'list' }",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_expression_keeps_its_grouping_in_any_place(place in select(&PLACES[..]), value in expression()) {
        let file = |code: &str| format!("locals {{\n  x = {}\n}}\n", place.replace('@', code));
        let result = rewritten("find = 'f($x)'\nreplace = '$x'", &file(&format!("f({value})")));
        prop_assert_eq!(grouping(parsed(&result).root()), grouping(parsed(&file(&format!("({value})"))).root()), "{}", result);
    }

    #[test]
    fn a_template_keeps_the_grouping_of_its_holes(template in select(&PLACES[..]), value in expression()) {
        let rule = format!("find = 'f($x)'\nreplace = '{}'", template.replace('@', "$x"));
        // Constants fold in these.
        prop_assume!(!template.contains(['?', '"', '!']));
        let result = rewritten(&rule, &format!("locals {{\n  x = f({value})\n}}\n"));
        let expected = format!("locals {{\n  x = {}\n}}\n", template.replace('@', &format!("({value})")));
        prop_assert_eq!(grouping(parsed(&result).root()), grouping(parsed(&expected).root()), "{}", result);
    }

    #[test]
    fn a_fix_stays_in_its_block_keeps_comments_and_is_made_once(
        (before, target, after) in (block("before"), block("target"), block("after")),
        rule in select(&RULES[..]),
        start in select(vec!["", "\u{feff}", "# header\n\n"]),
        end in select(vec!["", "\n", " # end\n\n"]),
        newline in select(vec!["\n", "\r\n"]),
    ) {
        let [head, target, tail] = [format!("{start}{before}\n\n"), target, format!("\n{after}{end}")].map(|part| part.replace('\n', newline));
        let (rule, file) = (format!("in = 'resource.t.target'\n{rule}"), format!("{head}{target}{tail}"));
        let result = rewritten(&rule, &file);
        prop_assert!(result.starts_with(&head) && result.ends_with(&tail), "{}", result);
        prop_assert!(!rule.contains("ensure") || result != file);
        prop_assert_eq!(result.matches('\n').count(), result.matches(newline).count(), "{}", result);
        let comments = |text: &str| {
            let document = parsed(text);
            let all = document.comments_in(document.root().span()).iter();
            let mut comments: Vec<_> = all.map(|comment| comment.of(text).trim_end().to_owned()).collect();
            comments.sort();
            comments
        };
        prop_assert_eq!(comments(&result), comments(&file), "{}", result);
        prop_assert_eq!(rewritten(&rule, &result), result);
    }
}
