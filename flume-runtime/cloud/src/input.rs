//! Objects as the files of a source.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use flume_core::lock;
use flume_io::store::OpenFile;
use flume_io::store::access::InputFile;
use object_store::GetOptions;
use object_store::path::Path as Key;

use crate::bucket::Bucket;

/// A request takes as long as megabytes of data, so reading in order fetches ever further ahead.
const FIRST_FETCH: usize = 256 << 10;
const LARGEST_FETCH: usize = 4 << 20;

pub(crate) struct OpenObject {
    bucket: Arc<Bucket>,
    key: Key,
    tag: Option<String>,
    len: u64,
    /// The last range that was fetched, and where it starts.
    fetched: Mutex<(u64, Bytes)>,
    /// How far [`Read`] has got.
    position: u64,
}

impl OpenObject {
    pub(crate) fn new(bucket: Arc<Bucket>, key: Key, file: &InputFile) -> Self {
        // A version that is only a time is no tag that the server could match.
        let tag = file.version.clone().filter(|version| version.parse::<i64>().is_err());
        Self { bucket, key, tag, len: file.len, fetched: Mutex::default(), position: 0 }
    }

    fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let Self { bucket, key, tag, .. } = self;
        let options = GetOptions::new().with_if_match(tag.as_deref()).with_range(Some(range));
        bucket
            .request(|| async { bucket.quick.get_opts(key, options.clone()).await?.bytes().await })
    }
}

impl OpenFile for OpenObject {
    fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let (mut start, mut bytes) = lock(&self.fetched).clone();
        while !buffer.is_empty() {
            let end = start + bytes.len() as u64;
            if !(start..end).contains(&offset) {
                let ahead = if offset == end { 2 * bytes.len() } else { 0 };
                let size = ahead.clamp(FIRST_FETCH, LARGEST_FETCH).max(buffer.len());
                (start, bytes) = (offset, self.fetch(offset..self.len.min(offset + size as u64))?);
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

impl Read for OpenObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.len - self.position).min(buffer.len() as u64);
        self.read_at(&mut buffer[..len as usize], self.position)?;
        self.position += len;
        Ok(len as usize)
    }
}
