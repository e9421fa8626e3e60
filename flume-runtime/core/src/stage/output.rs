//! How the driver makes datasets and workers write to them.

use super::{Run, Worker};
use crate::Result;
use crate::codec::frame;
use crate::dataset::{Dataset, Slot};
use crate::storage::{Block, Spool};

impl Dataset {
    /// An empty dataset.
    #[must_use]
    pub fn new(run: &Run) -> Self {
        Self::empty(&run.context.storage)
    }

    /// Adds a block of `frames` frames.
    pub fn push(&self, w: &Worker<'_>, slot: Slot, bytes: &[u8], frames: usize) -> Result<()> {
        self.add_block(&w.context().storage, slot, bytes, frames)
            .map(|spilled| w.count_spilled(spilled))
    }

    /// Adds one encoded record, which [`Self::for_each_record`] gives back.
    pub fn push_record(&self, w: &Worker<'_>, order: u64, record: &[u8]) -> Result<()> {
        let mut block = Vec::new();
        frame::put(&mut block, record);
        self.push(w, Slot::Order(order), &block, 1)
    }
}

impl Spool {
    /// Adds `bytes` to `list`, whose spilled blocks may grow to `largest` bytes.
    pub fn append(
        &self,
        w: &Worker<'_>,
        list: &mut Vec<Block>,
        (bytes, frames): (&[u8], usize),
        largest: usize,
    ) -> Result<()> {
        let mut entry = self.entry(&w.context().storage, bytes, frames)?;
        w.count_spilled(entry.spilled());
        entry.list(list, largest);
        entry.write()
    }
}
