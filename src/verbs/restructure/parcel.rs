//! What must cross a border for one reference to keep its value, and what it is called there.
//!
//! ```hcl
//! aws_vpc.main.id                       # vpc_id
//! aws_subnet.public[count.index].id     # public_subnet_ids, which is then indexed
//! length(aws_subnet.public)             # public_subnet, the whole list
//! ```

use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{Mark, Marked, Type};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, AddressRole, Module, Position, position};
use crate::text::{Edit, Span};
use crate::verbs::FixBuilder;

/// Names that say nothing outside their own module.
const PLAIN_NAMES: [&str; 5] = ["this", "main", "default", "current", "self"];

/// One reference, with the part of its declaration that it needs.
#[derive(Clone)]
pub(super) struct Read<'a> {
    pub module: Module<'a>,
    pub used: Reference<'a>,
    part: Part<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part<'a> {
    Whole,
    Attribute(&'a str),
    /// That attribute of every instance, for `BLOCK[KEY].name` or `BLOCK[*].name`.
    Column {
        name: &'a str,
        has_count: bool,
    },
}

/// A value that is wanted on the other side of a border.
pub(super) struct Parcel<'a> {
    /// The code that gives it, where it is sent from.
    pub code: String,
    /// The same value as it is written today, from which its marks are known.
    pub source: Node<'a>,
    pub module: Module<'a>,
    /// For a new variable or output, the best first.
    pub names: Vec<String>,
    /// A type that leaves it as it is for all its readers.
    pub type_text: String,
    pub description: Option<&'a str>,
    /// Whether it is an attribute, or a column of one, that no provider marks.
    pub is_plain_string: bool,
}

impl<'a> Read<'a> {
    pub fn of(module: Module<'a>, used: Reference<'a>) -> Self {
        let part = attribute(module, &used).or_else(|| column(module, &used)).unwrap_or(Part::Whole);
        Self { module, used, part }
    }

    /// Whether it is an entry of `depends_on`. Terraform waits for whatever a variable or an output is made from.
    pub fn is_order(&self) -> bool {
        position(self.used.node) == Position::Address(AddressRole::DependsOn)
    }

    /// The code for what crosses, where the declaration has this address.
    pub fn code(&self, address: &Address) -> String {
        match self.part {
            Part::Whole => address.reference(),
            Part::Attribute(name) => format!("{address}.{name}"),
            Part::Column { name, has_count: true } => format!("{address}[*].{name}"),
            Part::Column { name, .. } => format!("{{ for key, instance in {address} : key => instance.{name} }}"),
        }
    }

    /// The edits that make `node`, which is this reference as it now stands, read `sent`.
    pub fn edits(&self, node: Node<'a>, sent: &str) -> Vec<Edit> {
        let steps: Vec<_> = node.following_steps().collect();
        match (self.part, &steps[..]) {
            (_, [.., last]) if self.is_order() => vec![Edit::replace(last.span(), sent)],
            (Part::Attribute(_), [read, ..]) => vec![Edit::replace(read.span(), sent)],
            (Part::Column { .. }, [pick, read]) if pick.kind().is_splat() => vec![Edit::replace(read.span(), sent)],
            (Part::Column { .. }, [pick, read, ..]) => {
                // What picks the instance stays, since it may have references of its own.
                let mut edits =
                    vec![Edit::replace(node.span(), sent), Edit::delete(Span::new(pick.span().end, read.span().end))];
                // `a.0.name.1` must not become `column.0.1`, which HCL reads as one number.
                if let Some(index) = pick.as_index().filter(|_| pick.kind() == Kind::LegacyIndex) {
                    edits.push(Edit::replace(
                        Span::new(node.span().end, pick.span().end),
                        format!("[{}]", index.key.text()),
                    ));
                }
                edits
            }
            _ => vec![Edit::replace(node.span(), sent)],
        }
    }

    /// The code that has the value which crosses.
    fn written(&self) -> Node<'a> {
        let steps = match self.part {
            Part::Attribute(_) => 1,
            Part::Whole | Part::Column { .. } => 0,
        };
        self.used.node.following_steps().take(steps).last().unwrap_or(self.used.node)
    }

    fn minds_collection_type(&self) -> bool {
        let steps: Vec<_> = self.used.node.following_steps().collect();
        match (self.part, &steps[..]) {
            _ if self.is_order() => false,
            (Part::Column { .. }, [pick, read, ..]) => {
                pick.kind().is_splat() && self.module.minds_collection_type(*read)
            }
            _ => self.module.minds_collection_type(self.written()),
        }
    }

    fn names(&self, address: &Address) -> Vec<String> {
        let own = address.name.replace('-', "_");
        // A type starts with its provider's name. That of `terraform_data` leaves nothing worth saying.
        let noun =
            address.type_name.split_once('_').filter(|(first, _)| *first != "terraform").map_or("", |(_, rest)| rest);
        let says_noun = noun.rsplit('_').next().is_some_and(|last| own.split('_').any(|word| word == last));
        let mut stems = Vec::new();
        if PLAIN_NAMES.contains(&own.as_str()) && !noun.is_empty() {
            stems.push(noun.to_owned());
        } else if noun.is_empty() || says_noun {
            stems.push(own.clone());
        }
        if !noun.is_empty() {
            stems.push(format!("{own}_{noun}"));
        }
        let ending = match self.part {
            Part::Whole if matches!(address.kind, AddressKind::Variable | AddressKind::Local) => {
                return vec![address.name.clone()];
            }
            Part::Whole => return stems,
            Part::Column { name, .. } if !name.ends_with('s') => format!("{name}s"),
            Part::Attribute(name) | Part::Column { name, .. } => name.to_owned(),
        };
        let named = |stem: &String| {
            if ending.starts_with(&format!("{stem}_")) { ending.clone() } else { format!("{stem}_{ending}") }
        };
        stems.iter().map(named).collect()
    }

    fn is_plain_string(&self) -> bool {
        let (Part::Attribute(name) | Part::Column { name, .. }) = self.part else { return false };
        self.module.declaration(&self.used.address).is_some_and(|block| self.module.is_plain_string(block, name))
    }

    /// The variable or the output that gives exactly this value.
    fn interface(&self) -> Option<(Module<'a>, Node<'a>)> {
        let name = &self.used.address.name;
        match (self.used.address.kind, self.part) {
            (AddressKind::Variable, _) => Some((self.module, self.module.variable(name)?.block)),
            (AddressKind::Module, Part::Attribute(output)) => {
                let callee = self.module.call_named(name)?.callee;
                Some((callee, callee.output(output)?))
            }
            _ => None,
        }
    }

    fn setting(&self, name: &str) -> Option<&'a str> {
        let (module, block) = self.interface()?;
        module.attribute(block, name).filter(|value| !value.document().is_json()).map(Node::text)
    }
}

/// The reads that one parcel serves.
pub(super) struct Consignment<'a> {
    pub parcel: Parcel<'a>,
    pub reads: Vec<Read<'a>>,
}

/// Sorts reads by the value that they need. `sent_as` gives the address that a declaration has where it is sent from.
pub(super) fn consignments<'a>(
    mut reads: Vec<Read<'a>>,
    sent_as: &dyn Fn(&Address) -> Address,
) -> Vec<Consignment<'a>> {
    // Any part of a resource will do to wait for it, so an order joins a value where there is one.
    reads.sort_by_key(Read::is_order);
    let mut groups: Vec<Vec<Read<'a>>> = Vec::new();
    for read in reads {
        let takes_any_part = read.is_order() && read.used.address.kind.is_typed();
        let is_alike =
            |first: &Read<'a>| first.used.address == read.used.address && (takes_any_part || first.part == read.part);
        match groups.iter_mut().find(|group| is_alike(&group[0])) {
            Some(group) => group.push(read),
            None => groups.push(vec![read]),
        }
    }
    let consignment = |reads: Vec<Read<'a>>| {
        let first = &reads[0];
        let address = sent_as(&first.used.address);
        let parcel = Parcel {
            code: first.code(&address),
            source: first.written(),
            module: first.module,
            names: first.names(&address),
            type_text: first
                .setting("type")
                .map(str::to_owned)
                .or_else(|| type_for(&reads))
                .unwrap_or("any".to_owned()),
            description: first.setting("description"),
            is_plain_string: first.is_plain_string(),
        };
        Consignment { parcel, reads }
    };
    groups.into_iter().map(consignment).collect()
}

fn type_for(reads: &[Read<'_>]) -> Option<String> {
    let first = reads.first()?;
    let value = first.module.overlay.fragment(&first.code(&first.used.address))?;
    let exact = Some(first.module.type_of(value)).filter(Type::is_concrete).and_then(|exact| exact.spelled());
    if exact.is_some() || reads.iter().any(Read::minds_collection_type) {
        return exact;
    }
    first.module.collection_type(value)?.spelled()
}

impl<'a> Parcel<'a> {
    /// For `path.module`, where its very text must be kept.
    pub fn of_folder(module: Module<'a>, source: Node<'a>) -> Self {
        let names = vec!["module_path".to_owned()];
        Self {
            code: source.text().to_owned(),
            source,
            module,
            names,
            type_text: "string".to_owned(),
            description: None,
            is_plain_string: true,
        }
    }

    /// The settings without which a variable or an output would reject the value, or would hide that it is a secret.
    pub fn marks(&self, fix: &mut FixBuilder<'a>) -> String {
        let mut settings = String::new();
        if self.module.marked(self.source, Mark::Sensitive) == Marked::Always {
            settings += "sensitive = true\n";
        }
        let ephemeral = self.module.marked(self.source, Mark::Ephemeral);
        if ephemeral == Marked::Possibly {
            // A variable or an output is ephemeral as a whole, or not at all.
            let source = self.source;
            fix.assume(reason!(
                "all of `",
                source.text(),
                "` at ",
                source,
                " may be ephemeral, though perhaps only a part is now"
            ));
        }
        if ephemeral >= Marked::Possibly {
            settings += "ephemeral = true\n";
        }
        settings
    }

    pub fn description_line(&self) -> String {
        self.description.map(|text| format!("description = {text}\n")).unwrap_or_default()
    }

    pub fn is(&self, written: Node<'a>) -> bool {
        self.module.overlay.fragment(&self.code).is_some_and(|own| crate::pattern::same(own, written))
    }
}

/// The `.name` after a reference to a block with one instance, if that alone can cross the border.
///
/// The whole block would bring its deprecated attributes along, and their warnings. But out of its `try`, a step that
/// fails would fail the plan.
fn attribute<'a>(module: Module<'a>, used: &Reference<'a>) -> Option<Part<'a>> {
    let block = module.declaration(&used.address)?;
    let is_call = used.address.kind == AddressKind::Module;
    let can_be_off = !module.find(block, &["lifecycle", "enabled"]).is_empty();
    if !(is_call || used.address.kind.is_typed()) || module.is_repeated(block) || can_be_off {
        return None;
    }
    let Some(step) = used.node.next_step().filter(|step| step.kind() == Kind::GetAttr) else {
        let is_order = position(used.node) == Position::Address(AddressRole::DependsOn);
        return (is_order && module.is_plain_string(block, "id")).then_some(Part::Attribute("id"));
    };
    (!is_call || has_output(module, used, step)).then(|| Part::Attribute(step.name()))
}

fn column<'a>(module: Module<'a>, used: &Reference<'a>) -> Option<Part<'a>> {
    let block = module.declaration(&used.address)?;
    let pick = used.node.next_step().filter(|pick| pick.kind() != Kind::GetAttr)?;
    let read = pick.next_step().filter(|read| read.kind() == Kind::GetAttr)?;
    // Only after a constant key is the attribute sure to exist. In a column, a missing one would fail the plan.
    let is_sure = match used.address.kind {
        AddressKind::Module => has_output(module, used, read),
        _ => {
            !reference::may_fail(used.node)
                || reference::is_constant_step(pick)
                || module.is_plain_string(block, read.name())
        }
    };
    let has_count = module.attribute(block, "count").is_some();
    let is_picked = has_count || (module.is_repeated(block) && pick.kind() == Kind::Index);
    (is_sure && is_picked).then(|| Part::Column { name: read.name(), has_count })
}

fn has_output<'a>(module: Module<'a>, used: &Reference<'a>, step: Node<'a>) -> bool {
    !reference::may_fail(used.node)
        || module.call_named(&used.address.name).is_some_and(|call| call.callee.output(step.name()).is_some())
}
