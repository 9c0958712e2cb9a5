//! Keeps the manual true. `TFMOD_UPDATE=1 cargo test` rewrites what is generated.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::repo::Repo;

/// The pages whose `console` blocks are run, each in a new copy of `examples/shop`.
const PAGES: [&str; 6] = [
    "docs/tutorial.md",
    "docs/restructuring.md",
    "docs/cli.md",
    "docs/formats.md",
    "docs/monorepo.md",
    "docs/writes.md",
];

fn page(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn keep(path: &str, wanted: &str) {
    if env::var_os("TFMOD_UPDATE").is_some() {
        fs::write(page(path), wanted).unwrap();
    }
    let found = fs::read_to_string(page(path)).unwrap();
    let diff = similar::TextDiff::from_lines(found.as_str(), wanted);
    assert!(found == wanted, "{path} is stale: run `TFMOD_UPDATE=1 cargo test`\n{}", diff.unified_diff());
}

#[test]
fn the_examples_print_what_the_pages_show() {
    for path in PAGES {
        let (mut wanted, mut repo) = (String::new(), None);
        let text = fs::read_to_string(page(path)).unwrap();
        assert!(text.contains("```console\n$ "), "{path} has no example to run");
        let example = || {
            let repo = Repo::example();
            if let Some((_, rest)) = text.split_once("```toml\n").filter(|_| path == "docs/tutorial.md") {
                repo.write("codemods/log-retention.toml", rest.split("```").next().unwrap());
            }
            repo
        };
        for line in text.lines() {
            match (&repo, line.strip_prefix("$ ")) {
                (None, _) if line == "```console" => repo = Some(example()),
                (Some(_), _) if line == "```" => repo = None,
                (Some(repo), Some(command)) => {
                    let ran = repo.sh(&format!("exec 2>&1; {command}")).never_says("error:");
                    assert!(matches!(ran.output.status.code(), Some(0 | 1)), "{ran}");
                    wanted += &format!("{line}\n{}", ran.stdout());
                    continue;
                }
                (Some(_), None) => continue,
                (None, _) => {}
            }
            wanted += &format!("{line}\n");
        }
        keep(path, &wanted);
    }
}

#[test]
fn the_page_of_built_ins_is_what_explain_says() {
    let repo = Repo::example();
    let mut index = "# Built-in codemods\n\nGenerated from `tfmod list` and `tfmod explain`.\n\n".to_owned();
    index += "| Codemod | Kind | What it does |\n| --- | --- | --- |\n";
    let mut pages = String::new();
    for row in repo.sh("tfmod list").exits(0).stdout().lines() {
        let (name, rest) = row.split_once(' ').unwrap();
        let (kind, summary) = rest.trim_start().split_once(' ').unwrap();
        index += &format!("| [`{name}`](#{}) | {kind} | {} |\n", name.replace('/', ""), summary.trim_start());
        pages.push('\n');
        let mut is_code = false;
        for line in repo.sh(&format!("tfmod explain {name}")).exits(0).stdout().lines() {
            is_code ^= line.starts_with("```");
            pages += &format!("{}{line}\n", if line.starts_with('#') && !is_code { "#" } else { "" });
        }
    }
    keep("docs/codemods.md", &(index + &pages));
}

#[test]
fn the_reference_has_every_flag() {
    let (repo, reference) = (Repo::example(), fs::read_to_string(page("docs/cli.md")).unwrap());
    let help = repo.sh("tfmod apply --help && tfmod bump module --help").exits(0).stdout();
    let documented = flags(&reference);
    let offered = flags(&help);
    assert!(offered.contains(&"--dry-run"), "{help}");
    for flag in offered {
        assert!(flag == "--help" || documented.contains(&flag), "docs/cli.md lacks {flag}");
    }
}

/// Whole words, so that `--output` does not pass for `--out`.
fn flags(text: &str) -> Vec<&str> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '-');
    words.filter(|word| word.starts_with("--")).collect()
}

#[test]
fn the_diff_in_the_readme_is_real() {
    let readme = fs::read_to_string(page("README.md")).unwrap();
    let diff = Repo::example().sh("tfmod apply --dry-run").exits(0).stdout();
    let shown = readme.split("```diff\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(!shown.is_empty() && diff.contains(shown), "{diff}");
}
