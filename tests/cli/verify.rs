//! `--verify`, with a script in Terraform's place. `tests/terraform` has the real one.

use std::os::unix::process::ExitStatusExt;

use crate::repo::{GROWN, Repo, SMALL};

pub const FINE: &str = r#"echo '{"valid": true, "diagnostics": []}'"#;

/// An initialised root, whose `terraform` runs one script before the change and another after it.
pub fn root(before: &str, after: &str) -> Repo {
    let repo = Repo::new(&[("app/main.tf", SMALL), ("app/.terraform/environment", "default")]);
    let script =
        format!("#!/bin/sh\necho $2 >>../calls\nif grep -q 10 app/main.tf; then\n{before}\nelse\n{after}\nfi\n");
    repo.write("../bin/terraform", script).chmod("../bin/terraform", 0o755);
    repo
}

fn failing(summary: &str, detail: &str) -> String {
    let range = r#"{"filename": "main.tf", "start": {"line": 2}}"#;
    let error = format!(r#"{{"severity": "error", "summary": "{summary}", "detail": "{detail}", "range": {range}}}"#);
    format!(r#"echo '{{"diagnostics": [{error}]}}'; exit 1"#)
}

#[test]
fn a_new_error_puts_every_file_back() {
    let repo = root(FINE, &failing("Too big", "hunter2"));
    let before = repo.write("other/main.tf", SMALL).tree();
    snapshot!("verify-rejected", repo.session(&["tfmod apply --verify validate"]));
    assert_eq!(repo.tree(), before);
}

#[test]
fn an_old_error_is_no_objection() {
    let repo = root(&failing("Old", ""), &failing("Old", ""));
    repo.sh("tfmod apply --verify validate").exits(0).says("Verified 1 of 1 root.");
    assert_eq!([repo.read("app/main.tf"), repo.read("../calls")], [GROWN, "validate\nvalidate\n"]);
}

#[test]
fn a_root_that_cannot_be_checked_is_named() {
    let repo = root(FINE, &failing("Module not installed", "Run terraform init."));
    repo.sh("tfmod apply --verify validate").exits(0).says("root app is unverified: the change needs `init`");
    let repo = root(&failing("No credentials", ""), FINE);
    repo.sh("tfmod apply --verify plan").exits(0).says("root app is unverified").says("No credentials");
    assert_eq!([repo.read("app/main.tf"), repo.read("../calls")], [GROWN, "plan\n"]);
}

#[test]
fn a_signal_stops_terraform_and_leaves_no_change_and_no_plan() {
    let plan = r#"[ $2 = plan ] && touch $7; echo '{"configuration": {"root_module": {}}}'"#;
    let repo = root(plan, "touch $7; find ../tmp -type f >../plans; kill -TERM $PPID; exec sleep 600");
    let before = repo.tree();
    let ran = repo.sh("mkdir ../tmp && TMPDIR=../tmp exec tfmod apply --verify plan").says("interrupted");
    assert_eq!((ran.output.status.signal(), repo.tree()), (Some(15), before));
    assert_eq!(repo.read("../calls"), "plan\nshow\nplan\n");
    assert_ne!(repo.read("../plans"), "", "there was no plan to remove");
    assert_eq!(repo.path("../tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_saved_meanwhile_stops_the_roll_back_and_is_named() {
    let repo = root(FINE, &format!("echo '# mine' >>other/main.tf; {}", failing("Too big", "")));
    let ran = repo.write("other/main.tf", SMALL).sh("tfmod apply --verify validate");
    ran.exits(2).says("other/main.tf has been edited since").never_says("were put back");
    assert_eq!([repo.read("app/main.tf"), repo.read("other/main.tf")], [GROWN.to_owned(), format!("{GROWN}# mine\n")]);
    assert!(repo.path(".git/tfmod-journal").exists());
}

#[test]
fn only_a_clear_yes_is_verified() {
    for after in ["echo fine", r#"echo banner; echo '{"valid": false, "diagnostics": []}'"#] {
        let repo = root(FINE, after);
        repo.sh("tfmod apply --verify validate").exits(1).says("gives no clear answer");
        assert_eq!(repo.read("app/main.tf"), SMALL);
    }
    root(FINE, &format!("echo banner; {FINE}")).sh("tfmod apply --verify validate").exits(0).says("Verified 1 of 1");
}

#[test]
fn a_detailed_exit_code_is_no_failure() {
    let plan = r#"[ $2 = plan ] && exit 2; echo '{"configuration": {"root_module": {}}}'"#;
    root(plan, plan).sh("tfmod apply --verify plan").exits(0).says("Verified 1 of 1");
}

#[test]
fn verify_all_puts_back_what_cannot_be_checked() {
    let repo = root(FINE, FINE);
    let before = repo.write("other/main.tf", SMALL).tree();
    repo.sh("tfmod apply --verify validate --verify-all").exits(1).says("root other is unverified").says("put back");
    assert_eq!(repo.tree(), before);
}

#[test]
fn init_touches_nothing_in_the_root() {
    let script = format!(
        r#"cd "${{1#-chdir=}}" && test -f ../grow.toml || exit 1
        [ $2 = init ] && echo new >.terraform.lock.hcl && touch $TF_DATA_DIR/made && exit
        test -f .terraform/made && test -f .terraform/environment && {FINE}"#
    );
    let repo = root(&script, &script);
    repo.write("app/.terraform.lock.hcl", "# old\n")
        .sh("tfmod apply --verify validate --init")
        .exits(0)
        .says("Verified 1 of 1");
    assert_eq!(
        [repo.read("../calls"), repo.read("app/.terraform.lock.hcl")],
        ["init\nvalidate\ninit\nvalidate\n", "# old\n"]
    );
    assert!(!repo.path("app/.terraform/made").exists());
}
