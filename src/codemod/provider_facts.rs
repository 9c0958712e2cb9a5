//! Reads the built-in facts about providers' schemas.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::terraform::ProviderFacts;

static FACTS: LazyLock<BTreeMap<String, ProviderFacts>> =
    LazyLock::new(|| toml::from_str(include_str!("../../codemods/terraform/schemas.data.toml")).unwrap_or_default());

pub(crate) fn provider_facts(source: &str) -> Option<&'static ProviderFacts> {
    FACTS.get(source)
}
