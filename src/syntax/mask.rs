//! Makes a copy of a text, of the same length, that hcl-edit parses correctly.
//!
//! hcl-edit rejects some valid HCL and misreads some heredocs. So it is shown only a plain subset:
//! comments and newlines that do not matter become spaces, a heredoc becomes a quoted template,
//! literal text becomes `x`, and an object becomes a list of keys and values (which also allows
//! repeated keys, and avoids a search that is quadratic in them). A value that is only literal text
//! becomes an empty list, which hcl-edit reads far faster than a string. Offsets stay true throughout.
//!
//! ```hcl
//! tags = { a = "b", c = "d-${e}" } # the source
//! tags = [ a , [ ], c , "xx${e}" ]
//! ```

use super::SyntaxError;
use super::scan::{Token, TokenKind, scan};
use crate::text::{self, BOM, Span};

pub(super) struct Masked {
    pub text: String,
    pub comments: Vec<Span>,
}

/// What a text consists of.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Items,
    Expression,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    /// Newlines end items. After `=`, a brace opens an object and not a block.
    Body { in_value: bool },
    Object {
        /// Where in an entry the next token is.
        part: Part,
        /// How many `?` still wait for their `:`, which is then not the one after a key.
        conditionals: usize,
    },
    /// Newlines do not matter.
    Brackets,
}

/// Before an item's `=` or `{`, where a string is a label.
const IN_HEADER: Within = Within::Body { in_value: false };

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Between,
    Key,
    Value,
}

pub(super) fn mask(source: &str, content: Content, allow_holes: bool) -> Result<Masked, SyntaxError> {
    let tokens = scan(source)?;
    let mut bytes = source.as_bytes().to_vec();
    if source.starts_with(BOM) {
        bytes[..BOM.len()].fill(b' ');
    }
    let mut comments = Vec::new();
    let mut outer = Vec::new();
    let mut within = match content {
        Content::Items => IN_HEADER,
        Content::Expression => Within::Brackets,
    };
    for (index, &Token { kind, span }) in tokens.iter().enumerate() {
        let masked = &mut bytes[span.start..span.end];
        if let Within::Object { part, conditionals } = &mut within {
            separate_entries(kind, part, conditionals, masked).map_err(|why| SyntaxError::new(span.start, why))?;
        }
        if matches!(kind, TokenKind::Word | TokenKind::TemplateText)
            && !masked.is_ascii()
            && span.of(source).chars().any(text::is_stray_byte)
        {
            return Err(SyntaxError::new(span.start, "this text is not UTF-8; save the file as UTF-8"));
        }
        match (kind, within) {
            (TokenKind::LineComment | TokenKind::InlineComment, _) => {
                comments.push(span);
                masked.fill(b' ');
            }
            (TokenKind::Newline, Within::Brackets) => masked.fill(b' '),
            (TokenKind::Newline, Within::Body { .. }) => within = IN_HEADER,
            (TokenKind::Mark(b'='), Within::Body { .. }) => within = Within::Body { in_value: true },
            // This brace opens a block's body.
            (TokenKind::Open(b'{'), IN_HEADER) => outer.push(within),
            (TokenKind::Open(b'{'), _) if !starts_with_for(&tokens[index + 1..], source) => {
                outer.push(within);
                masked.fill(b'[');
                within = Within::Object { part: Part::Between, conditionals: 0 };
            }
            (TokenKind::Open(_), _) => {
                outer.push(within);
                within = Within::Brackets;
            }
            (TokenKind::Close, _) => within = outer.pop().unwrap_or(within),
            (TokenKind::TemplateText, _) => masked.fill(b'x'),
            (TokenKind::TemplateStart, _) => {
                masked.fill(b'x');
                masked[0] = b'"';
            }
            (TokenKind::TemplateEnd, _) => {
                masked.fill(b'x');
                masked[masked.len() - 1] = b'"';
                if within != IN_HEADER
                    && let Some(start) = literal_start(&tokens[..index])
                {
                    bytes[start..span.end].fill(b' ');
                    bytes[start] = b'[';
                    bytes[span.end - 1] = b']';
                }
            }
            (TokenKind::Word, _) if allow_holes => {
                for byte in masked.iter_mut().filter(|byte| **byte == b'$') {
                    *byte = b'_';
                }
            }
            _ => {}
        }
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| SyntaxError::new(error.utf8_error().valid_up_to(), "this text is not UTF-8"))?;
    Ok(Masked { text, comments })
}

/// Turns the `=`, `:` and newlines between an object's keys and values into commas.
fn separate_entries(
    kind: TokenKind,
    part: &mut Part,
    conditionals: &mut usize,
    masked: &mut [u8],
) -> Result<(), &'static str> {
    match (kind, *part) {
        (TokenKind::LineComment | TokenKind::InlineComment, _) => {}
        (TokenKind::Mark(b'?'), _) => *conditionals += 1,
        (TokenKind::Mark(b':'), _) if *conditionals > 0 => *conditionals -= 1,
        (TokenKind::Mark(b'=' | b':'), Part::Key) => {
            masked.fill(b',');
            *part = Part::Value;
        }
        (TokenKind::Mark(b'=' | b':'), _) => {
            return Err("expected a comma or a new line between the entries of an object");
        }
        (TokenKind::Newline | TokenKind::Mark(_) | TokenKind::Close, Part::Key) => {
            return Err("expected `=` and a value after this key");
        }
        (TokenKind::Close, _) => masked.fill(b']'),
        (TokenKind::Newline, Part::Between) => masked.fill(b' '),
        (TokenKind::Newline | TokenKind::Mark(_), _) => {
            masked.fill(b' ');
            masked[0] = b',';
            *part = Part::Between;
        }
        (_, Part::Between) => *part = Part::Key,
        _ => {}
    }
    Ok(())
}

/// Where the template that ends after `tokens` starts, if it has nothing to interpolate.
fn literal_start(tokens: &[Token]) -> Option<usize> {
    let token = tokens.iter().rfind(|token| token.kind != TokenKind::TemplateText)?;
    (token.kind == TokenKind::TemplateStart).then_some(token.span.start)
}

fn starts_with_for(tokens: &[Token], source: &str) -> bool {
    let first = tokens.iter().find(|token| token.kind != TokenKind::Newline && !token.is_comment());
    first.is_some_and(|token| token.span.of(source) == "for")
}
