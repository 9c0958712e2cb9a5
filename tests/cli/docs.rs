//! Keeps the manual true. `TFMOD_UPDATE=1 cargo test` rewrites what is generated.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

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

const COOKBOOK: &str = "examples/cookbook";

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

#[derive(Deserialize)]
struct Tasks {
    task: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    title: String,
    codemods: Vec<String>,
}

fn tasks() -> Vec<Task> {
    toml::from_str::<Tasks>(&fs::read_to_string(page("codemods/tasks.data.toml")).unwrap()).unwrap().task
}

/// The names of the codemods in a folder of the project, sorted.
fn codemods_in(folder: &str) -> Vec<String> {
    let mut names = Vec::new();
    for entry in ignore::Walk::new(page(folder)) {
        let path = entry.unwrap().into_path();
        let path = path.strip_prefix(page(folder)).unwrap().to_str().unwrap();
        if !path.ends_with(".data.toml") {
            names.extend(path.strip_suffix(".toml").map(str::to_owned));
        }
    }
    names.sort();
    names
}

#[test]
fn every_built_in_is_in_exactly_one_task() {
    let mut grouped: Vec<_> = tasks().into_iter().flat_map(|task| task.codemods).collect();
    grouped.sort();
    assert_eq!(grouped, codemods_in("codemods"), "mend codemods/tasks.data.toml");
}

#[test]
fn the_list_has_only_rows_for_a_program_and_headings_for_a_person() {
    let repo = Repo::bare();
    let piped = repo.sh("tfmod list").exits(0).stdout();
    let names: Vec<_> = piped.lines().map(|row| row.split(' ').next().unwrap()).collect();
    assert_eq!(names, tasks().into_iter().flat_map(|task| task.codemods).collect::<Vec<_>>());

    let watched = repo.sh("tfmod list --color always").exits(0).stdout();
    let watched = anstream::adapter::strip_str(&watched).to_string();
    let mut rows = piped.lines();
    for task in tasks() {
        let rows: Vec<_> = rows.by_ref().take(task.codemods.len()).collect();
        assert!(watched.contains(&format!("{}:\n{}\n\n", task.title, rows.join("\n"))), "{watched}");
    }
}

const BUILT_INS_INTRODUCTION: &str = "\
# Built-in codemods

Run a codemod with `tfmod apply -c NAME`, and add `--dry-run` to see its diff first. A **safe** codemod leaves your
infrastructure as it is, or mends only the fault that it names. An **unsafe** one may change the next plan, so read its
description first. A **recipe** runs other codemods. [What safe means](safety.md) has the details.

This page is generated from `tfmod list` and `tfmod explain`.

## Index by task
";

#[test]
fn the_page_of_built_ins_is_what_explain_says() {
    let repo = Repo::example();
    let listed = repo.sh("tfmod list").exits(0).stdout();
    let mut rows = listed.lines();
    let mut index = BUILT_INS_INTRODUCTION.to_owned();
    for task in tasks() {
        index += &format!("\n### {}\n\n| Codemod | Kind | What it does |\n| --- | --- | --- |\n", task.title);
        for row in rows.by_ref().take(task.codemods.len()) {
            let (name, rest) = row.split_once(' ').unwrap();
            let (kind, summary) = rest.trim_start().split_once(' ').unwrap();
            index += &format!("| [`{name}`](#{}) | {kind} | {} |\n", name.replace('/', ""), summary.trim_start());
        }
    }
    let mut pages = String::new();
    for name in codemods_in("codemods") {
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
fn every_rule_of_the_cookbook_passes_its_tests() {
    let tested = Repo::bare().sh(&format!("tfmod test '{}'", page(COOKBOOK).display())).exits(0).stdout();
    for name in codemods_in(COOKBOOK) {
        assert!(tested.contains(&format!("ok    {name} (")), "{name} passed no test:\n{tested}");
    }
}

/// After a link to a rule's file, a `toml` block is that file without its tests, and a `diff` block is its example.
#[test]
fn the_cookbook_shows_its_files() {
    let repo = Repo::bare();
    let text = fs::read_to_string(page("docs/cookbook.md")).unwrap();
    let (mut wanted, mut shown, mut file) = (String::new(), Vec::new(), PathBuf::new());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        wanted += &format!("{line}\n");
        if let Some((_, rest)) = line.split_once(&format!("](../{COOKBOOK}/")) {
            file = page(COOKBOOK).join(rest.split(')').next().unwrap());
        }
        let block = match line {
            "```toml" => {
                shown.push(file.file_stem().unwrap().to_str().unwrap().to_owned());
                fs::read_to_string(&file).unwrap().split("\n[[test]]").next().unwrap().to_owned()
            }
            "```diff" => {
                let explained = repo.sh(&format!("tfmod explain '{}'", file.display())).exits(0).stdout();
                explained.split("```diff\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
            }
            _ => continue,
        };
        wanted += &format!("{block}```\n");
        lines.find(|line| *line == "```").unwrap();
    }
    shown.sort();
    assert_eq!(shown, codemods_in(COOKBOOK));
    keep("docs/cookbook.md", &wanted);
}

#[test]
fn the_reference_has_every_flag() {
    let (repo, reference) = (Repo::example(), fs::read_to_string(page("docs/cli.md")).unwrap());
    let help = repo.sh("tfmod apply --help && tfmod bump module --help && tfmod rewrite --help").exits(0).stdout();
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
