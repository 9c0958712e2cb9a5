//! Rules out files by the words in them, so that most are never parsed.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use rayon::prelude::*;

use crate::codemod::rule::{Rule, Selector};
use crate::finding::Failure;
use crate::pattern::{Hole, Holes, Segment, Value};
use crate::syntax::{Kind, Node};
use crate::terraform::{FileId, FileKind, Instance, Problem, Repository};
use crate::text;
use crate::verbs::Side;

/// A file must have one word of each clause.
pub(super) type Clauses = Vec<Vec<String>>;

/// Nearly every file has these, so searching for them costs more than it saves.
const COMMON: [&str; 5] = ["resource", "data", "module", "var", "local"];

/// What a file must contain for a rule to have a site in it.
pub(super) fn clauses<'a>(rule: &'a Rule, holes: &Holes<'a>) -> Clauses {
    let of_hole = |name: &str| match holes.get(name) {
        Some(Value::Map(entries)) => Some(entries.iter().map(|(key, _)| key.clone()).collect()),
        Some(value) => value
            .elements()
            .iter()
            .map(|word| Some(Instance::block_of(word.text()?).rsplit('.').next()?.to_owned()))
            .collect(),
        None => None,
    };
    let of_segment = |segment: &Segment| match segment {
        Segment::Name(name) => Some(vec![name.clone()]),
        Segment::Hole(name) => of_hole(name),
        Segment::AnyDepth => None,
    };
    let of_node = |node: Node<'a>| match (Hole::of(node), node.kind()) {
        (Some(hole), Kind::Name | Kind::Label) => of_hole(hole.name()),
        (None, Kind::Name | Kind::Variable) => Some(vec![node.text().to_owned()]),
        (None, Kind::Template) => node.wrapped().map(|_| vec!["\"${".to_owned()]),
        _ => None,
    };
    let mut clauses = either(rule.scopes.iter().map(|path| path.segments().iter().filter_map(of_segment).collect()));
    clauses.extend(match &rule.selector {
        Selector::Find(patterns) => {
            either(patterns.iter().map(|pattern| pattern.root().descendants().filter_map(of_node).collect()))
        }
        Selector::Spelling(spelling) => vec![spelling.words()],
        // Readers and overrides may be in any other file.
        Selector::Scope | Selector::Unused | Selector::Item(_, Side::Both | Side::Argument | Side::Reads) => Vec::new(),
    });
    // Terragrunt may take a source from another file.
    if rule.files == FileKind::Configuration {
        clauses.extend(rule.wheres.iter().filter_map(|guard| guard.required_word(holes)).map(|word| vec![word]));
    }
    let is_telling = |clause: &Vec<String>| !clause.iter().any(|word| COMMON.contains(&word.as_str()));
    // Every file has the empty word.
    clauses.retain(|clause| !clause.iter().any(String::is_empty));
    if clauses.iter().any(is_telling) {
        clauses.retain(is_telling);
    }
    clauses
}

/// Clauses that hold for a file that fits any one of the alternatives.
fn either(alternatives: impl Iterator<Item = Clauses>) -> Clauses {
    let mut alternatives: Vec<_> = alternatives.collect();
    if alternatives.len() <= 1 {
        return alternatives.pop().unwrap_or_default();
    }
    let best = |clauses: Clauses| {
        clauses.into_iter().max_by_key(|clause| {
            clause.iter().map(|word| if COMMON.contains(&word.as_str()) { 0 } else { word.len() }).min()
        })
    };
    alternatives.into_iter().map(best).collect::<Option<Vec<_>>>().map(|clauses| clauses.concat()).into_iter().collect()
}

/// From this many files on, the fastest kind of automaton is worth the time that it takes to build.
const MANY_FILES: usize = 1000;

/// The files that have each word. Case does not count, as hosts and repositories are named without regard to it.
pub(super) struct Index {
    /// Finds the longest word at each place. Only such a search can use vector instructions.
    searcher: AhoCorasick,
    /// For each word, the words that it starts with, itself among them.
    prefixes: Vec<Vec<Prefix>>,
    numbers: HashMap<String, usize>,
    files: Vec<BTreeSet<FileId>>,
}

struct Prefix {
    number: usize,
    length: usize,
}

impl Index {
    pub fn new<'w>(words: impl Iterator<Item = &'w String>, file_count: usize) -> Result<Self, Failure> {
        let words: BTreeSet<_> = words.map(|word| word.to_ascii_lowercase()).collect();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(if file_count < MANY_FILES { AhoCorasickKind::ContiguousNFA } else { AhoCorasickKind::DFA }))
            .build(&words)
            .map_err(|error| Failure::General(format!("the codemods name too many words: {error}")))?;
        let numbers: HashMap<_, _> = words.iter().cloned().zip(0..).collect();
        let prefixes = |word: &String| {
            (1..=word.len())
                .filter_map(|length| Some(Prefix { number: *numbers.get(word.get(..length)?)?, length }))
                .collect()
        };
        let prefixes = words.iter().map(prefixes).collect();
        let files = vec![BTreeSet::new(); words.len()];
        Ok(Self { searcher, prefixes, numbers, files })
    }

    /// Searches files as they now stand. Returns those that cannot be read.
    pub fn add(&mut self, repository: &Repository, files: &[FileId]) -> Vec<Problem> {
        let search = |file: &FileId| {
            let bytes = repository.read(*file)?;
            let may_have_any =
                repository.file(*file).may_hide_words(&bytes) || repository.file(*file).may_compute_source();
            Ok(if may_have_any { (0..self.files.len()).collect() } else { self.words_in(bytes) })
        };
        let results: Vec<Result<Vec<usize>, Problem>> = files.par_iter().map(search).collect();
        let mut problems = Vec::new();
        for (file, result) in files.iter().zip(results) {
            match result {
                Ok(words) => {
                    for word in words {
                        self.files[word].insert(*file);
                    }
                }
                Err(problem) => problems.push(problem),
            }
        }
        problems
    }

    fn words_in(&self, mut bytes: Vec<u8>) -> Vec<usize> {
        bytes.make_ascii_lowercase();
        let find = |start: usize| self.searcher.find(Input::new(&bytes).range(start..));
        let mut words = Vec::new();
        for found in std::iter::successors(find(0), |found| find(found.start() + 1)) {
            let is_whole = |length: usize| text::is_whole_word(&bytes, found.start(), found.start() + length);
            let here = self.prefixes[found.pattern()].iter();
            words.extend(here.filter(|prefix| is_whole(prefix.length)).map(|prefix| prefix.number));
        }
        words.sort_unstable();
        words.dedup();
        words.shrink_to_fit();
        words
    }

    /// The files that may fit. `None` stands for all.
    pub fn candidates(&self, clauses: &Clauses) -> Option<BTreeSet<FileId>> {
        let having = |clause: &Vec<String>| {
            clause
                .iter()
                .filter_map(|word| self.numbers.get(&word.to_ascii_lowercase()))
                .map(|number| &self.files[*number])
                .collect::<Vec<_>>()
        };
        let clauses: Vec<_> = clauses.iter().map(having).collect();
        let rarest = clauses.iter().min_by_key(|sets| sets.iter().map(|set| set.len()).sum::<usize>())?;
        Some(
            rarest
                .iter()
                .copied()
                .flatten()
                .copied()
                .filter(|file| clauses.iter().all(|sets| sets.iter().any(|set| set.contains(file))))
                .collect(),
        )
    }
}
