//! Hands a stage's threads the parts of its input datasets.

use std::sync::{Arc, Mutex};

use flume_core::dataset::parts::divide;
use flume_core::dataset::{Dataset, Slot};
use flume_core::lock;
use flume_core::stage::Worker;
use flume_core::storage::Block;

pub(crate) use flume_core::dataset::parts::{Part, frames, size};

/// More might push what is read first out of the system's cache.
const READ_AHEAD_BYTES: usize = 64 << 20;

/// One thread's way through a stage's tasks.
pub(crate) struct Parts {
    tasks: Arc<Vec<Mutex<Vec<Part>>>>,
    current: std::vec::IntoIter<Part>,
}

impl Parts {
    pub(crate) fn new(w: &Worker<'_>) -> Self {
        // What is stored is for the stage's own run, and not for one beside its writer.
        let inputs = if w.receiver().is_some() { &[] } else { w.inputs() };
        let tasks = || divide(inputs, Dataset::blocks_to_read, size).into_iter().map(Mutex::new);
        Self { tasks: w.shared(|| tasks().collect()), current: Default::default() }
    }

    pub(crate) fn next_task(&mut self, w: &Worker<'_>) -> bool {
        let task = w.next_task().and_then(|task| self.tasks.get(task as usize));
        self.current =
            task.map(|task| std::mem::take(&mut *lock(task))).unwrap_or_default().into_iter();
        task.is_some()
    }

    /// The current task's next part.
    pub(crate) fn next(&mut self, w: &Worker<'_>) -> Option<Part> {
        let part = self.current.next().filter(|_| !w.stopped())?;
        w.set_partition(match part.slot {
            Slot::Partition(partition) => Some(partition),
            Slot::Order(_) => None,
        });
        // A partition's blocks are scattered over the spill files, and a disk is far quicker when
        // it is asked for many at once.
        let mut asked = 0;
        let within_reach = |block: &&Block| {
            asked += block.size();
            asked <= READ_AHEAD_BYTES
        };
        part.sides.iter().flatten().take_while(within_reach).for_each(Block::read_ahead);
        w.advance(part.size() as u64);
        Some(part)
    }
}
