//! What the options and the record's type say about the files.

use flume_core::record::TextOptions;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::blocks::Syntax;
use flume_core::record::Schema;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub(super) delimiter: Option<u8>,
    pub(super) header: Header,
    pub(super) no_quotes: bool,
    /// What comes before a character that is text. In RFC 4180 that is a quote, before a quote.
    pub(super) escape: Option<u8>,
    pub(super) comment: Option<u8>,
    pub(super) text_options: TextOptions,
    pub(super) nulls: Vec<String>,
    pub(super) shape: Shape,
    /// For a `Row`, the columns of the first file, whose names the other files' columns take.
    pub(super) first_file: Schema,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Header {
    #[default]
    InFile,
    None,
    Given(Vec<String>),
}

/// Whether `byte` can be given a meaning of its own.
pub(super) fn can_be_special(byte: u8) -> bool {
    byte.is_ascii() && !b"\0\r\n\"".contains(&byte)
}

/// Whether `text` is a common way to write that there is no value.
pub(super) fn is_placeholder(text: &str) -> bool {
    let words = ["na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "-", "?"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl Dialect {
    pub(super) fn syntax(&self, delimiter: u8) -> Syntax {
        Syntax {
            newline: b'\n',
            delimiter: Some(delimiter),
            has_quotes: !self.no_quotes,
            escape: self.escape(),
            comment: self.comment,
        }
    }

    pub(super) fn escape(&self) -> Option<u8> {
        self.escape.filter(|&escape| escape != b'"')
    }

    /// Whether no option says how cells are quoted. They are then read by RFC 4180, but a row that
    /// looks like another dialect's is refused.
    pub(super) fn assumes_quoting(&self) -> bool {
        !self.no_quotes && self.escape.is_none()
    }

    pub(super) fn spells_null(&self, text: &str) -> bool {
        text.is_empty() || self.nulls.iter().any(|null| null == text)
    }
}
