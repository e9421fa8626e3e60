//! One value of any column, whatever format it comes from or goes to.
//!
//! | from | to | where |
//! |---|---|---|
//! | a value | a Rust type | [`ValueReader`] |
//! | a Rust type | a value | [`capture`] |
//! | a value | a column's type | [`convert`] |
//! | a value | a row's bytes | [`encoding`] |

pub(super) mod capture;
mod convert;
mod de;
pub(super) mod encoding;

use std::fmt::{self, Display};

use serde::ser::{Error as _, Serialize, Serializer};

pub use self::de::ValueReader;
pub(super) use self::de::{Mismatch, missing};
pub use self::encoding::Values;
use super::date_or_decimal::{DateOrDecimal, days_of, nanos_of, nanos_of_time};

/// One value of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// It is read back as an `Int` if it fits one.
    UInt(u64),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A CSV cell or a partition's value, which is parsed as whatever it is asked for.
    Untyped {
        text: &'a str,
        is_null: bool,
    },
    /// A value as its JSON text: a number that no other cell holds exactly, or what a JSON column has.
    Json(&'a str),
    Decimal {
        digits: i128,
        scale: u8,
    },
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i64),
    /// Nanoseconds since 1970 began.
    Timestamp {
        nanos: i128,
        utc: bool,
    },
    Uuid(u128),
    List(Values<'a>),
    /// Keys and values in turn. Also a struct.
    Map(Values<'a>),
}

impl Value<'_> {
    /// Whether an `Option` reads it as `None`.
    #[inline]
    #[must_use]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null | Self::Untyped { is_null: true, .. })
    }

    /// The text of a JSON number.
    #[inline]
    #[must_use]
    pub fn json_number(&self) -> Option<&str> {
        match self {
            Self::Json(text) if text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                Some(text)
            }
            _ => None,
        }
    }

    /// The date, time or decimal, if it is one and its Rust type can hold it.
    #[inline]
    #[must_use]
    pub fn date_or_decimal(self) -> Option<DateOrDecimal> {
        match self {
            Self::Date(days) => DateOrDecimal::date(days),
            Self::Time(nanos) => DateOrDecimal::time(nanos),
            Self::Timestamp { nanos, utc } => DateOrDecimal::timestamp(nanos, utc),
            Self::Decimal { digits, scale } => DateOrDecimal::decimal(digits, scale.into()),
            _ => None,
        }
    }
}

impl From<DateOrDecimal> for Value<'_> {
    #[inline]
    fn from(value: DateOrDecimal) -> Self {
        match value {
            DateOrDecimal::Date(date) => Self::Date(days_of(date)),
            DateOrDecimal::Time(time) => Self::Time(nanos_of_time(time)),
            DateOrDecimal::DateTime(at) => Self::Timestamp { nanos: nanos_of(at), utc: false },
            DateOrDecimal::DateTimeUtc(at) => {
                Self::Timestamp { nanos: nanos_of(at.naive_utc()), utc: true }
            }
            DateOrDecimal::Decimal(value) => {
                Self::Decimal { digits: value.mantissa(), scale: value.scale() as u8 }
            }
        }
    }
}

/// Text is quoted. Dates, decimals and UUIDs are spelled as their Rust types read them.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Text(text) | Self::Untyped { text, .. } => write!(f, "{text:?}"),
            Self::Json(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Decimal { digits, scale } => {
                let scale = usize::from(scale);
                let text = format!("{:0width$}", digits.unsigned_abs(), width = scale + 1);
                let (whole, fraction) = text.split_at(text.len() - scale);
                let (sign, point) = (&"-"[..usize::from(digits < 0)], &"."[..scale.min(1)]);
                write!(f, "{sign}{whole}{point}{fraction}")
            }
            Self::Date(_) | Self::Time(_) | Self::Timestamp { .. } => {
                match self.date_or_decimal() {
                    Some(known) => known.fmt(f),
                    None => write!(f, "{self:?}"),
                }
            }
            Self::Uuid(value) => {
                let hex = format!("{value:032x}");
                let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
                f.write_str(&groups.join("-"))
            }
            Self::List(cells) => {
                write!(f, "[{}]", cells.map(|cell| cell.to_string()).collect::<Vec<_>>().join(", "))
            }
            Self::Map(cells) => {
                let entries = cells.pairs().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Serialize for Value<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null | Self::Untyped { is_null: true, .. } => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Int(value) => serializer.serialize_i64(value),
            Self::UInt(value) => serializer.serialize_u64(value),
            Self::F32(value) => serializer.serialize_f32(value),
            Self::F64(value) => serializer.serialize_f64(value),
            Self::Text(text) | Self::Untyped { text, .. } | Self::Json(text) => {
                serializer.serialize_str(text)
            }
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Self::Decimal { .. } | Self::Uuid(_) => serializer.collect_str(self),
            Self::Date(_) | Self::Time(_) | Self::Timestamp { .. } => {
                match self.date_or_decimal() {
                    Some(known) => serializer.collect_str(&known),
                    None => Err(S::Error::custom("a date or time is out of range")),
                }
            }
            Self::List(cells) => serializer.collect_seq(cells),
            Self::Map(cells) => serializer.collect_map(cells.pairs()),
        }
    }
}
