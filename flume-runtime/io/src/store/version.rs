//! Notices that a local file is no longer the one that was listed.
//!
//! A file may grow, as a log does while it is read: the job then reads what was there at first.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// A file last written longer ago than this is taken to be finished, and is not opened to be listed.
const STILL_BEING_WRITTEN: Duration = Duration::from_secs(24 * 60 * 60);
/// How many of a file's last bytes must be as they were for it to count as appended to.
const TAIL: u64 = 1 << 10;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct LocalVersion {
    len: u64,
    modified: Duration,
    /// Not sent to a cluster's workers, since their mounts may number files differently.
    #[serde(skip)]
    inode: Option<u64>,
    tail_checksum: Option<u32>,
}

impl LocalVersion {
    pub(super) fn of(path: &Path, metadata: &Metadata) -> Self {
        let (len, modified) = (metadata.len(), modified(metadata));
        let age = (SystemTime::UNIX_EPOCH + modified).elapsed().unwrap_or_default();
        let file = (age < STILL_BEING_WRITTEN).then(|| File::open(path).ok()).flatten();
        let tail_checksum = file.and_then(|file| tail_checksum(&file, len).ok());
        Self { len, modified, inode: inode(metadata), tail_checksum }
    }

    /// Text that changes when the file does.
    pub(super) fn tag(&self) -> String {
        self.modified.as_nanos().to_string()
    }

    /// Fails unless `file` still starts with the bytes that were listed.
    pub(super) fn check(&self, file: &File) -> io::Result<()> {
        let now = file.metadata()?;
        // The files of `/proc` are always empty to `stat`, and may be made anew for each reader.
        let is_empty = self.len == 0 && now.len() == 0;
        let is_same_file = self.inode.is_none_or(|listed| Some(listed) == inode(&now));
        let is_untouched = now.len() == self.len && modified(&now) == self.modified;
        let has_same_tail = |listed| tail_checksum(file, self.len).is_ok_and(|now| now == listed);
        let has_grown = || now.len() > self.len && self.tail_checksum.is_some_and(has_same_tail);
        if is_empty || is_same_file && (is_untouched || has_grown()) {
            return Ok(());
        }
        Err(io::Error::other(match now.len() < self.len && is_same_file {
            true => "it shrank while the job ran",
            false => "it was replaced or changed while the job ran",
        }))
    }
}

fn modified(metadata: &Metadata) -> Duration {
    let time = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

#[cfg(unix)]
pub(super) fn inode(metadata: &Metadata) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(metadata))
}

#[cfg(not(unix))]
pub(super) fn inode(_: &Metadata) -> Option<u64> {
    None
}

fn tail_checksum(file: &File, len: u64) -> io::Result<u32> {
    let mut tail = vec![0; len.min(TAIL) as usize];
    let offset = len - tail.len() as u64;
    read_exact_at(file, &mut tail, offset).map(|()| crc32fast::hash(&tail))
}

#[cfg(unix)]
pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
pub(super) fn read_exact_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, buffer)
}
