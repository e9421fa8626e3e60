//! One job's own folder within the checkpoint directory, and which of its files a run needs.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::path::Path;

use flume_io::checkpoint::{Folder, NotReusable, PARTIAL_SUFFIX, PARTS_SUFFIX, SUFFIX};
use flume_io::store::location::{Location, child, is_web, shown};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, ErrorKind, Result};

pub(super) struct JobFolder {
    pub(super) files: Folder,
    /// Held for the whole run. Runs that share a folder on a store may only delete each other's work.
    lock: Option<File>,
    /// The names of our files, as the run found them.
    found: BTreeSet<String>,
    /// The stems of those that it has a place for.
    claimed: HashSet<String>,
}

/// The stem of one of our files, which starts with the number of a stage.
fn stem_of(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(SUFFIX).or_else(|| name.strip_suffix(PARTS_SUFFIX))?;
    stem.split_once('-')?.0.parse::<u32>().ok().map(|_| stem)
}

impl JobFolder {
    pub(super) fn open(root: &Path, name: &str, job: &str) -> Result<Result<Self, NotReusable>> {
        let refuse = |cause: &dyn std::fmt::Display| {
            let setting = "FLUME_CHECKPOINT_DIR (`Options::checkpoint_dir`)";
            let message = format!("{setting}: cannot write in {}: {cause}", shown(root).display());
            Error::new(ErrorKind::Config, message)
        };
        let name: String =
            name.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(40).collect();
        let name = format!("{name}-{:016x}", xxh3_64(job.as_bytes()));
        let (path, lock) = match Location::of(root).map_err(|reason| refuse(&reason))? {
            _ if is_web(root) => return Err(refuse(&"a web server is only read")),
            Location::Remote { .. } => (child(root, &name), None),
            _ => {
                let path = std::path::absolute(root.join(name)).map_err(|cause| refuse(&cause))?;
                let lock = match lock_file(&path) {
                    Err(cause) if matches!(cause.kind(), StorageFull | QuotaExceeded) => {
                        return Ok(Err(format!("its checkpoints have no room: {cause}")));
                    }
                    opened => opened.map_err(|cause| refuse(&cause))?,
                };
                match lock.try_lock() {
                    Ok(()) => (path, Some(lock)),
                    Err(TryLockError::WouldBlock) => {
                        return Ok(Err("another run is using its checkpoints".to_owned()));
                    }
                    Err(cause) => {
                        return Ok(Err(format!("its checkpoints cannot be locked: {cause}")));
                    }
                }
            }
        };
        let files = Folder(path);
        let mut found = BTreeSet::from_iter(files.names().map_err(|cause| refuse(&cause))?);
        files.remove(found.iter().filter(|name| name.ends_with(PARTIAL_SUFFIX)));
        found.retain(|name| stem_of(name).is_some());
        Ok(Ok(Self { files, lock, found, claimed: HashSet::new() }))
    }

    /// The stem for one output of one round of a stage.
    pub(super) fn claim(&mut self, stage: u32, output: usize, round: u64) -> String {
        let stem = format!("{stage}-{output}-{round}");
        self.claimed.insert(stem.clone());
        stem
    }

    fn starting_with<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s String> {
        self.found.range(prefix.to_owned()..).take_while(move |name| name.starts_with(prefix))
    }

    /// Those of the checkpoints that the run found.
    pub(super) fn stems<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s str> {
        self.starting_with(prefix).filter_map(|name| name.strip_suffix(SUFFIX))
    }

    /// Claims the `kept` stems, and removes the others that start with `prefix`.
    pub(super) fn keep_only<'k>(&mut self, prefix: &str, kept: impl Iterator<Item = &'k String>) {
        self.claimed.extend(kept.cloned());
        let unwanted = Vec::from_iter(self.unclaimed(prefix).cloned());
        self.files.remove(unwanted.iter());
        unwanted.iter().for_each(|name| _ = self.found.remove(name));
    }

    fn unclaimed<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s String> {
        let is_claimed = |name| stem_of(name).is_some_and(|stem| self.claimed.contains(stem));
        self.starting_with(prefix).filter(move |name| !is_claimed(name))
    }

    /// Removes the checkpoints that this run found and has not claimed.
    pub(super) fn sweep(&self) {
        self.files.remove(self.unclaimed(""));
    }
}

fn lock_file(folder: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    // Windows cannot lock a file that is open only for appending.
    File::options().write(true).create(true).truncate(false).open(folder.join("lock"))
}

impl Drop for JobFolder {
    fn drop(&mut self) {
        // Closing is not enough while a child process is between its fork and its exec.
        _ = self.lock.as_ref().map(File::unlock);
    }
}
