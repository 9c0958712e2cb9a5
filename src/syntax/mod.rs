//! HCL as a tree of spans, and edits that keep its layout. Knows nothing of Terraform.
//!
//! hcl-edit finds the spans. Its tree is dropped at once and never printed: every change is a
//! splice of the original text.

mod build;
mod document;
pub(crate) mod edit;
mod embed;
mod json;
mod layout;
mod mask;
mod node;
mod precedence;
mod reparse;
mod scan;
mod string;
mod views;

pub(crate) use document::{Document, Form};
pub(crate) use embed::contents as heredoc_contents;
pub(crate) use json::JsonSchema;
pub(crate) use layout::tidy;
pub(crate) use node::{Kind, Node, Operator};
pub(crate) use precedence::{Code, Precedence, Slot};
pub(crate) use reparse::Reparsed;
pub(crate) use string::{escape, is_identifier, object_key, quote, unescape};
pub(crate) use views::{ForExpression, FunctionCall};

/// Why a text is not HCL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}
