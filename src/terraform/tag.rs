//! Git tags that name a version, perhaps after a prefix: `v1.0.0`, `queue-v1.0.0`, `queue/1.0.0`.

use super::Version;

pub(crate) struct Tag<'t> {
    /// Repositories with several modules give each a series of its own.
    pub prefix: &'t str,
    /// As it is written, with any `v`.
    pub number: &'t str,
    pub version: Version,
}

impl<'t> Tag<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        if let Some(version) = Version::parse(text) {
            return Some(Self { prefix: "", number: text, version });
        }
        // A prefix is written into sources as it is.
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./@+".contains(&byte)) {
            return None;
        }
        text.match_indices(['-', '/', '_', '@']).find_map(|(separator, _)| {
            let (prefix, number) = text.split_at(separator + 1);
            // `release/1.2` and `feature-v2` are more likely branches.
            let version = Version::parse(number).filter(|_| number.matches('.').count() >= 2)?;
            Some(Self { prefix, number, version })
        })
    }

    /// The number without its `v`.
    pub fn bare(&self) -> &'t str {
        self.number.trim_start_matches(['v', 'V'])
    }

    /// Git takes `tags/v1` and `refs/tags/v1` for `v1`.
    pub fn series(&self) -> &'t str {
        self.prefix.trim_start_matches("refs/").trim_start_matches("tags/")
    }
}
