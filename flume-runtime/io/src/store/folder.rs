//! What one folder holds, on a disk or on S3.

use std::borrow::Cow;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use flume_core::Result;

use super::access::{InputFile, unreadable};
use super::version::inode;
#[cfg(feature = "s3")]
use super::{location::Location, s3};

const MAX_ATTEMPTS: usize = 10;

/// A file or a folder.
pub struct Entry {
    pub(crate) path: PathBuf,
    kind: Kind,
}

enum Kind {
    Folder,
    /// Its size is not asked for until it is wanted.
    LocalFile,
    #[cfg(feature = "s3")]
    Object(s3::Object),
}

/// The entries that a caller needs. It may be given others too.
#[derive(Clone, Copy)]
pub(crate) enum Names<'a> {
    StartingWith(#[cfg_attr(not(feature = "s3"), allow(dead_code))] &'a str),
    Exactly(&'a str),
}

impl Names<'_> {
    pub(crate) const ALL: Self = Self::StartingWith("");
}

impl Entry {
    pub(crate) fn name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder)
    }

    /// Whether this says that its folder's files may be of two runs of a job.
    pub(crate) fn marks_unfinished_output(&self) -> bool {
        #[cfg(feature = "s3")]
        if let Kind::Object(_) = self.kind {
            return self.name() == s3::INCOMPLETE;
        }
        false
    }

    pub fn into_file(self) -> Result<InputFile> {
        #[cfg(feature = "s3")]
        if let Kind::Object(object) = self.kind {
            let version = object.version.unwrap_or_else(|| object.modified.to_string());
            return Ok(InputFile::object(self.path, object.size, version));
        }
        let metadata = fs::metadata(&self.path).map_err(|cause| unreadable(&self.path, cause))?;
        InputFile::local(self.path, &metadata)
    }
}

/// What is at `path`, if anything.
pub fn find(path: &Path) -> Result<Option<Entry>> {
    #[cfg(feature = "s3")]
    if let Ok(Location::S3 { bucket, key }) = Location::of(path) {
        let kind = remote::find(bucket, key).map_err(|cause| unreadable(path, cause))?;
        return Ok(kind.map(|kind| Entry { path: path.to_owned(), kind }));
    }
    match fs::metadata(or_current(path)) {
        Ok(metadata) => Ok(Some(local_entry(path.to_owned(), metadata.is_dir()))),
        Err(cause) if is_absence(&cause) => Ok(None),
        Err(cause) => Err(unreadable(path, cause)),
    }
}

/// The entries of `folder`, in no order. One that does not exist has none.
pub(crate) fn entries(folder: &Path, names: Names<'_>) -> Result<Vec<Entry>> {
    #[cfg(feature = "s3")]
    if let Ok(Location::S3 { bucket, key }) = Location::of(folder) {
        let (Names::StartingWith(start) | Names::Exactly(start)) = names;
        let children = remote::children(bucket, key, start);
        let children = children.map_err(|cause| unreadable(folder, cause))?.into_iter();
        let folder = folder.to_string_lossy();
        let path = |name| format!("{}/{name}", folder.trim_end_matches('/')).into();
        return Ok(children.map(|(name, kind)| Entry { path: path(name), kind }).collect());
    }
    if let Names::Exactly(name) = names {
        return find(&folder.join(name)).map(Vec::from_iter);
    }
    let entry = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
        let is_folder = kind.is_dir() || kind.is_symlink() && path.is_dir();
        Ok(local_entry(path, is_folder))
    };
    // A commit swaps a folder for a new one and then empties the old, perhaps while it is listed.
    let identity = || fs::metadata(or_current(folder)).ok().as_ref().and_then(inode);
    for _ in 0..MAX_ATTEMPTS {
        let before = identity();
        let listed = fs::read_dir(or_current(folder)).and_then(|all| all.map(entry).collect());
        if identity() == before {
            return match listed {
                Err(cause) if is_absence(&cause) => Ok(Vec::new()),
                listed => listed.map_err(|cause| unreadable(folder, cause)),
            };
        }
    }
    Err(unreadable(folder, "it is replaced each time that it is listed"))
}

fn local_entry(path: PathBuf, is_folder: bool) -> Entry {
    Entry { path, kind: if is_folder { Kind::Folder } else { Kind::LocalFile } }
}

fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// A glob may be too long for a file's name, or have characters that Windows forbids in one.
fn is_absence(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}

#[cfg(feature = "s3")]
mod remote {
    use std::io;

    use super::Kind;
    use super::s3::{Bucket, committed};

    /// A glob may be longer.
    const LONGEST_KEY: usize = 1024;

    pub(super) fn find(bucket: &str, key: &str) -> io::Result<Option<Kind>> {
        let (bucket, folder) = (Bucket::named(bucket)?, key.trim_end_matches('/'));
        if folder.is_empty() {
            return Ok(Some(Kind::Folder));
        }
        if key.len() > LONGEST_KEY {
            return Ok(None);
        }
        if key == folder
            && let Some(object) = bucket.find(key)?
        {
            return Ok(Some(Kind::Object(object)));
        }
        let (folders, objects) = bucket.children(folder, "")?;
        Ok((!folders.is_empty() || !objects.is_empty()).then_some(Kind::Folder))
    }

    pub(super) fn children(
        bucket: &str,
        key: &str,
        start: &str,
    ) -> io::Result<Vec<(String, Kind)>> {
        let (bucket, folder) = (Bucket::named(bucket)?, key.trim_end_matches('/'));
        let (folders, mut objects) = bucket.children(folder, start)?;
        // The markers of unfinished jobs decide which objects count.
        if !start.is_empty() && !objects.is_empty() {
            objects.extend(bucket.children(folder, "_")?.1);
            objects.sort_by(|a, b| a.key.cmp(&b.key));
            objects.dedup_by(|a, b| a.key == b.key);
        }
        let name = |key: &str| key.rsplit('/').next().unwrap_or(key).to_owned();
        let objects = committed(objects).into_iter().map(|o| (name(&o.key), Kind::Object(o)));
        Ok(folders.iter().map(|key| (name(key), Kind::Folder)).chain(objects).collect())
    }
}
