//! Callers that only git knows of: in hidden folders, and outside a sparse checkout.

use crate::repo::{Repo, SMALL};

const RENAME: &str = "tfmod rename var.ttl var.lifetime dns";
const MODULE: (&str, &str) = ("dns/main.tf", "variable \"ttl\" {}\n");

/// A call from two folders down.
fn call(argument: &str) -> String {
    format!("module \"dns\" {{\n  source = \"../../dns\"\n\n  {argument} = 300\n}}\n")
}

#[test]
fn a_tracked_caller_in_a_hidden_folder_follows_a_rename() {
    let repo = Repo::new(&[MODULE, (".ci/smoke/main.tf", &call("ttl"))]);
    repo.commit().write(".ci/untracked/main.tf", call("ttl")).sh(RENAME).exits(0);
    assert_eq!(repo.read(".ci/smoke/main.tf"), call("lifetime"));
    assert_eq!(repo.read(".ci/untracked/main.tf"), call("ttl"));
}

#[test]
fn a_hidden_caller_has_no_sites() {
    let repo = Repo::new(&[MODULE, (".ci/smoke/main.tf", &call("ttl"))]);
    repo.write(".ci/smoke/disk.tf", SMALL).write("dns/disk.tf", SMALL).commit().sh("tfmod apply").exits(0);
    assert_eq!(repo.grown(), ["dns/disk.tf"]);
}

#[test]
fn a_hidden_file_that_does_not_parse_is_no_error() {
    let repo = Repo::new(&[MODULE, (".templates/new/main.tf", "module {{ name }} {\n")]);
    repo.commit().sh("tfmod check").exits(0).never_says(".templates");
    repo.sh(RENAME).exits(0).never_says("error");
    assert_eq!(repo.read("dns/main.tf"), "variable \"lifetime\" {}\n");
}

#[test]
fn a_cache_is_no_caller_even_if_it_is_tracked() {
    let caches = [".terraform/copy/main.tf", ".terragrunt-cache/copy/main.tf"];
    let repo = Repo::new(&[MODULE, (caches[0], &call("ttl")), (caches[1], &call("ttl"))]);
    repo.commit().sh(RENAME).exits(0).never_says("copy");
    assert_eq!(repo.read("dns/main.tf"), "variable \"lifetime\" {}\n");
    assert_eq!(caches.map(|path| repo.read(path)), [call("ttl"), call("ttl")]);
}

#[test]
fn a_caller_outside_a_sparse_checkout_refuses_a_rename() {
    let repo = Repo::new(&[MODULE, ("live/prod/main.tf", &call("ttl"))]);
    repo.commit().sh("git sparse-checkout set dns && test ! -e live").exits(0);
    let before = repo.tree();
    repo.sh(RENAME).exits(1).says("live/prod/main.tf").says("sparse checkout");
    repo.sh(&format!("{RENAME} --unsafe")).exits(1);
    assert_eq!(repo.tree(), before);

    repo.sh(&format!("git sparse-checkout add live && {RENAME}")).exits(0);
    assert_eq!(repo.read("live/prod/main.tf"), call("lifetime"));
}

#[test]
fn when_git_fails_its_words_are_shown_and_nothing_changes() {
    let repo = Repo::new(&[MODULE, ("dns/disk.tf", SMALL), (".ci/smoke/main.tf", &call("ttl"))]);
    let before = repo.commit().write(".git/index", "damaged").tree();
    for command in [RENAME, "tfmod apply", "tfmod check"] {
        repo.sh(command).exits(2).says("index file smaller than expected");
    }
    assert_eq!(repo.tree(), before);
}
