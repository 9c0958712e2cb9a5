//! `add`: one more of a block that may be repeated, where `ensure` would merge into all that there are.

use super::ensure::{agrees, ensure};
use super::{FixBuilder, Site};
use crate::pattern::{self, Filler, Pattern};
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::{Module, block};

/// The blocks that Terraform rejects in an override file.
const CHECKS: [&str; 3] = ["precondition", "postcondition", "validation"];

pub(crate) struct Addition {
    pub blocks: Pattern,
    /// The argument that tells one such block from another. Without one, all the settings do.
    pub key: Option<String>,
}

impl Addition {
    pub(super) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<(), Refusal> {
        for template in self.blocks.root().children() {
            let scope = fix.fresh(site.block()?)?;
            self.add_one(fix, site.module, scope, template, filler)?;
        }
        Ok(())
    }

    fn add_one<'a>(
        &self,
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        scope: Node<'a>,
        template: Node<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<(), Refusal> {
        let text = filler.items(template)?;
        let new = fix.overlay.items(&text).and_then(|file| file.child(0)).ok_or("the template is not valid HCL")?;
        let name = block::item_name(new);
        let mut existing = module.find(scope, &[name]);
        // The blocks of an override file replace all earlier ones of their name, so the new one must join those.
        let home = existing.last().and_then(|last| block::holder(*last)).unwrap_or(scope);
        existing.retain(|found| home.contains(*found));
        if let Some(attribute) = existing.iter().find(|found| found.kind() != Kind::Block) {
            return Err(reason!("`{name}` is an attribute at ", *attribute, "; add the element there by hand"));
        }
        if existing.iter().any(|found| has_settings(module, *found, new)) {
            return Ok(());
        }
        if CHECKS.contains(&name) && module.is_override(home.document()) {
            let path = [block::path_of(home), vec![name.to_owned()]].concat();
            if module.find(home.top(), &path).into_iter().any(|found| has_settings(module, found, new)) {
                return Ok(());
            }
            return Err(reason!("an override file can hold no `{name}`; add it to the block that this one overrides"));
        }
        if let Some(key) = &self.key
            && let Some(same) = with_same_key(fix, module, &existing, new, key)?
        {
            return ensure(fix, module, same, template, filler);
        }
        let body = block::container(home).filter(|body| body.kind() == Kind::Body);
        let body = body.ok_or_else(|| reason!("only a block can hold the block `{name}`"))?;
        fix.edit(body, edit::add(body, Additions { blocks: vec![text], ..Additions::default() }))
    }
}

/// Whether `found` is there whenever `wanted` would be, and sets all that it sets.
fn has_settings<'a>(module: Module<'a>, found: Node<'a>, wanted: Node<'a>) -> bool {
    if let (Some(found), Some(wanted)) = (found.value(), wanted.value()) {
        return agrees(module, found, wanted);
    }
    if block::is_dynamic(found) || block::is_dynamic(wanted) {
        return pattern::same(found, wanted);
    }
    let is_set = |setting: Node<'a>| {
        block::named(found, block::item_name(setting)).any(|own| has_settings(module, own, setting))
    };
    let labels = |block: Node<'a>| block.labels().map(Node::as_name);
    found.kind() == wanted.kind() && labels(found).eq(labels(wanted)) && block::items(wanted).all(is_set)
}

/// The block that surely has the key of `new`. Without one, the fix is unsafe for each that may have it.
fn with_same_key<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    existing: &[Node<'a>],
    new: Node<'a>,
    key: &str,
) -> Result<Option<Node<'a>>, Refusal> {
    let name = block::item_name(new);
    let wanted = block::attribute(new, key).ok_or_else(|| reason!("the new `{name}` block does not set `{key}`"))?;
    let is_known = |code| module.constant(code).interpolated().is_some();
    let mut doubtful = Vec::new();
    for &found in existing {
        let Some(own) = block::attribute(found, key) else { continue };
        if agrees(module, own, wanted) && !block::is_dynamic(found) {
            return Ok(Some(found));
        }
        if agrees(module, own, wanted) || !is_known(own) || !is_known(wanted) {
            doubtful.push(found);
        }
    }
    for found in doubtful {
        fix.assume(reason!("the `{name}` block at ", found, " never has this `{key}`"));
    }
    Ok(None)
}
