//! Lays blocks side by side: the first becomes the template, and what differs becomes a row for each.

use super::table::{self, Cell, Row, check_liftable, field_name};
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::{Module, block};
use crate::text::{Edit, Span};

pub(super) struct Unified {
    /// To the document of the first block.
    pub edits: Vec<Edit>,
    pub rows: Vec<Row>,
}

/// `keys` has the key of each block.
pub(super) fn unify<'a>(module: Module<'a>, blocks: &[Node<'a>], keys: &[String]) -> Result<Unified, Refusal> {
    Unifier::run(module, blocks, "each", keys)
}

struct Column {
    name: String,
    cells: Vec<Cell>,
}

struct Unifier<'u, 'a> {
    module: Module<'a>,
    /// `each`, or the iterator of a new `dynamic` block.
    iterator: &'u str,
    /// Empty for a `dynamic` block.
    keys: &'u [String],
    columns: Vec<Column>,
    edits: Vec<Edit>,
}

impl<'u, 'a> Unifier<'u, 'a> {
    fn run(module: Module<'a>, blocks: &[Node<'a>], iterator: &'u str, keys: &'u [String]) -> Result<Unified, Refusal> {
        let mut unifier = Self { module, iterator, keys, columns: Vec::new(), edits: Vec::new() };
        unifier.bodies(blocks)?;
        let mut rows = vec![Row::default(); blocks.len()];
        for Column { name, cells } in unifier.columns {
            for (row, cell) in rows.iter_mut().zip(cells) {
                row.fields.push((name.clone(), cell));
            }
        }
        Ok(Unified { edits: unifier.edits, rows })
    }

    fn bodies(&mut self, blocks: &[Node<'a>]) -> Result<(), Refusal> {
        let bodies: Vec<_> = blocks.iter().filter_map(|block| block::outer_body(*block)).collect();
        let Some(&first) = bodies.first() else { return Ok(()) };
        // The caller has made the order the same for all.
        let mut done = if blocks[0] == blocks[0].top() { vec!["depends_on"] } else { Vec::new() };
        let mut additions = Additions::default();
        for item in bodies.iter().flat_map(|body| body.children()) {
            let name = block::item_name(item);
            if done.contains(&name) {
                continue;
            }
            done.push(name);
            let found: Vec<Vec<_>> = bodies.iter().map(|body| block::named(*body, name).collect()).collect();
            if let Some(other) = found.iter().flatten().find(|other| other.kind() != item.kind()) {
                return Err(reason!("`{name}` is an argument and a block, at ", item, " and ", *other));
            }
            let is_in_all = found.iter().all(|items| items.len() == found[0].len());
            match (item.kind(), is_in_all) {
                (Kind::Attribute, true) => {
                    self.values(&found.iter().flatten().filter_map(|item| item.value()).collect::<Vec<_>>())?;
                }
                (Kind::Attribute, false) => self.partial_attribute(item, &found, &mut additions)?,
                (_, true) => self.paired_blocks(&found)?,
                (_, false) => self.uneven_blocks(item, &found, &mut additions)?,
            }
        }
        self.edits.extend(edit::add(first, additions));
        Ok(())
    }

    fn values(&mut self, values: &[Node<'a>]) -> Result<(), Refusal> {
        if are_same(values) {
            return Ok(());
        }
        if let Some(parts) = parts_in_common(values) {
            return parts.iter().try_for_each(|part| self.values(part));
        }
        let mut cells = Vec::new();
        for value in values {
            check_liftable(self.module, *value)?;
            cells.push(Cell::of(Code::of(*value).fit(Slot::VALUE)));
        }
        let is_key = values.len() == self.keys.len()
            && values
                .iter()
                .zip(self.keys)
                .all(|(value, key)| value.peeled().string().is_some_and(|text| text == *key));
        let read = if is_key {
            "each.key".to_owned()
        } else {
            self.column(values[0], cells, &values.iter().copied().map(Some).collect::<Vec<_>>())
        };
        self.edits.push(Edit::replace(values[0].span(), read));
        Ok(())
    }

    /// An argument that only some of the blocks set.
    fn partial_attribute(
        &mut self,
        item: Node<'a>,
        found: &[Vec<Node<'a>>],
        additions: &mut Additions,
    ) -> Result<(), Refusal> {
        let values: Vec<_> = found.iter().map(|items| items.first().and_then(|item| item.value())).collect();
        for value in values.iter().flatten() {
            check_liftable(self.module, *value)?;
        }
        let unset = unset_value(self.module, item)?;
        let cell =
            |value: &Option<Node<'a>>| Cell::of(value.map_or(unset.clone(), |own| Code::of(own).fit(Slot::VALUE)));
        let read = self.column(item, values.iter().map(cell).collect(), &values);
        match values[0] {
            Some(value) => self.edits.push(Edit::replace(value.span(), read)),
            None => additions.attributes.push(format!("{} = {read}", item.name())),
        }
        Ok(())
    }

    fn paired_blocks(&mut self, found: &[Vec<Node<'a>>]) -> Result<(), Refusal> {
        let header = |block: Node<'a>| (block.name(), block.label(0));
        for (position, &first) in found[0].iter().enumerate() {
            let blocks: Vec<_> = found.iter().map(|items| items[position]).collect();
            if let Some(other) = blocks.iter().find(|other| header(**other) != header(first)) {
                return Err(reason!(
                    "the blocks at ",
                    first,
                    " and ",
                    *other,
                    " are not of one kind; make them alike first"
                ));
            }
            self.bodies(&blocks)?;
        }
        Ok(())
    }

    /// Nested blocks of which some have more than others become one `dynamic` block.
    fn uneven_blocks(
        &mut self,
        item: Node<'a>,
        found: &[Vec<Node<'a>>],
        additions: &mut Additions,
    ) -> Result<(), Refusal> {
        let name = block::item_name(item);
        let all = found.concat();
        let is_terraforms = |node: Node<'a>| {
            matches!(node.name(), "lifecycle" | "provisioner" | "connection") && node.parent_block() == Some(node.top())
        };
        let hides_name =
            |block: &Node<'a>| block.descendants().any(|node| node.kind() == Kind::Variable && node.text() == name);
        if item.top().name() == "module"
            || item.ancestors().any(|outer| outer.kind() == Kind::Block && is_terraforms(outer))
            || all.iter().any(|block| block.labels().next().is_some() || hides_name(block))
        {
            return Err(reason!(
                "only some have the `{name}` block at ",
                item,
                ", and it cannot be made to differ; give it to all or to none first"
            ));
        }
        let Unified { edits, rows } = Unifier::run(self.module, &all, name, &[])?;
        let content =
            block::outer_body(item).and_then(|body| table::edited(item.document().text(), body.span(), &edits));
        let content = content
            .ok_or_else(|| reason!("the block at ", item, " cannot be made dynamic; make the blocks alike first"))?;

        let is_optional = edits.is_empty() && found.iter().all(|items| items.len() <= 1);
        let mut objects = table::objects(&rows).into_iter();
        let mut cells = Vec::new();
        for items in found {
            let own: Vec<_> = objects.by_ref().take(items.len()).collect();
            cells.push(Cell::of(match &own[..] {
                _ if is_optional => (!own.is_empty()).to_string(),
                [] | [_] => format!("[{}]", own.concat()),
                _ => format!("[\n{},\n]", own.join(",\n")),
            }));
        }
        let read = self.column(item, cells, &[]);
        let for_each = if is_optional { format!("{read} ? [1] : []") } else { read };
        let text = format!("dynamic \"{name}\" {{\nfor_each = {for_each}\n\ncontent {content}\n}}");
        match found[0].split_first() {
            Some((first, rest)) => {
                self.edits.push(Edit::replace(first.span(), text));
                self.edits.extend(edit::cut(rest));
            }
            None => additions.blocks.push(text),
        }
        Ok(())
    }

    /// Adds a column unless one has these values, and returns the code that reads it.
    fn column(&mut self, place: Node<'a>, mut cells: Vec<Cell>, values: &[Option<Node<'a>>]) -> String {
        let has_values =
            |column: &&Column| column.cells.iter().zip(&cells).all(|(one, other)| one.value == other.value);
        // Two flags that agree today are still two settings.
        let is_telling = cells.iter().all(|cell| cell.value.contains(['"', '.']));
        if let Some(column) = self.columns.iter().find(has_values).filter(|_| is_telling) {
            return format!("{}.value.{}", self.iterator, column.name);
        }
        self.carry_comments(&mut cells, values);
        let name = field_name(place, |name| self.columns.iter().any(|column| column.name == name));
        let read = format!("{}.value.{name}", self.iterator);
        self.columns.push(Column { name, cells });
        read
    }

    /// A comment that all the blocks have is about the argument, and stays. Any other goes with its value.
    fn carry_comments(&mut self, cells: &mut [Cell], values: &[Option<Node<'a>>]) {
        let items: Vec<_> =
            values.iter().map(|value| (*value)?.parent().filter(|item| item.kind() == Kind::Attribute)).collect();
        let above = |item: Node<'a>| Span::new(edit::extent(item).start, item.span().start);
        let after = |item: Node<'a>| {
            let span = Span::new(item.span().end, edit::extent(item).end);
            let first_comment = item.document().comments_in(span).first();
            // The comma after an entry stays where it is.
            let start =
                first_comment.map_or(span.end, |comment| item.document().text()[..comment.start].trim_end().len());
            let has_later_comma = Span::new(start, span.end).of(item.document().text()).ends_with("*/,");
            Span::new(if has_later_comma { span.end } else { start }, span.end)
        };
        for is_above in [true, false] {
            let span = |item| if is_above { above(item) } else { after(item) };
            let text = |item: &Option<Node<'a>>| item.map_or("", |item| span(item).of(item.document().text()).trim());
            if items.iter().all(|item| text(item) == text(&items[0])) {
                continue;
            }
            for (cell, item) in cells.iter_mut().zip(&items).filter(|(_, item)| !text(item).is_empty()) {
                if is_above {
                    cell.above = format!("{}\n", text(item));
                } else {
                    cell.after = format!(" {}", text(item));
                }
            }
            self.edits.extend(items[0].map(span).filter(|span| !span.is_empty()).map(Edit::delete));
        }
    }
}

/// The value that does what leaving an argument out does. To a module, null is a value like any other.
pub(super) fn unset_value<'a>(module: Module<'a>, argument: Node<'a>) -> Result<String, Refusal> {
    let name = argument.name();
    if argument.top().name() != "module" {
        return Ok("null".to_owned());
    }
    let variable = module.call(argument.top()).and_then(|call| call.callee.variable(name));
    match variable.and_then(|variable| Some((variable, variable.default()?))) {
        Some((variable, _)) if !variable.is_nullable() => Ok("null".to_owned()),
        Some((_, default)) if !default.document().is_json() => Ok(Code::of(default).fit(Slot::VALUE)),
        _ => Err(reason!(
            "only some set `{name}`, as at ",
            argument,
            ", and tfmod cannot see its default; set it in all"
        )),
    }
}

fn are_same(values: &[Node<'_>]) -> bool {
    values.iter().all(|value| pattern::same(values[0], *value))
}

/// The parts of objects, or of lists and calls that hold objects, if they have one shape and something in common.
///
/// ```hcl
/// tags = merge(local.tags, { Name = "api", Team = "shop" })     # only "api" goes into the row
/// ```
fn parts_in_common<'a>(values: &[Node<'a>]) -> Option<Vec<Vec<Node<'a>>>> {
    let first = values.first()?.peeled();
    let mut parts: Vec<Vec<_>> = vec![Vec::new(); first.children().count()];
    for value in values.iter().map(|value| value.peeled()) {
        if value.kind() != first.kind() || value.children().count() != parts.len() {
            return None;
        }
        for ((own, model), part) in value.children().zip(first.children()).zip(&mut parts) {
            match (own.as_attribute(), model.as_attribute()) {
                (Some(own), Some(model)) if pattern::same(own.key, model.key) => part.push(own.value),
                (None, None) => part.push(own),
                _ => return None,
            }
        }
    }
    let goes_on = |part: &Vec<Node<'a>>| are_same(part) || parts_in_common(part).is_some();
    let is_shared = match first.kind() {
        Kind::Object => parts.iter().any(goes_on),
        Kind::List => parts.iter().all(goes_on),
        // What fails inside these two would fail for good in the row.
        Kind::Call { .. } => !matches!(first.name(), "try" | "can") && parts.iter().all(goes_on),
        _ => false,
    };
    is_shared.then_some(parts)
}
