//! Where a stage's current record came from, which is what `sample` chooses by.

use std::cell::{Cell, RefCell};

use crate::stage::Worker;

/// Identifies the record that a stage has read, whatever the threads and splits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    /// Its position in a source.
    Position(u64),
    /// A shuffle has lost its position.
    Shuffled {
        /// A digest of it, or of its key if it is a group.
        digest: u64,
        /// Tells it from an equal record that the same thread read before it.
        serial: u64,
    },
}

/// One thread's knowledge of its current record, which transforms share with their callers.
pub struct Provenance {
    is_sampled: bool,
    /// `None` in a stage that reads a source, where the worker has the position.
    identity: Cell<Option<Identity>>,
    records: Cell<u64>,
    /// The positions of the records in each chunk that is being passed on, the innermost last.
    chunks: RefCell<Vec<Vec<u64>>>,
}

/// Lasts while the operators after `chunks` work on one chunk.
pub struct InChunk<'p>(&'p Provenance);

impl Drop for InChunk<'_> {
    fn drop(&mut self) {
        self.0.chunks.borrow_mut().pop();
    }
}

/// Numbers what one operator makes of its current record.
pub struct Results<'p> {
    /// `None` unless that record is a chunk of several.
    provenance: Option<&'p Provenance>,
    count: Cell<usize>,
}

impl<'p> Results<'p> {
    /// Has the next result stand for the chunk's next record, whatever later operators do with it.
    #[inline(always)]
    pub fn enter(&self) -> Option<InChunk<'p>> {
        self.provenance.map(|provenance| provenance.enter_result(&self.count))
    }
}

impl Provenance {
    /// Digests are computed only if the stage `is_sampled`.
    #[inline(always)]
    #[must_use]
    pub fn new(is_sampled: bool) -> Self {
        Self {
            is_sampled,
            identity: Cell::new(None),
            records: Cell::new(0),
            chunks: RefCell::default(),
        }
    }

    /// Notes a record from a dataset, which may have kept its position.
    #[inline(always)]
    pub fn set(&self, position: Option<u64>, digest: impl FnOnce() -> Option<u128>) {
        self.identity.set(Some(match position {
            Some(position) => Identity::Position(position),
            None if self.is_sampled => Identity::Shuffled {
                digest: digest().unwrap_or_default() as u64,
                serial: self.records.replace(self.records.get() + 1),
            },
            None => Identity::Shuffled { digest: 0, serial: 0 },
        }));
    }

    /// Says that what follows comes of a chunk of the records at `positions`.
    pub fn enter_chunk(&self, positions: Vec<u64>) -> InChunk<'_> {
        self.chunks.borrow_mut().push(positions);
        InChunk(self)
    }

    /// Called by an operator that may give several results, before the first.
    #[inline(always)]
    pub fn results(&self) -> Results<'_> {
        let is_chunk = self.with_chunk(|positions| positions.len() > 1);
        Results { provenance: is_chunk.then_some(self), count: Cell::new(0) }
    }

    #[inline(never)]
    fn enter_result(&self, count: &Cell<usize>) -> InChunk<'_> {
        let index = count.replace(count.get() + 1);
        // Results beyond the chunk's length count as more results of its last record.
        self.enter_chunk(vec![self.with_chunk(|all| all[index.min(all.len() - 1)])])
    }

    /// Gives `look` the positions in the current chunk, or none outside one.
    #[inline(always)]
    pub fn with_chunk<R>(&self, look: impl FnOnce(&[u64]) -> R) -> R {
        look(self.chunks.borrow().last().map_or(&[], Vec::as_slice))
    }

    /// The current record's.
    #[inline(always)]
    pub fn identity(&self, w: &Worker<'_>) -> Identity {
        self.identity.get().unwrap_or_else(|| Identity::Position(w.position()))
    }
}
