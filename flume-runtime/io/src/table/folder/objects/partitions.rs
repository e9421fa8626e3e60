//! Appends, and replaces partitions. New parts have the run in their names, so they land beside the
//! old ones, and a marker in each folder says which of the two count.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind};

use super::uploads::{Uploads, delete, is_abandoned, objects_in, put_empty};
use crate::sink::target::Mode;
use crate::store::folder::Entry;
use crate::store::location::child;
use crate::table::folder::markers::{ADDING, REPLACING, hidden_among, marked};
use crate::table::folder::publisher::{NewFiles, Publisher, Removals};

pub(super) struct PartitionWrite {
    uploads: Uploads,
    replaces: bool,
    run: u64,
    /// The folders that get new parts, or are emptied.
    folders: BTreeSet<PathBuf>,
    /// What the table held, and from `publish` on only what is replaced.
    old: BTreeSet<PathBuf>,
    has_touched_old: bool,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl PartitionWrite {
    pub(super) fn new(uploads: Uploads, mode: Mode, run: u64) -> Self {
        let (folders, old, has_touched_old) = Default::default();
        Self { uploads, replaces: mode != Mode::Append, run, folders, old, has_touched_old }
    }

    fn markers(&self, kind: &str) -> Vec<PathBuf> {
        let name = format!("{kind}{:016x}", self.run);
        self.folders.iter().map(|folder| child(folder, &name)).collect()
    }

    /// Each run puts its markers and parts before it looks, so of two that replace one partition, at
    /// least one sees the other. A run also fails if another has deleted what it put.
    fn refuse_overlap(&self) -> io::Result<()> {
        if self.folders.is_empty() {
            return Ok(());
        }
        let paths = objects_in(&self.uploads.place)?.into_iter().map(|object| object.path);
        let now: BTreeSet<_> =
            paths.filter(|path| self.folders.contains(folder_of(path))).collect();
        let own: BTreeSet<_> = self.uploads.paths().cloned().chain(self.markers(ADDING)).collect();
        let foreign = now.difference(&own).find(|path| self.replaces && !self.old.contains(*path));
        let Some(path) = own.difference(&now).next().or(foreign) else { return Ok(()) };
        let key: PathBuf = folder_of(path).iter().skip(2).collect();
        let reason = format_args!(
            "another run is writing to {} too; nothing was written, so run the job again",
            key.display()
        );
        Err(io::Error::other(Error::new(ErrorKind::Conflict, reason)))
    }

    /// Deletes what killed runs left hidden: the old parts of partitions that they had replaced,
    /// which would hide this run's parts too, and what they had begun to add long ago.
    fn clean_up(&self, objects: &[Entry]) -> io::Result<()> {
        let markers = |kind| objects.iter().filter(move |object| marked(object, kind).is_some());
        let replacing = markers(REPLACING).map(|marker| &marker.path);
        let replacing: Vec<_> =
            replacing.filter(|at| self.folders.contains(folder_of(at))).collect();
        let replaced: BTreeSet<_> = replacing.iter().map(|marker| folder_of(marker)).collect();
        let abandoned = objects.iter().filter(|object| is_abandoned(object));
        let abandoned: BTreeSet<_> = abandoned.filter_map(|it| marked(it, ADDING)).collect();
        let is_left_over = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            replaced.contains(folder_of(path)) || abandoned.iter().any(|run| name.contains(run))
        };
        // A marker goes only after all that it hides.
        delete(hidden_among(objects).iter().filter(is_left_over))?;
        delete(markers(ADDING).map(|marker| &marker.path).filter(is_left_over))?;
        delete(replacing)
    }
}

impl Publisher for PartitionWrite {
    fn prepare(&mut self, new: NewFiles) -> io::Result<Vec<PathBuf>> {
        self.uploads.send(new.files)?;
        self.folders = self.uploads.paths().map(|path| folder_of(path).to_owned()).collect();
        if self.replaces || !self.folders.is_empty() {
            let objects = objects_in(&self.uploads.place)?;
            self.clean_up(&objects)?;
            self.old = objects.into_iter().map(|object| object.path).collect();
        }
        Ok(Vec::new())
    }

    fn publish(&mut self, removals: &Removals) -> io::Result<()> {
        self.folders.extend(removals.emptied.iter().map(|name| child(&self.uploads.place, name)));
        self.old.retain(|path| self.replaces && self.folders.contains(folder_of(path)));
        put_empty(&self.markers(ADDING))?;
        self.uploads.complete(|_| true)?;
        self.refuse_overlap()?;
        if self.replaces {
            put_empty(&self.markers(REPLACING))?;
        }
        delete(&self.markers(ADDING))
    }

    fn settle(&mut self) -> io::Result<()> {
        if !self.replaces {
            return Ok(());
        }
        self.has_touched_old = !self.old.is_empty();
        delete(&self.old)?;
        delete(&self.markers(REPLACING))
    }

    fn roll_back(&mut self) -> io::Result<()> {
        if self.has_touched_old {
            return Err(io::Error::other("its partitions have been replaced"));
        }
        put_empty(&self.markers(ADDING))?;
        delete(&self.markers(REPLACING))?;
        delete(self.uploads.paths())?;
        delete(&self.markers(ADDING))
    }
}
