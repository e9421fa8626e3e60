//! What the options and the record's type say about the files.

use flume_core::record::Spelling;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::source::text::Syntax;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub(super) delimiter: Option<u8>,
    pub(super) header: Header,
    pub(super) quoting: Quoting,
    pub(super) comment: Option<u8>,
    pub(super) spelling: Spelling,
    pub(super) nulls: Vec<String>,
    pub(super) shape: Shape,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Header {
    #[default]
    InFile,
    None,
    Given(Vec<String>),
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Quoting {
    /// RFC 4180, but a row that looks like another dialect's is refused.
    #[default]
    Assumed,
    /// In quotes, this comes before a quote that is text. In RFC 4180 it is a quote too.
    Escaped(u8),
    None,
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
            has_quotes: self.quoting != Quoting::None,
            escape: self.escape(),
            comment: self.comment,
        }
    }

    pub(super) fn escape(&self) -> Option<u8> {
        match self.quoting {
            Quoting::Escaped(escape) if escape != b'"' => Some(escape),
            _ => None,
        }
    }

    pub(super) fn spells_null(&self, text: &str) -> bool {
        text.is_empty() || self.nulls.iter().any(|null| null == text)
    }
}
