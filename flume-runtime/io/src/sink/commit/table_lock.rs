//! Lets one run at a time publish into a table.

use std::fs::{self, File};
use std::path::PathBuf;

use crate::sink::disk::identity;

/// A locked file, which exists only while some run holds it or after that run was killed.
pub(super) struct TableLock {
    path: PathBuf,
    _file: File,
}

impl TableLock {
    /// Gives `None` where files cannot be locked.
    pub(super) fn wait_for(path: PathBuf) -> Option<Self> {
        loop {
            // Another user's file can be locked, but not written.
            let file = File::options().append(true).create(true).open(&path);
            let file = file.or_else(|_| File::open(&path)).ok()?;
            if file.lock().is_err() {
                let _ = fs::remove_file(path);
                return None;
            }
            // The run that we waited for has removed its file, and a third may have made another.
            let locked = identity(&file.metadata().ok()?);
            if fs::metadata(&path).is_ok_and(|current| identity(&current) == locked) {
                return Some(Self { path, _file: file });
            }
        }
    }
}

impl Drop for TableLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
