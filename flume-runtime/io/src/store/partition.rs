//! Folders named `key=value`, which Hive's layout uses as columns.

use std::borrow::Cow;
use std::path::{Component, Path};

use flume_core::record::TextCell;
use flume_core::record::{ColumnType, LeafType, Scalar, TextOptions, Value};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What DuckDB up to 1.4 calls the folder of nulls. To a column of text it is text.
pub(crate) const DUCKDB_NULL: &str = "NULL";

/// A column whose value, in every row of a file, is in the name of a folder above that file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionColumn {
    pub name: String,
    pub value: Option<String>,
    /// For a `Row`, the type that all folders of this name spell, unless that is text.
    pub(crate) scalar: Option<Scalar>,
    /// How a file's own column must match it. With `None` the file's column simply wins.
    pub agreement: Option<Agreement>,
}

/// What it takes for two values to be the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Agreement {
    Text,
    /// They may also spell one number, date or time in two ways.
    Value,
}

impl PartitionColumn {
    /// One whose value a table's log gives.
    pub fn new(name: String, value: Option<String>) -> Self {
        Self { name, value, scalar: None, agreement: None }
    }

    pub(crate) fn of_folder(name: &str) -> Option<Self> {
        let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
        let is_null = value.is_empty() || value == NULL;
        let value = (!is_null).then(|| decode(value));
        Some(Self::new(decode(key), value))
    }

    /// Its type in a `Row`, whose other text is read with `spelling`.
    pub fn column_type(&self, text_options: &TextOptions) -> ColumnType {
        match self.scalar.filter(|_| text_options.date_formats.is_empty()) {
            Some(scalar) => ColumnType::Folder(LeafType::of_scalar(scalar)),
            None => ColumnType::Untyped(text_options.clone()),
        }
    }

    /// The columns that `folders` name, outermost first.
    pub(crate) fn each_of(folders: &Path) -> Vec<Self> {
        let mut names = Vec::new();
        for component in folders.components() {
            match component {
                Component::ParentDir => _ = names.pop(),
                other => names.push(other.as_os_str().to_string_lossy()),
            }
        }
        names.iter().filter_map(|name| Self::of_folder(name)).collect()
    }

    /// Like `each_of`, but of two with one name only the inner is kept.
    pub fn all_of(folders: &Path) -> Vec<Self> {
        let mut columns: Vec<Self> = Vec::new();
        for column in Self::each_of(folders) {
            columns.retain(|outer| outer.name != column.name);
            columns.push(column);
        }
        columns
    }

    /// Fails with the reason if `own`, a value in a file below the folder, contradicts it.
    pub fn check(&self, own: Value<'_>, text_options: &TextOptions) -> Result<(), String> {
        let text = match own {
            Value::Null => Cow::Borrowed(""),
            Value::Text(text) | Value::Untyped { text, .. } => text.into(),
            Value::Bytes(bytes) => String::from_utf8_lossy(bytes),
            other => other.to_string().into(),
        };
        let agrees = match (self.agreement, self.value.as_deref()) {
            (None, _) => true,
            (_, None) => own.is_null(),
            (Some(Agreement::Text), Some(value)) => text == value,
            (Some(Agreement::Value), Some(value)) => {
                text == value || is_same_value([&text, value], text_options)
            }
        };
        if agrees {
            return Ok(());
        }
        let folder = self.value.as_ref().map_or("null".to_owned(), |value| format!("{value:?}"));
        Err(format!(
            "its `{}` is {own}, but its folder says {folder}, and other files of the table take \
             that column from their folders; move the row to its own partition, or read this file \
             by itself",
            self.name
        ))
    }

    /// The value, for serde to read as it would a CSV cell.
    pub fn cell<E>(&self) -> TextCell<'_, E> {
        TextCell::new(self.value.as_deref())
    }
}

/// Compares `texts` as the first type that reads both.
fn is_same_value(texts: [&str; 2], text_options: &TextOptions) -> bool {
    fn same<T: PartialEq>([a, b]: [Option<T>; 2]) -> Option<bool> {
        Some(a? == b?)
    }
    let known = |scalar| same(texts.map(|text| text_options.date_or_decimal(scalar, text).ok()));
    let scalars =
        [Scalar::Decimal, Scalar::DateTimeUtc, Scalar::DateTime, Scalar::Date, Scalar::Time];
    same(texts.map(|text| text_options.integer::<i128>(text)))
        .or_else(|| scalars.into_iter().find_map(known))
        .or_else(|| same(texts.map(|text| text_options.float::<f64>(text))))
        .or_else(|| same(texts.map(|text| text_options.boolean(text))))
        .unwrap_or(false)
}

/// A name that does not decode to UTF-8, such as `100%ab`, was never encoded.
fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
}
