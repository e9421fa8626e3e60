//! The fields of structs that a table declares `NOT NULL`.
//!
//! Files must mark them as required, or Arrow's readers refuse a row in which the struct itself is null.

use std::collections::BTreeSet;

use flume_core::record::{DataType, entry_path, field_path};
use serde::{Deserialize, Serialize};

use crate::declared::{Declared, DeclaredShape};

/// The columns of a table that have such a field.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NotNull {
    columns: Vec<Declared>,
    ends_with_type: bool,
}

impl NotNull {
    pub fn of(columns: &[Declared]) -> Self {
        let columns = columns.iter().filter(|it| !paths_in(it, &it.name).is_empty());
        Self { columns: columns.cloned().collect(), ends_with_type: false }
    }

    /// For a table that is overwritten, whose columns lose their constraints with their types.
    pub fn while_unchanged(columns: &[Declared]) -> Self {
        Self { ends_with_type: true, ..Self::of(columns) }
    }

    /// Their paths in a file whose rows have the type `row`.
    pub(super) fn paths(&self, row: &DataType) -> BTreeSet<String> {
        let holds = |column: &&Declared| {
            !self.ends_with_type
                || row.fields().contains(&(column.name.clone(), column.data_type()))
        };
        self.columns.iter().filter(holds).flat_map(|it| paths_in(it, &it.name)).collect()
    }
}

fn paths_in(column: &Declared, path: &str) -> Vec<String> {
    match &column.shape {
        DeclaredShape::Leaf(_) => Vec::new(),
        DeclaredShape::List(entry) => paths_in(entry, &entry_path(path)),
        DeclaredShape::Map(pair) => paths_in(&pair[1], &field_path(path, "value")),
        DeclaredShape::Struct(fields) => Vec::from_iter(fields.iter().flat_map(|field| {
            let path = field_path(path, &field.name);
            paths_in(field, &path).into_iter().chain((!field.is_nullable).then_some(path))
        })),
    }
}
