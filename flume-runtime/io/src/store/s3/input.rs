//! Objects as the files of a source.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;

use bytes::Bytes;

use super::Bucket;
use crate::store::location::Location;
use flume_core::lock;

/// A request takes as long as megabytes of data, so reading in order fetches ever further ahead.
const FIRST_FETCH: usize = 256 << 10;
const LARGEST_FETCH: usize = 4 << 20;

/// An object that is being read.
pub struct OpenObject {
    bucket: Bucket,
    key: String,
    version: Option<String>,
    len: u64,
    /// The last range that was fetched, and where it starts.
    fetched: Mutex<(u64, Bytes)>,
    /// How far [`Read`] has got.
    position: u64,
}

impl OpenObject {
    pub fn new(path: &Path, len: u64, version: Option<String>) -> io::Result<Self> {
        let Ok(Location::S3 { bucket, key }) = Location::of(path) else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        // A version that is only a time is no tag that the server could match.
        let version = version.filter(|version| version.parse::<i64>().is_err());
        Ok(Self {
            bucket: Bucket::named(bucket)?,
            key: key.to_owned(),
            version,
            len,
            fetched: Mutex::default(),
            position: 0,
        })
    }

    pub(crate) fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let fetched = || lock(&self.fetched);
        let (mut start, mut bytes) = fetched().clone();
        while !buffer.is_empty() {
            let end = start + bytes.len() as u64;
            if !(start..end).contains(&offset) {
                let ahead = if offset == end { 2 * bytes.len() } else { 0 };
                let size = ahead.clamp(FIRST_FETCH, LARGEST_FETCH).max(buffer.len());
                let range = offset..self.len.min(offset + size as u64);
                bytes = if range.is_empty() {
                    Bytes::new()
                } else {
                    self.bucket.read(&self.key, self.version.as_deref(), range)?
                };
                if bytes.is_empty() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                start = offset;
                *fetched() = (start, bytes.clone());
            }
            let copied = (&bytes[(offset - start) as usize..]).read(buffer)?;
            (buffer, offset) = (&mut buffer[copied..], offset + copied as u64);
        }
        Ok(())
    }
}

impl Read for OpenObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.len - self.position).min(buffer.len() as u64);
        self.read_at(&mut buffer[..len as usize], self.position)?;
        self.position += len;
        Ok(len as usize)
    }
}
