//! Finds the places that a rule's `in`, `find` and `item` name.

use crate::codemod::rule::{Rule, Selector};
use crate::pattern::{self, Hole, Holes, Path, Pattern, Segment, Value};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::reference::{self, Usage};
use crate::terraform::{Address, Role, block};
use crate::verbs::{Site, Subject};

/// A site with the holes that `in` has bound. Those of `find` are bound when its turn comes.
pub(super) type Candidate<'a> = (Site<'a>, Holes<'a>);

/// The candidates of a rule under `outer`. Where that is a module, they are those in `documents`.
pub(super) fn candidates<'a>(
    rule: &'a Rule,
    outer: &Site<'a>,
    holes: &Holes<'a>,
    documents: &[&'a Document],
) -> Vec<Candidate<'a>> {
    let module = outer.module;
    let start = outer.scope.filter(|_| !rule.starts_at_module);
    if rule.scopes.is_empty()
        && matches!(rule.selector, Selector::Scope)
        && (start.is_some() || rule.files == Role::Configuration)
    {
        return vec![(outer.clone(), holes.clone())];
    }
    let starts = start.map_or_else(|| documents.iter().map(|document| document.root()).collect(), |scope| vec![scope]);
    let mut scopes = Vec::new();
    for start in starts {
        if rule.scopes.is_empty() {
            scopes.push((start, holes.clone()));
        }
        for path in &rule.scopes {
            match addressed(path, holes).filter(|_| start.kind() == Kind::File) {
                Some(address) => scopes.extend(
                    module.locate(&address).filter(|found| start.contains(*found)).map(|found| (found, holes.clone())),
                ),
                None => descend(start, path.segments(), holes, &mut scopes),
            }
        }
    }
    if rule.scopes.len() > 1 || rule.scopes.iter().any(|path| path.segments().contains(&Segment::AnyDepth)) {
        scopes.sort_by_key(|(scope, _)| (scope.document().path(), scope.index()));
        scopes.dedup_by_key(|(scope, _)| *scope);
    }
    let mut found = Vec::new();
    for (scope, holes) in scopes {
        // A block and its overrides are one site.
        let is_override = || {
            scope == scope.top()
                && start.is_none()
                && module.is_override(scope.document())
                && module.parts(scope).first() != Some(&scope)
        };
        let matched = |node: Node<'a>| {
            let holder = if node.kind().is_item() {
                block::holder(node)
            } else {
                Some(node.top()).filter(|_| scope.kind() == Kind::File && rule.files == Role::Configuration)
            };
            (Site { module, scope: holder.or(Some(scope)), subject: Subject::Match(node) }, holes.clone())
        };
        match &rule.selector {
            Selector::Scope | Selector::Item(..) if is_override() => {}
            Selector::Scope => found.push((Site::of_scope(module, scope), holes)),
            Selector::Item(path, side) => {
                let site = path.fill(&holes).ok().map(|path| Site {
                    module,
                    scope: Some(scope),
                    subject: Subject::Item(path, *side),
                });
                found.extend(site.filter(|site| site.place().is_some()).map(|site| (site, holes)));
            }
            Selector::Spelling(spelling) => {
                found.extend(scope.descendants().filter(|node| spelling.is_old(*node)).map(matched))
            }
            Selector::Find(patterns) => {
                let in_any_block = scope.kind() == Kind::File && rule.files == Role::Configuration;
                let is_reached = |node: &Node<'a>| match node.parent().filter(|_| node.kind().is_item()) {
                    Some(parent) if in_any_block => parent.kind() != Kind::Object,
                    Some(parent) => Some(parent) == block::container(scope),
                    None => node.kind().is_expression(),
                };
                let nodes: Vec<_> = if in_any_block || patterns.iter().any(Pattern::is_expression) {
                    scope.descendants().collect()
                } else {
                    block::items(scope).collect()
                };
                found.extend(
                    nodes
                        .into_iter()
                        .filter(|node| is_reached(node) && bind(patterns, *node, &holes).is_some())
                        .map(matched),
                );
            }
        }
    }
    found
}

/// The address in a path that is just one hole.
fn addressed(path: &Path, holes: &Holes<'_>) -> Option<Address> {
    let [Segment::Hole(hole)] = path.segments() else { return None };
    holes.get(hole).and_then(Value::text).and_then(Address::parse)
}

fn descend<'a>(scope: Node<'a>, path: &'a [Segment], holes: &Holes<'a>, found: &mut Vec<(Node<'a>, Holes<'a>)>) {
    let Some((first, rest)) = path.split_first() else { return found.push((scope, holes.clone())) };
    if *first == Segment::AnyDepth {
        descend(scope, rest, holes, found);
        return block::items(scope).flat_map(block::scopes).for_each(|inner| descend(inner, path, holes, found));
    }
    let in_checks = |item: Node<'a>| {
        block::named(item, "data").filter(move |_| item.name() == "check" && scope.kind() == Kind::File)
    };
    for item in block::items(scope).flat_map(|item| std::iter::once(item).chain(in_checks(item))) {
        if matches!(first, Segment::Name(name) if name != block::item_name(item)) {
            continue;
        }
        let labels = item.labels().filter(|_| !block::is_dynamic(item)).map(Node::as_name);
        let (mut holes, mut used) = (holes.clone(), 0);
        let names = std::iter::once(block::item_name(item)).chain(labels);
        let segments = path.iter().take_while(|segment| **segment != Segment::AnyDepth).inspect(|_| used += 1);
        if names.zip(segments).all(|(name, segment)| segment.accepts(name, &mut holes)) {
            block::scopes(item).into_iter().for_each(|inner| descend(inner, &path[used..], &holes, found));
        }
    }
}

/// The holes after the first of `patterns` that `node` matches.
pub(super) fn bind<'a>(patterns: &'a [Pattern], node: Node<'a>, holes: &Holes<'a>) -> Option<Holes<'a>> {
    patterns.iter().find_map(|pattern| {
        let wanted = pattern.node();
        let asks_for_quotes = wanted.kind() == Kind::Template && wanted.wrapped().is_some();
        let is_alike = if pattern.is_expression() {
            // A match is the expression itself, not the parentheses around it. JSON has no other way to quote one.
            node.stands_alone() && if asks_for_quotes { !node.document().is_json() } else { node.wrapped().is_none() }
        } else {
            node.kind() == wanted.kind()
        };
        let mut holes = is_alike.then(|| holes.clone())?;
        let is_shadowed = |name: Node<'a>| {
            name.kind() == Kind::Variable
                && Hole::of(name).is_none()
                && reference::binder_at(node, name.text()).is_some()
        };
        let is_code = || {
            !pattern.is_expression()
                || (!matches!(reference::usage(node), Usage::Keywords | Usage::History)
                    && !wanted.descendants().any(is_shadowed))
        };
        (pattern::matches(wanted, node, &mut holes) && is_code()).then_some(holes)
    })
}
