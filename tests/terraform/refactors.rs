//! Changes of address. Made by hand each destroys something, and made by tfmod none does.

use crate::lab;
use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_rename_only_moves_and_so_does_renaming_back() {
    let stack = Stack::applied("rename");
    stack.draft().edit("main.tf", "cache", "sessions").plan().changes(&[
        "create terraform_data.sessions",
        "delete terraform_data.cache",
        "update output.endpoint",
    ]);

    stack.tfmod("rename terraform_data.cache terraform_data.sessions");
    stack.apply().changes(&["move terraform_data.cache -> terraform_data.sessions"]);

    stack.tfmod("rename terraform_data.sessions terraform_data.cache");
    stack.plan().changes(&["move terraform_data.sessions -> terraform_data.cache"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_move_into_a_module_only_moves_and_so_does_moving_back() {
    let (outside, inside) = ("terraform_data.snapshots", "module.storage.terraform_data.snapshots");
    let stack = Stack::applied("move-into-module");

    stack.tfmod(&format!("rename {outside} {inside}"));
    let without_moved = stack.draft();
    without_moved.delete_block("main.tf", "moved {").plan().changes(&[
        &format!("create {inside}"),
        &format!("delete {outside}"),
        "update output.snapshots_id",
    ]);
    stack.apply().changes(&[&format!("move {outside} -> {inside}")]);

    stack.tfmod(&format!("rename {inside} {outside}"));
    stack.plan().changes(&[&format!("move {inside} -> {outside}")]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn for_each_keeps_the_instances_and_lets_one_go_alone() {
    let drop_first = |stack: &Stack| stack.edit("main.tf", r#""mail", "#, "").plan();
    let stack = Stack::applied("count");
    drop_first(&stack.draft()).changes(&[
        "replace terraform_data.queue[0]",
        "replace terraform_data.queue[1]",
        "delete terraform_data.queue[2]",
        "update output.billing_id",
    ]);

    stack.tfmod("apply -c terraform/count-to-for-each --set address=terraform_data.queue");
    stack.apply().changes(&[
        r#"move terraform_data.queue[0] -> terraform_data.queue["mail"]"#,
        r#"move terraform_data.queue[1] -> terraform_data.queue["billing"]"#,
        r#"move terraform_data.queue[2] -> terraform_data.queue["exports"]"#,
    ]);
    drop_first(&stack).changes(&[r#"delete terraform_data.queue["mail"]"#]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_forgotten_object_lives_on() {
    let stack = Stack::applied("forget");
    let header = r#"resource "aws_cloudwatch_log_group" "legal""#;
    stack.draft().delete_block("main.tf", header).plan().changes(&["delete aws_cloudwatch_log_group.legal"]);

    stack.tfmod("apply -c terraform/forget --set address=aws_cloudwatch_log_group.legal");
    stack.apply().changes(&["remove aws_cloudwatch_log_group.legal"]);
    assert_eq!(lab::log_groups("eu-central-1", "/forget/"), ["/forget/legal"]);
}
