//! A dry run's diff gives the tree that the real run writes.

use crate::repo::{Repo, SMALL};

#[track_caller]
fn patch_equals_write(repo: &Repo, command: &str, changed: usize) {
    let written = repo.copy();
    written.sh(command).exits(0);
    let before = repo.tree();
    assert_eq!(written.tree().iter().filter(|(path, bytes)| before.get(*path) != Some(bytes)).count(), changed);
    for tool in ["git apply", "patch -p1"] {
        let patched = repo.copy();
        patched.sh(&format!("{command} --dry-run >../patch && {tool} <../patch")).exits(0);
        assert_eq!(patched.tree(), written.tree(), "{tool}");
    }
}

#[test]
fn whatever_the_bytes() {
    let repo = Repo::new(&[
        ("crlf/main.tf", &SMALL.replace('\n', "\r\n")),
        ("mixed/main.tf", &SMALL.replacen('\n', "\r\n", 1)),
        ("cr/main.tf", &format!("# a\rb\n{SMALL}")),
        ("bom/main.tf", &format!("\u{feff}{SMALL}")),
        ("unended/main.tf", SMALL.trim_end()),
        ("one-line/main.tf", "resource \"disk\" \"a\" { size = 10 }"),
        ("escape/main.tf", &format!("# \x1b[2J\n{SMALL}")),
    ]);
    repo.write("latin1/main.tf", [b"# caf\xe9\n", SMALL.as_bytes()].concat());
    patch_equals_write(&repo, "tfmod apply", 8);
}

#[test]
fn whatever_the_paths() {
    let paths =
        ["my app/main file.tf", "données/設定.tf", "q\"uote/a.tf", "t\tab/a.tf", "n\new line/a.tf", "-dash/a.tf"];
    patch_equals_write(&Repo::new(&paths.map(|path| (path, SMALL))), "tfmod apply", paths.len());
}

#[test]
fn whatever_the_distance_between_changes() {
    let blocks = (0..9).map(|gap| SMALL.replace("\"a\"", &format!("\"a{gap}\"")) + &"# gap\n".repeat(gap));
    patch_equals_write(&Repo::new(&[("main.tf", &blocks.collect::<String>())]), "tfmod apply", 1);
}

#[test]
fn for_a_new_file() {
    let codemod = "summary = 'Declare'\n[[rule]]\nfiles = 'tfvars'\nfind = '$key = $_'\ndeclare = 'variable $key {}'\n";
    let repo = Repo::new(&[
        ("my app/terraform.tfvars", "zone = 1\n"),
        ("my app/main.tf.json", "{\"locals\": {\"a\": 1}}\n"),
        ("declare.toml", codemod),
    ]);
    repo.sh("tfmod apply -c declare.toml --dry-run").exits(0).says("--- /dev/null");
    patch_equals_write(&repo, "tfmod apply -c declare.toml", 1);
}
