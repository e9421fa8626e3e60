//! One file of a source, and reading it by range or as a stream.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::location::Location;
use super::partition::PartitionColumn;
#[cfg(feature = "s3")]
use super::s3::input::OpenObject;
use super::version::{LocalVersion, inode, read_exact_at};

/// One file of a source, as it was when the source was opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as the user would write it.
    pub shown: PathBuf,
    /// The absolute path.
    pub path: PathBuf,
    pub len: u64,
    /// Changes when the file does. A pipe has none, and can be read only once, from its start.
    pub version: Option<String>,
    /// The columns that the folders above it name.
    pub partition: Vec<PartitionColumn>,
    local: Option<LocalVersion>,
    /// Tells apart two files of one size that were written at one time.
    #[serde(skip)]
    inode: Option<u64>,
    /// What tells one pipe from another, whatever path leads to it.
    #[serde(skip)]
    pub pipe: Option<u64>,
}

impl InputFile {
    fn new(path: PathBuf, len: u64, version: Option<String>) -> Self {
        let shown = path.clone();
        Self {
            shown,
            path,
            len,
            version,
            partition: Vec::new(),
            local: None,
            inode: None,
            pipe: None,
        }
    }

    pub(super) fn local(shown: PathBuf, metadata: &Metadata) -> Result<Self> {
        let path = std::path::absolute(&shown).map_err(|cause| unreadable(&shown, cause))?;
        if !metadata.is_file() {
            let pipe = (path != Path::new("/dev/null")).then(|| inode(metadata).unwrap_or(0));
            return Ok(Self { shown, pipe, ..Self::new(path, 0, None) });
        }
        let local = LocalVersion::of(&path, metadata);
        let file = Self::new(path, metadata.len(), Some(local.tag()));
        Ok(Self { shown, local: Some(local), inode: inode(metadata), ..file })
    }

    #[cfg(feature = "s3")]
    pub(super) fn object(path: PathBuf, len: u64, version: String) -> Self {
        Self::new(path, len, Some(version))
    }

    pub(crate) fn standard_input() -> Self {
        let pipe = std::fs::metadata("/dev/stdin").ok().as_ref().and_then(inode);
        Self { pipe: pipe.or(Some(0)), ..Self::new("-".into(), 0, None) }
    }

    pub(crate) fn in_partition(self, partition: Vec<PartitionColumn>) -> Self {
        Self { partition, ..self }
    }

    /// With `version`, changes even if a local file is rewritten with its old size and time. It may
    /// also change when the bytes have not.
    pub(crate) fn status(&self) -> Option<impl Serialize + use<>> {
        self.local.as_ref()?.status()
    }

    /// The name that `with_file` and a `Reject` give.
    pub fn name(&self) -> Arc<str> {
        self.shown.to_string_lossy().into()
    }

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

    /// Whether two listings found the same file, with nothing written to it in between.
    pub(crate) fn is_same_version(&self, other: &Self) -> bool {
        (self.len, &self.version, self.inode) == (other.len, &other.version, other.inode)
    }

    /// An output's part is never written to again. If one differs, another has taken its name.
    fn is_part(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let number = name.strip_prefix(b"part-").and_then(|rest| rest.get(..5));
        self.local.is_some() && number.is_some_and(|digits| digits.iter().all(u8::is_ascii_digit))
    }

    /// Whether the local file has been removed, or another put in its place. A cluster's worker,
    /// which knows no inode, may merely lack the file system.
    fn is_replaced(&self) -> bool {
        match std::fs::metadata(&self.path) {
            Err(cause) => cause.kind() == io::ErrorKind::NotFound && self.inode.is_some(),
            Ok(now) if self.inode.is_some_and(|listed| Some(listed) != inode(&now)) => true,
            Ok(now) if self.is_part() => {
                Some(LocalVersion::of(&self.path, &now).tag()) != self.version
                    || now.len() != self.len
            }
            Ok(_) => false,
        }
    }

    /// Opens it to be read by range.
    pub fn open(&self) -> Result<Handle> {
        let open = || {
            #[cfg(feature = "s3")]
            if Location::is_remote(&self.path) {
                let object = OpenObject::new(&self.path, self.len, self.version.clone())?;
                return Ok(Handle::S3(object.into()));
            }
            let file = LocalFile {
                file: File::open(&self.path)?,
                version: self.local.clone(),
                position: 0,
            };
            if self.is_part() && file.file.metadata()?.len() > self.len {
                return Err(io::Error::other("it was replaced or changed while the job ran"));
            }
            file.check().map(|()| Handle::Local(file))
        };
        open().map_err(|cause: io::Error| self.unreadable(cause))
    }

    /// Opens it to be read from its start.
    pub fn stream(&self) -> Result<Box<dyn Read + Send>> {
        if Location::of(&self.path) == Ok(Location::Standard) {
            return Ok(Box::new(io::stdin()));
        }
        Ok(match self.open()? {
            // A pipe has no length, and nor has a file of `/proc`.
            Handle::Local(file) if file.file.metadata().is_ok_and(|now| now.len() == 0) => {
                Box::new(file)
            }
            Handle::Local(file) if self.local.is_none() => Box::new(file),
            Handle::Local(file) => Box::new(file.take(self.len)),
            #[cfg(feature = "s3")]
            Handle::S3(object) => object,
        })
    }
}

pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::io(format_args!("read {}", path.display()), cause)
}

/// An open file.
pub enum Handle {
    Local(LocalFile),
    #[cfg(feature = "s3")]
    S3(Box<OpenObject>),
}

impl Handle {
    /// Fills `buffer` from `offset`, within the listed length. It fails if the file has changed.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::Local(local) => {
                let read = read_exact_at(&local.file, buffer, offset);
                local.note_read(if read.is_ok() { buffer } else { &[] }, offset);
                local.check().and(read)
            }
            #[cfg(feature = "s3")]
            Self::S3(object) => object.read_at(buffer, offset),
        }
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while the job ran"),
            _ => cause,
        })
    }
}

/// A file that is compared with its listing after each read.
pub struct LocalFile {
    file: File,
    version: Option<LocalVersion>,
    /// How far [`Read`] has got.
    position: u64,
}

impl LocalFile {
    fn note_read(&self, bytes: &[u8], offset: u64) {
        self.version.iter().for_each(|version| version.note_read(bytes, offset));
    }

    fn check(&self) -> io::Result<()> {
        self.version.as_ref().map_or(Ok(()), |version| version.check(&self.file))
    }
}

impl Read for LocalFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.note_read(&buffer[..count], self.position);
        self.position += count as u64;
        self.check().map(|()| count)
    }
}
