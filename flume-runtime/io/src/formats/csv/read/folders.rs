//! Holds a file's own columns to the folders that give them to its table's other files.

use flume_core::record::Cell;

use super::batch::Batch;
use super::columns::Columns;
use super::dialect::{Dialect, Header};
use super::row::RowCells;
use super::shape::Kind;
use crate::source::names::same_name;
use crate::source::partition::column_for_field;
use crate::store::partition::PartitionColumn;

impl Dialect {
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
            let own = Cell::Untyped { text: cell.text(), is_null: cell.is_null() };
            self.blocks.input().partition[folder].check(own, &self.dialect.spelling).err()
        })
    }
}
