//! A codemod file as it is written. The comments here are also those of its JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::written::{At, Many, Plain, Text, TextOr};
use crate::verbs::{Apart, Shape, Spelling, State};

type Json = BTreeMap<String, serde_json::Value>;

/// A tfmod codemod.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Codemod")]
pub(super) struct CodemodFile {
    /// One line that says what the codemod does.
    pub summary: String,
    /// Markdown for `tfmod explain`.
    #[serde(default)]
    pub docs: String,
    #[serde(default)]
    pub safety: Safety,
    #[serde(default)]
    pub params: BTreeMap<String, At<ParamFile>>,
    /// Constants, each of which is a hole.
    #[serde(default)]
    #[schemars(with = "Json")]
    pub data: toml::Table,
    /// `.data.toml` files beside this one, whose keys are holes too.
    #[serde(default)]
    pub include: Vec<Text>,
    /// Named sets of origins, for `any_origin` and `all_origins`.
    #[serde(default)]
    pub shapes: BTreeMap<String, Many<TextOr<TextShape>>>,
    /// The `in` of every rule that has none, and no `table` or `use`.
    #[serde(default)]
    pub r#in: Many<String>,
    /// Named expressions for every rule.
    #[serde(default)]
    pub r#let: BTreeMap<String, Text>,
    /// Guards for every rule, after its own.
    #[serde(default)]
    pub r#where: Guards,
    #[serde(default)]
    pub require: Guards,
    #[serde(default)]
    pub assume: Guards,
    #[serde(default)]
    pub rule: Vec<At<RuleFile>>,
    /// Named lists of `then` rules, for use in several places.
    #[serde(default)]
    pub steps: BTreeMap<String, Vec<At<RuleFile>>>,
    #[serde(default)]
    pub test: Vec<TestFile>,
}

/// Whether the next plan is unchanged by the fixes, or loses only the fault that they are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Safety {
    Safe,
    #[default]
    Unsafe,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Param")]
pub(super) struct ParamFile {
    pub r#type: ParamType,
    #[serde(default)]
    pub docs: String,
    #[schemars(with = "Option<serde_json::Value>")]
    pub default: Option<toml::Value>,
    /// Null when it is not given.
    #[serde(default)]
    pub optional: bool,
    /// The values of a choice.
    #[serde(default)]
    pub of: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ParamType {
    String,
    Name,
    Bool,
    List,
    Map,
    Choice,
    Version,
    Expression,
    /// Something that exactly one module declares. The codemod runs in that module only.
    Address,
    /// The same, which may end in the key of an instance.
    Instance,
    /// A list of things that one module declares. The codemod runs in that module only.
    Addresses,
    /// An input of a call at any depth, such as `module.app.var.size`. The codemod runs in the module where it starts.
    Input,
    /// A saved reply of the workspace variables API, read as the list of its Terraform variables' keys.
    WorkspaceVariables,
    /// A list of addresses, which may hold `*` or be the names of files. The codemod runs in the module that has them.
    Selection,
    /// A relative path, to a folder that need not exist.
    Folder,
    /// A folder with Terraform files, from the current one. The codemod runs once for it.
    ExistingFolder,
    /// A state file or the output of `terraform show -json`, of which only addresses and import IDs are kept.
    State,
    /// The output of `terraform show -json PLAN`, read as the addresses of the destroys and creates that pair up.
    Plan,
    /// How a module's new release differs from the old, as `tfmod derive module` writes it.
    Changes,
    /// A version constraint, such as `~> 2.0`.
    Constraint,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TextShape {
    /// A regular expression for a constant string.
    pub text: Text,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Files {
    #[default]
    Terraform,
    Tfvars,
    Terragrunt,
    Tests,
    Stacks,
}

pub(super) type Guards = Many<TextOr<GuardFile>>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Guard")]
pub(super) struct GuardFile {
    pub that: Text,
    /// What to say when the condition is not known to hold.
    pub r#else: Text,
}

/// Selects sites, checks them, and applies at most one verb.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Rule")]
pub(super) struct RuleFile {
    pub files: Option<Files>,
    /// Dotted paths to blocks or objects.
    pub r#in: Many<String>,
    /// In a `then` rule: like `in`, from the top of the module.
    pub elsewhere: Many<String>,
    /// An item directly in the block, or an expression at any depth.
    pub find: Many<String>,
    /// A dotted path in the block that is set or read.
    pub item: Option<Text>,
    /// A dotted path in the block that is set.
    pub argument: Option<Text>,
    /// A dotted path in the block that is read.
    pub reads: Option<Text>,
    /// Selects the locals, variables and data sources that nothing uses.
    pub unused: bool,
    /// A list. The rule runs for each element, which is `$each`.
    pub each: Option<Text>,
    pub r#let: BTreeMap<String, Text>,
    /// False: not a site. Unknown: a finding.
    pub r#where: Guards,
    /// False or unknown: a finding.
    pub require: Guards,
    /// False or unknown: the fix is unsafe.
    pub assume: Guards,
    /// Makes the fix unsafe, and says what the user accepts with it.
    pub r#unsafe: Option<Text>,
    /// Swaps the match for a template. An empty one deletes it.
    pub replace: Option<Text>,
    /// Deletes the match, the item or the block, unless something still uses it.
    pub delete: bool,
    /// Adds one more nested block, unless there is one like it.
    pub add: Option<At<TextOr<AddFile>>>,
    /// Writes a comment above the match or the block.
    pub comment: Option<At<TextOr<CommentFile>>>,
    pub companion: Option<CompanionFile>,
    /// Merges a template into the block or object.
    pub ensure: Option<Text>,
    /// Merges top-level blocks into the module.
    pub declare: Option<Text>,
    pub rename: Option<At<TextOr<RenameFile>>>,
    pub bump: Option<BumpFile>,
    /// Carries the selected call over these changes to its module, as `tfmod derive module` writes them.
    pub carry: Option<At<Plain>>,
    /// Passes `PROVIDER.ALIAS` down through module calls.
    pub wire: Option<Text>,
    /// Moves the provider block to the roots.
    pub hoist: bool,
    pub repoint: Option<RepointFile>,
    /// Turns `count` into `for_each`, with this list of keys, or with keys worked out if it is empty.
    /// With `{ from, to }`, gives an instance another key, or makes the block an instance.
    pub rekey: Option<At<Plain>>,
    pub merge: Option<MergeFile>,
    /// Gives the block a `count` of 1 while this condition holds, and of 0 otherwise.
    pub switch: Option<Text>,
    /// Passes this input of a call up to the module, by a variable at each level.
    pub expose: Option<At<Plain>>,
    pub extract: Option<ExtractFile>,
    /// Turns the blocks of each name into one attribute.
    pub collapse: Option<BTreeMap<String, Shape>>,
    /// Turns a list of objects into blocks. These are the fields of a computed list; one that ends in `?` may be missing.
    pub expand: Option<Vec<String>>,
    /// Writes `import` blocks with this ID in the roots.
    pub import: Option<Text>,
    /// Writes a `moved` block for each `{ from, to }` of this list.
    pub record: Option<At<Plain>>,
    /// Takes `[0]` from what `reads` selects.
    pub unindex: bool,
    /// Selects and rewrites one old spelling.
    pub respell: Option<Spelling>,
    pub r#move: Option<MoveFile>,
    /// Puts what the selected call's module declares in place of the call.
    pub inline: bool,
    /// Deletes a declaration that nothing reads, with the arguments and keys that set it.
    pub prune: bool,
    /// Reports what Terraform would reject in each module.
    pub validate: bool,
    /// Runs another codemod: a built-in, or a file relative to this one.
    pub r#use: Option<Text>,
    /// The arguments of `use` or of `steps`.
    #[schemars(with = "Json")]
    pub with: toml::Table,
    /// One rule for each `resource.TYPE.path`, `data.TYPE.path` or `provider.NAME.path`.
    pub table: Option<Table>,
    /// Rules that run once each, in order, on the result.
    pub then: Many<RuleFile>,
    /// Rules of which only the first that has a site runs, before `then`.
    pub first: Many<RuleFile>,
    /// The name of a list under `[steps]`, which runs before `first` and `then`.
    pub steps: Option<Text>,
    /// In a `then` rule: a refusal becomes a note.
    pub optional: bool,
    /// What is wrong. The default is the summary.
    pub message: Option<Text>,
    /// Advice.
    pub note: Option<Text>,
    /// While a site is left, no later rule raises a provider's version in its module, or in those run with it.
    pub holds: bool,
    /// The next plan is meant to change the resource.
    pub announces: bool,
    /// Each match is rewritten once, and the result is not matched again.
    pub once: bool,
    /// The rule only shares its `in`, `let` and guards with those below it, up to the next `use` or `section`.
    pub section: bool,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Add")]
pub(super) struct AddFile {
    pub block: Text,
    /// The argument that tells one such block from another.
    pub by: Option<Text>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Comment")]
pub(super) struct CommentFile {
    pub text: Text,
    /// Whether it is the first line in the block, and not the line above.
    #[serde(default)]
    pub inside: bool,
}

/// Declares a resource beside the selected one, with an instance for each of that one's.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Companion")]
pub(super) struct CompanionFile {
    pub r#type: Text,
    /// Its arguments that read an attribute of the selected resource.
    pub link: BTreeMap<String, Text>,
    /// A template for its other settings.
    pub set: Option<Text>,
    /// Arguments that both must have alike, besides `provider`.
    #[serde(default)]
    pub copy: Vec<Text>,
}

/// Turns blocks of the module into one of this name, with `for_each`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Merge")]
pub(super) struct MergeFile {
    pub addresses: At<Plain>,
    pub name: At<Plain>,
}

/// Rows, in the order written.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Table(#[schemars(with = "BTreeMap<String, Row>")] pub indexmap::IndexMap<Spanned<String>, Row>);

/// What becomes of one type, argument or attribute.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Row {
    /// The new path. One that starts with a dot is relative to the block that holds the old.
    pub rename: Option<String>,
    /// Negates the value and its readers. Null stays null.
    pub invert: bool,
    /// New values by old: a string, `true` or `false`. Null stays null.
    #[schemars(with = "Json")]
    pub map: toml::Table,
    /// A template for the new value, in which `$value` is the old.
    pub value: Option<Text>,
    /// A template for readers, in which `$value` reads the new attribute.
    pub read: Option<Text>,
    pub drop: bool,
    /// A finding that says what to do.
    pub report: Option<String>,
    /// A note for each block that does not set the path.
    pub unset: Option<String>,
    /// The old default, as HCL. It is written down wherever the path is not set or may be null.
    pub was: Option<Text>,
    /// A finding for each block that does not set the path.
    pub required: bool,
    /// Limits the row to where the path is set, or to where it is read.
    pub only: Option<Only>,
    pub r#where: Guards,
    pub require: Guards,
    pub assume: Guards,
    pub r#unsafe: Option<Text>,
    pub message: Option<Text>,
    pub note: Option<Text>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Only {
    Argument,
    Reads,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Rename")]
pub(super) struct RenameFile {
    pub to: Option<Text>,
    pub state: Option<State>,
    /// A template for the new value, in which `$value` is the old.
    pub value: Option<Text>,
    /// A template for readers, in which `$value` reads the new attribute.
    pub read: Option<Text>,
    /// A map from old to new names of a module call's arguments.
    pub inputs: Option<At<Plain>>,
    /// A map from old to new names of the outputs read from a module call.
    pub outputs: Option<At<Plain>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Bump")]
pub(super) struct BumpFile {
    pub to: At<Plain>,
    /// A provider's source, or `"terraform"`. Without it, the selected module call is bumped.
    pub provider: Option<At<Plain>>,
    /// The name of the new version's tag in git, where that is known.
    pub tag: Option<At<Plain>>,
    /// The commit of the new version, for commit pins.
    pub commit: Option<At<Plain>>,
    /// Whether a module that uses the provider and has no constraint gets one.
    pub floor: Option<At<Plain>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Move")]
pub(super) struct MoveFile {
    /// The addresses of the blocks to move.
    pub blocks: Option<At<Plain>>,
    /// The folder to move, in place of blocks.
    pub folder: Option<At<Plain>>,
    /// A file, `module.NAME`, `.` or a folder. With `source`, the name of the new call.
    pub to: At<Plain>,
    /// The folder of a new module for the blocks.
    pub source: Option<At<Plain>>,
    /// The state that has the blocks, where they go to another root.
    pub state: Option<At<Plain>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Repoint")]
pub(super) struct RepointFile {
    /// The provider settings that are to differ.
    pub set: Text,
    /// The alias of a configuration that has to be written.
    pub alias: Text,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Extract")]
pub(super) struct ExtractFile {
    /// The argument or the blocks to move. The default is the rule's `argument`.
    pub item: Option<Text>,
    /// The type of the new resource.
    pub into: Text,
    /// Its arguments that read an attribute of the old one.
    pub link: BTreeMap<String, Text>,
    /// Arguments that both must have alike, besides `provider`.
    #[serde(default)]
    pub copy: Vec<Text>,
    /// The item is one block, whose contents become the new resource's own.
    #[serde(default)]
    pub unwrap: bool,
    /// A template for the condition under which the new resource exists.
    pub when: Option<Text>,
    pub apart: Option<Apart>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Test")]
pub(super) struct TestFile {
    pub name: String,
    /// The text of `main.tf`, or a table from path to text.
    pub before: TextOr<BTreeMap<String, String>>,
    /// The files that change. Without it, nothing may.
    pub after: Option<TextOr<BTreeMap<String, String>>>,
    /// The files at the commit that `--since` names, where they differ from `before`.
    pub earlier: Option<TextOr<BTreeMap<String, String>>>,
    #[serde(default)]
    #[schemars(with = "Json")]
    pub with: toml::Table,
    /// As `--target`.
    #[serde(default)]
    pub target: BTreeMap<String, String>,
    /// As `--unsafe`.
    #[serde(default)]
    pub r#unsafe: bool,
    /// Part of the text of each finding or held fix, in order.
    #[serde(default)]
    pub findings: Vec<String>,
    /// Part of the text of notes that must be given.
    #[serde(default)]
    pub notes: Vec<String>,
}
