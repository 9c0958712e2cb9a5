//! A `terraform test` that passes before an edit passes after it.

use crate::stack::Stack;

const DEEP: &str = "-test-directory=qa/unit";
const TEST: &str = "qa/unit/zone.tftest.hcl";

fn passing() -> Stack {
    let stack = Stack::uninitialised("test-files");
    stack.publish_labels().passes_tests(DEEP);
    stack
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn tests_follow_renames() {
    let stack = passing();
    stack.draft().edit("main.tf", "domain", "apex").fails_tests(DEEP, "apex");

    stack.tfmod("rename var.domain var.apex .").tfmod("rename output.fqdn output.host .");
    stack.tfmod("rename random_id.serial random_id.revision .");
    stack.tfmod("rename var.ttl var.lifetime record").tfmod("rename output.minutes output.duration record");
    stack.passes_tests(DEEP);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_bump_keeps_the_setup_of_a_test_on_the_release_of_its_module() {
    let stack = passing();
    stack.draft().edit("main.tf", "v1.0.0", "v1.1.0").fails_tests(DEEP, "The releases differ");

    stack.tfmod("bump module example.com/labels 1.1.0").passes_tests(DEEP);
    assert!(stack.read("qa/setup/main.tf").contains("ref=v1.1.0"));
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_test_follows_a_null_resource_that_becomes_terraform_data() {
    let stack = passing();
    let by_hand = stack.draft();
    by_hand.edit("main.tf", "null_resource", "terraform_data").edit("main.tf", "triggers", "triggers_replace");
    by_hand.fails_tests(DEEP, "null_resource");

    stack.tfmod("apply -c terraform/null-resource").passes_tests(DEEP);
    assert!(stack.read(TEST).contains("terraform_data.reload.triggers_replace"));
}
