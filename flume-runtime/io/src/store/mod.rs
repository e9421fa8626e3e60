//! Where files are kept. The local disk is one [`Store`], and a path's scheme picks another.

pub mod access;
pub(crate) mod disk;
pub mod folder;
pub mod location;
pub mod partition;
mod settings;
mod version;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::access::InputFile;
use self::folder::{Entry, Names};
use self::location::Location;
pub use self::settings::StoreSettings;

/// Keeps files by their whole paths, such as `out/a.csv` or `s3://bucket/out/a.csv`.
///
/// Calls block, and any thread may make them. A file that is written appears whole or not at all,
/// and has reached lasting storage by the time that the call returns. Its folders need not exist.
pub trait Store: Sync {
    /// The file or the folder at `path`, if there is one.
    fn find(&self, path: &Path) -> io::Result<Option<Entry>>;

    /// The entries of `folder`, in no order. A folder that does not exist has none.
    fn list(&self, folder: &Path, names: Names<'_>) -> io::Result<Vec<Entry>>;

    /// Opens a file that was listed.
    fn open(&self, file: &InputFile) -> io::Result<Box<dyn OpenFile>>;

    /// Sends the local file `source` to `path`, where nobody sees it until it is completed.
    fn stage(&self, source: &Path, path: &Path) -> io::Result<Upload>;

    /// Shows an upload, in place of any file at its path. Gives its [`folder::Object::tag`], if any.
    fn complete(&self, upload: &Upload) -> io::Result<Option<String>>;

    /// Discards an upload that has not been completed. One that is gone already is no error.
    fn abort(&self, upload: &Upload) -> io::Result<()>;

    /// Writes a small file.
    fn put(&self, path: &Path, contents: &[u8], if_exists: IfExists) -> io::Result<()>;

    /// Copies a file within one bucket, in place of any at `to`.
    fn copy(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Deletes files. One that does not exist is no error.
    fn delete(&self, paths: &[PathBuf]) -> io::Result<()>;

    /// One spelling for all that name the same bucket.
    fn usual_bucket_name(&self, bucket: &str) -> String {
        bucket.to_owned()
    }

    /// Adds to a driver's `settings` what it has from files that its workers lack.
    fn share_with_workers(&self, _settings: &mut StoreSettings) -> io::Result<()> {
        Ok(())
    }
}

/// The store that has `path`. Callers refuse a path for which [`Location::of`] fails.
pub fn of(path: &Path) -> &'static dyn Store {
    match Location::of(path) {
        Ok(Location::Remote { store, .. }) => store,
        _ => &disk::Disk,
    }
}

/// A file that is read from its start, or by range. Reads fail once it is not as it was listed.
pub trait OpenFile: Read + Send + Sync {
    /// Fills `buffer` from `offset`, within the listed length.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

/// A file that has been staged. Another process may complete it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upload {
    /// Where it will appear.
    pub path: PathBuf,
    /// What its store needs to find it again.
    pub ids: Vec<String>,
}

/// What [`Store::put`] does if its path is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    /// It replaces that file.
    Replace,
    /// It fails with [`io::ErrorKind::AlreadyExists`]. Of several writers, exactly one succeeds.
    Fail,
}
