//! Refuses to read the folder of a table whose log says which of its files count.

use std::path::Path;

use flume_core::{Error, ErrorKind, Result};

use crate::store::folder::Entry;
use crate::store::logged_table::LoggedTable;
use crate::store::partition::PartitionColumn;

/// Fails if `folder`, which holds `contents`, is such a table.
pub fn refuse(folder: &Path, contents: &[Entry]) -> Result<()> {
    LoggedTable::among(folder, contents).map(refusal).map_or(Ok(()), Err)
}

/// Fails if `folder` is such a table, or its data folder.
pub(super) fn refuse_around(folder: &Path) -> Result<()> {
    let above = folder.parent().filter(|_| folder.ends_with("data"));
    [folder].into_iter().chain(above).find_map(LoggedTable::at).map(refusal).map_or(Ok(()), Err)
}

fn refusal(LoggedTable { folder, format }: LoggedTable) -> Error {
    let message = format_args!(
        "{} is {format} table, and Flume does not read its log, so deleted, outdated and \
         uncommitted rows would be read too; export it to plain files with a tool that reads the log",
        folder.display()
    );
    Error::new(ErrorKind::Config, message)
}

/// The folder that would be the table, if `folder` were a part of one.
pub(super) fn possible_root(folder: &Path) -> Option<&Path> {
    let is_partition = |folder: &Path| {
        PartitionColumn::of_folder(&folder.file_name().unwrap_or_default().to_string_lossy())
            .is_some()
    };
    let root = folder.ancestors().find(|folder| !is_partition(folder))?;
    (root != folder || root.ends_with("data")).then_some(root)
}
