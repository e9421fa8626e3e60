//! What a record's type asks of a file's columns.

use flume_core::record::{Description, Structure, describe, tuple_width};
use serde::{Deserialize, Serialize};

use crate::source::partition::names_of_fields;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    /// Whether a struct takes its fields as a sequence, which is faster than by name.
    pub(super) takes_sequence: bool,
    /// How many cells a struct or a tuple fills, if that is fixed.
    pub(super) width: Option<usize>,
    is_one_option: bool,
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
        Self {
            kind,
            takes_sequence: record.is_standard,
            width: record.width().filter(|_| is_fixed && !has_list(record)),
            is_one_option: record.is_option()
                || is_fixed && matches!(parts[..], [only] if only.is_option()),
            has_optional_tuple: may_hide_tuple || has_optional_tuple(record),
        }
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
