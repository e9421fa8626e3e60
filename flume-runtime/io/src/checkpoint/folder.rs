//! The folder of one job's checkpoints, on a disk or a store.
//!
//! On a disk nothing is synced, since checksums catch what a power cut leaves.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::PathBuf;

use flume_core::stage::Context;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::store::folder::Names;
use crate::store::location::{Location, child};
use crate::store::{self, IfExists, OpenFile};

pub const SUFFIX: &str = ".flume-checkpoint";
/// Ends the name of a checkpoint that is still being written.
pub const PARTIAL_SUFFIX: &str = ".flume-partial";
/// Ends the name of the folder of a checkpoint's links to parts of outputs.
pub const PARTS_SUFFIX: &str = ".flume-parts";

/// A larger file goes to a store in several requests, which a kill may leave unfinished.
const ONE_REQUEST: u64 = 8 << 20;

/// A checkpoint's `stem` is its name without a suffix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn is_remote(&self) -> bool {
        Location::is_remote(&self.0)
    }

    fn path_of(&self, name: &str) -> PathBuf {
        if self.is_remote() { child(&self.0, name) } else { self.0.join(name) }
    }

    pub(super) fn file_of(&self, stem: &str) -> PathBuf {
        self.path_of(&format!("{stem}{SUFFIX}"))
    }

    pub(super) fn parts_of(&self, stem: &str) -> PathBuf {
        self.path_of(&format!("{stem}{PARTS_SUFFIX}"))
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let entries = store::of(&self.0).list(&self.0, Names::ALL)?;
        Ok(entries.iter().map(|entry| entry.name().into_owned()).collect())
    }

    /// A file that will not go only takes up space.
    pub fn remove<'n>(&self, names: impl Iterator<Item = &'n String>) {
        let (folders, files): (Vec<_>, Vec<_>) = names.partition(|it| it.ends_with(PARTS_SUFFIX));
        let files = Vec::from_iter(files.into_iter().map(|name| self.path_of(name)));
        _ = store::of(&self.0).delete(&files);
        folders.into_iter().for_each(|name| _ = fs::remove_dir_all(self.path_of(name)));
    }

    /// Opens a checkpoint to be read by range, and gives its length.
    pub(super) fn open(&self, stem: &str) -> io::Result<(Box<dyn OpenFile>, u64)> {
        let (path, store) = (self.file_of(stem), store::of(&self.0));
        let found = store.find(&path)?.ok_or(io::ErrorKind::NotFound)?;
        let file = found.into_file().map_err(io::Error::other)?;
        Ok((store.open(&file)?, file.len))
    }

    /// The checkpoint as a local file, which stays as it is whatever another run does to the folder.
    pub(super) fn fetch(&self, context: &Context, stem: &str) -> io::Result<File> {
        if !self.is_remote() {
            return File::open(self.file_of(stem));
        }
        let mut copy = tempfile::tempfile_in(&context.options.temp_dir)?;
        io::copy(&mut self.open(stem)?.0, &mut copy)?;
        copy.rewind().map(|()| copy)
    }

    pub(super) fn begin_file(&self, context: &Context) -> io::Result<NamedTempFile> {
        let home = if self.is_remote() { &context.options.temp_dir } else { &self.0 };
        tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(home)
    }

    pub(super) fn publish(&self, file: NamedTempFile, stem: &str) -> io::Result<()> {
        let (path, store) = (self.file_of(stem), store::of(&self.0));
        if !self.is_remote() {
            file.persist(path).map(drop).map_err(|refusal| refusal.error)
        } else if file.as_file().metadata()?.len() <= ONE_REQUEST {
            store.put(&path, &fs::read(&file)?, IfExists::Replace)
        } else {
            let upload = store.stage(file.path(), &path)?;
            store.complete(&upload).map(drop).inspect_err(|_| _ = store.abort(&upload))
        }
    }
}
