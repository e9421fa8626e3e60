//! The first two rows of a CSV file, which show its columns and whether it has a header.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use flume_core::Result;

use super::{contents, file_at};
use flume_io::store::access::InputFile;

/// How much of a file is looked at first, and at most.
const LEAST: u64 = 16 << 10;
const MOST: usize = 64 << 20;

/// A row that the file lacks has no cells.
#[derive(Default)]
pub(crate) struct FirstRows {
    pub(crate) first: Vec<String>,
    pub(crate) second: Vec<String>,
}

impl FirstRows {
    pub(crate) fn at(path: &Path, delimiter: u8, encoding: Option<&str>) -> Result<Self> {
        Ok(Self::of(&start_of(&file_at(path)?, encoding)?, delimiter))
    }

    /// With `delimiter` if that cuts the first row, and otherwise with the usual one that does best.
    pub(super) fn in_any_dialect(
        file: &InputFile,
        delimiter: u8,
        encoding: Option<&str>,
    ) -> Result<Self> {
        let text = start_of(file, encoding)?;
        let own = Self::of(&text, delimiter);
        let others = b",;\t|".map(|other| Self::of(&text, other));
        let best = others.into_iter().max_by_key(|rows| rows.first.len());
        Ok(best.filter(|_| own.first.len() < 2).unwrap_or(own))
    }

    fn of(text: &str, delimiter: u8) -> Self {
        let unquote = |cell: &str| match cell.strip_prefix('"').and_then(|it| it.strip_suffix('"'))
        {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None => cell.to_owned(),
        };
        let cells = |row| split(row, move |c| c == char::from(delimiter)).map(unquote).collect();
        let mut rows = rows(text).map(cells);
        Self { first: rows.next().unwrap_or_default(), second: rows.next().unwrap_or_default() }
    }
}

/// Whether a cell could name a column, as a number or a date could not.
pub(crate) fn is_name(cell: &str) -> bool {
    let start = cell.trim().trim_start_matches(['-', '+', '.', '"']).chars().next();
    start.is_some_and(|c| !c.is_ascii_digit())
        && !["true", "false", "NaN", "inf", "-inf"].contains(&cell)
}

fn rows(text: &str) -> impl Iterator<Item = &str> {
    split(text, |c| c == '\n' || c == '\r').filter(|row| !row.is_empty())
}

/// Splits outside quotes.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '"';
        !is_quoted && is_separator(c)
    })
}

/// Text that holds the first two rows whole.
fn start_of(file: &InputFile, encoding: Option<&str>) -> Result<String> {
    let encoding =
        encoding.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8);
    let (mut contents, mut bytes) = (contents(file)?, Vec::new());
    loop {
        let read = contents.by_ref().take(LEAST.max(bytes.len() as u64)).read_to_end(&mut bytes);
        let count = read.map_err(|cause| file.unreadable(cause))?;
        let text = encoding.decode(&bytes).0;
        if count == 0 || bytes.len() >= MOST || rows(&text).nth(2).is_some() {
            return Ok(text.into_owned());
        }
    }
}
