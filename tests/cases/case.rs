//! The text of a case: a description, then files, then commands, each followed by what it should print.
//!
//! ```text
//! A local is renamed.
//!
//! -- main.tf --
//! locals { a = 1 }
//!
//! $ tfmod rename local.a local.b
//! ...
//! [exit status: 0]
//! ```

pub struct Case {
    /// The description and the files, as they are written.
    input: String,
    pub files: Vec<File>,
    /// Shell commands that start with `tfmod`.
    pub commands: Vec<String>,
}

pub struct File {
    pub path: String,
    pub content: Content,
}

pub enum Content {
    Text(String),
    /// What the last commit has, where that differs from the work tree.
    TextAtHead(String),
    /// A file of the repository `../module`, at a tag.
    Released {
        tag: String,
        text: String,
    },
    Link {
        target: String,
    },
}

/// A line `-- HEADER --` and the lines below it.
struct Section<'t> {
    header: &'t str,
    body: String,
}

impl Case {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Some(end) = text.find("\n$ tfmod ") else {
            return Err("the case has no line that starts with `$ tfmod `".to_owned());
        };
        let (input, runs) = text.split_at(end + 1);
        Ok(Self { input: input.to_owned(), files: parse_files(input)?, commands: parse_commands(runs)? })
    }

    /// The text of this case, with a transcript below each command.
    pub fn with_expectations(&self, transcripts: &[String]) -> String {
        let mut runs = Vec::new();
        for (command, transcript) in self.commands.iter().zip(transcripts) {
            runs.push(format!("$ {}\n{transcript}", command.replace('\n', "\n> ")));
        }
        format!("{}{}", self.input, runs.join("\n"))
    }
}

fn header(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix("-- ")?.strip_suffix(" --")
}

fn parse_files(input: &str) -> Result<Vec<File>, String> {
    let mut description = String::new();
    let mut sections = Vec::new();
    for line in input.split_inclusive('\n') {
        if let Some(header) = header(line) {
            if sections.iter().any(|section: &Section| section.header == header) {
                return Err(format!("`{header}` is given twice"));
            }
            sections.push(Section { header, body: String::new() });
        } else if let Some(section) = sections.last_mut() {
            section.body.push_str(line);
        } else {
            description.push_str(line);
        }
    }
    if description.trim().is_empty() {
        return Err("the case must start with a description".to_owned());
    }
    sections.iter().map(parse_file).collect()
}

fn parse_file(section: &Section) -> Result<File, String> {
    let mut text = section.body.clone();
    // One blank line sets a file apart from what follows it.
    if text == "\n" || text.ends_with("\n\n") {
        text.pop();
    }

    if let Some((path, target)) = section.header.split_once(" -> ") {
        if !text.is_empty() {
            return Err(format!("the link {path} cannot have text"));
        }
        return Ok(File { path: path.to_owned(), content: Content::Link { target: target.to_owned() } });
    }
    let Some((path, flags)) = section.header.strip_suffix(')').and_then(|header| header.rsplit_once(" (")) else {
        return Ok(File { path: section.header.to_owned(), content: Content::Text(text) });
    };

    if let Some(tag) = flags.strip_prefix("release ") {
        return Ok(File { path: path.to_owned(), content: Content::Released { tag: tag.to_owned(), text } });
    }
    let mut is_at_head = false;
    for flag in flags.split(", ") {
        match flag {
            "at HEAD" => is_at_head = true,
            "CRLF" => text = text.replace('\n', "\r\n"),
            "no final newline" => text.truncate(text.trim_end_matches(['\r', '\n']).len()),
            _ => return Err(format!("{path}: `{flag}` is not `at HEAD`, `CRLF` or `no final newline`")),
        }
    }
    let content = if is_at_head { Content::TextAtHead(text) } else { Content::Text(text) };
    Ok(File { path: path.to_owned(), content })
}

fn parse_commands(runs: &str) -> Result<Vec<String>, String> {
    let mut commands = Vec::new();
    let mut lines = runs.lines().peekable();
    while let Some(line) = lines.next() {
        // An update would take either of these for old output, and delete it.
        if header(line).is_some() {
            return Err(format!("`{line}` must come before the first command"));
        }
        if line.starts_with("$ ") && !line.starts_with("$ tfmod ") {
            return Err(format!("`{line}` does not run tfmod"));
        }
        if let Some(start) = line.strip_prefix("$ ") {
            let mut command = start.to_owned();
            while let Some(next) = lines.next_if(|next| next.starts_with("> ")) {
                command.push('\n');
                command.push_str(&next["> ".len()..]);
            }
            commands.push(command);
        }
    }
    Ok(commands)
}
