//! Splits HCL into the few kinds of token that masking and layout need.

use super::SyntaxError;
use crate::text::{self, BOM, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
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

enum Context<'a> {
    Bracket { at: usize, closer: u8 },
    Quoted { at: usize },
    Heredoc { at: usize, delimiter: &'a str },
}

struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    open: Vec<Context<'a>>,
    tokens: Vec<(Token, Span)>,
}

pub(super) fn scan(text: &str) -> Result<Vec<(Token, Span)>, SyntaxError> {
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

    fn take(&mut self, token: Token, length: usize) {
        if length > 0 {
            self.tokens.push((token, Span::new(self.offset, self.offset + length)));
            self.offset += length;
        }
    }

    fn open(&mut self, opener: u8, closer: u8, length: usize) {
        self.open.push(Context::Bracket { at: self.offset, closer });
        self.take(Token::Open(opener), length);
    }

    fn error(&self, message: &str) -> SyntaxError {
        SyntaxError::new(self.offset, message)
    }

    fn code(&mut self) -> Result<(), SyntaxError> {
        let rest = self.rest();
        match rest {
            [b' ' | b'\t', ..] => self.offset += rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
            [b'\n', ..] => self.take(Token::Newline, 1),
            [b'\r', b'\n', ..] => self.take(Token::Newline, 2),
            [b'\r', ..] => {
                return Err(self.error("a carriage return alone does not end a line; save the file with LF or CRLF"));
            }
            [b'#', ..] | [b'/', b'/', ..] => {
                self.take(Token::LineComment, text::line_end(self.text, self.offset) - self.offset)
            }
            [b'/', b'*', inside @ ..] => {
                let end =
                    memchr::memmem::find(inside, b"*/").ok_or_else(|| self.error("this comment is never closed"))?;
                self.take(Token::InlineComment, end + 4);
            }
            [b'"', ..] => {
                self.open.push(Context::Quoted { at: self.offset });
                self.take(Token::TemplateStart, 1);
            }
            [b'<', b'<', ..] => self.heredoc_start()?,
            [b'(', ..] => self.open(b'(', b')', 1),
            [b'[', ..] => self.open(b'[', b']', 1),
            [b'{', ..] => self.open(b'{', b'}', 1),
            [found @ (b')' | b']' | b'}'), ..] => match self.open.pop() {
                Some(Context::Bracket { closer, .. }) if closer == *found => self.take(Token::Close, 1),
                Some(Context::Bracket { closer, .. }) => {
                    return Err(self.error(&format!("expected `{}`", char::from(closer))));
                }
                _ => return Err(self.error("this bracket closes nothing")),
            },
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] | [b':', b':', ..] => {
                self.take(Token::Operator, 2)
            }
            [mark @ (b'=' | b',' | b'?' | b':'), ..] => self.take(Token::Mark(*mark), 1),
            [first, ..] if in_word(*first) => {
                let length = rest.iter().take_while(|&&byte| in_word(byte) || byte == b'-').count();
                self.take(Token::Word, length);
            }
            _ => self.take(Token::Operator, 1),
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
        self.take(Token::TemplateStart, text::next_line(self.text, self.offset) - self.offset);
        Ok(())
    }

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
        self.take(Token::TemplateText, length);
        match self.rest().first() {
            Some(b'"') => {
                self.open.pop();
                self.take(Token::TemplateEnd, 1);
            }
            Some(&opener @ (b'$' | b'%')) => self.open(opener, b'}', 2),
            Some(b'\\') => return Err(self.error("this is not an escape sequence; write a backslash as `\\\\`")),
            _ => return Err(self.error("the string is not closed on this line")),
        }
        Ok(())
    }

    fn heredoc(&mut self, delimiter: &str) {
        let line = Span::new(self.offset, text::line_end(self.text, self.offset)).of(self.text);
        if self.text.as_bytes()[..self.offset].ends_with(b"\n") && line.trim() == delimiter {
            self.open.pop();
            return self.take(Token::TemplateEnd, line.len());
        }
        let mut length = 0;
        loop {
            match &line.as_bytes()[length..] {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
                [opener @ (b'$' | b'%'), b'{', ..] => {
                    self.take(Token::TemplateText, length);
                    return self.open(*opener, b'}', 2);
                }
                [] => return self.take(Token::TemplateText, text::next_line(self.text, self.offset) - self.offset),
                _ => length += 1,
            }
        }
    }
}
