//! The types of columns, as both the reader and the writer think of them.

use std::fmt;

use flume_core::record::Scalar;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::Type;
use serde::{Deserialize, Serialize};

/// The Julian day of 1970-01-01, which INT96 timestamps count by.
pub(super) const EPOCH_DAY: i128 = 2_440_588;
pub(super) const DAY_NANOS: i128 = 86_400_000_000_000;

/// The type of a column, with all that is nested in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum DataType {
    Leaf(LeafType),
    List(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
    Struct(Vec<(String, DataType)>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum LeafType {
    /// Nothing but nulls.
    #[default]
    Unknown,
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float,
    Double,
    Text,
    Json,
    Binary,
    Uuid,
    Interval,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Time(Unit),
    Timestamp(Unit, Zone),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Unit {
    Milli,
    Micro,
    Nano,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Zone {
    Utc,
    Local,
    /// The physical type INT96, in which Impala and Spark wrote both kinds without saying which.
    Unstated,
}

impl DataType {
    /// Calls `visit` with each leaf and its path, such as `lines[].price`.
    pub(super) fn each_leaf(&mut self, path: &str, visit: &mut dyn FnMut(&str, &mut LeafType)) {
        match self {
            Self::Leaf(leaf) => visit(path, leaf),
            Self::List(entry) => entry.each_leaf(&entry_path(path), visit),
            Self::Map(key, value) => {
                key.each_leaf(&field_path(path, "key"), visit);
                value.each_leaf(&field_path(path, "value"), visit);
            }
            Self::Struct(fields) => fields
                .iter_mut()
                .for_each(|(name, field)| field.each_leaf(&field_path(path, name), visit)),
        }
    }

    /// The fields of a struct, such as a whole row.
    pub(super) fn fields(&self) -> &[(String, Self)] {
        if let Self::Struct(fields) = self { fields } else { &[] }
    }
}

pub(super) fn field_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

pub(super) fn entry_path(list: &str) -> String {
    format!("{list}[]")
}

impl Unit {
    #[inline]
    pub(super) fn nanos(self) -> i64 {
        match self {
            Self::Milli => 1_000_000,
            Self::Micro => 1000,
            Self::Nano => 1,
        }
    }

    fn of(unit: &TimeUnit) -> Self {
        match unit {
            TimeUnit::MILLIS => Self::Milli,
            TimeUnit::MICROS => Self::Micro,
            TimeUnit::NANOS => Self::Nano,
        }
    }
}

impl LeafType {
    pub(super) const fn int(bits: u8, signed: bool) -> Self {
        Self::Int { bits, signed }
    }

    /// The type of a primitive field of a file.
    pub(super) fn of(field: &Type) -> Self {
        use ConvertedType as Old;
        let info = field.get_basic_info();
        // The library fills in the converted type from the logical one, where there is a match.
        match (field.get_physical_type(), info.logical_type_ref(), info.converted_type()) {
            (Physical::INT96, ..) => Self::Timestamp(Unit::Nano, Zone::Unstated),
            (_, Some(LogicalType::Unknown), _) => Self::Unknown,
            (_, Some(LogicalType::Float16), _) | (Physical::FLOAT, ..) => Self::Float,
            (_, Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Some(LogicalType::Time(time)), _) => Self::Time(Unit::of(&time.unit)),
            (_, Some(LogicalType::Timestamp(time)), _) => {
                let zone = if time.is_adjusted_to_u_t_c { Zone::Utc } else { Zone::Local };
                Self::Timestamp(Unit::of(&time.unit), zone)
            }
            (.., Old::DECIMAL) => Self::Decimal {
                precision: field.get_precision().clamp(1, 255) as u8,
                scale: field.get_scale().clamp(0, 255) as u8,
            },
            (.., Old::INT_8) => Self::int(8, true),
            (.., Old::INT_16) => Self::int(16, true),
            (.., Old::UINT_8) => Self::int(8, false),
            (.., Old::UINT_16) => Self::int(16, false),
            (.., Old::UINT_32) => Self::int(32, false),
            (.., Old::UINT_64) => Self::int(64, false),
            (.., Old::DATE) => Self::Date,
            (.., Old::TIME_MILLIS) => Self::Time(Unit::Milli),
            (.., Old::TIME_MICROS) => Self::Time(Unit::Micro),
            (.., Old::TIMESTAMP_MILLIS) => Self::Timestamp(Unit::Milli, Zone::Utc),
            (.., Old::TIMESTAMP_MICROS) => Self::Timestamp(Unit::Micro, Zone::Utc),
            (.., Old::INTERVAL) => Self::Interval,
            (.., Old::UTF8 | Old::ENUM) => Self::Text,
            (.., Old::JSON) => Self::Json,
            (Physical::BOOLEAN, ..) => Self::Bool,
            (Physical::INT32, ..) => Self::int(32, true),
            (Physical::INT64, ..) => Self::int(64, true),
            (Physical::DOUBLE, ..) => Self::Double,
            (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) => Self::Binary,
        }
    }

    /// The type that a Rust type is written as, with the least scale or unit that it may get.
    pub(super) fn of_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Unit => Self::Unknown,
            Scalar::Bool => Self::Bool,
            Scalar::I8 => Self::int(8, true),
            Scalar::I16 => Self::int(16, true),
            Scalar::I32 => Self::int(32, true),
            Scalar::I64 => Self::int(64, true),
            Scalar::U8 => Self::int(8, false),
            Scalar::U16 => Self::int(16, false),
            Scalar::U32 => Self::int(32, false),
            Scalar::U64 => Self::int(64, false),
            Scalar::I128 | Scalar::U128 | Scalar::Decimal => {
                Self::Decimal { precision: 38, scale: 0 }
            }
            Scalar::F32 => Self::Float,
            Scalar::F64 => Self::Double,
            Scalar::Char | Scalar::Text => Self::Text,
            Scalar::Bytes => Self::Binary,
            Scalar::Date => Self::Date,
            Scalar::Time => Self::Time(Unit::Micro),
            Scalar::DateTime => Self::Timestamp(Unit::Micro, Zone::Local),
            Scalar::DateTimeUtc | Scalar::DateTimeOffset => Self::Timestamp(Unit::Micro, Zone::Utc),
        }
    }

    /// The Rust type that holds the column's values best.
    pub(super) fn scalar(self) -> Option<Scalar> {
        use Scalar::*;
        match self {
            Self::Unknown | Self::Json | Self::Uuid | Self::Interval => None,
            Self::Decimal { .. } => Some(Decimal),
            Self::Time(_) => Some(Time),
            Self::Timestamp(_, Zone::Utc) => Some(DateTimeUtc),
            Self::Timestamp(..) => Some(DateTime),
            _ => [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Text, Bytes, Date]
                .into_iter()
                .find(|&scalar| Self::of_scalar(scalar) == self),
        }
    }

    /// Reads a type's name as DuckDB spells it.
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let Some(size) = name.strip_prefix("decimal").or(name.strip_prefix("numeric")) else {
            let is_named = |(_, names): &&(Self, &[&str])| names.contains(&name.as_str());
            return NAMES.iter().find(is_named).map(|&(leaf, _)| leaf);
        };
        let size = size.trim().strip_prefix('(')?.strip_suffix(')')?;
        let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
        let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
        ((1..=38).contains(&precision) && scale <= precision)
            .then_some(Self::Decimal { precision, scale })
    }

    /// The usual name of each type but decimals.
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(_, names)| names[0])
    }
}

const NAMES: &[(LeafType, &[&str])] = &[
    (LeafType::Bool, &["boolean", "bool"]),
    (LeafType::int(8, true), &["tinyint", "int1"]),
    (LeafType::int(16, true), &["smallint", "int2", "int16", "short"]),
    (LeafType::int(32, true), &["integer", "int", "int4", "int32"]),
    (LeafType::int(64, true), &["bigint", "int8", "int64", "long"]),
    (LeafType::Decimal { precision: 38, scale: 0 }, &["hugeint", "int128"]),
    (LeafType::int(8, false), &["utinyint", "uint8"]),
    (LeafType::int(16, false), &["usmallint", "uint16"]),
    (LeafType::int(32, false), &["uinteger", "uint32"]),
    (LeafType::int(64, false), &["ubigint", "uint64"]),
    (LeafType::Float, &["float", "real", "float4"]),
    (LeafType::Double, &["double", "double precision", "float8"]),
    (LeafType::Text, &["varchar", "text", "string"]),
    (LeafType::Json, &["json"]),
    (LeafType::Binary, &["blob", "binary", "bytea"]),
    (LeafType::Uuid, &["uuid"]),
    (LeafType::Interval, &["interval"]),
    (LeafType::Date, &["date"]),
    (LeafType::Time(Unit::Milli), &["time_ms"]),
    (LeafType::Time(Unit::Micro), &["time"]),
    (LeafType::Time(Unit::Nano), &["time_ns"]),
    (LeafType::Timestamp(Unit::Milli, Zone::Local), &["timestamp_ms"]),
    (
        LeafType::Timestamp(Unit::Micro, Zone::Local),
        &["timestamp", "timestamp_us", "datetime", "timestamp without time zone"],
    ),
    (LeafType::Timestamp(Unit::Nano, Zone::Local), &["timestamp_ns"]),
    (LeafType::Timestamp(Unit::Milli, Zone::Utc), &["timestamptz_ms"]),
    (LeafType::Timestamp(Unit::Micro, Zone::Utc), &["timestamptz", "timestamp with time zone"]),
    (LeafType::Timestamp(Unit::Nano, Zone::Utc), &["timestamptz_ns"]),
    (LeafType::Timestamp(Unit::Nano, Zone::Unstated), &["timestamp_int96"]),
];

impl fmt::Display for LeafType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => f.write_str(
                NAMES.iter().find(|(leaf, _)| leaf == self).map_or("null", |(_, names)| names[0]),
            ),
        }
    }
}
