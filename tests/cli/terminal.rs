//! What happens only on a terminal: colour and questions.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::repo::{GROW, Repo, SMALL, TFMOD};

const PROMPT: &str = "[q]uit: ";

/// Runs a command in a pseudo-terminal, and types an answer at each prompt. Gives the screen and the exit status.
fn converse(mut command: Command, answers: &[&str]) -> (String, Option<i32>) {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    fcntl_setfd(&master, FdFlags::CLOEXEC).and(grantpt(&master)).and(unlockpt(&master)).unwrap();
    let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    let end = || File::options().read(true).write(true).open(&name).unwrap();
    let mut child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    // Reading ends only once nothing but the child has the other end open.
    drop(command);

    let (mut master, mut screen, mut buffer, mut asked) = (File::from(master), Vec::new(), [0; 4096], 0);
    while let Ok(length @ 1..) = master.read(&mut buffer) {
        screen.extend(&buffer[..length]);
        if String::from_utf8_lossy(&screen).matches(PROMPT).count() > asked {
            master.write_all(answers.get(asked).expect("no more questions").as_bytes()).unwrap();
            asked += 1;
        }
    }
    assert_eq!(asked, answers.len());
    (String::from_utf8_lossy(&screen).replace("\r\n", "\n"), child.wait().unwrap().code())
}

fn tfmod(repo: &Repo, arguments: &str) -> Command {
    let mut command = repo.command(TFMOD);
    command.args(arguments.split(' '));
    command
}

fn disks() -> Repo {
    Repo::new(&["a/main.tf", "b/main.tf", "c/main.tf", "d/main.tf"].map(|path| (path, SMALL)))
}

#[test]
fn yes_no_and_quit() {
    let repo = disks();
    let (screen, status) = converse(tfmod(&repo, "apply -i --color never"), &["n\n", "what\n", "y\n", "q\n"]);
    snapshot!("interactive", screen);
    assert_eq!((repo.grown(), status), (vec!["b/main.tf".to_owned()], Some(1)));
}

#[test]
fn all_holds_for_one_codemod() {
    let repo = disks();
    repo.write("tape.toml", GROW.replace("resource.disk", "resource.tape"))
        .write("e/main.tf", SMALL.replace("disk", "tape"));
    let (screen, status) = converse(tfmod(&repo, "apply -i -c grow.toml -c tape.toml"), &["n\n", "a\n", "n\n"]);
    assert_eq!(status, Some(1), "{screen}");
    assert_eq!(repo.grown(), ["b/main.tf", "c/main.tf", "d/main.tf"]);
    assert!(repo.read("e/main.tf").contains("10"));
}

#[test]
fn the_end_of_input_quits() {
    let repo = disks();
    let (screen, status) = converse(tfmod(&repo, "apply -i"), &["y\n", "\x04"]);
    assert_eq!(status, Some(1), "{screen}");
    assert_eq!(repo.grown(), ["a/main.tf"]);
}

#[test]
fn a_fix_over_several_files_is_one_question() {
    let repo = Repo::example();
    let (screen, status) = converse(tfmod(&repo, "rename var.size var.kind modules/web -i"), &["y\n"]);
    assert_eq!((screen.matches("diff --git").count(), status), (4, Some(0)), "{screen}");
}

#[test]
fn a_fix_within_an_accepted_one_is_a_question_of_its_own() {
    let repo = Repo::new(&[("main.tf", "locals { a = lower(trimspace(lower(\"X\"))) }\n")]);
    let (screen, _) = converse(tfmod(&repo, "rewrite lower($x) upper($x) -i"), &["y\n", "n\n"]);
    assert_eq!(repo.read("main.tf"), "locals { a = upper(trimspace(lower(\"X\"))) }\n", "{screen}");
}

#[test]
fn the_diff_is_coloured_and_tame() {
    let repo = Repo::new(&[("main.tf", &format!("# \x1b]0;title\x07\n{SMALL}").replace('\n', "\r\n"))]);
    let (screen, _) = converse(tfmod(&repo, "apply --dry-run --quiet"), &[]);
    snapshot!("colour", screen.replace('\x1b', "<ESC>"));

    let mut plain = tfmod(&repo, "apply --dry-run --quiet");
    plain.env("NO_COLOR", "1");
    let (screen, _) = converse(plain, &[]);
    assert!(screen.contains("+  size = 20\n") && !screen.contains('\x1b'), "{screen:?}");
}

#[test]
fn a_declined_constraint_is_not_raised_by_a_later_step() {
    let pinned =
        "terraform {\n  required_providers {\n    aws = { source = \"hashicorp/aws\", version = \"~> 4.0\" }\n  }\n}\n";
    let repo = Repo::new(&["a/main.tf", "b/main.tf", "c/main.tf"].map(|path| (path, pinned)));
    let (screen, status) = converse(tfmod(&repo, "apply -c aws/v6 -i"), &["n\n", "a\n"]);
    assert_eq!((repo.read("a/main.tf").as_str(), status), (pinned, Some(1)), "{screen}");
    assert_eq!([repo.read("b/main.tf"), repo.read("c/main.tf")], [0, 1].map(|_| pinned.replace("4.0", "6.0")));
}

#[test]
fn an_unsafe_fix_is_offered_and_all_does_not_cover_it() {
    let repo = disks();
    let doubting = GROW
        .replace("!has(\"shared\")", "folder() == \"a\"")
        .replace("nothing else mounts the disk", "${folder()} has room");
    let (screen, status) =
        converse(tfmod(repo.write("grow.toml", doubting), "apply -i"), &["a\n", "y\n", "n\n", "q\n"]);
    assert!(screen.contains("b has room"), "{screen}");
    assert_eq!((repo.grown(), status), (vec!["a/main.tf".to_owned(), "b/main.tf".to_owned()], Some(1)));
}
