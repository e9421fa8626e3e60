//! The type of a file's column, as a `Row` carries it to a writer.

use flume_core::record::{ColumnType, Scalar};
use serde::{Deserialize, Serialize};

use super::annotations::Annotation;
use super::types::{DataType, LeafType};

/// A decimal column of over 38 digits that has more places than this gets those that its values need.
const MOST_KEPT_PLACES: u8 = 18;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredType {
    pub(super) data_type: DataType,
    pub(super) annotation: Option<Annotation>,
}

impl StoredType {
    pub(super) fn into_column_type(mut self) -> ColumnType {
        let leaf = if let DataType::Leaf(leaf) = self.data_type { leaf } else { LeafType::Unknown };
        self.data_type.each_leaf("", &mut |_, leaf| {
            if matches!(*leaf, LeafType::Decimal { precision: 39.., scale } if scale > MOST_KEPT_PLACES) {
                *leaf = LeafType::Unknown;
            }
        });
        let is_limited = self.annotation.as_ref().is_some_and(Annotation::limits_values);
        ColumnType::Stored {
            scalar: leaf.scalar().filter(|_| !is_limited),
            scale: if let LeafType::Decimal { scale, .. } = leaf { scale } else { 0 },
            is_nullable: true,
            schema: serde_json::to_vec(&self).expect("a type is plain data"),
        }
    }

    /// What is known of a column of a `Row`. A `Decimal` gets at least `scale` places.
    pub(super) fn of(column: &ColumnType, scale: u8) -> Self {
        let leaf = match column {
            ColumnType::Stored { schema, .. }
                if let Ok(stored) = serde_json::from_slice(schema) =>
            {
                return stored;
            }
            ColumnType::Scalar(Scalar::Decimal) => LeafType::Decimal { precision: 38, scale },
            ColumnType::Scalar(scalar) | ColumnType::Folder(scalar) => LeafType::of_scalar(*scalar),
            ColumnType::Untyped(_) => LeafType::Text,
            ColumnType::Inferred | ColumnType::Stored { .. } => LeafType::Unknown,
        };
        Self { data_type: DataType::Leaf(leaf), annotation: None }
    }
}
