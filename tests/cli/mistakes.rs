//! Bad input gets a message that names the cause, and loses nothing.

use std::io;

use crate::repo::{GROWN, Repo, SMALL, TFMOD};

#[test]
fn in_the_command() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    let before = repo.tree();
    let session = repo.session(&[
        "tfmod apply . missing",
        "tfmod apply -c aws/security-groups-ids",
        "tfmod apply -c missing.toml",
        "tfmod apply --set size",
        "tfmod apply --set size=1",
        "tfmod apply --target aws=latest",
        "tfmod apply --exclude 'a[b'",
        "tfmod apply --jobs 0",
        "tfmod apply --interactive",
        "tfmod apply --split root",
        "tfmod apply --dry-run --verify plan",
        "tfmod apply --dry-run --split owner --out ../patches",
        "tfmod apply --dry-run --split root --out .",
        "tfmod rename disk.a disk.b main.tf",
        "tfmod rewrite 'f($a' '$a'",
        "tfmod test",
    ]);
    snapshot!("bad-commands", session);
    assert_eq!(repo.tree(), before);
}

#[test]
fn in_the_configuration() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    let texts: [&[u8]; 8] = [
        b"codemod = ['recommended']\n",
        b"codemods = [\n  'recomended',\n]\n",
        b"codemods = ['recommended'\n",
        b"exclude = 'legacy'\n",
        b"exclude = ['!keep']\n",
        b"target = { aws = 'new' }\n",
        b"skip = ['aws/security-groups-ids']\n",
        b"\xff\xfes\0k\0",
    ];
    let check = |text: &[u8]| repo.write("tfmod.toml", text).sh("tfmod check --quiet").exits(2).to_string();
    snapshot!("bad-configuration", texts.map(check).join("\n"));
}

#[test]
fn in_a_file_which_stops_its_own_module_only() {
    let repo = Repo::new(&[("good/main.tf", SMALL), ("syntax/main.tf", &format!("{SMALL}size = = 1\n"))]);
    repo.write("utf16/main.tf", SMALL.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    repo.write("deep/main.tf", format!("{SMALL}locals {{\n  a = {}1{}\n}}\n", "[".repeat(50_000), "]".repeat(50_000)));
    repo.write("huge/main.tf", SMALL).link("dangling/main.tf", "gone.tf").link("knot/main.tf", "main.tf");
    std::fs::File::options().write(true).open(repo.path("huge/main.tf")).unwrap().set_len(1 << 32).unwrap();
    snapshot!("bad-files", repo.session(&["tfmod apply --exit-zero"]));
    assert_eq!(repo.read("good/main.tf"), GROWN);
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_write() {
    let repo = Repo::new(&[("main.tf", SMALL)]);
    for arguments in ["apply --dry-run --quiet", "list", "completions bash", "apply"] {
        let (_, closed) = io::pipe().unwrap();
        let output = repo.command(TFMOD).args(arguments.split(' ')).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{arguments}");
    }
    assert_eq!(repo.read("main.tf"), GROWN);
}

#[test]
#[cfg(target_os = "linux")]
fn a_diff_that_cannot_be_saved_is_an_error() {
    let ran = Repo::new(&[("main.tf", SMALL)]).sh("tfmod apply --dry-run >/dev/full");
    ran.exits(2).says("cannot write to standard output: no space left");
}
