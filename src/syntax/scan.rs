//! Splits HCL into the few kinds of token that masking and layout need.

use super::SyntaxError;
use crate::text::{self, BOM, Span};

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

impl Token {
    pub fn is_comment(self) -> bool {
        matches!(self.kind, TokenKind::LineComment | TokenKind::InlineComment)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Newline,
    LineComment,
    InlineComment,
    /// `(`, `[` or `{`, or the `$` or `%` that opens a template sequence.
    Open(u8),
    Close,
    /// A quotation mark, or the first or last line of a heredoc.
    TemplateStart,
    TemplateEnd,
    TemplateText,
    /// A name or a number.
    Word,
    /// A lone `=`, `,`, `?` or `:`.
    Mark(u8),
    Operator,
}

/// Something that was opened at the offset `at`, and is not closed yet.
enum Context<'a> {
    Bracket { at: usize, closer: u8 },
    Quoted { at: usize },
    Heredoc { at: usize, delimiter: &'a str },
}

struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    open: Vec<Context<'a>>,
    tokens: Vec<Token>,
}

pub(super) fn scan(text: &str) -> Result<Vec<Token>, SyntaxError> {
    let offset = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let mut scanner = Scanner { text, offset, open: Vec::new(), tokens: Vec::with_capacity(text.len() / 5) };
    while scanner.offset < text.len() {
        match scanner.open.last() {
            Some(Context::Quoted { .. }) => scanner.quoted()?,
            Some(&Context::Heredoc { delimiter, .. }) => scanner.heredoc(delimiter),
            _ => scanner.code()?,
        }
    }
    match scanner.open.last() {
        None => Ok(scanner.tokens),
        Some(Context::Bracket { at, .. }) => Err(SyntaxError::new(*at, "this bracket is never closed")),
        Some(Context::Quoted { at }) => Err(SyntaxError::new(*at, "this string is never closed")),
        Some(Context::Heredoc { at, delimiter }) => {
            Err(SyntaxError::new(*at, format!("no line `{delimiter}` ends this heredoc")))
        }
    }
}

fn in_word(byte: u8) -> bool {
    // `$` is illegal in HCL code, which is what lets patterns use it for holes.
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn take(&mut self, kind: TokenKind, length: usize) {
        if length > 0 {
            self.tokens.push(Token { kind, span: Span::new(self.offset, self.offset + length) });
            self.offset += length;
        }
    }

    fn open(&mut self, opener: u8, closer: u8, length: usize) {
        self.open.push(Context::Bracket { at: self.offset, closer });
        self.take(TokenKind::Open(opener), length);
    }

    fn error(&self, message: &str) -> SyntaxError {
        SyntaxError::new(self.offset, message)
    }

    fn code(&mut self) -> Result<(), SyntaxError> {
        let rest = self.rest();
        match rest {
            [b' ' | b'\t', ..] => self.offset += rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
            [b'\n', ..] => self.take(TokenKind::Newline, 1),
            [b'\r', b'\n', ..] => self.take(TokenKind::Newline, 2),
            [b'\r', ..] => {
                return Err(self.error("a carriage return alone does not end a line; save the file with LF or CRLF"));
            }
            [b'#', ..] | [b'/', b'/', ..] => {
                self.take(TokenKind::LineComment, text::line_end(self.text, self.offset) - self.offset)
            }
            [b'/', b'*', inside @ ..] => {
                let end =
                    memchr::memmem::find(inside, b"*/").ok_or_else(|| self.error("this comment is never closed"))?;
                self.take(TokenKind::InlineComment, end + 4);
            }
            [b'"', ..] => {
                self.open.push(Context::Quoted { at: self.offset });
                self.take(TokenKind::TemplateStart, 1);
            }
            [b'<', b'<', ..] => self.heredoc_start()?,
            [b'(', ..] => self.open(b'(', b')', 1),
            [b'[', ..] => self.open(b'[', b']', 1),
            [b'{', ..] => self.open(b'{', b'}', 1),
            [found @ (b')' | b']' | b'}'), ..] => match self.open.pop() {
                Some(Context::Bracket { closer, .. }) if closer == *found => self.take(TokenKind::Close, 1),
                Some(Context::Bracket { closer, .. }) => {
                    return Err(self.error(&format!("expected `{}`", char::from(closer))));
                }
                _ => return Err(self.error("this bracket closes nothing")),
            },
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] | [b':', b':', ..] => {
                self.take(TokenKind::Operator, 2)
            }
            [mark @ (b'=' | b',' | b'?' | b':'), ..] => self.take(TokenKind::Mark(*mark), 1),
            [first, ..] if in_word(*first) => {
                let length = rest.iter().take_while(|&&byte| in_word(byte) || byte == b'-').count();
                self.take(TokenKind::Word, length);
            }
            _ => self.take(TokenKind::Operator, 1),
        }
        Ok(())
    }

    fn heredoc_start(&mut self) -> Result<(), SyntaxError> {
        let line = Span::new(self.offset + 2, text::line_end(self.text, self.offset)).of(self.text);
        let delimiter = line.strip_prefix('-').unwrap_or(line);
        if !super::is_identifier(delimiter) {
            return Err(self.error("a heredoc starts with `<<NAME` at the end of a line"));
        }
        self.open.push(Context::Heredoc { at: self.offset, delimiter });
        self.take(TokenKind::TemplateStart, text::next_line(self.text, self.offset) - self.offset);
        Ok(())
    }

    /// Takes a string's text up to the closing quote or the next `${` or `%{`, and then that.
    fn quoted(&mut self) -> Result<(), SyntaxError> {
        let rest = self.rest();
        let mut length = 0;
        loop {
            match &rest[length..] {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
                [b'\\', b'n' | b'r' | b't' | b'"' | b'\\' | b'u' | b'U', ..] => length += 2,
                [] | [b'"' | b'\n' | b'\r' | b'\\', ..] | [b'$' | b'%', b'{', ..] => break,
                _ => length += 1,
            }
        }
        self.take(TokenKind::TemplateText, length);
        match self.rest().first() {
            Some(b'"') => {
                self.open.pop();
                self.take(TokenKind::TemplateEnd, 1);
            }
            Some(&opener @ (b'$' | b'%')) => self.open(opener, b'}', 2),
            Some(b'\\') => return Err(self.error("this is not an escape sequence; write a backslash as `\\\\`")),
            _ => return Err(self.error("the string is not closed on this line")),
        }
        Ok(())
    }

    /// Takes the line that ends a heredoc, or else its text up to the end of the line or the next `${` or `%{`.
    fn heredoc(&mut self, delimiter: &str) {
        let line = Span::new(self.offset, text::line_end(self.text, self.offset)).of(self.text);
        if self.text.as_bytes()[..self.offset].ends_with(b"\n") && line.trim() == delimiter {
            self.open.pop();
            return self.take(TokenKind::TemplateEnd, line.len());
        }
        let mut length = 0;
        loop {
            match &line.as_bytes()[length..] {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
                [opener @ (b'$' | b'%'), b'{', ..] => {
                    self.take(TokenKind::TemplateText, length);
                    return self.open(*opener, b'}', 2);
                }
                [] => return self.take(TokenKind::TemplateText, text::next_line(self.text, self.offset) - self.offset),
                _ => length += 1,
            }
        }
    }
}
