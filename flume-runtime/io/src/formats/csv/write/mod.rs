//! `write_csv`.

mod absent;
mod cells;
mod row;

pub(crate) use absent::width_of;
pub use absent::{Absent, Columned};
pub(crate) use row::width_of_none;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::cells::{Dialect, Quoting};
use self::row::{Row, Signature};
use crate::sink::batches::{Batches, writer_calls};
use crate::sink::fault::Fault;
use crate::sink::pieces::Pieces;
use crate::sink::target::{Request, Target, request_options};
use crate::sink::text::TextCodec;
use flume_core::Result;
use flume_core::stage::{Failure, Run, Worker};

/// Records with the same columns differ in signature by which of their structs are `None`.
const SIGNATURES_KEPT: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
enum Header {
    /// The record's field names, if every column has one.
    Fields,
    Given(Vec<String>),
    Absent,
}

/// The options of `write_csv`.
pub struct CsvSink {
    request: Request,
    header: Header,
    delimiter: Option<char>,
    dialect: Dialect,
    encoding: Option<String>,
    absent: Absent,
}

impl CsvSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self {
            request: Request::new(path.as_ref()),
            header: Header::Fields,
            delimiter: None,
            dialect: Dialect::default(),
            encoding: None,
            absent: Absent::default(),
        }
    }

    request_options!();

    /// Names the columns.
    #[must_use]
    pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.header = Header::Given(names.into_iter().map(|n| n.as_ref().to_owned()).collect());
        self
    }

    /// Writes no header, even for a struct.
    #[must_use]
    pub fn no_header(mut self) -> Self {
        self.header = Header::Absent;
        self
    }

    /// Takes a byte or a `char`.
    #[must_use]
    pub fn delimiter(mut self, delimiter: impl Into<char>) -> Self {
        self.delimiter = Some(delimiter.into());
        self
    }

    /// Writes `None` as `text`.
    #[must_use]
    pub fn null(mut self, text: impl AsRef<str>) -> Self {
        text.as_ref().clone_into(&mut self.dialect.null);
        self
    }

    /// Writes `1,5` for 1.5, and makes `;` the default delimiter.
    #[must_use]
    pub fn decimal_comma(mut self) -> Self {
        self.dialect.decimal_comma = true;
        self
    }

    /// Keeps text that a spreadsheet would take for a formula as text.
    #[must_use]
    pub fn for_spreadsheet(mut self) -> Self {
        self.dialect.for_spreadsheet = true;
        self
    }

    /// Writes an encoding other than UTF-8.
    #[must_use]
    pub fn encoding(mut self, label: impl AsRef<str>) -> Self {
        self.encoding = Some(label.as_ref().to_owned());
        self
    }

    /// Says which columns each `None` in a record stands for.
    #[must_use]
    pub fn absent(mut self, absent: Absent) -> Self {
        self.absent = absent;
        self
    }

    /// Checks the path and prepares its staging. `fields` head a file that gets no record.
    pub fn open(
        self,
        run: &Run,
        operator: u32,
        fields: Option<&'static [&'static str]>,
    ) -> Result<CsvFile, Failure> {
        self.try_open(run, operator, fields).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32, fields: Option<&[&str]>) -> Result<CsvFile> {
        let Self { request, header, delimiter, mut dialect, encoding, absent } = self;
        let delimiter = delimiter.or_else(|| is_tsv(&request.path).then_some('\t'));
        dialect.set_delimiter(delimiter).map_err(|reason| request.refuse(reason))?;
        let codec = TextCodec::new(&request, encoding.as_deref())?;
        let quoting = Quoting::new(dialect.clone());
        let line = match &header {
            Header::Given(names) => quoting.header(names),
            Header::Fields => quoting.header(fields.unwrap_or_default()),
            Header::Absent => Vec::new(),
        };
        let target = codec.open(run, operator, &request, "csv", &line)?;
        Ok(CsvFile { target, codec, dialect, header, absent })
    }
}

/// Whether a file is named as tab-separated, compressed or not.
fn is_tsv(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    [".tsv", ".tsv.gz", ".tsv.zst"].iter().any(|ending| name.ends_with(ending))
}

/// An opened `write_csv`.
#[derive(Serialize, Deserialize)]
pub struct CsvFile {
    target: Target,
    codec: TextCodec,
    dialect: Dialect,
    header: Header,
    absent: Absent,
}

impl CsvFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> CsvWriter {
        let batches = Batches::new(w, &self.target, self.codec.clone(), ordered);
        let rows = Rows {
            quoting: Quoting::new(self.dialect.clone()),
            absent: self.absent.clone(),
            checked: Vec::new(),
            header: self.header.clone(),
            codec: self.codec.clone(),
            pieces: Arc::clone(batches.pieces()),
        };
        CsvWriter { batches, rows }
    }
}

/// One worker's end of `write_csv`.
pub struct CsvWriter {
    batches: Batches<Vec<u8>>,
    rows: Rows,
}

impl CsvWriter {
    writer_calls!(Serialize);

    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, row: &T) {
        self.batches.add(w, name, |text| self.rows.write(text, row));
    }
}

/// A record's columns.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    /// Empty where a column is no field of a struct.
    names: Vec<String>,
    /// Whether a list makes some of them, so that their number may vary.
    has_list: bool,
}

impl Columns {
    fn are_named(&self) -> bool {
        self.names.iter().all(|name| !name.is_empty())
    }

    fn describe(&self) -> String {
        match self.are_named() {
            true => format!("the columns {}", self.names.join(", ")),
            false => format!("{} columns", self.names.len()),
        }
    }
}

/// Formats records, and sees to it that they line up under the header.
struct Rows {
    quoting: Quoting,
    absent: Absent,
    /// The signatures of the latest records whose columns were compared with the first record's.
    checked: Vec<Signature>,
    header: Header,
    codec: TextCodec,
    pieces: Arc<Pieces>,
}

impl Rows {
    #[inline]
    fn write<T: Serialize + ?Sized>(
        &mut self,
        text: &mut Vec<u8>,
        record: &T,
    ) -> Result<(), Fault> {
        let signature = Row::write(&self.quoting, &self.absent, text, record, None)?;
        if !self.checked.contains(&signature) {
            let mut columns = Columns::default();
            Row::write(&self.quoting, &self.absent, &mut Vec::new(), record, Some(&mut columns))?;
            self.check(columns)?;
            self.checked.truncate(SIGNATURES_KEPT - 1);
            self.checked.insert(0, signature);
        }
        Ok(())
    }

    #[cold]
    fn check(&self, columns: Columns) -> Result<(), String> {
        let first = self.pieces.columns.get_or_init(|| columns.clone());
        let header = match &self.header {
            Header::Given(names) if names.len() != columns.names.len() => {
                let (named, found) = (names.len(), columns.names.len());
                return Err(format!(
                    "`.header(..)` names {named} columns, and a record has {found}"
                ));
            }
            Header::Given(names) => names.as_slice(),
            Header::Fields if first.are_named() => &first.names,
            _ => &[],
        };
        let may_vary = header.is_empty() && (first.has_list || columns.has_list);
        if first.names != columns.names && !may_vary {
            let (first, other) = (first.describe(), columns.describe());
            return Err(format!(
                "one record has {first} and another {other}; give all the same fields in the \
                 same order, or use `write_jsonl`"
            ));
        }
        if self.pieces.preamble.get().is_none() {
            let preamble = self.codec.preamble(&self.quoting.header(header))?;
            self.pieces.preamble.get_or_init(|| preamble);
        }
        Ok(())
    }
}
