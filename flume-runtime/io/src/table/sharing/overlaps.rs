//! Tells a run that reads and writes a table which commits came while it ran.
//!
//! The run keeps a locked file in a hidden folder beside the table. Each commit, under the table's
//! lock, adds a line to every such file before it changes anything.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths::hidden;
use crate::sink::names::unique;
use crate::table::scope::WriteScope;

const PREFIX: &str = ".flume-runs";
const LOCK: &str = "lock";

#[derive(Serialize, Deserialize)]
pub(crate) struct Commit {
    /// Whether its job read the table too.
    pub(crate) has_read: bool,
    pub(crate) writes: Vec<WriteScope>,
}

pub(crate) struct Registration {
    path: PathBuf,
    /// Held while the run is alive. It is a file of its own, since Windows lets nobody else write
    /// to one that is locked.
    lock: Option<File>,
}

impl Registration {
    /// The caller holds the table's lock.
    pub(crate) fn new(table: &Path) -> io::Result<Self> {
        let [folder, _] = hidden(table, PREFIX);
        let mut new = Self { path: folder.join(format!("{:016x}", unique())), lock: None };
        // A run that ends removes the folder if it is empty.
        let file = loop {
            if fs::create_dir(&folder).is_ok() {
                share_as(table, &folder, 0o777);
            }
            match File::create_new(&new.path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound && can_be_made(&folder) => {}
                created => break created?,
            }
        };
        drop(file);
        share_as(table, &new.path, 0o666);
        // Where locks do not work, nobody takes the run for dead either.
        let _ = new.lock.insert(File::create_new(new.path.with_extension(LOCK))?).try_lock();
        Ok(new)
    }

    /// The commits since it was made, unless one of them could not be noted.
    pub(crate) fn commits(&self) -> Option<Vec<Commit>> {
        let text = fs::read_to_string(&self.path).ok()?;
        text.lines().map(|line| serde_json::from_str(line).ok()).collect()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.lock = None;
        remove(&self.path);
    }
}

fn can_be_made(folder: &Path) -> bool {
    fs::create_dir(folder).is_ok() || folder.is_dir()
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path.with_extension(LOCK));
    let _ = fs::remove_file(path);
    let _ = path.parent().map(fs::remove_dir);
}

/// Opens `path` to whoever may use the table, since their commits have to write to it.
#[cfg_attr(not(unix), allow(unused_variables))]
fn share_as(table: &Path, path: &Path, mask: u32) {
    #[cfg(unix)]
    if let Ok(model) = fs::metadata(table) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
        let others = if chown(path, None, Some(model.gid())).is_ok() { 0o077 } else { 0o007 };
        let mode = (0o700 | model.mode() & others) & mask;
        let _ = fs::set_permissions(path, PermissionsExt::from_mode(mode));
    }
}

/// Notes a commit for each live run but `own`. The caller holds the table's lock.
pub(crate) fn announce(
    table: &Path,
    own: Option<&Registration>,
    commit: impl FnOnce() -> Commit,
) -> io::Result<()> {
    let [folder, _] = hidden(table, PREFIX);
    let Ok(entries) = fs::read_dir(&folder) else { return Ok(()) };
    // A line that cannot be read stands for any commit.
    let line = serde_json::to_string(&commit()).unwrap_or_else(|_| "?".to_owned()) + "\n";
    for path in entries.flatten().map(|entry| entry.path()) {
        if path.extension().is_some() || own.is_some_and(|own| own.path == path) {
            continue;
        }
        let is_dead = match File::open(path.with_extension(LOCK)) {
            Ok(lock) => lock.try_lock_shared().is_ok(),
            Err(cause) => cause.kind() == ErrorKind::NotFound,
        };
        let add = |mut file: File| file.write_all(line.as_bytes());
        if is_dead {
            remove(&path);
        } else if let Err(cause) = File::options().append(true).open(&path).and_then(add) {
            // So does a file that is gone.
            remove(&path);
            if path.exists() {
                return Err(cause);
            }
        }
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}
