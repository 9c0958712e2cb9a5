//! `extract`: moves items into a companion resource of their own.
//!
//! The *host* is the resource that they leave, and a *link* is an argument by which the companion names it.
//!
//! ```hcl
//! resource "aws_s3_bucket" "a" {     # resource "aws_s3_bucket" "a" {}
//!   acl = "private"                  # resource "aws_s3_bucket_acl" "a" {
//! }                                  #   bucket = aws_s3_bucket.a.id
//!                                    #   acl    = "private"
//!                                    # }
//! ```

mod apart;
mod companion;
mod gate;
mod host;
mod linked;

use std::collections::BTreeMap;

pub(crate) use apart::Apart;
pub(crate) use companion::Companion;
use gate::Repetition;
use host::Host;

use super::builder::Edits;
use super::{FixBuilder, Site};
use crate::pattern::{Filler, Pattern, Scope, evaluate};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::reference::{self, Binder};
use crate::terraform::{Address, AddressKind, block, flow, position};
use crate::text::{Edit, Patch, Span};

pub(crate) struct Extraction {
    pub item: String,
    /// Whether the item is the one that the rule selects.
    pub is_selected: bool,
    /// The companion's type.
    pub into: String,
    /// The companion's arguments that read an attribute of the resource.
    pub link: BTreeMap<String, String>,
    /// Arguments that both must have alike, besides `provider`.
    pub copy: Vec<String>,
    /// Whether the item is one block whose contents become the companion's own.
    pub unwraps: bool,
    /// When the companion is to exist.
    pub when: Option<Pattern>,
    pub apart: Option<Apart>,
}

struct NewResource {
    address: Address,
    text: String,
}

/// What becomes of the items.
struct Extracted {
    /// What the companion holds in their place.
    body: String,
    /// The resources that the body refers to, where each item gets its own.
    resources: Vec<NewResource>,
}

impl Extraction {
    /// A rule selects an argument also where only `ignore_changes` names it.
    pub(super) fn has_nothing_to_move(&self, site: &Site<'_>) -> bool {
        self.is_selected && site.scope.is_none_or(|scope| site.module.find(scope, &[&self.item]).is_empty())
    }

    pub(super) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Site<'a>, Refusal> {
        let host = Host::of(site, &self.copy)?;
        let Host { module, resource, .. } = host;
        let companion = Address::new(AddressKind::Resource, &self.into, &host.address.name);
        let items: Vec<_> = block::named(resource, &self.item).collect();
        self.check(&host, &companion, &items)?;

        let mut when = None;
        if let Some(condition) = &self.when
            && filler.plain(evaluate(condition.node(), filler)).truth() != Some(true)
        {
            when = Some(filler.code(condition.node(), Slot::ARGUMENT)?);
        }
        let gate = gate::both(gate::any_present(module, &items), when);
        let repetition = Repetition::of(fix, module, resource, &self.item, gate)?;
        let Extracted { body, mut resources } = self.extract_items(fix, &host, &items)?;
        let text = host.companion(&companion, &repetition, &self.link, &body);
        resources.push(NewResource { address: companion.clone(), text });

        let texts: Vec<_> = resources.iter().map(|new| new.text.as_str()).collect();
        let mut edits = Edits::default();
        edits.add(resource, edit::cut(&items));
        edits.add(resource, [edit::add_after(host.last_companion(), &texts.join("\n\n"))]);
        for new in &resources {
            fix.claim(module, &new.address);
            fix.announce(module, &new.address);
        }
        fix.apply(edits)?;
        let block = module.declaration(&companion).ok_or("the new resource does not parse")?;
        Ok(Site::of_scope(module, block))
    }

    fn extract_items<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        items: &[Node<'a>],
    ) -> Result<Extracted, Refusal> {
        if let Some(apart) = &self.apart {
            return apart.split(fix, host, items);
        }
        let body = match items {
            [item] if self.unwraps => contents(*item)?,
            _ => items.iter().map(|item| edit::with_comments(*item)).collect::<Vec<_>>().join("\n\n"),
        };
        Ok(Extracted { body, resources: Vec::new() })
    }

    fn check<'a>(&self, host: &Host<'a>, companion: &Address, items: &[Node<'a>]) -> Result<(), Refusal> {
        let Host { module, resource, .. } = host;
        let name = &self.item;
        // The provider goes on reporting the attribute, so a reader that is out of sight keeps working.
        let readers = flow::readers(*module, *resource, &[name]).seen(drop);
        let mut rivals = host.linked(&self.into, &self.link);
        if let Some(apart) = &self.apart {
            rivals.extend(host.linked(&apart.into, &apart.link));
        }

        if items.is_empty() {
            return Err(reason!("`{name}` is not set"));
        }
        if let Some(rival) = rivals.first().map(|rival| rival.resource.node) {
            return Err(reason!("the `", rival.label(0), "` at ", rival, " sets this too; merge the two by hand"));
        }
        if let Some(taken) = module.declaration(companion) {
            return Err(reason!("`{companion}` is declared already, at ", taken));
        }
        if let Some(entry) = host.ignoring(name) {
            return Err(reason!(
                "changes to `{name}` are ignored at ",
                entry,
                ", so the configuration may not be what is live"
            ));
        }
        if let Some(reader) = readers.first() {
            return Err(reason!("`{name}` is read at ", reader.node));
        }
        if self.unwraps && !matches!(items, [only] if only.kind() == Kind::Block) {
            return Err(reason!("`{name}` is not one block"));
        }
        Ok(())
    }
}

/// A name that captures nothing in `code`.
pub(super) fn fresh_name(wanted: &str, code: &[Node<'_>]) -> String {
    let is_used = |name: &String| {
        code.iter().flat_map(|part| part.descendants()).any(|node| {
            node.text() == name
                && (node.kind() == Kind::Variable || node.parent().and_then(reference::collection).is_some())
        })
    };
    let mut name = wanted.to_owned();
    let mut number = 1;
    while is_used(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

/// The text of `span` in the document of `within`, with some expressions swapped.
pub(super) fn substituted<'a>(within: Node<'a>, span: Span, swaps: Vec<(Node<'a>, Code)>) -> String {
    let mut edits = Vec::new();
    for (node, code) in swaps {
        if span.covers(node.span()) {
            let within_span = Span::new(node.span().start - span.start, node.span().end - span.start);
            edits.push(Edit::replace(within_span, code.fit(Slot::of(node))));
        }
    }
    Patch::new(edits).unwrap_or_default().apply(span.of(within.document().text()))
}

/// The `ITERATOR.key` and `ITERATOR.value` of a dynamic block.
pub(super) fn iterator_uses(dynamic: Node<'_>) -> Result<Vec<Node<'_>>, Refusal> {
    let mut uses = Vec::new();
    for node in dynamic.descendants() {
        let is_iterator = matches!(reference::binder(node), Some(Binder::Iterator(own)) if own == dynamic);
        if !is_iterator || !position(node).is_value() {
            continue;
        }
        match node.next_step() {
            Some(step) if matches!(step.name(), "key" | "value") => uses.push(step),
            _ => return Err(reason!("the iterator is used as a whole at ", node)),
        }
    }
    Ok(uses)
}

/// The comments that belong to a block but lie outside `inside`.
pub(super) fn outer_comments<'a>(block: Node<'a>, inside: &[Span]) -> Vec<&'a str> {
    let document = block.document();
    let mut comments = Vec::new();
    for comment in document.comments_in(edit::extent(block)) {
        if !inside.iter().any(|span| span.covers(*comment)) {
            comments.push(comment.of(document.text()).trim_end());
        }
    }
    comments
}

/// What a block holds. A dynamic block is taken to have one element.
///
/// ```hcl
/// dynamic "logging" {                       # target = var.logs.bucket
///   for_each = var.on ? [var.logs] : []
///   content { target = logging.value.bucket }
/// }
/// ```
fn contents(item: Node<'_>) -> Result<String, Refusal> {
    let Some(collection) = gate::collection(item) else { return contents_with(item, Vec::new()) };
    let read = |name: &str| match gate::only_element(collection) {
        Some(_) if name == "key" => Code::term("0"),
        Some(element) => Code::of(element),
        None => Code::term(format!("[for key, value in {} : {name}][0]", Code::of(collection).fit(Slot::ARGUMENT))),
    };
    contents_with(item, iterator_uses(item)?.into_iter().map(|used| (used, read(used.name()))).collect())
}

/// What a block holds, after its own comments, with some expressions swapped.
fn contents_with<'a>(item: Node<'a>, swaps: Vec<(Node<'a>, Code)>) -> Result<String, Refusal> {
    let body = block::container(item).ok_or("the dynamic block has no content")?;
    let inside = Span::new(body.span().start + 1, body.span().end - 1);
    Ok([outer_comments(item, &[inside]), vec![substituted(item, inside, swaps).trim()]].concat().join("\n"))
}
