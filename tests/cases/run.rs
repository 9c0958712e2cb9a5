//! Runs one command of a case: as a dry run, for real, and then again.

use crate::case::{Case, Content};
use crate::repo::{Ran, Repo, Tree};

pub struct Outcome {
    /// The dry run's diff, then what the real run said and its exit status.
    pub transcript: String,
    /// What is wrong whatever the case expects.
    pub faults: Vec<String>,
}

pub fn run(case: &Case, command: &str) -> Outcome {
    let repo = create_repo(case, command);
    let before = repo.tree();
    let mut faults = Vec::new();

    // `check`, `status` and `derive` have no dry run, and a report in another format is no patch. These must write nothing.
    let mut dry_run = None;
    if !matches!(command.split_whitespace().nth(1), Some("check" | "status" | "derive"))
        && !command.contains(" --format ")
    {
        dry_run = Some(repo.sh(&format!("{command} --dry-run")));
        if repo.tree() != before {
            faults.push("the dry run wrote to the repository".to_owned());
        }
    }
    let patch = dry_run.as_ref().map(Ran::stdout).unwrap_or_default();

    let first = repo.sh(command);
    let after = repo.tree();
    if !matches!(first.output.status.code(), Some(0..=2)) {
        faults.push(format!("it crashed:\n{first}"));
    }
    if let Some(dry_run) = &dry_run
        && dry_run.output.status != first.output.status
    {
        faults.push(format!("the dry run ends differently from the real run:\n{dry_run}"));
    }
    let patched = if patch.is_empty() { Ok(before.clone()) } else { apply_patch(case, command, &patch) };
    match patched {
        Ok(patched) if patched == after => {}
        Ok(patched) => faults.push(format!("the patch and the real run differ in {}", differences(&patched, &after))),
        Err(error) => faults.push(format!("the dry run's patch does not apply:\n{error}")),
    }

    let second = repo.sh(command);
    let settled = repo.tree();
    if settled != after {
        faults.push(format!("a second run changes {}:\n{second}", differences(&after, &settled)));
    } else if after == before {
        if second.output != first.output {
            faults.push(format!("a second run on the same files says something else:\n{second}"));
        }
    } else if is_worse(&second, &first) && !misses_old_address(command, &second) {
        faults.push(format!("a second run fails:\n{second}"));
    }

    Outcome { transcript: transcript(&patch, &first), faults }
}

fn create_repo(case: &Case, command: &str) -> Repo {
    let repo = Repo::bare();
    write_work_tree(&repo, case);
    for file in &case.files {
        if let Content::Link { target } = &file.content {
            repo.link(&file.path, target);
        }
    }
    tag_releases(&repo, case);
    // Only `--since` reads a commit, and making one takes longer than the rest of a case.
    let has_head = case.files.iter().any(|file| matches!(file.content, Content::TextAtHead(_)));
    if has_head || command.contains("--since") {
        commit_head(&repo, case);
        write_work_tree(&repo, case);
    }
    repo
}

/// Makes `../module`, with a commit for each release that holds only the files of that release.
fn tag_releases(repo: &Repo, case: &Case) {
    let mut releases = std::collections::BTreeMap::<_, Vec<_>>::new();
    for file in &case.files {
        if let Content::Released { tag, text } = &file.content {
            releases.entry(tag).or_default().push((&file.path, text));
        }
    }
    for (tag, files) in releases {
        for (path, text) in files {
            repo.write(&format!("../module/{path}"), text);
        }
        let commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m release";
        repo.sh(&format!("cd ../module && git init -q && git add -A && {commit} && git tag {tag} && git rm -rq ."))
            .exits(0);
    }
}

fn write_work_tree(repo: &Repo, case: &Case) {
    for file in &case.files {
        if let Content::Text(text) = &file.content {
            repo.write(&file.path, text);
        }
    }
}

/// Commits the repository with its `at HEAD` files, and takes those out of the work tree again.
fn commit_head(repo: &Repo, case: &Case) {
    let mut paths = Vec::new();
    for file in &case.files {
        if let Content::TextAtHead(text) = &file.content {
            repo.write(&file.path, text);
            paths.push(repo.path(&file.path));
        }
    }
    repo.commit();
    for path in paths {
        std::fs::remove_file(path).unwrap();
    }
}

fn apply_patch(case: &Case, command: &str, patch: &str) -> Result<Tree, String> {
    let repo = create_repo(case, command);
    let applied = repo.write("../patch", patch).sh("git apply ../patch");
    if applied.output.status.success() { Ok(repo.tree()) } else { Err(applied.to_string()) }
}

/// The paths of the files that are not the same in both trees.
fn differences(one: &Tree, other: &Tree) -> String {
    let mut paths = Vec::new();
    for path in one.keys().chain(other.keys()) {
        if one.get(path) != other.get(path) && !paths.contains(&path.as_str()) {
            paths.push(path.as_str());
        }
    }
    paths.join(", ")
}

/// What the first run left or could not read may be reported again, but nothing more.
fn is_worse(second: &Ran, first: &Ran) -> bool {
    let Some(status) = second.output.status.code() else { return true };
    Some(status) > first.output.status.code() || errors(second).len() > errors(first).len()
}

/// Whether the only error is that the address which the command has just taken away is no longer declared.
fn misses_old_address(command: &str, second: &Ran) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    if matches!(words[1], "move" | "extract" | "inline") {
        let errors = errors(second);
        let has_its_call = words[1] == "extract" && second.said().contains("is declared already");
        return has_its_call || (errors.len() == 1 && errors[0].contains("` is not declared here"));
    }
    let address = if words[1] == "rename" {
        words.get(2).copied()
    } else if words.contains(&"terraform/forget") {
        words.iter().find_map(|word| word.strip_prefix("address="))
    } else if words.contains(&"terraform/merge") {
        words.iter().find_map(|word| word.strip_prefix("addresses=")?.split(',').next())
    } else {
        None
    };
    let Some(address) = address else { return false };
    let errors = errors(second);
    second.output.status.code() == Some(2)
        && errors.len() == 1
        && errors[0].starts_with(&format!("error: `{address}` is not declared"))
}

fn errors(ran: &Ran) -> Vec<String> {
    ran.said().lines().filter(|line| line.starts_with("error")).map(str::to_owned).collect()
}

fn transcript(patch: &str, ran: &Ran) -> String {
    let errors = String::from_utf8_lossy(&ran.output.stderr);
    // A carriage return is made visible, which also keeps editors from changing the case's line endings.
    format!("{patch}{errors}{}[{}]\n", ran.stdout(), ran.output.status).replace('\r', "␍")
}
