//! Terraform allows any bytes in a comment, and they must survive an edit. So each byte that is
//! not UTF-8 is held as a private-use character, and turned back when the file is written.

use std::borrow::Cow;

/// The character that stands for the byte 0. Those for the other bytes follow it.
const FIRST: u32 = 0x10_FE00;
/// The first byte of every stand-in character, which almost no real text has.
const LEAD: u8 = 0xF4;

pub(crate) fn is_stray_byte(character: char) -> bool {
    (FIRST..FIRST + 256).contains(&u32::from(character))
}

pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if memchr::memchr(LEAD, bytes).is_none()
        && let Ok(text) = std::str::from_utf8(bytes)
    {
        return Cow::Borrowed(text);
    }
    let stand_in = |byte: &u8| char::from_u32(FIRST + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_stray_byte(character) {
                // A real character of this range would be taken for a stand-in, so its bytes get stand-ins too.
                text.extend(character.to_string().as_bytes().iter().filter_map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    Cow::Owned(text)
}

pub(crate) fn encode(text: &str) -> Cow<'_, [u8]> {
    if memchr::memchr(LEAD, text.as_bytes()).is_none() {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        if is_stray_byte(character) {
            bytes.push(u32::from(character).to_le_bytes()[0]);
        } else {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    Cow::Owned(bytes)
}
