//! Code that has been moved by hand. The next plan would destroy something, and after tfmod it only moves.

use crate::stack::Stack;

const SINCE: &str = "apply -c terraform/missing-moved --since HEAD";

/// Mends the edit, and applies the result so that the next edit starts from it.
#[track_caller]
fn only_moves(stack: &Stack, command: &str, moves: &[&str]) {
    let before = stack.init().plan().into_changes();
    assert!(before.iter().any(|change| change.starts_with("delete ")), "{before:?}");
    stack.tfmod(command).apply().changes(moves);
    stack.commit();
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn new_keys_only_move() {
    let stack = Stack::applied("by-hand");
    stack.commit();
    stack.edit("main.tf", "jbos", "jobs");
    stack.edit("main.tf", "count = length(local.zones)", "for_each = toset(local.zones)");
    stack.edit("main.tf", "input = \"zone-${local.zones[count.index]}\"", "input    = \"zone-${each.key}\"");
    stack.edit("main.tf", "name   = \"files\"", "name   = \"files\"\n  count  = 1");
    let moves = [
        r#"move terraform_data.queue["jbos"] -> terraform_data.queue["jobs"]"#,
        r#"move terraform_data.zone[0] -> terraform_data.zone["b"]"#,
        r#"move terraform_data.zone[1] -> terraform_data.zone["a"]"#,
        "move module.files.terraform_data.this -> module.files[0].terraform_data.this",
    ];
    only_moves(&stack, SINCE, &moves);

    stack.edit("main.tf", "\n  count  = 1", "");
    stack
        .tfmod(SINCE)
        .plan()
        .changes(&["move module.files[0].terraform_data.this -> module.files.terraform_data.this"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn moves_between_modules_only_move() {
    let stack = Stack::applied("by-hand");
    stack.commit();
    let resource = "resource \"terraform_data\" \"ledger\" {\n  input = \"ledger\"\n}";
    stack.edit("main.tf", resource, "module \"books\" {\n  source = \"./store\"\n  name   = \"ledger\"\n}");
    only_moves(&stack, SINCE, &["move terraform_data.ledger -> module.books.terraform_data.this"]);

    // The call and its resource are renamed at once, and the older `moved` block with them.
    stack.edit("main.tf", "books", "accounts").edit("store/main.tf", "\"this\"", "\"main\"");
    let moves = [
        "move module.books.terraform_data.this -> module.accounts.terraform_data.main",
        "move module.files.terraform_data.this -> module.files.terraform_data.main",
    ];
    only_moves(&stack, SINCE, &moves);

    let call = "module \"files\" {\n  source = \"./store\"\n  name   = \"files\"\n}";
    stack.edit("main.tf", call, "resource \"terraform_data\" \"papers\" {\n  input = \"files\"\n}");
    only_moves(&stack, SINCE, &["move module.files.terraform_data.main -> terraform_data.papers"]);

    stack.edit("main.tf", "papers", "documents");
    // The search and replace has left a move from an address that state no longer has.
    only_moves(&stack, SINCE, &["move terraform_data.papers -> terraform_data.documents"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_successor_type_only_moves() {
    let stack = Stack::uninitialised("by-hand");
    stack.write("seed.tf", "resource \"null_resource\" \"seed\" {\n  triggers = { run = \"1\" }\n}\n");
    stack.init().apply().succeeds();
    stack.commit().edit("seed.tf", "null_resource", "terraform_data").edit("seed.tf", "triggers", "triggers_replace");
    only_moves(&stack, SINCE, &["move null_resource.seed -> terraform_data.seed"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_plan_gives_keys_that_come_from_a_file() {
    let stack = Stack::uninitialised("by-hand");
    let reader = "resource \"terraform_data\" \"reader\" {\n  input = terraform_data.zone[0].id\n}\n";
    stack.write("reader.tf", reader).write("zones.json", r#"["a", "b"]"#).init().apply().succeeds();
    stack.edit("main.tf", "count = length(local.zones)", "for_each = toset(jsondecode(file(\"zones.json\")))");
    stack.edit("main.tf", "input = \"zone-${local.zones[count.index]}\"", "input    = \"zone-${each.key}\"");
    stack.edit("reader.tf", "[0]", "[\"b\"]").edit("reader.tf", "reader", "watcher");
    assert!(stack.terraform("plan -out=tfplan").status.success());
    stack.write("plan.json", &String::from_utf8_lossy(&stack.terraform("show -json tfplan").stdout));
    let moves = [
        r#"move terraform_data.zone[0] -> terraform_data.zone["b"]"#,
        r#"move terraform_data.zone[1] -> terraform_data.zone["a"]"#,
        "move terraform_data.reader -> terraform_data.watcher",
    ];
    only_moves(&stack, "apply -c terraform/moved-from-plan --set plan=plan.json", &moves);
}
