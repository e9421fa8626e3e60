//! Publishes on a disk, by renaming.
//!
//! The new files are first laid out as they will appear. A plain write then swaps the whole of
//! that in. `.replace_partitions()` swaps each partition's folder, and `.append()` moves in what the
//! table lacks.

mod check;
mod mirror;
mod swap;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(super) use self::check::check;
use self::check::check_writable;
use self::swap::Swap;
use super::publisher::{Contents, Publisher};
use crate::sink::disk::{is_mount_point, sync_all};
use crate::sink::names::SUCCESS;
use crate::sink::staging::{Staging, Stagings, inherit_permissions};
use crate::sink::target::{Mode, OutputKind, Target};

pub(super) struct LocalOutput {
    place: PathBuf,
    kind: OutputKind,
    mode: Mode,
    pub(super) staging: Staging,
    /// Where workers put their pieces.
    pub(super) work: PathBuf,
    /// Where the output is laid out.
    new: PathBuf,
    /// The directories to sync once the place exists.
    parents: Vec<PathBuf>,
    /// How many levels below the place the folders are that are replaced whole.
    depth: usize,
    swaps: Vec<Swap>,
    /// Set while the parts of an append are in place one by one.
    note: Option<PathBuf>,
}

impl LocalOutput {
    pub(super) fn new(
        stagings: &mut Stagings,
        place: PathBuf,
        kind: OutputKind,
        mode: Mode,
        id: usize,
    ) -> io::Result<Self> {
        let parent = place.parent().ok_or(ErrorKind::InvalidInput)?;
        // A table that stays in place can be staged from within, if it cannot be from beside.
        let stays = !mode.replaces_all() && place.is_dir();
        let staging = match stays && is_mount_point(&place) {
            true => stagings.within(&place)?,
            false => match stagings.within(parent) {
                Err(cause) if stays && cause.kind() == ErrorKind::PermissionDenied => {
                    stagings.within(&place)?
                }
                staging => staging?,
            },
        };
        if mode.replaces_all() {
            staging.check_swappable(&place)?;
        }
        let work = staging.work_folder(id, &place)?;
        let (new, parents) = (work.join("new"), stagings.changed_by_entry_in(parent));
        let (depth, swaps, note) = Default::default();
        Ok(Self { place, kind, mode, staging, work, new, parents, depth, swaps, note })
    }

    /// Returns every file and folder in the directory.
    fn fill_directory(&self, contents: &Contents) -> io::Result<BTreeSet<PathBuf>> {
        fs::create_dir(&self.new)?;
        let mut made = BTreeSet::new();
        for (piece, path) in &contents.files {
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
        if !contents.joins_table {
            File::create_new(self.new.join(SUCCESS))?;
            made.insert(self.new.join(SUCCESS));
        }
        Ok(made)
    }

    /// Lists the swaps that put `new` at `place`, which is `depth` levels into the output.
    fn plan(&mut self, new: PathBuf, place: PathBuf, depth: usize) -> io::Result<()> {
        let is_replaced_whole = self.mode != Mode::Append && depth == self.depth;
        if !place.exists() || is_replaced_whole && !(depth == 1 && new.ends_with(SUCCESS)) {
            self.swaps.push(Swap::new(new, place));
        } else if new.is_dir() {
            let names = fs::read_dir(&new)?.map(|entry| Ok(entry?.file_name()));
            for name in names.collect::<io::Result<BTreeSet<_>>>()? {
                self.plan(new.join(&name), place.join(&name), depth + 1)?;
            }
        }
        Ok(())
    }
}

impl Publisher for LocalOutput {
    fn prepare(&mut self, _: &Target, contents: Contents) -> io::Result<()> {
        if !self.mode.replaces_all() && contents.files.is_empty() {
            return Ok(());
        }
        let mut made = match self.kind {
            OutputKind::File => {
                fs::rename(&contents.files[0].0.path, &self.new).map(|()| [].into())?
            }
            _ => self.fill_directory(&contents)?,
        };
        made.insert(self.new.clone());
        // The job may have run for hours since this was first checked.
        check(&self.place, self.kind, self.mode)?;
        for folder in BTreeSet::from_iter(contents.files.iter().map(|(piece, _)| &piece.folder)) {
            check_writable(&self.place, folder)?;
            if matches!(self.mode, Mode::ReplacePartitions | Mode::ReplaceWhere) {
                self.depth = folder.split('/').count();
            }
        }
        inherit_permissions(&self.place, &self.new)?;
        sync_all(made)
    }

    /// A run that appends to `table/day=1/` takes turns with one that writes to `table/`.
    fn lock_path(&self) -> Option<PathBuf> {
        let is_table =
            |path: &&Path| path.file_name().is_none_or(|n| !n.as_encoded_bytes().contains(&b'='));
        let table = self.place.ancestors().find(is_table).filter(|_| !self.mode.replaces_all())?;
        if self.staging.parent() == self.place || is_mount_point(table) {
            return Some(table.join(".flume-lock"));
        }
        Some(table.with_file_name(format!(".flume-lock-{}", table.file_name()?.display())))
    }

    fn publish(&mut self, is_locked: bool) -> io::Result<()> {
        if !self.new.exists() {
            return Ok(());
        }
        self.plan(self.new.clone(), self.place.clone(), 0)?;
        let mut is_mirrored = false;
        if self.mode == Mode::Append && self.swaps.len() > 1 {
            let combined = is_locked.then(|| mirror::combine(&self.swaps, &self.work));
            if let Some(swap) = combined.transpose()?.flatten() {
                (self.swaps, is_mirrored) = (vec![swap], true);
            } else {
                let note = self.note.insert(self.staging.note_append(&self.place)?);
                sync_all([&*note, &self.staging.folder, &self.staging.parent().to_owned()])?;
            }
        }
        self.swaps.iter_mut().try_for_each(|swap| swap.apply(&self.staging))?;
        if is_mirrored {
            mirror::keep_latecomers(&self.swaps[0]);
        }
        let parents = self.swaps.iter().map(Swap::parent);
        sync_all(BTreeSet::from_iter(parents.chain(self.parents.iter().map(PathBuf::as_path))))
    }

    fn settle(&mut self) -> io::Result<()> {
        let Some(note) = self.note.take() else { return Ok(()) };
        fs::remove_file(note)?;
        sync_all([&self.staging.folder])
    }

    fn roll_back(&mut self) -> io::Result<()> {
        self.swaps.iter_mut().rev().map(Swap::undo).fold(Ok(()), Result::and)
    }
}
