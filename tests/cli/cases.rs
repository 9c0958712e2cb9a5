//! Files in, diff and findings out. The cases are in `tests/cases/`, with a snapshot for each file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::repo::Repo;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    run: String,
    files: BTreeMap<String, String>,
    /// The files that differ at `HEAD`.
    #[serde(default)]
    committed: BTreeMap<String, String>,
    #[serde(default)]
    links: BTreeMap<String, String>,
}

fn results(cases: &str) -> String {
    let result = |case: &Case| {
        let repo = Repo::bare();
        for (path, text) in case.files.iter().chain(&case.committed) {
            repo.write(path, text);
        }
        for (path, target) in &case.links {
            repo.link(path, target);
        }
        repo.commit();
        for (path, text) in &case.files {
            repo.write(path, text);
        }
        let preview = if case.run.starts_with("check") { "" } else { " --dry-run" };
        format!("# {}\n{}", case.name, repo.sh(&format!("tfmod {}{preview}", case.run)))
    };
    let file: BTreeMap<String, Vec<Case>> = toml::from_str(cases).unwrap();
    file["case"].iter().map(result).collect::<Vec<_>>().join("\n")
}

macro_rules! cases {
    ($($test:ident $name:literal),*) => {$(
        #[test]
        fn $test() {
            snapshot!($name, results(include_str!(concat!("../cases/", stringify!($test), ".toml"))));
        }
    )*};
}

cases!(language "cases-language", moves "cases-moves", pitfalls "cases-pitfalls", providers "cases-providers", refactors "cases-refactors", since "cases-since");

#[test]
fn the_built_ins_pass_their_own_tests() {
    let repo = Repo::bare();
    repo.sh(&format!("tfmod test '{}/codemods'", env!("CARGO_MANIFEST_DIR")))
        .exits(0)
        .says(" 0 failed")
        .never_says("(0 tests)");
}

#[test]
fn a_codemod_or_a_setting_reads_nothing_outside_the_repository() {
    let repo = Repo::bare();
    repo.write("../out.toml", "secret line").write("main.tf", "").link("link.toml", "../out.toml");
    for (file, text) in [
        ("use.toml", "summary = ''\n[[rule]]\nuse = '../out.toml'"),
        ("linked.toml", "summary = ''\n[[rule]]\nuse = 'link.toml'"),
        ("include.toml", "summary = ''\ninclude = ['../out.toml']\n[[rule]]"),
    ] {
        repo.write(file, text)
            .sh(&format!("tfmod check -c {file}"))
            .exits(2)
            .says("leads out of the repository")
            .never_says("secret");
    }
    repo.write(
        "with.toml",
        "summary = ''\n[[rule]]\nuse = 'terraform/undeclared-variables'\nwith.workspace_vars = '../out.toml'",
    );
    repo.sh("tfmod check -c with.toml").exits(2).says("cannot choose the file");
    repo.write("tfmod.toml", "[set.'terraform/undeclared-variables']\nworkspace_vars = '../out.toml'");
    repo.sh("tfmod check").exits(2).says("leads out of the repository");
}

#[test]
fn a_site_outside_the_paths_holds_a_version_back() {
    let root = "provider \"aws\" { version = \"~> 4.0\" }\nmodule \"db\" { source = \"../db\" }\n";
    let child = "resource \"aws_db_instance\" \"a\" {}\noutput \"name\" { value = aws_db_instance.a.id }\n";
    let repo = Repo::new(&[("prod/main.tf", root), ("db/main.tf", child)]);
    let before = repo.tree();
    repo.sh("tfmod apply -c aws/v6 prod").exits(1).says("outside the paths");
    repo.sh("tfmod apply -c aws/v6 prod/main.tf").exits(1).says("outside the paths");
    repo.sh("tfmod apply -c aws/v6 --exclude 'db/**'").exits(1).says("is excluded");
    assert_eq!(repo.tree(), before);
    repo.sh("tfmod apply -c aws/v6 prod db && cat */main.tf").exits(0).says("a.identifier").says("~> 6.0");
}
