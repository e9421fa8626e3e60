//! Makes rows for a reader, with one allocation each.

use std::sync::Arc;

use super::Row;
use super::columns::Columns;
use crate::record::value::Value;
use crate::record::value::encoding::{self, OFFSET, offset, tag};

/// Room for a job to add a short column or two without moving the row.
pub(super) const SLACK: usize = 24;

/// Takes one cell for each column, row after row.
pub struct RowBuilder {
    columns: Arc<Columns>,
    cells: Vec<u8>,
    offsets: Vec<[u8; OFFSET]>,
    /// How many lists and maps are open.
    depth: usize,
}

impl RowBuilder {
    #[must_use]
    pub fn new(columns: Arc<Columns>) -> Self {
        Self { columns, cells: Vec::new(), offsets: Vec::new(), depth: 0 }
    }

    /// Adds the next column's cell, or the next of an open list or map.
    #[inline(always)]
    pub fn push(&mut self, cell: Value<'_>) {
        self.begin_cell();
        cell.put(&mut self.cells);
    }

    /// Adds a list of the cells that `fill` pushes.
    pub fn push_list<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        self.nest(tag::LIST, fill)
    }

    /// Adds a map or a struct of the keys and values that `fill` pushes in turn.
    pub fn push_map<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        self.nest(tag::MAP, fill)
    }

    /// Drops the cells of a row that cannot be finished.
    #[inline]
    pub fn clear(&mut self) {
        assert!(self.depth == 0, "no list or map is open");
        self.cells.clear();
        self.offsets.clear();
    }

    /// The row of the cells pushed since the last one.
    ///
    /// # Panics
    ///
    /// Unless there is one for each column.
    #[inline]
    pub fn finish(&mut self) -> Row {
        self.finish_as(Arc::clone(&self.columns))
    }

    #[inline]
    pub(super) fn finish_as(&mut self, columns: Arc<Columns>) -> Row {
        assert!(self.depth == 0 && self.offsets.len() == columns.len(), "each column has one cell");
        let offsets = self.offsets.as_flattened();
        let mut bytes = Vec::with_capacity(self.cells.len() + offsets.len() + SLACK);
        bytes.extend_from_slice(&self.cells);
        bytes.extend_from_slice(offsets);
        self.clear();
        Row::of(columns, bytes)
    }

    pub(super) fn pushed(&self) -> &[u8] {
        &self.cells
    }

    #[inline(always)]
    fn begin_cell(&mut self) {
        if self.depth == 0 {
            self.offsets.push(offset(self.cells.len()));
        }
    }

    fn nest<R>(&mut self, tag: u8, fill: impl FnOnce(&mut Self) -> R) -> R {
        self.begin_cell();
        let start = encoding::open(&mut self.cells, tag);
        self.depth += 1;
        let outcome = fill(self);
        self.depth -= 1;
        encoding::close(&mut self.cells, start);
        outcome
    }
}
