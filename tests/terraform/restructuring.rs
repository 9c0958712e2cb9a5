//! Code that changes modules or roots, while its objects stay as they are.

use crate::report::Report;
use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn extracting_only_moves_and_so_does_inlining() {
    let (outside, inside) = ("terraform_data.snapshots", "module.backup.terraform_data.snapshots");
    let stack = Stack::applied("move-into-module");
    stack.tfmod(&format!("extract backup {outside}")).init();
    stack.apply().changes(&[&format!("move {outside} -> {inside}")]);
    stack.tfmod("inline module.backup").init();
    stack.plan().changes(&[&format!("move {inside} -> {outside}")]);
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_split_only_imports_in_one_root_and_only_forgets_in_the_other() {
    let stack = Stack::uninitialised("split");
    let apply = |root: &str| {
        assert!(stack.terraform(&format!("-chdir={root} init")).status.success());
        Report::read(&stack.terraform(&format!("-chdir={root} apply -auto-approve -json")))
    };
    apply("app").succeeds();
    stack.init_git().tfmod("move aws_iam_* --to ../iam --in app --state terraform.tfstate");

    let objects = [
        "aws_iam_role.worker",
        r#"aws_iam_policy.access["s3"]"#,
        r#"aws_iam_policy.access["sqs"]"#,
        r#"aws_iam_role_policy_attachment.access["s3"]"#,
        r#"aws_iam_role_policy_attachment.access["sqs"]"#,
    ];
    let each = |action: &str| objects.map(|object| format!("{action} {object}"));
    let (imports, forgets) = (each("import"), each("remove"));
    let mut expected: Vec<_> = imports.iter().map(String::as_str).collect();
    expected.push("create output.worker_iam_role_arn");
    apply("iam").changes(&expected);
    apply("app").changes(&forgets.each_ref().map(String::as_str));
}
