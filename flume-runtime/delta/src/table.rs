//! One version of a table as a source's [`Table`].

use std::path::Path;
use std::sync::Arc;

use flume_core::Result;
use flume_core::record::bind;
use flume_io::filter::{ColumnFilter, Predicate};
use flume_io::table::{FolderTable, Listing, Search, Table};

use crate::kernel::Snapshot;
use crate::seen::{Seen, files_passing};

/// What the names of our files end in. It tells those of a run that is creating a table, or was
/// killed at it, from somebody's plain Parquet files.
pub(crate) const EXTENSION: &str = "delta.parquet";

pub(crate) struct DeltaTable {
    pub(crate) snapshot: Arc<Snapshot>,
    /// The names of each field of the source's record.
    pub(crate) fields: Vec<Vec<String>>,
    /// It is told of the files that are read, if a later commit could change them.
    pub(crate) seen: Option<Arc<Seen>>,
}

impl DeltaTable {
    /// Binds the fields as the reader will, so that a test is of the column that fills its field.
    fn bind(&self, predicate: &Predicate) -> Option<ColumnFilter> {
        let Self { snapshot, fields, .. } = self;
        let names = Vec::from_iter(snapshot.columns.iter().map(|column| &*column.name));
        let bound = bind(fields, &names, &[]).ok()?;
        predicate.bind(|name| {
            let field = fields.iter().position(|names| names.iter().any(|own| own == name))?;
            let at = bound[field]?.column;
            Some((at, snapshot.columns[at].leaf()?))
        })
    }
}

impl Table for DeltaTable {
    fn path(&self) -> &Path {
        self.snapshot.root()
    }

    fn has_log(&self) -> bool {
        true
    }

    fn files(&self, search: Search<'_>) -> Result<Listing> {
        let filter = self.bind(search.predicate);
        let (chosen, pruned) = files_passing(&self.snapshot, filter.as_ref())?;
        let files = chosen.iter().map(|file| self.snapshot.input(file)).collect::<Result<_>>()?;
        self.seen.as_ref().inspect(|seen| seen.note_read(filter, chosen));
        Ok(Listing { files, pruned, ..Listing::default() })
    }
}

/// Fails if a `path` that has no log holds files. A table made there would hide them, and a vacuum
/// would delete them.
pub(crate) fn refuse_other_files(path: &Path) -> Result<(), String> {
    let predicate = &Predicate::default();
    let search =
        Search { may_match: &|_| true, predicate, refuses_tables: false, enough: usize::MAX };
    let list = || FolderTable(path.to_owned()).files(search);
    // Another run's files may go while they are listed.
    let files = list().or_else(|_| list()).map_err(|error| error.to_string())?.files;
    match files.iter().find(|file| !file.name().ends_with(EXTENSION)) {
        Some(file) => Err(format!(
            "it is no Delta table, and holds {}; give the table a folder of its own",
            file.name()
        )),
        None => Ok(()),
    }
}
