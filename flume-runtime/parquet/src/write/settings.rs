//! What every process that writes a sink needs to know of its columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use flume_core::digest::incidental;
use flume_core::record::{ColumnType, Description, Scalar};
use flume_core::record::{DataType, LeafType, Unit, Zone};
use serde::{Deserialize, Serialize};

use super::leaf::Origin;
use super::not_null::NotNull;
use super::table_columns::TableColumns;
use flume_core::record::Schema;
use flume_io::Compression;

/// How a sink makes Parquet files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub(super) compression: Compression,
    pub(super) header: Option<Vec<String>>,
    /// The types that values must fit, by the paths of their columns.
    pub(super) fixed: BTreeMap<String, (LeafType, Origin)>,
    /// Whether each column is written in its [`common_form`].
    pub(super) has_only_common_types: bool,
    /// What the record's type says of the columns. It comes from `Deserialize`, which may differ
    /// from `Serialize`, so it is used only where there are no values.
    pub(super) expected: DataType,
    /// The [`nested_shapes`] of `expected`, which the objects in a `Row` are made to fit.
    pub(super) shapes: BTreeMap<String, DataType>,
    /// The record's types that stand for a date, a time or a decimal, by their names.
    pub(super) wrappers: BTreeMap<String, Scalar>,
    /// The columns and metadata of the `Row`s' source, if the sink gets those unchanged.
    #[serde(with = "incidental")]
    pub(super) source: Arc<Schema>,
    #[serde(with = "incidental")]
    pub(super) table_columns: TableColumns,
    pub(super) not_null: NotNull,
    /// The least number of places that a column of `Decimal`s has.
    pub(super) decimal_scale: u8,
    /// How many files may be finished at once.
    #[serde(with = "incidental")]
    pub(super) threads: usize,
    /// The most memory that each one's rows may take while small row groups are joined.
    #[serde(with = "incidental")]
    pub(super) memory: usize,
}

/// A decimal column of over 38 digits that has more places than this gets those that its values need.
const MOST_KEPT_PLACES: u8 = 18;

impl Settings {
    /// What a column of a `Row` is written as, unless its values need more.
    pub(super) fn type_of(&self, column: &ColumnType) -> DataType {
        let mut own = column.data_type();
        own.each_leaf("", &mut |_, leaf| match (*leaf, column) {
            (LeafType::Decimal { .. }, ColumnType::Set(_)) => {
                *leaf = LeafType::decimal(self.decimal_scale)
            }
            (LeafType::Decimal { precision: 39.., scale }, _) if scale > MOST_KEPT_PLACES => {
                *leaf = LeafType::Unknown;
            }
            _ => {}
        });
        own
    }

    /// Gives a type to each column that has had no value.
    pub(super) fn complete(&self, row: &mut DataType) {
        row.beside(&self.expected, &|own, expected| {
            if *own == DataType::UNKNOWN {
                *own = expected.clone();
            }
        });
        row.each_leaf("", &mut |path, leaf| {
            *leaf = self.fixed.get(path).map_or(*leaf, |&(fixed, _)| fixed)
        });
    }
}

/// The lists, maps and structs of each column of `row` that has any, with no types for their values.
pub(super) fn nested_shapes(row: &DataType) -> BTreeMap<String, DataType> {
    let nested = row.fields().iter().filter(|(_, own)| !matches!(own, DataType::Leaf(_)));
    let mut shapes = BTreeMap::from_iter(nested.cloned());
    for shape in shapes.values_mut() {
        shape.each_leaf("", &mut |_, leaf| *leaf = LeafType::Unknown);
    }
    shapes
}

/// The type that holds such values in a table that has only the types that all engines know.
pub(super) fn common_form(leaf: LeafType) -> LeafType {
    match leaf {
        LeafType::Int { bits, signed: false } => LeafType::int((2 * bits).min(64), true),
        LeafType::Time(_) | LeafType::Uuid | LeafType::Interval => LeafType::Text,
        LeafType::Timestamp(_, Zone::Local) => LeafType::Timestamp(Unit::Micro, Zone::Local),
        LeafType::Timestamp(..) => LeafType::Timestamp(Unit::Micro, Zone::Utc),
        LeafType::Decimal { precision: 39.., scale } => LeafType::decimal(scale),
        other => other,
    }
}

/// The types in `record` that read a date, a time or a decimal as their own, by their names.
pub(super) fn wrappers(record: &Description) -> BTreeMap<String, Scalar> {
    let scalar = record
        .scalar()
        .filter(|it| !record.is_standard && (it.is_moment() || *it == Scalar::Decimal));
    let own = scalar.map(|scalar| (record.type_name.to_owned(), scalar));
    record.parts().into_iter().flat_map(wrappers).chain(own).collect()
}
