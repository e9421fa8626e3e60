//! Tables whose log says which of their files count. Read as folders, they give deleted rows.

use std::path::Path;

use flume_core::{Error, ErrorKind, Result};

use crate::store::folder::{Entry, Names, entries};
use crate::store::partition::PartitionColumn;

/// Fails if `folder`, which holds `contents`, is such a table.
pub(super) fn refuse(folder: &Path, contents: &[Entry]) -> Result<()> {
    let format = |entry: &Entry| match &*entry.name() {
        "_delta_log" => Some("a Delta Lake"),
        ".hoodie" => Some("an Apache Hudi"),
        "metadata" if has_iceberg_metadata(&entry.path) => Some("an Apache Iceberg"),
        _ => None,
    };
    let Some(format) = contents.iter().filter(|entry| entry.is_folder()).find_map(format) else {
        return Ok(());
    };
    let message = format!(
        "{} is {format} table, and Flume does not read its log, so deleted and outdated rows would \
         be read too. Name the files that count, or give `{}` to read them all",
        folder.display(),
        folder.join("**/*.parquet").display()
    );
    Err(Error::new(ErrorKind::Config, message))
}

/// Fails if `folder` is a table's partition or data folder.
pub(super) fn refuse_around(folder: &Path) -> Result<()> {
    // What is above the folder that was asked for may be closed to this user.
    let check = |root| refuse(root, &entries(root, Names::ALL).unwrap_or_default());
    check(folder)?;
    folder.parent().filter(|_| folder.ends_with("data")).map_or(Ok(()), check)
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

/// Iceberg's are `v3.metadata.json` or `00003-<uuid>.metadata.json`.
fn has_iceberg_metadata(folder: &Path) -> bool {
    entries(folder, Names::ALL).unwrap_or_default().iter().any(|entry| {
        let name = entry.name();
        name.contains(".metadata.json")
            && name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
    })
}
