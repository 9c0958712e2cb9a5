//! Makes a copy of a text, of the same length, that hcl-edit parses correctly.
//!
//! hcl-edit rejects some valid HCL and misreads some heredocs. So it is shown only a plain subset:
//! comments and newlines that do not matter become spaces, a heredoc becomes a quoted template,
//! literal text becomes `x`, and an object becomes a list of keys and values (which also allows
//! repeated keys, and avoids a search that is quadratic in them). A value that is only literal text
//! becomes an empty list, which hcl-edit reads far faster than a string. Offsets stay true throughout.

use super::SyntaxError;
use super::scan::{Token, scan};
use crate::text::{self, BOM, Span};

pub(super) struct Masked {
    pub text: String,
    pub comments: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    /// Newlines end items. After `=`, a brace opens an object and not a block.
    Body {
        in_value: bool,
    },
    Object {
        part: Part,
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

pub(super) fn mask(source: &str, is_body: bool, allow_holes: bool) -> Result<Masked, SyntaxError> {
    let tokens = scan(source)?;
    let mut bytes = source.as_bytes().to_vec();
    if source.starts_with(BOM) {
        bytes[..BOM.len()].fill(b' ');
    }
    let mut comments = Vec::new();
    let mut outer = Vec::new();
    let mut within = if is_body { IN_HEADER } else { Within::Brackets };
    for (index, &(token, span)) in tokens.iter().enumerate() {
        let masked = &mut bytes[span.start..span.end];
        if let Within::Object { part, conditionals } = &mut within {
            separate_entries(token, part, conditionals, masked).map_err(|why| SyntaxError::new(span.start, why))?;
        }
        if matches!(token, Token::Word | Token::TemplateText)
            && !masked.is_ascii()
            && span.of(source).chars().any(text::is_stray_byte)
        {
            return Err(SyntaxError::new(span.start, "this text is not UTF-8; save the file as UTF-8"));
        }
        match (token, within) {
            (Token::LineComment | Token::InlineComment, _) => {
                comments.push(span);
                masked.fill(b' ');
            }
            (Token::Newline, Within::Brackets) => masked.fill(b' '),
            (Token::Newline, Within::Body { .. }) => within = IN_HEADER,
            (Token::Mark(b'='), Within::Body { .. }) => within = Within::Body { in_value: true },
            (Token::Open(opener), _) => {
                outer.push(within);
                if opener == b'{' && within != IN_HEADER {
                    within = Within::Brackets;
                    if !starts_with_for(&tokens[index + 1..], source) {
                        masked.fill(b'[');
                        within = Within::Object { part: Part::Between, conditionals: 0 };
                    }
                } else if opener != b'{' {
                    within = Within::Brackets;
                }
            }
            (Token::Close, _) => within = outer.pop().unwrap_or(within),
            (Token::TemplateText, _) => masked.fill(b'x'),
            (Token::TemplateStart, _) => {
                masked.fill(b'x');
                masked[0] = b'"';
            }
            (Token::TemplateEnd, _) => {
                masked.fill(b'x');
                masked[masked.len() - 1] = b'"';
                if let Some(start) = literal_start(&tokens[..index]).filter(|_| within != IN_HEADER) {
                    bytes[start..span.end].fill(b' ');
                    (bytes[start], bytes[span.end - 1]) = (b'[', b']');
                }
            }
            (Token::Word, _) if allow_holes => {
                masked.iter_mut().filter(|byte| **byte == b'$').for_each(|byte| *byte = b'_')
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
    token: Token,
    part: &mut Part,
    conditionals: &mut usize,
    masked: &mut [u8],
) -> Result<(), &'static str> {
    match (token, *part) {
        (Token::LineComment | Token::InlineComment, _) => {}
        (Token::Mark(b'?'), _) => *conditionals += 1,
        (Token::Mark(b':'), _) if *conditionals > 0 => *conditionals -= 1,
        (Token::Mark(b'=' | b':'), Part::Key) => {
            masked.fill(b',');
            *part = Part::Value;
        }
        (Token::Mark(b'=' | b':'), _) => return Err("expected a comma or a new line between the entries of an object"),
        (Token::Newline | Token::Mark(_) | Token::Close, Part::Key) => {
            return Err("expected `=` and a value after this key");
        }
        (Token::Close, _) => masked.fill(b']'),
        (Token::Newline, Part::Between) => masked.fill(b' '),
        (Token::Newline | Token::Mark(_), _) => {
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
fn literal_start(tokens: &[(Token, Span)]) -> Option<usize> {
    let (token, span) = tokens.iter().rfind(|(token, _)| *token != Token::TemplateText)?;
    (*token == Token::TemplateStart).then_some(span.start)
}

fn starts_with_for(tokens: &[(Token, Span)], source: &str) -> bool {
    let mut code =
        tokens.iter().filter(|(token, _)| !matches!(token, Token::Newline | Token::LineComment | Token::InlineComment));
    code.next().is_some_and(|(_, span)| span.of(source) == "for")
}
