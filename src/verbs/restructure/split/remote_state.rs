//! Carries a value from one root to another, as an output that `terraform_remote_state` reads.

use crate::reason::{Refusal, reason};
use crate::syntax::{self, Document, Kind, Node};
use crate::terraform::flow::{Mark, Marked};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind, Module, block, paths};
use crate::verbs::FixBuilder;
use crate::verbs::free_name::first_free;
use crate::verbs::placement::place;
use crate::verbs::restructure::parcel::Parcel;

/// A backend's setting is not copied if it has one of these in its name. It is a secret, or is only for writing.
const PRIVATE_WORDS: [&str; 9] =
    ["access_key", "secret_key", "token", "password", "client_secret", "credentials", "lock", "dynamodb", "encrypt"];

/// The reader's expression for a value of the owner.
pub(super) fn send<'a>(
    fix: &mut FixBuilder<'a>,
    owner: Module<'a>,
    reader: Module<'a>,
    parcel: &Parcel<'a>,
) -> Result<String, Refusal> {
    let Parcel { module, source, .. } = *parcel;
    if module.marked(source, Mark::Ephemeral) >= Marked::Possibly {
        return Err(reason!(
            "the value at ",
            source,
            " is ephemeral, so no state can carry it to the other root; move what gives it and what reads it together"
        ));
    }
    let data = data_source(fix, owner, reader, source)?;
    let marked = module.marked(source, Mark::Sensitive);
    match marked {
        _ if parcel.is_plain_string => {}
        Marked::Possibly | Marked::ForSomeCaller => {
            fix.assume(reason!(
                "no part of the value at ",
                source,
                " needs to stay sensitive, since `terraform_remote_state` drops that mark"
            ));
        }
        Marked::Unknown => fix.note(reason!("if the value at ", source, " is a secret, put `sensitive()` around it")),
        Marked::No | Marked::Always => {}
    }
    // A state has no entry for an output that is null.
    let is_wrapped = may_be_null(module, source);
    let gives_it = |output: &Node<'a>| block::attribute(*output, "value").is_some_and(|value| parcel.is(value));
    let name = match owner.blocks("output").find(gives_it).filter(|_| !is_wrapped) {
        Some(output) => output.label(0).to_owned(),
        None => {
            let name =
                first_free(fix, owner, &Address::named(AddressKind::Output, ""), &parcel.names, |_, _| true)?.name;
            // A root's output must say so if a provider marks its value, which only the provider knows.
            let is_plain = marked == Marked::No || (marked < Marked::Always && parcel.is_plain_string);
            let mark = if is_plain { "" } else { "sensitive = true\n" };
            let code = &parcel.code;
            let value = if is_wrapped { format!("[{code}] # in a list, since it may be null") } else { code.clone() };
            let text = format!("output \"{name}\" {{\n{}value = {value}\n{mark}}}", parcel.description_line());
            place(fix, owner, "output", &text, None)?;
            name
        }
    };
    let code = format!("{data}.outputs.{name}{}", if is_wrapped { "[0]" } else { "" });
    Ok(if marked == Marked::Always { format!("sensitive({code})") } else { code })
}

/// What a provider or a remote module gives is taken to have a value.
fn may_be_null<'a>(module: Module<'a>, value: Node<'a>) -> bool {
    let Some(used) = Reference::at(value.traversal_start()) else { return !module.is_never_null(value) };
    match used.address.kind {
        AddressKind::Module => {
            let callee = module.call_named(&used.address.name).map(|call| call.callee);
            let inner = callee.and_then(|callee| Some((callee, callee.output(used.output_read(false)?)?)));
            let inner = inner.and_then(|(callee, output)| Some((callee, callee.attribute(output, "value")?)));
            value != used.node
                && inner.is_some_and(|(callee, inner)| {
                    let is_attribute =
                        Reference::at(inner.traversal_start()).is_some_and(|it| it.address.kind.is_typed());
                    !is_attribute && !callee.is_never_null(inner)
                })
        }
        kind => !kind.is_typed() && !module.is_never_null(value),
    }
}

fn data_source<'a>(
    fix: &mut FixBuilder<'a>,
    owner: Module<'a>,
    reader: Module<'a>,
    value: Node<'a>,
) -> Result<Address, Refusal> {
    if let Some(known) = reader.reader_of_state(owner).and_then(Address::of) {
        return Ok(known);
    }
    let settings = settings(owner, reader).filter(|_| owner.shows_its_state()).ok_or_else(|| {
        reason!(
            "the value at ",
            value,
            " would cross between the roots, and the backend of ",
            owner.described(),
            " is out of sight; write its settings in its `backend` block, or move what reads the value too"
        )
    })?;
    let written = |data: &Node<'a>| squeezed(data.text()).contains(&squeezed(&settings));
    if let Some(known) = reader.blocks("data").filter(written).find_map(Address::of) {
        return Ok(known);
    }
    let word = paths::name(owner.path()).replace(|letter: char| !letter.is_alphanumeric(), "_");
    let wanted = if syntax::is_identifier(&word) { word } else { "root".to_owned() };
    let like = Address::new(AddressKind::Data, "terraform_remote_state", "");
    let address = first_free(fix, reader, &like, &[wanted], |_, _| true)?;
    let text = format!("data \"{}\" \"{}\" {{\n{settings}\n}}", address.type_name, address.name);
    let main = reader.documents().find(|document| reader.name_of(document) == "main.tf");
    place(fix, reader, "data", &text, main.map(Document::root))?;
    Ok(address)
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The body of a data source in `reader` for the state of `owner`.
fn settings(owner: Module<'_>, reader: Module<'_>) -> Option<String> {
    let written = owner.settings("backend").chain(owner.settings("cloud")).last();
    let backend = written.map_or("local", |block| if block.name() == "cloud" { "remote" } else { block.label(0) });
    let config = if backend == "local" {
        let own = written.and_then(|block| block::attribute(block, "path")).and_then(Node::string);
        let own = own.as_deref().unwrap_or("terraform.tfstate");
        let way = format!("{}/{own}", paths::relative(reader.path(), owner.path()));
        format!("path = {}\n", syntax::quote(&if own.starts_with('/') { own.to_owned() } else { paths::cleaned(&way) }))
    } else {
        entries(owner, written?)?
    };
    Some(format!("backend = {}\n\nconfig = {{\n{config}}}", syntax::quote(backend)))
}

fn entries<'a>(owner: Module<'a>, scope: Node<'a>) -> Option<String> {
    let mut lines = String::new();
    for item in block::items(scope).filter(|item| !PRIVATE_WORDS.iter().any(|word| item.name().contains(word))) {
        let value = match item.value() {
            Some(value) if value.descendants().any(|node| node.kind() == Kind::Variable) => {
                owner.constant(value).code()?.text
            }
            Some(value) => value.text().to_owned(),
            None => format!("{{\n{}}}", entries(owner, item)?),
        };
        lines += &format!("{} = {value}\n", item.name());
    }
    Some(lines)
}
