//! Makes several renames in a table count as one, even if the run is killed between them.
//!
//! What goes in and what comes out wait in a private folder, beside a list of the steps. While the
//! list's name ends in `.undo`, whoever gets the table's lock takes the steps back.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths::{LONG_NAME, hidden};
use super::table_lock::{TableLocks, is_forbidden};
use crate::sink::names::unique;
use crate::store::disk::files::{identity, is_mount_point, private_folder, sync_all};
use crate::store::disk::system::exchange;

const PREFIX: &str = ".flume-journal";
const UNDO: &str = "undo";

/// Puts a file or a folder at `place`, or else only removes what is there.
pub(crate) struct Change {
    pub(crate) new: Option<PathBuf>,
    pub(crate) place: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Rename {
    /// The place, within the table.
    path: PathBuf,
    is_removal: bool,
    /// The new one's inode, if it is exchanged for the old. Nothing else tells the two apart.
    inode: Option<u64>,
}

pub(crate) struct Journal {
    table: PathBuf,
    folder: PathBuf,
    steps: Vec<Rename>,
}

impl Journal {
    /// The caller holds the lock of `table`, in which all changes must lie.
    pub(crate) fn create(table: &Path) -> io::Result<Self> {
        let name = format!("{:016x}", unique());
        let create = |home: PathBuf| {
            let journal =
                Self { table: table.to_owned(), folder: home.join(&name), steps: Vec::new() };
            fs::create_dir_all(home)?;
            private_folder().create(&journal.folder).map(|()| journal)
        };
        let [beside, inside] = hidden(table, PREFIX);
        if is_mount_point(table) {
            return create(inside);
        }
        create(beside)
            .or_else(|cause| if is_forbidden(&cause) { create(inside) } else { Err(cause) })
    }

    /// Makes the changes, each by a call of `put` with the new path and its place.
    pub(crate) fn apply(
        &mut self,
        changes: &[Change],
        can_exchange: bool,
        put: impl Fn(PathBuf, PathBuf) -> io::Result<()>,
    ) -> io::Result<()> {
        for (index, Change { new, place }) in changes.iter().enumerate() {
            let mut inode = None;
            if let Some(new) = new {
                inode = Some(identity(&fs::metadata(new)?).1).filter(|_| can_exchange);
                fs::rename(new, self.new_and_old(index).0)?;
            }
            let path = place.strip_prefix(&self.table).expect("it is in the table").to_owned();
            self.steps.push(Rename { path, is_removal: new.is_none(), inode });
        }
        let (idle, active) = self.idle_and_active_list();
        fs::write(&idle, serde_json::to_vec(&self.steps)?)?;
        sync_all([&idle, &self.folder])?;
        fs::rename(&idle, &active)?;
        sync_all(self.folder.ancestors().skip(1).take(2))?;
        for (index, change) in changes.iter().enumerate() {
            let (new, old) = self.new_and_old(index);
            if (change.new.is_none() || !can_exchange) && exists(&change.place) {
                fs::rename(&change.place, old)?;
            }
            if change.new.is_some() {
                put(new, change.place.clone())?;
            }
        }
        self.sync_places()?;
        fs::rename(active, idle)?;
        sync_all(self.folder.parent())
    }

    /// Takes back the steps that were made. It may itself be cut short and called again.
    pub(crate) fn undo(&self) -> io::Result<()> {
        let (idle, active) = self.idle_and_active_list();
        if !exists(&active) {
            if !exists(&idle) {
                return Ok(());
            }
            fs::rename(&idle, &active)?;
        }
        for (index, step) in self.steps.iter().enumerate().rev() {
            let ((new, old), place) = (self.new_and_old(index), self.place_of(step));
            let in_place = fs::symlink_metadata(&place).ok().map(|found| identity(&found).1);
            if !step.is_removal && in_place.is_some() && !exists(&new) {
                fs::rename(&place, &new)?;
            } else if step.inode.is_some() && step.inode == in_place {
                exchange(&new, &place)?;
            }
            if exists(&old) {
                fs::rename(old, place)?;
            }
        }
        self.sync_places()?;
        fs::remove_file(active)
    }

    fn place_of(&self, step: &Rename) -> PathBuf {
        self.table.components().chain(step.path.components()).collect()
    }

    fn sync_places(&self) -> io::Result<()> {
        let parent = |step| Some(self.place_of(step).parent()?.to_owned());
        let parents: std::collections::BTreeSet<_> = self.steps.iter().filter_map(parent).collect();
        sync_all(parents.into_iter().filter(|parent| parent.exists()))
    }

    fn new_and_old(&self, index: usize) -> (PathBuf, PathBuf) {
        (self.folder.join(format!("new-{index}")), self.folder.join(format!("old-{index}")))
    }

    /// Any reader can see the second.
    fn idle_and_active_list(&self) -> (PathBuf, PathBuf) {
        (self.folder.join("steps"), self.folder.with_extension(UNDO))
    }

    fn load(table: &Path, list: &Path) -> io::Result<Self> {
        let steps: Vec<Rename> = serde_json::from_slice(&fs::read(list)?)?;
        let stays_inside =
            |step: &Rename| step.path.components().all(|name| matches!(name, Component::Normal(_)));
        if !steps.iter().all(stays_inside) || may_be_planted(table, list) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(Self { table: table.to_owned(), folder: list.with_extension(""), steps })
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !exists(&self.idle_and_active_list().1) {
            let _ = fs::remove_dir_all(&self.folder);
            let _ = self.folder.parent().map(fs::remove_dir);
        }
    }
}

fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// In a directory such as `/tmp`, anyone can put a list beside a table that is not theirs.
#[cfg(unix)]
fn may_be_planted(table: &Path, list: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let owner = |path: &Path| fs::symlink_metadata(path).ok().map(|found| found.uid());
    let home = list.ancestors().nth(2).and_then(|home| fs::metadata(home).ok());
    home.is_some_and(|home| home.mode() & 0o1000 != 0)
        && owner(table).is_some_and(|own| Some(own) != owner(list))
}

#[cfg(not(unix))]
fn may_be_planted(_: &Path, _: &Path) -> bool {
    false
}

fn active_lists(table: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = hidden(table, PREFIX).into_iter().flat_map(fs::read_dir).flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == UNDO))
}

pub(super) fn is_unfinished(table: &Path) -> bool {
    active_lists(table).next().is_some()
}

/// Undoes what killed runs left half done. The caller holds the table's lock.
pub(crate) fn recover(table: &Path) -> io::Result<()> {
    for list in active_lists(table).collect::<Vec<_>>() {
        Journal::load(table, &list).and_then(|journal| journal.undo()).map_err(|cause| {
            io::Error::other(format!(
                "a run was killed while it committed, and {} cannot be undone ({cause}); have that \
                 run's user read or write the table",
                list.display()
            ))
        })?;
    }
    Ok(())
}

/// Removes the journals of killed runs that need no undoing. The caller holds the table's lock.
pub(crate) fn remove_finished(table: &Path) {
    hidden(table, PREFIX).iter().for_each(|home| drop(fs::remove_dir_all(home)));
}

/// Waits for a commit that is half done, or undoes it if its run was killed.
pub(super) fn finish(table: &Path) -> io::Result<()> {
    if !is_unfinished(table) {
        return Ok(());
    }
    let mut locks = TableLocks::default();
    match locks.wait_for(table) {
        // Without the lock, a live run cannot be told from a killed one.
        Err(cause) if is_unfinished(table) => Err(io::Error::other(format!(
            "a commit to it is half done, and its lock cannot be taken ({cause}); have a user who \
             may write it run any job on it"
        ))),
        Err(_) => Ok(()),
        Ok(()) => recover(table),
    }
}

/// Does so for each table in `parent`, since other tools do not know of journals.
pub(crate) fn finish_all_in(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let table = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_prefix('-'));
        if let Some(table) = table.filter(|name| name.len() < LONG_NAME && !name.starts_with('.')) {
            let _ = finish(&parent.join(table));
        }
    }
}
