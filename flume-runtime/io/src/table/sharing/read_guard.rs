//! Lets a run look at tables between commits, with no need to write anything.
//!
//! A reader holds a shared lock on the table's directory, which a commit locks for itself. That
//! alone is not relied on: other programs lock directories too, and a network file system does not
//! pass such locks on. So the reader also learns whether a commit may have come, and looks again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use flume_core::{Error, ErrorKind, Result};

use super::journal;
use super::table_lock::{MOST_OPEN, POLL, is_locked_by_another};
use crate::store::disk::files::identity;

/// How many polls a reader waits for a commit, and a commit for readers.
const POLLS: u32 = 10_000;

/// Two changes this close together may get the same time.
const CLOCK_STEP: Duration = Duration::from_millis(20);
const COARSE_CLOCK_STEP: Duration = Duration::from_secs(2);

/// Changes with each commit to a table, since that makes a lock file beside it or in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CommitStamp([Option<SystemTime>; 2]);

impl CommitStamp {
    /// There is none during a commit, or so soon after a change that the next might not show.
    pub(crate) fn of(table: &Path) -> Option<Self> {
        let modified = |path: Option<&Path>| fs::metadata(path?).ok()?.modified().ok();
        let times = [table.parent(), Some(table)].map(modified);
        let is_past = |time: &SystemTime| {
            let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let step = if since_1970.subsec_nanos() == 0 { COARSE_CLOCK_STEP } else { CLOCK_STEP };
            time.elapsed().is_ok_and(|age| age > step)
        };
        (times.iter().flatten().all(is_past) && !is_locked_by_another(table)).then_some(Self(times))
    }
}

pub(crate) struct ReadGuard {
    pub(crate) stamps: BTreeMap<PathBuf, Option<CommitStamp>>,
    directories: Vec<(PathBuf, File)>,
}

impl ReadGuard {
    pub(crate) fn take(tables: &BTreeSet<PathBuf>) -> Result<Self> {
        let mut polls = 0;
        'again: loop {
            // No lock is held while this waits, so a commit never waits for it in turn.
            tables.iter().try_for_each(|table| finish_commit(table))?;
            let mut directories = Vec::new();
            for table in tables.iter().take(MOST_OPEN) {
                let Some(directory) = open_directory(table) else { continue };
                match directory.try_lock_shared() {
                    Ok(()) => directories.push((table.clone(), directory)),
                    Err(TryLockError::WouldBlock)
                        if polls < POLLS && is_locked_by_another(table) =>
                    {
                        drop(directories);
                        polls += 1;
                        sleep(POLL);
                        continue 'again;
                    }
                    Err(_) => {}
                }
            }
            let stamps =
                tables.iter().map(|table| (table.clone(), CommitStamp::of(table))).collect();
            if !tables.iter().any(|table| journal::is_unfinished(table)) {
                return Ok(Self { stamps, directories });
            }
        }
    }

    /// Whether surely nothing has been committed since it was taken.
    pub(crate) fn is_undisturbed(&self) -> bool {
        self.stamps.iter().all(|(table, stamp)| stamp.is_some() && *stamp == CommitStamp::of(table))
    }

    /// Waits for what is half done in its tables or in `others`. It keeps its locks if it can.
    pub(crate) fn renew(self, others: &BTreeSet<PathBuf>) -> Result<Self> {
        let tables: BTreeSet<_> = self.stamps.keys().cloned().collect();
        let is_locked = |(table, directory): &(PathBuf, File)| is_at(directory, table);
        let directories = tables.iter().filter(|table| table.is_dir()).count();
        if self.directories.iter().filter(|held| is_locked(held)).count() == directories
            && !tables.iter().chain(others).any(|table| journal::is_unfinished(table))
        {
            return Ok(self);
        }
        drop(self);
        others.iter().try_for_each(|table| finish_commit(table))?;
        Self::take(&tables)
    }
}

fn finish_commit(table: &Path) -> Result<()> {
    journal::finish(table).map_err(|cause| {
        Error::new(ErrorKind::Conflict, format_args!("cannot read {}: {cause}", table.display()))
    })
}

/// Opening a pipe would wait for its writer.
fn open_directory(table: &Path) -> Option<File> {
    table.is_dir().then(|| File::open(table).ok())?
}

fn is_at(directory: &File, path: &Path) -> bool {
    let [open, named] = [directory.metadata(), fs::metadata(path)];
    open.is_ok_and(|open| named.is_ok_and(|named| identity(&open) == identity(&named)))
}

/// Keeps readers out of `tables`, whose locks the caller holds, until the result is dropped. This
/// also keeps out a run that has to put its lock file elsewhere.
pub(crate) fn exclude_readers<'t>(tables: impl IntoIterator<Item = &'t Path>) -> Vec<File> {
    tables.into_iter().filter_map(lock_directory).take(MOST_OPEN).collect()
}

fn lock_directory(table: &Path) -> Option<File> {
    let mut polls = 0;
    while polls < POLLS {
        let directory = open_directory(table)?;
        match directory.try_lock() {
            Ok(()) if is_at(&directory, table) => return Some(directory),
            Ok(()) => continue,
            Err(TryLockError::Error(_)) => return None,
            Err(TryLockError::WouldBlock) if directory.try_lock_shared().is_ok() => polls += 1,
            // Some other program's lock is not waited for, since that may be running this job.
            Err(TryLockError::WouldBlock) if !is_locked_by_another(table) => return None,
            Err(TryLockError::WouldBlock) => polls += 1,
        }
        drop(directory);
        sleep(POLL);
    }
    None
}
