//! Settles what the values of `key=value` folders are, once all of a source's files are known.

use std::collections::HashMap;

use flume_core::record::{Description, Scalar, Structure, TextOptions};

use crate::store::access::InputFile;
use crate::store::partition::DUCKDB_NULL;
use flume_core::record::same_name;

/// Gives a `Row`'s folders the type that all their values spell, and makes a folder that DuckDB
/// named `NULL` null unless its column is text.
pub(super) fn settle(files: &mut [InputFile], record: &Description) {
    let mut spelled = HashMap::new();
    for folder in files.iter().flat_map(|file| &file.partition) {
        if let Some(value) = folder.value.as_deref().filter(|&value| value != DUCKDB_NULL) {
            let own = type_spelled_by(value);
            let all = spelled.entry(folder.name.clone()).or_insert(own);
            *all = own.filter(|_| own == *all);
        }
    }
    for folder in files.iter_mut().flat_map(|file| &mut file.partition) {
        if record.structure == Structure::Row {
            folder.scalar = spelled.get(&folder.name).copied().flatten();
        }
        if folder.value.as_deref() == Some(DUCKDB_NULL) {
            let fields = record.fields().unwrap_or_default().iter();
            let mut fields =
                fields.filter(|it| it.names.iter().any(|it| same_name(it, &folder.name)));
            let is_no_text = fields.any(|field| {
                let scalar = field.value.without_option().scalar();
                field.value.is_option()
                    && !matches!(scalar, None | Some(Scalar::Text | Scalar::Bytes))
            });
            folder.value.take_if(|_| is_no_text || folder.scalar.is_some());
        }
    }
}

/// Only a spelling that would be written back the same counts, so `007` is text.
fn type_spelled_by(value: &str) -> Option<Scalar> {
    let integer = value.parse::<i64>().ok().map(|it| (Scalar::I64, it.to_string()));
    let date = || TextOptions::USUAL.date_or_decimal(Scalar::Date, value).ok();
    let (scalar, text) = integer.or_else(|| Some((Scalar::Date, date()?.to_string())))?;
    (text == value).then_some(scalar)
}
