//! `extract`: moves items into a companion resource of their own.

mod apart;
mod gate;

use std::collections::BTreeMap;

pub(crate) use apart::Apart;
use gate::Repetition;

use super::builder::Edits;
use super::{FixBuilder, Site};
use crate::pattern::{self, Filler, Pattern, Scope, evaluate};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::reference::{self, Binder};
use crate::terraform::{Address, AddressKind, Module, block, flow, position};
use crate::text::{Edit, Patch, Span};

pub(crate) struct Extraction {
    pub item: String,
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

/// The resource that the items leave.
struct Host<'a> {
    module: Module<'a>,
    resource: Node<'a>,
    address: Address,
    copy: &'a [String],
}

impl Extraction {
    pub(super) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Site<'a>, Refusal> {
        let (module, (resource, address)) = (site.module, site.declaration()?);
        let companion = Address::new(AddressKind::Resource, &self.into, &address.name);
        let host = Host { module, resource, address, copy: &self.copy };
        let items: Vec<_> = block::named(resource, &self.item).collect();
        self.check(&host, &companion, &items)?;

        let when = self.when.as_ref().filter(|when| filler.plain(evaluate(when.node(), filler)).truth() != Some(true));
        let when = when.map(|when| filler.code(when.node(), Slot::ARGUMENT)).transpose()?;
        let gate = gate::both(gate::any_present(module, &items), when);
        let repetition = Repetition::of(fix, module, resource, &self.item, gate)?;
        let (mut made, moved) = match (&self.apart, &items[..]) {
            (Some(apart), _) => apart.split(fix, &host, &items)?,
            (None, [item]) if self.unwraps => (Vec::new(), contents(*item)?),
            _ => (Vec::new(), items.iter().map(|item| edit::with_comments(*item)).collect::<Vec<_>>().join("\n\n")),
        };
        made.push((companion.clone(), host.companion(&companion, &repetition, &self.link, &moved)));

        let text = made.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n\n");
        let mut edits = Edits::default();
        edits.add(resource, edit::cut(&items));
        edits.add(resource, [edit::add_after(host.last_companion(), &text)]);
        for (address, _) in &made {
            fix.claim(module, address);
            fix.announce(module, address);
        }
        fix.apply(edits)?;
        module
            .declaration(&companion)
            .map(|block| Site::of_scope(module, block))
            .ok_or_else(|| "the new resource does not parse".into())
    }

    fn check<'a>(&self, host: &Host<'a>, companion: &Address, items: &[Node<'a>]) -> Result<(), Refusal> {
        let (name, Host { module, resource, address, .. }) = (&self.item, host);
        // The provider goes on reporting the attribute, so a reader that is out of sight keeps working.
        let reads = flow::readers(*module, *resource, &[name]).seen(drop);
        let ignored = block::ignored_changes(*resource, std::slice::from_ref(name)).first().map(|(entry, _)| *entry);
        let setting = |name| block::find(*resource, &["lifecycle", name]).into_iter().next();
        let ignores_all = setting("ignore_changes").filter(|all| all.value().is_some_and(|all| all.text() == "all"));
        let rival = host
            .linked(&self.into, &self.link)
            .or_else(|| self.apart.as_ref().and_then(|apart| host.linked(&apart.into, &apart.link)));
        Err(if let Some(other) = module.declarations(address).into_iter().find(|other| other != resource) {
            reason!("`{address}` has a second block, at ", other, "; merge the two first")
        } else if items.is_empty() {
            reason!("`{name}` is not set")
        } else if let Some(rival) = rival {
            reason!("the `", rival.label(0), "` at ", rival, " sets this too; merge the two by hand")
        } else if let Some(taken) = module.declaration(companion) {
            reason!("`{companion}` is declared already, at ", taken)
        } else if let Some(entry) = ignored.or(ignores_all) {
            reason!("changes to `{name}` are ignored at ", entry, ", so the configuration may not be what is live")
        } else if let Some(enabled) = setting("enabled") {
            reason!("`{address}` may be switched off, at ", enabled)
        } else if let Some(reader) = reads.first() {
            reason!("`{name}` is read at ", reader.node)
        } else if self.unwraps && !matches!(items, [only] if only.kind() == Kind::Block) {
            reason!("`{name}` is not one block")
        } else {
            return Ok(());
        })
    }
}

impl<'a> Host<'a> {
    /// A resource of a type that is tied to this one: by a reference, from any module, or by spelling its name.
    fn linked(&self, kind: &str, link: &BTreeMap<String, String>) -> Option<Node<'a>> {
        let is_link = |used: &Node<'a>| {
            used.top().label(0) == kind
                && block::enclosing_argument(*used)
                    .is_some_and(|(argument, _)| link.contains_key(argument.name()) || argument.name() == "for_each")
        };
        let spells_name = |other: &Node<'a>| {
            link.iter().any(|(argument, attribute)| {
                let own = [argument, attribute].into_iter().find_map(|name| block::attribute(self.resource, name));
                own.zip(block::attribute(*other, argument)).is_some_and(|(own, given)| {
                    let is_per_instance = own.descendants().any(|name| matches!(name.text(), "each" | "count"));
                    !is_per_instance && pattern::same(own, given)
                })
            })
        };
        // A rival in a remote module was at odds with the resource before, and is no more so afterwards.
        let uses = flow::consumers(self.module, &self.address, &|_| false).seen(drop);
        let by_reference = uses.into_iter().map(|used| used.node).find(is_link).map(Node::top);
        by_reference.or_else(|| self.module.blocks("resource").filter(|other| other.label(0) == kind).find(spells_name))
    }

    /// The text of a resource that is tied to this one and holds `body`.
    fn companion(
        &self,
        address: &Address,
        repetition: &Repetition,
        link: &BTreeMap<String, String>,
        body: &str,
    ) -> String {
        let copied = |name: &str| block::named(self.resource, name).next().map(|item| item.text().to_owned());
        let head: Vec<_> = repetition.argument.clone().into_iter().chain(copied("provider")).collect();
        let own = format!("{}{}", self.address, repetition.index());
        let links = link.iter().map(|(argument, attribute)| format!("{argument} = {own}.{attribute}"));
        let links: Vec<_> = self.copy.iter().filter_map(|name| copied(name)).chain(links).collect();
        let starts_with_argument =
            body.split_once('=').is_some_and(|(name, _)| crate::syntax::is_identifier(name.trim()));
        let gap = if starts_with_argument { "\n" } else { "\n\n" };
        let body = [head.join("\n"), links.join("\n") + gap + body].join("\n\n");
        format!("resource \"{}\" \"{}\" {{\n{}\n}}", address.type_name, address.name, body.trim())
    }

    /// The resource, or the last of the companions that follow it, so that they stand in the order made.
    fn last_companion(&self) -> Node<'a> {
        let is_companion = |next: &Node<'a>| {
            next.name() == "resource"
                && next.label(1).starts_with(&self.address.name)
                && next.label(0).strip_prefix(&self.address.type_name).is_some_and(|rest| !rest.is_empty())
        };
        let following = std::iter::successors(self.resource.next_sibling(), |block| block.next_sibling());
        let near = following.take_while(|next| is_companion(next) || next.name() == "import");
        near.last().unwrap_or(self.resource)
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
    std::iter::once(wanted.to_owned())
        .chain((2..).map(|number| format!("{wanted}_{number}")))
        .find(|name| !is_used(name))
        .unwrap_or_default()
}

/// The text of `span` in the document of `within`, with some expressions swapped.
pub(super) fn substituted<'a>(within: Node<'a>, span: Span, swaps: Vec<(Node<'a>, Code)>) -> String {
    let edit = |(node, code): (Node<'a>, Code)| {
        Edit::replace(Span::new(node.span().start - span.start, node.span().end - span.start), code.fit(Slot::of(node)))
    };
    Patch::new(swaps.into_iter().filter(|(node, _)| span.covers(node.span())).map(edit).collect())
        .unwrap_or_default()
        .apply(span.of(within.document().text()))
}

/// The `ITERATOR.key` and `ITERATOR.value` of a dynamic block.
pub(super) fn iterator_uses(dynamic: Node<'_>) -> Result<Vec<Node<'_>>, Refusal> {
    let uses = dynamic.descendants().filter(|node| {
        matches!(reference::binder(*node), Some(Binder::Iterator(own)) if own == dynamic) && position(*node).is_value()
    });
    uses.map(|used| {
        used.next_step()
            .filter(|step| matches!(step.name(), "key" | "value"))
            .ok_or_else(|| reason!("the iterator is used as a whole at ", used))
    })
    .collect()
}

/// The comments that belong to a block but lie outside `inside`.
pub(super) fn outer_comments<'a>(block: Node<'a>, inside: &[Span]) -> Vec<&'a str> {
    let comments = block
        .document()
        .comments_in(edit::extent(block))
        .iter()
        .filter(|comment| !inside.iter().any(|span| span.covers(**comment)));
    comments.map(|comment| comment.of(block.document().text()).trim_end()).collect()
}

/// What a block holds. A dynamic block is taken to have one element.
fn contents(item: Node<'_>) -> Result<String, Refusal> {
    let Some(collection) = gate::collection(item) else { return inside(item, Vec::new()) };
    let read = |name: &str| match gate::only_element(collection) {
        Some(_) if name == "key" => Code::term("0"),
        Some(element) => Code::of(element),
        None => Code::term(format!("[for key, value in {} : {name}][0]", Code::of(collection).fit(Slot::ARGUMENT))),
    };
    inside(item, iterator_uses(item)?.into_iter().map(|used| (used, read(used.name()))).collect())
}

/// What a block holds, after its own comments, with some expressions swapped.
fn inside<'a>(item: Node<'a>, swaps: Vec<(Node<'a>, Code)>) -> Result<String, Refusal> {
    let body = block::container(item).ok_or("the dynamic block has no content")?;
    let inside = Span::new(body.span().start + 1, body.span().end - 1);
    Ok([outer_comments(item, &[inside]), vec![substituted(item, inside, swaps).trim()]].concat().join("\n"))
}
