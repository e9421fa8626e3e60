//! Immutable runs of bytes, in memory or on disk.

use std::sync::{Arc, Mutex};

use super::Storage;
use super::pool::Held;
use super::spill::{Extent, SpillFile};
use crate::Result;
use crate::stage::{Worker, lock};

/// Bytes that are freed when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Block {
    body: Body,
    length: usize,
    frames: usize,
}

#[derive(Clone)]
enum Body {
    Memory(Arc<Held>),
    Disk(Arc<SpillFile>, Extent),
}

impl Block {
    pub(crate) fn size(&self) -> usize {
        self.length
    }

    pub(in crate::shuffle) fn frames(&self) -> usize {
        self.frames
    }

    pub(in crate::shuffle) fn is_spilled(&self) -> bool {
        matches!(self.body, Body::Disk(..))
    }

    /// Starts to fetch the bytes, if they are on disk.
    pub(in crate::shuffle) fn read_ahead(&self) {
        if let Body::Disk(file, extent) = &self.body {
            file.read_ahead(*extent, self.length);
        }
    }

    /// The bytes, which are read into `scratch` if they are on disk.
    pub(crate) fn read<'a>(&'a self, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match &self.body {
            Body::Memory(held) => Ok(&held.bytes),
            Body::Disk(file, extent) => {
                scratch.resize(self.length, 0);
                file.read(*extent, scratch)?;
                Ok(scratch)
            }
        }
    }

    /// Replaces the contents of `buffer` with the bytes.
    pub(crate) fn copy_to(&self, buffer: &mut Vec<u8>) -> Result<()> {
        match &self.body {
            Body::Memory(held) => held.bytes[..].clone_into(buffer),
            Body::Disk(..) => _ = self.read(buffer)?,
        }
        Ok(())
    }
}

/// Makes blocks. Those that the budget cannot hold share one file, opened when it is first needed.
#[derive(Default)]
pub(crate) struct Spool(Mutex<Option<Arc<SpillFile>>>);

impl Spool {
    /// Copies `bytes` into a block, and reports them if they spill.
    pub(in crate::shuffle) fn keep(
        &self,
        w: &Worker<'_>,
        bytes: &[u8],
        frames: usize,
    ) -> Result<Block> {
        let block = self.store(&w.context().storage, bytes, frames)?;
        if block.is_spilled() {
            w.count_spilled(bytes.len() as u64);
        }
        Ok(block)
    }

    pub(in crate::shuffle) fn store(
        &self,
        storage: &Storage,
        bytes: &[u8],
        frames: usize,
    ) -> Result<Block> {
        let body = match storage.pool.hold(bytes) {
            Some(held) => Body::Memory(Arc::new(held)),
            None => self.spill(storage, bytes)?,
        };
        Ok(Block { body, length: bytes.len(), frames })
    }

    /// A copy of `block` that is on disk.
    pub(in crate::shuffle) fn evict(&self, storage: &Storage, block: &Block) -> Result<Block> {
        Ok(Block { body: self.spill(storage, block.read(&mut Vec::new())?)?, ..*block })
    }

    fn spill(&self, storage: &Storage, bytes: &[u8]) -> Result<Body> {
        let file = self.file(storage)?;
        let extent = file.append(bytes)?;
        Ok(Body::Disk(file, extent))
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
