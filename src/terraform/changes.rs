//! How one release of a module differs from the one before, as far as its callers are concerned.
//!
//! `tfmod derive module` writes this down, and the verb `carry` reads it. Users edit and ship it, so it is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the folder of each module in the old release. The top one is `.`.
pub(crate) type Changes = BTreeMap<String, ModuleChanges>;

/// Stands for any element of a list or a map in a path of keys, as in `services.*.ports`.
pub(crate) const ANY_ELEMENT: &str = "*";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModuleChanges {
    /// What became of the folder itself.
    pub folder: NameChange,
    /// The new release's constraints, on `terraform` and on providers by source.
    pub requires: BTreeMap<String, String>,
    /// The new names of the inputs that have come to need a value.
    pub required: Vec<String>,
    /// The optional inputs that the old release lacks. Terragrunt may have passed such a name all along, to no effect.
    pub added: Vec<String>,
    /// The new inputs, and paths of new keys, whose defaults set something.
    pub new_settings: Vec<String>,
    /// What every call must see to.
    pub report: Vec<String>,
    /// These three are by old name.
    pub inputs: BTreeMap<String, InputChange>,
    pub outputs: BTreeMap<String, NameChange>,
    pub resources: BTreeMap<String, ResourceChange>,
}

#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NameChange {
    #[serde(skip_serializing_if = "is_default")]
    pub rename: Option<String>,
    /// Whether the evidence for the new name falls short, which makes it unsafe.
    #[serde(skip_serializing_if = "is_default")]
    pub guessed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub removed: bool,
    /// What each reader of an output must see to.
    #[serde(skip_serializing_if = "is_default")]
    pub report: Option<String>,
    #[serde(skip)]
    pub evidence: String,
}

#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct InputChange {
    /// A name, or `OBJECT.FIELD`.
    #[serde(skip_serializing_if = "is_default")]
    pub rename: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub guessed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub removed: bool,
    /// For a removed input: whatever value it has can go.
    #[serde(skip_serializing_if = "is_default")]
    pub drop: bool,
    /// The old default as HCL, if the new one differs or the input is removed.
    #[serde(skip_serializing_if = "is_default")]
    pub was: Option<String>,
    /// Whether the old default may mean something else to the new release, so that it is reported and not written.
    #[serde(skip_serializing_if = "is_default")]
    pub by_hand: bool,
    /// Whether a null that a call passes comes to another value now.
    #[serde(skip_serializing_if = "is_default")]
    pub null_differs: bool,
    /// What a call that sets it must see to.
    #[serde(skip_serializing_if = "is_default")]
    pub report: Option<String>,
    /// The conditions of new `validation` blocks, with the old name in them.
    #[serde(skip_serializing_if = "is_default")]
    pub validations: Vec<String>,
    /// New names of keys inside the value, by their old path. Only their place of use can show these, so they are unsafe.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: BTreeMap<String, String>,
    /// The paths of keys that the new release does not read.
    #[serde(skip_serializing_if = "is_default")]
    pub unread: Vec<String>,
    /// The old defaults of keys as HCL, by old path. A null cannot be written, as the new default would replace it.
    #[serde(skip_serializing_if = "is_default")]
    pub key_defaults: BTreeMap<String, String>,
    /// Both types, if they differ. Left out, a type is `any`.
    #[serde(skip_serializing_if = "is_default")]
    pub old_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub new_type: Option<String>,
    #[serde(skip)]
    pub evidence: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ResourceChange {
    /// Its new address in the module, for which the module has no `moved` block.
    #[serde(skip_serializing_if = "is_default")]
    pub rename: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub guessed: bool,
    /// It is gone, or its instances have other keys.
    #[serde(skip_serializing_if = "is_default")]
    pub removed: bool,
    /// Conditions that a call met if it had the resource. `try(var.NAME, DEFAULT)` in them is the call's argument.
    #[serde(skip_serializing_if = "is_default")]
    pub when: Vec<String>,
    #[serde(skip)]
    pub evidence: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
