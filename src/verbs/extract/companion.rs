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
    pub(in crate::verbs) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Site<'a>, Refusal> {
        let host = Host::of(site, &self.copy)?;
        let Host { module, resource, .. } = host;
        if let Some(existing) = host.linked(&self.type_name, &self.link) {
            return self.complete(fix, &host, existing, filler);
        }
        let like = Address::new(AddressKind::Resource, &self.type_name, &host.address.name);
        let address = first_free(fix, module, &like, std::slice::from_ref(&like.name), |_, _| true)?;
        let repetition = Repetition::of(fix, module, resource, "", None)?;
        let text = host.companion(&address, &repetition, &self.link, &filler.items(self.settings.root())?);
        fix.claim(module, &address);
        fix.announce(module, &address);
        fix.edit(resource, [edit::add_after(host.last_companion(), &text)])?;
        let block = module.declaration(&address).ok_or("the new resource does not parse")?;
        Ok(Site::of_scope(module, block))
    }

    /// Gives the settings to a companion that is there already.
    fn complete<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        host: &Host<'a>,
        Located { module, node }: Located<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Site<'a>, Refusal> {
        // That module may serve other resources too, so it is not this rule's to change.
        if module != host.module {
            return Ok(Site::of_module(host.module));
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
        Ok(Site::of_scope(module, fix.fresh(node)?))
    }
}
