//! One file of a source, and reading it by range or as a stream.

use std::any::Any;
use std::fs::Metadata;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::digest::digest_of;
use flume_core::stage::SourceFile;
use flume_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::OpenFile;
use super::location::{Location, shown};
use super::partition::PartitionColumn;
use super::version::{LocalVersion, inode};

/// A store's own copy of a file, which lasts as long as the listings that have it.
pub type Download = Arc<dyn Any + Send + Sync>;

/// One file of a source, as it was when the source was opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as the user would write it, less any secret. It is also what names its format.
    pub shown: PathBuf,
    /// The absolute path.
    pub path: PathBuf,
    /// Its size in bytes.
    pub len: u64,
    /// Changes when the file does. A pipe has none, and can be read only once, from its start.
    pub version: Option<String>,
    /// The columns that the folders above it name.
    pub partition: Vec<PartitionColumn>,
    /// Where its table lists those of its rows that no longer count, in that table's own terms.
    pub deletions: Option<String>,
    pub(super) local: Option<LocalVersion>,
    /// What tells one pipe from another, whatever path leads to it.
    #[serde(skip)]
    pub pipe: Option<u64>,
    /// See [`super::folder::Entry::with_download`]. A worker process has none.
    #[serde(skip)]
    pub download: Option<Download>,
}

impl InputFile {
    /// A file of an object store, whose `version` is its tag.
    pub fn new(path: PathBuf, len: u64, version: Option<String>) -> Self {
        let shown = shown(&path).into_owned();
        Self {
            shown,
            path,
            len,
            version,
            partition: Vec::new(),
            deletions: None,
            local: None,
            pipe: None,
            download: None,
        }
    }

    /// A file that nobody writes to again, which was made at this time.
    pub fn immutable(path: PathBuf, len: u64, modified: i64) -> Self {
        Self::new(path, len, Some(modified.to_string()))
    }

    pub(super) fn local(shown: PathBuf, metadata: &Metadata) -> Result<Self> {
        let path = std::path::absolute(&shown).map_err(|cause| unreadable(&shown, cause))?;
        if !metadata.is_file() {
            let pipe = (path != Path::new("/dev/null")).then(|| inode(metadata).unwrap_or(0));
            return Ok(Self { shown, pipe, ..Self::new(path, 0, None) });
        }
        let local = LocalVersion::of(&path, metadata);
        let file = Self::new(path, metadata.len(), Some(local.tag()));
        Ok(Self { shown, local: Some(local), ..file })
    }

    pub(crate) fn standard_input() -> Self {
        let pipe = std::fs::metadata("/dev/stdin").ok().as_ref().and_then(inode);
        Self { pipe: pipe.or(Some(0)), ..Self::new("-".into(), 0, None) }
    }

    pub(crate) fn in_partition(self, partition: Vec<PartitionColumn>) -> Self {
        Self { partition, ..self }
    }

    /// As a checkpoint sees it, if it is no pipe. Its version changes even if a local file is rewritten
    /// with its old size and time, and may also change when the bytes have not.
    pub fn listed(&self, tasks: Range<u64>, is_divisible: bool) -> Option<SourceFile> {
        let Self { shown, path, len, partition, deletions, .. } = self;
        let paths = [shown, path].map(|path| path.as_os_str().as_encoded_bytes());
        let paths = paths.map(xxhash_rust::xxh3::xxh3_128);
        let status = self.local.as_ref().and_then(LocalVersion::status);
        let version =
            digest_of(&(paths, len, self.version.as_ref()?, status, partition, deletions))?;
        let name = shown.display().to_string();
        Some(SourceFile { name, version, bytes: *len, tasks, is_divisible })
    }

    /// The name that `with_file` and a `Reject` give.
    pub fn name(&self) -> Arc<str> {
        self.shown.to_string_lossy().into()
    }

    /// The error for a failed read. It is a conflict if the file has been replaced.
    pub fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        if !self.is_replaced() {
            return unreadable(&self.shown, cause);
        }
        let message = format_args!(
            "cannot read {}: {cause}; it is not the file that was listed, so run the job again",
            self.shown.display()
        );
        Error::new(ErrorKind::Conflict, message)
    }

    /// Tells apart two files of one size that were written at one time.
    fn inode(&self) -> Option<u64> {
        self.local.as_ref()?.inode
    }

    /// Whether two listings found the same file, with nothing written to it in between.
    pub(crate) fn is_same_version(&self, other: &Self) -> bool {
        (self.len, &self.version, self.inode()) == (other.len, &other.version, other.inode())
            && self.deletions == other.deletions
    }

    /// An output's part is never written to again. If one differs, another has taken its name.
    pub(super) fn is_part(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let number = name.strip_prefix(b"part-").and_then(|rest| rest.get(..5));
        self.local.is_some() && number.is_some_and(|digits| digits.iter().all(u8::is_ascii_digit))
    }

    /// Whether the local file has been removed, or another put in its place. A cluster's worker,
    /// which knows no inode, may merely lack the file system.
    fn is_replaced(&self) -> bool {
        match std::fs::metadata(&self.path) {
            Err(cause) => cause.kind() == io::ErrorKind::NotFound && self.inode().is_some(),
            Ok(now) if self.inode().is_some_and(|listed| Some(listed) != inode(&now)) => true,
            Ok(now) if self.is_part() => {
                Some(LocalVersion::of(&self.path, &now).tag()) != self.version
                    || now.len() != self.len
            }
            Ok(_) => false,
        }
    }

    /// Opens it to be read by range.
    pub fn open(&self) -> Result<Handle> {
        super::of(&self.path).open(self).map(Handle).map_err(|cause| self.unreadable(cause))
    }

    /// Opens it to be read from its start.
    pub fn stream(&self) -> Result<Box<dyn Read + Send>> {
        match Location::of(&self.path) {
            Ok(Location::Standard) => Ok(Box::new(io::stdin())),
            _ => Ok(self.open()?.0),
        }
    }
}

/// The error for a failed read of `path`.
pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::io(format_args!("read {}", shown(path).display()), cause)
}

/// An open file.
pub struct Handle(Box<dyn OpenFile>);

impl Handle {
    /// Fills `buffer` from `offset`, within the listed length. It fails if the file has changed.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_at(buffer, offset).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while the job ran"),
            _ => cause,
        })
    }
}
