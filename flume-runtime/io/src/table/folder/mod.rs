//! Tables that are nothing but the files at a path, on a disk or on an object store.

mod contents;
mod disk;
mod dry_run;
mod logged_table;
mod markers;
pub(super) mod objects;
mod pattern;
mod publisher;
mod replaceable;
mod rules;
mod search;
mod transaction;

use std::path::{Path, PathBuf};

use flume_core::Result;

use self::contents::Contents;
pub(crate) use self::transaction::FolderTransaction;
use super::sharing::snapshot::look_between_commits;
use super::{Listing, Search, Table};
use crate::sink::request::Request;

/// A file, the matches of a glob, or all the files below a folder. Folders named `key=value` are its
/// partitions.
pub struct FolderTable(pub PathBuf);

impl Table for FolderTable {
    fn path(&self) -> &Path {
        &self.0
    }

    fn files(&self, search: Search<'_>) -> Result<Listing> {
        search.list(&self.0)
    }
}

impl Request {
    /// Calls `look` with files that show the columns of the folder that this sink adds to. There
    /// are none if it adds to no table.
    pub fn look_at_table<T>(
        &self,
        extensions: &[&str],
        look: impl Fn(&[PathBuf]) -> Result<T>,
    ) -> Result<T> {
        if self.mode()?.replaces_all() {
            return look(&[]);
        }
        look_between_commits(&self.path, || {
            let contents = Contents::list(&self.path).map_err(|cause| self.refuse(cause))?;
            look(&contents.model_files(&self.path, extensions))
        })
    }
}
