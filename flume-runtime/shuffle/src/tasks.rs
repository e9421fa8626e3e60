//! Divides a stage's input datasets into tasks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use flume_core::dataset::{Dataset, Slot};
use flume_core::lock;
use flume_core::stage::Worker;
use flume_core::storage::Block;

/// Enough for the threads to finish together, even when there are few records and each is slow.
const TASKS_PER_THREAD: usize = 8;
const MAX_TASK_BYTES: u64 = 1 << 20;
/// More might push what is read first out of the system's cache.
const READ_AHEAD_BYTES: usize = 64 << 20;

/// Blocks that one reader must see together: a partition, or neighbours in an ordered dataset.
pub(crate) struct Part<B = Block> {
    pub(crate) slot: Slot,
    /// The blocks of each input.
    pub(crate) sides: Vec<Vec<B>>,
}

pub(crate) fn size(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::size).sum()
}

pub(crate) fn frames(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::frames).sum()
}

impl Part {
    pub(crate) fn into_blocks(self) -> Vec<Block> {
        self.sides.into_iter().flatten().collect()
    }

    fn size(&self) -> usize {
        self.sides.iter().map(|blocks| size(blocks)).sum()
    }
}

/// Joins neighbouring parts into tasks of a useful size. An empty partition is in none.
/// `B` is a block, or only its size.
pub(crate) fn divide<B>(
    inputs: &[Dataset],
    blocks: fn(&Dataset) -> BTreeMap<Slot, Vec<B>>,
    size: fn(&[B]) -> usize,
) -> Vec<Vec<Part<B>>> {
    let wanted = TASKS_PER_THREAD * inputs.first().map_or(1, Dataset::threads);
    let total = inputs.iter().map(Dataset::bytes).sum::<u64>();
    let target = (total / wanted as u64).clamp(1, MAX_TASK_BYTES) as usize;

    let mut slots = BTreeMap::<Slot, Vec<Vec<B>>>::new();
    for (side, input) in inputs.iter().enumerate() {
        for (slot, blocks) in blocks(input) {
            let sides = slots.entry(slot).or_default();
            sides.resize_with(inputs.len(), Vec::new);
            sides[side] = blocks;
        }
    }
    let mut parts = Vec::new();
    for (slot, sides) in slots {
        if let Slot::Partition(_) = slot {
            parts.push(Part { slot, sides });
            continue;
        }
        for blocks in sides {
            let count = blocks.len().div_ceil(size(&blocks).div_ceil(target).max(1));
            let mut blocks = blocks.into_iter();
            while blocks.len() > 0 {
                parts.push(Part { slot, sides: vec![blocks.by_ref().take(count).collect()] });
            }
        }
    }

    let (mut tasks, mut task, mut filled) = (Vec::new(), Vec::new(), 0);
    for part in parts {
        filled += part.sides.iter().map(|blocks| size(blocks)).sum::<usize>();
        task.push(part);
        if filled >= target {
            tasks.push(std::mem::take(&mut task));
            filled = 0;
        }
    }
    tasks.extend((!task.is_empty()).then_some(task));
    tasks
}

/// One thread's way through a stage's tasks.
pub(crate) struct Parts {
    tasks: Arc<Vec<Mutex<Vec<Part>>>>,
    current: std::vec::IntoIter<Part>,
}

impl Parts {
    pub(crate) fn new(w: &Worker<'_>) -> Self {
        let tasks =
            || divide(w.inputs(), Dataset::blocks_to_read, size).into_iter().map(Mutex::new);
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
        if let Slot::Partition(partition) = part.slot {
            w.set_partition(partition);
        }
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
