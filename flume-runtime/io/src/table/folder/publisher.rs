//! How new files appear in a folder, which a disk and an object store each do in their own way.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use crate::sink::format::Piece;

/// Takes the steps of a [`Transaction`](crate::table::Transaction) that change files.
pub(super) trait Publisher: Send {
    /// Gives the prepared files, if they are on this machine.
    fn prepare(&mut self, new: NewFiles) -> io::Result<Vec<PathBuf>>;

    fn publish(&mut self, removals: &Removals) -> io::Result<()>;

    fn settle(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn roll_back(&mut self) -> io::Result<()>;
}

pub(super) struct NewFiles {
    /// Each with its path within the directory. An output that is one file has one, with no path.
    pub(super) files: Vec<(Piece, String)>,
    /// Whether the directory is a table that has files already.
    pub(super) joins_table: bool,
    pub(super) is_awaited: bool,
}

/// What must go although nothing takes its place.
#[derive(Default)]
pub(super) struct Removals {
    /// The partitions that are replaced by no rows, by their paths within the directory.
    pub(super) emptied: BTreeSet<String>,
    /// Files that list the table's parts, and would hide the new ones.
    pub(super) summaries: Vec<PathBuf>,
}
