//! Edits that concern regions. A plan can mislead here, so each test also asks what exists where.

use crate::lab::{certificates, log_groups};
use crate::stack::Stack;

/// The obvious way to move `aws_cloudwatch_log_group.access`: point it at another provider.
fn repointed(stack: &Stack) -> Stack {
    let header = r#"resource "aws_cloudwatch_log_group" "access" {"#;
    let draft = stack.draft();
    draft.write("ohio.tf", "provider \"aws\" {\n  alias  = \"ohio\"\n  region = \"us-east-2\"\n}\n");
    draft.edit("main.tf", header, &format!("{header}\n  provider = aws.ohio"));
    draft
}

const RELOCATE: &str = "apply -c aws/relocate --set address=aws_cloudwatch_log_group.access --set region=us-east-2";

#[test]
#[ignore = "needs scripts/plan-tests"]
fn relocating_on_provider_5_leaves_no_orphan() {
    let stack = Stack::applied("relocate-5");
    // Nothing is deleted: the old object stays behind, unmanaged.
    repointed(&stack).plan().changes(&["create aws_cloudwatch_log_group.access", "update output.access_arn"]);

    stack.tfmod(RELOCATE);
    let changes = stack.apply().into_changes();
    let [create, delete, output] = changes.as_slice() else { panic!("{changes:?}") };
    assert!(create.starts_with("create aws_cloudwatch_log_group."), "{changes:?}");
    assert_eq!([delete, output], ["delete aws_cloudwatch_log_group.access", "update output.access_arn"]);
    assert_eq!(log_groups("eu-central-1", "/relocate-5/"), ["/relocate-5/errors"]);
    assert_eq!(log_groups("us-east-2", "/relocate-5/"), ["/relocate-5/access"]);
    assert!(stack.output("access_arn").contains(":us-east-2:"));
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn relocating_on_provider_6_moves_the_object() {
    let stack = Stack::applied("relocate-6");
    repointed(&stack).plan().changes_nothing();

    stack.tfmod(RELOCATE);
    stack.apply().changes(&["replace aws_cloudwatch_log_group.access", "update output.access_arn"]);
    assert_eq!(log_groups("eu-central-1", "/relocate-6/"), ["/relocate-6/errors"]);
    assert_eq!(log_groups("us-east-2", "/relocate-6/"), ["/relocate-6/access"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_relocated_certificate_takes_its_validation_along() {
    let stack = Stack::applied("certificate");
    assert_eq!(certificates("ap-south-1"), ["cdn.example.com"]);

    stack.tfmod("apply -c aws/relocate --set address=aws_acm_certificate.cdn --set region=us-east-1");
    stack.apply().changes(&["replace aws_acm_certificate.cdn", "replace aws_acm_certificate_validation.cdn"]);
    assert_eq!(certificates("ap-south-1"), [""; 0]);
    assert_eq!(certificates("us-east-1"), ["cdn.example.com"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn the_region_argument_stands_in_for_an_alias() {
    let stack = Stack::applied("region-argument");

    stack.tfmod("apply -c aws/region-argument");
    assert!(!stack.read("main.tf").contains("aws.sydney"));
    stack.plan().changes_nothing();
    // The region sticks in state, so the plan would be as empty had the edit only dropped the alias.
    stack.apply_with("-replace=aws_cloudwatch_log_group.pacific").succeeds();
    assert_eq!(log_groups("eu-central-1", "/region-argument/"), ["/region-argument/europe"]);
    assert_eq!(log_groups("ap-southeast-2", "/region-argument/"), ["/region-argument/pacific"]);
}
