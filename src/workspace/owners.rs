//! `CODEOWNERS`.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

use super::listing;
use crate::finding::Failure;
use crate::text;

/// The first of these that exists counts.
const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

pub(crate) struct Owners {
    globs: GlobSet,
    /// For each glob.
    lines: Vec<Line>,
}

#[derive(Clone)]
struct Line {
    /// Which of GitLab's sections it is in.
    section: usize,
    /// `None` for `!path`, which takes the path out of its whole section.
    owners: Option<Vec<String>>,
}

impl Owners {
    pub fn load(repo_root: &Path) -> Result<Self, Failure> {
        let is_inside =
            |path: &&str| dunce::canonicalize(repo_root.join(path)).is_ok_and(|place| place.starts_with(repo_root));
        let missing =
            || Failure::General(format!("--split owner needs a CODEOWNERS file at one of {}", PLACES.join(", ")));
        let path = PLACES.into_iter().find(is_inside).ok_or_else(missing)?;
        let failure = |problem: String| Failure::In(path.into(), problem);
        let bytes = listing::read(&repo_root.join(path)).map_err(failure)?;
        Self::parse(&String::from_utf8(bytes).map_err(|_| failure("this file is not UTF-8; save it as UTF-8".into()))?)
            .map_err(failure)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut all = Vec::new();
        let mut lines = Vec::new();
        let mut section = 0;
        let mut defaults = Vec::new();
        for (index, line) in text.trim_start_matches(text::BOM).lines().map(str::trim).enumerate() {
            if line.starts_with('[') || line.starts_with("^[") {
                section += 1;
                // GitLab's sections name the owners of the lines that name none.
                defaults = owner_names(line.rsplit(']').next().unwrap_or_default());
            } else if !line.is_empty() && !line.starts_with('#') {
                let gap = line.match_indices([' ', '\t']).find(|(at, _)| !line[..*at].ends_with('\\'));
                let (pattern, rest) = line.split_at(gap.map_or(line.len(), |(at, _)| at));
                let mut named = owner_names(rest);
                if named.is_empty() {
                    named.clone_from(&defaults);
                }
                let excluded = pattern.strip_prefix('!');
                all.extend(
                    globs(excluded.unwrap_or(pattern))
                        .map_err(|error| format!("line {}: {}", index + 1, error.kind()))?,
                );
                lines.resize(all.len(), Line { section, owners: excluded.is_none().then_some(named) });
            }
        }
        Ok(Self { globs: GlobSet::new(all).map_err(|error| error.to_string())?, lines })
    }

    /// The last line that matches decides.
    pub fn of(&self, path: &str) -> &[String] {
        let matching: Vec<_> = self.globs.matches(path).into_iter().map(|index| &self.lines[index]).collect();
        let is_excluded = |section| matching.iter().any(|line| line.section == section && line.owners.is_none());
        let last = matching.iter().rfind(|line| !is_excluded(line.section));
        last.and_then(|line| line.owners.as_deref()).unwrap_or_default()
    }
}

/// The users, teams and mail addresses in the rest of a line, up to a comment.
fn owner_names(rest: &str) -> Vec<String> {
    let words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(str::to_owned).collect()
}

/// As in a `.gitignore`, but brackets mean themselves, and `docs/*` stops short of the folders in `docs`.
fn globs(pattern: &str) -> Result<Vec<Glob>, globset::Error> {
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let plain = pattern.trim_matches('/').replace('[', "\\[").replace('{', "\\{").replace('}', "\\}");
    let stem = if is_anchored { plain } else { format!("**/{plain}") };
    let below = (!pattern.ends_with("/*")).then(|| format!("{}/**", stem.trim_end_matches('/')));
    let itself = (!pattern.ends_with('/')).then_some(stem);
    itself.into_iter().chain(below).map(|glob| GlobBuilder::new(&glob).literal_separator(true).build()).collect()
}

#[cfg(test)]
mod tests {
    use super::Owners;

    #[test]
    fn the_last_matching_line_decides() -> Result<(), String> {
        let owners = Owners::parse(
            "\u{feff}# all\r\n* @all\r\n/live/* @flat # @not\nnet/ @net ops@example.com\n/my\\ app @app\n/live/free.tf\n\
             *.tfvars @values\n[Data team][2] @data\n!/db/old/\n/db/\n",
        )?;
        for (path, expected) in [
            ("main.tf", "@all"),
            ("live/main.tf", "@flat"),
            ("live/prod/main.tf", "@all"),
            ("live/net/deep/main.tf", "@net ops@example.com"),
            ("my app/main.tf", "@app"),
            ("live/free.tf", ""),
            ("net/prod.tfvars", "@values"),
            ("db/main.tf", "@data"),
            ("db/old/main.tf", "@all"),
            ("old/db/main.tf", "@all"),
        ] {
            assert_eq!(owners.of(path).join(" "), expected, "{path}");
        }
        Ok(())
    }
}
