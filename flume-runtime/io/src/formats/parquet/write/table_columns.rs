//! Keeps the files that are added to a table readable together with those that it has.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::schema::{Fields, UNKNOWN};
use crate::formats::parquet::types::DataType;
use crate::source::partition::column_for;
use crate::store::partition::PartitionColumn;

/// The columns of the table that a sink adds to. There are none if it adds to no table.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TableColumns {
    names: BTreeSet<String>,
    /// Those that each new file must have.
    needed: Fields,
    /// The fields of the record's type, which `skip_serializing_if` may leave out of every row.
    declared: BTreeSet<String>,
}

impl TableColumns {
    /// Those of `row`, which is the type of the table's `file`, for records of the type `record`.
    pub(super) fn of(row: &DataType, file: &Path, record: &DataType) -> Self {
        let DataType::Struct(fields) = row else { return Self::default() };
        // Polars also writes a folder's column into its files. Nulls there would hide the folder.
        let folders = PartitionColumn::all_of(file.parent().unwrap_or(file));
        let mut needed = fields.clone();
        needed.retain(|(name, own)| *own != UNKNOWN && column_for(name, &folders).is_none());
        Self { names: names_in(row), needed, declared: names_in(record) }
    }

    /// Adds the columns that the new `row` lacks, to be all null. Refuses what looks like a rename,
    /// since readers would take the new column for null, or cast it to the old one's type.
    pub(super) fn complete(&self, row: &mut DataType) -> Result<(), String> {
        let DataType::Struct(fields) = row else { return Ok(()) };
        let own: BTreeSet<_> = fields.iter().map(|(name, _)| name).collect();
        let mut lacking = self.needed.clone();
        lacking.retain(|(name, _)| !own.contains(name));
        let gone = lacking.iter().find(|(name, _)| !self.declared.contains(name));
        let added = fields.iter().find(|(name, _)| !self.names.contains(name));
        if let (Some((gone, _)), Some((added, _))) = (gone, added) {
            return Err(format!(
                "the new rows lack the table's column `{gone}`, and have a new column `{added}`; \
                 name the column as the table does, or give the rows `{gone}` as `None` too"
            ));
        }
        fields.extend(lacking);
        Ok(())
    }
}

fn names_in(row: &DataType) -> BTreeSet<String> {
    let DataType::Struct(fields) = row else { return BTreeSet::new() };
    fields.iter().map(|(name, _)| name.clone()).collect()
}
