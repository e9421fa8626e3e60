//! Compresses what is spilled with LZ4, unless that turns out not to pay.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};

/// More than this is one huge record, and a compressed copy would add to the memory that it takes.
const MAX_PACKED: usize = 1 << 20;
/// How many bytes are compressed before the result is judged.
const TRIAL: usize = 256 << 10;
const PREFIX: usize = size_of::<u32>();

/// Serves one file, whose records are much alike.
#[derive(Default)]
pub(super) struct Packer {
    given: AtomicUsize,
    made: AtomicUsize,
}

impl Packer {
    /// The bytes compressed, after their length, for as long as that halves them on the whole.
    pub(super) fn pack(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (given, made) = (self.given.load(Ordering::Relaxed), self.made.load(Ordering::Relaxed));
        if bytes.len() > MAX_PACKED || (given >= TRIAL && made > given / 2) {
            return None;
        }
        let mut packed = vec![0; PREFIX + get_maximum_output_size(bytes.len())];
        let length = compress_into(bytes, &mut packed[PREFIX..]).ok()?;
        packed[..PREFIX].copy_from_slice(&(length as u32).to_le_bytes());
        packed.truncate(PREFIX + length);
        self.given.fetch_add(bytes.len(), Ordering::Relaxed);
        self.made.fetch_add(packed.len(), Ordering::Relaxed);
        Some(packed)
    }
}

/// Restores several results of [`Packer::pack`] that follow one another.
pub(super) fn unpack(mut packed: &[u8], into: &mut [u8]) -> io::Result<()> {
    let mut filled = 0;
    while let Some((length, rest)) = packed.split_first_chunk() {
        let (first, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
        filled += decompress_into(first, &mut into[filled..]).map_err(io::Error::other)?;
        packed = rest;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_up_on_bytes_that_do_not_shrink() {
        let mut noise = vec![0; TRIAL];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        for (bytes, goes_on) in [(noise, false), (b"abc".repeat(TRIAL), true)] {
            let packer = Packer::default();
            assert!(packer.pack(&bytes).is_some());
            assert_eq!(packer.pack(&bytes).is_some(), goes_on);
        }
    }
}
