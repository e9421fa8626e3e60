//! Walks the rows of each batch.

use std::cell::RefCell;
use std::sync::Arc;

use flume_core::record::{self, Row, RowBuilder, is, make};
use flume_core::stage::{Reader, Worker};
use serde::Deserialize;

use super::bad_rows::Verdict;
use super::batch::Batch;
use super::columns::Columns;
use super::row::RowCells;
use flume_io::fields::Unread;
use flume_io::source::Reject;

/// Reads rows. Each batch of them is a block to the stage.
pub struct CsvReader<'s> {
    pub(super) batch: Batch<'s>,
    /// Made when a `Row` is asked for, and kept while the columns stay the same.
    rows: RefCell<Option<(Arc<Columns>, RowBuilder)>>,
}

impl Reader for CsvReader<'_> {
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.batch.blocks.next_task(worker)
    }

    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        self.batch.advance(worker) && !worker.stopped()
    }

    fn place(&self) -> Option<String> {
        let batch = &self.batch;
        batch.blocks.place(*batch.index.starts.get(batch.current.get())? as usize)
    }
}

impl<'s> CsvReader<'s> {
    pub(super) fn new(batch: Batch<'s>) -> Self {
        Self { batch, rows: RefCell::default() }
    }

    /// Lets the reader give empty strings for the fields that are `unread`. Their other cells are
    /// parsed as ever, which is the only way to check them.
    #[must_use]
    pub fn leaving_unread(mut self, unread: Unread) -> Self {
        self.batch.unread = unread.bits();
        self
    }

    /// The next record. A row that is not one fails the job.
    #[inline(always)]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, worker: &Worker<'_>) -> Option<T> {
        self.batch.blocks.or_fail(self.read(worker)?, worker)
    }

    /// The next record, or why its row is not one.
    #[inline(always)]
    pub fn next_or_reject<'r, T: Deserialize<'r>>(
        &'r mut self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Reject>> {
        Some(self.read(worker)?.map_err(|reject| *reject))
    }

    #[inline(always)]
    fn read<'r, T: Deserialize<'r>>(
        &'r self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Box<Reject>>> {
        let batch = &self.batch;
        while batch.next.get() < batch.index.cells {
            batch.current.set(batch.next.get());
            batch.next.set(batch.current.get() + batch.stride);
            let looked = if batch.stride == 0 { batch.look_closely(worker) } else { None };
            let verdict = if let Some(verdict) = looked {
                verdict
            } else {
                worker.set_position(batch.blocks.position(batch.row_bytes().start));
                if is::<T, Row>() {
                    return Some(Ok(make(self.read_row())));
                }
                let mut row = RowCells::new(batch);
                let record = T::deserialize(&mut row);
                if batch.long_numbers.must_read_again() {
                    batch.next.set(batch.current.get());
                    continue;
                }
                match record {
                    Ok(record) if row.used == row.width() || self.may_skip_columns() => {
                        return Some(Ok(record));
                    }
                    Ok(_) => batch.refuse_width(row.used, "the record takes", worker),
                    Err(fault) => batch.judge(fault, row.used, worker),
                }
            };
            if let Verdict::Reject(reject) = verdict {
                return reject.map(Err);
            }
        }
        None
    }

    fn read_row(&self) -> Row {
        let (batch, mut rows) = (&self.batch, self.rows.borrow_mut());
        rows.take_if(|(columns, _)| !Arc::ptr_eq(columns, &batch.columns));
        let (columns, builder) = rows.get_or_insert_with(|| {
            let list = batch.dialect.row_columns(&batch.columns, &batch.blocks.input().partition);
            (Arc::clone(&batch.columns), RowBuilder::new(record::Columns::new(list)))
        });
        let cells = RowCells::new(batch);
        for binding in &columns.bound {
            let cell = cells.cell(binding.columns.start);
            builder.push(record::Value::Untyped { text: cell.text(), is_null: cell.is_null() });
        }
        builder.finish()
    }

    #[inline(always)]
    fn may_skip_columns(&self) -> bool {
        !self.batch.columns.names.is_empty() && !self.batch.dialect.shape.has_optional_tuple
    }

    /// The file of the current block.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.batch.blocks.file_name()
    }
}
