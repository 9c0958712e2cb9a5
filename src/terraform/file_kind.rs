//! What a file is for, going by its name.

use crate::syntax::{Form, JsonSchema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Configuration,
    Variables,
    Test,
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
            ("hcl", Some("pkr" | "pkrvars" | "nomad")) => None,
            ("hcl", _) => Some(Self::Terragrunt),
            _ => None,
        }
    }

    pub(super) fn form(self, name: &str) -> Form {
        match self {
            _ if !name.ends_with(".json") => Form::Items,
            Self::Variables => Form::Json(&VARIABLES),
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

static VARIABLES: JsonSchema = JsonSchema { labels: |_, _| None, is_bare: |_, _| false, has_templates: false };

static BLOCKS: JsonSchema = JsonSchema { labels, is_bare, has_templates: true };

fn labels(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("" | "check", "resource" | "data" | "ephemeral") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check" | "run" | "dependency") => Some(1),
        ("", "locals" | "terraform" | "moved" | "import" | "removed" | "variables")
        | ("run", "variables" | "module") => Some(0),
        ("resource" | "data" | "ephemeral" | "removed", "lifecycle")
        | ("terraform", "required_providers")
        | ("dynamic", "content") => Some(0),
        ("resource" | "data" | "ephemeral" | "provider" | "content", "dynamic")
        | ("resource", "provisioner")
        | ("terraform", "backend") => Some(1),
        _ => None,
    }
}

fn is_bare(parent: &str, name: &str) -> bool {
    matches!(
        (parent, name),
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on")
            | ("resource" | "data" | "ephemeral" | "import", "provider")
            | ("module" | "run", "providers")
            | ("moved" | "import" | "removed", "from" | "to")
            | ("lifecycle", "ignore_changes" | "replace_triggered_by")
            | ("run", "expect_failures")
            | ("dynamic", "iterator")
    )
}
