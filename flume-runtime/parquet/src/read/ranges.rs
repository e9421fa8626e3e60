//! Fetches the bytes that the page reader asks for, in few requests and with little to spare.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Bytes, BytesMut};
use flume_core::lock;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

use crate::encoding::damaged;
use flume_io::store::access::Handle;

/// What is fetched for a page's header alone, since the page may then be skipped.
const HEADER_SIZE: u64 = 1 << 10;
/// A header is parsed a byte at a time, so this much is taken from the window at once.
const USUAL_HEADER: usize = 128;

/// One stretch of a file, such as a column chunk.
#[derive(Clone)]
pub(super) struct Ranges {
    handle: Arc<Handle>,
    within: Range<u64>,
    /// The least that is fetched for a page.
    read_ahead: u64,
    /// The last bytes fetched, and their offset.
    window: Arc<Mutex<(u64, Bytes)>>,
    /// How far [`Read`] has got.
    position: u64,
}

impl Ranges {
    pub(super) fn new(handle: &Arc<Handle>, within: Range<u64>, read_ahead: u64) -> Self {
        Self { handle: Arc::clone(handle), within, read_ahead, window: Arc::default(), position: 0 }
    }

    /// The bytes at `start`. If they are not at hand, at least `least` are fetched.
    fn fetch(&self, start: u64, len: usize, least: u64) -> Result<Bytes> {
        let end = start.checked_add(len as u64).filter(|&end| end <= self.within.end);
        let end = end.ok_or_else(|| damaged("a page lies outside its column"))?;
        let (held_from, held) = &mut *lock(&self.window);
        if start < *held_from || end > *held_from + held.len() as u64 {
            let wanted = (self.within.end.min(end.max(start + least)) - start) as usize;
            let known_at =
                start.checked_sub(*held_from).map_or(held.len(), |at| held.len().min(at as usize));
            let known = held.len() - known_at;
            // The last page has usually been decompressed by now, which frees its buffer.
            let mut buffer = match std::mem::take(held).try_into_mut() {
                Ok(mut spent) => {
                    spent.copy_within(known_at.., 0);
                    spent
                }
                Err(in_use) => BytesMut::from(&in_use[known_at..]),
            };
            buffer.resize(wanted, 0);
            self.handle.read_at(&mut buffer[known..], start + known as u64)?;
            (*held_from, *held) = (start, buffer.freeze());
        }
        Ok(held.slice((start - *held_from) as usize..(end - *held_from) as usize))
    }
}

impl Length for Ranges {
    fn len(&self) -> u64 {
        self.within.end
    }
}

impl ChunkReader for Ranges {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(USUAL_HEADER, Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        self.fetch(start, len, self.read_ahead.max(len as u64 + HEADER_SIZE))
    }
}

impl Read for Ranges {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.within.end.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if len > 0 {
            let least =
                if self.position == self.within.start { self.read_ahead } else { HEADER_SIZE };
            buffer[..len].copy_from_slice(&self.fetch(self.position, len, least)?);
            self.position += len as u64;
        }
        Ok(len)
    }
}
