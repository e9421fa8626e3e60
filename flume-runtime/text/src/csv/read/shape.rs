//! What a record's type asks of a file's columns.

use flume_core::record::{Description, Structure, describe, tuple_width};
use serde::{Deserialize, Serialize};

use super::cell_type::CellType;
use flume_io::source::partition::names_of_fields;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    /// Whether a struct takes its fields as a sequence, which is faster than by name.
    pub(super) takes_sequence: bool,
    /// How many cells a struct or a tuple fills, if that is fixed.
    pub(super) width: Option<usize>,
    is_one_option: bool,
    /// The type of each of a struct's fields, of a map's values, or else of each cell.
    cell_types: Vec<CellType>,
    /// Whether a list takes the cells that are left.
    has_list: bool,
    /// How wide a missing tuple is can be misjudged, and only columns left over would show that.
    pub(super) has_optional_tuple: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Kind {
    /// For each field, its name and its aliases.
    Struct(Vec<Vec<String>>),
    /// Takes every column of the file by name.
    Map,
    /// A `Row`, or a struct with a flattened field: like a map, but folders name columns too.
    AnyColumns,
    /// At least this many cells. A plain value is one.
    Tuple(usize),
    #[default]
    List,
}

impl Shape {
    pub(super) fn of<'de, T: Deserialize<'de>>() -> Self {
        let record = describe::<T>();
        let kind = match &record.structure {
            Structure::Struct(fields) => Kind::Struct(names_of_fields(fields)),
            Structure::Map(..) | Structure::Any => Kind::Map,
            Structure::Flattened | Structure::Row => Kind::AnyColumns,
            Structure::Tuple(elements) => Kind::Tuple(elements.len()),
            Structure::List(_) => Kind::List,
            _ => Kind::Tuple(1),
        };
        let is_fixed = matches!(kind, Kind::Struct(_) | Kind::Tuple(_));
        let parts = record.parts();
        let may_hide_tuple = tuple_width::<T>() > parts.len()
            && parts.iter().any(|part| part.structure == Structure::Unknown);
        let mut cell_types = Vec::new();
        match &record.structure {
            Structure::Struct(_) => cell_types.extend(parts.iter().map(|part| CellType::of(part))),
            Structure::Map(_, value) => cell_types.push(CellType::of(value)),
            _ => CellType::flatten(record, false, &mut cell_types),
        }
        Self {
            kind,
            cell_types,
            has_list: has_list(record),
            takes_sequence: record.is_standard,
            width: record.width().filter(|_| is_fixed && !has_list(record)),
            is_one_option: record.is_option()
                || is_fixed && matches!(parts[..], [only] if only.is_option()),
            has_optional_tuple: may_hide_tuple || has_optional_tuple(record),
        }
    }

    /// The type that reads a column by its position.
    pub(super) fn cell_type(&self, column: usize) -> &CellType {
        let rest = self.cell_types.last().filter(|_| self.has_list);
        self.cell_types.get(column).or(rest).unwrap_or(CellType::TEXT)
    }

    /// The type that reads the column that is bound to `key`.
    pub(super) fn field_type(&self, key: &str) -> &CellType {
        let Kind::Struct(fields) = &self.kind else { return self.cell_type(0) };
        let is_it = |names: &Vec<String>| names.iter().any(|name| name == key);
        self.cell_type(fields.iter().position(is_it).unwrap_or(usize::MAX))
    }

    /// Whether a blank line is a record, in a file whose header has `names` cells.
    pub(super) fn is_one_option(&self, names: usize) -> bool {
        self.is_one_option && names <= 1
    }
}

fn has_optional_tuple(value: &Description) -> bool {
    match &value.structure {
        Structure::Option(inner) if matches!(inner.structure, Structure::Tuple(_)) => true,
        Structure::Struct(_) => false,
        _ => value.parts().into_iter().any(has_optional_tuple),
    }
}

/// By position, a list takes all the cells that are left.
fn has_list(value: &Description) -> bool {
    matches!(value.structure, Structure::List(_)) || value.parts().into_iter().any(has_list)
}
