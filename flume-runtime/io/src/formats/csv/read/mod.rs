//! `read_csv`.
//!
//! The header is bound to the record's fields once a file. Then separators are indexed a batch of
//! rows at a time, and only the cells that the record asks for are looked at.

mod cell;
mod columns;
mod header;
mod index;
mod reader;
mod row;
mod shape;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use columns::Columns;
pub use reader::CsvReader;
use shape::Shape;

use crate::source::paths::Paths;
use crate::source::settings::{Request, options};
use crate::source::text::{Blocks, Format, MAX_RECORD_SIZE, TextFiles, text_source};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;

/// What the options and the record's type say about the files.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Dialect {
    delimiter: Option<u8>,
    header: Header,
    decimal_comma: bool,
    nulls: Vec<String>,
    shape: Shape,
}

#[derive(Default, Serialize, Deserialize)]
enum Header {
    #[default]
    InFile,
    None,
    Given(Vec<String>),
}

/// The builder of `read_csv`.
pub struct Csv {
    request: Request,
    dialect: Dialect,
}

fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !b"\0\r\n\"".contains(&byte)
}

impl Csv {
    /// Reads the rows of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE), dialect: Dialect::default() }
    }

    options!(text);

    /// Sets the separator, which is otherwise found from the header.
    #[must_use]
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        if !can_delimit(delimiter) {
            self.request.refuse(format!(
                "`.delimiter(b'{}')` must be an ASCII character other than a quote, a line \
                 ending or NUL",
                delimiter.escape_ascii()
            ));
        }
        self.dialect.delimiter = Some(delimiter);
        self
    }

    /// Reads the first row as a record, and columns by position.
    #[must_use]
    pub fn no_header(mut self) -> Self {
        if matches!(self.dialect.header, Header::InFile) {
            self.dialect.header = Header::None;
        }
        self
    }

    /// Names the columns of files that have no header.
    #[must_use]
    pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        self.dialect.header = Header::Given(names.collect());
        self
    }

    /// Reads `1,5` as one and a half.
    #[must_use]
    pub fn decimal_comma(mut self) -> Self {
        self.dialect.decimal_comma = true;
        self
    }

    /// Adds a text that an `Option` reads as `None`, as it does an empty cell.
    #[must_use]
    pub fn null(mut self, text: impl AsRef<str>) -> Self {
        self.dialect.nulls.push(text.as_ref().to_owned());
        self
    }

    /// Finds the files, and learns the fields of `T`.
    pub fn open<'de, T: Deserialize<'de>>(
        mut self,
        run: &Run,
        operator: u32,
        _record: Witness<T>,
    ) -> Result<CsvSource, Failure> {
        self.dialect.shape = Shape::of::<T>();
        TextFiles::open(self.request, Format::Csv(self.dialect), run, operator).map(CsvSource)
    }
}

/// The files of `read_csv`.
#[derive(Serialize, Deserialize)]
pub struct CsvSource(TextFiles);
text_source!(CsvSource);

impl CsvSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> CsvReader<'_> {
        let Format::Csv(dialect) = &self.0.format else { unreachable!("opened as CSV") };
        CsvReader::new(Blocks::new(&self.0, worker), dialect)
    }
}
