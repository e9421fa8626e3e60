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
