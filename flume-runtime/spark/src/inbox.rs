//! Turns blocks that came from Spark back into datasets.

use super::messages::Header;
use flume_core::Result;
use flume_core::dataset::Dataset;
use flume_core::storage::{Block, Storage};

/// Holds blocks within the memory budget until all have come.
pub(crate) struct Inbox<'a> {
    storage: &'a Storage,
    holder: Dataset,
    blocks: Vec<(Header, Block)>,
}

impl<'a> Inbox<'a> {
    pub(crate) fn new(storage: &'a Storage) -> Self {
        Self { storage, holder: Dataset::empty(storage), blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, block: &[u8]) -> Result<()> {
        let (header, records) = Header::decode(block)?;
        self.blocks.push((header, self.holder.admit(self.storage, records)?));
        Ok(())
    }

    /// Fills each numbered dataset, in an order that a rerun of the task will see too.
    pub(crate) fn deliver(mut self, datasets: &[(u32, &Dataset)]) {
        self.blocks.sort_unstable_by_key(|(header, _)| *header);
        for (header, block) in self.blocks {
            for (_, dataset) in datasets.iter().filter(|(number, _)| *number == header.dataset) {
                dataset.insert(header.slot, block.clone());
            }
        }
        datasets.iter().for_each(|(_, dataset)| dataset.seal());
    }
}
