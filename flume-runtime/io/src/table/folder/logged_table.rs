//! Tables whose log says which of their files count. Read as folders they give rows that are
//! deleted or uncommitted, and a write that bypasses the log damages them.

use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind};

use crate::store;
use crate::store::folder::{Entry, Names};

/// Each format, with its article, and the folder beside its data that holds its log.
const LOGS: [(&str, &str); 4] = [
    (DELTA, "_delta_log"),
    (HUDI, ".hoodie"),
    ("an Apache Iceberg", ICEBERG_LOG),
    ("a Spark streaming", "_spark_metadata"),
];
pub(super) const DELTA: &str = "a Delta Lake";
const HUDI: &str = "an Apache Hudi";
/// Starts the name of a file in each of Hudi's partitions, which need not be named `key=value`.
const HUDI_PARTITION: &str = ".hoodie_partition_metadata";
const ICEBERG_LOG: &str = "metadata";

pub(super) struct LoggedTable {
    pub(super) folder: PathBuf,
    /// Such as `a Delta Lake`, to be followed by `table`.
    pub(super) format: &'static str,
}

impl LoggedTable {
    /// The table that `folder` is, given its `contents`.
    pub(super) fn among(folder: &Path, contents: &[Entry]) -> Option<Self> {
        let format = |entry: &Entry| {
            let name = entry.name();
            if !entry.is_folder() {
                return name.starts_with(HUDI_PARTITION).then_some(HUDI);
            }
            let &(format, log) = LOGS.iter().find(|(_, log)| name == *log)?;
            (log != ICEBERG_LOG || has_iceberg_metadata(&entry.path)).then_some(format)
        };
        Some(Self { folder: folder.to_owned(), format: contents.iter().find_map(format)? })
    }

    /// The table that `folder` is. A folder that is closed to this user is none.
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let named = |(_, log): &(_, &str)| entries(folder, Names::Exactly(log));
        LOGS.iter().find_map(|log| Self::among(folder, &named(log)))
    }

    pub(super) fn read_error(self) -> Error {
        let (folder, format) = (self.folder.display(), self.format);
        if format == DELTA {
            let message = format_args!(
                "{folder} is {format} table, whose log says which rows count; read it with \
                 `read_delta`, which the feature `delta` adds"
            );
            return Error::new(ErrorKind::Config, message);
        }
        let message = format_args!(
            "{folder} is {format} table, and Flume does not read its log, so deleted, outdated and \
             uncommitted rows would be read too; export it to plain files with a tool that reads the log"
        );
        Error::new(ErrorKind::Config, message)
    }
}

fn entries(folder: &Path, names: Names<'_>) -> Vec<Entry> {
    store::of(folder).list(folder, names).unwrap_or_default()
}

/// Iceberg's are `v3.metadata.json` or `00003-<uuid>.metadata.json`.
fn has_iceberg_metadata(folder: &Path) -> bool {
    entries(folder, Names::ALL).iter().any(|entry| {
        let name = entry.name();
        name.contains(".metadata.json")
            && name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
    })
}
