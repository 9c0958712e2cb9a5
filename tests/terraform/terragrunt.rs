//! Real Terragrunt runs the units before and after each edit.

use crate::lab::transcript;
use crate::stack::Stack;

const ZONE: &str = "live/zone";
const MAIL: &str = "live/mail";

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_renamed_variable_keeps_its_value_wherever_that_comes_from() {
    let stack = Stack::uninitialised("terragrunt");
    stack.apply_unit(ZONE).succeeds();

    // From the unit, from the file that it includes, and from its value file.
    for (old, new) in [("domain", "apex"), ("owner", "team"), ("ttl", "lifetime")] {
        stack.tfmod(&format!("rename var.{old} var.{new} modules/zone"));
    }
    stack
        .draft()
        .edit("values/zone.tfvars", "lifetime", "ttl")
        .plan_unit(ZONE)
        .changes(&["replace terraform_data.zone"]);
    stack.draft().edit("live/zone/terragrunt.hcl", "var.apex", "var.domain").plan_unit(ZONE).fails_with("undeclared");
    stack.plan_unit(ZONE).changes_nothing().warns_of_nothing();
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_renamed_output_reaches_its_dependents_mocked_or_applied() {
    let stack = Stack::uninitialised("terragrunt");
    let unapplied = stack.draft();
    unapplied.plan_unit(MAIL).changes(&["create terraform_data.relay"]);
    unapplied.tfmod("rename output.fqdn output.host modules/zone");
    unapplied.plan_unit(MAIL).changes(&["create terraform_data.relay"]);

    stack.apply_unit(ZONE).succeeds();
    stack.apply_unit(MAIL).succeeds();
    stack.tfmod("rename output.fqdn output.host modules/zone");
    stack.apply_unit(ZONE).changes(&["create output.host", "delete output.fqdn"]);
    stack.plan_unit(MAIL).changes_nothing();

    let output = stack.edit("live/mail/terragrunt.hcl", "outputs.host", "outputs.fqdn").terragrunt(MAIL, "plan");
    assert!(transcript(&output).contains("Unsupported attribute"), "{}", transcript(&output));
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_bumped_unit_runs_the_new_release() {
    let stack = Stack::uninitialised("terragrunt");
    stack.publish_labels().apply_unit("live/labels").changes(&["create output.release"]);

    stack.tfmod("bump module example.com/labels 1.1.0");
    stack.apply_unit("live/labels").changes(&["update output.release"]);
    assert!(stack.read("live/labels/terraform.tfstate").contains("v1.1.0"));
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn an_upgrade_raises_a_generated_requirement_and_adds_no_second() {
    let stack = Stack::uninitialised("terragrunt-aws-v6");
    stack.apply_unit("live").changes(&["create aws_cloudwatch_log_group.audit"]);
    let by_hand = stack.draft();
    by_hand.write("logs/own.tf", "terraform {\n  required_providers {\n    aws = \"~> 6.0\"\n  }\n}\n");
    let said = transcript(&by_hand.terragrunt("live", "init"));
    assert!(said.contains("Duplicate required providers"), "{said}");

    let output = stack.tfmod("apply -c aws/v6").terragrunt("live", "init -upgrade");
    assert!(output.status.success(), "{}", transcript(&output));
    assert!(stack.read("live/.terraform.lock.hcl").contains(r#"version     = "6."#));
    stack.plan_unit("live").changes_nothing();
}
