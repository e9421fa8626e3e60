//! Puts one file or directory in its place, in a way that can be undone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sink::disk::{exchange, is_unsupported};
use crate::sink::staging::Staging;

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
    pub(super) new: PathBuf,
    pub(super) place: PathBuf,
    progress: Progress,
}

impl Swap {
    pub(super) fn new(new: PathBuf, place: PathBuf) -> Self {
        Self { new, place, progress: Progress::Hidden }
    }

    pub(super) fn parent(&self) -> &Path {
        self.place.parent().expect("the root directory is never replaced")
    }

    pub(super) fn apply(&mut self, staging: &Staging) -> io::Result<()> {
        if !self.place.exists() {
            return fs::rename(&self.new, &self.place).map(|()| self.progress = Progress::Created);
        }
        match exchange(&self.new, &self.place) {
            Err(cause) if is_unsupported(&cause) => self.in_two_steps(staging.aside(&self.place)),
            exchanged => exchanged.map(|()| self.progress = Progress::Exchanged),
        }
    }

    /// For file systems that cannot exchange. A file is still replaced in one step if it can be
    /// linked; a directory is missing for a moment.
    fn in_two_steps(&mut self, aside: PathBuf) -> io::Result<()> {
        aside.parent().map_or(Ok(()), fs::create_dir_all)?;
        if self.new.is_dir() || fs::hard_link(&self.place, &aside).is_err() {
            fs::rename(&self.place, &aside)?;
            self.progress = Progress::SetAside(aside.clone());
        }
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
