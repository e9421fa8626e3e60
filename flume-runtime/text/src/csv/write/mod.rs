//! `write_csv`.

mod absent;
mod cells;
mod columns;
mod line;
mod table_header;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub use absent::{Absent, Columned};
use flume_core::Result;
use flume_core::stage::{Failure, Run, Worker};
use serde::{Deserialize, Serialize};

use self::cells::{Dialect, Quoting};
use self::columns::{Columns, Header, Order};
use self::line::{Line, Signature};
use self::table_header::TableHeader;
use crate::stored::CSV_EXTENSIONS;
use flume_io::sink::batches::Batches;
use flume_io::sink::fault::Fault;
use flume_io::sink::pieces::Pieces;
use flume_io::sink::request::Request;
use flume_io::sink::text::{TextCodec, TextFile};
use flume_io::sink::window::WindowTurn;

/// Records with the same columns differ in signature by which of their structs are `None`.
const SIGNATURES_KEPT: usize = 16;

/// The options of `write_csv`.
pub struct CsvSink {
    request: Request,
    header: Header,
    delimiter: Option<char>,
    escape: Option<char>,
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
            escape: None,
            dialect: Dialect::default(),
            encoding: None,
            absent: Absent::default(),
        }
    }

    flume_io::sink_options!();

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

    /// Writes a quote within quotes after this byte or `char`, as Spark does, instead of twice.
    #[must_use]
    pub fn escape(mut self, escape: impl Into<char>) -> Self {
        self.escape = Some(escape.into());
        self
    }

    /// Quotes no cell. One that needs quotes is an error.
    #[must_use]
    pub fn no_quotes(mut self) -> Self {
        self.dialect.no_quotes = true;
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

    /// Checks the path and prepares its staging. `fields` head a file that gets no record, if the
    /// record's columns are not known.
    pub fn open(
        self,
        run: &Run,
        operator: u32,
        fields: Option<&'static [&'static str]>,
    ) -> Result<CsvFile, Failure> {
        self.try_open(run, operator, fields).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32, fields: Option<&[&str]>) -> Result<CsvFile> {
        let Self { mut request, mut header, delimiter, escape, mut dialect, encoding, absent } =
            self;
        let chosen = dialect.set_delimiter(delimiter.or(is_tsv(&request.path).then_some('\t')));
        chosen
            .and_then(|()| dialect.set_escape(escape))
            .map_err(|reason| request.refuse(reason))?;
        if let Header::Given(names) = header {
            header = Header::Given(request.file_header(Some(names))?.unwrap_or_default());
        }
        let paths = absent.record.clone().unwrap_or_else(|| {
            fields.unwrap_or_default().iter().map(|&field| vec![field.to_owned()]).collect()
        });
        let (columns, quoting) = (Columns::at(&paths), Quoting::new(dialect.clone()));
        let source = request.source_schema(run).columns;
        let source = Vec::from_iter(source.into_iter().map(|column| vec![column.name]));
        let of_rows = (!source.is_empty()).then(|| Columns::at(&source));
        let line = quoting.header(of_rows.as_ref().unwrap_or(&columns).heading(&header));
        let line = line.map_err(|reason| request.refuse(reason))?;
        let table = TableHeader::open(&mut request, run, quoting.delimiter(), encoding.as_deref())?;
        let checked = table.check_declared(columns.heading(&header));
        checked.map_err(|reason| request.refuse(reason))?;
        let file =
            TextFile::open(run, operator, &request, CSV_EXTENSIONS, encoding.as_deref(), &line)?;
        Ok(CsvFile { file, dialect, header, absent, table })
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
    file: TextFile,
    dialect: Dialect,
    header: Header,
    absent: Absent,
    table: TableHeader,
}

flume_core::serialized_settings!(CsvFile);

impl CsvFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> CsvWriter {
        let batches = self.file.batches(w, ordered);
        let rows = Rows {
            quoting: Quoting::new(self.dialect.clone()),
            absent: self.absent.clone(),
            checked: Vec::new(),
            header: self.header.clone(),
            table: self.table.clone(),
            codec: batches.codec().clone(),
            moved: Vec::new(),
            pieces: Arc::clone(batches.pieces()),
            window: WindowTurn::of(w),
        };
        CsvWriter { batches, rows }
    }
}

/// One worker's end of `write_csv`.
pub struct CsvWriter {
    batches: Batches<Vec<u8>>,
    rows: Rows,
}

flume_io::writer_calls!(CsvWriter: Serialize);

impl CsvWriter {
    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, row: &T) {
        self.batches.add(w, name, |text| self.rows.write(text, row));
    }
}

/// Formats records, and sees to it that they line up under the header.
struct Rows {
    quoting: Quoting,
    absent: Absent,
    /// The signatures of the latest records whose columns were compared with the first record's.
    checked: Vec<(Signature, Option<Order>)>,
    /// A line whose cells are being put in order.
    moved: Vec<u8>,
    header: Header,
    table: TableHeader,
    codec: TextCodec,
    pieces: Arc<Pieces>,
    window: Option<WindowTurn>,
}

impl Rows {
    #[inline]
    fn write<T: Serialize + ?Sized>(
        &mut self,
        text: &mut Vec<u8>,
        record: &T,
    ) -> Result<(), Fault> {
        let start = text.len();
        let signature = Line::write(&self.quoting, &self.absent, text, record, None)?;
        let index = match self.checked.iter().position(|(known, _)| *known == signature) {
            Some(index) => index,
            None => {
                let mut columns = Columns::default();
                Line::write(
                    &self.quoting,
                    &self.absent,
                    &mut Vec::new(),
                    record,
                    Some(&mut columns),
                )?;
                self.check(signature, &columns, &text[start..text.len() - 1]).map(|()| 0)?
            }
        };
        if self.checked[index].1.is_some() {
            self.put_in_order(text, start, index);
        }
        Ok(())
    }

    #[cold]
    fn check(&mut self, signature: Signature, columns: &Columns, line: &[u8]) -> Result<(), Fault> {
        if let Some(window) = self.window.as_ref().filter(|_| columns.may_vary()) {
            window.let_earlier_choose_columns(&self.pieces);
        }
        let first: &Columns = self.pieces.first_record(|| {
            let own = || serde_json::to_string(columns).expect("they are plain data");
            serde_json::from_str(self.pieces.first_columns(own)).expect("we wrote them")
        });
        if let Some(window) = self.window.as_ref().filter(|_| columns == first) {
            window.has_first_columns_of(&self.pieces);
        }
        let mut order = columns.line_up(first, &self.header)?;
        let own = first.heading(&self.header);
        if own.is_empty() {
            let cells: Vec<_> = self.quoting.split(line).collect();
            self.table.check_unheaded(columns, &self.header, &cells)?;
        }
        let heading = self.table.heading(own)?;
        if heading != own {
            let cell = |at| order.as_ref().map_or(Some(at), |order| order[at]);
            let at: HashMap<_, _> = own.iter().zip(0..).collect();
            order = Some(heading.iter().map(|name| cell(*at.get(name)?)).collect());
        }
        if self.pieces.header.get().is_none() {
            let header = self.codec.header(&self.quoting.header(&heading)?)?;
            self.pieces.header.get_or_init(|| header);
        }
        self.checked.truncate(SIGNATURES_KEPT - 1);
        self.checked.insert(0, (signature, order));
        Ok(())
    }

    /// Writes the line at `start` again, in the order of the checked signature `index`.
    #[inline(never)]
    fn put_in_order(&mut self, text: &mut Vec<u8>, start: usize, index: usize) {
        text.pop();
        self.moved.clear();
        self.moved.extend(text.drain(start..));
        let cells: Vec<_> = self.quoting.split(&self.moved).collect();
        for cell in self.checked[index].1.iter().flatten() {
            match cell {
                Some(cell) => self.quoting.bare(text, cells[*cell]),
                None => self.quoting.null(text),
            }
        }
        text.pop();
        text.push(b'\n');
    }
}
