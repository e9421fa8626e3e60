//! Hidden folders beside the outputs, so that publishing is a rename within one file system.
//!
//! A run holds a lock in each of its folders. The system releases it however the run ends, which
//! is how a later run tells leftovers from the files of a live run.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::sink::pieces::unique;

const PREFIX: &str = ".flume-staging-";
const LOCK: &str = "lock";

/// Holds old outputs, under their own names, where they had to make way for the new ones.
pub(super) const ASIDE: &str = "aside";

/// One run's staging folders. Dropping it removes them.
#[derive(Default)]
pub(crate) struct Stagings {
    by_parent: BTreeMap<PathBuf, (PathBuf, File)>,
    /// Directories made on the way to an output, outermost first.
    created: Vec<PathBuf>,
}

impl Stagings {
    /// The staging folder in `parent`, which is created if it is missing.
    pub(super) fn within(&mut self, parent: &Path) -> io::Result<PathBuf> {
        if !self.by_parent.contains_key(parent) {
            let missing: Vec<_> = parent.ancestors().take_while(|path| !path.exists()).collect();
            self.created.extend(missing.into_iter().rev().map(Path::to_owned));
            fs::create_dir_all(parent)?;
            sweep(parent);
            self.by_parent.insert(parent.to_owned(), claim(parent)?);
        }
        Ok(self.by_parent[parent].0.clone())
    }

    /// The same, in a directory that other users share.
    pub(crate) fn private_within(&mut self, parent: &Path) -> io::Result<PathBuf> {
        let folder = self.within(parent)?;
        #[cfg(unix)]
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(folder)
    }

    /// The directories that must be synced for a new entry in `parent` to last.
    pub(super) fn changed_by_entry_in(&self, parent: &Path) -> Vec<PathBuf> {
        let new = parent.ancestors().take_while(|path| self.created.iter().any(|new| new == path));
        parent.ancestors().take(new.count() + 1).map(Path::to_owned).collect()
    }
}

impl Drop for Stagings {
    fn drop(&mut self) {
        for (folder, _lock) in std::mem::take(&mut self.by_parent).into_values() {
            discard(&folder);
        }
        // This fails, as it should, for a directory that now holds an output.
        self.created.iter().rev().for_each(|directory| drop(fs::remove_dir(directory)));
    }
}

fn claim(parent: &Path) -> io::Result<(PathBuf, File)> {
    // Another run may sweep the folder in the moment before it is locked.
    loop {
        let folder = parent.join(format!("{PREFIX}{:016x}", unique()));
        fs::create_dir(&folder)?;
        let path = folder.join(LOCK);
        let lock = match File::create_new(&path) {
            Ok(lock) => lock,
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                continue;
            }
            Err(cause) => {
                discard(&folder);
                return Err(cause);
            }
        };
        // Where locks do not work, no sweeper gets one either.
        if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && path.exists() {
            return Ok((folder, lock));
        }
    }
}

/// Removes what killed runs left in `parent`. What cannot be removed is in nobody's way.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let id = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
        if id.is_some_and(|id| id.len() == 16 && u64::from_str_radix(id, 16).is_ok())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(lock) =
                File::options().append(true).create(true).open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            discard(&entry.path());
        }
    }
}

/// Removes a staging folder, after putting back any old output whose successor never arrived.
fn discard(folder: &Path) {
    for old in fs::read_dir(folder.join(ASIDE)).into_iter().flatten().flatten() {
        let place = folder.with_file_name(old.file_name());
        if !place.exists() && fs::rename(old.path(), place).is_err() {
            return;
        }
    }
    let _ = fs::remove_dir_all(folder);
}
