//! The types of columns that hold one value, for every format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::scalar::Scalar;

/// The most digits that a column of decimals is written with.
pub const DECIMAL_DIGITS: u8 = 38;

/// The type of a column that has no parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub enum LeafType {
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

/// The tick that a time is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Unit {
    Milli,
    Micro,
    Nano,
}

/// Whether a timestamp is an instant, or what a clock showed.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Zone {
    Utc,
    Local,
    /// Parquet's INT96, in which Impala and Spark wrote both kinds without saying which.
    Unstated,
}

impl Unit {
    /// The length of one tick.
    #[inline]
    pub fn nanos(self) -> i64 {
        match self {
            Self::Milli => 1_000_000,
            Self::Micro => 1000,
            Self::Nano => 1,
        }
    }
}

impl LeafType {
    /// The widest decimal that has `scale` places.
    #[inline(always)]
    pub const fn decimal(scale: u8) -> Self {
        Self::Decimal { precision: DECIMAL_DIGITS, scale }
    }

    /// An integer of so many bits.
    #[inline(always)]
    pub const fn int(bits: u8, signed: bool) -> Self {
        Self::Int { bits, signed }
    }

    /// The type that a Rust type is written as, with the least scale or unit that it may get.
    #[inline(always)]
    pub fn of_scalar(scalar: Scalar) -> Self {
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
            Scalar::I128 | Scalar::U128 | Scalar::Decimal => Self::decimal(0),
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

    /// The least type that holds values of both.
    pub fn merge(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            _ if self == other => self,
            (Self::Unknown, known) | (known, Self::Unknown) => known,
            (Self::Int { bits, signed }, Self::Int { bits: other_bits, signed: other_signed }) => {
                let either = signed || other_signed;
                let needed =
                    |bits: u8, signed: bool| if either && !signed { 2 * bits } else { bits };
                Self::int(
                    needed(bits, signed).max(needed(other_bits, other_signed)).min(64),
                    either,
                )
            }
            (
                Self::Int { .. } | Self::Float | Self::Double,
                Self::Int { .. } | Self::Float | Self::Double,
            ) => Self::Double,
            (Self::Decimal { scale, .. }, Self::Int { .. })
            | (Self::Int { .. }, Self::Decimal { scale, .. }) => Self::decimal(scale),
            (
                Self::Decimal { precision, scale },
                Self::Decimal { precision: other_precision, scale: other_scale },
            ) => {
                let whole = precision
                    .saturating_sub(scale)
                    .max(other_precision.saturating_sub(other_scale));
                let (scale, most) =
                    (scale.max(other_scale), DECIMAL_DIGITS.max(precision).max(other_precision));
                Self::Decimal { precision: whole.saturating_add(scale).min(most), scale }
            }
            (Self::Time(unit), Self::Time(other)) => Self::Time(unit.max(other)),
            (Self::Timestamp(unit, zone), Self::Timestamp(other, other_zone))
                if zone == other_zone =>
            {
                Self::Timestamp(unit.max(other), zone)
            }
            (Self::Timestamp(_, Zone::Unstated), Self::Timestamp(..)) => self,
            (Self::Timestamp(..), Self::Timestamp(_, Zone::Unstated)) => other,
            _ => return None,
        })
    }

    /// The Rust type that holds the column's values best.
    pub fn scalar(self) -> Option<Scalar> {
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
    pub fn named(name: &str) -> Option<Self> {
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
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(_, names)| names[0])
    }
}

const NAMES: &[(LeafType, &[&str])] = &[
    (LeafType::Bool, &["boolean", "bool"]),
    (LeafType::int(8, true), &["tinyint", "int1"]),
    (LeafType::int(16, true), &["smallint", "int2", "int16", "short"]),
    (LeafType::int(32, true), &["integer", "int", "int4", "int32"]),
    (LeafType::int(64, true), &["bigint", "int8", "int64", "long"]),
    (LeafType::decimal(0), &["hugeint", "int128"]),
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
