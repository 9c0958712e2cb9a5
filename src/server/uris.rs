//! Between `file:` URIs and paths.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

/// Free of links, as far as it exists. `None` for what is no local file.
pub(super) fn to_path(uri: &Uri) -> Option<PathBuf> {
    let local = uri.as_str().strip_prefix("file://").map(|rest| rest.strip_prefix("localhost").unwrap_or(rest));
    let text = percent_decode_str(local.filter(|path| path.starts_with('/'))?).decode_utf8().ok()?;
    // On Windows the slash comes before a drive letter.
    let path = Path::new(if cfg!(windows) { &text[1..] } else { &text });
    path.ancestors().find_map(|start| {
        let mut real = dunce::canonicalize(start).ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    })
}

pub(super) fn from_path(path: &Path) -> Option<Uri> {
    let text = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(text.trim_start_matches('/'), ESCAPED)).parse().ok()
}
