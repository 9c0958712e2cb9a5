//! The relative paths that a file spells out, and the folders that they start in.
//!
//! ```hcl
//! source      = "../label"                       # starts in the module
//! policy      = file("policies/${var.name}")     # starts in the root, where Terraform runs
//! filename    = "${path.module}/../build.zip"    # starts in the module, and is stored as text
//! config_path = "${get_repo_root()}/live/vpc"    # starts at the top
//! ```

use std::collections::BTreeSet;

use super::fuel::Fuel;
use super::terragrunt::Config;
use super::wording::{self, GAP, TOP, Wording};
use super::{Address, AddressKind, FileKind, Module, block, paths, reference, source};
use crate::syntax::{FunctionCall, Kind, Node};
use crate::text::Span;

/// The functions whose first argument is a path, and whose result does not show it.
const READERS: [&str; 15] = [
    "file",
    "filebase64",
    "filebase64sha256",
    "filebase64sha512",
    "fileexists",
    "filemd5",
    "fileset",
    "filesha1",
    "filesha256",
    "filesha512",
    "read_terragrunt_config",
    "read_tfvars_file",
    "sops_decrypt_file",
    "templatefile",
    "mark_as_read",
];

/// What becomes of a path, from the least to the most that can be done with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PathUse {
    /// It names a module or a unit.
    Source,
    /// It names a file that is read.
    Read,
    /// It goes into such a name, and is not its start.
    Piece,
    /// It is part of a command, or of some other text that is not kept.
    Passing,
    /// It may end up in the state, where another spelling is a change.
    Stored,
}

pub(crate) struct WrittenPath<'a> {
    /// The string, template or heredoc that has it.
    pub node: Node<'a>,
    /// Where something computed follows, this ends at the last slash.
    pub span: Span,
    /// Whether it follows the expression that gives its folder, and so starts with a slash.
    pub follows_base: bool,
    /// One for each root or unit that reads it.
    pub bases: BTreeSet<String>,
    pub path_use: PathUse,
    /// Where something computed follows: where all of it may lead, perhaps with gaps.
    pub ends: Vec<String>,
}

/// What the paths of one file are worked out by.
struct Reader<'a> {
    module: Module<'a>,
    /// Empty unless the file is Terragrunt's.
    configs: Vec<Config<'a>>,
}

impl<'a> Module<'a> {
    pub fn written_paths(self, code: Node<'a>) -> Vec<WrittenPath<'a>> {
        let is_terragrunt = FileKind::of_document(code.document()) == FileKind::Terragrunt;
        let configs = if is_terragrunt { Config::all_of(self, code.document()) } else { Vec::new() };
        let reader = Reader { module: self, configs };
        let mut found = Vec::new();
        for node in code.descendants() {
            match node.kind() {
                Kind::String if !node.is_key() => found.extend(reader.in_string(node)),
                Kind::Template | Kind::Heredoc => found.extend(reader.in_template(node)),
                _ => {}
            }
        }
        found
    }

    /// What becomes of a path, or of the folder that one starts with.
    pub fn path_use(self, path: Node<'a>) -> PathUse {
        self.path_use_within(path, &Fuel::new())
    }

    fn path_use_within(self, path: Node<'a>, fuel: &Fuel) -> PathUse {
        let Some(outer) = path.parent() else { return PathUse::Stored };
        let is_arm = outer.as_conditional().is_some_and(|choice| choice.condition != path);
        let is_joined = matches!(outer.function(), Some("format" | "join" | "abspath" | "try" | "coalesce"));
        if is_arm
            || is_joined
            || matches!(outer.kind(), Kind::Interpolation | Kind::Template | Kind::Heredoc | Kind::Parens | Kind::List)
        {
            let whole = self.path_use_within(outer, fuel);
            return if whole <= PathUse::Read && !starts(path, outer) { PathUse::Piece } else { whole };
        }
        if outer.as_call().is_some_and(|call| READERS.contains(&call.name) && call.argument(0) == Some(path)) {
            return PathUse::Read;
        }
        let is_configuration = FileKind::of_document(path.document()) == FileKind::Configuration;
        if let Some((module, holder)) = self.holder_of(outer) {
            let uses = module.references(&holder).into_iter();
            let uses = uses.map(|used| fuel.spend().map_or(PathUse::Stored, |()| module.path_use_within(used, fuel)));
            return uses.max().unwrap_or(PathUse::Passing);
        }
        if let Some(readers) = self.readers_of_entry(outer) {
            let uses = readers
                .into_iter()
                .map(|read| fuel.spend().map_or(PathUse::Stored, |()| self.path_use_within(read, fuel)));
            return uses.max().unwrap_or(PathUse::Passing);
        }
        let Some((argument, owner)) = block::enclosing_argument(path) else { return PathUse::Stored };
        match (owner.name(), argument.name()) {
            ("module" | "terraform" | "component" | "unit" | "stack", "source") if argument == outer => PathUse::Source,
            ("dependency", "config_path") | ("dependencies", "paths") => PathUse::Source,
            ("include" | "backend", "path") | ("mock_provider", "source") => PathUse::Read,
            ("extra_arguments", "required_var_files" | "optional_var_files") => PathUse::Read,
            ("data", "config") if owner.label(0) == "terraform_remote_state" && outer.name() == "path" => PathUse::Read,
            ("provisioner" | "connection" | "provider", _) => PathUse::Passing,
            (_, "inputs") => PathUse::Stored,
            _ if is_configuration => PathUse::Stored,
            _ => PathUse::Passing,
        }
    }

    /// The code that may pick an entry of a local object. `None` if the object is also used whole.
    fn readers_of_entry(self, entry: Node<'a>) -> Option<Vec<Node<'a>>> {
        let object = entry.as_attribute().filter(|entry| entry.is_in_object())?.container;
        let local = Address::of(object.parent()?)?;
        if FileKind::of_document(entry.document()) != FileKind::Configuration || entry.name().is_empty() {
            return None;
        }
        let mut readers = Vec::new();
        for used in self.references(&local) {
            let read = used.next_step().filter(|step| !step.kind().is_splat())?;
            if reference::keyed_read(read).is_none_or(|(_, key)| key == entry.name()) {
                readers.push(read);
            }
        }
        Some(readers)
    }

    /// The local or the variable that an attribute gives its value to.
    fn holder_of(self, attribute: Node<'a>) -> Option<(Self, Address)> {
        attribute.value()?;
        let variable = |name| Address::named(AddressKind::Variable, name);
        let owner = attribute.parent_block().filter(|owner| *owner == owner.top());
        match (FileKind::of_document(attribute.document()), owner.map(Node::name)) {
            (FileKind::Configuration, Some("locals")) => Some((self, Address::of(attribute)?)),
            (FileKind::Configuration, Some("variable")) if attribute.name() == "default" => {
                Some((self, variable(attribute.top().label(0))))
            }
            (FileKind::Configuration, Some("module")) => {
                let callee = self.call(attribute.top())?.callee;
                callee.variable(attribute.name()).map(|_| (callee, variable(attribute.name())))
            }
            (FileKind::Variables, _) if attribute == attribute.top() => {
                Some((self.nearest_module()?, variable(attribute.name())))
            }
            _ => None,
        }
    }

    /// The calls of `fileset` in some code whose pattern may reach into a folder from outside it.
    pub fn searches_reaching(self, code: Node<'a>, folder: &str) -> Vec<Node<'a>> {
        let reaches = |call: &FunctionCall<'a>| {
            let texts = |position| call.argument(position).map(|code| self.wordings(code)).unwrap_or_default();
            let mut starts = Vec::new();
            for root in self.roots() {
                starts.extend(texts(0).iter().filter_map(|text| wording::path_from(root.path(), &text.text())));
            }
            starts.retain(|start| start != folder && paths::is_within(folder, start));
            let ways = starts.iter().map(|start| paths::relative(start, folder));
            ways.into_iter().any(|way| texts(1).iter().any(|pattern| leads_through(&pattern.text(), &way)))
        };
        let calls = code.descendants().filter_map(Node::as_call).filter(|call| call.name == "fileset");
        calls.filter(reaches).map(|call| call.node).collect()
    }

    /// The uses of `path.module` whose value may end up in the state. It is the way from the root to the module.
    pub fn stored_folders(self) -> Vec<Node<'a>> {
        let uses = self.documents().flat_map(|document| reference::uses_of(document.root(), "path", "module"));
        uses.filter(|used| self.path_use(*used) == PathUse::Stored).collect()
    }

    /// The code of a root whose value depends on where the root is, and may end up in the state.
    pub fn stored_places(self) -> Vec<Node<'a>> {
        let mut places = Vec::new();
        for file in self.documents().map(|document| document.root()) {
            places.extend(reference::uses_of(file, "path", "cwd"));
            places.extend(file.descendants().filter(|node| node.function() == Some("abspath")));
        }
        places.retain(|place| self.path_use(*place) == PathUse::Stored);
        places
    }
}

/// Whether `part` is at the start of the text that `whole` gives.
fn starts<'a>(part: Node<'a>, whole: Node<'a>) -> bool {
    let layout = whole.arguments().next().and_then(Node::string).unwrap_or_default();
    match (whole.kind(), whole.function()) {
        (Kind::Template | Kind::Heredoc, _) => part.is_first_child(),
        (Kind::List, _) => part.is_first_child() || whole.parent().and_then(Node::function) != Some("join"),
        (_, Some("format")) => whole.arguments().take(1 + usize::from(layout.starts_with('%'))).any(|it| it == part),
        (_, Some("join")) => part.kind() == Kind::List,
        _ => true,
    }
}

/// Whether a text that does not start with `./` may be a path: it has a slash, or its argument's name says so.
fn looks_like_path(string: Node<'_>, text: &str) -> bool {
    let name = string.parent().filter(|outer| outer.value() == Some(string)).map_or("", Node::name);
    let is_for_path = matches!(name.rsplit('_').next(), Some("dir" | "file" | "filename" | "path" | "source"));
    !paths::cleaned(text).is_empty() && (text.contains('/') || is_for_path)
}

/// Whether a pattern of `fileset` may match a file below the folders of `way`.
fn leads_through(pattern: &str, way: &str) -> bool {
    let mut parts = pattern.trim_start_matches("./").split('/');
    for name in way.split('/') {
        match parts.next() {
            Some(part) if part.contains("**") => return true,
            Some(part)
                if part.contains(['{', '[', '?']) || wording::fits(&part.replace('*', &GAP.to_string()), name) => {}
            _ => return false,
        }
    }
    parts.next().is_some()
}

impl<'a> Reader<'a> {
    fn in_string(&self, string: Node<'a>) -> Option<WrittenPath<'a>> {
        let span = string.inside_quotes();
        let layout = string.parent().and_then(Node::as_call).filter(|call| call.name == "format");
        if let Some(call) = layout.filter(|call| call.argument(0) == Some(string))
            && let Some(rest) = span.of(string.document().text()).strip_prefix("%s")
        {
            let length = rest.find('%').unwrap_or(rest.len());
            let piece = Span::new(span.start + 2, span.start + 2 + length);
            return self.path(call.node, piece, Some(call.argument(1)?), length < rest.len());
        }
        self.path(string, span, None, false)
    }

    fn in_template(&self, template: Node<'a>) -> Vec<WrittenPath<'a>> {
        let mut found = Vec::new();
        let mut previous: Option<Node<'a>> = None;
        for part in template.children() {
            let base = previous.filter(|previous| previous.kind() == Kind::Interpolation).and_then(|it| it.child(0));
            if part.kind() == Kind::Text
                && (base.is_some() || (previous.is_none() && template.kind() == Kind::Template))
            {
                found.extend(self.path(template, part.span(), base, part.next_sibling().is_some()));
            }
            previous = Some(part);
        }
        found
    }

    /// `base` is the expression before the text, and `goes_on` tells whether there is one after it.
    fn path(&self, node: Node<'a>, piece: Span, base: Option<Node<'a>>, goes_on: bool) -> Option<WrittenPath<'a>> {
        let whole = piece.of(node.document().text());
        if whole.starts_with('/') != base.is_some() || whole.starts_with('~') || whole.is_empty() {
            return None;
        }
        let path_use = self.module.path_use(node);
        let is_unit_path = path_use == PathUse::Source && !self.configs.is_empty() && !source::is_remote(whole);
        let is_search = node.ancestors().any(|outer| outer.function() == Some("find_in_parent_folders"));
        let is_piece = path_use == PathUse::Piece && base.is_none();
        let is_bare = base.is_none() && !source::is_local(whole) && path_use != PathUse::Read && !is_unit_path;
        if is_search || is_piece || (is_bare && (path_use == PathUse::Source || !self.configs.is_empty())) {
            return None;
        }
        // In a command, the path is one word among others.
        let word_end = whole.find([' ', '\t', '\r', '\n', '"', '\'', '\\', ';']).filter(|_| path_use > PathUse::Read);
        let is_open = goes_on && word_end.is_none();
        let length =
            if is_open { whole.rfind('/').map_or(0, |slash| slash + 1) } else { word_end.unwrap_or(whole.len()) };
        let mut path = WrittenPath {
            node,
            span: Span::new(piece.start, piece.start + length),
            follows_base: base.is_some(),
            bases: BTreeSet::new(),
            // A text that only looks like a path may be something else, so its new spelling may show.
            path_use: if is_bare { PathUse::Stored } else { path_use },
            ends: Vec::new(),
        };
        let written = path.span.of(node.document().text());
        if is_bare && !looks_like_path(node, written) {
            return None;
        }
        let mut starts = self.starts(node, path_use);
        // Nothing shows that `"policies/app.json"` is a path, except that there is such a file.
        let repository = self.module.overlay.repository();
        starts.retain(|start| !is_bare || paths::join(&start.folder, written).is_some_and(|end| repository.has(&end)));
        for start in starts {
            let texts = |code| start.wordings(self.module, code);
            match base {
                Some(base) if matches!(base.text(), "path.root" | "path.cwd") => {
                    path.bases.extend(self.module.roots().iter().map(|root| root.path().to_owned()));
                }
                Some(base) => {
                    let is_folder = |text: &String| !text.contains(GAP) && text.starts_with([TOP, '.']);
                    let folders = texts(base).into_iter().filter(is_folder);
                    path.bases.extend(folders.filter_map(|text| wording::path_from(&start.folder, &text)));
                }
                None => drop(path.bases.insert(start.folder.clone())),
            }
            if is_open {
                path.ends.extend(texts(node).iter().filter_map(|text| wording::path_from(&start.folder, text)));
            }
        }
        (!path.bases.is_empty()).then_some(path)
    }

    /// Where a path starts that names no folder of its own.
    fn starts(&self, node: Node<'a>, path_use: PathUse) -> Vec<Start<'_, 'a>> {
        let document = node.document();
        let plain = |folder: &str| Start { folder: folder.to_owned(), config: None };
        if !self.configs.is_empty() {
            let is_beside_file =
                node.ancestors().any(|outer| matches!(outer.function(), Some("file" | "templatefile")));
            let folder = |config: &Config<'a>| {
                if is_beside_file { paths::parent(document.path()) } else { config.folder() }.to_owned()
            };
            return self.configs.iter().map(|config| Start { folder: folder(config), config: Some(config) }).collect();
        }
        let repository = self.module.overlay.repository();
        match FileKind::of_document(document) {
            FileKind::Test => {
                let owners = repository.file_at(document.path()).map(|file| repository.test_owners(file));
                owners.into_iter().flatten().map(|owner| plain(&repository.folder(owner).path)).collect()
            }
            FileKind::Configuration if path_use != PathUse::Source => {
                self.module.roots().iter().map(|root| plain(root.path())).collect()
            }
            FileKind::Variables => vec![plain(self.module.nearest_module().unwrap_or(self.module).path())],
            _ => vec![plain(self.module.path())],
        }
    }
}

struct Start<'r, 'a> {
    folder: String,
    config: Option<&'r Config<'a>>,
}

impl<'a> Start<'_, 'a> {
    fn wordings(&self, module: Module<'a>, code: Node<'a>) -> Vec<String> {
        let wordings = self.config.map_or_else(|| module.wordings(code), |config| config.wordings(code));
        wordings.iter().map(Wording::text).collect()
    }
}
