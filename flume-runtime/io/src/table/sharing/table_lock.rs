//! Lets one run at a time commit to a table or a file.
//!
//! The lock is a file, which exists only while some run holds it or after that run was killed.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::paths::hidden;
use crate::store::disk::files::{identity, is_mount_point};

const PREFIX: &str = ".flume-lock";

/// Further locks are hard links to one that is held, so that they need no open file.
pub(super) const MOST_OPEN: usize = 64;

pub(super) const POLL: Duration = Duration::from_millis(2);

/// How many polls a run waits where the system cannot say whether a lock's holder is alive.
const POLLS_WITHOUT_LOCKS: u32 = 30_000;

thread_local! {
    /// A custom sink may run a job from its `commit`, which must not wait for the job around it.
    static HELD: RefCell<BTreeSet<PathBuf>> = const { RefCell::new(BTreeSet::new()) };
}

/// Locks that are held until this is dropped. Take them in the order of their tables' paths, so
/// that no two runs wait for each other.
#[derive(Default)]
pub(crate) struct TableLocks {
    paths: Vec<PathBuf>,
    files: Vec<File>,
}

impl TableLocks {
    pub(crate) fn wait_for(&mut self, table: &Path) -> io::Result<()> {
        let [beside, inside] = hidden(table, PREFIX);
        if is_held_here(&beside) || is_held_here(&inside) {
            return Ok(());
        }
        if table.is_dir() && is_mount_point(table) {
            return self.take(inside);
        }
        match self.take(beside) {
            Err(cause) if is_forbidden(&cause) && table.is_dir() => self.take(inside),
            taken => taken,
        }
    }

    fn take(&mut self, path: PathBuf) -> io::Result<()> {
        let held = self.paths.last().filter(|_| cfg!(unix) && self.files.len() >= MOST_OPEN);
        if held.is_none_or(|held| fs::hard_link(held, &path).is_err()) {
            self.files.push(lock(&path)?);
        }
        HELD.with_borrow_mut(|held| held.insert(path.clone()));
        self.paths.push(path);
        Ok(())
    }
}

impl Drop for TableLocks {
    fn drop(&mut self) {
        // On Windows a file that any run has open cannot be removed, which tells waiters apart.
        if cfg!(windows) {
            self.files.clear();
        }
        for path in &self.paths {
            let _ = fs::remove_file(path);
            HELD.with_borrow_mut(|held| held.remove(path));
        }
    }
}

pub(crate) fn is_forbidden(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn is_held_here(path: &Path) -> bool {
    HELD.with_borrow(|held| held.contains(path))
}

/// Whether another run is committing to `table`, or was killed while it did.
pub(super) fn is_locked_by_another(table: &Path) -> bool {
    hidden(table, PREFIX).iter().any(|path| !is_held_here(path) && path.exists())
}

/// Windows locks only a file that is open to read or to write, and NFS only one open to write.
fn open(path: &Path, writes: bool, is_new: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(windows)]
    {
        const SHARE_READ_AND_WRITE: u32 = 0x1 | 0x2;
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, SHARE_READ_AND_WRITE);
    }
    options.read(true).write(writes).create_new(is_new).open(path)
}

fn lock(path: &Path) -> io::Result<File> {
    let mut polls = 0;
    loop {
        let (file, is_ours) = match open(path, true, true) {
            Ok(file) => (file, true),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                // Another user's file can be locked, but not written.
                match open(path, true, false).or_else(|_| open(path, false, false)) {
                    Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                        continue;
                    }
                    opened => (opened?, false),
                }
            }
            Err(cause) => return Err(cause),
        };
        match file.lock() {
            Ok(()) => {}
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            // Where the system has no locks, having made the file is the lock.
            Err(_) if is_ours => return Ok(file),
            Err(cause) if polls == POLLS_WITHOUT_LOCKS => {
                return Err(io::Error::other(format!(
                    "another run has held {} for a minute, and the file system cannot say whether \
                     it is alive ({cause}); delete that file if it is not",
                    path.display()
                )));
            }
            Err(_) => {
                polls += 1;
                std::thread::sleep(POLL);
                continue;
            }
        }
        // The run that we waited for has removed its file, and a third may have made another.
        let locked = identity(&file.metadata()?);
        let is_current = fs::metadata(path).is_ok_and(|current| identity(&current) == locked);
        // A killed run's file may be linked to its other locks, which are not ours to hold.
        if is_current && (is_ours || fs::remove_file(path).is_err()) {
            return Ok(file);
        }
    }
}
