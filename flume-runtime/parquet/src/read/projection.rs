//! What a source takes from each of its files: the record's columns, by a table's schema if it has one.

use std::collections::HashSet;

use flume_io::store::access::InputFile;
use flume_io::store::partition::PartitionColumn;
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use serde::{Deserialize, Serialize};

use super::binding::Wanted;
use super::calendar::Calendar;
use super::column::Column;
use super::footer::column_names;
use super::{conform, schema};
use crate::declared::Declared;

#[derive(Serialize, Deserialize)]
pub(super) struct Projection {
    pub(super) wanted: Wanted,
    pub(super) table: Option<Vec<Declared>>,
}

impl Projection {
    fn declared(&self) -> Option<Vec<&Declared>> {
        Some(self.table.as_ref()?.iter().filter(|it| self.wanted.takes(&it.name)).collect())
    }

    /// The top-level fields of `file` that are read.
    pub(super) fn stored<'f>(
        &self,
        file: &InputFile,
        footer: &'f ParquetMetaData,
    ) -> HashSet<&'f str> {
        let Some(declared) = self.declared() else {
            return column_names(footer).into_iter().filter(|it| self.wanted.takes(it)).collect();
        };
        let root = footer.file_metadata().schema();
        conform::stored_names(root, &declared, &file.partition).into_iter().flatten().collect()
    }

    /// The columns that the record may take, which are yet to be bound to its fields.
    pub(super) fn columns(&self, file: &InputFile, about: &FileMetaData) -> Result<Vec<Column>> {
        let are_fields = !matches!(self.wanted, Wanted::Row);
        match self.declared() {
            Some(declared) => conform::columns(about, &declared, &file.partition, are_fields),
            None => {
                schema::columns(about.schema(), Calendar::of(about), |it| self.wanted.takes(it))
            }
        }
    }

    /// All the columns that a record could take, but for those of [`Self::folders`].
    pub(super) fn names<'a>(&'a self, footer: &'a ParquetMetaData) -> Vec<&'a str> {
        match &self.table {
            Some(table) => table.iter().map(|column| column.name.as_str()).collect(),
            None => column_names(footer),
        }
    }

    /// The columns that only the names of folders give.
    pub(super) fn folders<'f>(&self, file: &'f InputFile) -> &'f [PartitionColumn] {
        if self.table.is_some() { &[] } else { &file.partition }
    }
}
