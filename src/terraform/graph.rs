//! Which module calls which.

use std::collections::BTreeSet;

use super::caller_index::SourceHints;
use super::terragrunt::Config;
use super::wording::{self, GAP, Wording};
use super::{Address, AddressKind, FileId, FileKind, FolderId, Located, Module, RESERVED_VARIABLES, block, source};
use crate::syntax::{Kind, Node};

/// Where a block's source leads.
pub(super) enum Target<'a> {
    Local(Module<'a>),
    Elsewhere,
    /// It is computed from something out of sight, and may be a local path.
    Unknown,
}

/// A `module` block whose source is in the repository.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub caller: Module<'a>,
    pub block: Node<'a>,
    pub callee: Module<'a>,
}

impl<'a> Call<'a> {
    pub fn name(self) -> &'a str {
        self.block.label(0)
    }

    pub fn address(self) -> Address {
        Address::named(AddressKind::Module, self.name())
    }

    pub fn argument(self, name: &str) -> Option<Node<'a>> {
        self.caller.attribute(self.block, name)
    }

    /// The entries of `providers`, each with the name that the callee knows it by.
    pub fn providers(self) -> Vec<(Address, Node<'a>)> {
        let entries = self.argument("providers").into_iter().flat_map(block::items);
        entries.filter_map(|entry| Some((Address::of_provider_reference(entry.child(0)?)?, entry))).collect()
    }

    /// The caller's configuration that it passes under the callee's name for it.
    pub fn passed(self, provider: &Address) -> Option<Address> {
        let (_, entry) = self.providers().into_iter().find(|(inner, _)| inner == provider)?;
        Address::of_provider_reference(entry.value()?)
    }

    /// Where it is, for a message.
    pub fn shown(self) -> String {
        format!("module.{} of {}", self.name(), self.caller.described())
    }
}

impl<'a> Module<'a> {
    /// The call that a `module` block makes, if its source is in the repository.
    pub fn call(self, block: Node<'a>) -> Option<Call<'a>> {
        match self.target(block) {
            Target::Local(callee) => Some(Call { caller: self, block, callee }),
            Target::Elsewhere | Target::Unknown => None,
        }
    }

    pub(super) fn target(self, block: Node<'a>) -> Target<'a> {
        let source = self.attribute(block, "source").filter(|_| block.name() == "module");
        source.map_or(Target::Elsewhere, |source| self.leads_to(source))
    }

    /// Whether the `source` of a call, a Terragrunt unit or a test's run is a folder. `None` if that is out of sight.
    pub fn leads_to_folder(self, block: Node<'a>, folder: &str) -> Option<bool> {
        let Some(source) = self.attribute(block, "source") else { return Some(false) };
        let mut paths = Vec::new();
        if FileKind::of_document(source.document()) == FileKind::Terragrunt {
            for config in Config::all_of(self, source.document()) {
                let texts = config.wordings(source).into_iter().map(|wording| wording.text());
                let path =
                    |text: String| wording::path_from(config.folder(), &text).filter(|_| !source::is_remote(&text));
                paths.extend(texts.map(path));
            }
        } else {
            for text in self.wordings(source).iter().map(Wording::text) {
                let may_be_path = source::is_local(&text) || text.starts_with(GAP);
                paths.push(if may_be_path { wording::path_from(self.path(), &text) } else { None });
            }
        }
        if !paths.is_empty() && paths.iter().all(|path| path.as_deref() == Some(folder)) {
            return Some(true);
        }
        if paths.iter().flatten().any(|path| wording::fits(path, folder)) { None } else { Some(false) }
    }

    fn leads_to(self, source: Node<'a>) -> Target<'a> {
        let value = source.peeled();
        let computed = || self.constant(value).text().map(|text| text.to_owned().into());
        let Some(source) = value.string().or_else(computed) else {
            let start = value.child(0).filter(|start| start.kind() == Kind::Text);
            return if start.is_none_or(|start| start.text().starts_with('.')) {
                Target::Unknown
            } else {
                Target::Elsewhere
            };
        };
        if source::is_local(&source)
            && let Some(callee) = self.at(&source)
            && callee.is_module()
        {
            return Target::Local(callee);
        }
        Target::Elsewhere
    }

    /// The `module` blocks in the repository that may call this module: their source cannot be worked out, and their
    /// arguments fit.
    pub fn uncertain_calls(self) -> Vec<Located<'a>> {
        let blocks = |(caller, _): &(FolderId, Vec<FileId>)| {
            let caller = self.overlay.module(*caller);
            caller.blocks("module").map(move |block| (caller, block))
        };
        let all = self.overlay.repository().possible_callers(None).iter().flat_map(blocks);
        let fits = |argument: Node<'a>| {
            RESERVED_VARIABLES.contains(&argument.name())
                || self.declaration(&Address::named(AddressKind::Variable, argument.name())).is_some()
        };
        all.filter(|(caller, call)| *caller != self && matches!(caller.target(*call), Target::Unknown))
            .filter(|(_, call)| block::items(*call).all(fits))
            .map(|(module, node)| Located { module, node })
            .collect()
    }

    pub fn call_named(self, name: &str) -> Option<Call<'a>> {
        self.call(self.declaration(&Address::named(AddressKind::Module, name))?)
    }

    pub fn calls(self) -> Vec<Call<'a>> {
        if !self.may_call_locally() {
            return Vec::new();
        }
        self.blocks("module")
            .filter(|block| !self.is_override(block.document()))
            .filter_map(|block| self.call(block))
            .collect()
    }

    /// False if its text alone shows that every source is remote, which spares parsing it.
    fn may_call_locally(self) -> bool {
        let repository = self.overlay.repository();
        let may_have_path = |(_, id)| repository.hints(id).is_none_or(SourceHints::may_have_path);
        self.overlay.has_edits()
            || self.files(FileKind::Configuration).any(may_have_path)
            || self.supplying_files().next().is_some()
    }

    /// Only the files that name this folder are parsed, unless an override may change a source.
    fn incoming(self) -> impl Iterator<Item = Call<'a>> {
        let repository = self.overlay.repository();
        let calls = move |(caller, files): &'a (FolderId, Vec<FileId>)| {
            let caller = self.overlay.module(*caller);
            if !caller.folder().overrides.is_empty() {
                return caller.calls();
            }
            let own = files.iter().filter_map(|id| self.overlay.document(*id));
            let items = own.chain(caller.supplied_documents()).flat_map(|file| file.root().children());
            items.filter(|item| item.name() == "module").filter_map(|block| caller.call(block)).collect()
        };
        let new_callers = self.overlay.new_callers();
        let new_calls = new_callers.clone().into_iter().flat_map(move |caller| self.overlay.module(caller).calls());
        let known = repository.possible_callers(Some(self.id)).iter();
        let known_calls = known.filter(move |(caller, _)| !new_callers.contains(caller)).flat_map(calls);
        known_calls.chain(new_calls).filter(move |call| call.callee == self)
    }

    pub fn callers(self) -> Vec<Call<'a>> {
        self.incoming().collect()
    }

    /// Whether no `module` block in the repository calls it.
    pub fn is_root(self) -> bool {
        self.incoming().next().is_none()
    }

    /// Whether it is applied by itself: it has no caller, or it keeps state of its own.
    pub fn is_applied(self) -> bool {
        self.is_root() || self.has_backend()
    }

    /// Whether it is applied by itself, by a Terragrunt unit or as a component of a stack.
    pub fn is_run_directly(self) -> bool {
        self.is_applied() || !self.units().is_empty() || !self.components().is_empty()
    }

    /// This module and all that call it, at any depth.
    pub fn transitive_callers(self) -> Vec<Self> {
        self.closure(|module| module.callers().into_iter().map(|call| call.caller).collect())
    }

    /// This module and all that it calls, at any depth.
    pub fn transitive_callees(self) -> Vec<Self> {
        self.closure(|module| module.calls().into_iter().map(|call| call.callee).collect())
    }

    /// Every module that is in some plan together with this one.
    pub fn planned_with(self) -> Vec<Self> {
        let ids = self.overlay.remembered(self.id, "planned with".to_owned(), || {
            let below = self.transitive_callers().into_iter().flat_map(Self::transitive_callees);
            below.map(|module| module.id).collect::<BTreeSet<_>>()
        });
        ids.iter().map(|id| self.overlay.module(*id)).collect()
    }

    /// The modules that must be planned when this one changes.
    pub fn roots(self) -> Vec<Self> {
        self.transitive_callers().into_iter().filter(|module| module.is_module() && module.is_applied()).collect()
    }

    fn closure(self, neighbours: impl Fn(Self) -> Vec<Self>) -> Vec<Self> {
        let mut found = vec![self];
        let mut seen = BTreeSet::from([self.id]);
        let mut next = 0;
        while let Some(&module) = found.get(next) {
            found.extend(neighbours(module).into_iter().filter(|neighbour| seen.insert(neighbour.id)));
            next += 1;
        }
        found
    }
}
