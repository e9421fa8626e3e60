//! Turns bytes into blocks: in memory if the budget has room, and otherwise in a file.
//!
//! Bytes that are spilled to the end of a list join its last block where they can. That keeps the
//! list short, and a reader asks the disk for few, large parts of the file.

use std::sync::{Arc, Mutex};

use super::Storage;
use super::block::{Block, Body};
use super::pool::Held;
use super::spill::{SpillFile, Stored};
use crate::Result;
use crate::lock;

/// Makes blocks. Those that the budget cannot hold share one file, opened when it is first needed.
#[derive(Default)]
pub struct Spool(Mutex<Option<Arc<SpillFile>>>);

/// Frames on their way into a list of blocks. It takes [`list`](Self::list) and then
/// [`write`](Self::write), so that a shared list is locked for neither compression nor the disk.
pub struct PendingBlock<'a> {
    pub length: usize,
    pub frames: usize,
    place: Place<'a>,
}

enum Place<'a> {
    Memory(Arc<Held>),
    Disk { file: Arc<SpillFile>, offset: u64, stored: Stored<'a> },
}

impl Spool {
    pub fn entry<'a>(
        &self,
        storage: &Storage,
        bytes: &'a [u8],
        frames: usize,
    ) -> Result<PendingBlock<'a>> {
        let held = if storage.spills_everything { None } else { storage.pool.hold(bytes) };
        let place = match held {
            Some(held) => Place::Memory(Arc::new(held)),
            None => self.on_disk(storage, bytes)?,
        };
        Ok(PendingBlock { length: bytes.len(), frames, place })
    }

    /// A copy of `block` that is on disk.
    pub fn evict(&self, storage: &Storage, block: &Block) -> Result<Block> {
        let scratch = &mut Vec::new();
        let place = self.on_disk(storage, block.read(scratch)?)?;
        PendingBlock { length: block.length, frames: block.frames, place }.alone()
    }

    fn on_disk<'a>(&self, storage: &Storage, bytes: &'a [u8]) -> Result<Place<'a>> {
        let file = self.file(storage)?;
        Ok(Place::Disk { stored: file.prepare(bytes), file, offset: 0 })
    }

    fn file(&self, storage: &Storage) -> Result<Arc<SpillFile>> {
        let mut open = lock(&self.0);
        match &*open {
            Some(file) => Ok(Arc::clone(file)),
            None => Ok(Arc::clone(open.insert(Arc::new(SpillFile::create(
                &storage.temp_dir,
                storage.pool.open_account(),
            )?)))),
        }
    }
}

impl PendingBlock<'_> {
    /// How many of its bytes go to disk, before compression.
    pub fn spilled(&self) -> u64 {
        if matches!(self.place, Place::Disk { .. }) { self.length as u64 } else { 0 }
    }

    /// Takes its place at the end of `list`, whose spilled blocks may grow to `largest` bytes.
    pub fn list(&mut self, list: &mut Vec<Block>, largest: usize) {
        let last = list.last_mut().filter(|last| last.is_spilled());
        // Room is set aside by doubling, so that a short list leaves little of the file unused.
        let expected = last.as_ref().map_or(0, |last| (2 * last.length).min(largest));
        if !last.is_some_and(|last| last.length + self.length <= largest && self.join(last)) {
            list.push(self.start_block(expected));
        }
    }

    /// Writes it where it was listed.
    pub fn write(self) -> Result<()> {
        match self.place {
            Place::Memory(_) => Ok(()),
            Place::Disk { file, offset, stored } => file.write(offset, &stored),
        }
    }

    /// Writes it as a block that nothing can join.
    pub fn alone(mut self) -> Result<Block> {
        let block = self.start_block(0);
        self.write().map(|()| block)
    }

    fn join(&mut self, block: &mut Block) -> bool {
        if let Place::Disk { file, offset, stored } = &mut self.place
            && let Body::Disk(its_file, extent) = &mut block.body
            && let Some(claimed) = extent.claim(stored)
        {
            (*file, *offset) = (Arc::clone(its_file), claimed);
            block.length += self.length;
            block.frames += self.frames;
            return true;
        }
        false
    }

    /// A block of this entry, with room to grow to about `expected` bytes if it is on disk.
    fn start_block(&mut self, expected: usize) -> Block {
        let body = match &mut self.place {
            Place::Memory(held) => Body::Memory(Arc::clone(held)),
            Place::Disk { file, offset, stored } => {
                let later_blocks = (expected / self.length.max(1)).saturating_sub(1);
                let extent = file.allot(stored, later_blocks);
                // A list may have as much spare capacity as it has blocks.
                file.charge(2 * size_of::<Block>());
                *offset = extent.offset;
                Body::Disk(Arc::clone(file), extent)
            }
        };
        Block { body, length: self.length, frames: self.frames }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::RunOptions;

    #[test]
    fn lists_that_share_files_keep_their_bytes_in_few_blocks() {
        const LARGEST: usize = 64 << 10;
        let storage =
            Storage::new(&RunOptions { memory: 64 << 10, ..RunOptions::default() }).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        // Zeros compress, and random bytes do not.
        for greatest in [0, u8::MAX] {
            let spools = [Spool::default(), Spool::default()];
            let mut lists = vec![(Vec::new(), Vec::new()); 5];
            for number in 0..3000_u32 {
                let length = if number % 500 == 499 { 2 << 20 } else { random.usize(900..1000) };
                let mut bytes = number.to_le_bytes().to_vec();
                bytes.resize_with(length, || random.u8(..=greatest));
                let (blocks, expected) = &mut lists[random.usize(..5)];
                let mut entry = spools[random.usize(..2)].entry(&storage, &bytes, 1).unwrap();
                entry.list(blocks, LARGEST);
                entry.write().unwrap();
                expected.extend(bytes);
            }
            for (blocks, expected) in &lists {
                let read = |block: &Block| block.read(&mut Vec::new()).unwrap().to_vec();
                assert!(blocks.iter().map(read).collect::<Vec<_>>().concat() == *expected);
                assert!(blocks.iter().all(|block| block.size() <= LARGEST || block.frames() == 1));
            }
            let blocks = || lists.iter().flat_map(|(blocks, _)| blocks);
            assert_eq!(blocks().map(Block::frames).sum::<usize>(), 3000);
            assert!(blocks().count() < 300, "{} blocks", blocks().count());
        }
    }
}
