//! How one value is spelled in a CSV file. Each cell is written with a delimiter after it.

use serde::{Deserialize, Serialize};

use flume_io::sink::fault::Fault;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Dialect {
    delimiter: u8,
    pub(super) null: String,
    pub(super) decimal_comma: bool,
    pub(super) for_spreadsheet: bool,
    /// What goes before a quote within quotes, if not another quote.
    escape: Option<u8>,
    pub(super) no_quotes: bool,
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
        if self.no_quotes && self.decimal_comma && delimiter == ',' {
            return Err("with `.no_quotes()`, a comma cannot both delimit and mark decimals".into());
        }
        self.delimiter = delimiter as u8;
        Ok(())
    }

    /// Comes after [`Self::set_delimiter`].
    pub(super) fn set_escape(&mut self, chosen: Option<char>) -> Result<(), String> {
        let Some(escape) = chosen.filter(|&escape| escape != '"') else { return Ok(()) };
        if self.no_quotes {
            return Err("`.escape(..)` works within quotes, so not with `.no_quotes()`".into());
        }
        if !escape.is_ascii_punctuation() || escape == char::from(self.delimiter) {
            return Err(format!("{escape:?} cannot be the `.escape(..)`"));
        }
        self.escape = Some(escape as u8);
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
        let is_special = |byte: u8| {
            [dialect.delimiter, b'\r', b'\n'].contains(&byte)
                || !dialect.no_quotes && (byte == b'"' || Some(byte) == dialect.escape)
        };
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

    pub(super) fn delimiter(&self) -> u8 {
        self.dialect.delimiter
    }

    pub(super) fn header(&self, names: &[String]) -> Result<Vec<u8>, Fault> {
        let mut line = Vec::new();
        names.iter().try_for_each(|name| self.text(&mut line, name.as_bytes()))?;
        if let Some(last) = line.last_mut() {
            *last = b'\n';
        }
        Ok(line)
    }

    /// The cells of a line that was written in this dialect, given without its line break.
    pub(super) fn split<'l>(&self, line: &'l [u8]) -> impl Iterator<Item = &'l [u8]> {
        let (mut is_quoted, mut is_escaped) = (false, false);
        line.split(move |&byte| {
            if !std::mem::take(&mut is_escaped) {
                is_escaped = is_quoted && Some(byte) == self.dialect.escape;
                is_quoted ^= byte == b'"' && !self.dialect.no_quotes;
            }
            byte == self.dialect.delimiter && !is_quoted
        })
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
    pub(super) fn text(&self, out: &mut Vec<u8>, text: &[u8]) -> Result<(), Fault> {
        let starts_plainly = text.first().is_some_and(|&b| !self.special_start[usize::from(b)]);
        if !starts_plainly || self.has_special(text) {
            return self.unusual_text(out, text);
        }
        self.bare(out, text);
        Ok(())
    }

    /// Writes a cell of another CSV file as it was, unless this one has its own text for null.
    #[inline]
    pub(super) fn copied(&self, out: &mut Vec<u8>, text: &str, is_null: bool) -> Result<(), Fault> {
        if is_null && (text.is_empty() || !self.dialect.null.is_empty()) {
            self.null(out);
        } else if self.dialect.for_spreadsheet && text.parse().is_ok_and(f64::is_finite) {
            self.bare(out, text.as_bytes());
        } else {
            self.text(out, text.as_bytes())?;
        }
        Ok(())
    }

    #[inline]
    fn has_special(&self, text: &[u8]) -> bool {
        text.iter().fold(false, |found, &byte| found | self.special[usize::from(byte)])
    }

    /// Quotes also tell text from `None`, and keep a reader from dropping a byte order mark.
    fn unusual_text(&self, out: &mut Vec<u8>, text: &[u8]) -> Result<(), Fault> {
        let is_formula = self.dialect.for_spreadsheet
            && text.first().is_some_and(|first| FORMULA_STARTS.contains(first));
        let needs_quotes =
            self.has_special(text) || !text.is_empty() && text == self.dialect.null.as_bytes();
        if needs_quotes && self.dialect.no_quotes {
            let start: String = String::from_utf8_lossy(text).chars().take(40).collect();
            return Err(Fault::new(format_args!(
                "the cell {start:?} holds the delimiter or a line break, or is the text for null, \
                 so it cannot be written with `.no_quotes()`"
            )));
        }
        let is_quoted = !self.dialect.no_quotes
            && (needs_quotes || text.is_empty() || text.starts_with(BYTE_ORDER_MARK));
        out.extend(is_quoted.then_some(b'"'));
        out.extend(is_formula.then_some(b'\''));
        let (escape, mut copied) = (self.dialect.escape.unwrap_or(b'"'), 0);
        for at in memchr::memchr2_iter(b'"', escape, text).filter(|_| is_quoted) {
            out.extend_from_slice(&text[copied..at]);
            out.push(escape);
            copied = at;
        }
        out.extend_from_slice(&text[copied..]);
        out.extend(is_quoted.then_some(b'"'));
        out.push(self.dialect.delimiter);
        Ok(())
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
