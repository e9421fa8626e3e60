//! How one value is spelled in a CSV file. Each cell is written with a delimiter after it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Dialect {
    delimiter: u8,
    pub(super) null: String,
    pub(super) decimal_comma: bool,
    pub(super) for_spreadsheet: bool,
}

impl Dialect {
    pub(super) fn set_delimiter(&mut self, chosen: Option<char>) -> Result<(), String> {
        let delimiter = chosen.unwrap_or(if self.decimal_comma { ';' } else { ',' });
        if !delimiter.is_ascii() || delimiter.is_alphanumeric() || "\"\r\n.+-".contains(delimiter) {
            return Err(format!("{delimiter:?} cannot be the `.delimiter(..)`"));
        }
        if self.null.contains([delimiter, '"', '\r', '\n']) {
            return Err("`.null(..)` cannot hold the delimiter, a quote or a line break".into());
        }
        self.delimiter = delimiter as u8;
        Ok(())
    }
}

pub(super) struct Quoting {
    dialect: Dialect,
    /// The bytes that put a cell in quotes.
    special: [bool; 256],
    /// The first bytes that may call for more than that.
    special_start: [bool; 256],
}

const FORMULA_STARTS: &[u8] = b"=+-@\t\r";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl Quoting {
    pub(super) fn new(dialect: Dialect) -> Self {
        let is_special = |byte: u8| byte == dialect.delimiter || b"\"\r\n".contains(&byte);
        let is_special_start = |byte: u8| {
            byte == BYTE_ORDER_MARK[0]
                || dialect.null.as_bytes().first() == Some(&byte)
                || dialect.for_spreadsheet && FORMULA_STARTS.contains(&byte)
        };
        Self {
            special: std::array::from_fn(|byte| is_special(byte as u8)),
            special_start: std::array::from_fn(|byte| is_special_start(byte as u8)),
            dialect,
        }
    }

    pub(super) fn header(&self, names: &[impl AsRef<str>]) -> Vec<u8> {
        let mut line = Vec::new();
        names.iter().for_each(|name| self.text(&mut line, name.as_ref().as_bytes()));
        if let Some(last) = line.last_mut() {
            *last = b'\n';
        }
        line
    }

    /// Writes what is known to need no quotes.
    #[inline]
    pub(super) fn bare(&self, out: &mut Vec<u8>, text: &[u8]) {
        out.extend_from_slice(text);
        out.push(self.dialect.delimiter);
    }

    #[inline]
    pub(super) fn null(&self, out: &mut Vec<u8>) {
        self.bare(out, self.dialect.null.as_bytes());
    }

    #[inline]
    pub(super) fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let starts_plainly = text.first().is_some_and(|&b| !self.special_start[usize::from(b)]);
        if starts_plainly && !self.has_special(text) {
            self.bare(out, text);
        } else {
            self.unusual_text(out, text);
        }
    }

    #[inline]
    fn has_special(&self, text: &[u8]) -> bool {
        text.iter().fold(false, |found, &byte| found | self.special[usize::from(byte)])
    }

    /// Quotes also tell text from `None`, and keep a reader from dropping a byte order mark.
    fn unusual_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let is_formula = self.dialect.for_spreadsheet
            && text.first().is_some_and(|first| FORMULA_STARTS.contains(first));
        let is_quoted = text.is_empty()
            || text == self.dialect.null.as_bytes()
            || text.starts_with(BYTE_ORDER_MARK)
            || self.has_special(text);
        out.extend(is_quoted.then_some(b'"'));
        out.extend(is_formula.then_some(b'\''));
        for stretch in text.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(stretch);
            out.extend(stretch.ends_with(b"\"").then_some(b'"'));
        }
        out.extend(is_quoted.then_some(b'"'));
        out.push(self.dialect.delimiter);
    }

    /// Writes a number that may have a decimal point.
    #[inline]
    pub(super) fn decimal(&self, out: &mut Vec<u8>, number: &str) {
        if self.dialect.decimal_comma {
            self.with_comma(out, number);
        } else {
            self.bare(out, number.as_bytes());
        }
    }

    fn with_comma(&self, out: &mut Vec<u8>, number: &str) {
        let quote = (self.dialect.delimiter == b',' && number.contains('.')).then_some(b'"');
        out.extend(quote);
        out.extend(number.bytes().map(|byte| if byte == b'.' { b',' } else { byte }));
        out.extend(quote);
        out.push(self.dialect.delimiter);
    }

    /// Whether a decimal type's text is written differently from any other text.
    #[inline]
    pub(super) fn treats_numbers_apart(&self) -> bool {
        self.dialect.decimal_comma || self.dialect.for_spreadsheet
    }
}
