//! Replaces a whole file or directory, by objects that take the old ones' names.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use flume_core::{Error, ErrorKind};

use super::uploads::{Copies, STAGING, Uploads, delete, objects_in, put_empty, restore};
use crate::sink::names::SUCCESS;
use crate::store;
use crate::store::folder::Entry;
use crate::store::location::child;
use crate::table::folder::markers::INCOMPLETE;
use crate::table::folder::publisher::{NewFiles, Publisher, Removals};

/// One object, which its upload replaces in a single step.
pub(super) struct FileWrite {
    pub(super) uploads: Uploads,
    /// Empty if there is no old object, and `None` if it is too large.
    pub(super) copies: Option<Copies>,
}

impl Publisher for FileWrite {
    fn prepare(&mut self, new: NewFiles) -> io::Result<Vec<PathBuf>> {
        self.uploads.send(new.files)?;
        let old = store::of(&self.uploads.place).find(&self.uploads.place)?;
        self.copies = self.uploads.back_up(old.filter(|old| !old.is_folder()).as_slice())?;
        Ok(Vec::new())
    }

    fn publish(&mut self, _: &Removals) -> io::Result<()> {
        self.uploads.complete(|_| true)
    }

    fn roll_back(&mut self) -> io::Result<()> {
        match &self.copies {
            None => Err(io::Error::other("the old object was too large to keep a copy of")),
            Some(copies) if copies.is_empty() => delete(self.uploads.paths()),
            Some(copies) => restore(copies),
        }
    }
}

/// While it holds parts of two runs, a directory has no `_SUCCESS`, and a marker that Flume's
/// readers refuse.
pub(super) struct DirectoryWrite {
    uploads: Uploads,
    success: PathBuf,
    incomplete: PathBuf,
    /// The paths of the old objects, those two included.
    old: BTreeSet<PathBuf>,
    /// Copies take time by their bytes, so they are made only if something that may fail must see
    /// the new directory first.
    copies: Option<Copies>,
    is_awaited: bool,
    replacement: Replacement,
}

/// How far the old objects have been replaced.
#[derive(PartialEq)]
enum Replacement {
    NotBegun,
    Begun,
    Done,
}

impl DirectoryWrite {
    pub(super) fn new(uploads: Uploads) -> Self {
        let [success, incomplete] = [SUCCESS, INCOMPLETE].map(|name| child(&uploads.place, name));
        let (old, replacement) = (BTreeSet::new(), Replacement::NotBegun);
        Self { uploads, success, incomplete, old, copies: None, is_awaited: false, replacement }
    }

    fn mark_incomplete(&self) -> io::Result<()> {
        put_empty([&self.incomplete]).and_then(|()| delete([&self.success]))
    }

    fn is_marker(&self, object: &Entry) -> bool {
        object.path == self.success || object.path == self.incomplete
    }

    /// The objects in the directory, but for those of hidden folders that runs are using.
    fn objects(&self) -> io::Result<Vec<Entry>> {
        let (mut objects, depth) =
            (objects_in(&self.uploads.place)?, self.uploads.place.iter().count());
        objects.retain(|object| !object.path.iter().skip(depth).any(|name| name == STAGING));
        Ok(objects)
    }

    /// The objects that are not this run's. It fails if another run has replaced or deleted any of
    /// this one's, and then leaves the directory marked.
    fn others(&mut self) -> io::Result<Vec<PathBuf>> {
        let mut objects = self.objects()?;
        if !self.uploads.are_all_among(&objects) {
            self.copies = None;
            self.mark_incomplete()?;
            let reason = "another run is replacing it too, and it cannot be read until one of them \
                          has been run again";
            return Err(io::Error::other(Error::new(ErrorKind::Conflict, reason)));
        }
        let own: BTreeSet<_> = self.uploads.paths().collect();
        objects.retain(|object| !own.contains(&object.path) && !self.is_marker(object));
        Ok(objects.into_iter().map(|object| object.path).collect())
    }
}

impl Publisher for DirectoryWrite {
    fn prepare(&mut self, new: NewFiles) -> io::Result<Vec<PathBuf>> {
        self.uploads.send(new.files)?;
        let mut old = self.objects()?;
        (self.old, self.is_awaited) =
            (old.iter().map(|it| it.path.clone()).collect(), new.is_awaited);
        old.retain(|object| !self.is_marker(object));
        if self.is_awaited || old.is_empty() {
            self.copies = self.uploads.back_up(&old)?;
        }
        Ok(Vec::new())
    }

    fn publish(&mut self, _: &Removals) -> io::Result<()> {
        self.mark_incomplete()?;
        self.uploads.complete(|path| !self.old.contains(path))?;
        if self.is_awaited { self.settle() } else { Ok(()) }
    }

    fn settle(&mut self) -> io::Result<()> {
        if self.replacement == Replacement::Done {
            return Ok(());
        }
        self.replacement = Replacement::Begun;
        self.uploads.complete(|_| true)?;
        delete(&self.others()?)?;
        put_empty([&self.success])?;
        delete([&self.incomplete])?;
        // Of two runs, the one that looks last sees all that both have done.
        self.others().map(|_| self.replacement = Replacement::Done)
    }

    fn roll_back(&mut self) -> io::Result<()> {
        if self.replacement != Replacement::NotBegun {
            let gone = || io::Error::other("its old parts were being replaced; run the job again");
            let copies = self.copies.as_ref().ok_or_else(gone)?;
            self.mark_incomplete()?;
            restore(copies)?;
        }
        delete(self.uploads.paths().filter(|path| !self.old.contains(*path)))?;
        if self.old.contains(&self.incomplete) {
            return Ok(());
        }
        put_empty(self.old.get(&self.success))?;
        delete([&self.incomplete])
    }
}
