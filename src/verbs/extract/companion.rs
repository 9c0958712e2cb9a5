//! `companion`: declares a resource beside another, with an instance for each of that one's.
//!
//! ```hcl
//! resource "aws_s3_bucket" "a" {     # resource "aws_s3_bucket_versioning" "a" {
//!   for_each = var.names             #   for_each = var.names
//! }                                  #   bucket   = aws_s3_bucket.a[each.key].id
//!                                    # }
//! ```

use std::collections::BTreeMap;

use super::gate::Repetition;
use super::host::Host;
use crate::pattern::{Filler, Pattern};
use crate::reason::{Refusal, reason};
use crate::syntax::edit;
use crate::terraform::{Address, AddressKind, Located};
use crate::verbs::ensure::ensure;
use crate::verbs::free_name::first_free;
use crate::verbs::{FixBuilder, Site};

pub(crate) struct Companion {
    pub type_name: String,
    /// Its arguments that read an attribute of the host.
    pub link: BTreeMap<String, String>,
    /// Arguments that both must have alike, besides `provider`.
    pub copy: Vec<String>,
    pub settings: Pattern,
}

impl Companion {
    /// Returns the site of the companion, unless that is in another module.
    pub(in crate::verbs) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Option<Site<'a>>, Refusal> {
        let host = Host::of(site, &self.copy)?;
        let Host { module, resource, .. } = host;
        let linked = host.linked(&self.type_name, &self.link);
        // The best is one that is sure to exist, and then one that this rule may change.
        if let Some(existing) = linked.iter().min_by_key(|one| (one.covers.is_empty(), one.resource.module != module)) {
            if !host.is_covered_by(&linked) {
                let node = existing.resource.node;
                fix.assume(reason!("the one at ", node, " exists for every instance of `", host.address, "`"));
                fix.effects.unsettled = Some(reason!(
                    "the one at ",
                    node,
                    " may not exist for every instance of `",
                    host.address,
                    "`; give each instance its own"
                ));
            }
            return self.complete(fix, &host, existing.resource, filler);
        }
        let like = Address::new(AddressKind::Resource, &self.type_name, &host.address.name);
        let address = first_free(fix, module, &like, std::slice::from_ref(&like.name), |_, _| true)?;
        let repetition = Repetition::of(fix, module, resource, "", None)?;
        let text = host.companion(&address, &repetition, &self.link, &filler.items(self.settings.root())?);
        fix.claim(module, &address);
        fix.announce(module, &address);
        fix.edit(resource, [edit::add_after(host.last_companion(), &text)])?;
        let block = module.declaration(&address).ok_or("the new resource does not parse")?;
        Ok(Some(Site::of_scope(module, block)))
    }

    /// Gives the settings to a companion that is there already.
    fn complete<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        Located { module, node }: Located<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Option<Site<'a>>, Refusal> {
        // That module may serve other resources too, so it is not this rule's to change.
        if module != host.module {
            return Ok(None);
        }
        if module.is_repeated(host.resource) && !module.is_repeated(node) {
            return Err(reason!(
                "the one at ",
                node,
                " is for one instance only; give it the same `count` or `for_each`"
            ));
        }
        ensure(fix, module, node, self.settings.root(), filler)?;
        if let Some(address) = Address::of(node) {
            fix.announce(module, &address);
        }
        Ok(Some(Site::of_scope(module, fix.fresh(node)?)))
    }
}
