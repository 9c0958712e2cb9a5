//! Which files are looked at, and which may be changed.

use crate::repo::{GROWN, Repo, SMALL};

fn small(paths: &[&str]) -> Repo {
    Repo::new(&paths.iter().map(|path| (*path, SMALL)).collect::<Vec<_>>())
}

#[test]
fn hidden_and_ignored_files_are_left_alone() {
    let repo =
        small(&[".terraform/m/a.tf", "a/.b.tf", "vendor/a.tf", "b/x.gen.tf", "c/x.gen.tf", "mine/a.tf", "home/a.tf"]);
    repo.write(".gitignore", "/vendor/\r\n*.gen.tf\r\n").write("c/.gitignore", "!/x.gen.tf\n");
    repo.write(".git/info/exclude", "mine\n").write("../.config/git/ignore", "home\n");
    repo.sh("tfmod apply").exits(0);
    assert_eq!(repo.grown(), ["c/x.gen.tf"]);
    repo.sh("tfmod apply vendor").exits(0).says("warning: vendor has no Terraform file");
    repo.sh("tfmod apply --no-ignore").exits(0);
    assert_eq!(repo.grown(), ["b/x.gen.tf", "c/x.gen.tf", "home/a.tf", "mine/a.tf", "vendor/a.tf"]);
}

#[test]
fn a_worktree_has_the_exclusions_of_its_clone() {
    let repo = small(&["a.tf"]);
    repo.commit().write(".git/info/exclude", "mine\n").sh("git worktree add --quiet second").exits(0);
    repo.write("second/mine/a.tf", SMALL).sh("cd second && tfmod apply").exits(0);
    assert_eq!([repo.read("second/a.tf"), repo.read("second/mine/a.tf")], [GROWN, SMALL]);
}

#[test]
fn a_tracked_file_is_not_ignored() {
    let repo = small(&["build/kept/a.tf"]);
    repo.commit().write(".gitignore", "build/\n").write("build/made/a.tf", SMALL).sh("tfmod apply").exits(0);
    assert_eq!(repo.grown(), ["build/kept/a.tf"]);
}

#[test]
fn a_submodule_is_a_repository_of_its_own() {
    let repo = small(&["a.tf", "sub/a.tf"]);
    repo.sh("git init --quiet sub && tfmod apply").exits(0);
    assert_eq!(repo.grown(), ["a.tf"]);
    repo.sh("tfmod apply sub --dry-run").exits(0).says("--- a/a.tf");
}

#[test]
fn paths_and_exclusions_narrow_a_run() {
    let repo = small(&["a/one.tf", "b/x/a.tf", "b/y/a.tf", "b/z/a.tf", "bb/a.tf"]);
    repo.write("a/two.tf", SMALL.replace("\"a\"", "\"two\""));
    repo.sh("tfmod apply a/one.tf b/ ./b --exclude y --exclude ./b/z").exits(0).says("Made 2 fixes");
    assert_eq!(repo.grown(), ["a/one.tf", "b/x/a.tf"]);
}

#[test]
fn without_git_the_top_is_the_current_folder_or_else_the_path() {
    let repo = small(&["live/app/a.tf"]);
    repo.sh("rm -r .git && tfmod apply live/app --dry-run").exits(0).says("--- a/live/app/a.tf");
    repo.sh("mkdir other && cd other && tfmod apply ../live --dry-run").exits(0).says("--- a/app/a.tf");
}

#[test]
fn a_link_stays_a_link_and_never_leads_a_write_outside() {
    let repo = small(&["shared/disk.tf", "shared/disk.template", ".hidden/disk.tf", "../outside/disk.tf"]);
    repo.link("a/disk.tf", "../shared/disk.tf").link("b/disk.tf", "../a/disk.tf");
    repo.link("c/disk.tf", "../shared/disk.template").link("d/disk.tf", "../.hidden/disk.tf");
    repo.link("e/disk.tf", "../../outside/disk.tf").link("f", "../outside").link("a/again", "..").link("knot", "knot");
    repo.sh("tfmod apply").exits(1).says("in 2 files").says("e/disk.tf, which is outside");
    assert_eq!(repo.grown(), ["shared/disk.template", "shared/disk.tf"]);
    assert_eq!([repo.read("b/disk.tf"), repo.read("../outside/disk.tf")], [GROWN, SMALL]);
}

#[test]
fn a_rename_is_refused_if_it_needs_an_excluded_file() {
    let repo = Repo::new(&[("a.tf", "locals {\n  a = 1\n}\n"), ("b.tf", "output \"a\" {\n  value = local.a\n}\n")]);
    let before = repo.tree();
    repo.sh("tfmod rename local.a local.b --exclude b.tf").exits(1).says("b.tf");
    assert_eq!(repo.tree(), before);
}

#[test]
fn since_looks_only_in_folders_that_changed() {
    let repo = small(&["same/a.tf", "edited/a.tf", "emptied/a.tf", "linking/a.tf", "noted/a.tf"]);
    repo.write("edited/b.tf", "").write("emptied/b.tf", "").link("linking/b.tf", "../edited/b.tf").commit();
    repo.write("edited/b.tf", "# new\n").write("untracked/a.tf", SMALL).write("noted/README.md", "");
    repo.sh("rm emptied/b.tf && tfmod apply --since HEAD").exits(0);
    assert_eq!(repo.grown(), ["edited/a.tf", "emptied/a.tf", "linking/a.tf", "untracked/a.tf"]);
}

#[test]
fn since_gives_codemods_the_earlier_files_through_their_links() {
    let repo = small(&["shared/disk.template", "other/a.tf"]);
    repo.link("app/disk.tf", "../shared/disk.template").write("app/main.tf", "locals {}\n").commit();
    repo.write("shared/disk.template", SMALL.replace("\"a\"", "\"b\""));
    repo.sh("tfmod apply --since HEAD -c terraform/missing-moved --dry-run").exits(0).says("+  from = disk.a");
}

#[test]
fn since_is_never_an_option_of_git() {
    let repo = small(&["a.tf"]);
    let before = repo.commit().tree();
    repo.sh("tfmod apply --since=--output=written").exits(2).says("cannot find this commit");
    assert_eq!(repo.tree(), before);
}
