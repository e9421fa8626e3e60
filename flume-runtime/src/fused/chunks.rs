//! `chunks`: gathers a task's records into vectors.

use flume_core::stage::Worker;
use flume_core::transform::{InChunk, Provenance};
use flume_io::generated::draw_items_in_multiples_of;
use serde::{Deserialize, Serialize};

use super::sample::Draw;

/// A chunk that is larger grows as records come, since its task may not have that many.
const MAX_RESERVED: usize = 1024;

/// How many records a full chunk has.
#[derive(Serialize, Deserialize)]
pub struct ChunkSize(usize);

impl ChunkSize {
    /// # Panics
    ///
    /// If `records` is 0.
    #[must_use]
    pub fn new(records: usize) -> Self {
        assert!(records > 0, "`chunks` takes a size of 1 or more, not 0");
        Self(records)
    }
}

/// The records that one thread has gathered so far.
pub struct Chunk<T> {
    size: usize,
    records: Vec<T>,
    /// Theirs in the input, if a `sample` may ask.
    positions: Vec<u64>,
    draw: Draw,
}

impl<T> Chunk<T> {
    /// An empty chunk.
    #[must_use]
    pub fn new(w: &Worker<'_>, size: &ChunkSize) -> Self {
        // A chunk ends with its task, and `from_iter` makes tasks small when the work is slow.
        draw_items_in_multiples_of(w, size.0);
        Self { size: size.0, records: Vec::new(), positions: Vec::new(), draw: Draw::default() }
    }

    /// Notes the position of the record that is pushed next. If that fills the chunk, enters it.
    #[inline]
    pub fn note_position<'p>(
        &mut self,
        w: &Worker<'_>,
        provenance: &'p Provenance,
    ) -> Option<InChunk<'p>> {
        self.positions.extend(self.draw.position(w, provenance));
        (self.records.len() + 1 == self.size).then(|| self.enter(provenance))
    }

    /// Tells `provenance` the positions of the records that are about to be passed on.
    pub fn enter<'p>(&mut self, provenance: &'p Provenance) -> InChunk<'p> {
        provenance.enter_chunk(std::mem::take(&mut self.positions))
    }

    /// Adds a record, and gives the chunk if that has filled it.
    #[inline]
    pub fn push(&mut self, record: T) -> Option<Vec<T>> {
        if self.records.is_empty() {
            self.records.reserve_exact(self.size.min(MAX_RESERVED));
        }
        self.records.push(record);
        (self.records.len() == self.size).then(|| std::mem::take(&mut self.records))
    }

    /// What is left at the end of a task, unless the job has failed.
    pub fn take_rest(&mut self, w: &Worker<'_>) -> Option<Vec<T>> {
        Some(std::mem::take(&mut self.records)).filter(|rest| !rest.is_empty() && !w.stopped())
    }
}
