//! The `import` blocks for the objects of a cargo, from a saved state.

use std::collections::BTreeSet;

use crate::pattern::Value;
use crate::reason::{Refusal, listed, reason};
use crate::syntax::{self, Kind};
use crate::terraform::{Address, AddressKind, Module, reference};
use crate::verbs::FixBuilder;
use crate::verbs::restructure::cargo::{Cargo, Member};

/// One instance, as the `state` parameter has it.
struct Instance<'v, 'a> {
    address: &'v str,
    /// The same without keys: `module.a.TYPE.NAME`.
    names: Vec<&'a str>,
    fields: &'v [(String, Value<'a>)],
}

impl<'v, 'a> Instance<'v, 'a> {
    /// `None` unless its address is one, and nothing more.
    fn of(module: Module<'a>, value: &'v Value<'a>) -> Option<Self> {
        let Value::Map(fields) = value else { return None };
        let address = fields.iter().find(|(key, _)| key == "address")?.1.text()?;
        let parsed = module.overlay.fragment(address).filter(|parsed| parsed.text() == address)?;
        let start = parsed.traversal_start();
        if start.kind() != Kind::Variable || !start.following_steps().all(reference::is_constant_step) {
            return None;
        }
        let steps = start.following_steps().filter(|step| step.kind() == Kind::GetAttr).map(|step| step.name());
        Some(Self { address, names: [start.text()].into_iter().chain(steps).collect(), fields })
    }

    fn field(&self, name: &str) -> &'v Value<'a> {
        self.fields.iter().find(|(key, _)| key == name).map_or(&Value::Null, |(_, value)| value)
    }

    /// The resource or the call of the root that it belongs to.
    fn owner(&self) -> Option<Address> {
        Address::from_names(self.names.get(..2)?)
    }

    fn type_name(&self) -> &'a str {
        self.names.iter().rev().nth(1).copied().unwrap_or_default()
    }

    /// With what must follow it, where the resource's block sets an argument such as `region`.
    fn id(&self, root: Module<'a>) -> Option<String> {
        let mut id = self.field("id").text()?.to_owned();
        if let Value::Map(suffixes) = self.field("suffixes")
            && let Some((module, address)) = root.resolve(&self.names.join("."))
            && let Some(block) = module.declaration(&address)
        {
            let wanted = suffixes.iter().filter(|(argument, _)| module.attribute(block, argument).is_some());
            id.extend(wanted.filter_map(|(_, suffix)| suffix.text()));
        }
        Some(id)
    }
}

pub(super) fn blocks<'a>(
    fix: &mut FixBuilder<'a>,
    cargo: &Cargo<'a>,
    target: Module<'a>,
    state: &Value<'a>,
) -> Result<Vec<String>, Refusal> {
    let root = cargo.module;
    let all: Option<Vec<_>> = state.elements().iter().map(|value| Instance::of(root, value)).collect();
    let all = all.ok_or("the state has an address that is not valid")?;
    check_owner(fix, root, &all)?;
    let mut blocks = Vec::new();
    let mut stuck = BTreeSet::new();
    for member in cargo.members.iter().filter(|member| member.has_state()) {
        let own: Vec<_> = all.iter().filter(|instance| instance.owner().as_ref() == Some(&member.old)).collect();
        if own.is_empty() && must_have_object(root, member) {
            return Err(reason!(
                "`",
                member.old,
                "` is not in the state; give this root's state, as it is after an apply"
            ));
        }
        for instance in own {
            let Instance { address, .. } = instance;
            if instance.field("is_doomed").truth() == Some(true) {
                return Err(reason!("`{address}` is tainted or deposed; apply this root first"));
            }
            let Some(id) = instance.id(root) else {
                stuck.insert(instance.type_name());
                continue;
            };
            if instance.field("is_guess").truth() == Some(true) {
                fix.assume(reason!("`", instance.type_name(), "` is imported by its `id`"));
            }
            blocks.push(format!("import {{\nto = {address}\nid = {}\n}}", syntax::quote(&id)));
        }
    }
    if stuck.is_empty() { Ok(blocks) } else { Err(by_hand(cargo, target, &stuck)) }
}

fn must_have_object<'a>(root: Module<'a>, member: &Member<'a>) -> bool {
    let has_plain_resource = |module: Module<'a>| module.blocks("resource").any(|block| !module.is_repeated(block));
    !root.is_repeated(member.item)
        && (member.old.kind == AddressKind::Resource
            || root.call(member.item).is_none_or(|call| has_plain_resource(call.callee)))
}

fn check_owner<'a>(fix: &mut FixBuilder<'a>, root: Module<'a>, all: &[Instance<'_, 'a>]) -> Result<(), Refusal> {
    let owners: BTreeSet<_> = all.iter().filter_map(Instance::owner).collect();
    let strangers: Vec<_> = owners.iter().filter(|owner| root.declaration(owner).is_none()).collect();
    match strangers.first() {
        _ if owners.is_empty() => Err("the state is empty; give this root's state, as it is after an apply".into()),
        Some(first) if 2 * strangers.len() > owners.len() => {
            Err(reason!("the state is another root's: it has `{first}`, which is not declared here; give this root's"))
        }
        Some(first) => {
            fix.assume(reason!(
                "the state is this root's and up to date, though it has `{first}`, which is not declared here"
            ));
            Ok(())
        }
        None => Ok(()),
    }
}

/// The commands that move the objects without an import.
fn by_hand<'a>(cargo: &Cargo<'a>, target: Module<'a>, types: &BTreeSet<&str>) -> Refusal {
    let in_folder = |module: Module<'a>| {
        let flag = format!("-chdir={}", module.as_argument());
        format!("terraform {}", shlex::try_quote(&flag).unwrap_or_default())
    };
    let (old, new) = (in_folder(cargo.module), in_folder(target));
    let mut commands = vec![format!("{old} state pull >old.tfstate"), format!("{new} state pull >new.tfstate")];
    for Member { old, .. } in cargo.members.iter().filter(|member| member.has_state()) {
        commands.push(format!("terraform state mv -state=old.tfstate -state-out=new.tfstate {old} {old}"));
    }
    commands.extend([format!("{new} state push - <new.tfstate"), format!("{old} state push - <old.tfstate")]);
    let types = listed(types.iter().map(|name| format!("`{name}`")));
    reason!(types, " cannot be imported unchanged; move the code by hand, and run:\n", commands.join("\n"))
}
