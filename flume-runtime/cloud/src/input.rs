//! Remote objects as the files of a source.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Mutex;

use bytes::Bytes;
use flume_core::lock;
use flume_io::store::OpenFile;

pub(crate) const REPLACED: &str = "it was replaced while the job was reading it";

/// A request takes as long as megabytes of data, so reading in order fetches ever further ahead.
const FIRST_FETCH: usize = 256 << 10;
const LARGEST_FETCH: usize = 4 << 20;

pub(crate) struct OpenObject<F> {
    /// Gives a range that is not empty, or its start.
    fetch: F,
    len: u64,
    /// The last range that was fetched, and where it starts.
    fetched: Mutex<(u64, Bytes)>,
    /// How far [`Read`] has got.
    position: u64,
}

trait Fetch: Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync {}

impl<F: Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync> Fetch for F {}

impl<F: Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync + 'static> OpenObject<F> {
    pub(crate) fn boxed(len: u64, fetch: F) -> Box<dyn OpenFile> {
        Box::new(Self { fetch, len, fetched: Mutex::default(), position: 0 })
    }
}

impl<F: Fetch> OpenFile for OpenObject<F> {
    fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let (mut start, mut bytes) = lock(&self.fetched).clone();
        while !buffer.is_empty() {
            let end = start + bytes.len() as u64;
            if !(start..end).contains(&offset) {
                let ahead = if offset == end { 2 * bytes.len() } else { 0 };
                let size = ahead.clamp(FIRST_FETCH, LARGEST_FETCH).max(buffer.len());
                let range = offset..self.len.min(offset + size as u64);
                (start, bytes) =
                    (offset, if range.is_empty() { Bytes::new() } else { (self.fetch)(range)? });
                if bytes.is_empty() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                *lock(&self.fetched) = (start, bytes.clone());
            }
            let copied = (&bytes[(offset - start) as usize..]).read(buffer)?;
            (buffer, offset) = (&mut buffer[copied..], offset + copied as u64);
        }
        Ok(())
    }
}

impl<F: Fetch> Read for OpenObject<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.len - self.position).min(buffer.len() as u64);
        self.read_at(&mut buffer[..len as usize], self.position)?;
        self.position += len;
        Ok(len as usize)
    }
}
