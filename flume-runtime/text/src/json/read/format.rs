//! What the options and the record's type say about the files.

use flume_core::record::{Description, Structure, TextOptions};
use serde::{Deserialize, Serialize};

use super::field_names::FieldNames;
use crate::blocks::TextFormat;
use flume_io::source::partition::{column_for_field, names_of_fields};
use flume_io::store::partition::PartitionColumn;

/// Each has a bit in a word, while a record is read.
const MAX_FOLDER_FIELDS: usize = u64::BITS as usize;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct JsonFormat {
    pub(super) max_depth: usize,
    pub(super) text_options: TextOptions,
    /// For each field of a struct, its name and its aliases.
    fields: Vec<Vec<String>>,
    pub(super) names: FieldNames,
    /// A struct with a flattened field hides its names, so it is offered every folder's.
    is_flattened: bool,
}

impl TextFormat for JsonFormat {}

/// A field that a folder gives the value of, unless the record has one of its `names`.
pub(super) struct FolderField<'s> {
    pub(super) names: &'s [String],
    pub(super) column: &'s PartitionColumn,
}

impl JsonFormat {
    pub(super) fn set_record(&mut self, record: &Description) {
        self.fields = names_of_fields(record.fields().unwrap_or_default());
        self.names = FieldNames::of(record);
        self.is_flattened = record.structure == Structure::Flattened;
    }

    pub(super) fn folder_fields<'s>(
        &'s self,
        folders: &'s [PartitionColumn],
    ) -> Vec<FolderField<'s>> {
        let named = self.fields.iter().filter_map(|names| {
            Some(FolderField { names, column: &folders[column_for_field(names, folders)?] })
        });
        let offered = folders.iter().filter(|_| self.is_flattened);
        let offered =
            offered.map(|column| FolderField { names: std::slice::from_ref(&column.name), column });
        named.chain(offered).take(MAX_FOLDER_FIELDS).collect()
    }
}
