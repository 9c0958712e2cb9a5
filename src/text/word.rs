//! Tells a name from a part of a longer one, so that `map` is not found in `aws_api_mapping`.

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// False if what was found at `start..end` is a name, and surely only part of the one in the text.
pub(crate) fn is_whole_word(bytes: &[u8], start: usize, end: usize) -> bool {
    // A letter may stand right before a name, as the end of an escape such as JSON's `\n`.
    let is_joined = bytes[..start].ends_with(b"_") || bytes.get(end).copied().is_some_and(continues_name);
    !is_joined || !bytes[start..end].iter().copied().all(continues_name)
}

/// Every text has the empty word.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    let is_whole = |start: usize| is_whole_word(text.as_bytes(), start, start + word.len());
    word.is_empty() || memchr::memmem::find_iter(text.as_bytes(), word).any(is_whole)
}
