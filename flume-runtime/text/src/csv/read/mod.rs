//! `read_csv`.
//!
//! The header is bound to the record's fields once a file. Then separators are indexed a batch of
//! rows at a time, and only the cells that the record asks for are looked at.

mod bad_rows;
mod batch;
mod cell;
mod cell_type;
mod columns;
mod dialect;
mod dropped_rows;
mod first_rows;
mod folders;
mod header;
mod index;
mod quotes;
mod reader;
mod row;
mod shape;
#[cfg(test)]
mod tests;

use flume_core::record::{Description, Structure, describe};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;
use serde::{Deserialize, Serialize};

use crate::blocks::{Blocks, FirstRecord, Folders, MAX_RECORD_SIZE, TextFiles, text_source};
use crate::stored::{Format, declare_columns};
use batch::Batch;
use columns::Columns;
use dialect::{Dialect, Header, can_be_special};
use flume_core::record::Schema;
use flume_io::schema::declare_schema;
use flume_io::source::paths::Paths;
use flume_io::source::settings::Request;
pub use reader::CsvReader;
use shape::Shape;

/// The builder of `read_csv`.
pub struct Csv {
    request: Request,
    format: Dialect,
}

impl Csv {
    /// Reads the rows of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE), format: Dialect::default() }
    }

    flume_io::source_options!(records);

    /// Sets the separator, which is otherwise found from the header.
    #[must_use]
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.format.delimiter = Some(delimiter);
        self
    }

    /// Sets what comes before a character that is text. Spark, PostgreSQL and MySQL write a backslash.
    #[must_use]
    pub fn escape(mut self, escape: u8) -> Self {
        if self.format.escape.replace(escape).is_some_and(|other| other != escape) {
            self.request.refuse("give only one `.escape(..)`".to_owned());
        }
        self
    }

    /// Reads a quote as any other character.
    #[must_use]
    pub fn no_quotes(mut self) -> Self {
        self.format.no_quotes = true;
        self
    }

    /// Skips the lines that start with `mark`.
    #[must_use]
    pub fn comment(mut self, mark: u8) -> Self {
        self.format.comment = Some(mark);
        self
    }

    /// Reads the first row as a record, and columns by position.
    #[must_use]
    pub fn no_header(mut self) -> Self {
        if matches!(self.format.header, Header::InFile) {
            self.format.header = Header::None;
        }
        self
    }

    /// Names the columns of files that have no header.
    #[must_use]
    pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        self.format.header = Header::Given(names.collect());
        self
    }

    /// Reads `1,5` as one and a half.
    #[must_use]
    pub fn decimal_comma(mut self) -> Self {
        self.format.text_options.decimal_comma = true;
        self
    }

    /// Adds a text that an `Option` reads as `None`, as it does an empty cell.
    #[must_use]
    pub fn null(mut self, text: impl AsRef<str>) -> Self {
        self.format.nulls.push(text.as_ref().to_owned());
        self
    }

    /// Finds the files, and learns the fields of `T`.
    pub fn open<'de, T: Deserialize<'de>>(
        mut self,
        run: &Run,
        operator: u32,
        _record: Witness<T>,
    ) -> Result<CsvSource, Failure> {
        self.check_characters();
        self.format.shape = Shape::of::<T>();
        self.find_files(describe::<T>(), run, operator)
    }

    fn check_characters(&mut self) {
        let Dialect { delimiter, comment, .. } = self.format;
        if self.format.no_quotes && self.format.escape == Some(b'"') {
            self.request.refuse("a quote cannot be the `.escape(..)` under `.no_quotes()`".into());
        }
        let given =
            [("delimiter", delimiter), ("escape", self.format.escape()), ("comment", comment)];
        for (index, &(option, byte)) in given.iter().enumerate() {
            let is_taken = given[..index].iter().any(|&(_, other)| other == byte);
            if let Some(byte) = byte.filter(|&byte| is_taken || !can_be_special(byte)) {
                self.request.refuse(format!(
                    "`.{option}(b'{}')` must be an ASCII character other than a quote, a line \
                     ending, NUL or that of another option",
                    byte.escape_ascii()
                ));
            }
        }
    }

    fn find_files(
        self,
        record: &Description,
        run: &Run,
        operator: u32,
    ) -> Result<CsvSource, Failure> {
        let Self { request, mut format } = self;
        let folders = Folders {
            record,
            is_respelled: &|text| format.spells_null(text) || format.text_options.may_change(text),
            own_columns: &|first: &FirstRecord| {
                format.own_names(&first.preamble.header::<Columns>())
            },
            // They would change which fields the cells of a file with no header fill.
            takes_outer_folders: !matches!(format.header, Header::None),
        };
        let text = TextFiles::open(request, &format, Some(folders), run, operator)?;
        let (delimiter, encoding) =
            (format.delimiter.unwrap_or(b','), text.settings.encoding.clone());
        declare_columns(run, &text.files, Format::Csv { delimiter, encoding });
        if record.structure == Structure::Row
            && let Some((start, file)) = text.first_record(&format)
        {
            let columns = format.row_columns(&start.preamble.header(), &file.partition);
            format.first_file = Schema::of_file(columns, Default::default());
            declare_schema(run, operator, &format.first_file);
        }
        Ok(CsvSource { text, format })
    }
}

/// The files of `read_csv`.
#[derive(Serialize, Deserialize)]
pub struct CsvSource {
    text: TextFiles,
    format: Dialect,
}
text_source!(CsvSource);

impl CsvSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> CsvReader<'_> {
        CsvReader::new(Batch::new(Blocks::new(&self.text, &self.format, worker), &self.format))
    }
}
