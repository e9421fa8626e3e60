//! Compares the columns of new rows with those of a table, whatever the format.
//!
//! A column is named by its path, such as `address.city` or `tags[]`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use flume_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

/// A format's last check, under the table's lock. It gets some of the table's files, and the new.
pub(crate) type ColumnCheck = Arc<dyn Fn(&[PathBuf], &[PathBuf]) -> Result<()> + Send + Sync>;

/// The error of a check of columns, for a table that is not as it was when the sink was opened.
pub fn columns_changed() -> Error {
    let reason =
        "another run has given the table other columns; nothing was written, so run the job again";
    Error::new(ErrorKind::Conflict, reason)
}

pub fn new_column(name: &str) -> String {
    format!(
        "the new rows have a column `{name}`, which the table lacks and some readers would drop; \
         leave it out, or add `.allow_new_columns()`"
    )
}

/// Readers would take the new column for null, or cast it to the old one's type.
pub fn renamed_column(gone: &str, added: &str) -> String {
    format!(
        "the new rows lack the table's column `{gone}`, and have a new column `{added}`; name the \
         column as the table does, or give the rows `{gone}` as `None` too"
    )
}

pub fn missing_column(name: &str) -> String {
    format!(
        "the rows that the job read and would replace have a column `{name}`, and the new rows \
         lack it; carry it along, or add `.allow_missing_columns()` to lose its values"
    )
}

/// The paths of the columns that hold the one at `path`.
fn outer_paths(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['.', '[']).map(|(end, _)| &path[..end])
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ColumnSet {
    leaves: BTreeSet<String>,
    outer: BTreeSet<String>,
}

impl ColumnSet {
    pub fn of(paths: impl IntoIterator<Item = String>) -> Self {
        let leaves: BTreeSet<_> = paths.into_iter().collect();
        let outer = leaves.iter().flat_map(|path| outer_paths(path)).map(str::to_owned).collect();
        Self { leaves, outer }
    }

    /// A column whose parts are not known, as when it is JSON or all null, has any part.
    pub fn has(&self, path: &str) -> bool {
        self.outer.contains(path)
            || outer_paths(path).chain([path]).any(|it| self.leaves.contains(it))
    }
}

/// The columns of the rows that a job read and replaces, which its new rows must have too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Required {
    /// Those that name the new folders are left out.
    pub names: BTreeSet<String>,
    /// How many there are in CSV, which need not name them.
    pub width: usize,
}

impl Required {
    /// Case is ignored, as it is when a column is read into a field.
    pub fn check<'n>(&self, new: impl IntoIterator<Item = &'n String>) -> Result<(), String> {
        let fold = |name: &String| name.trim().to_lowercase();
        let new = ColumnSet::of(new.into_iter().filter(|_| !self.names.is_empty()).map(fold));
        let missing = self.names.iter().find(|name| !new.has(&fold(name)));
        missing.map_or(Ok(()), |name| Err(missing_column(name)))
    }
}
