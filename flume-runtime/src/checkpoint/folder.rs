//! One job's own folder within the checkpoint directory.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::recipe::NotReusable;
use crate::{Error, ErrorKind, Result};

const SUFFIX: &str = ".flume-checkpoint";
/// Ends the name of a checkpoint that is still being written.
pub(super) const PARTIAL_SUFFIX: &str = ".flume-partial";

pub(super) struct Folder {
    path: PathBuf,
    /// Held for the whole run.
    lock: File,
    claimed: HashSet<String>,
}

impl Folder {
    pub(super) fn open(root: &Path, name: &str, job: &str) -> Result<Result<Self, NotReusable>> {
        let name: String =
            name.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(40).collect();
        let path = root.join(format!("{name}-{:016x}", xxh3_64(job.as_bytes())));
        let open = || {
            fs::create_dir_all(&path)?;
            // Windows cannot lock a file that is open only for appending.
            File::options().write(true).create(true).truncate(false).open(path.join("lock"))
        };
        let lock = open().map_err(|cause| {
            let setting = "FLUME_CHECKPOINT_DIR (`Options::checkpoint_dir`)";
            let message = format!("{setting}: cannot write in {}: {cause}", root.display());
            Error::new(ErrorKind::Config, message)
        })?;
        Ok(match lock.try_lock() {
            Ok(()) => {
                let folder = Self { path, lock, claimed: HashSet::new() };
                folder.remove(|name| name.ends_with(PARTIAL_SUFFIX));
                Ok(folder)
            }
            Err(TryLockError::WouldBlock) => Err("another run is using its checkpoints".to_owned()),
            Err(cause) => Err(format!("its checkpoints cannot be locked: {cause}")),
        })
    }

    /// The file for one output of one round of a stage.
    pub(super) fn claim(&mut self, stage: u32, output: usize, round: u64) -> PathBuf {
        let name = format!("{stage}-{output}-{round}{SUFFIX}");
        let path = self.path.join(&name);
        self.claimed.insert(name);
        path
    }

    /// Whether this run has come to any dataset yet.
    pub(super) fn is_in_use(&self) -> bool {
        !self.claimed.is_empty()
    }

    /// Removes the checkpoints that this run has not claimed.
    pub(super) fn sweep(&self) {
        let is_numbers = |stem: &str| stem.split('-').all(|part| part.parse::<u64>().is_ok());
        self.remove(|name| {
            name.strip_suffix(SUFFIX).is_some_and(is_numbers) && !self.claimed.contains(name)
        });
    }

    /// A file that will not go only takes up space.
    fn remove(&self, is_unwanted: impl Fn(&str) -> bool) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(&is_unwanted) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while a child process is between its fork and its exec.
        let _ = self.lock.unlock();
    }
}
