//! Gives each block or list element a resource of its own, for the companion to list.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::gate::{self, Repetition};
use super::{Host, contents, fresh_name, iterator_uses, outer_comments, substituted};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, block, flow};
use crate::verbs::FixBuilder;

/// Each block, or each element of a written list, becomes a resource, and the companion lists them.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Apart {
    /// Their type.
    pub into: String,
    /// Their arguments that read an attribute of the old resource.
    pub link: BTreeMap<String, String>,
    /// The argument that tells them apart. It takes a list's element.
    pub key: String,
    /// The companion's argument that lists their keys.
    pub list: String,
}

/// The resources that have been made, and how the companion reads their keys.
#[derive(Default)]
struct Parts {
    resources: Vec<(Address, String)>,
    keys: Vec<String>,
    /// Lists, from resources that have any number of instances for one of the companion.
    lists: Vec<String>,
}

impl Apart {
    /// The new resources, and the companion's argument that lists them.
    pub(super) fn split<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        items: &[Node<'a>],
    ) -> Result<(Vec<(Address, String)>, String), Refusal> {
        let mut parts = Parts::default();
        let mut comments = Vec::new();
        for &item in items {
            match item.value() {
                Some(list) if list.peeled().kind() == Kind::List => {
                    let elements: Vec<_> = list.peeled().children().collect();
                    comments
                        .extend(outer_comments(item, &elements.iter().copied().map(edit::extent).collect::<Vec<_>>()));
                    for &element in &elements {
                        self.element(fix, host, &mut parts, element, elements.len() == 1)?;
                    }
                }
                // Its elements may be unknown until the apply, and then cannot be the keys of instances.
                Some(_) => {
                    return Ok((Vec::new(), edit::with_comments(item).replacen(item.text(), &self.renamed(item), 1)));
                }
                None if block::items(item).next().is_none() => comments.extend(outer_comments(item, &[])),
                None => self.block(fix, host, &mut parts, item, items.len() == 1)?,
            }
        }
        let Parts { resources, keys, mut lists } = parts;
        match &keys[..] {
            [] if !lists.is_empty() => {}
            [] | [_] => lists.insert(0, format!("[{}]", keys.concat())),
            _ => lists.insert(0, format!("[\n{},\n]", keys.join(",\n"))),
        }
        let list = if let [only] = &lists[..] { only.clone() } else { format!("concat(\n{},\n)", lists.join(",\n")) };
        let argument = format!("{} = {list}", self.list);
        Ok((resources, [comments, vec![&argument]].concat().join("\n")))
    }

    fn renamed(&self, item: Node<'_>) -> String {
        item.text().replacen(item.name(), &self.list, 1)
    }

    fn element<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        parts: &mut Parts,
        element: Node<'a>,
        is_alone: bool,
    ) -> Result<(), Refusal> {
        let argument = format!("{} = {}", self.key, Code::of(element).fit(Slot::VALUE));
        let body = [outer_comments(element, &[element.span()]), vec![&argument]].concat().join("\n");
        let repetition = Repetition::of(fix, host.module, host.resource, &self.key, None)?;
        let address = self.add(host, parts, Some(element).filter(|_| !is_alone), &repetition, &body);
        parts.keys.push(format!("{address}{}.{}", repetition.index(), self.key));
        Ok(())
    }

    fn block<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        parts: &mut Parts,
        item: Node<'a>,
        is_alone: bool,
    ) -> Result<(), Refusal> {
        let name = &self.key;
        let key = block::attribute(item, name).ok_or_else(|| reason!("the block at ", item, " has no `{name}`"))?;
        let hint = Some(key).filter(|_| !is_alone);
        if let Some(collection) = gate::collection(item).filter(|all| gate::only_element(*all).is_none()) {
            let (repetition, body) = instances(fix, host, item, collection, key)?;
            let address = self.add(host, parts, hint, &repetition, &body);
            parts.lists.push(format!("values({address})[*].{name}"));
            return Ok(());
        }
        let gate = gate::any_present(host.module, &[item]);
        let is_gated = gate.is_some();
        let repetition = Repetition::of(fix, host.module, host.resource, block::item_name(item), gate)?;
        let address = self.add(host, parts, hint, &repetition, &contents(item)?);
        match repetition.key {
            None if is_gated => parts.lists.push(format!("{address}[*].{name}")),
            Some(own) if is_gated && !is_alone => {
                parts.lists.push(format!("[for key, value in {address} : value.{name} if key == {own}]"));
            }
            _ => parts.keys.push(format!("{address}{}.{name}", repetition.index())),
        }
        Ok(())
    }

    /// Adds a resource under a free name: the host's, followed by a word from `hint`.
    fn add<'a>(
        &self,
        host: &Host<'a>,
        parts: &mut Parts,
        hint: Option<Node<'a>>,
        repetition: &Repetition,
        body: &str,
    ) -> Address {
        let wanted = hint
            .and_then(word)
            .map_or_else(|| host.address.name.clone(), |word| format!("{}_{word}", host.address.name));
        let mut address = Address::new(AddressKind::Resource, &self.into, &wanted);
        for number in 2.. {
            if host.module.declaration(&address).is_none() && parts.resources.iter().all(|(made, _)| *made != address) {
                break;
            }
            address = Address::new(AddressKind::Resource, &self.into, &format!("{wanted}_{number}"));
        }
        parts.resources.push((address.clone(), host.companion(&address, repetition, &self.link, body)));
        address
    }
}

/// The `for_each` and the body that give an instance for each element of a dynamic block.
fn instances<'a>(
    fix: &mut FixBuilder<'a>,
    host: &Host<'a>,
    item: Node<'a>,
    collection: Node<'a>,
    key: Node<'a>,
) -> Result<(Repetition, String), Refusal> {
    let switch = block::attribute(host.resource, "count").and_then(gate::switch);
    let switch = switch.filter(|_| reference::uses_of(item, "count", "index").is_empty());
    if host.module.is_repeated(host.resource) && switch.is_none() {
        return Err(reason!(
            "`",
            host.address,
            "` has several instances and each has the dynamic block at ",
            item,
            "; write one `for_each` over the pairs"
        ));
    }
    if [collection, key].into_iter().any(|code| !flow::is_known_before_apply(host.module, code)) {
        fix.assume(reason!(
            "the keys of the dynamic block at ",
            item,
            " are known before the apply, as `for_each` requires"
        ));
    }
    let uses = iterator_uses(item)?;
    let (index, value) = (fresh_name("key", &[key]), fresh_name("value", &[key]));
    let is_own_key = uses.iter().any(|used| *used == key.peeled() && used.name() == "key");
    let needs_index = !is_own_key && uses.iter().any(|used| used.name() == "key" && !key.contains(*used));
    let renamed = uses.iter().map(|used| (*used, Code::term(if used.name() == "key" { &index } else { &value })));
    let own_key = substituted(key, key.span(), renamed.collect());
    let names = if uses.iter().any(|used| used.name() == "key") { format!("{index}, {value}") } else { value.clone() };
    let element = if needs_index { format!("{{ key = {index}, value = {value} }}") } else { value };
    let keyed = format!("{{ for {names} in {} : {own_key} => {element} }}", Code::of(collection).fit(Slot::ARGUMENT));
    let for_each = match &switch {
        Some(on) => format!("{on} ? {keyed} : {{}}"),
        None if is_own_key => Code::of(collection).fit(Slot::VALUE),
        None => keyed,
    };
    let read = |used: &Node<'a>| match used.name() {
        name if needs_index => (*used, Code::term(format!("each.value.{name}"))),
        name => (*used, Code::term(format!("each.{name}"))),
    };
    let swaps = uses.iter().filter(|used| !key.contains(**used)).map(read).chain([(key, Code::term("each.key"))]);
    let repetition = Repetition { argument: Some(format!("for_each = {for_each}")), key: switch.map(|_| "0") };
    Ok((repetition, super::inside(item, swaps.collect())?))
}

/// A word that says which one this is: the end of a string, or the name of what is read.
fn word(code: Node<'_>) -> Option<String> {
    let code = code.peeled();
    let text = match code.kind() {
        Kind::String | Kind::Template => {
            let own = code.children().filter(|part| part.kind() == Kind::Text).map(Node::text);
            let text = code.string().map_or_else(|| own.collect::<Vec<_>>().join("_"), Into::into);
            text.rsplit('/').next()?.to_owned()
        }
        _ => Reference::within(code).next()?.address.name,
    };
    let mut spaced = String::new();
    for (position, letter) in text.char_indices() {
        let follows = |is: fn(char) -> bool| text[..position].ends_with(is);
        let starts_word = follows(|last| last.is_ascii_lowercase())
            || text[position + letter.len_utf8()..].starts_with(|next: char| next.is_ascii_lowercase());
        spaced.extend((letter.is_ascii_uppercase() && starts_word).then_some(' '));
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    Some(spaced.split_whitespace().collect::<Vec<_>>().join("_")).filter(|word| !word.is_empty())
}
