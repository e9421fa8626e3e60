//! Divides a stage's input datasets into tasks.

use std::collections::BTreeMap;

use super::{Dataset, Slot};
use crate::storage::Block;

/// Enough for the threads to finish together, even when there are few records and each is slow.
const TASKS_PER_THREAD: usize = 8;
const MAX_TASK_BYTES: u64 = 1 << 20;

/// Blocks that one reader must see together: a partition, or neighbours in an ordered dataset.
pub struct Part<B = Block> {
    pub slot: Slot,
    /// The blocks of each input.
    pub sides: Vec<Vec<B>>,
}

pub fn size(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::size).sum()
}

pub fn frames(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::frames).sum()
}

impl Part {
    pub fn into_blocks(self) -> Vec<Block> {
        self.sides.into_iter().flatten().collect()
    }

    pub fn size(&self) -> usize {
        self.sides.iter().map(|blocks| size(blocks)).sum()
    }
}

/// Joins neighbouring parts into tasks of a useful size. An empty partition is in none.
/// `B` is a block, or only its size.
pub fn divide<B>(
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
