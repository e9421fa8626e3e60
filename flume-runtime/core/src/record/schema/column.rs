//! One column of a source or a `Row`.

use serde::{Deserialize, Serialize};

use super::data_type::DataType;
use crate::record::leaf_type::LeafType;
use crate::record::text::TextOptions;
use crate::record::value::Value;

/// One column of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
}

/// A column's type, and how it came by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnType {
    /// Nothing is known, so a writer goes by the values.
    Inferred,
    /// It was set from a value of this type. A decimal's scale and a time's unit may yet grow.
    Set(LeafType),
    /// It holds text, which is parsed when it is asked for.
    Untyped(TextOptions),
    /// It holds the text of a table's folders, which all spell a value of this type.
    Folder(LeafType),
    /// It came from a file that has a schema.
    Stored {
        data_type: DataType,
        /// What else the file says of it, for that format's writer.
        annotation: Option<String>,
        /// Whether that allows only some values of the type, as an enum's variants do.
        limits_values: bool,
    },
}

impl ColumnType {
    /// The type that it is written as, as far as that is known.
    #[must_use]
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Inferred => DataType::UNKNOWN,
            Self::Set(leaf) | Self::Folder(leaf) => DataType::Leaf(*leaf),
            Self::Untyped(_) => DataType::Leaf(LeafType::Text),
            Self::Stored { data_type, .. } => data_type.clone(),
        }
    }

    /// What its text is read by.
    #[inline(always)]
    #[must_use]
    pub fn text_options(&self) -> &TextOptions {
        if let Self::Untyped(options) = self { options } else { TextOptions::USUAL }
    }

    /// `value` as what it stands for in a column of this type.
    #[inline]
    #[must_use]
    pub fn typed<'a>(&self, value: Value<'a>) -> Value<'a> {
        match (self, value) {
            (Self::Folder(LeafType::Int { .. }), Value::Untyped { text, is_null: false }) => {
                text.parse().map_or(value, Value::Int)
            }
            _ => value,
        }
    }

    /// What it turns into, if anything, when its column is set to `value` of the type `new`.
    pub(crate) fn changed_by(&self, new: &Self, value: Value<'_>) -> Option<Self> {
        (!self.admits(new, value)).then(|| new.clone())
    }

    fn admits(&self, new: &Self, value: Value<'_>) -> bool {
        let (
            &Self::Stored { data_type: DataType::Leaf(old), limits_values: false, .. },
            &Self::Set(new),
        ) = (self, new)
        else {
            return self == new;
        };
        match (old, new, value) {
            (LeafType::Int { bits, .. }, LeafType::Int { bits: new_bits, .. }, _) => {
                new_bits <= bits && (value.is_null() || old.number_of(value).is_some())
            }
            (LeafType::Decimal { scale, .. }, _, Value::Decimal { scale: new_scale, .. }) => {
                new_scale <= scale
            }
            _ => old.scalar().is_some() && old.scalar() == new.scalar(),
        }
    }
}
