//! Codemods that follow a provider's or Terraform's own changes, and must keep every object as it is.

use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_stack_made_with_provider_5_plans_no_change_on_6() {
    let stack = Stack::applied("aws-v6");
    stack.draft().edit("versions.tf", "~> 5.0", "~> 6.0").init().plan().fails_with("Unsupported argument");

    stack.tfmod("apply -c aws/v6").init();
    assert!(stack.read(".terraform.lock.hcl").contains(r#"version     = "6."#));
    stack.plan().changes_nothing().warns_of_nothing();
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_split_bucket_plans_only_imports() {
    let stack = Stack::new("s3-split");
    stack.apply().succeeds().warns_of("deprecated");

    stack.tfmod("apply -c aws/s3-split --set import=true");
    stack.plan().warns_of_nothing().changes(&[
        "import aws_s3_bucket_acl.reports",
        "import aws_s3_bucket_cors_configuration.reports",
        "import aws_s3_bucket_lifecycle_configuration.reports",
        "import aws_s3_bucket_server_side_encryption_configuration.reports",
        "import aws_s3_bucket_versioning.reports",
    ]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_null_resource_becomes_terraform_data_without_running_again() {
    let stack = Stack::applied("null-resource");
    let by_hand = stack.draft();
    by_hand.edit("main.tf", "null_resource", "terraform_data").edit("main.tf", "triggers", "triggers_replace");
    by_hand.plan().changes(&["create terraform_data.migrate", "delete null_resource.migrate"]);

    stack.tfmod("apply -c terraform/null-resource");
    stack.plan().changes(&["move null_resource.migrate -> terraform_data.migrate"]);
}
