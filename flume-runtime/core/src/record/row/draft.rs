//! A wide row while many of its columns are being changed.
//!
//! Changing a packed row moves its later cells and may copy its list of columns, so changing every
//! column that way takes quadratic time. A draft notes each change where it is, and is packed once,
//! when something needs the whole row.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::builder::SLACK;
use super::columns::{Columns, changed_key, remembered};
use super::packed::Packed;
use crate::record::schema::NameIndex;
use crate::record::schema::{Column, ColumnType};
use crate::record::value::encoding::{OFFSET, offset};
use crate::record::value::{Value, Values};

/// Places are those of the packed row that it began as, and then one for each added column.
#[derive(Clone)]
pub(super) struct Draft {
    base: Arc<Columns>,
    slots: Vec<Slot>,
    added: NameIndex,
    /// Every cell that it has had. Those since replaced or removed take `garbage` bytes.
    bytes: Vec<u8>,
    garbage: usize,
    len: usize,
    /// Stands for the changes to its columns, so that rows which had the same share one list.
    key: u64,
    packed: OnceLock<Packed>,
}

#[derive(Clone)]
struct Slot {
    /// `None` once the column has been removed.
    cell: Option<Range<usize>>,
    /// Set if it differs from the base's.
    column: Option<Column>,
}

impl Draft {
    pub(super) fn of(row: &mut Packed) -> Self {
        let (end, len) = (row.body().len(), row.columns.len());
        let slots = (0..len).map(|at| Slot { cell: Some(row.range(at, end)), column: None });
        Self {
            base: Arc::clone(&row.columns),
            slots: slots.collect(),
            added: NameIndex::default(),
            bytes: std::mem::take(&mut row.bytes),
            garbage: OFFSET * len,
            len,
            key: row.columns.fingerprint().rotate_left(1),
            packed: OnceLock::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The list that it began with, if it still has those names.
    pub(super) fn same_names(&self) -> Option<&Columns> {
        (self.len == self.base.len() && self.len == self.slots.len()).then_some(&self.base)
    }

    /// The places of the columns that may answer to `name`, in order.
    pub(super) fn candidates(&self, name: &str) -> impl Iterator<Item = usize> {
        let all = self.base.candidates(name).iter().chain(self.added.candidates(name));
        all.copied().filter(|&at| self.slots[at].cell.is_some())
    }

    pub(super) fn column(&self, at: usize) -> &Column {
        self.slots[at].column.as_ref().unwrap_or_else(|| &self.base[at])
    }

    pub(super) fn cell(&self, at: usize) -> Value<'_> {
        let range = self.slots[at].cell.clone().unwrap_or_default();
        Values::trusted(&self.bytes[range]).next().expect("each column has a cell")
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where the next cell is to be written.
    pub(super) fn bytes_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Gives the column at `at` the cell that was written at `start`, and a `kind` if it changes.
    pub(super) fn replace(&mut self, at: usize, kind: Option<ColumnType>, start: usize) {
        self.packed.take();
        if let Some(kind) = kind {
            self.key = changed_key(self.key, &at.to_le_bytes(), &kind);
            self.slots[at].column = Some(Column { name: self.column(at).name.clone(), kind });
        }
        let old = self.slots[at].cell.replace(start..self.bytes.len());
        self.garbage += old.map_or(0, |old| old.len());
    }

    /// Adds a column with the cell that was written at `start`.
    pub(super) fn push(&mut self, name: &str, kind: ColumnType, start: usize) {
        self.packed.take();
        self.key = changed_key(!self.key, name.as_bytes(), &kind);
        self.added.add(name, self.slots.len());
        let column = Some(Column { name: name.to_owned(), kind });
        self.slots.push(Slot { cell: Some(start..self.bytes.len()), column });
        self.len += 1;
    }

    pub(super) fn remove(&mut self, at: usize) {
        self.packed.take();
        self.key = xxh3_64_with_seed(&at.to_le_bytes(), self.key);
        self.garbage += self.slots[at].cell.take().map_or(0, |old| old.len());
        self.len -= 1;
    }

    /// Whether most of it is what earlier changes left behind, so that packing it pays.
    pub(super) fn is_mostly_garbage(&self) -> bool {
        let live = self.bytes.len() - self.garbage + OFFSET * self.slots.len();
        self.garbage > 4 * live || self.slots.len() > 4 * self.len + self.base.len()
    }

    pub(super) fn packed(&self) -> &Packed {
        self.packed.get_or_init(|| self.pack())
    }

    pub(super) fn pack(&self) -> Packed {
        let live = || self.slots.iter().enumerate().filter(|(_, slot)| slot.cell.is_some());
        let columns =
            remembered(self.key, || live().map(|(at, _)| self.column(at).clone()).collect());
        let cells = || self.slots.iter().filter_map(|slot| slot.cell.clone());
        let size = cells().map(|cell| cell.len() + OFFSET).sum::<usize>();
        let mut bytes = Vec::with_capacity(size + SLACK);
        cells().for_each(|cell| bytes.extend_from_slice(&self.bytes[cell]));
        cells().fold(0, |start, cell| {
            bytes.extend_from_slice(&offset(start));
            start + cell.len()
        });
        Packed { columns, bytes }
    }
}
