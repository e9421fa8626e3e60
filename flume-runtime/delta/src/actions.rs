//! The lines of a commit, and the files that they name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flume_io::store::location::{Location, child, is_web, shown};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub(crate) const LOG: &str = "_delta_log";

/// What a path in the log escapes beside all that is not ASCII. It must be what `deltalake` escapes,
/// which spells a path anew to remove it, while readers compare the two as text.
#[rustfmt::skip]
const RESERVED: &AsciiSet = &CONTROLS
    .add(b' ').add(b'"').add(b'#').add(b'%').add(b'*').add(b'<').add(b'>').add(b'?')
    .add(b'[').add(b'\\').add(b']').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Protocol {
    pub(crate) min_reader_version: u32,
    pub(crate) min_writer_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) writer_features: Option<Vec<String>>,
}

impl Protocol {
    pub(crate) fn lists(&self, feature: &str) -> bool {
        self.writer_features.iter().flatten().any(|own| own == feature)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<String>,
    pub(crate) format: serde_json::Value,
    pub(crate) schema_string: String,
    pub(crate) partition_columns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) created_time: Option<i64>,
    pub(crate) configuration: BTreeMap<String, String>,
}

impl Metadata {
    pub(crate) fn property(&self, name: &str) -> Option<&str> {
        self.configuration.get(name).map(String::as_str)
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.property(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// Says where the positions of a file's deleted rows are kept.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeletionVector {
    pub(crate) storage_type: String,
    pub(crate) path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<i32>,
    pub(crate) size_in_bytes: i32,
    pub(crate) cardinality: i64,
}

/// Each partition column's value, by the name that files give the column.
pub(crate) type PartitionValues = BTreeMap<String, Option<String>>;

/// A file of rows.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DataFile {
    /// A URI, which is usually relative to the table.
    pub(crate) path: String,
    pub(crate) partition_values: PartitionValues,
    pub(crate) size: u64,
    pub(crate) modification_time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_vector: Option<DeletionVector>,
}

/// Equal for files that hold the same rows.
pub(crate) type FileId = (String, Option<DeletionVector>);

impl DataFile {
    pub(crate) fn id(&self) -> FileId {
        (self.path.clone(), self.deletion_vector.clone())
    }

    /// Its path within the table, unless it lies elsewhere.
    pub(crate) fn name(&self) -> Option<String> {
        (!is_absolute(&self.path)).then(|| decode(&self.path))
    }
}

pub(crate) fn encode(name: &str) -> String {
    utf8_percent_encode(name, RESERVED).to_string()
}

pub(crate) fn decode(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

fn is_absolute(uri: &str) -> bool {
    let is_scheme = |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+');
    uri.starts_with('/') || uri.split_once(":/").is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// Where a URI in the log of the table at `root` leads.
pub(crate) fn locate(root: &Path, uri: &str) -> Result<PathBuf, String> {
    if !is_absolute(uri) {
        return Ok(child(root, &decode(uri)));
    }
    let path = PathBuf::from(match uri.strip_prefix("file:") {
        Some(path) => format!("/{}", decode(path).trim_start_matches('/')),
        None => decode(uri),
    });
    // Whoever can write a log must not be able to have us read what only we can reach.
    if is_web(&path) || matches!(Location::of(&path)?, Location::Local) && Location::is_remote(root)
    {
        return Err(format!(
            "its log names {}, which is on no store of tables",
            shown(&path).display()
        ));
    }
    Ok(path)
}

pub(crate) fn commit_path(root: &Path, version: u64) -> PathBuf {
    child(root, &format!("{LOG}/{version:020}.json"))
}
