//! What stages leave for later stages or for the driver.
//!
//! Stages in several batches may write one dataset, so the end of one writer does not make it whole.
//! The plan puts every writer before any reader. So a dataset is *sealed* by whoever reads it, and a
//! write after that fails the job.

pub mod parts;
mod slots;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub use slots::Slot;
use slots::Slots;

use super::storage::{Block, PendingBlock, Spool, Storage};
use crate::Result;
use crate::attachments::Attachments;
use crate::codec::{self, frame};
use crate::lock;
use crate::sync::own_place;

/// Changes whenever exported blocks would be read differently.
pub const BLOCK_FORMAT: u32 = 2;

/// Writers take turns at one file, so a dataset spills to several when there are many threads.
const THREADS_PER_FILE: usize = 4;

/// A block of up to this size costs more to keep by itself than to copy to the end of another.
const SCRAP: usize = 1 << 10;

/// Takes a block and its number of frames, and says how many bytes had to go to disk.
type TakeBlock = dyn Fn(Slot, &[u8], usize) -> Result<u64> + Send + Sync;

struct Forward {
    take: Box<TakeBlock>,
    leaves_process: bool,
}

type Live = (u64, Box<dyn Any + Send>);

/// What stages leave for later stages or for the driver. The last clone frees it.
#[derive(Clone)]
pub struct Dataset(Arc<Shared>);

struct Shared {
    slots: Slots,
    live: Mutex<Vec<Live>>,
    spools: Vec<Spool>,
    forward: OnceLock<Forward>,
    bytes: AtomicU64,
    frames: AtomicU64,
    sealed: AtomicBool,
    readings: AtomicU64,
    attachments: Attachments,
    threads: usize,
}

impl Dataset {
    pub fn empty(storage: &Storage) -> Self {
        let files = storage.threads().div_ceil(THREADS_PER_FILE);
        Self(Arc::new(Shared {
            slots: Slots::new(storage.threads()),
            live: Mutex::default(),
            spools: (0..files).map(|_| Spool::default()).collect(),
            forward: OnceLock::new(),
            bytes: AtomicU64::new(0),
            frames: AtomicU64::new(0),
            sealed: AtomicBool::new(false),
            readings: AtomicU64::new(0),
            attachments: Attachments::default(),
            threads: storage.threads(),
        }))
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Declares that no writer is to come. Reading does so too.
    pub fn seal(&self) {
        self.0.sealed.store(true, Ordering::Release);
    }

    /// # Panics
    ///
    /// If it is sealed, since somebody has then taken a part of it for the whole.
    pub fn assert_writable(&self) {
        assert!(
            !self.is_sealed(),
            "a dataset was written after it was read, which is a bug in Flume"
        );
    }

    /// Moves in all that `other` holds.
    pub fn absorb(&self, other: Self) {
        for (order, value) in std::mem::take(&mut *lock(&other.0.live)) {
            self.push_live(order, value);
        }
        for (slot, blocks) in other.blocks_to_read() {
            blocks.into_iter().for_each(|block| self.insert(slot, block));
        }
    }

    /// How many clones there are.
    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    /// The size of all the blocks that it was given.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Ordering::Relaxed)
    }

    /// How many tasks a stage that reads `inputs` has.
    pub fn task_count(inputs: &[Self]) -> u64 {
        let sizes =
            |dataset: &Self| dataset.0.slots.map(|blocks| blocks.iter().map(Block::size).collect());
        parts::divide(inputs, sizes, |sizes| sizes.iter().sum()).len() as u64
    }

    /// Visits every record, in the order of the slots.
    pub fn for_each_record(&self, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.export(&mut |_, mut block| {
            std::iter::from_fn(|| frame::take(&mut block)).try_for_each(&mut *visit)
        })
    }

    /// Adds a value as it is, unless [`Storage::needs_bytes`].
    pub fn push_live(&self, order: u64, value: Box<dyn Any + Send>) {
        self.assert_writable();
        lock(&self.0.live).push((order, value));
    }

    pub fn has_live_values(&self) -> bool {
        !lock(&self.0.live).is_empty()
    }

    /// Removes the live values, sorted by their order keys.
    pub fn take_live(&self) -> Vec<Box<dyn Any + Send>> {
        self.seal();
        let mut live = std::mem::take(&mut *lock(&self.0.live));
        live.sort_by_key(|(order, _)| *order);
        live.into_iter().map(|(_, value)| value).collect()
    }

    /// Visits every block, in the order of the slots.
    pub fn export(&self, visit: &mut dyn FnMut(Slot, &[u8]) -> Result<()>) -> Result<()> {
        let mut scratch = Vec::new();
        for (slot, blocks) in self.blocks() {
            blocks.iter().try_for_each(|block| visit(slot, block.read(&mut scratch)?))?;
        }
        Ok(())
    }

    /// Adds a block that was exported or forwarded, here or by another process.
    pub fn import(&self, storage: &Storage, slot: Slot, bytes: &[u8]) -> Result<()> {
        self.add_block(storage, slot, bytes, frame::count(bytes)?).map(drop)
    }

    /// Makes a block of such bytes, for any dataset to [`insert`](Self::insert).
    pub fn admit(&self, storage: &Storage, bytes: &[u8]) -> Result<Block> {
        let bytes = codec::arriving(bytes)?;
        self.spool().entry(storage, bytes, frame::count(bytes)?)?.alone()
    }

    /// Hands every later block to `forward`, on the thread that made it, and keeps none.
    pub fn forward_to(&self, forward: impl Fn(Slot, &[u8]) -> Result<()> + Send + Sync + 'static) {
        let take = move |slot, bytes: &[u8], _| forward(slot, &codec::leaving(bytes)).map(|()| 0);
        self.set_forward(Forward { take: Box::new(take), leaves_process: true });
    }

    /// A dataset for a worker to write in place of this one. It hands `take` each block, for this one's
    /// [`Self::add_block`], and keeps only live values.
    #[must_use]
    pub fn stand_in(
        &self,
        storage: &Storage,
        take: impl Fn(Slot, &[u8], usize) -> Result<u64> + Send + Sync + 'static,
    ) -> Self {
        let other = Self::empty(storage);
        other.set_forward(Forward { take: Box::new(take), leaves_process: self.is_forwarded() });
        other
    }

    fn set_forward(&self, forward: Forward) {
        assert!(self.0.forward.set(forward).is_ok(), "a dataset is forwarded once");
    }

    /// Adds a block of `frames` frames, and says how many bytes had to go to disk.
    pub fn add_block(
        &self,
        storage: &Storage,
        slot: Slot,
        bytes: &[u8],
        frames: usize,
    ) -> Result<u64> {
        if let Some(forward) = self.0.forward.get() {
            return (forward.take)(slot, bytes, frames);
        }
        // Each window leaves a few rows in every partition. An order's blocks stay apart, since
        // tasks are made of them.
        let is_scrap = bytes.len() <= SCRAP && matches!(slot, Slot::Partition(_));
        if is_scrap && self.0.slots.extend_last(slot, bytes, frames) {
            self.count(bytes.len(), frames);
            return Ok(0);
        }
        let entry = self.spool().entry(storage, bytes, frames)?;
        let spilled = entry.spilled();
        self.append(storage, slot, entry).map(|()| spilled)
    }

    fn append(&self, storage: &Storage, slot: Slot, mut entry: PendingBlock<'_>) -> Result<()> {
        self.count(entry.length, entry.frames);
        self.0.slots.add(slot, |blocks| entry.list(blocks, storage.spilled_block_size()));
        entry.write()?;
        // The list of spilled blocks takes memory too, and a resident block makes way for it.
        if storage.is_overdrawn() {
            self.0.slots.evict_one(slot, |block| self.spool().evict(storage, block))?;
        }
        Ok(())
    }

    fn spool(&self) -> &Spool {
        &self.0.spools[own_place(self.0.spools.len())]
    }

    pub fn insert(&self, slot: Slot, block: Block) {
        self.count(block.size(), block.frames());
        self.0.slots.add(slot, |blocks| blocks.push(block));
    }

    fn count(&self, bytes: usize, frames: usize) {
        self.assert_writable();
        self.0.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
        self.0.frames.fetch_add(frames as u64, Ordering::Relaxed);
    }

    pub fn blocks(&self) -> BTreeMap<Slot, Vec<Block>> {
        self.seal();
        self.0.slots.map(<[Block]>::to_vec)
    }

    /// The blocks, for a stage to read. The last reader gets the only copies, so that each is
    /// freed as soon as it has been read.
    pub fn blocks_to_read(&self) -> BTreeMap<Slot, Vec<Block>> {
        self.seal();
        self.0.readings.fetch_add(1, Ordering::Relaxed);
        if self.is_shared() { self.blocks() } else { self.0.slots.take() }
    }

    /// Whether anything but the caller holds it, and so may read it again.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Whether the stage that is reading it is not the first to.
    pub fn was_read_before(&self) -> bool {
        self.0.readings.load(Ordering::Relaxed) > 1
    }

    /// What another crate keeps with it, such as a join's index.
    pub fn attached<T: Any + Default + Send + Sync>(&self) -> &T {
        self.0.attachments.get()
    }

    /// Whether its blocks go to another process.
    pub fn is_forwarded(&self) -> bool {
        self.0.forward.get().is_some_and(|forward| forward.leaves_process)
    }

    /// Whether it is whole, so that a key which it lacks will never come.
    pub fn is_sealed(&self) -> bool {
        self.0.sealed.load(Ordering::Acquire)
    }

    pub fn frames(&self) -> u64 {
        self.0.frames.load(Ordering::Relaxed)
    }

    pub fn threads(&self) -> usize {
        self.0.threads
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::options::RunOptions;

    #[test]
    fn scraps_of_a_partition_share_blocks_in_their_order_and_within_the_budget() {
        for memory in [64 << 10, 1 << 30] {
            let storage = Storage::new(&RunOptions { memory, ..RunOptions::default() }).unwrap();
            let (dataset, mut expected) = (Dataset::empty(&storage), Vec::new());
            for number in 0..20_000_u32 {
                let start = expected.len();
                frame::put(&mut expected, &number.to_le_bytes());
                dataset.import(&storage, Slot::Partition(0), &expected[start..]).unwrap();
            }
            let blocks = dataset.blocks_to_read().remove(&Slot::Partition(0)).unwrap();
            let mut found = Vec::new();
            blocks.iter().for_each(|block| block.append_to(&mut found).unwrap());
            assert!(found == expected && blocks.len() < 500, "{} blocks", blocks.len());
            assert_eq!((parts::frames(&blocks), dataset.frames()), (20_000, 20_000));
            assert_eq!(blocks.iter().any(Block::is_spilled), memory < expected.len() as u64);
            drop((blocks, dataset));
            assert!(storage.reserve(memory as usize / 2).is_some());
        }
    }

    #[test]
    fn no_kind_of_write_can_follow_any_kind_of_read() {
        let storage = Storage::new(&RunOptions::default()).unwrap();
        let mut block = Vec::new();
        frame::put(&mut block, b"record");
        let reads: [fn(&Dataset); 3] =
            [|d| _ = d.blocks(), |d| _ = d.blocks_to_read(), |d| _ = d.take_live()];
        let writes: [&dyn Fn(&Dataset); 2] =
            [&|dataset| dataset.import(&storage, Slot::Order(0), &block).unwrap(), &|dataset| {
                dataset.push_live(0, Box::new(()))
            }];
        for read in reads {
            for write in writes {
                let dataset = Dataset::empty(&storage);
                write(&dataset);
                read(&dataset);
                assert!(catch_unwind(AssertUnwindSafe(|| write(&dataset))).is_err());
            }
        }
    }
}
