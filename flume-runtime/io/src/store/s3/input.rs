//! Objects as the files of a source.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;

use super::{Bucket, INCOMPLETE, Object};
use crate::store::access::InputFile;
use flume_core::lock;

/// A request takes as long as megabytes of data, so reading in order fetches ever further ahead.
const FIRST_FETCH: usize = 256 << 10;
const LARGEST_FETCH: usize = 4 << 20;

/// The objects of one key, folder or glob, in the order of their keys.
pub(crate) fn expand(bucket_name: &str, key: &str) -> io::Result<Vec<InputFile>> {
    let file = |Object { key, size, version, modified }| {
        let path = PathBuf::from(format!("s3://{bucket_name}/{key}"));
        let version = version.or_else(|| Some(modified.to_string()));
        InputFile { shown: path.clone(), path, len: size, version }
    };
    Ok(find(&Bucket::named(bucket_name)?, key)?.into_iter().map(file).collect())
}

fn find(bucket: &Bucket, key: &str) -> io::Result<Vec<Object>> {
    let folder = key.trim_end_matches('/');
    if !key.is_empty()
        && key == folder
        && let Some(object) = bucket.find(key)?
    {
        return Ok(vec![object]);
    }
    // As with files, a name that exists is never a glob.
    let below = bucket.list(folder)?;
    let Some(wildcard) = folder.find(['*', '?', '[']).filter(|_| below.is_empty()) else {
        return select(below, |key| is_visible(&key[folder.len()..]));
    };
    let base = &folder[..folder[..wildcard].rfind('/').unwrap_or(0)];
    let glob = glob::Pattern::new(folder).map_err(|cause| io::Error::other(cause.msg))?;
    let options = glob::MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    let lists_folder = matches!(folder.rsplit('/').next(), Some("*" | "**"));
    select(bucket.list(base)?, |key| {
        let mut ends = key.match_indices('/').map(|(at, _)| at).chain([key.len()]);
        ends.any(|end| {
            let name =
                if lists_folder { key[..end].rfind('/').unwrap_or(0).min(base.len()) } else { end };
            glob.matches_with(&key[..end], options) && is_visible(&key[name..])
        })
    })
}

fn is_visible(path: &str) -> bool {
    !path.split('/').any(|name| name.starts_with(['_', '.']))
}

fn select(mut objects: Vec<Object>, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Object>> {
    let marked = |object: &Object| Some(object.key.strip_suffix(INCOMPLETE)?.to_owned());
    let incomplete: Vec<_> = objects
        .iter()
        .filter_map(marked)
        .filter(|folder| folder.is_empty() || folder.ends_with('/'))
        .collect();
    objects.retain(|object| is_wanted(&object.key));
    match incomplete.iter().find(|&folder| objects.iter().any(|o| o.key.starts_with(folder))) {
        None => Ok(objects),
        Some(folder) => Err(io::Error::other(format!(
            "{folder}{INCOMPLETE} says that a job is replacing this output, or was killed while \
             it did; run that job again"
        ))),
    }
}

/// An object that is being read.
pub(crate) struct OpenObject {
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
    pub(crate) fn new(path: &Path, len: u64, version: Option<String>) -> io::Result<Self> {
        let (bucket, key) = super::split(path).ok_or(io::ErrorKind::InvalidInput)?;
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
