//! Checks the names in `codemods/` against the schemas of the real providers.
//!
//! A file called `vN...` is the step to major N: what it selects must exist in that major or an earlier one, and what
//! it renames to must exist in N. Any other file may name what any version has. Whole paths are checked where a rule
//! spells them. Rules that follow a verb see code that is half rewritten, so there each name need only belong to one of
//! the types that the rule is about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use serde_json::Value as Json;
use toml::{Table, Value};

use crate::lab;

/// Names from the upgrade guides that came and went between two of the lab's versions, or that only a beta has.
const OUT_OF_SIGHT: &[&str] = &[
    "data.azurerm_storage_table_entities.storage_account_name",
    "data.azurerm_storage_table_entities.table_name",
    "data.azurerm_cosmosdb_account.connection_strings",
    "data.azurerm_kubernetes_cluster.agent_pool_profile.enable_host_encryption",
    "data.azurerm_kubernetes_cluster.custom_ca_trust_certificates_base64",
    "resource.azurerm_container_registry.georeplications.global_endpoint_routing_enabled",
    "google_compute_instance_from_machine_image",
    "google_vertex_ai_schedule",
    "google_tpu_v2_runtime_versions",
    "google_tpu_v2_vm",
    "resource.azurerm_container_app_job.registries",
    "resource.azurerm_container_app_job.secrets",
    "resource.azurerm_graph_account",
    "resource.azurerm_key_vault_managed_hardware_security_module_role_assignment.vault_base_url",
    "resource.azurerm_nginx_deployment.configuration",
    "resource.google_gke_hub_membership.description",
    "resource.azurerm_data_factory_linked_service_mysql.driver_version",
    "resource.google_cloud_run_v2_worker_pool.template.containers.liveness_probe.http_get.http_headers.name",
    "resource.google_cloud_run_v2_worker_pool.template.containers.startup_probe.http_get.http_headers.name",
    "resource.google_netapp_storage_pool.scale_tier",
    "resource.google_workstations_workstation_config.host.gce_instance.disable_ssh",
];

/// The majors that the lab cannot have.
const NOT_INSTALLABLE: &[(&str, u32)] = &[("azurerm", 5), ("google", 8)];

/// Names that look like arguments: the keys of maps, an output's `value`, and what a rule calls something for a moment.
const NO_ARGUMENTS: &[&str] = &[
    "resource.aws_autoscaling_group.new_tag",
    "resource.aws_cloudwatch_event_target.default",
    "resource.aws_codepipeline.OAuthToken",
    "resource.aws_iam_role.value",
];

/// Lists under `[data]` that hold values, not names.
const VALUE_LISTS: &[&str] = &["destinations"];

/// Terraform's own names.
const META: &str = "alias content count create_before_destroy depends_on dynamic for_each ignore_changes lifecycle \
                    prevent_destroy provider terraform_data triggers_replace";

/// The keys of a rule or row whose text is for people.
const PROSE: [&str; 5] = ["else", "message", "note", "report", "unset"];

/// For each `resource.TYPE`, `data.TYPE` and `provider.NAME`, every path in it.
type Schema = BTreeMap<String, BTreeSet<Vec<String>>>;

/// By provider and major.
static SCHEMAS: LazyLock<BTreeMap<(String, u32), Schema>> = LazyLock::new(|| {
    let mirror = PathBuf::from(env::var_os("TFMOD_LAB").expect("the sandbox sets TFMOD_LAB"));
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let mut all = BTreeMap::new();
    for folder in entries(&mirror.join("plugins/registry.terraform.io/hashicorp")) {
        for version in entries(&folder).iter().map(|path| name(path)) {
            let major = version.split('.').next().unwrap().parse().unwrap();
            all.insert((name(&folder), major), schema(&name(&folder), &version));
        }
    }
    all
});

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A release's schema never changes, so it is asked for once and kept under `target`.
fn schema(provider: &str, version: &str) -> Schema {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("schema-{provider}-{version}.json"));
    let json = fs::read(&kept).ok().and_then(|text| serde_json::from_slice::<Json>(&text).ok()).unwrap_or_else(|| {
        let folder = tempfile::tempdir().unwrap();
        let entry = format!(r#"{provider} = {{ source = "hashicorp/{provider}", version = "{version}" }}"#);
        fs::write(folder.path().join("main.tf"), format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n"))
            .unwrap();
        let run = |arguments: &[&str]| {
            let output = lab::terraform().args(arguments).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{}", lab::transcript(&output));
            output.stdout
        };
        run(&["init"]);
        let text = run(&["providers", "schema", "-json"]);
        fs::write(&kept, &text).unwrap();
        serde_json::from_slice(&text).unwrap()
    });
    let (_, own) = members(&json["provider_schemas"]).next().unwrap();
    let kinds = [("resource", "resource_schemas"), ("data", "data_source_schemas")];
    let types = kinds.into_iter().flat_map(|(kind, key)| members(&own[key]).map(move |(name, it)| (kind, name, it)));
    let flatten = |(kind, name, it): (&str, &str, &Json)| {
        let mut paths = BTreeSet::new();
        collect(&it["block"], &[], &mut paths);
        (format!("{kind}.{name}"), paths)
    };
    types.chain([("provider", provider, &own["provider"])]).map(flatten).collect()
}

fn members(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// `node` is a block, an attribute or a type.
fn collect(node: &Json, path: &[String], paths: &mut BTreeSet<Vec<String>>) {
    paths.insert(path.to_vec());
    let fields = if node[0] == "object" { &node[1] } else { &node["attributes"] };
    for (name, inner) in members(fields).chain(members(&node["block_types"])) {
        collect(inner, &[path, &[name.to_owned()]].concat(), paths);
    }
    for inner in [&node["block"], &node["nested_type"], &node["type"], &node[1]] {
        if !inner.is_null() && node[0] != "object" {
            collect(inner, path, paths);
        }
    }
}

/// `**` and `$$_` stand for any depth, and another hole for any name.
fn fits(wanted: &[&str], path: &[String]) -> bool {
    match wanted {
        [] => path.is_empty(),
        ["**" | "$$_", rest @ ..] => (0..=path.len()).any(|skipped| fits(rest, &path[skipped..])),
        [first, rest @ ..] => {
            path.first().is_some_and(|name| first.starts_with('$') || first == name) && fits(rest, &path[1..])
        }
    }
}

/// Every string in a value, with the key that it stands under.
fn strings<'v>(key: &'v str, value: &'v Value) -> Vec<(&'v str, &'v str)> {
    match value {
        Value::String(text) => vec![(key, text)],
        Value::Array(elements) => elements.iter().flat_map(|element| strings(key, element)).collect(),
        Value::Table(table) => table.iter().flat_map(|(key, inner)| strings(key, inner)).collect(),
        _ => Vec::new(),
    }
}

fn texts<'v>(table: &'v Table, keys: &[&'v str]) -> Vec<&'v str> {
    keys.iter().filter_map(|key| Some(strings(key, table.get(*key)?))).flatten().map(|(_, text)| text).collect()
}

fn tables(value: Option<&Value>) -> Vec<&Table> {
    let elements = value.map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    elements.unwrap_or_default().iter().filter_map(Value::as_table).collect()
}

fn groups<'t>(regex: &Regex, text: &'t str) -> Vec<&'t str> {
    regex.captures_iter(text).filter_map(|found| found.get(1)).map(|group| group.as_str()).collect()
}

fn regex(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[^\w$])([a-z]+_[a-z0-9_]*[a-z0-9])\b"));
static INDEX: LazyLock<Regex> = LazyLock::new(|| regex(r"\[[^\[\]]*\]|\.(\*|\d+)"));
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:^|[^\w$.])((?:data\.)?[a-z]+_\w+\.\$\w+(?:\.[$\w]+)*)"));
static ASKED: LazyLock<Regex> = LazyLock::new(|| regex(r#"\b(?:has|attr|read|is_dynamic|commented)\("([\w.]+)"\)"#));
static ITEM: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)(?:^|\{ )\s*(?:dynamic ")?([a-z]\w*)"?\s+(?:= |\{)"#));

struct Checker<'f> {
    file: &'f Table,
    data: Table,
    /// The provider whose folder the file is in.
    provider: &'f str,
    /// The major that the file is the step to.
    step: Option<u32>,
    checked: usize,
    wrong: BTreeSet<String>,
}

impl<'f> Checker<'f> {
    fn run(path: &'f Path, file: &'f Table) -> Self {
        let mut data = tables(file.get("data")).pop().cloned().unwrap_or_default();
        texts(file, &["include"]).iter().for_each(|name| data.extend(read(&path.with_file_name(name))));
        let provider = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let step = groups(&regex(r"^v(\d+)"), path.file_name().unwrap().to_str().unwrap()).pop();
        let step = step.map(|major| major.parse::<u32>().unwrap());
        // Such a step may write only what the major before it accepts too.
        let step = step.map(|major| if NOT_INSTALLABLE.contains(&(provider, major)) { major - 1 } else { major });
        for major in step.into_iter().flat_map(|major| [major - 1, major]) {
            let is_there = SCHEMAS.contains_key(&(provider.to_owned(), major));
            assert!(is_there, "the lab has no {provider} {major}: run scripts/lab-install --all");
        }
        let mut checker = Self { file, data, provider, step, checked: 0, wrong: BTreeSet::new() };
        checker.lists();
        for (key, value) in file.iter().filter(|(key, _)| ["rule", "shapes", "steps"].contains(&key.as_str())) {
            strings(key, value).into_iter().for_each(|(key, text)| checker.mentions(text, PROSE.contains(&key)));
        }
        tables(file.get("rule")).into_iter().for_each(|rule| checker.rule(rule));
        checker
    }

    fn judge(&mut self, name: &str, is_right: bool, fault: &str) {
        self.checked += 1;
        let is_out_of_sight = OUT_OF_SIGHT.contains(&name) || name.split('.').any(|part| OUT_OF_SIGHT.contains(&part));
        if !is_right && !is_out_of_sight && !NO_ARGUMENTS.contains(&name) {
            self.wrong.insert(format!("`{name}` {fault}"));
        }
    }

    /// A type by its prefix, or a provider by its name, if the lab has that provider.
    fn provider_of(name: &str) -> Option<&str> {
        name.split(['_', '-']).next().filter(|prefix| SCHEMAS.keys().any(|(provider, _)| provider == prefix))
    }

    fn schemas(provider: &str) -> impl Iterator<Item = (u32, &'static Schema)> {
        SCHEMAS.iter().filter(move |((own, _), _)| own == provider).map(|((_, major), schema)| (*major, schema))
    }

    /// Whether any version has a type or an argument of this name.
    fn is_known(provider: &str, name: &str) -> bool {
        let is_type =
            |schema: &Schema| ["resource", "data"].iter().any(|kind| schema.contains_key(&format!("{kind}.{name}")));
        let has_argument =
            |schema: &Schema| schema.values().flatten().any(|path| path.last().is_some_and(|last| last == name));
        Self::schemas(provider).any(|(_, schema)| is_type(schema))
            || Self::schemas(provider).any(|(_, schema)| has_argument(schema))
    }

    /// Checks `KIND.TYPE.PATH`.
    fn path(&mut self, path: &str, is_new: bool) {
        let names: Vec<_> = path.split('.').collect();
        let [kind @ ("resource" | "data" | "provider"), name, rest @ ..] = &names[..] else { return };
        let Some(provider) = Self::provider_of(name) else { return };
        let subject = format!("{kind}.{}", if *kind == "provider" { provider } else { name });
        let is_on_side = |major: u32| self.step.is_none_or(|step| major == step || (major < step && !is_new));
        let mut sides = Self::schemas(provider).filter(|(major, _)| is_on_side(*major));
        let is_there = sides.any(|(_, schema)| schema.get(&subject).into_iter().flatten().any(|it| fits(rest, it)));
        let is_meta = rest.first().is_some_and(|first| META.split(' ').any(|meta| meta == *first));
        self.judge(path, is_there || is_meta, if is_new { "is not in the new version" } else { "does not exist" });
    }

    fn lists(&mut self) {
        let name = regex(r"^[a-z][a-z0-9_]*$");
        for (list, value) in self.data.clone().iter().filter(|(list, _)| !VALUE_LISTS.contains(&list.as_str())) {
            for (key, text) in strings(list, value) {
                self.mentions(key, true);
                self.mentions(text, true);
                if name.is_match(text) && Self::provider_of(self.provider).is_some() {
                    self.judge(text, Self::is_known(self.provider, text), "is no type or argument");
                }
            }
        }
    }

    /// Checks all that is spelled like a type, and in code the attributes of references.
    fn mentions(&mut self, text: &str, is_prose: bool) {
        for word in groups(&WORD, text) {
            if let Some(provider) = Self::provider_of(word) {
                self.judge(word, Self::is_known(provider, word), "is no type or argument");
            }
        }
        for reference in groups(&REFERENCE, &INDEX.replace_all(text, "")).into_iter().filter(|_| !is_prose) {
            let kind = if reference.starts_with("data.") { "" } else { "resource." };
            self.path(&unlabelled(&format!("{kind}{reference}")), false);
        }
    }

    /// The paths that a path with `[data]` lists in it stands for.
    fn spelled(&self, path: &str) -> Vec<String> {
        path.split('.').fold(vec![String::new()], |starts, name| {
            let list = name.strip_prefix('$').filter(|hole| self.data.contains_key(*hole));
            let names = list.map_or(vec![name], |hole| texts(&self.data, &[hole]));
            let longer = starts.iter().flat_map(|start| names.iter().map(move |name| format!("{start}.{name}")));
            longer.map(|path| path.trim_start_matches('.').to_owned()).collect()
        })
    }

    fn scopes(&self, rule: &Table, key: &str) -> Vec<String> {
        texts(rule, &[key]).iter().flat_map(|path| self.spelled(path)).map(|path| unlabelled(&path)).collect()
    }

    fn rule(&mut self, rule: &'f Table) {
        for (key, row) in tables(rule.get("table")).into_iter().flatten() {
            self.row(key, row.as_table().unwrap());
        }
        let scopes = self.scopes(if rule.contains_key("in") { rule } else { self.file }, "in");
        let items = texts(rule, &["item", "argument", "reads"]);
        let target = rule.get("rename").and_then(|rename| rename.get("to").unwrap_or(rename).as_str());
        for scope in &scopes {
            self.path(scope, false);
            for item in &items {
                self.path(&format!("{scope}.{item}"), false);
                target.iter().for_each(|to| self.path(&format!("{scope}.{to}"), true));
                for field in texts(rule, &["expand"]) {
                    self.path(&format!("{scope}.{item}.{}", field.trim_end_matches('?')), true);
                }
            }
        }
        let rules = self.followers(rule);
        let mut subjects = scopes;
        let mut names = Vec::new();
        for (position, rule) in rules.into_iter().enumerate() {
            subjects.extend(self.scopes(rule, "elsewhere"));
            let paths = ["in", "item", "argument", "reads", "rename", "to", "expand", "copy", "list", "key"];
            let own = rule.iter().filter(|(key, _)| !["then", "table", "with", "bump"].contains(&key.as_str()));
            for (outer, (key, text)) in
                own.flat_map(|(outer, it)| strings(outer, it).into_iter().map(move |it| (outer, it)))
            {
                let words: Vec<_> = text.trim_end_matches('?').split('.').collect();
                let new_type = words.iter().find(|word| Self::provider_of(word).is_some()).filter(|_| words.len() > 1);
                if let Some(kind) = new_type.filter(|_| outer == "rename").or((key == "into").then_some(&text)) {
                    let path = format!("{}.{kind}", if words[0] == "data" { "data" } else { "resource" });
                    self.path(&path, true);
                    subjects.push(path);
                } else if paths.contains(&key) && outer != "let" && words[0] != "data" && (position > 0 || key != "in")
                {
                    names.extend(words);
                } else if ["find", "replace", "ensure"].contains(&key) {
                    names.extend(groups(&ITEM, text));
                }
                names.extend(groups(&ASKED, text).into_iter().flat_map(|path| path.split('.')));
            }
            let extract = tables(rule.get("extract"));
            let links = extract.iter().flat_map(|it| tables(it.get("apart"))).chain(extract.clone());
            for (argument, attribute) in links.flat_map(|it| tables(it.get("link"))).flatten() {
                names.extend([argument.as_str(), attribute.as_str().unwrap()]);
            }
            names.extend(tables(rule.get("collapse")).into_iter().flat_map(Table::keys).map(String::as_str));
        }
        self.names(&subjects, &names);
    }

    /// A rule, and all that run after it at its site.
    fn followers(&self, rule: &'f Table) -> Vec<&'f Table> {
        let steps = rule.get("steps").and_then(|name| self.file.get("steps")?.get(name.as_str()?));
        let next = tables(steps).into_iter().chain(tables(rule.get("then")));
        std::iter::once(rule).chain(next.flat_map(|next| self.followers(next))).collect()
    }

    fn row(&mut self, key: &str, row: &Table) {
        self.path(key, row.contains_key("unset") || row.contains_key("required"));
        let subject = key.splitn(3, '.').take(2).collect::<Vec<_>>().join(".");
        for to in texts(row, &["rename"]) {
            let holder = key.rsplit_once('.').unwrap().0;
            self.path(&if to.starts_with('.') { format!("{holder}{to}") } else { format!("{subject}.{to}") }, true);
        }
        let guards = texts(row, &["where", "require", "assume"]);
        let asked = guards.iter().flat_map(|guard| groups(&ASKED, guard)).flat_map(|path| path.split('.'));
        self.names(&[subject], &asked.collect::<Vec<_>>());
    }

    /// Each name must be somewhere in one of the types, in some version.
    fn names(&mut self, scopes: &[String], names: &[&str]) {
        let mut known: BTreeSet<&str> = META.split(' ').collect();
        let mut subjects = BTreeSet::new();
        for scope in scopes {
            let mut start = scope.split('.');
            let (Some(kind), Some(name)) = (start.next(), start.next()) else { continue };
            let Some(provider) = Self::provider_of(name) else { continue };
            let subject = format!("{kind}.{}", if kind == "provider" { provider } else { name });
            let paths = Self::schemas(provider).filter_map(|(_, schema)| schema.get(&subject)).flatten();
            known.extend(paths.filter_map(|path| path.last()).map(String::as_str));
            subjects.insert(subject);
        }
        let Some(first) = subjects.first() else { return };
        for name in names.iter().filter(|name| !name.starts_with(['$', '*'])) {
            self.judge(&format!("{first}.{name}"), known.contains(name), "is nowhere in the rule's types");
        }
    }
}

/// Takes the label out of `resource.TYPE.LABEL.path`.
fn unlabelled(path: &str) -> String {
    let is_label = |position: usize| position == 2 && !path.starts_with("provider.");
    let names = path.split('.').enumerate().filter(|(position, _)| !is_label(*position));
    names.map(|(_, name)| name).collect::<Vec<_>>().join(".")
}

fn read(path: &Path) -> Table {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

fn codemods(folder: &Path) -> Vec<PathBuf> {
    let inner = |path: PathBuf| if path.is_dir() { codemods(&path) } else { vec![path] };
    let is_codemod = |path: &PathBuf| !path.to_str().unwrap().ends_with(".data.toml");
    entries(folder).into_iter().flat_map(inner).filter(is_codemod).collect()
}

/// These need the providers of `scripts/lab-install --all`.
mod slow {
    use super::{Checker, Path, codemods, read};

    #[test]
    #[ignore = "needs scripts/plan-tests --all"]
    fn the_catalogue_names_only_what_the_providers_have() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("codemods");
        let (mut checked, mut wrong) = (0, Vec::new());
        for path in codemods(&root) {
            let file = read(&path);
            let checker = Checker::run(&path, &file);
            let shown = path.strip_prefix(&root).unwrap().display();
            assert!(checker.step.is_none() || checker.checked > 0, "no name was found in {shown}");
            checked += checker.checked;
            wrong.extend(checker.wrong.iter().map(|fault| format!("{shown}: {fault}")));
        }
        assert!(wrong.is_empty(), "{} of {checked} names are wrong:\n{}", wrong.len(), wrong.join("\n"));
        println!("{checked} names are right");
    }

    #[test]
    #[ignore = "needs scripts/plan-tests --all"]
    fn a_wrong_name_is_found_wherever_it_stands() {
        // Each is right as it stands, and wrong with the first name swapped for the second.
        let cases = [
            (r#"rule = [{ table = { "resource.aws_eip.vpc" = { drop = true } } }]"#, "aws_eip", "aws_epi"),
            (r#"rule = [{ table = { "resource.aws_eip.vpc" = { drop = true } } }]"#, "resource", "data"),
            (r#"rule = [{ table = { "resource.aws_eip.vpc" = { drop = true } } }]"#, "vpc", "vcp"),
            (r#"rule = [{ table = { "resource.aws_eip.id" = { rename = "domain" } } }]"#, "domain", "vpc"),
            (r#"rule = [{ in = "resource.aws_instance.$_.root_block_device" }]"#, "root_block", "root_blok"),
            (r#"rule = [{ in = "resource.aws_eip.$_", item = "vpc", rename = "domain" }]"#, "domain", "domian"),
            (r#"rule = [{ in = "resource.aws_eip.$_", where = 'has("vpc")' }]"#, "vpc", "vpc_id"),
            (r#"rule = [{ in = "resource.aws_eip.$_", then = { ensure = "domain = 1" } }]"#, "domain", "domian"),
            (r#"rule = [{ find = "aws_eip.$_[$_].public_ip" }]"#, "public_ip", "pubic_ip"),
            (r#"rule = [{ message = "use `aws_s3_object`" }]"#, "object", "objet"),
            (r#"data = { types = ["aws_eip"] }"#, "aws_eip", "aws_epi"),
            (r#"data = { flags = ["ebs_optimized"] }"#, "optimized", "optimised"),
        ];
        for (text, right, wrong) in cases {
            let faults = |text: &str| Checker::run(Path::new("aws/v6.toml"), &text.parse().unwrap()).wrong;
            assert!(faults(text).is_empty(), "{text}: {:?}", faults(text));
            assert!(!faults(&text.replace(right, wrong)).is_empty(), "`{wrong}` passes in {text}");
        }
    }
}
