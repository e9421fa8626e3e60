//! What the folders above a file mean to a record's fields, and to a filter on them.

use flume_core::record::Field;

use crate::filter::{PartitionValue, Predicate};
use crate::store::access::InputFile;
use crate::store::partition::{DUCKDB_NULL, PartitionColumn};
use flume_core::record::find_name;

/// Whether `predicate` may keep a row that lies under `folders`.
pub fn may_match(predicate: &Predicate, folders: &[PartitionColumn]) -> bool {
    predicate.may_match_partition(|field| match column_for(field, folders) {
        None => PartitionValue::Unknown,
        Some(at) if folders[at].value.as_deref() == Some(DUCKDB_NULL) => PartitionValue::Unknown,
        Some(at) => folders[at].value.as_deref().map_or(PartitionValue::Null, PartitionValue::Text),
    })
}

/// The index of the folder that has this name, or else has it in another case.
pub fn column_for(name: &str, folders: &[PartitionColumn]) -> Option<usize> {
    find_name(name, folders.iter().map(|folder| folder.name.as_str()).enumerate())
}

/// The index of the folder that has one of a field's `names`.
pub fn column_for_field(names: &[String], folders: &[PartitionColumn]) -> Option<usize> {
    names.iter().find_map(|name| column_for(name, folders))
}

/// The name and aliases of each field, in a form that can be sent to workers.
pub fn names_of_fields(fields: &[Field]) -> Vec<Vec<String>> {
    fields.iter().map(|field| field.names.iter().map(|&name| name.to_owned()).collect()).collect()
}

/// What to add to the error for a missing column, if a folder above what was read has its name.
pub fn advice_on_missing(name: &str, file: &InputFile) -> &'static str {
    match column_for(name, &PartitionColumn::all_of(file.path.parent().unwrap_or(&file.path))) {
        Some(_) => {
            "; a folder is a column only below a directory that is read, or in a glob's match"
        }
        None => "",
    }
}
