//! Works out the term of an expression.

use std::collections::BTreeMap;

use super::builtins;
use super::term::{Entries, Entry, Form, Mapping, Term};
use super::world::{Frame, World};
use crate::syntax::{Kind, Node};
use crate::terraform::block;
use crate::terraform::flow::Type;
use crate::terraform::reference::{self, Reference};

/// A place in one instance of a module, with the names that `count`, `for_each`, `for` and `dynamic` bind there.
#[derive(Clone)]
pub(super) struct Evaluator<'w, 'a> {
    pub world: &'w World<'a>,
    pub frame: &'w Frame<'a>,
    pub bound: Vec<(&'a str, Term)>,
}

pub(super) fn iterator(entry: &Entry) -> Term {
    Term::map([("key".to_owned(), entry.key.clone()), ("value".to_owned(), entry.value.clone())].into())
}

impl<'a> Evaluator<'_, 'a> {
    fn with(&self, names: impl IntoIterator<Item = (&'a str, Term)>) -> Self {
        let mut inner = self.clone();
        inner.bound.extend(names);
        inner
    }

    pub fn term(&self, node: Node<'a>) -> Term {
        self.world.within_limits(|| self.work_out(node.peeled()).unwrap_or_else(|| self.spelled(node.peeled())))
    }

    fn work_out(&self, node: Node<'a>) -> Option<Term> {
        let operand = |position| Some(self.term(node.child(position)?));
        Some(match node.kind() {
            Kind::Null => Term::null(),
            Kind::Bool => Term::bool(node.text() == "true"),
            Kind::Number => Term::number(node.text().parse().ok()?),
            Kind::String => Term::text(node.string()?),
            Kind::Template => Term::template(node.children().map(|part| self.part(part)).collect::<Option<Vec<_>>>()?),
            Kind::List => Term::list(node.children().map(|element| self.term(element)).collect()),
            Kind::Object => self.object(node),
            Kind::Not => {
                let inner = operand(0)?;
                inner.truth().map_or_else(|| Term::opaque(("not", &inner)), |truth| Term::bool(!truth))
            }
            Kind::Binary(operator) => builtins::binary(operator, &operand(0)?, &operand(1)?),
            Kind::Conditional => {
                let choice = node.as_conditional()?;
                let condition = self.term(choice.condition);
                match condition.truth() {
                    Some(true) => self.arm(choice.if_true, choice.if_false),
                    Some(false) => self.arm(choice.if_false, choice.if_true),
                    None => builtins::either(&condition, &self.term(choice.if_true), &self.term(choice.if_false)),
                }
            }
            Kind::Call { expands } => self.call(node, expands),
            Kind::For { keyed, grouped } => self.comprehension(node, keyed, grouped)?,
            kind if kind == Kind::Variable || kind.is_step() => self.traversal(node),
            _ => return None,
        })
    }

    /// The arms of a conditional get a type in common, so `true ? 1 : "auto"` is `"1"`.
    fn arm(&self, chosen: Node<'a>, other: Node<'a>) -> Term {
        let term = self.term(chosen);
        let is_text = || matches!(self.term(other).form(), Form::Text(_) | Form::Template(_));
        if matches!(term.form(), Form::Number(_) | Form::Bool(_)) && is_text() {
            return self.convert(term, &Type::String);
        }
        term
    }

    /// Code that is not worked out is known by its spelling, with the values of what it refers to.
    fn spelled(&self, node: Node<'a>) -> Term {
        let mut parts = Vec::new();
        let mut done = node.span().start;
        let text = |start, end| Term::text(node.document().text().get(start..end).unwrap_or_default());
        for child in node.children() {
            parts.push(text(done, child.span().start));
            parts.push(if child.kind().is_expression() { self.term(child) } else { self.spelled(child) });
            done = child.span().end;
        }
        parts.push(text(done, node.span().end));
        Term::opaque(parts)
    }

    fn part(&self, part: Node<'a>) -> Option<Term> {
        match part.kind() {
            Kind::Text => Some(Term::text(part.string()?)),
            Kind::Interpolation if !part.text().contains('~') => Some(self.term(part.child(0)?)),
            _ => None,
        }
    }

    fn object(&self, node: Node<'a>) -> Term {
        let mut entries = Vec::new();
        for entry in node.children().filter_map(Node::as_attribute) {
            let key = entry.key.string().map_or_else(|| self.term(entry.key), Term::text);
            entries.push(Entry { key, value: self.term(entry.value) });
        }
        map_of(&entries, false)
    }

    fn call(&self, node: Node<'a>, expands: bool) -> Term {
        let mut arguments: Vec<_> = node.arguments().map(|argument| self.term(argument)).collect();
        if expands && let Some(last) = arguments.pop() {
            let Some(rest) = last.elements() else { return Term::opaque((node.name(), arguments, last)) };
            arguments.extend_from_slice(rest);
        }
        builtins::call(node.name(), &arguments)
    }

    fn comprehension(&self, node: Node<'a>, keyed: bool, grouped: bool) -> Option<Term> {
        let names: Vec<_> = node.children().filter(|part| part.kind() == Kind::Name).map(Node::text).collect();
        let source = reference::collection(node)?;
        let value = node.as_for()?.value;
        let key = source.next_sibling().filter(|_| keyed);
        let collection = self.term(source);
        if collection.is_error() || collection.is_null() {
            return Some(Term::error());
        }
        let (entries, mut is_exact, over) = match collection.entries() {
            Entries::Exactly(entries) => (entries, true, None),
            Entries::AtMost(entries) => (entries, false, None),
            Entries::Unknown(Mapping { over, entry }) => (vec![entry], false, Some(over)),
        };
        let mut kept = Vec::new();
        let mut conditions = Vec::new();
        for entry in entries {
            let inner = self.with(names.iter().rev().copied().zip([entry.value, entry.key]));
            let condition = value.next_sibling().map_or(Term::bool(true), |condition| inner.term(condition));
            if condition.truth() != Some(false) {
                is_exact &= condition.truth().is_some();
                conditions.push(condition);
                kept.push(Entry { key: key.map_or(Term::null(), |key| inner.term(key)), value: inner.term(value) });
            }
        }
        let result = if keyed {
            map_of(&kept, grouped)
        } else {
            Term::list(kept.iter().map(|entry| entry.value.clone()).collect())
        };
        let how = ("for", &collection, &conditions, &result);
        Some(match (over, kept.pop()) {
            (Some(_), Some(_)) if grouped => Term::opaque(how),
            (Some(over), Some(mut entry)) => {
                if !keyed {
                    entry.key = Term::opaque(("position", how));
                }
                Term::unknown(Form::Mapped(Mapping { over, entry }), how)
            }
            _ if is_exact => result,
            _ => result.at_most(how),
        })
    }

    fn traversal(&self, node: Node<'a>) -> Term {
        let start = node.traversal_start();
        let mut steps: Vec<_> = node.chain().take_while(|step| *step != start).collect();
        steps.reverse();
        if start.kind() != Kind::Variable {
            return self.follow(self.term(start), &steps);
        }
        if let Some((_, term)) = self.bound.iter().rfind(|(name, _)| *name == start.text()) {
            return self.follow(term.clone(), &steps);
        }
        if let Some(used) = Reference::at(start)
            && let Some(position) = steps.iter().position(|step| *step == used.node)
        {
            return self.follow(self.world.value(self.frame, &used.address), &steps[position + 1..]);
        }
        let is_own_folder = start.text() == "path" && steps.first().is_some_and(|step| step.name() == "module");
        let folder = is_own_folder.then(|| self.frame.route.module.path());
        self.follow(Term::opaque((start.text(), folder)), &steps)
    }

    fn follow(&self, mut term: Term, steps: &[Node<'a>]) -> Term {
        for (position, step) in steps.iter().enumerate() {
            if step.kind().is_splat() {
                let rest = &steps[position + 1..];
                // A legacy splat ends at the first bracket.
                let is_inside = |later: &&Node<'a>| step.kind() == Kind::Splat || later.kind() != Kind::Index;
                let (inside, outside) = rest.split_at(rest.iter().take_while(is_inside).count());
                return self.follow(self.splat(&term, inside), outside);
            }
            let key = step.as_index().map_or_else(|| Term::text(step.name()), |index| self.term(index.key));
            term = match (term.form(), key.string()) {
                (Form::Call(frame), Some(name)) => self.world.output(*frame, &name),
                _ => term.member(&key),
            };
        }
        term
    }

    fn splat(&self, term: &Term, steps: &[Node<'a>]) -> Term {
        let each = |elements: &[Term]| Term::list(elements.iter().map(|one| self.follow(one.clone(), steps)).collect());
        match (term.form(), term.fullest().elements()) {
            (Form::AtMost(_), Some(elements)) => each(elements).at_most(("splat", term, each(elements))),
            (_, Some(elements)) => each(elements),
            (Form::Null, _) => Term::list(Vec::new()),
            (Form::Map(_) | Form::Text(_) | Form::Call(_), _) => each(std::slice::from_ref(term)),
            _ => Term::opaque(("splat", self.follow(Term::opaque(term), steps))),
        }
    }

    /// The arguments and nested blocks that reach the provider, without those that are null.
    pub fn body(&self, items: impl Iterator<Item = Node<'a>>) -> BTreeMap<String, Term> {
        let mut fields = BTreeMap::new();
        let mut blocks: BTreeMap<&str, Vec<Term>> = BTreeMap::new();
        for item in items {
            let name = block::item_name(item);
            match item.value() {
                Some(value) => drop(fields.insert(name.to_owned(), self.term(value))),
                None => blocks.entry(name).or_default().extend(self.nested(item)),
            }
        }
        blocks.retain(|_, blocks| !blocks.is_empty());
        fields.extend(blocks.into_iter().map(|(name, blocks)| (name.to_owned(), Term::list(blocks))));
        fields.retain(|_, value| !value.is_null() && !value.is_empty());
        // Terraform would reject the block, or else tfmod is mistaken. Either way it equals no other.
        for value in fields.values_mut().filter(|value| value.is_error()) {
            *value = self.world.unique();
        }
        fields
    }

    fn nested(&self, item: Node<'a>) -> Vec<Term> {
        let content = |inner: &Self| self.world.within_limits(|| Term::map(inner.body(block::items(item))));
        let Some(source) = block::dynamic_setting(item, "for_each").filter(|_| block::is_dynamic(item)) else {
            return vec![content(self)];
        };
        let collection = self.term(source);
        let each = |entry: &Entry| content(&self.with([(block::iterator(item), iterator(entry))]));
        match collection.entries() {
            Entries::Exactly(entries) => entries.iter().map(each).collect(),
            Entries::AtMost(entries) => vec![Term::opaque((&collection, entries.iter().map(each).collect::<Vec<_>>()))],
            Entries::Unknown(mapping) => vec![Term::opaque((&collection, each(&mapping.entry)))],
        }
    }

    /// A value as a variable of this type takes it.
    pub fn convert(&self, term: Term, wanted: &Type<'a>) -> Term {
        let each = |elements: &[Term], inner| elements.iter().map(|one| self.convert(one.clone(), inner)).collect();
        match (wanted, term.form()) {
            (Type::Any, _) | (_, Form::Null | Form::Error) => term,
            (Type::String, _) => term.string().map_or(term, Term::text),
            (Type::Number, _) => term.integer().map_or(term, Term::number),
            (Type::Bool, _) => term.truth().map_or(term, Term::bool),
            (_, Form::AtMost(inner)) => self.convert(inner.clone(), wanted).at_most(&term),
            (Type::Set(inner), Form::List(elements) | Form::Set(elements)) => Term::set(each(elements, inner)),
            (Type::Set(_), _) => builtins::to_set(&term),
            (Type::List(inner), _) => term.elements().map_or(term.clone(), |all| Term::list(each(all, inner))),
            (Type::Map(inner), Form::Map(entries)) => {
                Term::map(entries.iter().map(|(key, one)| (key.clone(), self.convert(one.clone(), inner))).collect())
            }
            (Type::Object(fields), Form::Map(entries)) => {
                let mut converted = BTreeMap::new();
                for field in fields {
                    let given = entries.get(field.entry.name()).filter(|value| !value.is_null()).cloned();
                    let value = given.or_else(|| field.default.map(|default| self.term(default)));
                    let value = self.convert(value.unwrap_or_else(Term::null), &field.value_type);
                    converted.insert(field.entry.name().to_owned(), value);
                }
                Term::map(converted)
            }
            _ => term,
        }
    }
}

fn map_of(entries: &[Entry], is_grouped: bool) -> Term {
    let mut groups: BTreeMap<String, Vec<Term>> = BTreeMap::new();
    for Entry { key, value } in entries {
        let Some(key) = key.string() else {
            return Term::opaque((
                is_grouped,
                entries.iter().map(|entry| (&entry.key, &entry.value)).collect::<Vec<_>>(),
            ));
        };
        groups.entry(key).or_default().push(value.clone());
    }
    let value =
        |mut group: Vec<Term>| if is_grouped { Term::list(group) } else { group.pop().unwrap_or_else(Term::null) };
    Term::map(groups.into_iter().map(|(key, group)| (key, value(group))).collect())
}
