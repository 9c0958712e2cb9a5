//! `--split`: a run's diff as several patches, with an index.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::diff::{self, Sides};
use super::{Run, json};
use crate::finding::{Change, Fate, Verdict};
use crate::terraform::paths;
use crate::workspace::Owners;

const INDEX: &str = "index.json";
/// How many characters of a patch's file name say what it is for.
const SLUG: usize = 60;

/// One patch.
pub(crate) struct Part<'a> {
    run: &'a Run,
    /// The roots, the owners or the codemod that it is for.
    names: BTreeSet<&'a str>,
    files: Vec<Sides<'a>>,
}

#[derive(Serialize)]
struct Index<'a> {
    version: u32,
    patches: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    patch: String,
    repository: String,
    #[serde(rename = "for")]
    names: &'a BTreeSet<&'a str>,
    files: Vec<&'a str>,
    roots: BTreeSet<&'a str>,
}

pub(crate) fn by_root(run: &Run) -> Vec<Part<'_>> {
    by_names(run, |change| run.roots_of(&change.path).map(paths::shown).collect())
}

pub(crate) fn by_owner<'a>(run: &'a Run, owners: &'a Owners) -> Vec<Part<'a>> {
    by_names(run, |change| owners.of(&change.path).iter().map(String::as_str).collect())
}

pub(crate) fn by_codemod(run: &Run) -> Vec<Part<'_>> {
    let part = |codemod| Part { run, names: BTreeSet::from([codemod]), files: Vec::new() };
    let mut parts: Vec<_> = run.outcome.stages.iter().map(|codemod| part(&**codemod)).collect();
    for change in &run.outcome.changes {
        // The last codemod to change a file also deletes it. A folder is moved by one codemod alone.
        let (last, earlier) = change.steps.split_last().map_or((0, &[][..]), |((stage, _), rest)| (*stage, rest));
        let mut before = change.before.as_deref();
        for (stage, after) in earlier {
            if before != Some(after)
                && let Some(part) = parts.get_mut(*stage)
            {
                part.files.push(Sides::new(&change.path, before.replace(after), after));
            }
        }
        if (before != Some(&change.after) || change.fate != Fate::Stays)
            && let Some(part) = parts.get_mut(last)
        {
            part.files.push(Sides { before, ..change.into() });
        }
    }
    parts.retain(|part| !part.files.is_empty());
    parts
}

/// One patch for each set of names. No file is in two, so they apply in any order.
fn by_names<'a>(run: &'a Run, names_of: impl Fn(&'a Change) -> Vec<&'a str>) -> Vec<Part<'a>> {
    let changes = &run.outcome.changes;
    let leaders = leaders(run);
    let mut names = vec![BTreeSet::new(); changes.len()];
    for (change, leader) in changes.iter().zip(&leaders) {
        names[*leader].extend(names_of(change));
    }
    let mut parts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (change, leader) in changes.iter().zip(&leaders) {
        parts.entry(&names[*leader]).or_default().push(change.into());
    }
    parts.into_iter().map(|(names, files)| Part { run, names: names.clone(), files }).collect()
}

/// Files that one fix edits must go in one patch. For each change, this gives the index of the first change of its
/// group, found by union-find.
fn leaders(run: &Run) -> Vec<usize> {
    let changes = &run.outcome.changes;
    if run.outcome.folder_move().is_some() {
        return vec![0; changes.len()];
    }
    let mut leaders: Vec<_> = (0..changes.len()).collect();
    for finding in &run.outcome.findings {
        let Verdict::Fixed(fix) = &finding.verdict else { continue };
        let edited = fix.edits.iter().filter_map(|edit| changes.binary_search_by(|one| one.path.cmp(&edit.path)).ok());
        let joined: BTreeSet<_> = edited.map(|index| find_leader(&mut leaders, index)).collect();
        let Some(&first) = joined.first() else { continue };
        for index in joined {
            leaders[index] = first;
        }
    }
    (0..changes.len()).map(|index| find_leader(&mut leaders, index)).collect()
}

fn find_leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// The name and contents of each patch, and last of the index.
pub(crate) fn files(parts: &[Part<'_>]) -> Vec<(String, Vec<u8>)> {
    let digits = parts.len().to_string().len().max(3);
    let name = |index: usize| format!("{:0digits$}-{}.patch", index + 1, slug(&parts[index].names));
    let entries = parts.iter().enumerate().map(|(index, part)| Entry {
        patch: name(index),
        repository: part.run.shown(""),
        names: &part.names,
        files: part.files.iter().map(|sides| sides.path).collect(),
        roots: part.files.iter().flat_map(|sides| part.run.roots_of(sides.path)).map(paths::shown).collect(),
    });
    let index = json::to_text(&Index { version: 1, patches: entries.collect() });
    let patches = parts.iter().enumerate().map(|(index, part)| (name(index), diff::patch(&part.files)));
    patches.chain([(INDEX.to_owned(), index.into_bytes())]).collect()
}

fn slug(names: &BTreeSet<&str>) -> String {
    let Some(first) = names.first() else { return "rest".to_owned() };
    let words: Vec<_> = first.split(|one: char| !one.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = if words.is_empty() { "top".to_owned() } else { words.join("-") };
    // The end of a long path tells it from its neighbours.
    let start = slug.len().saturating_sub(SLUG);
    let mut slug = &slug[start..];
    if start > 0
        && let Some((_cut_word, rest)) = slug.split_once('-')
    {
        slug = rest;
    }
    if names.len() == 1 { slug.to_owned() } else { format!("{slug}-and-{}-more", names.len() - 1) }
}
