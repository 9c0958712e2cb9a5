//! Configurations whose plan is never empty, and chores after which it must still be.

use crate::lab::{self, transcript};
use crate::stack::Stack;

#[test]
#[ignore = "needs scripts/plan-tests"]
fn tidied_code_plans_nothing() {
    let stack = Stack::applied("tidy");

    assert_eq!(stack.try_tfmod("apply -c tidy").status.code(), Some(1));
    let code = stack.read("main.tf") + &stack.read("app/main.tf");
    for unused in ["retired", "banner", "suffix", "terraform_remote_state"] {
        assert!(!code.contains(unused), "{code}");
    }
    assert!(code.contains("var.owner"), "{code}");
    stack.plan().changes_nothing().warns_of_nothing();

    // A value that is left in the tfvars file would give a warning.
    stack.tfmod("apply -c tidy --unsafe");
    assert!(!stack.read("main.tf").contains("owner"));
    stack.plan().changes_nothing().warns_of_nothing();
}

#[test]
#[ignore = "needs scripts/plan-tests"]
fn a_lock_file_takes_over_from_the_table() {
    let object = "Bucket='lockfile-state', Key='app.tflock'";
    let take_lock_file = || lab::tell_aws("s3", "us-east-1", &format!("put_object({object}, Body='{{}}')"));
    let free_lock_file = || lab::tell_aws("s3", "us-east-1", &format!("delete_object({object})"));
    let table = "create_table(TableName='lockfile-locks', BillingMode='PAY_PER_REQUEST', \
                 KeySchema=[{'AttributeName': 'LockID', 'KeyType': 'HASH'}], \
                 AttributeDefinitions=[{'AttributeName': 'LockID', 'AttributeType': 'S'}])";
    lab::tell_aws("s3", "us-east-1", "create_bucket(Bucket='lockfile-state')");
    lab::tell_aws("dynamodb", "us-east-1", table);
    let stack = Stack::applied("s3-lockfile");
    let reconfigure = || {
        let output = stack.terraform("init -reconfigure -no-color");
        assert!(output.status.success(), "{}", transcript(&output));
    };
    // This is why a team needs two steps: an old checkout does not see the new lock.
    take_lock_file();
    stack.plan().changes_nothing();

    stack.tfmod("apply -c terraform/s3-lockfile --set keep_table=true");
    reconfigure();
    stack.plan().fails_with("Error acquiring the state lock");
    free_lock_file();
    stack.plan().changes_nothing();

    stack.tfmod("apply -c terraform/s3-lockfile");
    lab::tell_aws("dynamodb", "us-east-1", "delete_table(TableName='lockfile-locks')");
    reconfigure();
    stack.plan().changes_nothing().warns_of_nothing();
    take_lock_file();
    stack.plan().fails_with("Error acquiring the state lock");
}

/// These start the AWS provider, so `scripts/plan-tests --quick` leaves them out.
mod aws {
    use std::sync::LazyLock;

    use crate::lab::{self, transcript};
    use crate::stack::Stack;

    /// The plan that follows an apply of `unsettled`. The tests share it, since the provider is slow to start.
    static NEXT_PLAN: LazyLock<Vec<String>> = LazyLock::new(|| Stack::applied("unsettled").plan().into_changes());

    fn is_planned(change: &str) -> bool {
        NEXT_PLAN.iter().any(|planned| planned == change)
    }

    fn findings(codemod: &str) -> String {
        let output = Stack::uninitialised("unsettled").try_tfmod(&format!("check -c {codemod}"));
        assert_eq!(output.status.code(), Some(1));
        transcript(&output)
    }

    #[track_caller]
    fn is_updated_again_and_reported(address: &str, codemod: &str) {
        assert!(is_planned(&format!("update {address}")), "{:#?}", *NEXT_PLAN);
        assert!(findings(codemod).contains(&format!("{address} ")));
    }

    #[track_caller]
    fn settles_and_is_not_reported(address: &str, codemod: &str) {
        assert!(!NEXT_PLAN.iter().any(|planned| planned.ends_with(address)), "{:#?}", *NEXT_PLAN);
        assert!(!findings(codemod).contains(address));
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn a_security_group_undoes_a_separate_rule_of_the_same_direction() {
        is_updated_again_and_reported("aws_security_group.mixed", "aws/mixed-rules");
        settles_and_is_not_reported("aws_security_group.egress_inline", "aws/mixed-rules");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn a_route_table_undoes_a_separate_route() {
        is_updated_again_and_reported("aws_route_table.mixed", "aws/mixed-rules");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn a_role_undoes_a_separate_policy() {
        is_updated_again_and_reported("aws_iam_role.mixed", "aws/mixed-rules");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn two_bucket_policies_overwrite_each_other() {
        is_updated_again_and_reported("aws_s3_bucket_policy.first", "aws/two-owners");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn an_exclusive_attachment_detaches_another() {
        is_updated_again_and_reported("aws_iam_policy_attachment.exclusive", "aws/exclusive-attachment");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn a_timestamp_changes_unless_it_is_ignored() {
        is_updated_again_and_reported("aws_cloudwatch_log_group.stamped", "terraform/changing-values");
        settles_and_is_not_reported("aws_cloudwatch_log_group.stamp_ignored", "terraform/changing-values");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn a_service_keeps_the_size_that_autoscaling_gave_it() {
        let stack = Stack::new("desired-count");
        // The mock can neither read a scalable target's tags nor scale, so the target stays unmade and the test scales.
        let unmade = "create aws_appautoscaling_target.web";
        stack.apply_with("-target=aws_ecs_service.web").succeeds();
        lab::tell_aws("ecs", "eu-central-1", "update_service(cluster='desired-count', service='web', desiredCount=5)");
        stack.plan().changes(&[unmade, "update aws_ecs_service.web"]);

        stack.tfmod("apply -c aws/desired-count");
        stack.plan().changes(&[unmade]);
    }

    #[test]
    #[ignore = "needs scripts/plan-tests"]
    fn jsonencode_plans_nothing_where_json_is_compared() {
        let stack = Stack::applied("jsonencode");

        assert_eq!(stack.try_tfmod("apply -c terraform/jsonencode").status.code(), Some(1));
        assert_eq!(stack.read("main.tf").matches("jsonencode(").count(), 4);
        stack.plan().changes_nothing();

        // The fix that was held back does show in the plan.
        stack.tfmod("apply -c terraform/jsonencode --unsafe");
        stack.plan().changes(&["update aws_ssm_parameter.settings"]);
    }
}
