//! Tables: sets of files that sources list, and that sinks change by a commit.
//!
//! A [`Table`] knows which files count. It neither reads nor writes their rows, which is a format's
//! job. A [`Transaction`] changes them. [`FolderTable`] takes whatever files lie at a path.

mod folder;
mod new_files;
pub(crate) mod paths;
pub(crate) mod reads;
pub(crate) mod scope;
pub(crate) mod sharing;
mod transaction;

use std::collections::BTreeSet;
use std::path::Path;

use flume_core::Result;

pub use self::folder::FolderTable;
pub(crate) use self::folder::FolderTransaction;
pub use self::new_files::{NewFile, NewFiles};
pub use self::paths::resolve;
pub use self::reads::Reads;
pub use self::transaction::{Changes, Transaction, Write};
use crate::filter::Predicate;
use crate::store::access::InputFile;
use crate::store::partition::PartitionColumn;

/// A set of files that changes only by whole commits. Every table promises that:
///
/// - **A listing is a state that the table had.** It has all of a commit's files or none.
/// - **A commit is all or nothing.** Nothing shows before [`Transaction::publish`]. A run that
///   fails or is killed counts wholly or not at all, and dropping its transaction leaves nothing.
/// - **A commit checks what was read.** If the table would no longer equal its commits in some
///   order, because another has changed what this job read, it fails with `ErrorKind::Conflict`.
/// - **Nothing is lost unasked.** A write is refused with `ErrorKind::Config` if it would remove a
///   file that its mode does not cover, or that is not the table's.
///
/// Where a store cannot keep a promise, the table refuses the job or documents what it does instead.
pub trait Table: Send + Sync {
    /// Where it is, as the user spelled it. For a source this may be a glob.
    fn path(&self) -> &Path;

    /// Whether a log says which files count, so that no commit can disturb a listing. Such a table
    /// also finds its own conflicts, and may go on giving the files that the run first saw.
    fn has_log(&self) -> bool {
        false
    }

    /// The files that it has now and that may hold wanted rows. The commit lists them again, to
    /// learn what has changed.
    fn files(&self, search: Search<'_>) -> Result<Listing>;
}

/// Whether any row of a partition with these values can be wanted.
pub type PartitionTest<'a> = &'a (dyn Fn(&[PartitionColumn]) -> bool + Sync);

/// Which of a table's files a source wants.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The partitions that fail this are left out. It may be given only a partition's outer columns.
    pub may_match: PartitionTest<'a>,
    /// The filter after the source, for a table that keeps statistics of its files.
    pub predicate: &'a Predicate,
    /// Whether a folder is an error if it has a log, of which this table knows nothing.
    pub refuses_tables: bool,
    /// The search may stop once it has this many files.
    pub enough: usize,
}

/// What a [`Search`] found.
#[derive(Default)]
pub struct Listing {
    /// In the order in which they are read.
    pub files: Vec<InputFile>,
    /// How many folders and files were ruled out.
    pub pruned: u64,
    /// The names of the partition columns of those.
    pub pruned_columns: BTreeSet<String>,
}

impl Listing {
    pub(crate) fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.pruned += other.pruned;
        self.pruned_columns.extend(other.pruned_columns);
    }
}
