//! Finds the places that a rule's `in`, `find` and `item` name.

use crate::codemod::rule::{Rule, Selector};
use crate::pattern::{self, Hole, Holes, Path, Pattern, Segment, Value};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::reference;
use crate::terraform::{Address, FileKind, Instance, Module, block, position};
use crate::verbs::{Site, Subject};

/// A site with the holes that `in` has bound. Those of `find` are bound when its turn comes.
#[derive(Clone)]
pub(super) struct Candidate<'a> {
    pub site: Site<'a>,
    pub holes: Holes<'a>,
}

/// A block, object or file that `in` leads to.
struct Selected<'a> {
    scope: Node<'a>,
    holes: Holes<'a>,
}

/// The candidates of a rule under `outer`. Where that is a module, they are those in `documents`.
pub(super) fn candidates<'a>(
    rule: &'a Rule,
    outer: &Site<'a>,
    holes: &Holes<'a>,
    documents: &[&'a Document],
) -> Vec<Candidate<'a>> {
    let module = outer.module;
    let start = if rule.starts_at_module { None } else { outer.scope };
    let selects_nothing = rule.scopes.is_empty() && matches!(rule.selector, Selector::Scope);
    if selects_nothing && (start.is_some() || rule.files == FileKind::Configuration) {
        return vec![Candidate { site: outer.clone(), holes: holes.clone() }];
    }
    let starts = match start {
        Some(scope) if scope == scope.top() && !rule.scopes.is_empty() => module.parts(scope),
        Some(scope) => vec![scope],
        None => documents.iter().map(|document| document.root()).collect(),
    };
    let mut found = Vec::new();
    for Selected { scope, holes } in scopes(rule, module, &starts, holes) {
        // A rule for Terraform's own files may reach the provider blocks of tests, and nothing else there.
        if rule.files == FileKind::Configuration
            && scope.top().name() != "provider"
            && FileKind::of_document(scope.document()) == FileKind::Test
        {
            continue;
        }
        let sites = match &rule.selector {
            // A block and its overrides are one site.
            Selector::Scope | Selector::Item(..) if start.is_none() && is_overriding(module, scope) => continue,
            Selector::Scope => vec![Site::of_scope(module, scope)],
            Selector::Item(path, side) => {
                let Ok(path) = path.fill(&holes) else { continue };
                let site = Site { module, scope: Some(scope), subject: Subject::Item(path, *side) };
                if site.place().is_none() {
                    continue;
                }
                vec![site]
            }
            Selector::Unused => {
                module.unused_in(scope.document()).into_iter().map(|item| Site::of_scope(module, item)).collect()
            }
            Selector::Spelling(spelling) => {
                let nodes = scope.descendants().filter(|node| spelling.is_old(*node));
                nodes.map(|node| site_of_match(rule, module, scope, node)).collect()
            }
            Selector::Find(patterns) => {
                let nodes = findable(rule, patterns, scope).filter(|node| bind(patterns, *node, &holes).is_some());
                nodes.map(|node| site_of_match(rule, module, scope, node)).collect()
            }
        };
        found.extend(sites.into_iter().map(|site| Candidate { site, holes: holes.clone() }));
    }
    found
}

/// The blocks of a document that a top-level rule's `in` leads to.
pub(super) fn blocks_in<'a>(
    rule: &'a Rule,
    module: Module<'a>,
    document: &'a Document,
    holes: &Holes<'a>,
) -> Vec<Node<'a>> {
    scopes(rule, module, &[document.root()], holes).into_iter().map(|selected| selected.scope).collect()
}

fn scopes<'a>(rule: &'a Rule, module: Module<'a>, starts: &[Node<'a>], holes: &Holes<'a>) -> Vec<Selected<'a>> {
    let mut scopes = Vec::new();
    for &start in starts {
        if rule.scopes.is_empty() {
            scopes.push(Selected { scope: start, holes: holes.clone() });
        }
        for path in &rule.scopes {
            match addressed(path, holes) {
                Some(address) if start.kind() == Kind::File => {
                    if let Some(scope) = module.locate(&address).filter(|found| start.contains(*found)) {
                        scopes.push(Selected { scope, holes: holes.clone() });
                    }
                }
                _ => descend(start, path.segments(), holes, &mut scopes),
            }
        }
    }
    if starts.len() > 1 && starts[0].kind() == Kind::Block {
        // These are a block and its overrides, and what those replace never reaches the provider.
        scopes.retain(|found| {
            let item = found.scope.ancestors().find(|item| item.parent_block() == Some(item.top()));
            !item.is_some_and(|item| module.is_overridden(item))
        });
    }
    if rule.scopes.len() > 1 || rule.scopes.iter().any(|path| path.segments().contains(&Segment::AnyDepth)) {
        scopes.sort_by_key(|found| (found.scope.document().path(), found.scope.index()));
        scopes.dedup_by_key(|found| found.scope);
    }
    scopes
}

fn is_overriding<'a>(module: Module<'a>, scope: Node<'a>) -> bool {
    scope == scope.top() && module.is_override(scope.document()) && module.parts(scope).first() != Some(&scope)
}

fn is_whole_configuration_file(rule: &Rule, scope: Node<'_>) -> bool {
    scope.kind() == Kind::File && rule.files == FileKind::Configuration
}

/// Expressions at any depth, and the items directly in `scope`. Without `in`, the items of any block.
fn findable<'a>(rule: &Rule, patterns: &[Pattern], scope: Node<'a>) -> Box<dyn Iterator<Item = Node<'a>> + 'a> {
    let in_any_block = is_whole_configuration_file(rule, scope);
    if !in_any_block && !patterns.iter().any(Pattern::is_expression) {
        return Box::new(block::items(scope));
    }
    Box::new(scope.descendants().filter(move |node| {
        if !node.kind().is_item() {
            node.kind().is_expression()
        } else if in_any_block {
            node.parent().is_some_and(|parent| parent.kind() != Kind::Object)
        } else {
            node.parent() == block::container(scope)
        }
    }))
}

fn site_of_match<'a>(rule: &Rule, module: Module<'a>, scope: Node<'a>, node: Node<'a>) -> Site<'a> {
    let scope = if node.kind().is_item() {
        block::holder(node).unwrap_or(scope)
    } else if is_whole_configuration_file(rule, scope) {
        node.top()
    } else {
        scope
    };
    Site { module, scope: Some(scope), subject: Subject::Match(node) }
}

/// The address in a path that is just one hole.
fn addressed(path: &Path, holes: &Holes<'_>) -> Option<Address> {
    let [Segment::Hole(hole)] = path.segments() else { return None };
    holes.get(hole).and_then(Value::text).map(Instance::block_of).and_then(Address::parse)
}

fn descend<'a>(scope: Node<'a>, path: &'a [Segment], holes: &Holes<'a>, found: &mut Vec<Selected<'a>>) {
    match path.split_first() {
        None => found.push(Selected { scope, holes: holes.clone() }),
        Some((Segment::AnyDepth, rest)) => {
            descend(scope, rest, holes, found);
            for inner in block::items(scope).flat_map(block::scopes) {
                descend(inner, path, holes, found);
            }
        }
        Some(_) => {
            for item in block::items(scope) {
                descend_into(item, path, holes, found);
                // A data source in a `check` is addressed like any other.
                if scope.kind() == Kind::File && item.name() == "check" {
                    for data in block::named(item, "data") {
                        descend_into(data, path, holes, found);
                    }
                }
            }
        }
    }
}

/// Goes on inside `item`, if its name and labels fit the start of `path`.
fn descend_into<'a>(item: Node<'a>, path: &'a [Segment], holes: &Holes<'a>, found: &mut Vec<Selected<'a>>) {
    let name = block::item_name(item);
    if matches!(path.first(), Some(Segment::Name(wanted)) if wanted != name) {
        return;
    }
    let label_count = if block::is_dynamic(item) { 0 } else { usize::MAX };
    let names = std::iter::once(name).chain(item.labels().take(label_count).map(Node::as_name));
    let mut holes = holes.clone();
    let mut used = 0;
    for (name, segment) in names.zip(path).take_while(|(_, segment)| **segment != Segment::AnyDepth) {
        if !segment.accepts(name, &mut holes) {
            return;
        }
        used += 1;
    }
    for inner in block::scopes(item) {
        descend(inner, &path[used..], &holes, found);
    }
}

/// The holes after the first of `patterns` that `node` matches.
pub(super) fn bind<'a>(patterns: &'a [Pattern], node: Node<'a>, holes: &Holes<'a>) -> Option<Holes<'a>> {
    for pattern in patterns.iter().filter(|pattern| is_same_sort(pattern, node)) {
        let mut holes = holes.clone();
        if pattern::matches(pattern.node(), node, &mut holes)
            && (!pattern.is_expression() || means_the_same(pattern, node))
        {
            return Some(holes);
        }
    }
    None
}

fn is_same_sort(pattern: &Pattern, node: Node<'_>) -> bool {
    let wanted = pattern.node();
    if !pattern.is_expression() {
        return node.kind() == wanted.kind();
    }
    // A match is the expression itself, not the parentheses around it. JSON has no other way to quote one.
    let asks_for_quotes = wanted.kind() == Kind::Template && wanted.wrapped().is_some();
    if asks_for_quotes {
        // Terragrunt fills in the `"${x}"` of generated code itself, and leaves a plain string.
        let is_terragrunts = node.document().heredoc().is_some() && node.wrapped().is_none();
        return node.stands_alone() && !node.document().is_json() && !is_terragrunts;
    }
    node.stands_alone() && node.wrapped().is_none()
}

/// Code that is spelled like the pattern may be something else:
///
/// ```hcl
/// type  = list(string)                  # no call of `list`
/// names = [for var in x : var.name]     # no variable
/// ```
fn means_the_same(pattern: &Pattern, node: Node<'_>) -> bool {
    let is_shadowed = |name: Node<'_>| {
        name.kind() == Kind::Variable && Hole::of(name).is_none() && reference::binder_at(node, name.text()).is_some()
    };
    position(node).names_present_things() && !pattern.node().descendants().any(is_shadowed)
}
