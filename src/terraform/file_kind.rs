//! What a file is for, going by its name.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{block, paths, position};
use crate::syntax::{Document, Form, JsonSchema, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Configuration,
    Variables,
    Test,
    /// `.tfquery.hcl`, which `terraform query` reads with the module.
    Query,
    Stack,
    Terragrunt,
    Lock,
}

impl FileKind {
    pub fn of(name: &str) -> Option<Self> {
        if name == ".terraform.lock.hcl" {
            return Some(Self::Lock);
        }
        let native = name.strip_suffix(".json").unwrap_or(name);
        let is_loaded = !name.starts_with('.') || native.ends_with(".auto.tfvars");
        let (stem, extension) = native.rsplit_once('.').filter(|_| is_loaded)?;
        match (extension, stem.rsplit_once('.').map(|(_, inner)| inner)) {
            ("tf" | "tofu", _) => Some(Self::Configuration),
            ("tfvars", _) => Some(Self::Variables),
            ("tftest" | "tofutest", _) | ("hcl", Some("tftest" | "tofutest" | "tfmock")) => Some(Self::Test),
            ("tfquery", _) | ("hcl", Some("tfquery")) => Some(Self::Query),
            ("hcl", Some("tfcomponent" | "tfdeploy" | "tfstack")) => Some(Self::Stack),
            ("hcl", Some("pkr" | "pkrvars" | "nomad")) => None,
            ("hcl", _) => Some(Self::Terragrunt),
            _ => None,
        }
    }

    /// Code that Terragrunt generates, and code that belongs to no file, count as configuration.
    pub fn of_document(document: &Document) -> Self {
        let path = document.path();
        if path.ends_with(".tf") || document.heredoc().is_some() {
            return Self::Configuration;
        }
        Self::of(paths::name(path)).unwrap_or(Self::Configuration)
    }

    pub(super) fn form(self, name: &str) -> Form {
        match self {
            _ if !name.ends_with(".json") => Form::Items,
            Self::Variables => Form::Json(&VARIABLES),
            Self::Test => Form::Json(&TESTS),
            _ => Form::Json(&BLOCKS),
        }
    }
}

pub(super) fn is_override(name: &str) -> bool {
    let stem = name.strip_suffix(".json").unwrap_or(name).rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// The file that takes the place of this one, or whose place it takes, under OpenTofu.
pub(super) fn twin(name: &str) -> Option<String> {
    let pairs = [(".tf", ".tofu"), (".tofu", ".tf"), (".tf.json", ".tofu.json"), (".tofu.json", ".tf.json")];
    pairs.iter().find_map(|(own, other)| Some(format!("{}{other}", name.strip_suffix(own)?)))
}

static VARIABLES: JsonSchema = JsonSchema { labels: |_, _| None, is_bare: |_| false, has_templates: false };

static BLOCKS: JsonSchema =
    JsonSchema { labels, is_bare: |path| is_bare(FileKind::Configuration, path), has_templates: true };

static TESTS: JsonSchema = JsonSchema { labels, is_bare: |path| is_bare(FileKind::Test, path), has_templates: true };

fn labels(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("" | "check", "resource" | "data" | "ephemeral") | ("", "action") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "mock_provider" | "check" | "run" | "dependency")
        | ("resource" | "data" | "ephemeral" | "provider" | "content", "dynamic")
        | ("resource" | "removed", "provisioner")
        | ("terraform", "backend") => Some(1),
        ("", "locals" | "terraform" | "moved" | "import" | "removed" | "variables")
        | ("run", "variables" | "module" | "plan_options")
        | ("" | "run" | "mock_provider", "override_resource" | "override_data" | "override_module")
        | ("resource" | "data" | "ephemeral" | "removed", "lifecycle")
        | ("resource" | "provisioner", "connection")
        | ("lifecycle", "action_trigger")
        | ("module", "_")
        | ("variable", "validation")
        | ("terraform", "required_providers")
        | ("dynamic", "content") => Some(0),
        _ => None,
    }
}

/// JSON writes in plain strings what is not evaluated. A provider's requirements mix those with real strings.
fn is_bare(file: FileKind, path: &[&str]) -> bool {
    !position::of_path(file, path).is_value() && path.first() != Some(&"terraform")
}

/// What generators write at the top of a file. Terraform's own `__generated__` marks code that is meant to be edited.
static GENERATED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let marks = [
        r"@generated\b",
        r"\bgenerated\b.*\bdo not (edit|modify|change)\b",
        r"\bdo not (edit|modify|change)\b.*\bgenerated\b",
        r"^\W*(auto-?|automatically )?generated (by|with|from|via|automatically|file|code)\b",
        r"\b(file|code) (is|was|has been) (auto-?|automatically )?generated\b",
    ];
    Regex::new(&format!("(?ims-u){}", marks.join("|"))).ok()
});

/// Whether the comments before a file's first item say that a program writes it.
pub(crate) fn is_generated(document: &Document) -> bool {
    let end = document.root().child(0).map_or(document.text().len(), |first| first.span().start);
    let header = document.text().as_bytes().get(..end).filter(|_| document.heredoc().is_none()).unwrap_or_default();
    let has_word = header.windows(8).any(|word| word.eq_ignore_ascii_case(b"enerated"));
    document.path().ends_with("cdk.tf.json")
        || (has_word && GENERATED.as_ref().is_some_and(|marks| marks.is_match(header)))
}

/// Whether SOPS has encrypted a file of values. It signs the keys too, so no other program can change one.
pub(crate) fn is_encrypted(document: &Document) -> bool {
    document.is_json()
        && block::attribute(document.root(), "sops").is_some_and(|sops| block::attribute(sops, "mac").is_some())
}

/// Whether code is a value in a tfvars file. Those may be secrets, and are never copied or shown.
pub(crate) fn is_secret(code: Node<'_>) -> bool {
    !code.is_key() && FileKind::of_document(code.document()) == FileKind::Variables
}
