//! Runs the examples of the language reference. `TFMOD_UPDATE=1` writes what they give into the pages.
//!
//! An example is these fenced blocks, one after the other:
//!
//! | Block | Holds |
//! | --- | --- |
//! | `toml` | `example.toml`, which gets a `summary` if it has none |
//! | `toml` that starts with `# PATH` | Another file that it needs, if any |
//! | `sh` | The command, unless that is `tfmod apply -c example.toml` |
//! | `diff`, or `hcl` if nothing changes | `main.tf`, or several files that each start with `# PATH` |
//! | `text` | What tfmod reports, if anything |
//!
//! An example without Terraform files, such as one of `tfmod test`, shows all that its command prints.
//!
//! To add one, write it as far as an `hcl` block with the input, update, and read the result.

use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;
use serde_json::Value as Json;
use similar::{Algorithm, ChangeTag, TextDiff};

use crate::repo::Repo;

/// Ends the name of a file that is shown as it was committed, for `--since`.
const AT_HEAD: &str = " (at HEAD)";

const SUMMARY: &str = "An example";

struct Page {
    path: PathBuf,
    parts: Vec<Part>,
}

enum Part {
    Line(String),
    Example(Example),
}

struct Example {
    line: usize,
    blocks: Vec<Block>,
}

struct Block {
    language: String,
    text: String,
}

struct File {
    name: String,
    text: String,
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn pages() -> Vec<Page> {
    let mut paths = vec![project("docs/language.md")];
    paths.extend(fs::read_dir(project("docs/language")).unwrap().map(|entry| entry.unwrap().path()));
    paths.into_iter().map(Page::read).collect()
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let mut lines = text.lines().enumerate().peekable();
        let mut parts = Vec::new();
        while let Some((index, line)) = lines.next() {
            let Some(language) = line.strip_prefix("```") else {
                let is_between_blocks = line.is_empty()
                    && matches!(parts.last(), Some(Part::Example(_)))
                    && lines.peek().is_some_and(|(_, next)| next.starts_with("```"));
                if !is_between_blocks {
                    parts.push(Part::Line(line.to_owned()));
                }
                continue;
            };
            let inside = lines.by_ref().map(|(_, line)| line).take_while(|line| *line != "```");
            let block = Block { language: language.to_owned(), text: inside.flat_map(|line| [line, "\n"]).collect() };
            if let Some(Part::Example(example)) = parts.last_mut() {
                example.blocks.push(block);
            } else {
                assert_eq!(language, "toml", "{}:{}: an example starts with its codemod", path.display(), index + 1);
                parts.push(Part::Example(Example { line: index + 1, blocks: vec![block] }));
            }
        }
        Self { path, parts }
    }

    /// Each heading, with the codemods of the examples under it and under its subheadings.
    fn sections(&self) -> Vec<(&str, String)> {
        let level = |line: &str| line.bytes().take_while(|byte| *byte == b'#').count();
        let mut sections = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            let Part::Line(heading) = part else { continue };
            if level(heading) == 0 {
                continue;
            }
            let mut codemods = String::new();
            for part in &self.parts[index + 1..] {
                match part {
                    Part::Line(line) if (1..=level(heading)).contains(&level(line)) => break,
                    Part::Line(_) => {}
                    Part::Example(example) => codemods += &example.blocks[0].text,
                }
            }
            sections.push((heading.as_str(), codemods));
        }
        sections
    }
}

impl Part {
    fn example(&self) -> Option<&Example> {
        if let Self::Example(example) = self { Some(example) } else { None }
    }
}

impl Example {
    /// The example as the page should have it, or why it does not run.
    fn run(&self) -> Result<String, String> {
        let repo = Repo::bare();
        let mut shown = String::new();
        let mut command = "tfmod apply -c example.toml";
        let mut before = Vec::new();
        for Block { language, text } in &self.blocks {
            match language.as_str() {
                "toml" => {
                    let name = text.lines().next().and_then(file_name);
                    let lacks_summary = name.is_none() && !text.starts_with("summary");
                    let summary = if lacks_summary { format!("summary = {SUMMARY:?}\n") } else { String::new() };
                    repo.write(name.unwrap_or("example.toml"), format!("{summary}{text}"));
                }
                "sh" => command = text.trim_end(),
                "hcl" => before = files(text.lines()),
                "diff" => before = files(text.lines().filter_map(old_line)),
                "text" => {}
                other => return Err(format!("an example has no `{other}` block")),
            }
            if matches!(language.as_str(), "toml" | "sh") {
                shown += &fenced(language, text);
            }
        }
        if before.is_empty() {
            let ran = repo.sh(command);
            return if ran.output.status.success() {
                Ok(shown + &fenced("text", &ran.stdout()))
            } else {
                Err(ran.said())
            };
        }

        write_files(&repo, &before);
        let ran = repo.sh(&format!("{command} --format json"));
        if !matches!(ran.output.status.code(), Some(0 | 1)) {
            return Err(String::from_utf8_lossy(&ran.output.stderr).into_owned());
        }
        let changes = changes(&repo, &before);
        let is_changed = changes.iter().any(|(tag, _)| *tag != ChangeTag::Equal);
        let report = report(&ran.json());
        if !is_changed && report.is_empty() {
            return Err("it neither changes nor reports anything".to_owned());
        }
        if report.contains(SUMMARY) {
            return Err(format!("it needs a `message`, or is refused by mistake:\n{report}"));
        }
        let mut code = String::new();
        for (tag, line) in changes {
            let line = if is_changed { format!("{tag}{line}") } else { line };
            code += line.trim_end();
            code.push('\n');
        }
        shown += &fenced(if is_changed { "diff" } else { "hcl" }, &code);
        if !report.is_empty() {
            shown += &fenced("text", &report);
        }
        Ok(shown)
    }
}

fn fenced(language: &str, text: &str) -> String {
    format!("```{language}\n{}\n```\n\n", text.trim_end())
}

fn old_line(line: &str) -> Option<&str> {
    if line.starts_with('+') { None } else { Some(line.get(1..).unwrap_or_default()) }
}

/// The name in a line such as `# modules/db/main.tf`, which starts a file.
fn file_name(line: &str) -> Option<&str> {
    let name = line.strip_prefix("# ")?;
    let path = name.strip_suffix(AT_HEAD).unwrap_or(name);
    let (_, extension) = path.rsplit_once('.')?;
    (!path.contains(' ') && ["tf", "tfvars", "hcl", "json", "toml"].contains(&extension)).then_some(name)
}

fn files<'t>(lines: impl Iterator<Item = &'t str>) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    for line in lines {
        match (file_name(line), files.last_mut()) {
            (Some(name), _) => files.push(File { name: name.to_owned(), text: String::new() }),
            (None, Some(file)) => file.text += &format!("{line}\n"),
            (None, None) => files.push(File { name: "main.tf".to_owned(), text: format!("{line}\n") }),
        }
    }
    // The blank line between two files is part of neither.
    for file in &mut files {
        file.text = format!("{}\n", file.text.trim_end());
    }
    files
}

fn write_files(repo: &Repo, files: &[File]) {
    let (committed, present): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.name.ends_with(AT_HEAD));
    for file in &committed {
        repo.write(file.name.trim_end_matches(AT_HEAD), &file.text);
    }
    if !committed.is_empty() {
        repo.commit();
    }
    for file in present {
        repo.write(&file.name, &file.text);
    }
}

/// Every line of every file, marked with what the run did to it. New files come last.
fn changes(repo: &Repo, before: &[File]) -> Vec<(ChangeTag, String)> {
    let mut tree = repo.tree();
    tree.retain(|path, _| !path.ends_with(".toml"));
    let mut sides = Vec::new();
    for File { name, text } in before {
        let after = if name.ends_with(AT_HEAD) { Some(text.clone().into_bytes()) } else { tree.remove(name) };
        sides.push((name.clone(), Some(text.clone().into_bytes()), after));
    }
    sides.extend(tree.into_iter().map(|(name, text)| (name, None, Some(text))));

    let needs_names = sides.iter().any(|(name, ..)| name != "main.tf");
    let mut lines = Vec::new();
    for (name, old, new) in sides {
        let header = if needs_names { format!("# {name}\n") } else { String::new() };
        let [old, new] = [old, new]
            .map(|text| text.map(|text| header.clone() + &String::from_utf8_lossy(&text)).unwrap_or_default());
        let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(&old, &new);
        lines.extend(diff.iter_all_changes().map(|change| (change.tag(), change.value().to_owned())));
        lines.push((ChangeTag::Equal, String::new()));
    }
    lines
}

/// The findings, with the labels of the text format and without its excerpts.
fn report(json: &Json) -> String {
    let texts = |value: &Json| -> Vec<String> {
        let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        all.iter().filter_map(Json::as_str).map(str::to_owned).collect()
    };
    let mut report = String::new();
    for finding in json["repositories"][0]["findings"].as_array().unwrap() {
        let place = format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"]);
        let label = match finding["status"].as_str().unwrap() {
            "fixed" => {
                report.extend(texts(&finding["notes"]).iter().map(|note| format!("{place}: note: {note}\n")));
                continue;
            }
            "pending" => "fixable",
            "unfixed" => "finding",
            "held" => "unsafe",
            other => other,
        };
        report += &format!("{place}: {label}: {}\n", finding["message"].as_str().unwrap());
        for (field, label) in [("reason", "not fixed"), ("assumes", "assumes"), ("notes", "note")] {
            report.extend(texts(&finding[field]).iter().map(|text| format!("  {label}: {text}\n")));
        }
    }
    report
}

#[test]
fn the_examples_do_what_the_reference_shows() {
    let mut faults = Vec::new();
    for Page { path, parts } in pages() {
        let examples: Vec<_> = parts.par_iter().filter_map(Part::example).map(Example::run).collect();
        let mut results = examples.into_iter();
        let mut wanted = String::new();
        for part in &parts {
            let text = match part {
                Part::Line(line) => line.clone(),
                Part::Example(example) => results.next().unwrap().unwrap_or_else(|why| {
                    faults.push(format!("{}:{}: {why}", path.display(), example.line));
                    example.blocks.iter().map(|block| fenced(&block.language, &block.text)).collect()
                }),
            };
            wanted += text.trim_end();
            wanted.push('\n');
        }
        if env::var_os("TFMOD_UPDATE").is_some() {
            fs::write(&path, &wanted).unwrap();
        }
        let found = fs::read_to_string(&path).unwrap();
        if found != wanted {
            let diff = TextDiff::from_lines(&found, &wanted);
            faults.push(format!(
                "{} is stale: run `TFMOD_UPDATE=1 cargo test`\n{}",
                path.display(),
                diff.unified_diff()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_key_has_a_heading() {
    let schema: Json = serde_json::from_str(&fs::read_to_string(project("schemas/codemod.json")).unwrap()).unwrap();
    let pages = pages();
    let mut missing = Vec::new();
    let definitions = schema["$defs"].as_object().unwrap().iter().map(|(name, table)| (name.as_str(), table));
    for (name, table) in definitions.chain([("Codemod", &schema)]) {
        // Several tables have a `where` or a `docs`, so it matters which page has the heading.
        let (stems, prefix): (&[&str], _) = match name {
            "Codemod" | "TextShape" => (&["file"], "`".to_owned()),
            "Param" | "ParamType" => (&["parameters"], "`".to_owned()),
            "Rule" | "Guard" => (&["rules", "verbs", "special-verbs"], "`".to_owned()),
            "Row" => (&["tables"], "`".to_owned()),
            "Test" => (&["tests"], "`".to_owned()),
            verb => (&["verbs", "special-verbs", "extract"], format!("{}.", verb.to_lowercase())),
        };
        let mut keys: Vec<_> = table["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
        if name == "ParamType" {
            for choice in table["oneOf"].as_array().unwrap() {
                keys.extend(choice["const"].as_str());
                keys.extend(choice["enum"].as_array().into_iter().flatten().filter_map(Json::as_str));
            }
        }
        let own_pages = pages.iter().filter(|page| stems.iter().any(|stem| page.path.ends_with(format!("{stem}.md"))));
        let sections: Vec<_> = own_pages.flat_map(Page::sections).collect();
        for key in keys {
            if !sections.iter().any(|(heading, _)| heading.contains(&format!("{prefix}{key}`"))) {
                missing.push(format!("`{key}` of {name}"));
            }
        }
    }
    assert!(missing.is_empty(), "docs/language/ has no heading for {}", missing.join(", "));
}

#[test]
fn every_name_in_a_heading_has_an_example() {
    let mut missing = Vec::new();
    for page in pages() {
        for (heading, codemods) in page.sections() {
            for name in heading.split('`').skip(1).step_by(2) {
                // An example has `attr(path)` as `attr(`, and `extract.into` as `into`.
                let word = name.split_inclusive('(').next().unwrap().rsplit('.').next().unwrap();
                if !codemods.contains(word) {
                    missing.push(format!("{}: `{name}`", page.path.display()));
                }
            }
        }
    }
    assert!(missing.is_empty(), "no example uses these:\n{}", missing.join("\n"));
}
