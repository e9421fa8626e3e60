//! Who may read an output. New data is never open to anyone whom the old data was closed to.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use crate::store::disk::files::{DEFAULT_ACCESS_LIST, OWN_ACCESS_LIST};
use crate::store::disk::system::copy_access_list;

const SET_GROUP: u32 = 0o2000;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// How many of a folder's entries are looked at to learn who may read them.
const MOST_NEIGHBORS: usize = 64;

/// Has what is created in `work` get the group and the access list that it would get in `place`.
pub(super) fn create_as_in(place: &Path, work: &Path) -> io::Result<()> {
    let Some(old) = fs::metadata(place).ok().filter(Metadata::is_dir) else { return Ok(()) };
    // Where either cannot be had, `inherit` closes the files to their group.
    let _ = copy_access_list(place, work, DEFAULT_ACCESS_LIST);
    if old.mode() & SET_GROUP != 0 && chown(work, None, Some(old.gid())).is_ok() {
        set_mode(work, fs::metadata(work)?.mode() | SET_GROUP)?;
    }
    Ok(())
}

/// Lets a cluster's workers, which may run as another user, into the `work` folder of a staging
/// folder. That is only for those who may write both there and to the output at `place`.
pub(super) fn admit_workers(work: &Path, place: &Path) -> io::Result<()> {
    let (usual, old) = (fs::metadata(work)?, fs::metadata(place).ok());
    let may_write = |found: &Metadata, class: u32| found.mode() & class & 0o666 == class & 0o666;
    let is_admitted = |&class: &u32| {
        let may_write_old = |old: &Metadata| {
            may_write(old, OTHERS) || may_write(old, class) && old.gid() == usual.gid()
        };
        may_write(&usual, class) && old.as_ref().is_none_or(may_write_old)
    };
    let admitted: u32 = [GROUP, OTHERS].into_iter().filter(is_admitted).sum();
    // A file system without modes has one for all, so it hides nothing and there is nothing to do.
    let _ = set_mode(work, usual.mode() & (!(GROUP | OTHERS) | admitted));
    let staging = work.parent().expect("it is in a staging folder");
    set_mode(staging, fs::metadata(staging)?.mode() | admitted & 0o111)
}

/// Gives the file or tree `new` the permissions of the one at `old`, which it replaces or joins.
/// What has no namesake there is no more open than the most open of its neighbors.
pub(super) fn inherit(old: &Path, new: &Path) -> io::Result<()> {
    OldEntry::at(old.to_owned()).map_or(Ok(()), |old| old.pass_on(new))
}

/// An old file or folder.
struct OldEntry {
    path: PathBuf,
    metadata: Metadata,
}

impl OldEntry {
    fn at(path: PathBuf) -> Option<Self> {
        fs::metadata(&path).ok().map(|metadata| Self { path, metadata })
    }

    fn is_public(&self) -> bool {
        self.metadata.mode() & 0o004 != 0
    }

    /// The data file or partition in this folder that the most people may read.
    fn most_open_entry(&self) -> Option<Self> {
        let entries = fs::read_dir(&self.path).ok()?.flatten();
        let data = entries.filter(|entry| {
            let name = entry.file_name().into_encoded_bytes();
            name.contains(&b'=') || !matches!(name[0], b'.' | b'_')
        });
        let mut most_open: Option<Self> = None;
        for entry in data.take(MOST_NEIGHBORS).filter_map(|entry| Self::at(entry.path())) {
            if entry.is_public() {
                return Some(entry);
            }
            if most_open.as_ref().is_none_or(|most| most.metadata.mode() & 0o040 == 0) {
                most_open = Some(entry);
            }
        }
        most_open
    }

    /// For `new`, which takes this one's place.
    fn pass_on(&self, new: &Path) -> io::Result<()> {
        if self.metadata.is_dir() {
            let neighbor = self.most_open_entry();
            for entry in fs::read_dir(new)? {
                let entry = entry?;
                let is_folder = entry.file_type()?.is_dir();
                let namesake = Self::at(self.path.join(entry.file_name()));
                match (namesake.filter(|old| old.metadata.is_dir() == is_folder), &neighbor) {
                    (Some(old), _) => old.pass_on(&entry.path())?,
                    (None, Some(neighbor)) => neighbor.limit(&entry.path())?,
                    (None, None) => {}
                }
            }
            let _ = copy_access_list(&self.path, new, DEFAULT_ACCESS_LIST);
        }
        let kept = if self.metadata.is_dir() { 0o7777 } else { 0o777 };
        self.share_alike(new, self.metadata.mode() & kept)?;
        // Only root may give a file away. Anyone else has written the data, and so may read it.
        if fs::metadata(new)?.uid() != self.metadata.uid() {
            let _ = chown(new, Some(self.metadata.uid()), None);
        }
        Ok(())
    }

    /// For `new`, which comes to lie beside this one.
    fn limit(&self, new: &Path) -> io::Result<()> {
        let usual = fs::metadata(new)?;
        if self.metadata.is_dir()
            && let Some(inner) = self.most_open_entry()
        {
            match usual.is_dir() {
                true => fs::read_dir(new)?.try_for_each(|entry| inner.limit(&entry?.path()))?,
                false if self.is_public() => return inner.limit(new),
                false => {}
            }
        }
        if self.is_public() {
            return Ok(());
        }
        // Whoever may read a file may also enter a folder that stands for it.
        let allowed = self.metadata.mode() | (self.metadata.mode() & 0o044) >> 2;
        self.share_alike(new, usual.mode() & (0o7700 | allowed))
    }

    /// Sets the mode of `new`, whose group bits are meant for this one's group and access list.
    fn share_alike(&self, new: &Path, mut mode: u32) -> io::Result<()> {
        let group = self.metadata.gid();
        let has_group = fs::metadata(new)?.gid() == group || chown(new, None, Some(group)).is_ok();
        if !has_group || copy_access_list(&self.path, new, OWN_ACCESS_LIST).is_err() {
            mode &= !GROUP | (mode & OTHERS) << 3;
        }
        set_mode(new, mode)
    }
}

/// Not every file system has modes, so failing matters only if it leaves `path` more readable.
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o7777)).or_else(|cause| {
        if fs::metadata(path)?.mode() & !mode & 0o044 == 0 { Ok(()) } else { Err(cause) }
    })
}
