//! Module sources, in all their spellings.

use crate::text::Span;

const DEFAULT_REGISTRIES: [&str; 2] = ["registry.terraform.io/", "registry.opentofu.org/"];

pub(crate) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix)) || source == ".."
}

/// For Terragrunt, which takes any other text for a path.
pub(crate) fn is_remote(source: &str) -> bool {
    ["::", "://", "?ref=", "&ref=", "?version="].iter().any(|mark| source.contains(mark))
        || ["git@", "github.com/", "bitbucket.org/", "gitlab.com/"].iter().any(|start| source.starts_with(start))
}

/// A source without what only says how to fetch it.
#[derive(PartialEq)]
pub(crate) struct Location {
    /// The repository, or the registry address, in lower case.
    pub package: String,
    pub subdirectory: String,
}

impl Location {
    pub fn of(source: &str) -> Self {
        let (address, query) = source.split_once('?').unwrap_or((source, ""));
        let address = address.split_once("::").map_or(address, |(_, rest)| rest);
        let address = address.split_once("://").map_or(address, |(_, rest)| rest).trim_start_matches('/');
        let (repository, subdirectory) =
            address.split_once("//").unwrap_or((address, query.split_once("//").map_or("", |(_, rest)| rest)));
        let (host, path) = repository.split_once('/').unwrap_or((repository, ""));
        let host = host.rsplit_once('@').map_or(host, |(_, rest)| rest);
        let (host, first) = host.split_once(':').unwrap_or((host, ""));
        let is_port = first.bytes().all(|byte| byte.is_ascii_digit());
        let mut parts: Vec<_> = [host, if is_port { "" } else { first }]
            .into_iter()
            .chain(path.split('/'))
            .filter(|part| !part.is_empty())
            .collect();
        // These hosts need no `//` before a subdirectory.
        let inner = if matches!(host, "github.com" | "bitbucket.org") {
            parts.split_off(parts.len().min(3))
        } else {
            Vec::new()
        };
        let package = parts.join("/").to_lowercase();
        let package = DEFAULT_REGISTRIES.iter().find_map(|registry| package.strip_prefix(registry)).unwrap_or(&package);
        let subdirectory: Vec<_> =
            inner.into_iter().chain(subdirectory.split('/')).filter(|part| !matches!(*part, "" | ".")).collect();
        Self {
            package: package.strip_suffix(".git").unwrap_or(package).to_owned(),
            subdirectory: subdirectory.join("/"),
        }
    }
}

/// Where the value of `ref`, of an OCI `tag` or of Terragrunt's `version` lies in a source.
pub(crate) fn revision(source: &str) -> Option<Span> {
    let mut start = source.find('?')? + 1;
    source[start..].split('&').find_map(|argument| {
        let end = start + argument.len();
        start = end + 1;
        let value = ["ref=", "tag=", "version="].iter().find_map(|key| argument.strip_prefix(key))?;
        let begins = end - value.len();
        Some(Span::new(begins, begins + value.find("//").unwrap_or(value.len())))
    })
}

pub(crate) fn is_commit(revision: &str) -> bool {
    (7..=64).contains(&revision.len()) && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A provider's source as `namespace/type`, with its host unless that is a default one.
pub(crate) fn provider(source: &str) -> String {
    let source = source.to_lowercase();
    let source = DEFAULT_REGISTRIES.iter().find_map(|registry| source.strip_prefix(registry)).unwrap_or(&source);
    if source.contains('/') { source.to_owned() } else { format!("hashicorp/{source}") }
}
