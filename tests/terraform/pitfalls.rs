//! Configurations that misbehave as they stand, and stop doing so after tfmod's fix.

use crate::lab::{self, transcript};
use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn an_instance_with_security_group_ids_stops_being_replaced() {
    let stack = Stack::applied("security-groups");
    stack.plan().changes(&["replace aws_instance.bastion"]);

    stack.tfmod("apply -c aws/security-group-ids");
    stack.plan().changes_nothing();
}

/// Mostly waiting: the provider gives a load balancer a minute, and retries the failing delete for two.
#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_target_group_in_use_can_be_replaced() {
    let stack = Stack::applied("target-groups");
    stack.edit("main.tf", "checkout-v1", "checkout-v2");
    stack.apply().fails_with("ResourceInUse");
    assert_eq!(lab::target_groups("eu-north-1"), ["checkout-v1"]);

    stack.tfmod("apply -c aws/create-before-destroy");
    stack.apply().changes(&["replace aws_lb_target_group.checkout", "update aws_lb_listener.http"]);
    assert_eq!(lab::target_groups("eu-north-1"), ["checkout-v2"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn an_alias_reaches_a_module_two_levels_down() {
    let stack = Stack::new("aliases");
    stack.plan().fails_with("Provider configuration not present");

    stack.tfmod("apply -c terraform/provider-aliases");
    stack.apply().succeeds().warns_of_nothing();
    assert_eq!(lab::log_groups("eu-central-1", "/aliases/"), ["/aliases/origin"]);
    assert_eq!(lab::log_groups("us-east-1", "/aliases/"), ["/aliases/edge"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_module_can_be_deleted_once_its_provider_is_hoisted() {
    let call = r#"module "archive""#;
    let stack = Stack::applied("hoist");
    stack.draft().delete_block("main.tf", call).plan().fails_with("Provider configuration not present");

    stack.tfmod("apply -c terraform/hoist-providers");
    stack.apply().changes_nothing().warns_of_nothing();
    // Provider 6 keeps an object's region in state, so only a new object shows where the provider points.
    stack.apply_with("-replace=module.archive.aws_cloudwatch_log_group.copy").succeeds();
    assert_eq!(lab::log_groups("ca-central-1", "/hoist/"), ["/hoist/copy"]);

    stack.delete_block("main.tf", call).apply().changes(&[
        "delete module.archive.aws_cloudwatch_log_group.copy",
        "delete module.archive.aws_cloudwatch_log_group.original",
    ]);
    assert_eq!(lab::log_groups("ca-central-1", "/hoist/"), [""; 0]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_declared_variable_stops_warning() {
    let stack = Stack::applied("undeclared-variables");
    stack.plan().warns_of("Value for undeclared variable");

    stack.tfmod("apply -c terraform/undeclared-variables");
    stack.plan().changes_nothing().warns_of_nothing();
    // An environment that never had the value must not be asked for it.
    stack.write("terraform.tfvars", "service = \"search\"\n").plan().changes_nothing();
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_removed_value_stops_warning() {
    let stack = Stack::applied("undeclared-variables");
    stack.plan().warns_of("Value for undeclared variable");

    stack.tfmod("apply -c terraform/undeclared-variables --set action=remove");
    stack.plan().changes_nothing().warns_of_nothing();
    assert_eq!(stack.read("terraform.tfvars"), "service = \"search\"\n");
}

/// `-var` stands in for the workspace: from either, an undeclared value is an error.
#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_workspace_variable_stops_failing_imports() {
    let import = "import -no-color -var cost_centre=4711 terraform_data.label existing";
    let stack = Stack::new("undeclared-variables");
    let before = stack.terraform(import);
    assert!(!before.status.success() && transcript(&before).contains("cost_centre"), "{}", transcript(&before));

    stack.tfmod("apply -c terraform/undeclared-variables --set workspace_vars=workspace.json");
    let after = stack.terraform(import);
    assert!(after.status.success(), "{}", transcript(&after));
}
