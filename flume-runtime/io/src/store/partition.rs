//! Folders named `key=value`, which Hive's layout uses as columns.

use std::path::Path;

#[cfg(feature = "parquet")]
use flume_core::record::TextCell;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column whose value, in every row of a file, is in the name of a folder above that file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PartitionColumn {
    pub(crate) name: String,
    pub(crate) value: Option<String>,
}

impl PartitionColumn {
    pub(crate) fn of_folder(name: &str) -> Option<Self> {
        let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
        let is_null = value.is_empty() || value == NULL;
        Some(Self { name: decode(key), value: (!is_null).then(|| decode(value)) })
    }

    /// The columns that `folders` name, outermost first. Of two with one name the inner is kept.
    pub(crate) fn all_of(folders: &Path) -> Vec<Self> {
        let mut columns: Vec<Self> = Vec::new();
        for column in folders.iter().filter_map(|name| Self::of_folder(&name.to_string_lossy())) {
            columns.retain(|outer| outer.name != column.name);
            columns.push(column);
        }
        columns
    }

    /// The value, for serde to read as it would a CSV cell.
    #[cfg(feature = "parquet")]
    pub(crate) fn cell<E>(&self) -> TextCell<'_, E> {
        TextCell::new(self.value.as_deref())
    }
}

/// A name that does not decode to UTF-8, such as `100%ab`, was never encoded.
fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
}
