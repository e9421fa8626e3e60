//! The files that a write adds to a table with a log. They take their places before the commit,
//! since no reader looks at a file that the log does not name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use flume_core::options::RunnerKind;

use super::folder::objects::uploads::Uploads;
use super::transaction::Write;
use crate::sink::format::Piece;
use crate::sink::names::{part_name, relative, within};
use crate::sink::staging::admit_workers;
use crate::sink::target::{PieceLocation, Target};
use crate::store;
use crate::store::access::InputFile;
use crate::store::disk::files::sync_all;
use crate::store::location::{Location, child};

/// A file that is in its place, or in a dry run would be.
pub struct NewFile {
    /// Its path within the table.
    pub name: String,
    /// Where it is quickest to read.
    pub contents: InputFile,
}

enum Home {
    /// The files stay where they were written.
    Nowhere,
    Disk,
    Store(Box<Uploads>),
}

/// Dropping it deletes the files, except those that it was told to keep.
pub struct NewFiles {
    place: PathBuf,
    home: Home,
    scratch: PathBuf,
    run: u64,
    extension: String,
    count: u64,
    unclaimed: BTreeSet<String>,
    made_folders: BTreeSet<PathBuf>,
}

impl NewFiles {
    /// Tells `target` where its pieces wait. Unless they `are_rows` for the table, that is the driver.
    pub fn begin(target: &mut Target, write: &mut Write<'_>, are_rows: bool) -> io::Result<Self> {
        let (place, options) = (write.place.to_owned(), &write.context.options);
        let is_on_disk = !options.is_dry_run && !Location::is_remote(&place);
        let staging = write.stagings.within(if is_on_disk { &place } else { &options.temp_dir })?;
        let scratch = staging.work_folder(target.id, &place)?;
        let (home, location) = if options.is_dry_run {
            (Home::Nowhere, PieceLocation::Driver)
        } else if is_on_disk {
            if options.runner != RunnerKind::Local {
                admit_workers(&scratch, &place)?;
            }
            (Home::Disk, PieceLocation::Folder(scratch.clone()))
        } else {
            let uploads = Uploads::start(&place, &place, target.run)?;
            let (place, staging) = (place.clone(), uploads.staging.clone());
            (Home::Store(uploads.into()), PieceLocation::Store { place, staging })
        };
        if are_rows {
            target.piece_location = location;
        }
        let (run, extension) = (target.run, target.extension.clone());
        let (unclaimed, made_folders) = Default::default();
        Ok(Self { place, home, scratch, run, extension, count: 0, unclaimed, made_folders })
    }

    /// A private folder on this machine, in which more pieces can be made.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Names finished pieces, and has them reach lasting storage under those names.
    pub fn add(&mut self, pieces: Vec<Piece>) -> io::Result<Vec<NewFile>> {
        let (mut files, mut named) = (Vec::new(), Vec::new());
        for piece in pieces {
            // A worker that has uploaded a part has named it too.
            let uploaded = piece.upload.as_ref().and_then(|it| relative(&it.path, &self.place));
            let is_here = uploaded.is_none() && !matches!(self.home, Home::Disk);
            let own = || part_name(self.count, Some(self.run), &self.extension);
            let name = uploaded.unwrap_or_else(|| within(&piece.folder, &own()));
            let path = if is_here { piece.path.clone() } else { child(&self.place, &name) };
            let contents = InputFile::immutable(path, piece.len, 0);
            self.count += 1;
            self.unclaimed.insert(name.clone());
            files.push(NewFile { name: name.clone(), contents });
            named.push((piece, name));
        }
        match &mut self.home {
            Home::Nowhere => {}
            Home::Disk => self.move_in(&named)?,
            Home::Store(uploads) => {
                uploads.send(named).and_then(|()| uploads.complete(|_| true))?
            }
        }
        Ok(files)
    }

    fn move_in(&mut self, named: &[(Piece, String)]) -> io::Result<()> {
        let mut changed = BTreeSet::from_iter(self.place.parent().map(Path::to_owned));
        for (piece, name) in named {
            let (folder, path) = (self.place.join(&piece.folder), self.place.join(name));
            let missing = folder.ancestors().take_while(|folder| !folder.exists());
            self.made_folders.extend(missing.map(Path::to_owned));
            // A run that fails removes the folders that it made, if they are still empty.
            let put = || fs::create_dir_all(&folder).and_then(|()| fs::rename(&piece.path, &path));
            put().or_else(|_| put())?;
            let inside = path.ancestors().take_while(|path| path.starts_with(&self.place));
            changed.extend(inside.map(Path::to_owned));
        }
        // The folder above the table may be closed to this user.
        changed.retain(|path| path.starts_with(&self.place) || fs::File::open(path).is_ok());
        sync_all(changed)
    }

    /// Spares a file that the log names, or may yet.
    pub fn keep(&mut self, name: &str) {
        self.unclaimed.remove(name);
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        if !matches!(self.home, Home::Nowhere) {
            let paths = Vec::from_iter(self.unclaimed.iter().map(|name| child(&self.place, name)));
            let _ = store::of(&self.place).delete(&paths);
            self.made_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
        }
    }
}
