//! Gives each block or list element a resource of its own, for the companion to list.
//!
//! ```hcl
//! inline_policy { name = "read" }      # resource "aws_iam_role_policy" "a_read" { name = "read" }
//! inline_policy { name = "write" }     # resource "aws_iam_role_policy" "a_write" { name = "write" }
//!
//! # The companion gets:
//! policy_names = [aws_iam_role_policy.a_read.name, aws_iam_role_policy.a_write.name]
//! ```

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::gate::{self, Repetition};
use super::{
    Extracted, Host, NewResource, contents, contents_with, fresh_name, iterator_uses, outer_comments, substituted,
};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::flow::{Mark, Marked};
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
    resources: Vec<NewResource>,
    keys: Vec<String>,
    /// Lists, from resources that have any number of instances for one of the companion.
    lists: Vec<String>,
}

/// The `for_each` and the body that give an instance for each element of a dynamic block.
struct Instances {
    repetition: Repetition,
    body: String,
}

impl Parts {
    /// One expression for all the keys: `[a.name, b.name]`, or `concat([a.name], c[*].name)`.
    fn all_keys(&self) -> String {
        let mut lists = Vec::new();
        if self.keys.len() > 1 {
            lists.push(format!("[\n{},\n]", self.keys.join(",\n")));
        } else if !self.keys.is_empty() || self.lists.is_empty() {
            lists.push(format!("[{}]", self.keys.concat()));
        }
        lists.extend_from_slice(&self.lists);
        match &lists[..] {
            [only] => only.clone(),
            _ => format!("concat(\n{},\n)", lists.join(",\n")),
        }
    }
}

impl Apart {
    /// The new resources, and the companion's argument that lists them.
    pub(super) fn split<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        items: &[Node<'a>],
    ) -> Result<Extracted, Refusal> {
        let mut parts = Parts::default();
        let mut comments = Vec::new();
        for &item in items {
            match item.value() {
                Some(list) if list.peeled().kind() == Kind::List => {
                    let elements: Vec<_> = list.peeled().children().collect();
                    let extents: Vec<_> = elements.iter().copied().map(edit::extent).collect();
                    comments.extend(outer_comments(item, &extents));
                    for &element in &elements {
                        self.add_element(fix, host, &mut parts, element, elements.len() == 1)?;
                    }
                }
                // Its elements may be unknown until the apply, and then cannot be the keys of instances.
                Some(_) => {
                    let renamed = item.text().replacen(item.name(), &self.list, 1);
                    let body = edit::with_comments(item).replacen(item.text(), &renamed, 1);
                    return Ok(Extracted { body, resources: Vec::new() });
                }
                None if block::items(item).next().is_none() => comments.extend(outer_comments(item, &[])),
                None => self.add_block(fix, host, &mut parts, item, items.len() == 1)?,
            }
        }
        let argument = format!("{} = {}", self.list, parts.all_keys());
        let body = [comments, vec![&argument]].concat().join("\n");
        Ok(Extracted { body, resources: parts.resources })
    }

    fn add_element<'a>(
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
        let hint = if is_alone { None } else { Some(element) };
        let address = self.add_resource(host, parts, hint, &repetition, &body);
        parts.keys.push(format!("{address}{}.{}", repetition.index(), self.key));
        Ok(())
    }

    fn add_block<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        parts: &mut Parts,
        item: Node<'a>,
        is_alone: bool,
    ) -> Result<(), Refusal> {
        let name = &self.key;
        let key = block::attribute(item, name).ok_or_else(|| reason!("the block at ", item, " has no `{name}`"))?;
        let hint = if is_alone { None } else { Some(key) };
        if let Some(collection) = gate::collection(item)
            && gate::only_element(collection).is_none()
        {
            let Instances { repetition, body } = instances(fix, host, item, collection, key)?;
            let address = self.add_resource(host, parts, hint, &repetition, &body);
            parts.lists.push(format!("values({address})[*].{name}"));
            return Ok(());
        }
        let gate = gate::any_present(host.module, &[item]);
        let is_gated = gate.is_some();
        let repetition = Repetition::of(fix, host.module, host.resource, block::item_name(item), gate)?;
        let address = self.add_resource(host, parts, hint, &repetition, &contents(item)?);
        // A resource with a gate may have no instance, so it cannot be read by its key.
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
    fn add_resource<'a>(
        &self,
        host: &Host<'a>,
        parts: &mut Parts,
        hint: Option<Node<'a>>,
        repetition: &Repetition,
        body: &str,
    ) -> Address {
        let wanted = match hint.and_then(telling_word) {
            Some(word) => format!("{}_{word}", host.address.name),
            None => host.address.name.clone(),
        };
        let mut address = Address::new(AddressKind::Resource, &self.into, &wanted);
        for number in 2.. {
            if host.module.declaration(&address).is_none() && parts.resources.iter().all(|new| new.address != address) {
                break;
            }
            address = Address::new(AddressKind::Resource, &self.into, &format!("{wanted}_{number}"));
        }
        let text = host.companion(&address, repetition, &self.link, body);
        parts.resources.push(NewResource { address: address.clone(), text });
        address
    }
}

/// The instances are keyed by the argument that tells them apart, which is `key`.
///
/// ```hcl
/// dynamic "inline_policy" {                 # for_each = { for value in var.all : value.name => value }
///   for_each = var.all                      # name     = each.key
///   content {                               # policy   = each.value.json
///     name   = inline_policy.value.name
///     policy = inline_policy.value.json
///   }
/// }
/// ```
fn instances<'a>(
    fix: &mut FixBuilder<'a>,
    host: &Host<'a>,
    item: Node<'a>,
    collection: Node<'a>,
    key: Node<'a>,
) -> Result<Instances, Refusal> {
    // A host that is only switched on or off has one instance at most, and its switch can go into the `for_each`.
    let uses_count = !reference::uses_of(item, "count", "index").is_empty();
    let switch = if uses_count { None } else { block::attribute(host.resource, "count").and_then(gate::switch) };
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
    match host.module.marked(collection, Mark::Sensitive).max(host.module.marked(key, Mark::Sensitive)) {
        Marked::Always | Marked::ForSomeCaller => {
            return Err(reason!(
                "the keys of the dynamic block at ",
                item,
                " are sensitive, which `for_each` does not allow; wrap them in `nonsensitive` first"
            ));
        }
        Marked::Possibly => {
            fix.assume(reason!(
                "the keys of the dynamic block at ",
                item,
                " are not sensitive, as `for_each` requires"
            ));
        }
        Marked::Unknown | Marked::No => {}
    }
    let uses = iterator_uses(item)?;
    let key_name = fresh_name("key", &[key]);
    let value_name = fresh_name("value", &[key]);
    let key_uses: Vec<_> = uses.iter().copied().filter(|used| used.name() == "key").collect();
    let is_keyed_already = key_uses.contains(&key.peeled());
    // `each.key` will be the new key, so an old one that the body reads must travel in the value.
    let keeps_old_key = !is_keyed_already && key_uses.iter().any(|used| !key.contains(*used));

    let mut key_swaps = Vec::new();
    let mut body_swaps = Vec::new();
    for used in uses {
        let member = used.name();
        if key.contains(used) {
            key_swaps.push((used, Code::term(if member == "key" { &key_name } else { &value_name })));
        } else if keeps_old_key {
            body_swaps.push((used, Code::term(format!("each.value.{member}"))));
        } else {
            body_swaps.push((used, Code::term(format!("each.{member}"))));
        }
    }
    body_swaps.push((key, Code::term("each.key")));

    let new_key = substituted(key, key.span(), key_swaps);
    let names = if key_uses.is_empty() { value_name.clone() } else { format!("{key_name}, {value_name}") };
    let element = if keeps_old_key { format!("{{ key = {key_name}, value = {value_name} }}") } else { value_name };
    let keyed = format!("{{ for {names} in {} : {new_key} => {element} }}", Code::of(collection).fit(Slot::ARGUMENT));
    let for_each = match &switch {
        Some(on) => format!("{on} ? {keyed} : {{}}"),
        None if is_keyed_already => Code::of(collection).fit(Slot::VALUE),
        None => keyed,
    };
    let repetition = Repetition { argument: Some(format!("for_each = {for_each}")), key: switch.map(|_| "0") };
    Ok(Instances { repetition, body: contents_with(item, body_swaps)? })
}

/// A word that says which one this is: the end of a string, or the name of what is read.
///
/// ```hcl
/// "arn:aws:iam::aws:policy/ReadOnlyAccess"     # read_only_access
/// aws_iam_policy.deploy.arn                    # deploy
/// ```
fn telling_word(code: Node<'_>) -> Option<String> {
    let code = code.peeled();
    let word = if matches!(code.kind(), Kind::String | Kind::Template) {
        let fixed_parts: Vec<_> = code.children().filter(|part| part.kind() == Kind::Text).map(Node::text).collect();
        let text = code.string().unwrap_or_else(|| fixed_parts.join("_").into());
        snake_case(text.rsplit('/').next()?)
    } else {
        snake_case(&Reference::within(code).next()?.address.name)
    };
    if word.is_empty() { None } else { Some(word) }
}

/// `AWSLambdaRole` becomes `aws_lambda_role`.
fn snake_case(text: &str) -> String {
    let is_lower = |letter: char| letter.is_ascii_lowercase();
    let mut spaced = String::new();
    for (offset, letter) in text.char_indices() {
        let before = &text[..offset];
        let after = &text[offset + letter.len_utf8()..];
        if letter.is_ascii_uppercase() && (before.ends_with(is_lower) || after.starts_with(is_lower)) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().collect::<Vec<_>>().join("_")
}
