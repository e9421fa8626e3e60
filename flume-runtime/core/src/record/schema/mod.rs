//! The columns of a source, a `Row` or a table, and how a record's fields find theirs.

mod binding;
mod by_name;
mod column;
mod data_type;
pub(super) mod name_index;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::binding::{BindError, Bound, bind, find_name, is_alike, name_for, same_name};
pub use self::column::{Column, ColumnType};
pub use self::data_type::{DataType, column_name_at, entry_path, field_path};
pub use self::name_index::NameIndex;

/// pandas describes a file's index here too, so it differs among files that have the same columns.
pub const PANDAS_KEY: &str = "pandas";

/// What some files say of themselves besides their rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Schema {
    /// Those of all the files, in the order in which they were met.
    pub columns: Vec<Column>,
    /// What all the files agree on. `None` before the first file.
    pub metadata: Option<BTreeMap<String, String>>,
    /// Each column's place by its name in lower case, unless one file has two such names.
    places: BTreeMap<String, Option<usize>>,
}

impl Schema {
    /// That of one file.
    pub fn of_file(columns: Vec<Column>, metadata: BTreeMap<String, String>) -> Self {
        let mut places = BTreeMap::new();
        for (at, column) in columns.iter().enumerate() {
            places
                .entry(column.name.to_lowercase())
                .and_modify(|it| *it = None)
                .or_insert(Some(at));
        }
        Self { columns, metadata: Some(metadata), places }
    }

    /// Adds the files that `other` describes.
    pub fn merge(&mut self, other: Self) {
        let Some(other_metadata) = other.metadata else { return };
        let metadata = self.metadata.get_or_insert_with(|| other_metadata.clone());
        metadata.retain(|key, own| {
            other_metadata.get(key).is_some_and(|other| other == own || key == PANDAS_KEY)
        });
        for column in other.columns {
            let key = column.name.to_lowercase();
            let (is_alone, next) = (other.places[&key].is_some(), self.columns.len());
            let place = self.places.entry(key).or_insert(Some(next));
            *place = place.filter(|_| is_alone);
            let known = place.or_else(|| self.columns.iter().position(|it| it.name == column.name));
            match (known.and_then(|at| self.columns.get_mut(at)), &column.kind) {
                (None, _) => self.columns.push(column),
                // Types that cannot be merged fail the sink that gets rows of both.
                (Some(Column { kind: ColumnType::Stored { data_type, .. }, .. }), other) => {
                    _ = data_type.merge(&other.data_type(), "");
                }
                (Some(_), _) => {}
            }
        }
    }

    /// The name of the column that a file calls `name`, perhaps in another case.
    pub fn name_for<'a>(&'a self, name: &'a str) -> &'a str {
        match self.places.get(&name.to_lowercase()) {
            Some(&Some(at)) => &self.columns[at].name,
            _ => name,
        }
    }

    /// Whether it has such a column, in any case.
    pub fn has(&self, name: &str) -> bool {
        self.places.contains_key(&name.to_lowercase())
    }
}
