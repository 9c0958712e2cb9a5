//! Pairs the destroys and the creates of a saved plan. Only addresses and the names of attributes leave this file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value as Json};

use super::Move;
use super::instance::Instance;
use super::term::{Fingerprint, fingerprint};
use crate::pattern::Value;
use crate::syntax;
use crate::terraform::Address;

/// An object without a pair is compared with no more than this many, to say how the closest differs.
const MAX_CANDIDATES: usize = 32;
const HOW_TO_MAKE: &str = "give the output of `terraform show -json PLAN`";

#[derive(Default)]
pub(crate) struct Plan {
    /// The blocks of the root in which something is created or kept.
    declared: BTreeSet<Address>,
    outcomes: Vec<Outcome>,
}

struct Outcome {
    pair: Move,
    verdict: Verdict,
}

enum Verdict {
    Same,
    /// The same, if these arguments turn out as they were. Their values come from an object that is not paired.
    SameUnless(Vec<String>),
    /// Another pair would fit as well.
    Ambiguous,
    Differs(Vec<String>),
}

struct Change<'p> {
    address: Instance,
    /// Its type and provider.
    kind: Fingerprint,
    values: &'p Json,
    /// Has `true` where a value is known only after the apply.
    unknown: Json,
    /// The arguments that are written, and not known yet.
    open: Vec<String>,
}

struct Pair<'c> {
    old: &'c Change<'c>,
    new: &'c Change<'c>,
}

impl Plan {
    /// The error names the cause, and quotes nothing of the text.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let json = parse(bytes)?;
        let mut plan = Self::default();
        let mut arguments = HashMap::new();
        gather_arguments(&json["configuration"]["root_module"], "", &mut arguments);
        let (mut destroyed, mut created) = (Vec::new(), Vec::new());
        for (position, entry) in json["resource_changes"].as_array().into_iter().flatten().enumerate() {
            if entry["mode"] == "data" || !entry["deposed"].is_null() {
                continue;
            }
            let change = &entry["change"];
            let address = entry["address"].as_str().and_then(Instance::parse).filter(|address| !address.is_call());
            let (Some(address), Some(actions)) = (address, change["actions"].as_array()) else {
                return Err(format!(
                    "entry {} of `resource_changes` lacks a valid address or its actions",
                    position + 1
                ));
            };
            let type_name = address.last().map(|block| block.type_name.as_str());
            let kind = fingerprint((type_name, entry["provider_name"].as_str()));
            if actions == &["delete"] {
                destroyed.push(Change {
                    address,
                    kind,
                    values: &change["before"],
                    unknown: Json::Null,
                    open: Vec::new(),
                });
            } else if actions != &["forget"] {
                plan.declared.extend(address.first().cloned());
                if actions == &["create"] {
                    let unknown = without(&change["after_unknown"], &Json::Null);
                    let written = arguments.get(&address.in_code().to_string()).into_iter().flatten().copied();
                    let open = written.filter(|name| !unknown[*name].is_null() && syntax::is_identifier(name));
                    let open = open.map(str::to_owned).collect();
                    created.push(Change { address, kind, values: &change["after"], unknown, open });
                }
            }
        }
        plan.outcomes = outcomes(&destroyed, &created);
        Ok(plan)
    }

    /// As a codemod's parameter holds it.
    pub fn value(self) -> Value<'static> {
        let pair = |Outcome { pair, verdict }| {
            let (doubt, unless) = match verdict {
                Verdict::Same => ("", Vec::new()),
                Verdict::SameUnless(arguments) => ("", arguments),
                Verdict::Ambiguous => ("ambiguous", Vec::new()),
                Verdict::Differs(attributes) => ("differs", attributes),
            };
            Value::Map(vec![
                ("from".to_owned(), Value::Text(pair.from.to_string())),
                ("to".to_owned(), Value::Text(pair.to.to_string())),
                ("doubt".to_owned(), Value::Text(doubt.to_owned())),
                ("unless".to_owned(), Value::List(unless.into_iter().map(Value::Text).collect())),
            ])
        };
        let declared = self.declared.iter().map(|block| Value::Text(block.to_string()));
        Value::Map(vec![
            ("declared".to_owned(), Value::List(declared.collect())),
            ("pairs".to_owned(), Value::List(self.outcomes.into_iter().map(pair).collect())),
        ])
    }
}

fn parse(bytes: &[u8]) -> Result<Json, String> {
    if bytes.starts_with(b"PK") {
        return Err(format!("this is a plan in Terraform's own format; {HOW_TO_MAKE}"));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err("this is UTF-16; save it as UTF-8".to_owned());
    }
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let json = match serde_json::Deserializer::from_slice(bytes).into_iter::<Json>().next() {
        None => return Err(format!("this is empty; {HOW_TO_MAKE}")),
        Some(Err(error)) if error.is_eof() => return Err(format!("this JSON is cut short; {HOW_TO_MAKE}")),
        Some(Err(error)) => {
            return Err(format!("this is not JSON (line {}, column {}); {HOW_TO_MAKE}", error.line(), error.column()));
        }
        Some(Ok(json)) => json,
    };
    let has = |name: &str| json.get(name).is_some();
    let problem = if has("@level") {
        "this is the log of `terraform plan -json`"
    } else if has("lineage") || has("values") {
        "this is a state, not a plan"
    } else if !json["resource_changes"].is_array() && !has("planned_values") {
        "this is not a plan, since it has no `resource_changes`"
    } else if json["format_version"]
        .as_str()
        .is_some_and(|version| !["0.", "1."].iter().any(|major| version.starts_with(major)))
    {
        return Err(
            "its `format_version` is newer than 1, which is the one that tfmod reads; use a newer tfmod".to_owned()
        );
    } else if json["errored"] == true {
        return Err("this plan failed, so it is incomplete; mend its errors and plan again".to_owned());
    } else {
        return Ok(json);
    };
    Err(format!("{problem}; {HOW_TO_MAKE}"))
}

/// A value without its `unknown` parts. Providers store null as `""`, `0`, `false` or `[]` at will, so those go too.
fn without(value: &Json, unknown: &Json) -> Json {
    match value {
        _ if *unknown == true => Json::Null,
        Json::Object(fields) => {
            let kept = fields.iter().map(|(name, field)| (name.clone(), without(field, &unknown[name])));
            let kept: BTreeMap<_, _> = kept.filter(|(_, field)| !field.is_null()).collect();
            if kept.is_empty() { Json::Null } else { Json::Object(kept.into_iter().collect()) }
        }
        Json::Array(elements) => {
            let kept: Vec<_> = elements.iter().enumerate().map(|(at, one)| without(one, &unknown[at])).collect();
            if kept.iter().all(Json::is_null) { Json::Null } else { Json::Array(kept) }
        }
        // A service gives a policy back with other spacing and order.
        Json::String(text) if text.trim_start().starts_with('{') => match serde_json::from_str::<Json>(text) {
            Ok(mut document) => {
                document.sort_all_objects();
                Json::String(document.to_string())
            }
            Err(_) => value.clone(),
        },
        _ if *value == "" || *value == false || *value == 0 => Json::Null,
        _ => value.clone(),
    }
}

fn mark(change: &Change<'_>, unknown: &Json) -> Fingerprint {
    fingerprint(without(change.values, unknown).to_string())
}

fn outcomes(destroyed: &[Change<'_>], created: &[Change<'_>]) -> Vec<Outcome> {
    // A create whose arguments are all known goes first, since one that leaves some open may fit anything.
    let (known, open): (Vec<_>, Vec<_>) = created.iter().partition(|new| new.open.is_empty());
    let mut destroyed: Vec<_> = destroyed.iter().collect();
    let mut outcomes = Vec::new();
    let mut pairs = Vec::new();
    for created in [known, open] {
        pairs.extend(sole_fits(&destroyed, &created, &mut outcomes));
        let taken: HashSet<_> = pairs.iter().map(|pair| &pair.old.address).collect();
        destroyed.retain(|old| !taken.contains(&old.address));
    }
    let left: HashSet<_> = destroyed.iter().map(|old| &old.address).collect();
    outcomes.retain(|doubt| left.contains(&doubt.pair.from));
    outcomes.extend(settle(pairs));
    outcomes.sort_by(|one, other| one.pair.to.cmp(&other.pair.to));
    outcomes
}

/// The pairs that fit each other and nothing else. What there is to say of the other creates goes to `outcomes`.
fn sole_fits<'c>(
    destroyed: &[&'c Change<'c>],
    created: &[&'c Change<'c>],
    outcomes: &mut Vec<Outcome>,
) -> Vec<Pair<'c>> {
    let mut olds_of_kind: HashMap<_, Vec<usize>> = HashMap::new();
    for (old, change) in destroyed.iter().enumerate() {
        olds_of_kind.entry(change.kind).or_default().push(old);
    }
    // Creates that leave the same attributes open are looked up together.
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for (new, change) in created.iter().enumerate() {
        groups.entry((change.kind, change.unknown.to_string())).or_default().push(new);
    }
    let mut suitors = vec![0; destroyed.len()];
    let mut fits: Vec<Vec<usize>> = vec![Vec::new(); created.len()];
    for ((kind, _), news) in &groups {
        let Some(unknown) = news.first().map(|new| &created[*new].unknown) else { continue };
        let mut news_by_mark: HashMap<_, Vec<usize>> = HashMap::new();
        for new in news {
            news_by_mark.entry(mark(created[*new], unknown)).or_default().push(*new);
        }
        let mut olds_by_mark: HashMap<_, Vec<usize>> = HashMap::new();
        for old in olds_of_kind.get(kind).into_iter().flatten() {
            let mark = mark(destroyed[*old], unknown);
            suitors[*old] += news_by_mark.get(&mark).map_or(0, Vec::len);
            olds_by_mark.entry(mark).or_default().push(*old);
        }
        for (mark, news) in &news_by_mark {
            for new in news {
                // Two are enough to know that there are several.
                fits[*new] = olds_by_mark.get(mark).into_iter().flatten().take(2).copied().collect();
            }
        }
    }
    for olds in olds_of_kind.values_mut() {
        olds.retain(|old| suitors[*old] == 0);
    }

    let mut pairs = Vec::new();
    for (new, fits) in created.iter().zip(&fits) {
        match fits[..] {
            [old] if suitors[old] == 1 => pairs.push(Pair { old: destroyed[old], new }),
            [old, ..] => outcomes.push(outcome(destroyed[old], new, Verdict::Ambiguous)),
            [] => {
                let olds = olds_of_kind.get(&new.kind).into_iter().flatten().take(MAX_CANDIDATES);
                let compared = olds.map(|old| (destroyed[*old], differences(destroyed[*old], new)));
                if let Some((old, names)) = compared.min_by_key(|(_, names)| names.len()) {
                    outcomes.push(outcome(old, new, Verdict::Differs(names)));
                }
            }
        }
    }
    pairs
}

fn outcome(old: &Change<'_>, new: &Change<'_>, verdict: Verdict) -> Outcome {
    Outcome { pair: Move { from: old.address.clone(), to: new.address.clone() }, verdict }
}

fn differences(old: &Change<'_>, new: &Change<'_>) -> Vec<String> {
    let (was, is) = (without(old.values, &new.unknown), without(new.values, &new.unknown));
    let names: BTreeSet<_> = [&was, &is].into_iter().filter_map(Json::as_object).flat_map(Map::keys).collect();
    names.into_iter().filter(|name| was[*name] != is[*name] && syntax::is_identifier(name)).cloned().collect()
}

/// An argument that is not known yet proves nothing, unless its old value came from an object that is itself paired.
///
/// ```hcl
/// bucket = aws_s3_bucket.new.id    # the versioning of any new bucket looks like that of any old one
/// ```
fn settle(mut pairs: Vec<Pair<'_>>) -> Vec<Outcome> {
    let open = |Pair { old, new }: &Pair<'_>, kept: &HashSet<String>| -> Vec<String> {
        // An ID may stand alone, or in a policy with a path after it.
        let starts = |word: &str| word.match_indices('/').any(|(end, _)| kept.contains(&word[..end]));
        let is_kept = |text: &str| {
            kept.contains(text) || text.split(['"', ' ', ',']).any(|word| kept.contains(word) || starts(word))
        };
        new.open.iter().filter(|name| !texts(&old.values[*name]).into_iter().any(is_kept)).cloned().collect()
    };
    let mut kept = HashSet::new();
    let mut outcomes = Vec::new();
    loop {
        let sure: Vec<_> = pairs.extract_if(.., |pair| open(pair, &kept).is_empty()).collect();
        if sure.is_empty() {
            break;
        }
        for Pair { old, new } in sure {
            for name in new.unknown.as_object().into_iter().flat_map(Map::keys) {
                kept.extend(texts(&old.values[name]).into_iter().map(str::to_owned));
            }
            outcomes.push(outcome(old, new, Verdict::Same));
        }
    }
    outcomes.extend(pairs.iter().map(|pair| outcome(pair.old, pair.new, Verdict::SameUnless(open(pair, &kept)))));
    outcomes
}

fn texts(value: &Json) -> Vec<&str> {
    match value {
        Json::String(text) if !text.is_empty() => vec![text],
        Json::Array(elements) => elements.iter().flat_map(texts).collect(),
        Json::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// By resource, the arguments that refer to something.
fn gather_arguments<'p>(module: &'p Json, prefix: &str, found: &mut HashMap<String, Vec<&'p str>>) {
    for resource in module["resources"].as_array().into_iter().flatten() {
        let expressions = resource["expressions"].as_object().into_iter().flatten();
        let names = expressions.filter(|(_, value)| value["references"].is_array()).map(|(name, _)| name.as_str());
        found.insert(format!("{prefix}{}", resource["address"].as_str().unwrap_or_default()), names.collect());
    }
    for (name, call) in module["module_calls"].as_object().into_iter().flatten() {
        gather_arguments(&call["module"], &format!("{prefix}module.{name}."), found);
    }
}
