//! Functions of text.

use heck::ToSnakeCase;

use super::Takes::{Any, Regex, Text};
use super::{Arguments, Function, answer, function};
use crate::pattern::Value;
use crate::text;

pub(super) const ALL: &[Function] = &[
    function("matches", &[Any, Regex], |call| answer(!is_null(call) && call.regex(1)?.is_match(&call.text(0)?))),
    function("startswith", &[Text, Text], |call| answer(!is_null(call) && call.text(0)?.starts_with(&call.text(1)?)))
        .named_as_in_terraform(),
    function("endswith", &[Text, Text], |call| answer(!is_null(call) && call.text(0)?.ends_with(&call.text(1)?)))
        .named_as_in_terraform(),
    function("replace", &[Text, Regex, Text], |call| {
        Some(Value::Text(call.regex(1)?.replace_all(&call.text(0)?, call.text(2)?).into()))
    })
    .named_as_in_terraform(),
    function("lower", &[Text], |call| Some(Value::Text(call.text(0)?.to_lowercase()))).named_as_in_terraform(),
    function("upper", &[Text], |call| Some(Value::Text(call.text(0)?.to_uppercase()))).named_as_in_terraform(),
    function("snake_case", &[Text], snake_case),
    function("shell", &[Text], |call| Some(Value::Text(text::shell_word(&call.text(0)?)))),
];

fn is_null(call: &Arguments<'_, '_>) -> bool {
    matches!(call.data(0), Value::Null)
}

/// Underscores stay as they are, since a name such as `_1st` needs its own.
fn snake_case<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    Some(Value::Text(call.text(0)?.split('_').map(str::to_snake_case).collect::<Vec<_>>().join("_")))
}
