//! `extract`: moves items into a companion resource of their own.

use super::work::{Edits, at};
use super::{Done, Site, Work};
use crate::pattern::{Filler, Pattern, Scope, evaluate};
use crate::syntax::{Code, Kind, Node, Precedence, Slot, edit};
use crate::terraform::readers::readers;
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::{Address, Category, Module, block};
use crate::text::{Edit, Patch, Span};

pub(crate) struct Extraction {
    pub item: String,
    /// The companion's type.
    pub into: String,
    /// The companion's arguments that read an attribute of the resource.
    pub link: Vec<(String, String)>,
    /// Arguments that both must have alike, besides `provider`.
    pub copy: Vec<String>,
    /// Whether the item is one block whose contents become the companion's own.
    pub unwraps: bool,
    /// When the companion is to exist.
    pub when: Option<Pattern>,
}

impl Extraction {
    pub(super) fn apply<'a>(&'a self, work: &mut Work<'a>, site: &Site<'a>, filler: &Filler<'_, 'a>) -> Done<Site<'a>> {
        let (module, (resource, address)) = (site.module, site.declaration()?);
        let items: Vec<_> = block::named(resource, &self.item).collect();
        let companion = self.check(module, resource, &address, &items)?;
        let gates = self.gate(&items, filler)?;
        if gates
            .iter()
            .any(|gate| work.view.fragment(&gate.text).is_some_and(|code| is_computed(module, code, &mut 100)))
        {
            work.doubt(format!(
                "whether `{}` is set is known before the apply, as `count` and `for_each` require",
                self.item
            ));
        }
        let (repeat, instance) = repetition(work, resource, gates)?;
        let copied = |name: &str| block::named(resource, name).next().map(|item| item.text().to_owned());
        let head: Vec<_> = repeat.into_iter().chain(copied("provider")).collect();
        let links =
            self.link.iter().map(|(argument, attribute)| format!("{argument} = {address}{instance}.{attribute}"));
        let links: Vec<_> = self.copy.iter().filter_map(|name| copied(name)).chain(links).collect();
        let moved = if self.unwraps {
            vec![contents(items[0])?]
        } else {
            items.iter().map(|item| edit::with_comments(*item).to_owned()).collect()
        };
        let gap = if items[0].kind() == Kind::Attribute && edit::extent(items[0]).start == items[0].span().start {
            "\n"
        } else {
            "\n\n"
        };
        let body = [head.join("\n"), links.join("\n") + gap + &moved.join("\n\n")].join("\n\n");
        let text = format!("resource \"{}\" \"{}\" {{\n{}\n}}", companion.kind, companion.name, body.trim());

        let mut edits = Edits::default();
        edits.add(resource, edit::cut(&items));
        edits.add(resource, [edit::add_after(last_companion(resource, &address), &text)]);
        work.claim(module, &companion);
        work.announce(module, &companion);
        work.apply(edits)?;
        module
            .declaration(&companion)
            .map(|block| Site::of_scope(module, block))
            .ok_or_else(|| "the new resource does not parse".to_owned())
    }

    /// The companion's address, if nothing stands in the way.
    fn check<'a>(
        &self,
        module: Module<'a>,
        resource: Node<'a>,
        address: &Address,
        items: &[Node<'a>],
    ) -> Done<Address> {
        let (name, companion) = (&self.item, Address::new(Category::Resource, &self.into, &address.name));
        let is_linked = |used: &Node<'a>| {
            used.top().name() == "resource"
                && used.top().label(0) == self.into
                && block::enclosing_argument(*used)
                    .is_some_and(|(argument, _)| self.link.iter().any(|(link, _)| link == argument.name()))
        };
        let reads = readers(module, resource, &[name]);
        let ignored = block::ignored_changes(resource, std::slice::from_ref(name)).first().map(|(entry, _)| *entry);
        let ignores_all = block::find(resource, &["lifecycle", "ignore_changes"])
            .into_iter()
            .find(|setting| setting.value().is_some_and(|value| value.text() == "all"));
        Err(if items.is_empty() || module.declarations(address).len() > 1 {
            format!("`{name}` is not set in just one block of `{address}`")
        } else if let Some(found) =
            module.references(address).into_iter().find(is_linked).or_else(|| module.declaration(&companion))
        {
            format!("there is an `{}` already, at {}; merge the two by hand", self.into, at(found.top()))
        } else if let Some(entry) = ignored.or(ignores_all) {
            format!("changes to `{name}` are ignored at {}, so the configuration may not be what is live", at(entry))
        } else if let Some(reader) = reads.direct.iter().chain(&reads.mixed).next() {
            format!("`{name}` is read at {}", at(*reader))
        } else if self.unwraps && (items.len() > 1 || items[0].kind() != Kind::Block) {
            format!("`{name}` is not one block")
        } else {
            return Ok(companion);
        })
    }

    /// The condition under which the companion exists, unless it always does.
    fn gate<'a>(&'a self, items: &[Node<'a>], filler: &Filler<'_, 'a>) -> Done<Option<Code>> {
        if let Some(when) =
            self.when.as_ref().filter(|when| filler.plain(evaluate(when.node(), filler)).truth() != Some(true))
        {
            return filler.code(when.node(), Slot::ARGUMENT).map(Some);
        }
        let collections: Option<Vec<_>> = items
            .iter()
            .map(|item| block::dynamic_setting(*item, "for_each").filter(|_| block::is_dynamic(*item)))
            .collect();
        let is_filled = |collection: &Node<'a>| {
            matches!(collection.peeled().kind(), Kind::List | Kind::Object) && collection.peeled().child(0).is_some()
        };
        let Some(collections) = collections.filter(|all| !all.iter().any(is_filled)) else { return Ok(None) };
        let length = |collection: Node<'a>| Code {
            text: format!("length({}) > 0", Code::of(collection).fit(Slot::ARGUMENT)),
            precedence: Precedence::Comparison,
        };
        let tests = collections
            .into_iter()
            .map(|collection| optional(collection).map_or_else(|| length(collection), |(condition, _)| condition));
        Ok(tests.reduce(|one, other| Code {
            text: format!("{} || {}", operand(one, Precedence::Or), operand(other, Precedence::Or)),
            precedence: Precedence::Or,
        }))
    }
}

fn operand(code: Code, least: Precedence) -> String {
    if code.precedence < least { code.fit(Slot::OPERAND) } else { code.fit(Slot::VALUE) }
}

/// The condition and the element of `CONDITION ? [ELEMENT] : []`, either way round.
fn optional(collection: Node<'_>) -> Option<(Code, Node<'_>)> {
    let [condition, yes, no] = collection.peeled().children().collect::<Vec<_>>()[..] else { return None };
    let size = |arm: Node<'_>| {
        (arm.kind() == Kind::List && collection.peeled().kind() == Kind::Conditional).then(|| arm.children().count())
    };
    match (size(yes)?, size(no)?) {
        (1, 0) => Some((Code::of(condition), yes.child(0)?)),
        (0, 1) => Some((
            Code { text: format!("!{}", Code::of(condition).fit(Slot::OPERAND)), precedence: Precedence::Unary },
            no.child(0)?,
        )),
        _ => None,
    }
}

/// Whether code depends on something that only an apply may settle.
fn is_computed<'a>(module: Module<'a>, code: Node<'a>, fuel: &mut usize) -> bool {
    Reference::within(code).any(|Reference { address, .. }| {
        *fuel = fuel.saturating_sub(1);
        match address.category {
            Category::Local => {
                *fuel == 0 || module.local(&address.name).is_none_or(|value| is_computed(module, value, fuel))
            }
            Category::Variable => {
                *fuel == 0
                    || module.callers().iter().any(|call| {
                        call.argument(&address.name).is_some_and(|value| is_computed(call.caller, value, fuel))
                    })
            }
            _ => true,
        }
    })
}

/// The companion's `count` or `for_each`, and the index by which it names its own instance of the resource.
fn repetition<'a>(work: &Work<'a>, resource: Node<'a>, gate: Option<Code>) -> Done<(Option<String>, &'static str)> {
    let parsed = gate.clone().and_then(|gate| work.view.fragment(&gate.fit(Slot::VALUE)));
    Ok(match (block::attribute(resource, "count"), block::attribute(resource, "for_each"), gate.zip(parsed)) {
        (Some(count), _, None) => (Some(format!("count = {}", count.text())), "[count.index]"),
        (Some(_), _, Some((_, gate))) if !reference::uses_of(gate, "count", "index").is_empty() => {
            return Err("whether the setting is there depends on `count.index`".to_owned());
        }
        (Some(count), _, Some((gate, _))) => (
            Some(format!(
                "count = {} ? {} : 0",
                operand(gate, Precedence::Or),
                operand(Code::of(count), Precedence::Or)
            )),
            "[count.index]",
        ),
        (_, Some(each), None) => (Some(format!("for_each = {}", each.text())), "[each.key]"),
        (_, Some(each), Some((_, gate))) => {
            let (key, value) = (fresh_name("key", &[gate]), fresh_name("value", &[gate]));
            let renamed = [("key", &key), ("value", &value)].into_iter().flat_map(|(member, name)| {
                reference::uses_of(gate, "each", member).into_iter().map(move |used| (used, Code::term(name)))
            });
            let condition = substituted(gate, gate.span(), renamed.collect());
            (
                Some(format!(
                    "for_each = {{ for {key}, {value} in {} : {key} => {value} if {condition} }}",
                    Code::of(each).fit(Slot::ARGUMENT)
                )),
                "[each.key]",
            )
        }
        (None, None, gate) => (gate.map(|(gate, _)| format!("count = {} ? 1 : 0", operand(gate, Precedence::Or))), ""),
    })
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
pub(super) fn iterator_uses(dynamic: Node<'_>) -> Done<Vec<Node<'_>>> {
    let uses = dynamic.descendants().filter(|node| {
        matches!(reference::binder(*node), Some(Binder::Iterator(own)) if own == dynamic)
            && reference::usage(*node) == reference::Usage::Values
    });
    uses.map(|used| {
        used.next_step()
            .filter(|step| matches!(step.name(), "key" | "value"))
            .ok_or_else(|| format!("the iterator is used as a whole at {}", at(used)))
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

/// What a block holds, after its own comments. A dynamic block is taken to have one element.
fn contents(item: Node<'_>) -> Done<String> {
    let body = block::container(item).ok_or("the dynamic block has no content")?;
    let inside = Span::new(body.span().start + 1, body.span().end - 1);
    let mut swaps = Vec::new();
    if let Some(collection) = block::dynamic_setting(item, "for_each").filter(|_| block::is_dynamic(item)) {
        let only = optional(collection).map(|(_, element)| element).or_else(|| {
            collection.child(0).filter(|first| collection.kind() == Kind::List && first.next_sibling().is_none())
        });
        for used in iterator_uses(item)? {
            let name = used.name();
            let general =
                Code::term(format!("[for key, value in {} : {name}][0]", Code::of(collection).fit(Slot::ARGUMENT)));
            swaps.push((
                used,
                only.map_or(general, |element| if name == "key" { Code::term("0") } else { Code::of(element) }),
            ));
        }
    }
    Ok([outer_comments(item, &[inside]), vec![substituted(item, inside, swaps).trim()]].concat().join("\n"))
}

/// The resource, or the last of the companions that follow it, so that they stand in the order made.
fn last_companion<'a>(resource: Node<'a>, address: &Address) -> Node<'a> {
    let is_companion = |next: &Node<'a>| {
        next.name() == "resource" && next.label(1) == address.name && next.label(0).starts_with(&address.kind)
    };
    std::iter::successors(Some(resource), |block| block.next_sibling().filter(is_companion)).last().unwrap_or(resource)
}
