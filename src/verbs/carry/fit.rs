//! Holds the value of an argument against its new type, and renames the keys inside it.
//!
//! An object type drops a key that it lacks without a word, and the code still validates. So every key is looked at, and a
//! value that cannot be seen into passes only if nothing has changed at its place.

use super::{below, guess, within};
use crate::pattern::literal;
use crate::reason::{Reason, listed, reason};
use crate::syntax::{self, Kind, Node, edit};
use crate::terraform::changes::{ANY_ELEMENT, InputChange};
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, FileKind, Module};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;

/// How many locals are followed, which also ends cycles.
const MAX_LOCALS: usize = 200;

pub(super) struct Fit<'f, 'a> {
    fix: &'f mut FixBuilder<'a>,
    module: Module<'a>,
    name: &'f str,
    change: &'f InputChange,
    edits: Edits<'a>,
    problems: Vec<(Node<'a>, Reason)>,
    guesses: Vec<String>,
    locals_followed: usize,
    /// Whether a key at any depth may be given elsewhere.
    is_merged_deeply: bool,
}

/// A place in the value.
#[derive(Clone)]
struct Place<'a> {
    /// In the old names. Empty for the whole value.
    path: String,
    old: Type<'a>,
    new: Type<'a>,
    /// False in a local that other code reads too.
    may_edit: bool,
    /// Whether it is only one of the objects that are merged into the value.
    is_partial: bool,
}

impl<'a> Place<'a> {
    fn inner(&self, old_step: &str, new_step: &str) -> Self {
        let member = |outer: &Type<'a>, step| match outer {
            Type::Object(_) => outer.field(step).map_or(Type::Any, |field| field.value_type.clone()),
            _ => outer.member(None),
        };
        let path = if self.path.is_empty() { old_step.to_owned() } else { format!("{}.{old_step}", self.path) };
        Self { path, old: member(&self.old, old_step), new: member(&self.new, new_step), is_partial: false, ..*self }
    }
}

impl<'f, 'a> Fit<'f, 'a> {
    pub fn new(fix: &'f mut FixBuilder<'a>, module: Module<'a>, name: &'f str, change: &'f InputChange) -> Self {
        Self {
            fix,
            module,
            name,
            change,
            edits: Edits::default(),
            problems: Vec::new(),
            guesses: Vec::new(),
            locals_followed: 0,
            is_merged_deeply: false,
        }
    }

    pub fn check(mut self, value: Node<'a>, is_partial: bool, edits: &mut Edits<'a>) {
        self.is_merged_deeply = is_partial;
        self.visit(value, &Place { is_partial, ..self.whole() });
        edits.append(self.edits);
        for (node, problem) in self.problems {
            self.fix.leave(node, problem);
        }
        for assumption in self.guesses {
            self.fix.assume(assumption);
        }
    }

    pub fn takes_as_it_is(mut self, value: Node<'a>) -> bool {
        self.visit(value, &self.whole());
        self.problems.is_empty() && self.edits.is_empty()
    }

    fn whole(&self) -> Place<'a> {
        let parsed = |text: &Option<String>| {
            text.as_ref().and_then(|text| self.fix.overlay.fragment(text)).map_or(Type::Any, Type::parse)
        };
        let old = parsed(&self.change.old_type);
        Place { path: String::new(), old, new: parsed(&self.change.new_type), may_edit: true, is_partial: false }
    }

    /// The input, and the path in it.
    fn shown(&self, path: &str) -> String {
        if path.is_empty() { format!("`{}`", self.name) } else { format!("`{}.{path}`", self.name) }
    }

    /// The paths inside `path` at which a key has changed.
    fn changed_below<'p>(&'p self, path: &'p str) -> impl Iterator<Item = &'p str> {
        let InputChange { keys, unread, key_defaults, .. } = self.change;
        keys.keys().chain(unread).chain(key_defaults.keys()).filter_map(move |inner| within(inner, path))
    }

    fn visit(&mut self, value: Node<'a>, place: &Place<'a>) {
        let value = value.peeled();
        let has_changes = place.old != place.new || self.changed_below(&place.path).next().is_some();
        if !has_changes || value.kind() == Kind::Null {
            return;
        }
        if let Some(choice) = value.as_conditional() {
            for arm in choice.arms() {
                self.visit(arm, place);
            }
            return;
        }
        if let Some((definition, is_private)) = self.local(value) {
            return self.visit(definition, &Place { may_edit: place.may_edit && is_private, ..place.clone() });
        }
        match (value.kind(), &place.new) {
            (_, Type::Set(_))
                if matches!(place.old, Type::List(_)) && (value.kind() != Kind::List || value.child(1).is_some()) =>
            {
                self.problems.push((
                    value,
                    reason!(
                        self.shown(&place.path),
                        " is a set now, which loses its order and repeats; check that nothing needs them"
                    ),
                ));
            }
            (Kind::Object, Type::Any | Type::Map(_) | Type::Object(_)) => self.object(value, place),
            (Kind::List, Type::Any | Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                for element in value.children() {
                    self.visit(element, &place.inner(ANY_ELEMENT, ANY_ELEMENT));
                }
            }
            (Kind::For { keyed: true, grouped: false }, Type::Any | Type::Map(_))
            | (Kind::For { keyed: false, .. }, Type::Any | Type::List(_) | Type::Set(_)) => {
                if let Some(each) = value.as_for() {
                    self.visit(each.value, &place.inner(ANY_ELEMENT, ANY_ELEMENT));
                }
            }
            (Kind::Call { expands: false }, _)
                if matches!(value.name(), "merge" | "concat" | "tolist" | "tomap" | "toset") =>
            {
                for argument in value.arguments() {
                    self.visit(argument, &Place { is_partial: value.name() == "merge", ..place.clone() });
                }
            }
            _ => self.opaque(value, place),
        }
    }

    /// The value of a local, and whether this is its only use.
    fn local(&mut self, value: Node<'a>) -> Option<(Node<'a>, bool)> {
        let address = Reference::exactly(value).filter(|used| used.address.kind == AddressKind::Local)?.address;
        self.locals_followed += 1;
        if self.locals_followed > MAX_LOCALS || FileKind::of_document(value.document()) != FileKind::Configuration {
            return None;
        }
        Some((self.module.local(&address.name)?, self.module.references(&address).len() == 1))
    }

    fn opaque(&mut self, value: Node<'a>, place: &Place<'a>) {
        let own = if FileKind::of_document(value.document()) == FileKind::Configuration || value.child(0).is_none() {
            self.module.type_of(value)
        } else {
            Type::Any
        };
        let given = if own.is_concrete() { &own } else { &place.old };
        let constant = literal(value);
        let converts = match place.new {
            // "1.30" would come out as 1.3.
            Type::Number => constant
                .number()
                .is_some_and(|number| constant.interpolated().is_some_and(|text| text == number.to_string())),
            Type::Bool => constant.truth().is_some(),
            _ => false,
        };
        let is_written_otherwise = matches!(value.kind(), Kind::Object | Kind::List | Kind::For { .. });
        let shown = self.shown(&place.path);
        if is_written_otherwise || !(converts || accepts(&place.new, given)) {
            let kind = kind_of(&place.new);
            self.problems.push((
                value.parent().filter(|item| item.value() == Some(value)).unwrap_or(value),
                reason!(
                    "{shown} has another type now, which is {kind}; check that this value fits it, with no key to spare"
                ),
            ));
        } else if !own.is_primitive() && self.changed_below(&place.path).next().is_some() {
            let keys = listed(self.changed_below(&place.path));
            self.problems
                .push((value, reason!("these keys of {shown} have changed, and this value is computed: {keys}")));
        }
    }

    fn object(&mut self, object: Node<'a>, place: &Place<'a>) {
        let has_elements = self.changed_below(&place.path).any(|inner| inner.split('.').next() == Some(ANY_ELEMENT));
        let is_map = match place.new {
            Type::Object(_) => false,
            _ => has_elements || self.changed_below(&place.path).next().is_none(),
        };
        let mut present = Vec::new();
        for entry in object.children() {
            let Some(value) = entry.value() else { continue };
            if is_map {
                self.visit(value, &place.inner(ANY_ELEMENT, ANY_ELEMENT));
            } else if let Some(key) = self.key(entry, place) {
                let inner = place.inner(entry.name(), &key);
                if let Some(was) = self.change.key_defaults.get(&inner.path).filter(|_| may_be_null(self.module, value))
                {
                    self.problems.push((
                        entry,
                        reason!(
                            "this may be null, and the default of ",
                            self.shown(&inner.path),
                            " is no longer {was}"
                        ),
                    ));
                }
                self.visit(value, &inner);
                present.push(key);
            }
        }
        if !is_map {
            self.complete(object, place, &mut present);
        }
    }

    /// The key that an entry has in the end. `None` if the new release would not read it.
    fn key(&mut self, entry: Node<'a>, place: &Place<'a>) -> Option<String> {
        let old = entry.name();
        let path = place.inner(old, old).path;
        let shown = self.shown(&path);
        if let Some(new) = self.change.keys.get(&path) {
            let is_taken = entry.parent().is_some_and(|object| object.children().any(|other| other.name() == new));
            if place.may_edit && !is_taken {
                self.edits.replace(entry.name_node()?, syntax::object_key(new));
                self.guesses.push(guess(&format!("{}.{path}", self.name), new));
            } else {
                self.problems
                    .push((entry, reason!("{shown} is now `{new}`, and the old key would be dropped in silence")));
            }
            return Some(new.clone());
        }
        let is_dropped = matches!(place.new, Type::Object(_)) && place.new.field(old).is_none();
        // What the old type dropped as well never had an effect.
        let was_dropped = matches!(place.old, Type::Object(_)) && place.old.field(old).is_none();
        if old.is_empty() {
            self.problems.push((
                entry,
                reason!("the keys of ", self.shown(&place.path), " have changed, and this one is computed"),
            ));
        } else if (is_dropped && !was_dropped) || self.change.unread.contains(&path) {
            self.problems.push((entry, reason!("the new release has no key {shown}, and would drop it in silence")));
        }
        (!is_dropped).then(|| old.to_owned())
    }

    /// Writes the old defaults of the keys that an object lacks, and looks for those that it now needs.
    fn complete(&mut self, object: Node<'a>, place: &Place<'a>, present: &mut Vec<String>) {
        let mut additions = Vec::new();
        for (old, was) in below(&self.change.key_defaults, &place.path).filter(|(key, _)| !key.contains('.')) {
            let path = place.inner(old, old).path;
            let new = self.change.keys.get(&path).map_or(old, String::as_str);
            if present.iter().any(|key| key == new) {
                continue;
            }
            let own_type = self.fix.overlay.fragment(was).map(|value| self.module.type_of(value));
            if place.may_edit
                && !(place.is_partial || self.is_merged_deeply)
                && was != "null"
                && own_type.is_some_and(|own| accepts(&place.inner(old, new).new, &own))
            {
                additions.push(format!("{} = {was}", syntax::object_key(new)));
                present.push(new.to_owned());
            } else {
                self.problems.push((
                    object,
                    reason!("the default of ", self.shown(&path), " is no longer {was}; give the value that you want"),
                ));
            }
        }
        if !additions.is_empty() {
            self.edits.add(object, edit::add_elements(object, &additions));
        }
        let Type::Object(fields) = &place.new else { return };
        for field in fields.iter().filter(|field| !field.is_optional && !place.is_partial) {
            let key = field.entry.name();
            if !present.iter().any(|own| own == key) {
                self.problems.push((object, reason!(self.shown(&place.path), " needs the key `{key}` now")));
            }
        }
    }
}

/// Whether every value of type `given` is converted without an error or a loss. What `any` held is taken to fit all but
/// an object, since only that could lose something in silence.
fn accepts(new: &Type<'_>, given: &Type<'_>) -> bool {
    match (new, given) {
        (Type::Any, _) => true,
        (Type::Object(fields), Type::Object(own)) => {
            fields.iter().all(|field| field.is_optional || given.field(field.entry.name()).is_some())
                && own.iter().all(|one| {
                    new.field(one.entry.name()).is_some_and(|field| accepts(&field.value_type, &one.value_type))
                })
        }
        (Type::Object(_), _) => false,
        (_, Type::Any) => new.parts().into_iter().all(|part| accepts(part, &Type::Any)),
        (Type::List(element) | Type::Set(element), Type::List(_) | Type::Set(_) | Type::Tuple(_))
        | (Type::Map(element), Type::Map(_) | Type::Object(_)) => {
            given.parts().into_iter().all(|part| accepts(element, part))
        }
        _ => new == given || (*new == Type::String && given.is_primitive()),
    }
}

fn kind_of(declared: &Type<'_>) -> String {
    match declared {
        Type::Object(_) => "an object".to_owned(),
        Type::Tuple(_) => "a tuple".to_owned(),
        Type::List(_) if declared.spelled().is_none() => "a list of objects".to_owned(),
        Type::Set(_) if declared.spelled().is_none() => "a set of objects".to_owned(),
        _ => declared.spelled().map_or("a map of objects".to_owned(), |spelled| format!("`{spelled}`")),
    }
}

/// In Terragrunt's files only a null that is written out can be told.
pub(super) fn may_be_null<'a>(module: Module<'a>, value: Node<'a>) -> bool {
    if FileKind::of_document(value.document()) == FileKind::Configuration {
        return module.is_sometimes_null(value);
    }
    value.peeled().kind() == Kind::Null
}
