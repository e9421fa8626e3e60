//! Hidden folders beside the outputs, so that publishing is a rename within one file system.
//!
//! Only their owner may enter them. A run has a lease on each of its folders, which is how a
//! later run tells leftovers from the files of a live run. The leftovers also say what a killed run
//! had half done, and the later run undoes that.

mod lease;
#[cfg(unix)]
mod permissions;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use self::lease::{LOCK, Lease, Renewer};
use super::names::{parse_part_name, parse_run, unique};
use crate::store::disk::files::{make_private, private_folder};
use crate::store::disk::mounts::{is_in_lower_layer, lock_scope, mount_inside};

const PREFIX: &str = ".flume-staging-";

/// Why a folder cannot be replaced, after its name.
pub(crate) const IN_LOWER_LAYER: &str = "comes from a lower layer of an overlay file system, such \
    as a container's image, and cannot be swapped; delete it first, or write to a new folder";

/// Starts the names of folders that hold what had to make way for something new.
const ASIDE: &str = "aside";

/// Starts the names of files that each name a table to which only some parts have been added. Only
/// the runs of earlier releases leave these.
const APPENDING: &str = "appending-";

/// One run's staging folders. Dropping it removes them.
#[derive(Default)]
pub struct Stagings {
    by_parent: BTreeMap<PathBuf, (Staging, Lease)>,
    renewer: Option<Renewer>,
    /// Directories made on the way to an output, outermost first.
    created: Vec<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Staging {
    pub(crate) folder: PathBuf,
    /// The number in the folder's name, which is also in the names of appended parts.
    pub(crate) run: u64,
}

impl Stagings {
    /// The staging folder in `parent`, which is created if it is missing.
    pub(crate) fn within(&mut self, parent: &Path) -> io::Result<Staging> {
        if !self.by_parent.contains_key(parent) {
            let missing: Vec<_> = parent.ancestors().take_while(|path| !path.exists()).collect();
            self.created.extend(missing.into_iter().rev().map(Path::to_owned));
            fs::create_dir_all(parent)?;
            sweep(parent);
            let (staging, lease) = claim(parent)?;
            self.renewer.get_or_insert_with(Renewer::start).add(&lease);
            self.by_parent.insert(parent.to_owned(), (staging, lease));
        }
        Ok(self.by_parent[parent].0.clone())
    }

    /// The path of a folder in `parent` that only this user can enter, and that goes with the run.
    pub fn folder_in(&mut self, parent: &Path) -> io::Result<PathBuf> {
        self.within(parent).map(|staging| staging.folder)
    }

    /// The directories that must be synced for a new entry in `parent` to last.
    pub(crate) fn changed_by_entry_in(&self, parent: &Path) -> Vec<PathBuf> {
        let new = parent.ancestors().take_while(|path| self.created.iter().any(|new| new == path));
        parent.ancestors().take(new.count() + 1).map(Path::to_owned).collect()
    }
}

impl Drop for Stagings {
    fn drop(&mut self) {
        for (staging, lease) in std::mem::take(&mut self.by_parent).into_values() {
            staging.discard(lease);
        }
        // This fails, as it should, for a directory that now holds an output.
        self.created.iter().rev().for_each(|directory| drop(fs::remove_dir(directory)));
    }
}

impl Staging {
    pub(crate) fn parent(&self) -> &Path {
        self.folder.parent().expect("it was made in one")
    }

    /// Makes the folder in which the output `id` is written, for `place`.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub(crate) fn work_folder(&self, id: usize, place: &Path) -> io::Result<PathBuf> {
        let work = self.folder.join(id.to_string());
        fs::create_dir(&work)?;
        #[cfg(unix)]
        permissions::create_as_in(place, &work)?;
        Ok(work)
    }

    /// Whether the system would refuse to rename `directory`, though it is no mount point.
    pub(crate) fn cannot_move(&self, directory: &Path) -> bool {
        directory.is_dir() && is_in_lower_layer(directory, &self.folder)
    }

    /// Refuses a directory that could not be swapped whole for a new one.
    pub(crate) fn check_swappable(&self, directory: &Path) -> io::Result<()> {
        if entries(directory).next().is_none() {
            return Ok(());
        }
        refuse_mount_inside(directory)?;
        if self.cannot_move(directory) {
            return Err(io::Error::other(format!("{} {IN_LOWER_LAYER}", directory.display())));
        }
        Ok(())
    }

    fn relative<'p>(&self, place: &'p Path) -> &'p Path {
        place.strip_prefix(self.parent()).expect("outputs are staged beside or above their places")
    }

    /// Where to keep what is at `place`, so that it comes back if its successor never arrives.
    pub(crate) fn aside(&self, place: &Path) -> PathBuf {
        let path = self.relative(place);
        let folder = match path.components().count() {
            1 => ASIDE.to_owned(),
            depth => format!("{ASIDE}{depth}"),
        };
        self.folder.join(folder).join(path)
    }

    /// Undoes what is half done, and then removes the folder.
    fn discard(&self, lease: Lease) {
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
        for entry in entries(&self.folder).filter(|entry| entry.file_name() != LOCK) {
            if !is_folder(&entry) {
                let _ = fs::remove_file(entry.path());
            } else if fs::remove_dir_all(entry.path()).is_err() {
                make_removable(&entry.path());
            }
        }
        // NFS and FUSE keep a deleted file under another name while it is open, and learn that it
        // was closed a moment after the fact.
        drop(lease);
        let is_busy = |cause: io::Error| {
            matches!(cause.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::ResourceBusy)
        };
        for milliseconds in [1, 4, 16, 64, 256, 0] {
            if !fs::remove_dir_all(&self.folder).is_err_and(is_busy) {
                return;
            }
            thread::sleep(Duration::from_millis(milliseconds));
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

/// Refuses to replace a directory in which something is mounted.
pub(crate) fn refuse_mount_inside(directory: &Path) -> io::Result<()> {
    let Some(point) = mount_inside(directory) else { return Ok(()) };
    let reason = format!("{} is a mount point; unmount it, or write elsewhere", point.display());
    Err(io::Error::other(reason))
}

fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// Gives the staged file or tree `new` the permissions of `old`, which it will replace or join.
pub(crate) fn inherit_permissions(old: &Path, new: &Path) -> io::Result<()> {
    #[cfg(unix)]
    permissions::inherit(old, new)?;
    #[cfg(not(unix))]
    let _ = fs::metadata(old).and_then(|old| fs::set_permissions(new, old.permissions()));
    Ok(())
}

/// Opens a work folder to a cluster's workers, as far as the output at `place` is open to them.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn admit_workers(work: &Path, place: &Path) -> io::Result<()> {
    #[cfg(unix)]
    permissions::admit_workers(work, place)?;
    Ok(())
}

/// What follows the run's number in the name of a staging folder in `parent`.
fn scope_suffix(parent: &Path) -> String {
    lock_scope(parent).map(|scope| format!("-{scope:08x}")).unwrap_or_default()
}

fn claim(parent: &Path) -> io::Result<(Staging, Lease)> {
    let scope = scope_suffix(parent);
    // Another run may sweep the folder in the moment before it is locked.
    loop {
        let run = unique();
        let folder = parent.join(format!("{PREFIX}{run:016x}{scope}"));
        private_folder().create(&folder)?;
        let lease = Lease::of_new(&folder).inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
        if let Some(lease) = lease {
            return Ok((Staging { folder, run }, lease));
        }
    }
}

/// Removes what killed runs left in `parent`. What cannot be removed is in nobody's way.
pub(crate) fn sweep(parent: &Path) {
    for entry in entries(parent).filter(is_folder) {
        let (name, folder) = (entry.file_name(), entry.path());
        if let Some(rest) = name.to_str().and_then(|name| name.strip_prefix(PREFIX))
            && let Some((run, scope)) = rest.split_at_checked(16)
            && let Some(run) = parse_run(run).filter(|_| scope.is_empty() || scope.starts_with('-'))
            && let Some(lease) = Lease::of_abandoned(&folder, scope == scope_suffix(parent))
        {
            Staging { folder, run }.discard(lease);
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
