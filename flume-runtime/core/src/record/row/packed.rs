//! A row's usual form: one buffer of cells, and a list of columns that it shares with other rows.

use std::ops::Range;
use std::sync::Arc;

use super::columns::Columns;
use crate::record::schema::ColumnType;
use crate::record::value::encoding::{OFFSET, offset};
use crate::record::value::{Value, Values};

#[derive(Clone)]
pub(super) struct Packed {
    pub(super) columns: Arc<Columns>,
    /// The cells, and then the offset of each.
    pub(super) bytes: Vec<u8>,
}

impl Packed {
    #[inline(always)]
    pub(super) fn cell(&self, index: usize) -> Value<'_> {
        let body = self.body();
        let mut rest = Values::trusted(&body[self.start(index, body.len())..]);
        rest.next().expect("each column has a cell")
    }

    #[inline]
    pub(super) fn body(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - OFFSET * self.columns.len()]
    }

    /// Where a cell starts, given that the last one stops at `end`.
    #[inline]
    fn start(&self, index: usize, end: usize) -> usize {
        let offsets = self.bytes[end..][..OFFSET * self.columns.len()].as_chunks().0;
        offsets.get(index).map_or(end, |&offset| u32::from_le_bytes(offset) as usize)
    }

    #[inline]
    pub(super) fn range(&self, index: usize, end: usize) -> Range<usize> {
        self.start(index, end)..self.start(index + 1, end)
    }

    /// Gives a column the cell that was appended at `start`, and a `kind` if it changes.
    pub(super) fn replace(&mut self, index: usize, kind: Option<ColumnType>, start: usize) {
        let (size, end) = (self.bytes.len() - start, start - OFFSET * self.columns.len());
        let old = self.range(index, end);
        self.bytes[old.start..].rotate_right(size);
        self.bytes.drain(old.start + size..old.end + size);
        self.shift(self.columns.len() - index - 1, size, old.len());
        if let Some(kind) = kind {
            self.columns = self.columns.retyped(index, kind);
        }
    }

    /// Adds a column with the cell that was appended at `start`.
    pub(super) fn push(&mut self, name: &str, kind: ColumnType, start: usize) {
        let (size, end) = (self.bytes.len() - start, start - OFFSET * self.columns.len());
        self.bytes[end..].rotate_right(size);
        self.bytes.extend_from_slice(&offset(end));
        self.columns = self.columns.with(name, kind);
    }

    pub(super) fn remove(&mut self, index: usize) {
        let end = self.body().len();
        let old = self.range(index, end);
        self.bytes.drain(end + index * OFFSET..end + (index + 1) * OFFSET);
        self.shift(self.columns.len() - index - 1, 0, old.len());
        self.bytes.drain(old);
        self.columns = self.columns.without(index);
    }

    /// Corrects the last `count` offsets for a cell before them that changed its size.
    fn shift(&mut self, count: usize, added: usize, removed: usize) {
        for start in self.bytes.as_rchunks_mut().1.iter_mut().rev().take(count) {
            *start = offset(u32::from_le_bytes(*start) as usize + added - removed);
        }
    }
}
