//! Runs of whole frames, in memory or on disk.

use std::sync::Arc;

use super::pool::Held;
use super::spill::{Extent, SpillFile};
use crate::Result;

/// Bytes that are freed when the last clone is dropped.
#[derive(Clone)]
pub struct Block {
    pub(super) body: Body,
    pub(super) length: usize,
    pub(super) frames: usize,
}

#[derive(Clone)]
pub(super) enum Body {
    Memory(Arc<Held>),
    Disk(Arc<SpillFile>, Extent),
}

impl Block {
    pub fn size(&self) -> usize {
        self.length
    }

    pub fn frames(&self) -> usize {
        self.frames
    }

    pub fn is_spilled(&self) -> bool {
        matches!(self.body, Body::Disk(..))
    }

    /// Adds `frames` frames to its end, if it is small, in memory and has no clone.
    pub(crate) fn extend(&mut self, bytes: &[u8], frames: usize) -> bool {
        let Body::Memory(held) = &mut self.body else { return false };
        let is_added = Arc::get_mut(held).is_some_and(|held| held.extend(bytes));
        if is_added {
            (self.length, self.frames) = (self.length + bytes.len(), self.frames + frames);
        }
        is_added
    }

    /// Starts to fetch the bytes, if they are on disk.
    pub fn read_ahead(&self) {
        if let Body::Disk(file, extent) = &self.body {
            file.read_ahead(*extent);
        }
    }

    /// The bytes, which are read into `scratch` if they are on disk.
    pub fn read<'a>(&'a self, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match &self.body {
            Body::Memory(held) => Ok(&held.bytes),
            Body::Disk(file, extent) => {
                scratch.resize(self.length, 0);
                file.read(*extent, scratch)?;
                Ok(scratch)
            }
        }
    }

    /// Adds the bytes to the end of `buffer`.
    pub fn append_to(&self, buffer: &mut Vec<u8>) -> Result<()> {
        match &self.body {
            Body::Memory(held) => buffer.extend_from_slice(&held.bytes),
            Body::Disk(file, extent) => {
                let start = buffer.len();
                buffer.resize(start + self.length, 0);
                file.read(*extent, &mut buffer[start..])?;
            }
        }
        Ok(())
    }

    /// Replaces the contents of `buffer` with the bytes.
    pub fn copy_to(&self, buffer: &mut Vec<u8>) -> Result<()> {
        match &self.body {
            Body::Memory(held) => held.bytes[..].clone_into(buffer),
            Body::Disk(..) => _ = self.read(buffer)?,
        }
        Ok(())
    }
}

/// The bytes of one block after another. Those in memory are read where they are.
#[derive(Default)]
pub struct OpenBlock {
    resident: Option<Arc<Held>>,
    from_disk: Vec<u8>,
}

impl OpenBlock {
    pub fn open(&mut self, block: Block) -> Result<()> {
        self.resident = None;
        match block.body {
            Body::Memory(held) => self.resident = Some(held),
            Body::Disk(..) => _ = block.read(&mut self.from_disk)?,
        }
        Ok(())
    }
}

impl std::ops::Deref for OpenBlock {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.resident.as_ref().map_or(&self.from_disk, |held| &held.bytes)
    }
}
