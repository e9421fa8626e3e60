//! Notices that a local file is no longer the one that was listed.
//!
//! A file may grow, as a log does while it is read: the job then reads what was there at first.
//!
//! A rewrite that restores the size and the modification time, as `cp -p` does, shows only in the
//! time of the file's last change of status. But so does a new link or mode, which must not fail a
//! job. So when only that time has moved, bytes that the job has read are read again and compared.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use flume_core::lock;
use serde::{Deserialize, Serialize};

/// A file last written longer ago than this is taken to be finished, and is not opened to be listed.
const STILL_BEING_WRITTEN: Duration = Duration::from_secs(24 * 60 * 60);
/// How many of a file's last bytes must be as they were for it to count as appended to.
const TAIL: u64 = 1 << 10;
/// Checksums cover this much of what is read from a file, and then the start of each later read.
const WHOLLY_CHECKED: usize = 256 << 10;
const CHECKED_PER_READ: usize = 4 << 10;
const MOST_CHECKSUMS: usize = 256;

/// Seconds since 1970, and nanoseconds.
type Time = (i64, i64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LocalVersion {
    len: u64,
    modified: Duration,
    status_changed: Option<Time>,
    /// Not sent to a cluster's workers, since their mounts may number files differently.
    #[serde(skip)]
    pub(super) inode: Option<u64>,
    tail_checksum: Option<u32>,
    #[serde(skip)]
    history: Arc<Mutex<ReadHistory>>,
}

/// What this process has read of a file.
#[derive(Debug, Default)]
struct ReadHistory {
    /// The offset, the length and the checksum of each range.
    ranges: Vec<(u64, usize, u32)>,
    /// The file's change of status after which they were last found to be the same.
    confirmed: Option<Time>,
}

impl LocalVersion {
    pub(super) fn of(path: &Path, metadata: &Metadata) -> Self {
        let (len, modified) = (metadata.len(), modified(metadata));
        let age = (SystemTime::UNIX_EPOCH + modified).elapsed().unwrap_or_default();
        let file = (age < STILL_BEING_WRITTEN).then(|| File::open(path).ok()).flatten();
        Self {
            len,
            modified,
            status_changed: status_changed(metadata),
            inode: inode(metadata),
            tail_checksum: file.and_then(|file| tail_checksum(&file, len).ok()),
            history: Arc::default(),
        }
    }

    /// Text that changes when the file is written, unless its old time is then put back.
    pub(super) fn tag(&self) -> String {
        self.modified.as_nanos().to_string()
    }

    /// Changes with every write too, but also with a new link or mode.
    pub(super) fn status(&self) -> Option<impl Serialize + use<>> {
        self.inode.zip(self.status_changed)
    }

    /// Records that the job has read `bytes` at `offset`.
    pub(super) fn note_read(&self, bytes: &[u8], offset: u64) {
        let ranges = &mut lock(&self.history).ranges;
        if bytes.is_empty() || ranges.len() == MOST_CHECKSUMS {
            return;
        }
        let covered: usize = ranges.iter().map(|&(_, len, _)| len).sum();
        let len = WHOLLY_CHECKED.saturating_sub(covered).max(CHECKED_PER_READ).min(bytes.len());
        let covers = |&(at, known, _): &(u64, usize, u32)| {
            at <= offset && offset + len as u64 <= at + known as u64
        };
        if !ranges.iter().any(covers) {
            ranges.push((offset, len, crc32fast::hash(&bytes[..len])));
        }
    }

    /// Fails unless `file` still starts with the bytes that were listed.
    pub(super) fn check(&self, file: &File) -> io::Result<()> {
        let now = file.metadata()?;
        // The files of `/proc` are always empty to `stat`, and may be made anew for each reader.
        let is_empty = self.len == 0 && now.len() == 0;
        let is_same_file = self.inode.is_none_or(|listed| Some(listed) == inode(&now));
        let has_same_tail = |listed| tail_checksum(file, self.len).is_ok_and(|now| now == listed);
        let is_untouched = || {
            (now.len(), modified(&now)) == (self.len, self.modified)
                && self.has_same_bytes(file, status_changed(&now))
        };
        let has_grown = || now.len() > self.len && self.tail_checksum.is_some_and(has_same_tail);
        if is_empty || is_same_file && (is_untouched() || has_grown()) {
            return Ok(());
        }
        Err(io::Error::other(match now.len() < self.len && is_same_file {
            true => "it shrank while the job ran",
            false => "it was replaced or changed while the job ran",
        }))
    }

    fn has_same_bytes(&self, file: &File, status_changed: Option<Time>) -> bool {
        if status_changed == self.status_changed {
            return true;
        }
        let mut history = lock(&self.history);
        if history.confirmed != status_changed {
            let is_same = |&(at, len, sum)| checksum(file, at, len).is_ok_and(|now| now == sum);
            let has_same_tail = |sum| tail_checksum(file, self.len).is_ok_and(|now| now == sum);
            if !history.ranges.iter().all(is_same) || !self.tail_checksum.is_none_or(has_same_tail)
            {
                return false;
            }
            history.confirmed = status_changed;
        }
        true
    }
}

#[cfg(unix)]
fn status_changed(metadata: &Metadata) -> Option<Time> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.ctime(), metadata.ctime_nsec()))
}

#[cfg(not(unix))]
fn status_changed(_: &Metadata) -> Option<Time> {
    None
}

fn modified(metadata: &Metadata) -> Duration {
    let time = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// A file's device and its number there. Other systems than Unix do not say.
#[cfg(unix)]
pub(crate) fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
pub(crate) fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

pub(super) fn inode(metadata: &Metadata) -> Option<u64> {
    cfg!(unix).then(|| identity(metadata).1)
}

fn tail_checksum(file: &File, len: u64) -> io::Result<u32> {
    checksum(file, len.saturating_sub(TAIL), len.min(TAIL) as usize)
}

fn checksum(file: &File, offset: u64, len: usize) -> io::Result<u32> {
    let mut bytes = vec![0; len];
    read_exact_at(file, &mut bytes, offset).map(|()| crc32fast::hash(&bytes))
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
