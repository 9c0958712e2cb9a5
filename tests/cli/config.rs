//! `tfmod.toml`, and runs over several of them.

use crate::repo::{GROW, GROWN, Repo, SMALL};

const RESIZE: &str = r#"summary = "Resize disks"
safety = "safe"
params.size = { type = "expression" }

[[rule]]
in = 'resource.disk.$_'
find = 'size = 10'
replace = 'size = $size'
"#;

#[test]
fn the_nearest_file_counts_from_any_folder() {
    let repo = Repo::new(&[("live/app/main.tf", SMALL), ("live/old/main.tf", SMALL), ("other/main.tf", SMALL)]);
    repo.write("tfmod.toml", "codemods = ['grow.toml']\nexclude = ['live/old/**']\n");
    repo.sh("cd live && tfmod check").exits(1).says("--> app/main.tf:2:3");
    repo.sh("cd live && tfmod apply --dry-run").exits(0).says("--- a/live/app/main.tf");
    repo.sh("cd live && tfmod apply").exits(0);
    assert_eq!(repo.grown(), ["live/app/main.tf"]);
}

#[test]
fn flags_win_over_the_file() {
    let repo = Repo::new(&[("main.tf", SMALL), ("resize.toml", RESIZE)]);
    repo.write("tfmod.toml", "codemods = ['grow.toml', 'resize.toml']\nskip = ['grow']\nset.resize.size = '30'\n");
    repo.sh("tfmod apply --dry-run").exits(0).says("+  size = 30");
    repo.sh("tfmod apply --dry-run --set size=40").exits(0).says("+  size = 40");
    repo.sh("tfmod apply --dry-run -c grow.toml").exits(0).says("+  size = 20");
}

#[test]
fn a_target_settles_a_version() {
    let codemod = GROW.replace("replace =", "where = 'version(\"cloud\", \">= 6\")'\nreplace =");
    let repo = Repo::new(&[("main.tf", SMALL), ("grow.toml", &codemod)]);
    repo.sh("tfmod apply --dry-run").exits(1).never_says("+  size");
    repo.write("tfmod.toml", "codemods = ['grow.toml']\ntarget = { cloud = '6' }\n");
    repo.sh("tfmod apply --dry-run").exits(0).says("+  size");
    repo.sh("tfmod apply --dry-run --target cloud=5").exits(0).never_says("+  size");
}

#[test]
fn files_saved_on_windows_are_read() {
    let windows = |text: &str| format!("\u{feff}# 設定\n{text}").replace('\n', "\r\n");
    let repo = Repo::new(&[("main.tf", SMALL), ("mes règles/grow.toml", &windows(GROW))]);
    repo.write("tfmod.toml", windows("codemods\t= ['mes règles']\n")).sh("tfmod apply").exits(0);
    assert_eq!(repo.read("main.tf"), GROWN);
}

#[test]
fn each_repository_has_its_own_file_and_its_own_errors() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    repo.write("../second/main.tf", SMALL).write("../second/resize.toml", RESIZE);
    repo.write("../second/tfmod.toml", "codemods = ['resize.toml']\nset.resize.size = '30'\n");
    repo.write("../broken/main.tf", SMALL).write("../broken/tfmod.toml", "codemods = 1\n");
    snapshot!(
        "repositories",
        repo.session(&["git init -q ../second; git init -q ../broken; cd ..; tfmod apply broken repo second"])
    );
    assert_eq!([repo.read("main.tf"), repo.read("../second/main.tf")], [GROWN.to_owned(), SMALL.replace("10", "30")]);
}

#[test]
fn two_files_in_one_repository_give_one_diff() {
    let again = GROW.replace("size = 20", "size = 30").replace("size = 10", "size = 20");
    let repo = Repo::new(&[("a/main.tf", SMALL), ("b/again.toml", &again)]);
    repo.write("b/tfmod.toml", "codemods = ['again.toml']\n").link("b/main.tf", "../a/main.tf");
    let written = repo.copy();
    written.sh("tfmod apply a b").exits(0);
    repo.sh("tfmod apply a b --dry-run >../patch && git apply ../patch").exits(0);
    assert_eq!(repo.read("a/main.tf"), SMALL.replace("10", "30"));
    assert_eq!(repo.tree(), written.tree());
}

#[test]
fn a_file_cannot_have_anything_outside_its_repository_read() {
    let repo = Repo::new(&[("main.tf", SMALL), ("../private.toml", "hunter2 hunter2")]);
    repo.link("linked.toml", "../private.toml").link("rules/linked.toml", "../../private.toml");
    for reference in ["../private.toml", "linked.toml", "rules", ".."] {
        repo.write("tfmod.toml", format!("codemods = ['{reference}']\n"));
        repo.sh("tfmod check").exits(2).says("out of the repository").never_says("hunter2");
    }
    repo.sh("ln -sf ../private.toml tfmod.toml && tfmod check")
        .exits(2)
        .says("out of the repository")
        .never_says("hunter2");
}
