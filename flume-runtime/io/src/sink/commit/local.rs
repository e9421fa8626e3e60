//! Publishes a file or a directory by renaming it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Publish;
use super::assemble::{join, part_paths};
use super::destination::{self, SUCCESS, part_name};
use super::staging::{ASIDE, Stagings};
use super::system::{exchange, is_unsupported, sync_all};
use crate::sink::pieces::Piece;
use crate::sink::target::{Layout, Target};

/// How far publishing has got, which says how to undo it.
enum Progress {
    Hidden,
    /// There was nothing to replace.
    Created,
    /// The old output is where the new one was staged.
    Exchanged,
    /// The old output is aside, and the new one has not arrived.
    SetAside,
    /// The old output is aside, and the new one is in its place.
    Replaced,
}

pub(super) struct LocalOutput {
    place: PathBuf,
    layout: Layout,
    work: PathBuf,
    new: PathBuf,
    aside: PathBuf,
    parents: Vec<PathBuf>,
    progress: Progress,
}

impl LocalOutput {
    pub(super) fn new(
        stagings: &mut Stagings,
        place: &Path,
        layout: Layout,
        id: usize,
    ) -> io::Result<Self> {
        let (parent, name) =
            place.parent().zip(place.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let staging = stagings.within(parent)?;
        let work = staging.join(id.to_string());
        fs::create_dir(&work)?;
        Ok(Self {
            place: place.to_owned(),
            layout,
            new: work.join("new"),
            work,
            aside: staging.join(ASIDE).join(name),
            parents: stagings.changed_by_entry_in(parent),
            progress: Progress::Hidden,
        })
    }

    /// Where workers put their pieces.
    pub(super) fn work(&self) -> &Path {
        &self.work
    }

    /// Returns every file and folder in the directory.
    fn fill_directory(&self, target: &Target, pieces: &[Piece]) -> io::Result<BTreeSet<PathBuf>> {
        fs::create_dir(&self.new)?;
        let mut made = BTreeSet::from([self.new.join(SUCCESS)]);
        for (piece, path) in pieces.iter().zip(part_paths(target, pieces)) {
            let path = self.new.join(path);
            fs::create_dir_all(self.new.join(&piece.folder))?;
            if path.exists() {
                let folder = &piece.folder;
                let reason = format!("this file system cannot tell {folder} from another folder");
                return Err(io::Error::other(reason));
            }
            fs::rename(&piece.path, &path)?;
            made.extend(path.ancestors().take_while(|path| *path != self.new).map(Path::to_owned));
        }
        if pieces.is_empty() && self.layout == Layout::Directory {
            let path = self.new.join(part_name(0, &target.extension));
            join(target, &[], &path)?;
            made.insert(path);
        }
        File::create_new(self.new.join(SUCCESS))?;
        Ok(made)
    }

    /// For file systems that cannot exchange. A file is still replaced in one step if it can be
    /// linked; a directory is missing for a moment.
    fn replace_in_two_steps(&mut self) -> io::Result<()> {
        fs::create_dir_all(self.aside.parent().unwrap_or(&self.work))?;
        if self.layout != Layout::File || fs::hard_link(&self.place, &self.aside).is_err() {
            fs::rename(&self.place, &self.aside)?;
            self.progress = Progress::SetAside;
        }
        fs::rename(&self.new, &self.place)?;
        self.progress = Progress::Replaced;
        Ok(())
    }
}

impl Publish for LocalOutput {
    fn prepare(&mut self, target: &Target, pieces: Vec<Piece>) -> io::Result<()> {
        let mut made = match self.layout {
            Layout::File => join(target, &pieces, &self.new).map(|()| BTreeSet::new())?,
            _ => self.fill_directory(target, &pieces)?,
        };
        made.insert(self.new.clone());
        // The job may have run for hours since this was first checked.
        destination::check(&self.place, self.layout)?;
        if let Ok(old) = fs::metadata(&self.place) {
            // Not every file system has modes.
            let _ = fs::set_permissions(&self.new, old.permissions());
        }
        sync_all(&Vec::from_iter(made))
    }

    fn publish(&mut self) -> io::Result<()> {
        if self.place.exists() {
            match exchange(&self.new, &self.place) {
                Ok(()) => self.progress = Progress::Exchanged,
                Err(cause) if is_unsupported(&cause) => self.replace_in_two_steps()?,
                Err(cause) => return Err(cause),
            }
        } else {
            fs::rename(&self.new, &self.place)?;
            self.progress = Progress::Created;
        }
        sync_all(&self.parents)
    }

    fn roll_back(&mut self) -> io::Result<()> {
        match std::mem::replace(&mut self.progress, Progress::Hidden) {
            Progress::Hidden => Ok(()),
            Progress::Created => fs::rename(&self.place, &self.new),
            Progress::Exchanged => exchange(&self.new, &self.place),
            Progress::Replaced if self.layout != Layout::File => {
                fs::rename(&self.place, &self.new)?;
                fs::rename(&self.aside, &self.place)
            }
            Progress::SetAside | Progress::Replaced => fs::rename(&self.aside, &self.place),
        }
    }
}
