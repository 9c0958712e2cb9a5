//! `import`: writes an `import` block for a resource in each root that reaches it.
//!
//! ```hcl
//! resource "aws_s3_bucket_acl" "a" {     # import {
//!   for_each = var.buckets               #   for_each = var.buckets
//!   bucket   = each.key                  #   to       = aws_s3_bucket_acl.a[each.key]
//! }                                      #   id       = each.key
//!                                        # }
//! ```

use super::bump::guarantee_terraform;
use super::extract::substituted;
use super::placement::place;
use super::{FixBuilder, Site};
use crate::pattern::{Filler, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, Module, Route, block};

/// How an `import` block covers the instances of a resource. Both are empty if there is only one.
#[derive(Default)]
struct Instances {
    /// The whole line.
    for_each: String,
    /// What follows the address in `to`.
    index: &'static str,
}

pub(super) fn import<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    id: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let module = site.module;
    let (resource, address) = site.declaration()?;
    let is_absent = |value: &Value<'a>| {
        matches!(value, Value::Null | Value::Unknown) || value.node().is_some_and(|code| code.kind() == Kind::Null)
    };
    if id.holes().any(|(_, hole)| filler.holes.get(hole.name()).is_none_or(is_absent)) {
        return Err(reason!("the ID of `{address}` is not in the configuration, so import it by hand"));
    }
    let id = fix.overlay.fragment(&filler.expression(id.node(), Slot::VALUE)?).ok_or("the ID is not valid HCL")?;
    // An `import` block has no `count`, so it goes through the indexes with `for_each`.
    let indexes =
        reference::uses_of(id, "count", "index").into_iter().map(|index| (index, Code::term("each.value"))).collect();
    let id = fix.overlay.fragment(&substituted(id, id.span(), indexes)).ok_or("the ID is not valid HCL")?;
    for route in module.routes().ok_or("the module is reached in too many ways; write the import by hand")? {
        let root = route.root();
        check_route(fix, &route, &address)?;
        let Instances { for_each, index } = instances(module, &route, resource)?;
        let calls: String = route.calls.iter().map(|call| format!("module.{}.", call.name())).collect();
        let to = calls + &address.reference();
        if is_imported(root, &to) {
            fix.assume(format!(
                "the `import` block that {} has for `{to}` gives an ID that suits this type",
                root.described()
            ));
            continue;
        }
        // Terraform 1.5 brought the block, 1.6 references in its `id`, and 1.7 its `for_each`.
        let version = if !for_each.is_empty() {
            "1.7"
        } else if Reference::within(id).next().is_some() {
            "1.6"
        } else {
            "1.5"
        };
        let near = route.calls.first().map_or(resource, |call| call.block);
        fix.cover(root);
        let text = format!("import {{\n{for_each}to = {to}{index}\nid = {}\n}}", restated(&route, id, Slot::VALUE)?);
        place(fix, root, "import", &text, Some(near))?;
        guarantee_terraform(fix, root, version, "an `import` block of this form")?;
    }
    fix.announce(module, &address);
    Ok(())
}

/// Checks that an `import` block in the route's root would reach the resource.
fn check_route<'a>(fix: &mut FixBuilder<'a>, route: &Route<'a>, address: &Address) -> Result<(), Refusal> {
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
    Ok(())
}

fn instances<'a>(module: Module<'a>, route: &Route<'a>, resource: Node<'a>) -> Result<Instances, Refusal> {
    if let Some(count) = module.attribute(resource, "count") {
        let count = restated(route, count, Slot::ARGUMENT)?;
        let for_each = format!("for_each = {{ for index in range({count}) : index => index }}\n");
        return Ok(Instances { for_each, index: "[each.value]" });
    }
    if let Some(collection) = module.attribute(resource, "for_each") {
        let for_each = format!("for_each = {}\n", restated(route, collection, Slot::VALUE)?);
        return Ok(Instances { for_each, index: "[each.key]" });
    }
    Ok(Instances::default())
}

/// Whether the root imports to this address, or to an instance of it.
fn is_imported(root: Module<'_>, to: &str) -> bool {
    let mut targets = root.blocks("import").filter_map(|import| block::attribute(import, "to"));
    targets.any(|target| target.chain().any(|part| part.text() == to))
}

/// An expression of the module, in the terms of the route's root.
fn restated<'a>(route: &Route<'a>, expression: Node<'a>, slot: Slot) -> Result<String, Refusal> {
    route.restate(expression).map(|code| code.fit(slot)).map_err(|name| {
        reason!(
            "the import needs {name}, which ",
            route.root().described(),
            " cannot express; write the import by hand"
        )
    })
}
