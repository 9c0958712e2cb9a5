//! Evaluates conditions at a site.

use std::cell::RefCell;

use super::Codemod;
use super::functions::Shape;
use crate::pattern::{self, Filler, Hole, Holes, Pattern, Scope, Value, evaluate};
use crate::syntax::{Kind, Node, Slot, edit};
use crate::terraform::history::{Former, History};
use crate::terraform::origin::{Origin, trace};
use crate::terraform::source::{self, Location};
use crate::terraform::{Address, Constraint, Module, Range, Version, View, block, dependency, is_empty_provider};
use crate::text;
use crate::verbs::{Side, Site, bump, repoint};

/// What is known of a run before any module is looked at.
pub(crate) struct RunContext<'c, 'a> {
    pub holes: &'c Holes<'a>,
    pub has_earlier: bool,
}

impl<'a> Scope<'a> for RunContext<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        Hole::of(node).map_or_else(
            || (node.function() == Some("since")).then_some(Value::Bool(self.has_earlier)),
            |hole| self.holes.get(hole.name()).cloned(),
        )
    }
}

pub(crate) struct Context<'c, 'a> {
    codemod: &'a Codemod,
    site: &'c Site<'a>,
    holes: &'c Holes<'a>,
    lets: &'a [(String, Pattern)],
    evaluated: RefCell<Holes<'a>>,
    earlier: Option<&'a View<'a>>,
}

impl<'a> Scope<'a> for Context<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        match Hole::of(node) {
            Some(hole) => self.hole(hole.name()),
            None => node.function().map(|name| self.call(name, node).unwrap_or(Value::Unknown)),
        }
    }

    fn resolve(&self, code: Node<'a>) -> Value<'a> {
        self.site.module.constant(code)
    }

    fn is_never_null(&self, code: Node<'a>) -> bool {
        self.site.module.is_never_null(code)
    }
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn new(
        codemod: &'a Codemod,
        site: &'c Site<'a>,
        holes: &'c Holes<'a>,
        lets: &'a [(String, Pattern)],
        earlier: Option<&'a View<'a>>,
    ) -> Self {
        Self { codemod, site, holes, lets, evaluated: RefCell::default(), earlier }
    }

    pub fn value(&self, expression: &'a Pattern) -> Value<'a> {
        self.plain(evaluate(expression.node(), self))
    }

    /// The holes with every `let` evaluated, so that they go on describing the site as it was.
    pub fn into_holes(self) -> Holes<'a> {
        let mut holes = self.holes.clone();
        for (name, _) in self.lets {
            holes.bind(name, self.hole(name).unwrap_or(Value::Unknown));
        }
        holes
    }

    fn hole(&self, name: &str) -> Option<Value<'a>> {
        let Some((name, expression)) = self.lets.iter().find(|(own, _)| own == name) else {
            return self.holes.get(name).cloned();
        };
        let known = self.evaluated.borrow().get(name).cloned();
        let value = known.unwrap_or_else(|| evaluate(expression.node(), self));
        self.evaluated.borrow_mut().bind(name, value.clone());
        Some(value)
    }

    /// The holes of code that is not evaluated, lets included.
    fn holes_in(&self, code: Node<'a>) -> Holes<'a> {
        let mut holes = Holes::default();
        for name in code.descendants().filter_map(Hole::of).map(Hole::name) {
            self.hole(name).into_iter().for_each(|value| holes.bind(name, value));
        }
        holes
    }

    /// `None` is unknown.
    fn call(&self, function: &str, call: Node<'a>) -> Option<Value<'a>> {
        let code = |position: usize| call.child(position + 1);
        let raw = |position| code(position).map_or(Value::Null, |argument| evaluate(argument, self));
        let data = |position| self.plain(raw(position));
        let text = |position| data(position).interpolated();
        let regex = |position| self.codemod.regexes.get(&text(position)?);
        Some(match function {
            "surely" => Value::Bool(data(0).truth() == Some(true)),
            "literal" => Value::Bool(raw(0).node().map_or_else(|| raw(0), pattern::literal).code().is_some()),
            "length" => match data(0) {
                Value::List(elements) => Value::Number(elements.iter().fold(0.0, |count, _| count + 1.0)),
                Value::Map(entries) => Value::Number(entries.iter().fold(0.0, |count, _| count + 1.0)),
                _ => return None,
            },
            "contains" => {
                let (list, wanted) = (Some(data(0)).filter(|list| !matches!(list, Value::Unknown))?, raw(1));
                any(list.elements().iter().map(|element| pattern::equal(element, &wanted, self))).into()
            }
            "other_than" => {
                let differs = |element: &&Value<'a>| pattern::equal(element, &raw(1), self) == Some(false);
                Value::List(data(0).elements().iter().filter(differs).cloned().collect())
            }
            "matches" if matches!(data(0), Value::Null) => Value::Bool(false),
            "matches" => Value::Bool(regex(1)?.is_match(&text(0)?)),
            "replace" => Value::Text(regex(1)?.replace_all(&text(0)?, text(2)?).into_owned()),
            "like" => Value::Bool(
                raw(0)
                    .node()
                    .zip(code(1))
                    .is_some_and(|(found, shape)| pattern::matches(shape, found, &mut self.holes_in(shape))),
            ),
            "refers_to" => {
                let (module, address) = (self.site.module, Address::parse(&text(1)?)?);
                Value::Bool(raw(0).node().is_some_and(|value| dependency::refers_to(module, value, &address)))
            }
            "any_origin" => Value::Bool(self.origins(&raw(0), &text(1)?)?.contains(&Some(true))),
            "all_origins" => any(self.origins(&raw(0), &text(1)?)?.into_iter().map(|fits| fits.map(|fits| !fits)))
                .map(|other| !other)
                .into(),
            "shell" => Value::Text(shlex::try_quote(&text(0)?).ok()?.into_owned()),
            "is_text" => Value::Bool(
                raw(0).node().map_or_else(|| raw(0).text().is_some(), |code| self.site.module.is_text(code)),
            ),
            "package" => Value::Text(Location::of(&text(0)?).package),
            "ref" => text(0).map(|source| {
                source::revision(&source).map_or(Value::Null, |span| Value::Text(span.of(&source).to_owned()))
            })?,
            "with_ref" => {
                let mut source = text(0)?;
                let span = source::revision(&source)?;
                source.replace_range(span.start..span.end, &text(1)?);
                Value::Text(source)
            }
            "older" => Value::Bool(
                Version::parse(&text(0).filter(|text| !source::is_commit(text))?)? < Version::parse(&text(1)?)?,
            ),
            "declared" | "resembles" => {
                let spelled = Filler { holes: &self.holes_in(code(0)?), is_never_null: &|_| false }
                    .expression(code(0)?, Slot::VALUE)
                    .ok();
                Value::Bool(
                    spelled
                        .and_then(|text| Address::parse(&text))
                        .is_some_and(|address| self.is_declared(&address, function == "resembles")),
                )
            }
            "version" => self.site.module.admitted(&text(0)?).satisfies(&Constraint::parse(&text(1)?)?.range()).into(),
            "locked" => Value::Bool(is_locked(self.site.module, &text(0)?, &Constraint::parse(&text(1)?)?.range())),
            "root" => Value::Bool(self.site.module.is_root()),
            "folder" => Value::Text(self.site.module.shown().to_owned()),
            "since" => Value::Bool(self.earlier.is_some()),
            "stranded" => {
                let pair = |(provider, resource)| {
                    Value::Map(vec![
                        ("provider".to_owned(), Value::Text(provider)),
                        ("resource".to_owned(), Value::Text(resource)),
                    ])
                };
                let mut stranded = self.history().map(History::stranded).unwrap_or_default();
                stranded.sort();
                stranded.dedup_by(|next, first| next.0 == first.0);
                Value::List(stranded.into_iter().map(pair).collect())
            }
            _ => self.about_block(function, self.site.scope?, &data(0), &data(1))?,
        })
    }

    fn about_block(&self, function: &str, scope: Node<'a>, first: &Value<'a>, second: &Value<'a>) -> Option<Value<'a>> {
        let (module, top) =
            (self.site.module, scope.ancestors().find(|node| Address::of(*node).is_some()).unwrap_or(scope.top()));
        let path = || Some(first.text()?.split('.').map(str::to_owned).collect::<Vec<_>>());
        Some(match function {
            "has" => Value::Bool(!items(module, scope, &path()?)?.is_empty()),
            "is_dynamic" => Value::Bool(module.find(scope, &path()?).into_iter().any(block::is_dynamic)),
            "json" => Value::Bool(scope.document().is_json()),
            "commented" => Value::Bool(
                module
                    .find(scope, &path()?)
                    .into_iter()
                    .any(|item| !item.document().comments_in(edit::extent(item)).is_empty()),
            ),
            "ignores" => {
                let (path, settings) = (path()?, module.find(top, &["lifecycle", "ignore_changes"]));
                let ignores_all = settings
                    .iter()
                    .filter_map(|setting| setting.value())
                    .any(|value| matches!(value.text(), "all" | "\"all\"" | "[\"*\"]"));
                Value::Bool(
                    ignores_all
                        || module.parts(top).into_iter().any(|part| !block::ignored_changes(part, &path).is_empty()),
                )
            }
            "used_outside_by" => {
                Value::Bool(uses_by(module, Address::of(top)?, first, second).iter().any(|(user, _)| *user != module))
            }
            "uses" => {
                let is_wanted =
                    |block: &Node<'a>| first.elements().iter().any(|kind| kind.text() == Some(block.label(0)));
                let is_direct = |(source, block): (Module<'a>, Node<'a>)| {
                    Address::of(block).is_some_and(|address| {
                        dependency::downstream(source, address, &|_| false).iter().any(|(_, used)| used.top() == top)
                    })
                };
                Value::Bool(
                    dependency::upstream(module, top).into_iter().filter(|(_, block)| is_wanted(block)).any(is_direct),
                )
            }
            "attr" => attribute(module, scope, &path()?)?,
            "read" => {
                let readers = Site::uses(module, scope, &path()?, Side::Reads).readers;
                Value::Bool(
                    !(readers.direct.is_empty()
                        && readers.mixed.is_empty()
                        && readers.escapes.is_empty()
                        && readers.exports.is_empty()),
                )
            }
            "address" => Value::Name(Address::of(top)?.to_string()),
            "type" => Value::Name(Address::of(top)?.kind),
            "name" => Value::Name(Address::of(top)?.name),
            "configuration" => Value::Name(module.provider_of(top).or_else(|| Address::of(top))?.reference()),
            "provider" => {
                Value::Text(module.provider_source(&module.provider_of(top).or_else(|| Address::of(top))?.kind))
            }
            "configures" => {
                let provider = Address::of(top)?;
                let is_filled =
                    provider.name.is_empty() || module.callers().iter().any(|call| call.passed(&provider).is_some());
                Value::Bool(!is_empty_provider(top) || !is_filled)
            }
            "used_by" => Value::Bool(!uses_by(module, Address::of(top)?, first, second).is_empty()),
            "always_used_by" => {
                let is_optional = |node: Node<'a>| {
                    node.kind() == Kind::Conditional || block::is_dynamic(node) || module.is_repeated(node)
                };
                let is_certain =
                    |(user, used): (Module<'a>, Node<'a>)| user == module && !used.ancestors().any(is_optional);
                Value::Bool(
                    !module.is_repeated(top)
                        && uses_by(module, Address::of(top)?, first, second).into_iter().any(is_certain),
                )
            }
            "any_dependency" => {
                let path = path()?;
                let has_value = |(module, block): (Module<'a>, Node<'a>)| {
                    attribute(module, block, &path)
                        .is_some_and(|value| pattern::equal(&value, second, &pattern::Nothing) == Some(true))
                };
                Value::Bool(dependency::upstream(module, top).into_iter().any(has_value))
            }
            "settings" => {
                let name = first.text()?;
                let mut values: Vec<_> = module
                    .routes()?
                    .iter()
                    .map(|route| {
                        route.setting(top, name).and_then(|(place, value)| place.constant(value).interpolated())
                    })
                    .collect();
                values.sort();
                values.dedup();
                Value::List(values.into_iter().map(Value::from).collect())
            }
            "sole_difference" => repoint::sole_difference(module, top, first.text()?).unwrap_or(Value::Null),
            "comes_from" => Value::Bool(
                bump::Source::of(module, scope)
                    .is_some_and(|source| first.text().is_some_and(|wanted| source.is_from(wanted))),
            ),
            "behind" => Value::Bool(bump::is_behind(module, scope, first.text()?)),
            "drift" => {
                let drift = self
                    .history()
                    .and_then(|history| history.drift(history.predecessor(&Address::of(top)?)?, top, first.text()?));
                drift.map_or(Value::Null, |(was, now)| {
                    Value::Map(vec![("was".to_owned(), Value::Text(was)), ("now".to_owned(), Value::Text(now))])
                })
            }
            "formerly" => match self
                .history()
                .map_or(Former::Nothing, |history| history.former(top, first.text().unwrap_or_default()))
            {
                Former::Nothing => Value::Null,
                Former::One(address) => Value::Name(address.reference()),
                Former::Ambiguous => return None,
            },
            _ => return None,
        })
    }

    fn history(&self) -> Option<History<'a>> {
        let earlier = self.earlier?;
        Some(History {
            now: self.site.module,
            then: earlier.module(earlier.repository().folder_at(self.site.module.path())?),
        })
    }

    /// With `is_misspelt`, whether something that the same file does not also set has nearly this name.
    fn is_declared(&self, address: &Address, is_misspelt: bool) -> bool {
        let module = self.site.module;
        if !is_misspelt {
            // Terragrunt generates files from text.
            let header = format!("variable \"{}\"", address.name);
            let is_generated = || {
                module
                    .units()
                    .iter()
                    .flat_map(|unit| unit.documents())
                    .any(|file| file.text().replace('\\', "").contains(&header))
            };
            return module.declaration(address).is_some() || is_generated();
        }
        let is_set_too = |name: &str| {
            self.site.scope.is_some_and(|file| file.kind() == Kind::File && block::named(file, name).next().is_some())
        };
        let plain = |name: &str| name.to_lowercase().replace('-', "_");
        let others = module
            .declared()
            .map(|(other, _)| other)
            .filter(|other| other.category == address.category && other != address && !is_set_too(&other.name));
        text::nearest(&plain(&address.name), others.map(|other| plain(&other.name))).is_some()
    }

    /// For each origin of a value, whether it has the shape. One that is out of sight is unknown.
    fn origins(&self, value: &Value<'a>, shape: &str) -> Option<Vec<Option<bool>>> {
        let has_names = |shape: &Shape, names: &[String]| match shape {
            Shape::Reference(path) => {
                path.segments().len() == names.len()
                    && path
                        .segments()
                        .iter()
                        .zip(names)
                        .all(|(segment, name)| segment.accepts(name, &mut Holes::default()))
            }
            Shape::Text(_) => false,
        };
        let (wanted, all) = (self.codemod.shapes.get(shape)?, &self.codemod.shapes);
        let fits = |origin: Origin| match origin {
            Origin::Text(text) => {
                Some(wanted.iter().any(|shape| matches!(shape, Shape::Text(regex) if regex.is_match(&text))))
            }
            Origin::Reference(names) => Some(wanted.iter().any(|shape| has_names(shape, &names))),
            Origin::OutOfSight => None,
        };
        let traced = |element: &Value<'a>| match element {
            Value::Code(code) => {
                trace(self.site.module, *code, &|names| all.values().flatten().any(|shape| has_names(shape, names)))
            }
            other => vec![other.interpolated().map_or(Origin::OutOfSight, Origin::Text)],
        };
        Some(value.elements().iter().flat_map(traced).map(fits).collect())
    }
}

fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers
        .fold(Some(false), |all, next| if all == Some(true) || next == Some(true) { Some(true) } else { all.and(next) })
}

/// The items at a path, unless a computed value on the way hides them.
fn items<'a>(module: Module<'a>, scope: Node<'a>, path: &[String]) -> Option<Vec<Node<'a>>> {
    let found = module.find(scope, path);
    let is_computed = |item: Node<'a>| {
        item.value().is_some_and(|value| !matches!(value.peeled().kind(), Kind::Object | Kind::List | Kind::Null))
    };
    (!found.is_empty() || !(1..path.len()).flat_map(|length| module.find(scope, &path[..length])).any(is_computed))
        .then_some(found)
}

fn attribute<'a>(module: Module<'a>, scope: Node<'a>, path: &[String]) -> Option<Value<'a>> {
    let found = items(module, scope, path)?;
    let Some(&last) = found.last() else { return Some(Value::Null) };
    let is_repeated = found.iter().filter(|item| item.document().path() == last.document().path()).count() > 1;
    let in_dynamic = last.ancestors().any(|outer| block::is_dynamic(outer) && outer != scope && scope.contains(outer));
    last.value().filter(|_| !is_repeated && !in_dynamic).map(Value::Code)
}

/// Whether every root has a lock file, with a version in `wanted`.
fn is_locked(module: Module<'_>, provider: &str, wanted: &Range) -> bool {
    let roots = module.roots();
    !roots.is_empty()
        && roots.iter().all(|root| {
            root.locked(provider)
                .is_some_and(|locked| locked.and(&root.admitted(provider)).satisfies(wanted) == Some(true))
        })
}

/// Each of `users` is a type, and then any names that the path of the argument must have.
fn uses_by<'a>(
    module: Module<'a>,
    address: Address,
    users: &Value<'_>,
    through: &Value<'_>,
) -> Vec<(Module<'a>, Node<'a>)> {
    let is_wanted = |used: Node<'_>, wanted: &str| {
        let mut names = wanted.split('.');
        let path = block::enclosing_argument(used).map(|(argument, _)| block::path_of(argument)).unwrap_or_default();
        // What a resource iterates over may reach any of its arguments.
        names.next() == Some(used.top().label(0))
            && (path == ["for_each"] || names.all(|name| path.iter().any(|step| step == name)))
    };
    let is_among = |used: Node<'_>, list: &Value<'_>| {
        list.elements().iter().filter_map(Value::text).any(|wanted| is_wanted(used, wanted))
    };
    let mut uses = dependency::downstream(module, address, &|used| is_among(used, through));
    uses.retain(|(_, used)| is_among(*used, users));
    uses
}
