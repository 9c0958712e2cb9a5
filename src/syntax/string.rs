//! Between text and its spelling in HCL.

use std::borrow::Cow;

pub(crate) fn is_identifier(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(|next| next == '-' || unicode_ident::is_xid_continue(next))
}

/// `text` as the inside of a quoted string, where it can never become code.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' => escaped.push_str("\\\""),
            '\\' => escaped.push_str("\\\\"),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            control if control.is_control() => escaped.push_str(&format!("\\u{:04x}", u32::from(control))),
            other => escaped.push(other),
        }
    }
    escaped.replace("${", "$${").replace("%{", "%%{")
}

pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// `text` as the key of an object, quoted only if it must be.
pub(crate) fn object_key(text: &str) -> String {
    if is_identifier(text) && text != "for" { text.to_owned() } else { quote(text) }
}

/// The text that the inside of a quoted string stands for. An escape that is not valid stays as it is.
pub(crate) fn unescape(spelled: &str) -> Cow<'_, str> {
    if !spelled.contains(['\\', '{']) {
        return Cow::Borrowed(spelled);
    }
    let mut text = String::with_capacity(spelled.len());
    let mut rest = spelled;
    while let Some(first) = rest.chars().next() {
        let code_point =
            |digits: usize| u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok().and_then(char::from_u32);
        // JSON spells a character beyond 16 bits as two escapes.
        let pair = || serde_json::from_str(&format!("\"{}\"", rest.get(..12)?)).ok().map(|found| (found, 12));
        let (character, length) = match rest.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (first, 2),
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            // Only JSON has these two.
            [b'\\', b'b', ..] => ('\u{8}', 2),
            [b'\\', b'f', ..] => ('\u{c}', 2),
            [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => (char::from(*same), 2),
            [b'\\', b'u', ..] => code_point(4).map(|found| (found, 6)).or_else(pair).unwrap_or((first, 1)),
            [b'\\', b'U', ..] => code_point(8).map_or((first, 1), |found| (found, 10)),
            _ => (first, first.len_utf8()),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Cow::Owned(text)
}
