//! Hidden folders beside the outputs, so that publishing is a rename within one file system.
//!
//! A run holds a lock in each of its folders. The system releases it however the run ends, which
//! is how a later run tells leftovers from the files of a live run. The leftovers also say what a
//! killed run had half done, and the later run undoes that.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::disk::make_private;
use super::names::{parse_part_name, parse_run, unique};

const PREFIX: &str = ".flume-staging-";
const LOCK: &str = "lock";

/// Starts the names of folders that hold what had to make way for something new.
const ASIDE: &str = "aside";

/// Starts the names of files that each name a table to which only some parts have been added.
const APPENDING: &str = "appending-";

/// One run's staging folders. Dropping it removes them.
#[derive(Default)]
pub(super) struct Stagings {
    by_parent: BTreeMap<PathBuf, (Staging, File)>,
    /// Directories made on the way to an output, outermost first.
    created: Vec<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Staging {
    pub(super) folder: PathBuf,
    /// The number in the folder's name, which is also in the names of appended parts.
    pub(super) run: u64,
}

impl Stagings {
    /// The staging folder in `parent`, which is created if it is missing.
    pub(super) fn within(&mut self, parent: &Path) -> io::Result<Staging> {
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
    pub(super) fn private_within(&mut self, parent: &Path) -> io::Result<PathBuf> {
        let Staging { folder, .. } = self.within(parent)?;
        make_private(&folder).map(|()| folder)
    }

    /// The directories that must be synced for a new entry in `parent` to last.
    pub(super) fn changed_by_entry_in(&self, parent: &Path) -> Vec<PathBuf> {
        let new = parent.ancestors().take_while(|path| self.created.iter().any(|new| new == path));
        parent.ancestors().take(new.count() + 1).map(Path::to_owned).collect()
    }
}

impl Drop for Stagings {
    fn drop(&mut self) {
        for (staging, _lock) in std::mem::take(&mut self.by_parent).into_values() {
            staging.discard();
        }
        // This fails, as it should, for a directory that now holds an output.
        self.created.iter().rev().for_each(|directory| drop(fs::remove_dir(directory)));
    }
}

impl Staging {
    pub(super) fn parent(&self) -> &Path {
        self.folder.parent().expect("it was made in one")
    }

    fn relative<'p>(&self, place: &'p Path) -> &'p Path {
        place.strip_prefix(self.parent()).expect("outputs are staged beside or above their places")
    }

    /// Where to keep what is at `place`, so that it comes back if its successor never arrives.
    pub(super) fn aside(&self, place: &Path) -> PathBuf {
        let path = self.relative(place);
        let folder = match path.components().count() {
            1 => ASIDE.to_owned(),
            depth => format!("{ASIDE}{depth}"),
        };
        self.folder.join(folder).join(path)
    }

    /// Writes a note, and gives its path. Until it is removed, discarding this folder takes the
    /// run's parts out of `table` again.
    pub(super) fn note_append(&self, table: &Path) -> io::Result<PathBuf> {
        let note = self.folder.join(format!("{APPENDING}{:016x}", unique()));
        fs::write(&note, self.relative(table).to_string_lossy().as_bytes()).map(|()| note)
    }

    /// Undoes what is half done, and then removes the folder.
    fn discard(&self) {
        for entry in entries(&self.folder) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let undone = if let Some(depth) = name.strip_prefix(ASIDE) {
                put_back(&entry.path(), self.parent(), depth.parse().unwrap_or(1))
            } else if name.starts_with(APPENDING) {
                self.take_back(&entry.path())
            } else {
                Ok(())
            };
            if undone.is_err() {
                return;
            }
        }
        if fs::remove_dir_all(&self.folder).is_err() {
            make_removable(&self.folder);
            let _ = fs::remove_dir_all(&self.folder);
        }
    }

    fn take_back(&self, note: &Path) -> io::Result<()> {
        let table = PathBuf::from(fs::read_to_string(note)?);
        if table.components().all(|step| matches!(step, Component::Normal(_))) {
            remove_parts(&self.parent().join(table), self.run)?;
        }
        Ok(())
    }
}

fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn claim(parent: &Path) -> io::Result<(Staging, File)> {
    // Another run may sweep the folder in the moment before it is locked.
    loop {
        let run = unique();
        let staging = Staging { folder: parent.join(format!("{PREFIX}{run:016x}")), run };
        fs::create_dir(&staging.folder)?;
        let path = staging.folder.join(LOCK);
        let lock = match File::create_new(&path) {
            Ok(lock) => lock,
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                continue;
            }
            Err(cause) => {
                staging.discard();
                return Err(cause);
            }
        };
        // Where locks do not work, no sweeper gets one either.
        if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && path.exists() {
            return Ok((staging, lock));
        }
    }
}

/// Removes what killed runs left in `parent`. What cannot be removed is in nobody's way.
pub(super) fn sweep(parent: &Path) {
    for entry in entries(parent).filter(is_folder) {
        let (name, folder) = (entry.file_name(), entry.path());
        if let Some(run) = name.to_str().and_then(|name| parse_run(name.strip_prefix(PREFIX)?))
            && let Ok(lock) = File::options().append(true).create(true).open(folder.join(LOCK))
            && lock.try_lock().is_ok()
        {
            Staging { folder, run }.discard();
        }
    }
}

/// Moves what is `depth` levels below `aside` to its path below `home`, if nothing is there.
fn put_back(aside: &Path, home: &Path, depth: usize) -> io::Result<()> {
    entries(aside).try_for_each(|old| {
        let place = home.join(old.file_name());
        match (depth, place.exists()) {
            (2.., true) => put_back(&old.path(), &place, depth - 1),
            (1, false) => fs::rename(old.path(), place),
            _ => Ok(()),
        }
    })
}

/// Also removes the folders that this empties. Says whether it found any part of `run`.
fn remove_parts(directory: &Path, run: u64) -> io::Result<bool> {
    let mut found = false;
    for entry in entries(directory) {
        let part = entry.file_name().to_str().and_then(parse_part_name);
        if part.is_some_and(|(_, of)| of == Some(run)) {
            fs::remove_file(entry.path())?;
            found = true;
        } else if entry.path().is_dir() && remove_parts(&entry.path(), run)? {
            let _ = fs::remove_dir(entry.path());
            found = true;
        }
    }
    Ok(found)
}

/// An old output may hold folders that are read-only.
fn make_removable(directory: &Path) {
    let _ = make_private(directory);
    entries(directory).filter(is_folder).for_each(|entry| make_removable(&entry.path()));
}
