//! `import`: writes an `import` block for a resource in each root that reaches it.

use super::bump::guarantee_terraform;
use super::extract::substituted;
use super::placement::place;
use super::{FixBuilder, Site};
use crate::pattern::{Filler, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Route, block};

pub(super) fn import<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    id: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let (module, (resource, address)) = (site.module, site.declaration()?);
    let is_absent = |value: &Value<'a>| {
        matches!(value, Value::Null | Value::Unknown) || value.node().is_some_and(|code| code.kind() == Kind::Null)
    };
    if id.holes().any(|(_, hole)| filler.holes.get(hole.name()).is_none_or(is_absent)) {
        return Err(reason!("the ID of `{address}` is not in the configuration, so import it by hand"));
    }
    let id = fix.overlay.fragment(&filler.expression(id.node(), Slot::VALUE)?).ok_or("the ID is not valid HCL")?;
    let indexes =
        reference::uses_of(id, "count", "index").into_iter().map(|index| (index, Code::term("each.value"))).collect();
    let id = fix.overlay.fragment(&substituted(id, id.span(), indexes)).ok_or("the ID is not valid HCL")?;
    let each = module.attribute(resource, "for_each");
    for route in module.routes().ok_or("the module is reached in too many ways")? {
        let root = route.root();
        if let Some(call) = route.calls.iter().find(|call| call.caller.is_repeated(call.block)) {
            return Err(reason!(call.shown(), " has several instances, so import `{address}` by hand"));
        }
        if !root.received_aliases().is_empty() {
            return Err(reason!(
                root.described(),
                " is called from another repository, and Terraform ignores an `import` in a child module"
            ));
        }
        if !root.shows_it_is_root() {
            fix.assume(format!(
                "{} is a root: Terraform ignores an `import` in a child, and creates the object",
                root.described()
            ));
        }
        let (for_each, key) = match (module.attribute(resource, "count"), each) {
            (Some(count), _) => (
                format!(
                    "for_each = {{ for index in range({}) : index => index }}\n",
                    restated(&route, count, Slot::ARGUMENT)?
                ),
                "[each.value]",
            ),
            (_, Some(each)) => (format!("for_each = {}\n", restated(&route, each, Slot::VALUE)?), "[each.key]"),
            _ => (String::new(), ""),
        };
        let to = route.calls.iter().map(|call| format!("module.{}.", call.name())).collect::<String>()
            + &address.reference();
        let is_imported = |found: Node<'a>| {
            block::attribute(found, "to").is_some_and(|target| target.chain().any(|part| part.text() == to))
        };
        if root.blocks("import").any(is_imported) {
            fix.assume(format!(
                "the `import` block that {} has for `{to}` gives an ID that suits this type",
                root.described()
            ));
            continue;
        }
        let version = if !for_each.is_empty() {
            "1.7"
        } else if Reference::within(id).next().is_some() {
            "1.6"
        } else {
            "1.5"
        };
        let near = route.calls.first().map_or(resource, |call| call.block);
        fix.cover(root);
        place(
            fix,
            root,
            "import",
            &format!("import {{\n{for_each}to = {to}{key}\nid = {}\n}}", restated(&route, id, Slot::VALUE)?),
            Some(near),
        )?;
        guarantee_terraform(fix, root, version, "an `import` block of this form")?;
    }
    fix.announce(module, &address);
    Ok(())
}

fn restated<'a>(route: &Route<'a>, expression: Node<'a>, slot: Slot) -> Result<String, Refusal> {
    route
        .restate(expression)
        .map(|code| code.fit(slot))
        .map_err(|name| reason!("the import needs {name}, which ", route.root().described(), " cannot express"))
}
