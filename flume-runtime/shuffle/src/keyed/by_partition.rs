//! Builds something of a whole keyed dataset on all threads, a partition at a time.

use flume_core::Result;
use flume_core::dataset::{Dataset, Slot};
use flume_core::parallel::try_each;
use flume_core::stage::{Blame, Worker};
use flume_core::storage::Block;

/// Less than this is done before another thread has started.
const BYTES_FOR_A_THREAD: u64 = 256 << 10;

/// The blocks of every partition, by its number.
pub(super) fn partitions_of(w: &Worker<'_>, dataset: &Dataset) -> Vec<Vec<Block>> {
    let mut partitions = vec![Vec::new(); w.context().storage.partitions() as usize];
    for (slot, blocks) in dataset.blocks() {
        let Slot::Partition(partition) = slot else {
            unreachable!("keyed records are written to partitions");
        };
        partitions[partition as usize] = blocks;
    }
    partitions
}

/// The stage's other workers wait for the result, so their cores are free.
pub(super) fn on_all_threads<T>(
    w: &Worker<'_>,
    dataset: &Dataset,
    parts: impl Iterator<Item = T> + Send,
    build: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let worthwhile = usize::try_from(dataset.bytes() / BYTES_FOR_A_THREAD).unwrap_or(usize::MAX);
    let threads = w.context().storage.threads().min(worthwhile);
    try_each(parts, threads, |part| Blame::catch(|| build(part)).flatten())
}
