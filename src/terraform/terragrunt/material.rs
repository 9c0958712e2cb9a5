//! What a value is made from, where the value itself cannot be worked out.
//!
//! ```hcl
//! locals { names = ["size"] }
//! inputs = { for name in local.names : name => 1 }
//! ```
//!
//! A name can get into such a value only from where it is written, so one that is nowhere in the material is not in it.

use std::collections::HashSet;

use super::config::{Config, fuel};
use super::terms::Term;
use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::reference;
use crate::terraform::wording::GAP;
use crate::text;

#[derive(Default)]
pub(in crate::terraform) struct Material<'a> {
    /// Strings, the texts of templates, and the keys of objects.
    pub literals: Vec<Node<'a>>,
    reads: Vec<FileRead<'a>>,
    /// Whether a part whose keys may be any comes from a command, the environment or another repository.
    is_from_outside: bool,
}

struct FileRead<'a> {
    path: Node<'a>,
    config: Config<'a>,
    /// Whether it is taken apart as data, and not used as text.
    is_decoded: bool,
    /// Whether the code does without it. Such a file that is not there is one that each user makes for themselves.
    is_optional: bool,
}

impl<'a> Config<'a> {
    pub(in crate::terraform) fn material(&self, expression: Node<'a>) -> Material<'a> {
        let mut search = Search::default();
        search.add([Term::Code(expression, self.clone())]);
        while let Some(Step { term, is_decoded }) = search.open.pop() {
            search.is_decoded = is_decoded;
            search.visit(term);
        }
        search.material
    }

    /// Whether a word may be in the value of an expression.
    pub fn may_spell(&self, expression: Node<'a>, word: &str) -> bool {
        self.material(expression).may_have(word, &[])
    }
}

impl<'a> Material<'a> {
    /// The keys of the attributes in `except` do not count.
    pub fn may_have(&self, word: &str, except: &[Node<'a>]) -> bool {
        let is_excepted = |literal: Node<'a>| literal.is_key() && except.iter().any(|key| key.contains(literal));
        self.is_from_outside
            || self.literals.iter().any(|literal| text::has_word(literal.text(), word) && !is_excepted(*literal))
            || self
                .reads
                .iter()
                .flat_map(FileRead::texts)
                .any(|text| text.is_none_or(|text| text::has_word(&text, word)))
    }

    /// All its text but for the files of data, which hold values and no code. `None` if a file is out of sight.
    pub(super) fn code(&self) -> Option<String> {
        self.text(self.reads.iter().filter(|read| !read.is_decoded))
    }

    /// All its text. `None` if some is out of sight.
    pub(super) fn code_and_data(&self) -> Option<String> {
        self.text(self.reads.iter()).filter(|_| !self.is_from_outside)
    }

    fn text<'r>(&self, reads: impl Iterator<Item = &'r FileRead<'a>>) -> Option<String>
    where
        'a: 'r,
    {
        let mut lines = Vec::new();
        for literal in &self.literals {
            lines.push(literal.text().replace("\\\"", "\"").replace("\\n", "\n"));
        }
        for text in reads.flat_map(FileRead::texts) {
            lines.push(text?);
        }
        Some(lines.join("\n"))
    }
}

impl FileRead<'_> {
    fn texts(&self) -> Vec<Option<String>> {
        let mut texts = self.config.texts_read(self.path);
        let is_known = |path: &Option<String>| path.as_ref().is_some_and(|path| !path.contains(GAP));
        if self.is_optional && self.config.paths_read(self.path).iter().all(is_known) {
            texts.retain(Option::is_some);
        }
        texts
    }
}

struct Step<'a> {
    term: Term<'a>,
    /// Whether its value is on the way to a function such as `jsondecode`, perhaps through a local.
    is_decoded: bool,
}

#[derive(Default)]
struct Search<'a> {
    open: Vec<Step<'a>>,
    /// That of the step in hand, which passes it on to its parts.
    is_decoded: bool,
    seen: HashSet<Visit<'a>>,
    material: Material<'a>,
}

#[derive(PartialEq, Eq, Hash)]
struct Visit<'a> {
    code: Node<'a>,
    /// The folder that it was read for.
    folder: String,
    is_decoded: bool,
}

impl<'a> Search<'a> {
    fn add(&mut self, terms: impl IntoIterator<Item = Term<'a>>) {
        let is_decoded = self.is_decoded;
        self.open.extend(terms.into_iter().map(|term| Step { term, is_decoded }));
    }

    fn visit(&mut self, term: Term<'a>) {
        match term {
            Term::Code(code, config) | Term::Keys(code, config) => {
                if self.seen.insert(Visit { code, folder: config.place.folder.clone(), is_decoded: self.is_decoded }) {
                    self.visit_code(code, &config);
                }
            }
            Term::Merged(parts) => self.add(parts.into_iter().flatten()),
            Term::File(config) => {
                for file in if config.is_included() { vec![config] } else { config.merged(&fuel()) } {
                    self.add([Term::Code(file.document.root(), file)]);
                }
            }
            Term::Includes(config) => {
                for include in config.include_blocks() {
                    self.add(config.included(include, &fuel()).into_iter().map(Term::File));
                }
            }
            Term::Dependencies(_) | Term::Dependency(_) => {}
        }
    }

    fn visit_code(&mut self, code: Node<'a>, config: &Config<'a>) {
        // A heredoc with nothing to fill in has no parts.
        let is_plain_heredoc = code.kind() == Kind::Heredoc && code.child(0).is_none();
        if matches!(code.kind(), Kind::String | Kind::Text)
            || is_plain_heredoc
            || (code.kind() == Kind::Name && code.is_key())
        {
            return self.material.literals.push(code);
        }
        let is_followed = code.kind() == Kind::Variable
            || reference::keyed_read(code).is_some()
            || code.function() == Some("read_terragrunt_config");
        if is_followed {
            let mut terms = config.resolve(code);
            let count = terms.len();
            terms.retain(|term| !matches!(term, Term::Code(same, _) if *same == code));
            let is_resolved = terms.len() == count;
            self.add(terms);
            if is_resolved {
                return;
            }
        }
        let mut parts: Vec<_> = code.children().collect();
        if let Some(choice) = code.as_conditional() {
            parts = choice.arms().into();
        } else if let Some(index) = code.as_index() {
            // A key only chooses.
            parts = vec![index.base];
        } else if let Some(call) = code.as_call() {
            let has_path = self.note_call(call, config);
            parts = code.arguments().skip(usize::from(has_path)).collect();
        } else if reference::is_free(code, "values") {
            self.material.is_from_outside = true;
        }
        self.add(parts.into_iter().map(|part| Term::Code(part, config.clone())));
    }

    /// Returns whether its first argument is the path of a file.
    fn note_call(&mut self, call: FunctionCall<'a>, config: &Config<'a>) -> bool {
        self.is_decoded |= call.name.ends_with("decode");
        let is_decoded = self.is_decoded;
        let is_guard = |outer: Node<'a>| {
            outer.function() == Some("try")
                || (outer.as_conditional().is_some() && outer.text().contains("fileexists("))
        };
        let is_optional = call.node.ancestors().any(is_guard);
        let Some(path) = call.argument(0) else { return false };
        let mut read =
            |is_decoded| self.material.reads.push(FileRead { path, config: config.clone(), is_decoded, is_optional });
        match call.name {
            "file" | "templatefile" | "sops_decrypt_file" | "read_tfvars_file" => read(is_decoded),
            "read_terragrunt_config" => {
                // A file that each user makes for themselves is no part of the repository.
                let is_unknown = config.paths(path, &fuel()).iter().any(|path| path.ends_with(GAP));
                if is_unknown || config.texts_read(path).iter().all(Option::is_some) {
                    read(true);
                }
            }
            "run_cmd" | "get_env" => {
                self.material.is_from_outside |= is_decoded;
                return false;
            }
            _ => return false,
        }
        true
    }
}
