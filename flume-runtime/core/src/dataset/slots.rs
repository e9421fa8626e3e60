//! A dataset's blocks by their slots, in groups that writers lock apart.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::storage::Block;
use crate::sync::starting_at;
use crate::{Result, lock};

/// With this many, two writers seldom want the same group.
const GROUPS_PER_THREAD: usize = 4;

/// Where a block belongs in its dataset. Blocks in one slot keep the order in which they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Slot {
    /// One task must read all of a partition, of every side.
    Partition(u32),
    /// Any task may read the block. The number is that of the task that wrote it.
    Order(u64),
}

pub(super) struct Slots(Vec<Mutex<Group>>);

#[derive(Default)]
struct Group {
    blocks: BTreeMap<Slot, Vec<Block>>,
    /// Where the blocks that are in memory are.
    resident: Vec<(Slot, usize)>,
}

impl Slots {
    pub(super) fn new(threads: usize) -> Self {
        Self((0..threads * GROUPS_PER_THREAD).map(|_| Mutex::default()).collect())
    }

    fn place_of(&self, slot: Slot) -> usize {
        let number = match slot {
            Slot::Partition(partition) => partition.into(),
            Slot::Order(task) => task,
        };
        (number % self.0.len() as u64) as usize
    }

    pub(super) fn add(&self, slot: Slot, add: impl FnOnce(&mut Vec<Block>)) {
        let Group { blocks, resident } = &mut *lock(&self.0[self.place_of(slot)]);
        let blocks = blocks.entry(slot).or_default();
        add(blocks);
        if blocks.last().is_some_and(|block| !block.is_spilled()) {
            resident.push((slot, blocks.len() - 1));
        }
    }

    /// Says whether the slot has a last block, and that has taken these frames.
    pub(super) fn extend_last(&self, slot: Slot, bytes: &[u8], frames: usize) -> bool {
        let blocks = &mut lock(&self.0[self.place_of(slot)]).blocks;
        let last = blocks.get_mut(&slot).and_then(|blocks| blocks.last_mut());
        last.is_some_and(|last| last.extend(bytes, frames))
    }

    /// Puts what `evict` makes of a block in its place, if any is in memory. Those `near` a slot go first.
    pub(super) fn evict_one(
        &self,
        near: Slot,
        evict: impl Fn(&Block) -> Result<Block>,
    ) -> Result<()> {
        let evicted = starting_at(&self.0, self.place_of(near)).find_map(|group| {
            let Group { blocks, resident } = &mut *lock(group);
            let (slot, index) = resident.pop()?;
            let block = &mut blocks.get_mut(&slot)?[index];
            Some(evict(block).map(|spilled| *block = spilled))
        });
        evicted.unwrap_or(Ok(()))
    }

    /// What `view` makes of each slot's blocks.
    pub(super) fn map<T>(&self, view: impl Fn(&[Block]) -> T) -> BTreeMap<Slot, T> {
        let mut all = BTreeMap::new();
        for group in &self.0 {
            all.extend(lock(group).blocks.iter().map(|(slot, blocks)| (*slot, view(blocks))));
        }
        all
    }

    pub(super) fn take(&self) -> BTreeMap<Slot, Vec<Block>> {
        self.0.iter().flat_map(|group| std::mem::take(&mut *lock(group)).blocks).collect()
    }
}
