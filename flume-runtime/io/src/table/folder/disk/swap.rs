//! Puts one file or directory in its place, in a way that can be undone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sink::staging::{IN_LOWER_LAYER, Staging};
use crate::store::disk::files::{copy_access, is_unsupported, private_folder};
use crate::store::disk::mounts::is_mounted;
use crate::store::disk::system::exchange;

/// How far a swap has got, which says how to undo it.
enum Progress {
    Hidden,
    /// There was nothing to replace.
    Created,
    /// The old one is where the new one was staged.
    Exchanged,
    /// The old one is aside, and the new one has not arrived.
    SetAside(PathBuf),
    /// The old one is aside, and the new one is in its place.
    Replaced(PathBuf),
}

pub(super) struct Swap {
    new: PathBuf,
    place: PathBuf,
    progress: Progress,
}

impl Swap {
    pub(super) fn new(new: PathBuf, place: PathBuf) -> Self {
        Self { new, place, progress: Progress::Hidden }
    }

    pub(super) fn apply(&mut self, staging: &Staging) -> io::Result<()> {
        self.try_apply(staging).map_err(|cause| {
            let mut inside = self.place.ancestors().take_while(|path| *path != staging.parent());
            match cause.kind() {
                io::ErrorKind::CrossesDevices | io::ErrorKind::ResourceBusy
                    if let Some(point) = inside.find(|path| is_mounted(path)) =>
                {
                    let point = point.display();
                    io::Error::other(format!("{point} is a mount point; mount the whole table"))
                }
                _ => cause,
            }
        })
    }

    fn try_apply(&mut self, staging: &Staging) -> io::Result<()> {
        if !self.place.exists() {
            return fs::rename(&self.new, &self.place).map(|()| self.progress = Progress::Created);
        }
        match exchange(&self.new, &self.place) {
            Err(cause) if is_unsupported(&cause) => self.in_two_steps(staging.aside(&self.place)),
            Err(_) if staging.cannot_move(&self.place) => {
                self.over_empty(staging.aside(&self.place))
            }
            exchanged => exchanged.map(|()| self.progress = Progress::Exchanged),
        }
    }

    /// For file systems that cannot exchange. A file is still replaced in one step if it can be
    /// linked; a directory is missing for a moment.
    fn in_two_steps(&mut self, aside: PathBuf) -> io::Result<()> {
        make_room(&aside)?;
        if self.new.is_dir() || fs::hard_link(&self.place, &aside).is_err() {
            fs::rename(&self.place, &aside)?;
            self.progress = Progress::SetAside(aside.clone());
        }
        fs::rename(&self.new, &self.place).map(|()| self.progress = Progress::Replaced(aside))
    }

    /// For a directory that cannot be moved, which can still be replaced if it is empty.
    fn over_empty(&mut self, aside: PathBuf) -> io::Result<()> {
        if fs::read_dir(&self.place)?.next().is_some() {
            return Err(io::Error::other(format!("{} {IN_LOWER_LAYER}", self.place.display())));
        }
        make_room(&aside)?;
        private_folder().create(&aside)?;
        // The stand-in is only for a rollback, and stays private if it cannot have the same owner.
        let _ = copy_access(&fs::metadata(&self.place)?, &aside);
        fs::rename(&self.new, &self.place).map(|()| self.progress = Progress::Replaced(aside))
    }

    pub(super) fn undo(&mut self) -> io::Result<()> {
        match std::mem::replace(&mut self.progress, Progress::Hidden) {
            Progress::Hidden => Ok(()),
            Progress::Created => fs::rename(&self.place, &self.new),
            Progress::Exchanged => exchange(&self.new, &self.place),
            Progress::Replaced(aside) if aside.is_dir() => {
                fs::rename(&self.place, &self.new)?;
                fs::rename(aside, &self.place)
            }
            Progress::SetAside(aside) | Progress::Replaced(aside) => fs::rename(aside, &self.place),
        }
    }
}

/// Old data is no longer behind the modes of the folders that it lay in, so these are private.
fn make_room(aside: &Path) -> io::Result<()> {
    aside.parent().map_or(Ok(()), |parent| private_folder().recursive(true).create(parent))
}
