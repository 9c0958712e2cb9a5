//! Text for a terminal. All that is shown passes through here, so nothing in a user's files can drive the terminal.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

use crate::text;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const BLUE: Style = AnsiColor::Blue.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Lines being put together.
pub(crate) struct Page {
    text: String,
    has_colour: bool,
}

impl Page {
    pub fn new(has_colour: bool) -> Self {
        Self { text: String::new(), has_colour }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Self {
        if self.has_colour && !style.is_plain() && !text.is_empty() {
            self.text.push_str(&format!("{style}{}{style:#}", printable(text)));
        } else {
            self.text.push_str(&printable(text));
        }
        self
    }

    /// Puts the end of a line.
    pub fn line(&mut self, style: Style, text: &str) -> &mut Self {
        self.put(style, text).text.push('\n');
        self
    }

    /// Puts a text of any number of lines, with those after the first indented.
    pub fn paragraph(&mut self, style: Style, text: &str, indent: usize) -> &mut Self {
        let mut lines = text.trim_end().lines();
        self.line(style, lines.next().unwrap_or_default());
        for line in lines {
            self.put(PLAIN, &" ".repeat(if line.is_empty() { 0 } else { indent })).line(style, line);
        }
        self
    }

    pub fn blank(&mut self) -> &mut Self {
        self.line(PLAIN, "")
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Whether a character moves the cursor, begins a control sequence, or reorders the text around it.
pub(super) fn is_control(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with its controls spelled out.
pub(super) fn printable(line: &str) -> Cow<'_, str> {
    if !line.chars().any(|character| is_control(character) || text::is_stray_byte(character)) {
        return Cow::Borrowed(line);
    }
    let mut shown = String::with_capacity(line.len() + 8);
    for character in line.chars() {
        match character {
            _ if is_control(character) => shown.extend(character.escape_default()),
            _ if text::is_stray_byte(character) => shown.push(char::REPLACEMENT_CHARACTER),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}
