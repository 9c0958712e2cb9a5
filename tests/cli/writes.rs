//! A change is whole or absent, whatever goes wrong while it is written.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::repo::{GROWN, Repo, SMALL, TFMOD, Tree};
use crate::verify::{FINE, root};

const JOURNAL: &str = ".git/tfmod-journal";
/// Where version 1 was kept.
const OLD_JOURNAL: &str = ".tfmod-journal";
const RENAME: &str = "rename local.old local.new app";
/// A run that writes, and finds nothing to change.
const IDLE: &str = "tfmod apply grow.toml";
const FILES: usize = 40;

/// One fix that needs many files.
fn module() -> Repo {
    let repo = Repo::new(&[("app/locals.tf", "locals {\n  old = 1\n}\n")]);
    let reader = |index| format!("output \"o{index}\" {{\n  value = local.old\n}}\n");
    (0..FILES).fold(&repo, |repo, index| repo.write(&format!("app/f{index:02}.tf"), reader(index)));
    repo
}

fn start(repo: &Repo, arguments: &str) -> Child {
    repo.command(TFMOD).args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Signals renames at seeded points of their work, and hands `check` each tree that is left, with the old and new one.
fn interrupt(signal: Signal, rounds: usize, check: impl Fn(&Repo, &Tree, &Tree)) {
    let repo = module();
    let old = repo.tree();
    repo.sh(&format!("tfmod {RENAME}")).exits(0);
    let new = repo.tree();
    let mut seed = 0x2545_F491_u64;
    let mut interrupted = 0;
    for _ in 0..rounds {
        for (path, _) in repo.tree().iter().filter(|(path, bytes)| old.get(*path) != Some(bytes)) {
            repo.write(path, &old[path]);
        }
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (phase, index) = ((seed >> 60) % 8, (seed >> 33) as usize % FILES);
        let file = format!("app/f{index:02}.tf");
        let is_due = || match phase {
            0 => repo.path(".git/tfmod-journal.new").exists(),
            1 => repo.path(JOURNAL).exists(),
            2 | 3 => repo.path(&format!("app/.tfmod-{index}.new")).exists(),
            _ => fs::read(repo.path(&file)).unwrap() == new[&file],
        };
        let mut child = start(&repo, RENAME);
        while child.try_wait().unwrap().is_none() {
            if is_due() {
                kill_process(Pid::from_child(&child), signal).unwrap();
                break;
            }
        }
        let output = child.wait_with_output().unwrap();
        if output.status.signal() == Some(signal.as_raw()) {
            interrupted += 1;
        } else {
            assert!(output.status.success(), "{output:?}");
        }
        check(&repo, &old, &new);
    }
    assert!(interrupted > 0, "every run ended before its signal");
}

#[test]
fn after_sigkill_each_file_is_whole_and_the_next_run_settles_the_rest() {
    interrupt(Signal::KILL, 240, |repo, old, new| {
        let left = repo.tree();
        assert!(old.keys().all(|path| left[path] == old[path] || left[path] == new[path]));
        let was_pending = repo.path(JOURNAL).exists();
        repo.sh(IDLE).exits(0);
        let settled = repo.tree();
        assert!(settled == *old || (settled == *new && !was_pending), "{:?}", settled.keys());
    });
}

#[test]
fn signals_that_can_be_caught_leave_nothing_half_made() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
        interrupt(signal, 25, |repo, old, new| assert!([old, new].contains(&&repo.tree())));
    }
}

/// A repository whose run was killed with all its files written.
fn killed() -> Repo {
    let repo = root(FINE, "kill -KILL $PPID");
    let ran = repo.write("other/main.tf", SMALL).sh("exec tfmod apply --verify validate");
    assert_eq!(ran.output.status.signal(), Some(Signal::KILL.as_raw()), "{ran}");
    assert_eq!(repo.grown().len(), 2);
    repo
}

#[test]
fn a_pending_change_is_told_by_readers_and_undone_by_a_writer() {
    let repo = killed();
    assert_eq!(repo.path(JOURNAL).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let journal = repo.read(JOURNAL);
    snapshot!(
        "journal",
        journal + "\n\n" + &repo.session(&["tfmod check", "tfmod apply --dry-run", "tfmod apply other"])
    );
    assert_eq!(repo.grown(), ["other/main.tf"]);
    assert!(!repo.path(JOURNAL).exists());
}

#[test]
fn a_file_edited_after_the_kill_is_never_overwritten() {
    let repo = killed();
    let before = repo.write("app/main.tf", "# mine\n").tree();
    repo.sh("tfmod apply").exits(2).says("app/main.tf has been edited since");
    assert_eq!(repo.tree(), before);
}

#[test]
fn a_journal_is_followed_only_if_it_is_understood() {
    let repo = Repo::new(&[("../outside/a.tf", "x"), (".git/x", "x"), ("made.tf", "x")]);
    repo.link("link", "../outside");
    let naming = |path| format!(r#"{{"version": 1, "files": [{{"path": "{path}", "before": null, "after": "x"}}]}}"#);
    for path in ["../outside/a.tf", "link/a.tf", ".git/x", repo.path("../outside/a.tf").to_str().unwrap()] {
        for journal in [OLD_JOURNAL, JOURNAL] {
            repo.write(journal, naming(path.to_owned())).sh(IDLE).exits(2).says("no place that tfmod writes to");
            fs::remove_file(repo.path(journal)).unwrap();
        }
        assert_eq!(repo.read(path), "x");
    }
    repo.write(JOURNAL, r#"{"version": 3}"#).sh(IDLE).exits(2).says("it has version 3");
    repo.write(JOURNAL, r#"{"vers"#).sh(IDLE).exits(2).says("damaged");
    repo.write(JOURNAL, naming("made.tf".to_owned())).sh(IDLE).exits(0).says("put back 1 file");
    assert!(!repo.path("made.tf").exists());
}

const VERSION_1: &str = r#"{"version":1,"files":[{"path":"main.tf","before":"old = 1\n","after":"new = 1\n"}]}"#;

#[test]
fn a_journal_of_version_1_is_undone_and_its_files_are_named() {
    let repo = Repo::new(&[("main.tf", "new = 1\n"), (OLD_JOURNAL, VERSION_1)]);
    repo.sh(IDLE).exits(0).says("put back 1 file:\n  main.tf");
    assert_eq!((repo.read("main.tf").as_str(), repo.path(OLD_JOURNAL).exists()), ("old = 1\n", false));
}

#[test]
fn a_tracked_journal_is_never_followed() {
    let repo = Repo::new(&[("main.tf", "new = 1\n"), (OLD_JOURNAL, VERSION_1), ("app/main.tf", SMALL)]);
    repo.commit().sh("tfmod apply").exits(0).says("is tracked by git").never_says("put back");
    assert_eq!(
        [repo.read("main.tf"), repo.read(OLD_JOURNAL), repo.read("app/main.tf")],
        ["new = 1\n", VERSION_1, GROWN]
    );
}

#[test]
fn without_git_a_journal_names_only_terraform_files() {
    let repo = Repo::new(&[("run.sh", "new = 1\n"), (OLD_JOURNAL, &VERSION_1.replace("main.tf", "run.sh"))]);
    repo.sh(&format!("rm -rf .git && {IDLE}")).exits(2).says("no place that tfmod writes to");
    assert_eq!(repo.read("run.sh"), "new = 1\n");
}

#[test]
fn a_renamed_file_is_put_back_with_its_mode() {
    let deleted = r#"{"path": "old/a.tf", "before": "a = 1\n", "after": null, "mode": 416}"#;
    let created = r#"{"path": "new/a.tf", "before": null, "after": "a = 1\n"}"#;
    let journal = format!(r#"{{"version": 2, "files": [{deleted}, {created}]}}"#);
    let repo = Repo::new(&[("new/a.tf", "a = 1\n"), (JOURNAL, &journal)]);
    repo.sh(IDLE).exits(0).says("put back 2 files");
    assert_eq!(repo.path("old/a.tf").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!((repo.read("old/a.tf").as_str(), repo.path("new/a.tf").exists()), ("a = 1\n", false));
}

#[test]
fn an_edit_made_during_the_run_is_kept() {
    let repo = root("echo '# mine' >>app/main.tf", "true");
    repo.write("other/main.tf", SMALL).sh("tfmod apply --verify validate").exits(2).says("something else changed");
    assert_eq!([repo.read("app/main.tf"), repo.read("other/main.tf")], [&format!("{SMALL}# mine\n"), SMALL]);
}

#[test]
fn a_file_keeps_its_mode() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    repo.chmod("main.tf", 0o750).sh("umask 077 && tfmod apply").exits(0);
    assert_eq!(repo.read("main.tf"), GROWN);
    assert_eq!(repo.path("main.tf").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_read_only_file_or_folder_stops_the_whole_change() {
    for (path, mode) in [("b/main.tf", 0o444), ("b", 0o555), (".git", 0o555)] {
        let repo = Repo::new(&[("a/main.tf", SMALL), ("b/main.tf", SMALL)]);
        repo.sh(&format!("mkdir ../bin && cp '{TFMOD}' ../bin && chmod -R a+rwX ..")).exits(0);
        let before = repo.chmod(path, mode).tree();
        let mut command = repo.command("tfmod");
        if geteuid().is_root() {
            // No mode stops root.
            command.uid(65534);
        }
        let output = command.arg("apply").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write this file"), "{output:?}");
        assert_eq!((output.status.code(), repo.chmod(path, 0o755).tree()), (Some(2), before));
    }
}

#[test]
fn a_limit_on_file_size_stops_the_whole_change() {
    let repo = module();
    let before = repo.tree();
    repo.sh(&format!("ulimit -f 1 && tfmod {RENAME}")).exits(2).says("file too large");
    assert_eq!(repo.tree(), before);
}

#[test]
#[ignore = "mounts a small disk, which needs Linux's user namespaces"]
fn a_full_disk_stops_the_whole_change() {
    let repo = module();
    // Each round has room for one more block, so the disk fills at every step of the write in turn.
    let script = format!(
        "mkdir ../disk && mount -t tmpfs -o size=1m none ../disk && cp -R app ../disk && cd ../disk || exit 9
         head -c 2000000 /dev/zero >filler
         until tfmod {RENAME}; do diff -r app ../repo/app && ! ls .tfmod* && truncate -s -4096 filler || exit 9; done"
    );
    let ran = repo.write("../script", script).sh("unshare --map-root-user --mount sh ../script").exits(0);
    ran.says(".tfmod-journal: cannot write").says(".tf: cannot write this file: no space left").says("Made 1 fix");
}

#[test]
fn a_run_waits_for_the_one_before_it() {
    let repo = Repo::new(&[("main.tf", "")]);
    let held = fs::File::open(repo.path("")).unwrap();
    held.lock().unwrap();
    let (mut child, mut line) = (start(&repo, "apply"), String::new());
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.contains("waiting for another tfmod"), "{line}");
    repo.write("main.tf", SMALL);
    held.unlock().unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(repo.read("main.tf"), GROWN);
}

#[test]
fn runs_at_once_lose_none_of_each_others_changes() {
    let locals =
        |name: &str| format!("locals {{\n{}}}\n", (0..8).map(|n| format!("  {name}{n} = 1\n")).collect::<String>());
    let repo = Repo::new(&[("main.tf", &locals("a"))]);
    let children: Vec<_> = (0..8).map(|n| start(&repo, &format!("rename local.a{n} local.b{n}"))).collect();
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    assert_eq!(repo.read("main.tf"), locals("b"));
}

#[test]
fn a_killed_run_that_moved_a_folder_or_deleted_a_file_is_undone_whole() {
    for command in ["move queue --to modules/aws/queue", "extract all extra.tf --in app"] {
        let kills_once_written = format!("[ -e {JOURNAL} -o -e ../{JOURNAL} ] && kill -KILL $PPID\n{FINE}");
        let repo = root(&kills_once_written, &kills_once_written);
        repo.write("app/extra.tf", "module \"jobs\" { source = \"../queue\" }\nresource \"terraform_data\" \"a\" {}\n");
        repo.write("app/moved.tf", "").write("queue/main.tf", "module \"label\" { source = \"../label\" }\n");
        repo.write("label/main.tf", "").write("queue/logo.png", [0, 255]).link("queue/owner.tf", "../label/main.tf");
        let before = repo.tree();
        let ran = repo.sh(&format!("exec tfmod {command} --verify validate"));
        assert_eq!(ran.output.status.signal(), Some(Signal::KILL.as_raw()), "{ran}");
        assert_ne!(repo.tree(), before);
        repo.sh("tfmod apply label").exits(0).says("an earlier run was interrupted");
        // The stand-in for Terraform keeps its log above the folder that it runs in.
        let mut after = repo.tree();
        after.remove("calls");
        assert_eq!(after, before);
        assert!(!repo.path("modules").exists() && !repo.path("app/modules").exists());
    }
}
