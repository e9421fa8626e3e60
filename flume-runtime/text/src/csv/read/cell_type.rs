//! What each cell of a record takes, for judging the first rows of a file without the record's type.

use flume_core::record::{Description, Scalar, Structure, TextOptions};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CellType {
    takes: Takes,
    pub(super) is_optional: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Takes {
    AnyText,
    Scalar(Scalar),
    Variants(Vec<String>),
    /// Whatever a parser of the user's does.
    Unknown,
}

/// What a type makes of a cell.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// Text or `None`, which any cell could be.
    Text,
    Parsed,
    Refused,
    Unknown,
}

impl CellType {
    /// The type of a column that the record leaves out.
    pub(super) const TEXT: &'static Self = &Self { takes: Takes::AnyText, is_optional: false };

    /// A value of several cells is unknown.
    pub(super) fn of(value: &Description) -> Self {
        let inner = value.without_option();
        let takes = match &inner.structure {
            Structure::Scalar(Scalar::Text | Scalar::Bytes) | Structure::Any
                if !inner.is_standard =>
            {
                Takes::Unknown
            }
            Structure::Scalar(Scalar::Text | Scalar::Bytes | Scalar::Unit) => Takes::AnyText,
            Structure::Scalar(scalar) => Takes::Scalar(*scalar),
            Structure::Enum(variants) if inner.is_standard => {
                Takes::Variants(variants.iter().map(|variant| variant.name.to_owned()).collect())
            }
            _ => Takes::Unknown,
        };
        Self { takes, is_optional: value.is_option() }
    }

    /// Appends the cells of `value`, laid flat. A list has those of one element.
    pub(super) fn flatten(value: &Description, is_optional: bool, cells: &mut Vec<Self>) {
        let (is_optional, inner) = (is_optional || value.is_option(), value.without_option());
        match inner.structure {
            Structure::Struct(_) | Structure::Tuple(_) | Structure::List(_) => {
                inner.parts().into_iter().for_each(|part| Self::flatten(part, is_optional, cells));
            }
            _ => cells.push(Self { is_optional, ..Self::of(value) }),
        }
    }

    pub(super) fn fit(&self, cell: &str, is_null: bool, text_options: &TextOptions) -> Fit {
        let is_taken = match &self.takes {
            _ if is_null && self.is_optional => return Fit::Text,
            Takes::AnyText => return Fit::Text,
            Takes::Unknown => return Fit::Unknown,
            Takes::Variants(names) => names.iter().any(|name| name == cell),
            Takes::Scalar(scalar) => parses(*scalar, cell, text_options),
        };
        if is_taken { Fit::Parsed } else { Fit::Refused }
    }
}

/// Whether `cell` spells a `scalar`. Any number counts as one of every type of number.
pub(super) fn parses(scalar: Scalar, cell: &str, text_options: &TextOptions) -> bool {
    match scalar {
        Scalar::Bool => text_options.boolean(cell).is_some(),
        Scalar::Char => cell.chars().count() == 1,
        Scalar::Date
        | Scalar::Time
        | Scalar::DateTime
        | Scalar::DateTimeUtc
        | Scalar::DateTimeOffset => text_options.date_or_decimal(scalar, cell).is_ok(),
        _ => text_options.float::<f64>(cell).is_some(),
    }
}
