//! The built-in codemods' own tests, and how far a codemod may reach.

use crate::repo::Repo;

const NO_TESTS: &str = "has no tests";

#[test]
fn every_built_in_has_tests_and_passes_them() {
    let repo = Repo::bare();
    let tested = repo.sh(&format!("tfmod test '{}/codemods'", env!("CARGO_MANIFEST_DIR"))).exits(0).stdout();
    let listed = repo.sh("tfmod list").exits(0).says("recommended").stdout();
    for row in listed.lines() {
        let (name, _) = row.split_once(' ').unwrap();
        assert!(tested.contains(&format!("ok    {name} (")), "{name} passed no test:\n{tested}");
    }
    assert!(!tested.contains(NO_TESTS), "{tested}");
}

/// These are copies from version 0.1.0, and are never edited. They stand for the codemods that users wrote with it.
#[test]
fn released_codemods_still_pass_their_tests() {
    let command = format!("tfmod test '{}/tests/released'", env!("CARGO_MANIFEST_DIR"));
    Repo::bare().sh(&command).exits(0).says("ok    helm-v3 (").never_says(NO_TESTS);
}

#[test]
fn a_codemod_without_tests_is_named() {
    Repo::new(&[]).sh("tfmod test grow.toml").exits(0).says(&format!("grow {NO_TESTS}"));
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
