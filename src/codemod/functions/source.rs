//! Functions of module sources and their versions.

use super::Takes::{Constraint, OptionalText, Text};
use super::{Arguments, Function, answer, function};
use crate::pattern::Value;
use crate::terraform::source::{Location, is_commit, is_local, revision};
use crate::terraform::{Version, paths};
use crate::verbs::bump::{self, Pin, is_behind};

const COMPUTED: &str = "the source is computed, and may be this module; check it by hand";

pub(super) const ALL: &[Function] = &[
    function("comes_from", &[Text], comes_from)
        .requiring_word(telling_part)
        .explaining_unknown(|_, _| COMPUTED.to_owned()),
    function("behind", &[Text], |call| answer(is_behind(call.module(), call.site.scope?, &call.text(0)?))),
    function("pin", &[], |call| Some(Value::Text(pin(call)?.text))),
    function("pinned", &[Constraint], |call| answer(pin(call)?.versions?.satisfies(&call.range(0)?)?))
        .explaining_unknown(|_, _| {
            "the pin does not show whether the call is on such a version; pin it more closely".to_owned()
        }),
    function("subfolder", &[OptionalText], subfolder),
    function("package", &[Text], |call| Some(Value::Text(Location::of(&call.text(0)?).package))),
    function("ref", &[Text], reference),
    function("with_ref", &[Text, Text], with_reference),
    function("older", &[Text, Text], |call| answer(version(call, 0)? < version(call, 1)?)),
];

fn comes_from<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let wanted = call.text(0)?;
    if is_local(&wanted) {
        return answer(call.module().leads_to_folder(call.site.scope?, &paths::join("", &wanted)?)?);
    }
    answer(bump::comes_from(call.module(), call.site.scope?, &wanted)?)
}

fn pin(call: &Arguments<'_, '_>) -> Option<Pin> {
    bump::pin_of(call.module(), call.site.scope?)
}

fn subfolder<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let folder = if call.written(0).is_some() { Location::of(&call.text(0)?).subdirectory } else { pin(call)?.folder };
    Some(Value::Text(paths::shown(&folder).to_owned()))
}

/// The longest name in a source after its host, which every spelling of the source has.
fn telling_part(source: &str) -> Option<String> {
    // A path such as `..` leads to a folder without naming it.
    if is_local(source) {
        return None;
    }
    Location::of(source).package.split('/').skip(1).max_by_key(|part| part.len()).map(str::to_owned)
}

fn reference<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let source = call.text(0)?;
    Some(revision(&source).map_or(Value::Null, |span| Value::Text(span.of(&source).to_owned())))
}

fn with_reference<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let mut source = call.text(0)?;
    let span = revision(&source)?;
    source.replace_range(span.start..span.end, &call.text(1)?);
    Some(Value::Text(source))
}

fn version(call: &Arguments<'_, '_>, position: usize) -> Option<Version> {
    Version::parse(&call.text(position).filter(|text| !is_commit(text))?)
}
