//! `read_parquet`. Each row group is a task, and only the record's columns are read.

mod column;
mod file;
mod leaf;
mod meaning;
mod mismatch;
mod reader;
mod row;
mod value;

use serde::{Deserialize, Serialize};

use self::file::OpenFile;
pub use self::reader::ParquetReader;
use crate::sink::field_names::names_and_aliases;
use crate::source::paths::{Paths, Selection, fingerprint};
use crate::store::access::InputFile;
use flume_core::Result;
use flume_core::stage::{Failure, Run, Splits, Worker};
use flume_core::types::Witness;

/// How many footers are fetched at once.
const FOOTER_THREADS: usize = 16;

/// The options of `read_parquet`.
pub struct Parquet(Selection);

impl Parquet {
    /// A source on `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self(Selection::new(paths))
    }

    /// Takes paths that match nothing for an empty input.
    #[must_use]
    pub fn allow_empty(mut self) -> Self {
        self.0.allow_empty = true;
        self
    }

    /// Finds the files and their row groups.
    pub fn open<'de, T: Deserialize<'de>>(
        self,
        run: &Run,
        operator: u32,
        _: Witness<T>,
    ) -> Result<ParquetSource, Failure> {
        self.try_open(run, operator, names_and_aliases::<T>())
            .map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32, fields: Option<&[&str]>) -> Result<ParquetSource> {
        let files = self.0.resolve(run)?;
        let numbered: Vec<_> = files.iter().enumerate().collect();
        let groups = std::thread::scope(|scope| {
            let shares = numbered.chunks(numbered.len().div_ceil(FOOTER_THREADS).max(1));
            let threads: Vec<_> = shares.map(|share| scope.spawn(|| row_groups(share))).collect();
            let joined =
                threads.into_iter().map(|thread| thread.join().expect("panics are caught"));
            joined.collect::<Result<Vec<_>>>()
        })?;
        let fields = fields.map(|fields| fields.iter().map(|&field| field.to_owned()).collect());
        Ok(ParquetSource { operator, files, groups: groups.concat(), fields })
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct RowGroup {
    file: usize,
    index: usize,
    first_row: u64,
    rows: u64,
    stored_bytes: u64,
    plain_bytes: u64,
}

fn row_groups(files: &[(usize, &InputFile)]) -> Result<Vec<RowGroup>> {
    let mut groups = Vec::new();
    for &(file, input) in files {
        let mut first_row = 0_u64;
        for (index, group) in OpenFile::new(input)?.metadata.row_groups().iter().enumerate() {
            let count =
                |n: i64| u64::try_from(n).map_err(|_| input.unreadable("its footer is damaged"));
            let (rows, plain_bytes) = (count(group.num_rows())?, count(group.total_byte_size())?);
            let sizes = group.columns().iter().map(|chunk| chunk.compressed_size());
            let stored_bytes = count(sizes.fold(0, i64::saturating_add))?.min(input.len);
            if rows > 0 {
                groups.push(RowGroup { file, index, first_row, rows, stored_bytes, plain_bytes });
            }
            first_row = first_row.saturating_add(rows);
        }
    }
    Ok(groups)
}

/// An opened `read_parquet`.
#[derive(Serialize, Deserialize)]
pub struct ParquetSource {
    operator: u32,
    files: Vec<InputFile>,
    groups: Vec<RowGroup>,
    /// The record's fields, if it is a struct.
    fields: Option<Vec<String>>,
}

impl Splits for ParquetSource {
    fn task_count(&self) -> Option<u64> {
        Some(self.groups.len() as u64)
    }

    fn bytes(&self) -> Option<u64> {
        Some(self.groups.iter().map(|group| group.stored_bytes).sum())
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        fingerprint(&self.files, &self.fields)
    }
}

impl ParquetSource {
    /// One worker's end of the source.
    #[must_use]
    pub fn reader(&self, _: &Worker<'_>) -> ParquetReader<'_> {
        ParquetReader::new(self)
    }
}
