//! Works out the keys of the instances, and the `for_each` that gives them.

use std::collections::BTreeSet;

use crate::pattern::{self, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Node, Slot};
use crate::terraform::flow::{self, Mark, Marked};
use crate::terraform::{Address, Environment, Module, UsageKind, reference, usages};
use crate::verbs::FixBuilder;

/// Calls nest less deeply than this, unless they form a cycle.
const MAX_CALLS: usize = 8;

/// How the instances are keyed.
pub(super) struct Keys<'a> {
    /// In the order of the old indexes.
    pub keys: Vec<String>,
    pub for_each: String,
    /// The keys of the instances that exist, in the old order, as code.
    pub order: Code,
    /// The list whose elements are the keys, if `for_each` is a set of them. Otherwise `each.value` is the old index.
    pub set_of: Option<Node<'a>>,
    /// Where a test sets a variable that the keys come from.
    pub set_by_test: Option<Node<'a>>,
}

/// The values that an expression is seen to have, over every route and environment.
struct Seen<'a> {
    values: Vec<Value<'a>>,
    /// Whether they rest on the files and defaults of the roots, which another environment may not share.
    is_presumed: bool,
}

impl<'a> Seen<'a> {
    fn of(module: Module<'a>, expression: Node<'a>) -> Self {
        let Some(routes) = module.routes() else { return Self { values: vec![Value::Unknown], is_presumed: true } };
        let values: Vec<_> = routes.iter().map(|route| route.constant(expression)).collect();
        if values.iter().all(|value| value.code().is_some()) {
            return Self { values, is_presumed: false };
        }
        let mut values = Vec::new();
        for route in &routes {
            values
                .extend(route.root().environments().iter().map(|environment| route.presumed(expression, environment)));
        }
        Self { values, is_presumed: true }
    }

    /// The one value that it has everywhere.
    fn only(&self) -> Option<&Value<'a>> {
        let spellings: BTreeSet<_> = self.values.iter().map(|value| value.code().map(|code| code.text)).collect();
        if spellings.len() == 1 && !spellings.contains(&None) { self.values.first() } else { None }
    }
}

impl<'a> Keys<'a> {
    /// `indexes` are the uses of `count.index` in the block.
    pub fn choose(
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        count: Node<'a>,
        indexes: &[Node<'a>],
        given: Vec<String>,
    ) -> Result<Self, Refusal> {
        let count = count.peeled();
        // `count` may be sensitive, and the keys of `for_each` may not.
        let marked = module.marked(count, Mark::Sensitive);
        let from_list =
            if marked <= Marked::Unknown { Self::of_elements(fix, module, count, indexes, &given) } else { None };
        let chosen = match from_list {
            Some(chosen) => chosen,
            None if given.is_empty() => {
                return Err(
                    "the keys cannot be worked out from `count`; give them in order with `--set keys=a,b`".into()
                );
            }
            None => {
                let is_too_long = |setting: &Node<'a>| match setting.value().map(pattern::literal) {
                    Some(Value::List(elements)) => elements.len() > given.len(),
                    Some(Value::Number(number)) => number > given.len() as f64,
                    _ => false,
                };
                if let Some(setting) = test_settings(module, count, 0).into_iter().find(is_too_long) {
                    fix.assume(reason!("the keys are enough for what the test sets at ", setting));
                }
                Self::of_positions(module, count, marked, !indexes.is_empty(), given)?
            }
        };
        if chosen.keys.iter().collect::<BTreeSet<_>>().len() < chosen.keys.len() {
            return Err(
                "two instances would have the same key; give distinct ones in order with `--set keys=a,b`".into()
            );
        }
        Ok(chosen)
    }

    /// For `count = length(LIST)`, where the list is seen to hold the keys.
    fn of_elements(
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        count: Node<'a>,
        indexes: &[Node<'a>],
        given: &[String],
    ) -> Option<Self> {
        let list = count.as_call().filter(|call| call.name == "length")?.argument(0)?;
        let seen = Seen::of(module, list);
        let keys = strings(seen.only()?)?;
        if given.is_empty() && seen.is_presumed {
            // What a tfvars file says may be a secret, and is never copied into code.
            let routes = module.routes()?;
            if !routes
                .iter()
                .all(|route| strings(&route.presumed(list, &Environment::of_defaults())).as_ref() == Some(&keys))
            {
                return None;
            }
            fix.assume(
                "every environment has the list that this module's own files give; confirm it with `--set keys=...`",
            );
        } else if !given.is_empty() && given != keys {
            return None;
        }
        if module.constant(list).code().is_none() {
            for above in module.transitive_callers() {
                fix.assume_no_other_caller(above);
            }
        }
        let text = Code::of(list).fit(Slot::ARGUMENT);
        let is_only_indexed =
            indexes.iter().all(|index| element_of(list, *index).is_some_and(|element| element.next_step().is_none()));
        let for_each = if is_only_indexed {
            format!("toset({text})")
        } else {
            format!("{{ for index, key in {text} : key => index }}")
        };
        let set_by_test = test_settings(module, list, 0).first().copied();
        Some(Self { keys, for_each, order: Code::of(list), set_of: is_only_indexed.then_some(list), set_by_test })
    }

    /// The given keys, for as many instances as `count` says. This is right whatever `count` turns out to be.
    fn of_positions(
        module: Module<'a>,
        count: Node<'a>,
        marked: Marked,
        needs_index: bool,
        keys: Vec<String>,
    ) -> Result<Self, Refusal> {
        let seen = Seen::of(module, count);
        let number = |value: &Value<'_>| value.interpolated()?.parse::<usize>().ok();
        let everywhere = if seen.is_presumed { None } else { seen.only().and_then(number) };
        let most = seen.values.iter().filter_map(number).max().unwrap_or(0);
        if most > keys.len() || everywhere.is_some_and(|count| count != keys.len()) {
            let known = if seen.is_presumed { "larger in some environment".to_owned() } else { most.to_string() };
            return Err(reason!(
                "`count` is {known}, and ",
                keys.len(),
                " keys are given; give one for each instance with `--set keys=a,b`"
            ));
        }
        let mut chosen = Self { order: Code::term(""), for_each: String::new(), set_of: None, set_by_test: None, keys };
        let list = chosen.literal_list();
        // A count that callers decide stays theirs to decide.
        if number(&module.constant(count)).is_some() {
            chosen.for_each = if needs_index { chosen.literal_indexes() } else { format!("toset({list})") };
            chosen.order = Code::term(list);
            return Ok(chosen);
        }
        let count = Code::of(count).fit(Slot::ARGUMENT);
        let count = match marked {
            Marked::No | Marked::Unknown => count,
            Marked::Always => format!("nonsensitive({count})"),
            // Older versions reject `nonsensitive` of a value that is not sensitive.
            Marked::Possibly | Marked::ForSomeCaller => format!("nonsensitive(sensitive({count}))"),
        };
        // Indexing fails loudly if the count ever outgrows the keys.
        chosen.for_each = format!("{{ for index in range({count}) : {list}[index] => index }}");
        chosen.order = Code::term(format!("slice({list}, 0, {count})"));
        Ok(chosen)
    }

    /// `["a", "b"]`
    pub fn literal_list(&self) -> String {
        format!("[{}]", self.keys.iter().map(|key| syntax::quote(key)).collect::<Vec<_>>().join(", "))
    }

    /// `{ a = 0, b = 1 }`
    pub fn literal_indexes(&self) -> String {
        let entries = self.keys.iter().enumerate().map(|(index, key)| format!("{} = {index}", syntax::object_key(key)));
        format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
    }
}

/// The `LIST[count.index]` or `element(LIST, count.index)` that `index` is part of.
pub(super) fn element_of<'a>(list: Node<'a>, index: Node<'a>) -> Option<Node<'a>> {
    let parent = index.with_wrappers().parent()?;
    let indexed = match parent.as_call() {
        Some(call) if call.name == "element" => call.argument(0)?,
        _ => parent.as_index()?.base,
    };
    (pattern::same(indexed, list) && reference::rebound_name(list, indexed).is_none()).then_some(parent)
}

/// Where tests set the variables that a value is made from, here or in a module above.
fn test_settings<'a>(module: Module<'a>, value: Node<'a>, depth: usize) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    let variables = module.blocks("variable").filter_map(Address::of).filter(|_| depth < MAX_CALLS);
    for variable in variables.filter(|variable| flow::refers_to(module, value, variable)) {
        // What is out of sight is no test.
        for usage in usages(module, &variable).seen(drop) {
            match usage.kind {
                UsageKind::TestVariable => found.push(usage.node),
                UsageKind::Argument => found.extend(test_settings(usage.module, usage.node, depth + 1)),
                _ => {}
            }
        }
    }
    found
}

fn strings(value: &Value<'_>) -> Option<Vec<String>> {
    let Value::List(elements) = value else { return None };
    elements.iter().map(|element| element.text().map(str::to_owned)).collect()
}
