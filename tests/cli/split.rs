//! `--split`.

use crate::repo::{GROW, Repo, SMALL};

const CALL: &str = "module \"m\" {\n  source = \"../shared\"\n  old    = 1\n}\n";

/// Applies the patches in the order of `ls FLAGS`, which must give what a real run writes. Returns the index.
#[track_caller]
fn split(repo: &Repo, command: &str, by: &str, orders: &[&str]) -> String {
    let (before, written) = (repo.tree(), repo.copy());
    written.sh(command).exits(0);
    assert_ne!(written.tree(), before, "there is nothing to split");
    let ran = repo.sh(&format!("rm -rf ../out && {command} --dry-run --split {by} --out ../out")).exits(0);
    assert_eq!((ran.stdout(), repo.tree()), (String::new(), before));
    for order in orders {
        let patched = repo.copy();
        patched.sh(&format!("for patch in $(ls {order} ../out/*.patch); do git apply $patch || exit; done")).exits(0);
        assert_eq!(patched.tree(), written.tree());
    }
    repo.read("../out/index.json")
}

fn monorepo() -> Repo {
    let repo = Repo::new(&[("a/call.tf", CALL), ("b/call.tf", CALL), ("shared/variables.tf", "variable \"old\" {}\n")]);
    ["a", "b", "c", "shared"].iter().fold(&repo, |repo, folder| repo.write(&format!("{folder}/disk.tf"), SMALL));
    repo.write(".github/CODEOWNERS", "/a/ @one\n/b/ @one\n/shared/ @one @acme/two\n");
    repo
}

#[test]
fn by_root_a_shared_module_has_a_patch_of_its_own() {
    snapshot!("split-root", split(&monorepo(), "tfmod apply", "root", &["", "-r"]));
}

#[test]
fn by_owner() {
    snapshot!("split-owner", split(&monorepo(), "tfmod apply", "owner", &["", "-r"]));
}

#[test]
fn the_files_of_one_fix_stay_together() {
    for by in ["root", "owner"] {
        let index = split(&monorepo(), "tfmod rename var.old var.new shared", by, &[""]);
        assert_eq!(index.matches(".patch").count(), 1, "{index}");
    }
}

#[test]
fn by_codemod_each_patch_builds_on_the_last() {
    let again = GROW.replace("size = 20", "size = 30").replace("size = 10", "size = 20");
    let repo = Repo::new(&[("main.tf", SMALL), ("again.toml", &again)]);
    snapshot!("split-codemod", split(&repo, "tfmod apply -c grow.toml -c again.toml", "codemod", &[""]));
}
