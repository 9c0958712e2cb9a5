//! Each command, what it prints where, and its exit status.

use crate::repo::{GROWN, MIXED, Repo, SMALL};

#[test]
fn check_and_a_dry_run_write_nothing_and_apply_reports_what_is_left() {
    let repo = Repo::new(&[("main.tf", MIXED)]);
    let before = repo.tree();
    let looks = repo.session(&["tfmod check", "tfmod apply --dry-run"]);
    assert_eq!(repo.tree(), before);
    snapshot!("check-and-apply", looks + "\n" + &repo.session(&["tfmod apply", "tfmod apply --unsafe"]));
}

#[test]
fn a_pending_fix_fails_only_check() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    repo.sh("tfmod check").exits(1);
    repo.sh("tfmod check --exit-zero").exits(0);
    repo.sh("tfmod apply --dry-run").exits(0);
    assert_eq!(repo.sh("tfmod apply --quiet 2>&1").exits(0).stdout(), "");
    assert_eq!(repo.read("main.tf"), GROWN);
    repo.sh("tfmod check").exits(0).says("Nothing to do.");
    repo.sh("tfmod check -c aws/security-group-ids").exits(0).says("aws/security-group-ids  matched nothing");
}

#[test]
fn equal_notes_are_folded_and_output_is_the_same_at_any_number_of_jobs() {
    let repo = Repo::new(&[]);
    (0..30).fold(&repo, |repo, index| repo.write(&format!("app{index:02}/main.tf"), SMALL));
    let outputs = [1, 7].map(|jobs| repo.sh(&format!("tfmod apply --dry-run --jobs {jobs} 2>&1")).exits(0).stdout());
    assert_eq!(outputs[0], outputs[1]);
    snapshot!("many-sites", repo.session(&["tfmod apply"]));
}

#[test]
fn the_short_commands_run_their_codemods() {
    snapshot!(
        "short-commands",
        Repo::example().session(&[
            "tfmod rename var.size var.instance_type modules/web --dry-run",
            "tfmod bump module terraform-aws-modules/vpc/aws 5.21.0 live/prod --input cidr=cidr_block --dry-run",
            "tfmod bump provider hashicorp/aws 5.90.0 live/prod --dry-run",
            "tfmod bump terraform 1.9 live/prod --dry-run",
            "tfmod rewrite 'var.subnet_ids[$n]' 'element(var.subnet_ids, $n)' --dry-run",
        ])
    );
}

#[test]
fn rename_looks_in_one_folder_only() {
    let module = "locals {\n  a = 1\n}\n";
    let repo = Repo::new(&[("main.tf", module), ("inner/main.tf", module)]);
    repo.sh("tfmod rename local.a local.b").exits(0);
    assert_eq!([repo.read("main.tf"), repo.read("inner/main.tf")], ["locals {\n  b = 1\n}\n", module]);
}

#[test]
fn a_new_codemod_passes_its_tests_until_it_is_broken() {
    let repo = Repo::new(&[]);
    let start = repo.session(&["tfmod new acme/index", "tfmod test", "tfmod explain codemods/acme/index.toml"]);
    let file = "codemods/acme/index.toml";
    repo.write(file, repo.read(file).replace("'$map[$key]'", "'$key[$map]'"));
    snapshot!("new-and-test", start + "\n" + &repo.session(&["tfmod test", "tfmod new acme/index", "tfmod new ../up"]));
}

#[test]
fn recommended_mends_the_example() {
    let repo = Repo::example();
    repo.sh("tfmod apply").exits(0).says("aws/create-before-destroy").says("aws/security-group-ids");
    repo.sh("tfmod check").exits(0);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Repo::new(&[]).sh(&format!("tfmod completions {shell}")).exits(0).says("dry-run");
    }
}

#[test]
fn help_lists_the_commands_and_flags() {
    snapshot!("help", Repo::new(&[]).session(&["tfmod --help", "tfmod apply --help"]));
}
