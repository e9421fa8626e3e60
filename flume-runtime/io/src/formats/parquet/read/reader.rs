//! Goes through row groups a batch at a time, and lends their rows.

use std::sync::Arc;

use serde::Deserialize;

use super::column::Column;
use super::file::{OpenFile, decode};
use super::mismatch::Mismatch;
use super::{ParquetSource, RowGroup, row};
use crate::source::{Reject, first_position};
use crate::store::access::InputFile;
use flume_core::stage::Worker;
use flume_core::{Error, ErrorKind, Result};

/// Rows are decoded in batches of about this size, and at most this many.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_ROWS: u64 = 2048;

/// One worker's end of `read_parquet`.
pub struct ParquetReader<'s> {
    source: &'s ParquetSource,
    /// The file of `group`.
    open: Option<OpenFile>,
    group: RowGroup,
    columns: Vec<Column>,
    /// The group's rows before this batch, the batch's own, and those of them that were given.
    before: u64,
    len: usize,
    next: usize,
}

impl<'s> ParquetReader<'s> {
    pub(super) fn new(source: &'s ParquetSource) -> Self {
        let group = RowGroup::default();
        Self { source, open: None, group, columns: Vec::new(), before: 0, len: 0, next: 0 }
    }

    /// Starts on the next row group, if there is one.
    pub fn next_task(&mut self, w: &Worker<'_>) -> bool {
        let Some(task) = w.next_task() else { return false };
        let started = self.start(self.source.groups[task as usize]);
        started.map_err(|error| w.fail(error.blaming(self.source.operator))).is_ok()
    }

    fn start(&mut self, group: RowGroup) -> Result<()> {
        let kept = self.open.take().filter(|_| self.group.file == group.file);
        (self.group, self.before, self.len, self.next) = (group, 0, 0, 0);
        let (input, fields) = (self.input(), self.source.fields.as_deref());
        let open = kept.map_or_else(|| OpenFile::new(input), Ok)?;
        let groups = open.metadata.row_groups();
        if groups.get(group.index).is_none_or(|now| now.num_rows() as u64 != group.rows) {
            return Err(input.unreadable("it changed while the job ran"));
        }
        self.columns = decode(input, || open.columns(group.index, fields))?;
        self.open = Some(open);
        match fields {
            Some([first, ..]) if self.columns.is_empty() => {
                Err(self.wrong_columns(&format_args!("there is no column `{first}`")))
            }
            _ => Ok(()),
        }
    }

    /// Decodes the next batch of the row group, if there is one.
    pub fn fill(&mut self, w: &Worker<'_>) -> bool {
        let RowGroup { rows, stored_bytes, plain_bytes, .. } = self.group;
        let fitting = (BATCH_BYTES / (plain_bytes / rows).max(1)).clamp(1, BATCH_ROWS);
        self.before += self.len as u64;
        (self.len, self.next) = (fitting.min(rows - self.before) as usize, 0);
        if self.len == 0 || w.stopped() {
            return false;
        }
        let share =
            |row: u64| (u128::from(stored_bytes) * u128::from(row) / u128::from(rows)) as u64;
        w.advance(share(self.before + self.len as u64) - share(self.before));
        let (input, len) = (self.input(), self.len);
        let read =
            decode(input, || self.columns.iter_mut().try_for_each(|column| column.read(len)));
        read.map_err(|error| w.fail(error.blaming(self.source.operator))).is_ok()
    }

    /// The next row of the batch. One that does not fit `T` fails the job.
    #[inline]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, w: &Worker<'_>) -> Option<T> {
        let operator = self.source.operator;
        self.next_or_reject(w)?.map_err(|bad| w.fail(bad.into_error().blaming(operator))).ok()
    }

    /// The next row of the batch, or why it does not fit `T`.
    #[inline]
    pub fn next_or_reject<'r, T: Deserialize<'r>>(
        &'r mut self,
        w: &Worker<'_>,
    ) -> Option<Result<T, Reject>> {
        if self.next == self.len {
            return None;
        }
        self.next += 1;
        w.set_position(first_position(self.group.file as u64).wrapping_add(self.row_number()));
        match row::read(&self.columns, self.next - 1) {
            Ok(record) => Some(Ok(record)),
            Err(mismatch) => self.reject(w, &mismatch).map(Err),
        }
    }

    /// The file of the current batch.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.input().name()
    }

    /// The file and row of the last record.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.source.files.get(self.group.file)?.name(), self.row_number()))
    }

    #[inline]
    fn row_number(&self) -> u64 {
        self.group.first_row.wrapping_add(self.before + self.next as u64)
    }

    #[cold]
    fn reject(&self, w: &Worker<'_>, mismatch: &Mismatch) -> Option<Reject> {
        if mismatch.is_for_every_row() {
            w.fail(self.wrong_columns(mismatch).blaming(self.source.operator));
            return None;
        }
        Some(Reject {
            file: self.file().to_string(),
            line: self.row_number(),
            text: row::as_json(&self.columns, self.next - 1),
            reason: mismatch.to_string(),
        })
    }

    fn wrong_columns(&self, reason: &dyn std::fmt::Display) -> Error {
        let names = self.open.as_ref().map(OpenFile::column_names).unwrap_or_default().join(", ");
        Error::new(
            ErrorKind::Data,
            format_args!("{}: {reason}; the columns are {names}", self.file()),
        )
    }

    fn input(&self) -> &'s InputFile {
        &self.source.files[self.group.file]
    }
}
