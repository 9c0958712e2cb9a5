//! Works out the `each.value` with which a block that has `for_each` says what a single block says.

use super::table::{self, check_liftable};
use super::unify::unset_value;
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::{Module, block, reference};
use crate::text::Edit;

/// A value of the repeated block, and its counterpart in the single one.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub template: Node<'a>,
    pub own: Node<'a>,
}

/// A value that would need a field of its own.
pub(super) struct Difference<'a> {
    pub place: Place<'a>,
    /// The code for the instances that there are.
    pub shared: String,
    pub own: String,
    /// Why the block does not fit, if the rows cannot take another field.
    pub refusal: Refusal,
}

pub(super) enum Place<'a> {
    /// A value of the repeated block.
    Value(Node<'a>),
    /// An argument of the single block, and the body of the repeated one that lacks it.
    Missing { argument: Node<'a>, body: Node<'a> },
}

pub(super) struct Fit<'f, 'a> {
    module: Module<'a>,
    key: &'f str,
    /// The code of `each.value`, if it is read as a whole.
    pub whole: Option<String>,
    /// The code of each `each.value.NAME`.
    pub fields: Vec<(String, String)>,
    /// Values that all the instances share so far, and that the single block has otherwise.
    pub differences: Vec<Difference<'a>>,
    /// Values that can be compared only once `each.value` is known.
    waiting: Vec<Pair<'a>>,
}

/// A read of `each.value`.
enum Read {
    Whole,
    Field(String),
}

impl Read {
    fn of(node: Node<'_>) -> Option<Self> {
        let is_value =
            |node: Node<'_>| node.name() == "value" && node.base().is_some_and(|each| reference::is_free(each, "each"));
        // The fallback of `try` or `lookup` does not count once the field is there.
        let node = if node.function() == Some("try") { node.arguments().next()? } else { node };
        if is_value(node) {
            return Some(Self::Whole);
        }
        reference::keyed_read(node).filter(|(base, _)| is_value(*base)).map(|(_, name)| Self::Field(name.into_owned()))
    }
}

fn uses_each(node: Node<'_>) -> bool {
    node.descendants().any(|inner| reference::is_free(inner, "each"))
}

impl Pair<'_> {
    fn refusal(self) -> Refusal {
        reason!(
            "the code at ",
            self.template,
            " differs from that at ",
            self.own,
            " in a way that no `each.value` can cover; make them alike first"
        )
    }
}

impl<'f, 'a> Fit<'f, 'a> {
    pub fn find(module: Module<'a>, blocks: Pair<'a>, key: &'f str) -> Result<Self, Refusal> {
        let mut fit =
            Self { module, key, whole: None, fields: Vec::new(), differences: Vec::new(), waiting: Vec::new() };
        fit.blocks(blocks)?;
        for pair in std::mem::take(&mut fit.waiting) {
            let filled = fit.filled(pair.template).and_then(|code| module.overlay.fragment(&code));
            if !filled.is_some_and(|filled| fit.agree(filled, pair.own)) {
                return Err(pair.refusal());
            }
        }
        if fit.whole.is_some() && !fit.fields.is_empty() {
            return Err(reason!(
                "the block at ",
                blocks.template,
                " reads `each.value` both whole and in parts; add the instance by hand"
            ));
        }
        Ok(fit)
    }

    fn blocks(&mut self, blocks: Pair<'a>) -> Result<(), Refusal> {
        let (Some(template), Some(own)) = (block::outer_body(blocks.template), block::outer_body(blocks.own)) else {
            return Err(blocks.refusal());
        };
        let mut done = if blocks.own == blocks.own.top() { vec!["for_each", "depends_on"] } else { Vec::new() };
        for item in template.children().chain(own.children()) {
            let name = block::item_name(item);
            if done.contains(&name) {
                continue;
            }
            done.push(name);
            let templates: Vec<_> = block::named(template, name).collect();
            let owns: Vec<_> = block::named(own, name).collect();
            if let Some(read) = item.value().and_then(|value| Read::of(value.peeled())).filter(|_| owns.is_empty()) {
                let unset = unset_value(self.module, item)?;
                self.bind(read, unset, Pair { template: item, own: blocks.own })?;
                continue;
            }
            if templates.len() != owns.len() {
                let refusal =
                    reason!("the two blocks do not both have `{name}` as it is at ", item, "; make them alike first");
                let is_in_one = templates.is_empty() || owns.is_empty();
                let Some(value) = item.value().filter(|value| is_in_one && !uses_each(*value)) else {
                    return Err(refusal);
                };
                let (set, unset) = (self.lifted(value)?, unset_value(self.module, item)?);
                self.differences.push(if owns.is_empty() {
                    Difference { place: Place::Value(value), shared: set, own: unset, refusal }
                } else {
                    Difference {
                        place: Place::Missing { argument: item, body: template },
                        shared: unset,
                        own: set,
                        refusal,
                    }
                });
                continue;
            }
            for (template, own) in templates.into_iter().zip(owns) {
                match (template.value(), own.value()) {
                    (Some(template), Some(own)) => self.values(Pair { template, own })?,
                    (None, None) if template.name() == own.name() && template.label(0) == own.label(0) => {
                        self.blocks(Pair { template, own })?;
                    }
                    _ => return Err(Pair { template, own }.refusal()),
                }
            }
        }
        Ok(())
    }

    fn values(&mut self, pair: Pair<'a>) -> Result<(), Refusal> {
        let (template, own) = (pair.template.peeled(), pair.own.peeled());
        if !uses_each(template) {
            if !self.agree(template, own) {
                let (shared, own) = (self.lifted(template)?, self.lifted(own)?);
                self.differences.push(Difference {
                    place: Place::Value(pair.template),
                    shared,
                    own,
                    refusal: pair.refusal(),
                });
            }
        } else if let Some(read) = Read::of(template) {
            self.bind(read, self.lifted(own)?, pair)?;
        } else if let Some(parts) = parts_alike(template, own) {
            for part in parts {
                self.values(part)?;
            }
        } else {
            if let Some((read, text)) = text_in_gap(template, own).filter(|(read, _)| self.bound(read).is_none()) {
                self.bind(read, syntax::quote(&text), pair)?;
            }
            self.waiting.push(pair);
        }
        Ok(())
    }

    /// A value as it is written in a row.
    fn lifted(&self, value: Node<'a>) -> Result<String, Refusal> {
        check_liftable(self.module, value)?;
        Ok(Code::of(value).fit(Slot::ENTRY))
    }

    fn bound(&self, read: &Read) -> Option<&String> {
        match read {
            Read::Whole => self.whole.as_ref(),
            Read::Field(name) => self.fields.iter().find(|(field, _)| field == name).map(|(_, code)| code),
        }
    }

    fn bind(&mut self, read: Read, code: String, pair: Pair<'a>) -> Result<(), Refusal> {
        match (self.bound(&read), read) {
            (Some(known), _) if *known == code => {}
            (Some(_), _) => return Err(pair.refusal()),
            (None, Read::Whole) => self.whole = Some(code),
            (None, Read::Field(name)) => self.fields.push((name, code)),
        }
        Ok(())
    }

    fn agree(&self, one: Node<'a>, other: Node<'a>) -> bool {
        let is_same_text = || {
            let (one, other) = (self.module.constant(one), self.module.constant(other));
            one.text().is_some() && one.text() == other.text()
        };
        pattern::same(one, other) || is_same_text()
    }

    /// A template with the code of this instance in place of `each`. An `each.value` that nothing settles is the key.
    fn filled(&mut self, template: Node<'a>) -> Option<String> {
        let mut edits = Vec::new();
        for each in template.descendants().filter(|node| reference::is_free(*node, "each")) {
            let step = each.next_step()?;
            let field = step.next_step().and_then(|next| Some((next, Read::of(next)?)));
            let (used, code) = match field {
                _ if step.name() == "key" => (step, syntax::quote(self.key)),
                Some((next, read)) => (next, self.bound(&read)?.clone()),
                None => (step, self.whole.get_or_insert_with(|| syntax::quote(self.key)).clone()),
            };
            let parsed = self.module.overlay.fragment(&code)?;
            if reference::rebound_name(parsed, used).is_some() {
                return None;
            }
            // `"${var.env}-${"api"}"` is compared as `"${var.env}-api"`.
            let part = used.parent().filter(|part| {
                part.kind() == Kind::Interpolation
                    && !part.text().contains('~')
                    && part.parent().is_some_and(|outer| outer.kind() == Kind::Template)
            });
            edits.push(match part.filter(|_| parsed.kind() == Kind::String) {
                Some(part) => Edit::replace(part.span(), parsed.as_name()),
                None => Edit::replace(used.span(), Code::of(parsed).fit(Slot::of(used))),
            });
        }
        table::edited(template.document().text(), template.span(), &edits)
    }
}

/// The parts of two values of one shape, all of which are always evaluated.
fn parts_alike<'a>(template: Node<'a>, own: Node<'a>) -> Option<Vec<Pair<'a>>> {
    let is_eager = matches!(template.kind(), Kind::Object | Kind::List | Kind::Template)
        || template.function().is_some_and(|name| !matches!(name, "try" | "can"));
    if !is_eager || template.kind() != own.kind() || template.children().count() != own.children().count() {
        return None;
    }
    let mut parts = Vec::new();
    for (template, own) in template.children().zip(own.children()) {
        match (template.kind(), own.kind()) {
            _ if pattern::same(template, own) => {}
            (Kind::Attribute, Kind::Attribute) if pattern::same(template.child(0)?, own.child(0)?) => {
                parts.push(Pair { template: template.value()?, own: own.value()? });
            }
            (Kind::Interpolation, Kind::Interpolation)
                if !template.text().contains('~') && !own.text().contains('~') =>
            {
                parts.push(Pair { template: template.child(0)?, own: own.child(0)? });
            }
            (one, other) if one.is_expression() && other.is_expression() => parts.push(Pair { template, own }),
            _ => return None,
        }
    }
    Some(parts)
}

/// For `"shop-${each.value}"` and `"shop-api"`: the read, and `api`.
fn text_in_gap(template: Node<'_>, own: Node<'_>) -> Option<(Read, String)> {
    let gap = template.children().find(|part| uses_each(*part)).filter(|_| template.kind() == Kind::Template)?;
    let read = Read::of(gap.child(0)?)?;
    let before = &template.text()[..gap.span().start - template.span().start];
    let after = &template.text()[gap.span().end - template.span().start..];
    let middle = own.text().strip_prefix(before)?.strip_suffix(after)?;
    (!middle.contains(['{', '"'])).then(|| (read, syntax::unescape(middle).into_owned()))
}
