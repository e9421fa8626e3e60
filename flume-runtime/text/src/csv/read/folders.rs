//! Holds a file's own columns to the folders that give them to its table's other files.

use std::collections::HashSet;

use flume_core::record::{Column, ColumnType, Value};

use super::batch::Batch;
use super::columns::{Binding, Columns};
use super::dialect::{Dialect, Header};
use super::row::RowCells;
use super::shape::Kind;
use flume_core::record::same_name;
use flume_io::source::partition::column_for_field;
use flume_io::store::partition::PartitionColumn;

impl Dialect {
    /// The columns of the `Row`s of a file that lies under `folders`.
    pub(super) fn row_columns(
        &self,
        columns: &Columns,
        folders: &[PartitionColumn],
    ) -> Vec<Column> {
        let keys: HashSet<_> = columns.bound.iter().map(|it| it.key.as_str()).collect();
        let column = |binding: &Binding| {
            let kind = match binding.columns.start.checked_sub(columns.names.len()) {
                Some(folder) => folders[folder].column_type(&self.text_options),
                None => ColumnType::Untyped(self.text_options.clone()),
            };
            let usual =
                Some(self.first_file.name_for(&binding.key)).filter(|it| !keys.contains(it));
            Column { name: usual.unwrap_or(&binding.key).to_owned(), kind }
        };
        columns.bound.iter().map(column).collect()
    }

    /// The names of a file's own `columns`, if it shows them.
    pub(super) fn own_names(&self, columns: &Columns) -> Option<Vec<String>> {
        match (&self.header, &self.shape.kind) {
            _ if !columns.names.is_empty() => Some(columns.names.clone()),
            (Header::None, Kind::Struct(fields)) => Some(fields.concat()),
            _ => None,
        }
    }

    /// Each of a file's own `columns` that must agree with one of `folders`, and which that is.
    pub(super) fn shared_columns(
        &self,
        columns: &Columns,
        folders: &[PartitionColumn],
    ) -> Vec<(usize, usize)> {
        let own = || columns.bound.iter().filter(|it| it.columns.start < columns.names.len());
        let column_of = |folder: usize| {
            let Kind::Struct(fields) = &self.shape.kind else {
                return own()
                    .find(|it| same_name(&it.key, &folders[folder].name))
                    .map(|it| it.columns.start);
            };
            let field =
                fields.iter().position(|it| column_for_field(it, folders) == Some(folder))?;
            let named = own().find(|it| fields[field].contains(&it.key));
            named.map(|it| it.columns.start).or(columns.names.is_empty().then_some(field))
        };
        let given = (0..folders.len()).filter(|&folder| folders[folder].agreement.is_some());
        given.filter_map(|folder| Some((column_of(folder)?, folder))).collect()
    }
}

impl Batch<'_> {
    /// Why `row` cannot be in its folder, if it cannot.
    pub(super) fn contradiction(&self, row: &RowCells<'_>) -> Option<String> {
        let mut shared = self.columns.shared.iter().filter(|(column, _)| *column < row.width());
        shared.find_map(|&(column, folder)| {
            let cell = row.cell(column);
            let own = Value::Untyped { text: cell.text(), is_null: cell.is_null() };
            self.blocks.input().partition[folder].check(own, &self.dialect.text_options).err()
        })
    }
}
