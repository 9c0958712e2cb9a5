//! `--verify plan`, where tfmod itself asks Terraform about the user's state.

use crate::lab;
use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_replacement_is_put_back_and_a_rename_is_kept() {
    let stack = Stack::applied("verify");
    let original = stack.read("main.tf");
    let flags = "--verify plan --format json";

    let replaced = stack.try_tfmod(&format!("apply -c lower-case.toml {flags}"));
    assert_eq!(verification(&replaced)["result"], "rejected");
    assert_eq!(replaced.status.code(), Some(1));
    let details = verification(&replaced)["details"].to_string();
    assert!(details.contains("aws_cloudwatch_log_group.payments"), "{details}");
    assert_eq!(stack.read("main.tf"), original);

    let renamed =
        stack.try_tfmod(&format!("rename aws_cloudwatch_log_group.payments aws_cloudwatch_log_group.pay {flags}"));
    assert_eq!(verification(&renamed)["result"], "verified");
    assert!(renamed.status.success());
    // Still to be moved, so nothing was applied.
    stack.plan().changes(&["move aws_cloudwatch_log_group.payments -> aws_cloudwatch_log_group.pay"]);
    assert_eq!(lab::log_groups("eu-central-1", "/verify/"), ["/verify/Payments"]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn moved_files_and_folders_are_judged_as_a_person_would_plan_them() {
    let stack = Stack::uninitialised("verify-moves");
    stack.init_git();
    for step in ["init", "apply -auto-approve"] {
        assert!(stack.terraform(&format!("-chdir=prod {step}")).status.success());
    }
    let result = |command: &str| {
        let output = stack.try_tfmod(&format!("{command} --verify plan --init --format json"));
        verification(&output)["result"].clone()
    };
    assert_eq!(result("move network.tf --to main.tf --in prod"), "verified");
    assert_eq!(result("move label --to modules/label"), "verified");

    // Without the absolute path, only `path.cwd` tells the two folders apart.
    stack.edit("modules/label/main.tf", "abspath(path.root)", "1");
    assert_eq!(result("move prod --to staging --unsafe"), "rejected");
}

fn verification(output: &std::process::Output) -> serde_json::Value {
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    report["repositories"][0]["verification"][0].clone()
}
