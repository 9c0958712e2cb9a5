//! The little that tfmod is told of providers' schemas. The facts themselves are data.

use serde::Deserialize;

use super::Module;
use crate::syntax::Node;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProviderFacts {
    /// The attributes that are plain strings in every resource and data source that has them.
    strings: Vec<String>,
    /// Whether every argument has one type, to which Terraform converts whatever it is given.
    #[serde(default)]
    has_fixed_types: bool,
    /// The data sources that only put their arguments in another form, so that it does not matter when they are read.
    #[serde(default)]
    pure: Vec<String>,
}

impl<'a> Module<'a> {
    fn provider_facts(self, block: Node<'a>) -> Option<&'static ProviderFacts> {
        (self.overlay.repository().provider_facts)(&self.provider_source(&self.provider_of(block)?.type_name))
    }

    /// Whether an attribute of a resource or data source is known to be a string that is not sensitive.
    pub fn is_plain_string(self, block: Node<'a>, attribute: &str) -> bool {
        self.provider_facts(block).is_some_and(|facts| facts.strings.iter().any(|name| name == attribute))
    }

    pub fn is_pure(self, data: Node<'a>) -> bool {
        self.provider_facts(data).is_some_and(|facts| facts.pure.iter().any(|name| name == data.label(0)))
    }

    pub(super) fn converts_arguments(self, block: Node<'a>) -> bool {
        self.provider_facts(block).is_some_and(|facts| facts.has_fixed_types)
    }
}
