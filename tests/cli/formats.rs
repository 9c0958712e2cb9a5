//! `--format`, and what no format may show.

use crate::repo::{MIXED, Repo, SMALL};

const FORMATS: [&str; 5] = ["text", "json", "sarif", "github", "markdown"];

fn report(format: &str) -> String {
    let repo = Repo::new(&[("my app/main.tf", MIXED), ("broken/main.tf", &format!("{SMALL}oops\n"))]);
    let text = repo.sh(&format!("tfmod check --format {format}")).exits(2).stdout();
    let top = repo.path("").canonicalize().unwrap();
    text.replace(top.to_str().unwrap(), "/TOP").replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

#[test]
fn json() {
    snapshot!("json", report("json"));
}

#[test]
fn sarif() {
    snapshot!("sarif", report("sarif"));
}

#[test]
fn sarif_lists_every_site_and_carries_a_hundred_fixes_to_a_file() {
    let disks: String = (0..103).map(|index| SMALL.replace("\"a\"", &format!("\"a{index}\""))).collect();
    let report = Repo::new(&[("main.tf", &disks)]).sh("tfmod check --format sarif").exits(1).json();
    let results = report["runs"][0]["results"].as_array().unwrap();
    assert_eq!((results.len(), results.iter().filter(|result| result.get("fixes").is_some()).count()), (103, 100));
}

#[test]
fn github() {
    snapshot!("github", report("github"));
}

#[test]
fn markdown() {
    snapshot!("markdown", report("markdown"));
}

#[test]
fn the_edits_in_json_give_the_written_file() {
    let repo = Repo::example();
    let (report, written) = (repo.sh("tfmod check --format json").exits(1).json(), repo.copy());
    written.sh("tfmod apply").exits(0);
    let change = &report["repositories"][0]["changes"][0];
    let path = change["path"].as_str().unwrap();
    let old = repo.read(path);
    let mut lines: Vec<_> = old.split_inclusive('\n').collect();
    for edit in change["edits"].as_array().unwrap().iter().rev() {
        let [line, remove] = ["line", "remove"].map(|key| edit[key].as_u64().unwrap() as usize);
        lines.splice(line - 1..line - 1 + remove, [edit["insert"].as_str().unwrap()]);
    }
    assert_eq!(lines.concat(), written.read(path));
}

#[test]
fn text_from_files_cannot_drive_a_terminal_or_a_workflow() {
    let noise = "\x1b[2J\x07\u{9b}\u{202e}\r";
    let text = format!("resource \"disk\" \"a\" {{\n  size = 10 # {noise}``` @all\n}}\n");
    let repo = Repo::new(&[(&format!("x{noise}\n::error::y/main.tf"), &text)]);
    for format in FORMATS {
        let said = repo.sh(&format!("tfmod check --format {format} 2>&1")).exits(1).stdout();
        assert!(!said.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\r']), "{format}: {said:?}");
        assert!(!said.contains("\n::error"), "{format}: {said:?}");
    }
    repo.sh("tfmod check --format markdown").exits(1).says("````text");
}

#[test]
fn no_format_shows_the_value_of_a_variable() {
    let codemod = "summary = 'Rename'\n[[rule]]\nfiles = 'tfvars'\nfind = 'pass = $v'\nreplace = 'password = $v'\n";
    let repo = Repo::new(&[("a/main.tf", SMALL), ("b/main.tf", SMALL), ("rename.toml", codemod)]);
    repo.write("a/terraform.tfvars", "pass = \"hunter2\"\nkey  = \"hunter2\"\n");
    repo.write("b/terraform.tfvars", "pass = \"hunter2\" hunter2\n");
    for format in FORMATS {
        let ran = repo.sh(&format!("tfmod check -c rename.toml --format {format}")).exits(2);
        ran.says("a/terraform.tfvars").says("b/terraform.tfvars").never_says("hunter2");
    }
}
