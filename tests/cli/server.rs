//! `tfmod server`, over the protocol. Its edits must give the files that the command line gives.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::repo::{MIXED, Repo};

const MODULE: &str = "部品/main.tf";

/// A module with Japanese text and CRLF, and each kind of user.
fn estate() -> Repo {
    let repo = Repo::bare();
    let module = "variable \"size\" {}\n\nresource \"terraform_data\" \"disk\" {\n  input = [\"日本語😀\", var.size]\n}\n\n\
                  output \"id\" { value = terraform_data.disk.id }\n";
    repo.write(MODULE, module.replace('\n', "\r\n"));
    repo.write("部品/tests/small.tftest.hcl", "run \"small\" {\n  variables {\n    size = 1\n  }\n}\n");
    repo.write("部品/large.tfvars", "size = 3\n");
    repo.write("unit/terragrunt.hcl", "terraform { source = \"../部品\" }\ninputs = { size = 4 }\n");
    repo.write(
        "live/main.tf",
        "module \"store\" {\n  source = \"../部品\"\n  size   = 2\n}\n\noutput \"store\" { value = module.store.id }\n",
    );
    repo
}

#[track_caller]
fn assert_like_command(repo: &Repo, untouched: &Repo, command: &str) {
    let before = untouched.tree();
    untouched.sh(command).says("Made ");
    assert_ne!(untouched.tree(), before);
    let texts = |repo: &Repo| {
        repo.tree().into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(texts(repo), texts(untouched));
}

fn shown(diagnostics: &[Value]) -> Vec<String> {
    let line = |one: &Value| {
        let range = &one["range"];
        let message = one["message"].as_str().unwrap().lines().next().unwrap();
        format!("{}:{}-{} {message}", range["start"]["line"], range["start"]["character"], range["end"]["character"])
    };
    diagnostics.iter().map(line).collect()
}

fn places(editor: &Editor<'_>, locations: &Value) -> Vec<String> {
    let place = |one: &Value| {
        format!("{}:{}:{}", editor.path(&one["uri"]), one["range"]["start"]["line"], one["range"]["start"]["character"])
    };
    locations.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn unsaved_text_is_checked_in_the_columns_that_the_client_counts() {
    let repo = estate();
    let before = repo.tree();
    for (encoding, column) in [("utf-8", 28), ("utf-16", 20), ("utf-32", 19)] {
        let mut editor = Editor::with(&repo, &json!({ "general": { "positionEncodings": [encoding] } }));
        assert!(editor.open(MODULE, &repo.read(MODULE)).is_empty());
        let range =
            json!({ "start": { "line": 3, "character": column + 4 }, "end": { "line": 3, "character": column + 8 } });
        let found = shown(&editor.change(MODULE, &json!({ "range": range, "text": "sise" })));
        assert!(found[0].starts_with(&format!("3:{column}-{} `var.sise` ", column + 8)), "{found:?}");
        assert_eq!(editor.quit(), Some(0));
    }
    assert_eq!(repo.tree(), before);
}

#[test]
fn a_finding_has_its_related_places_in_a_file_that_was_never_saved() {
    let repo = estate();
    let mut editor = Editor::new(&repo);
    editor.open(MODULE, &repo.read(MODULE));
    let found = editor.open("部品/new.tf", "variable \"size\" {}\n");
    assert_eq!(places(&editor, &json!([found[0]["relatedInformation"][0]["location"]])), ["部品/main.tf:0:0"]);
}

#[test]
fn a_half_typed_block_spoils_only_itself_and_stops_edits() {
    let repo = estate();
    let mut editor = Editor::new(&repo);
    let text = "locals {\n  name = \"a\n\noutput \"a\" { value = local.name }\noutput \"b\" { value = var.missing }\n";
    let found = shown(&editor.open("部品/new.tf", text));
    assert!(
        found.len() == 2 && found[0].starts_with("4:21-32 `var.missing` ") && found[1].starts_with("1:"),
        "{found:?}"
    );
    assert!(editor.rename(MODULE, "disk", "volume").unwrap_err().contains("new.tf has a syntax error"));
}

#[test]
fn a_rename_is_the_same_from_any_of_its_places() {
    let variable = "tfmod rename var.size var.gib 部品 --unsafe";
    let resource = "tfmod rename terraform_data.disk terraform_data.gib 部品";
    for (path, word, command) in [
        (MODULE, "size", variable),
        ("live/main.tf", "size", variable),
        ("部品/large.tfvars", "size", variable),
        ("部品/tests/small.tftest.hcl", "size", variable),
        ("unit/terragrunt.hcl", "size", variable),
        (MODULE, "disk", resource),
        (MODULE, "terraform_data.disk", resource),
        ("live/main.tf", "id }", "tfmod rename output.id output.gib 部品 --unsafe"),
    ] {
        let repo = estate();
        let edits = json!({ "documentChanges": true, "changeAnnotationSupport": {} });
        let mut editor = Editor::with(&repo, &json!({ "workspace": { "workspaceEdit": edits } }));
        let edit = editor.rename(path, word, "gib").unwrap();
        // Asking leaves no trace.
        assert_eq!(editor.rename(path, word, "gib").unwrap(), edit);
        editor.apply(&edit);
        assert_like_command(&repo, &estate(), command);
    }
}

#[test]
fn a_rename_says_why_not() {
    let repo = estate();
    repo.write("部品/more.tf", "resource \"terraform_data\" \"taken\" {}\n");
    repo.write("live/far.tf", "module \"far\" {\n  source = \"acme/far/aws\"\n  store  = module.store\n}\n");
    let mut editor = Editor::new(&repo);
    assert!(editor.rename(MODULE, "disk", "taken").unwrap_err().contains("部品/more.tf:1"));
    assert!(editor.rename(MODULE, "input", "other").unwrap_err().contains("nothing here"));
    assert!(editor.rename(MODULE, "id\"", "other").unwrap_err().contains("unsafe unless"));
    let range = editor.ask("textDocument/prepareRename", &editor.at(MODULE, "var.size")).unwrap();
    assert_eq!(range, json!({ "start": { "line": 3, "character": 24 }, "end": { "line": 3, "character": 28 } }));
}

#[test]
fn definition_and_references_cross_borders() {
    let repo = estate();
    let mut editor = Editor::new(&repo);
    let output = editor.ask("textDocument/definition", &editor.at("live/main.tf", "id }")).unwrap();
    assert_eq!(places(&editor, &output), ["部品/main.tf:6:8"]);
    let mut params = editor.at("unit/terragrunt.hcl", "size");
    params["context"] = json!({ "includeDeclaration": true });
    let all = editor.ask("textDocument/references", &params).unwrap();
    let expected = [
        "live/main.tf:2:2",
        "unit/terragrunt.hcl:1:11",
        "部品/large.tfvars:0:0",
        "部品/main.tf:0:10",
        "部品/main.tf:3:24",
        "部品/tests/small.tftest.hcl:2:4",
    ];
    assert_eq!(places(&editor, &all), expected);
}

#[test]
fn quick_fixes_make_one_fix_or_all_or_ignore_one() {
    let text = MIXED.replace('\n', "\r\n");
    let start = || Repo::new(&[("main.tf", &text)]);
    let after = |line: usize, title: &str| {
        let repo = start();
        let mut editor = Editor::new(&repo);
        editor.open("main.tf", &text);
        let actions = editor.actions("main.tf", line, line);
        editor.take(&actions, title);
        drop(editor);
        repo
    };
    assert_like_command(&after(1, "Fix "), &start(), "tfmod apply");
    assert_like_command(&after(10, "Make all safe"), &start(), "tfmod apply");
    let shared = after(5, "Fix grow (unsafe unless nothing else mounts the disk)").read("main.tf");
    assert_eq!(shared, text.replace("size   = 10\r\n  shared", "size   = 20\r\n  shared"));
    let ignored = after(1, "Ignore ");
    assert_eq!(ignored.read("main.tf"), text.replace("  size = 10", "  # tfmod:ignore grow\r\n  size = 10"));
    ignored.sh("tfmod check").never_says("disk plain");
}

#[test]
fn a_plain_client_gets_its_edits_at_once() {
    let repo = Repo::new(&[("main.tf", MIXED)]);
    let untouched = repo.copy();
    let mut editor = Editor::with(&repo, &json!({}));
    editor.open("main.tf", MIXED);
    let actions = editor.actions("main.tf", 1, 1);
    editor.apply(&actions[0]["edit"]);
    assert_like_command(&repo, &untouched, "tfmod apply");
}

#[test]
fn blocks_are_extracted_and_a_call_is_inlined() {
    for (path, first, end, title, command) in [
        (MODULE, 2, 5, "Extract to module.disk", "tfmod extract disk terraform_data.disk --in 部品"),
        ("live/main.tf", 0, 0, "Inline module.store", "tfmod inline module.store --in live"),
    ] {
        let repo = estate();
        let mut editor = Editor::new(&repo);
        editor.open(path, &repo.read(path));
        let actions = editor.actions(path, first, end);
        editor.take(&actions, title);
        assert_like_command(&repo, &estate(), command);
    }
}

#[test]
fn it_follows_the_disk_and_the_settings() {
    let repo = estate();
    let mut editor = Editor::new(&repo);
    let count = |wanted: usize| move |shown: &Value| shown["diagnostics"].as_array().unwrap().len() == wanted;
    assert!(editor.open("live/main.tf", &repo.read("live/main.tf")).is_empty());
    repo.write("部品/more.tf", "variable \"zone\" {}\n");
    assert!(shown(&editor.diagnostics("live/main.tf", count(1)))[0].contains("zone"));
    repo.write("tfmod.toml", "skip = [\"terraform/invalid\"]\n");
    editor.diagnostics("live/main.tf", count(0));
    repo.write("tfmod.toml", "skip = 1\n");
    let warning = editor.wait_for(|message| message["method"] == "window/showMessage");
    assert!(warning["params"]["message"].as_str().unwrap().contains("tfmod.toml:1"));
    repo.write("tfmod.toml", "");
    editor.diagnostics("live/main.tf", count(1));
    repo.write("部品/more.tf", "variable \"zone\" { default = 1 }\n");
    editor.diagnostics("live/main.tf", count(0));
}

#[test]
fn it_survives_malformed_messages() {
    let repo = estate();
    let mut editor = Editor::new(&repo);
    for noise in ["Content-Length: 5\r\n\r\n{oops", "no header\r\n\r\n{}", "Content-Length: 99999999999999\r\n\r\n"] {
        editor.send(noise);
    }
    editor.tell("textDocument/didChange", &json!({ "textDocument": 1 }));
    assert!(editor.ask("textDocument/rename", &json!({})).unwrap_err().contains("missing field"));
    assert!(editor.ask("textDocument/hover", &json!({})).is_err());
    assert!(editor.rename(MODULE, "disk", "volume").is_ok());
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn a_rename_sees_a_file_that_is_new_and_lines_that_end_oddly() {
    let text = "/* one\rtwo */\noutput \"more\" {\n  value = terraform_data.disk.id\n}\n";
    let repo = estate();
    let mut editor = Editor::new(&repo);
    editor.open(MODULE, &repo.read(MODULE));
    repo.write("部品/more.tf", text);
    editor.open("部品/more.tf", text);
    let edit = editor.rename(MODULE, "disk", "volume").unwrap();
    let changes = edit["documentChanges"].as_array().unwrap();
    let more = changes.iter().find(|change| change["textDocument"]["uri"] == editor.uri("部品/more.tf")).unwrap();
    assert_eq!(more["edits"][0]["range"]["start"]["line"], 3);
}

#[test]
fn a_file_that_is_open_twice_stops_edits() {
    let repo = estate();
    repo.link("link", "部品");
    let mut editor = Editor::new(&repo);
    editor.open(MODULE, &repo.read(MODULE));
    let second = json!({ "uri": editor.uri("link/main.tf"), "languageId": "terraform", "version": 0, "text": "" });
    editor.tell("textDocument/didOpen", &json!({ "textDocument": second }));
    assert!(editor.rename(MODULE, "disk", "volume").unwrap_err().contains("open under another name"));
    editor.tell("textDocument/didClose", &json!({ "textDocument": second }));
    assert!(editor.rename(MODULE, "disk", "volume").is_ok());
}

#[test]
fn the_lines_of_a_broken_block_stay_in_it() {
    let repo = estate();
    let found = shown(&Editor::new(&repo).open("live/new.tf", "variable \"a\" {\ntype = string\ndefault = \n}\n"));
    assert_eq!(found.len(), 1, "{found:?}");
}
