//! Writes a cargo in another root, with a copy of each variable, local, data source and provider that it needs.

use std::collections::BTreeMap;

use super::{remote_state, without_empty_orders};
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{self, Code, Node};
use crate::terraform::reference::{self, Reference};
use crate::terraform::written_paths::PathUse;
use crate::terraform::{
    Address, AddressKind, AddressRole, Limit, Module, Position, UsageKind, is_empty_provider, is_encrypted, paths,
    position, same_settings, usages,
};
use crate::text::{Edit, Patch};
use crate::verbs::free_name::first_free;
use crate::verbs::placement::{place, place_in};
use crate::verbs::restructure::cargo::{Cargo, in_file_order, text_of};
use crate::verbs::restructure::own_folder::keep_source;
use crate::verbs::restructure::parcel::{Consignment, Read, consignments};
use crate::verbs::restructure::providers;
use crate::verbs::restructure::rewrites::Rewrites;
use crate::verbs::restructure::to_file::file_named;
use crate::verbs::{FixBuilder, replace};

pub(super) struct Copier<'c, 'a> {
    cargo: &'c Cargo<'a>,
    source: Module<'a>,
    target: Module<'a>,
    /// The target's name for each thing that stays behind and is needed there too.
    names: BTreeMap<Address, Address>,
    /// Those of them that the target does not have yet.
    copies: Vec<Node<'a>>,
    rewrites: Rewrites,
    /// The reads of resources and calls that stay behind.
    crossing: Vec<Read<'a>>,
}

impl<'c, 'a> Copier<'c, 'a> {
    pub fn new(cargo: &'c Cargo<'a>, target: Module<'a>) -> Self {
        Self {
            cargo,
            source: cargo.module,
            target,
            names: BTreeMap::new(),
            copies: Vec::new(),
            rewrites: Rewrites::default(),
            crossing: Vec::new(),
        }
    }

    pub fn first_crossing(&self) -> Option<Node<'a>> {
        self.crossing.first().map(|read| read.used.node)
    }

    pub fn copy_cargo(&mut self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        for member in &self.cargo.members {
            self.rewrites.relabel(member.item, &member.new.name);
            self.rewrite(fix, member.item)?;
        }
        Ok(())
    }

    /// Puts a declaration in the target's terms, and brings all that it needs.
    fn rewrite(&mut self, fix: &mut FixBuilder<'a>, item: Node<'a>) -> Result<(), Refusal> {
        let mut orders = Vec::new();
        for used in Reference::within(item) {
            let Reference { address, node } = &used;
            let has_state = matches!(address.kind, AddressKind::Resource | AddressKind::Module);
            match (self.cargo.member(address), position(*node)) {
                (Some(member), _) => self.rewrites.repoint(*node, &member.new),
                (_, Position::Provider) => {}
                _ if self.source.declaration(address).is_none() => {
                    return Err(reason!("`{address}` at ", *node, " is not declared"));
                }
                (_, Position::Address(AddressRole::DependsOn)) if has_state => {
                    fix.note(reason!(
                        "the dependency at ",
                        *node,
                        " is gone, since Terraform orders nothing across states"
                    ));
                    orders.push(node.following_steps().last().unwrap_or(*node));
                }
                (_, Position::Value(Limit::Anything)) if has_state => self.crossing.push(Read::of(self.source, used)),
                _ if has_state => {
                    return Err(reason!(
                        "`{address}` at ",
                        *node,
                        " names something that stays behind; remove that reference first, or move both"
                    ));
                }
                _ => {
                    let new = self.bring(fix, address)?;
                    self.rewrites.repoint(*node, &new);
                }
            }
        }
        self.rewrites.add(item, edit::delete(&without_empty_orders(orders)));
        self.keep_paths(fix, item)?;
        for name in providers::of_functions(item) {
            providers::require_like(fix, self.source, self.target, name, true)?;
        }
        let mut wanted = providers::used_by(self.source, item);
        let configured =
            self.source.blocks("provider").filter_map(Address::of).filter(|provider| provider.name.is_empty());
        wanted.extend(configured.filter(|provider| providers::may_inherit(self.source, item, provider)));
        wanted.iter().try_for_each(|provider| self.bring_provider(fix, provider))
    }

    /// The target's name for a variable, a local or a data source. It is copied unless the target has the same.
    fn bring(&mut self, fix: &mut FixBuilder<'a>, address: &Address) -> Result<Address, Refusal> {
        if let Some(known) = self.names.get(address) {
            return Ok(known.clone());
        }
        let item = self.copyable(address)?;
        if self.is_there(address, &mut Vec::new()) {
            return Ok(address.clone());
        }
        let prefix = paths::name(self.source.path());
        let mut wanted = vec![address.name.clone()];
        let prefixed = format!("{prefix}_{}", address.name);
        if !prefix.is_empty() && syntax::is_identifier(&prefixed) {
            wanted.push(prefixed);
        }
        let is_open = |_: &mut FixBuilder<'a>, name: &Address| {
            self.names.values().all(|other| other != name)
                && self.cargo.members.iter().all(|member| member.new != *name)
        };
        let new = first_free(fix, self.target, address, &wanted, is_open)?;
        self.names.insert(address.clone(), new.clone());
        self.rewrites.relabel(item, &new.name);
        self.copies.push(item);
        self.rewrite(fix, item)?;
        Ok(new)
    }

    fn copyable(&self, address: &Address) -> Result<Node<'a>, Refusal> {
        match self.source.declarations(address)[..] {
            [only] if !only.document().is_json() && !self.source.is_supplied(only.document()) => Ok(only),
            _ => Err(reason!(
                "`{address}` cannot be copied as it is written; declare it in ",
                self.target.described(),
                " first"
            )),
        }
    }

    /// Whether the target declares the same thing under the same name, down to all that it is made from.
    fn is_there(&self, address: &Address, open: &mut Vec<Address>) -> bool {
        if open.contains(address) {
            return true;
        }
        let ([own], [other]) = (&self.source.declarations(address)[..], &self.target.declarations(address)[..]) else {
            return false;
        };
        open.push(address.clone());
        let is_same = match address.kind {
            AddressKind::Variable => self.has_same_value(&address.name),
            AddressKind::Provider => same_settings(*own, *other, &[]),
            AddressKind::Resource | AddressKind::Module => false,
            _ => pattern::same(*own, *other),
        };
        let has_paths =
            !self.source.written_paths(*own).is_empty() || !reference::uses_of(*own, "path", "module").is_empty();
        is_same && !has_paths && Reference::within(*own).all(|used| self.is_there(&used.address, open))
    }

    fn has_same_value(&self, name: &str) -> bool {
        let facts = |module: Module<'a>| {
            let variable = module.variable(name)?;
            let setting = |value: Option<Node<'a>>| value.map(Node::text);
            let values = module.assignments(name).into_iter();
            let values: Vec<_> = values.map(|key| (module.name_of(key.document()), setting(key.value()))).collect();
            Some((setting(variable.default()), setting(variable.written_type()), values, module.units().len()))
        };
        facts(self.source) == facts(self.target)
    }

    fn bring_provider(&mut self, fix: &mut FixBuilder<'a>, provider: &Address) -> Result<(), Refusal> {
        if self.names.insert(provider.clone(), provider.clone()).is_some() {
            return Ok(());
        }
        let (source, target) = (self.source, self.target);
        let is_required = source.requirements().iter().any(|entry| entry.name() == provider.type_name);
        providers::require_like(fix, source, target, &provider.type_name, is_required)?;
        match (source.declaration(provider), target.declaration(provider)) {
            (None, None) => {}
            (None, Some(other)) if is_empty_provider(other) => {}
            _ if self.is_there(provider, &mut Vec::new()) => {}
            (_, Some(other)) => fix.assume(reason!(
                "the provider at ",
                other,
                " reaches the same account and region, with the same defaults, as in ",
                source.described()
            )),
            (Some(_), None) => {
                let block = self.copyable(provider)?;
                if !is_empty_provider(block)
                    && let Some(user) = providers::first_user(target, provider)
                {
                    fix.assume(reason!("the settings of the provider at ", block, " also suit the block at ", user));
                }
                self.copies.push(block);
                self.rewrite(fix, block)?;
            }
        }
        Ok(())
    }

    /// Every relative path of a root starts in its folder.
    fn keep_paths(&mut self, fix: &mut FixBuilder<'a>, item: Node<'a>) -> Result<(), Refusal> {
        let (source, target) = (self.source, self.target);
        keep_source(&mut self.rewrites, item, source, target)?;
        let way = syntax::escape(&paths::relative(target.path(), source.path()));
        let written = source.written_paths(item);
        for path in written.iter().filter(|path| path.path_use != PathUse::Source && path.bases.contains(source.path()))
        {
            let old = path.span.of(item.document().text());
            let start = if path.follows_base { "/" } else { "" };
            let end = if old.ends_with('/') || old.is_empty() { "/" } else { "" };
            let new = format!("{start}{}{end}", paths::cleaned(&format!("{way}/{old}")));
            self.rewrites.add(item, [Edit::replace(path.span, new)]);
            if path.path_use == PathUse::Stored {
                fix.assume(reason!("what stores the path at ", path.node, " may change with it in the plan"));
            }
        }
        for folder in ["module", "root", "cwd"].into_iter().flat_map(|name| reference::uses_of(item, "path", name)) {
            if !written.iter().any(|path| path.node.contains(folder)) {
                fix.assume(reason!("`", folder.text(), "` at ", folder, " may be the new root's folder"));
            }
        }
        for inner in source.call(item).into_iter().flat_map(|call| call.callee.transitive_callees()) {
            for path in inner.documents().flat_map(|document| inner.written_paths(document.root())) {
                if path.path_use != PathUse::Source && path.bases.contains(source.path()) {
                    fix.assume(reason!("you put what the path at ", path.node, " leads to in the new root as well"));
                }
            }
            for place in inner.stored_places() {
                fix.assume(reason!("what stores the absolute path at ", place, " may change with it in the plan"));
            }
            if paths::relative(source.path(), inner.path()) != paths::relative(target.path(), inner.path()) {
                for folder in inner.stored_folders() {
                    fix.assume(reason!("what stores `path.module` at ", folder, " may change with it"));
                }
            }
        }
        Ok(())
    }

    /// Writes the cargo and the copies. Returns the variables that were copied.
    pub fn write(mut self, fix: &mut FixBuilder<'a>) -> Result<Vec<Address>, Refusal> {
        for Consignment { parcel, reads } in consignments(std::mem::take(&mut self.crossing), &Address::clone) {
            let sent = remote_state::send(fix, self.source, self.target, &parcel)?;
            for read in reads {
                replace::check_names(fix, &Code::term(&sent), read.used.node)?;
                self.rewrites.add(read.used.node, read.edits(read.used.node, &sent));
            }
        }
        let (apart, mut content): (Vec<Node<'a>>, Vec<Node<'a>>) =
            self.copies.iter().partition(|item| matches!(item.top().name(), "variable" | "provider"));
        let mut variables = Vec::new();
        for item in apart {
            place(fix, self.target, item.name(), &self.rewrites.text(item, edit::extent(item))?, None)?;
            variables.extend(Address::of(item).filter(|address| address.kind == AddressKind::Variable));
        }
        for address in &variables {
            self.copy_values(fix, address)?;
        }
        content.extend(self.cargo.items());
        let name = self.cargo.file_name();
        if !self.target.lists(name) && !self.target.gets_generated(name) {
            file_named(fix, self.target, name)?;
        }
        place_in(fix, self.target, &[name, "main.tf"], &text_of(&in_file_order(content), &self.rewrites)?)?;
        Ok(variables)
    }

    /// Copies a variable's lines into the target's tfvars files of the same names. A secret is left to the user.
    fn copy_values(&self, fix: &mut FixBuilder<'a>, address: &Address) -> Result<(), Refusal> {
        let (source, target) = (self.source, self.target);
        let (Some(variable), Some(new)) = (source.variable(&address.name), self.names.get(address)) else {
            return Ok(());
        };
        let mut settings = fix.assume_complete(usages(source, address));
        settings.retain(|usage| matches!(usage.kind, UsageKind::ValueFile | UsageKind::UnitInput));
        if settings.is_empty() && variable.default().is_none() {
            fix.note(format!(
                "give `{new}` in {} the value that `{address}` gets in {}",
                target.shown(),
                source.shown()
            ));
        }
        for key in settings.into_iter().map(|usage| usage.node) {
            let document = key.document();
            let is_open = fix.overlay.is_shared(document)
                && !is_encrypted(document)
                && source.flag(variable.block, "sensitive").is_none();
            let is_beside = paths::parent(document.path()) == source.path() && document.path().ends_with(".tfvars");
            let Some(value) = key.value().filter(|_| is_open && is_beside && source.written_paths(key).is_empty())
            else {
                fix.assume(reason!("you give `{new}` in ", target.shown(), " the value that is set at ", key));
                continue;
            };
            let path = paths::child(target.path(), paths::name(document.path()));
            if fix.overlay.original(&path).is_none() && fix.overlay.edited(&path).is_none() {
                fix.overlay.stage(path.as_str().into(), Patch::default());
            }
            let file = fix.overlay.edited(&path).or_else(|| fix.overlay.original(&path));
            let file = file.ok_or_else(|| reason!("{path} cannot be read"))?.root();
            let attributes = vec![format!("{} = {}", new.name, value.text())];
            fix.edit(file, edit::add(file, Additions { attributes, ..Additions::default() }))?;
        }
        Ok(())
    }
}
