//! The table of conversions between a value and a column's type. None of them loses anything.
//!
//! A writer asks it what a column stores for a value, a reader what a stored number stands for,
//! and a filter where its constant lies among the stored numbers.

use super::Value;
use crate::record::date_or_decimal::DateOrDecimal;
use crate::record::digits::{
    EXACT_IN_FLOAT, POWERS_OF_TEN, exact_decimal, rescale, significant_digits,
};
use crate::record::leaf_type::{DECIMAL_DIGITS, LeafType, Unit, Zone};
use crate::record::scalar::Scalar;
use crate::record::text::TextOptions;

impl LeafType {
    /// What `number` stands for in a column of this type.
    #[inline(always)]
    #[must_use]
    pub fn value_of(self, number: i128) -> Value<'static> {
        match self {
            Self::Bool => Value::Bool(number != 0),
            Self::Int { bits: 64, signed: false } => Value::UInt(number as u64),
            Self::Decimal { scale, .. } => Value::Decimal { digits: number, scale },
            Self::Date => Value::Date(number as i32),
            Self::Time(unit) => Value::Time((number as i64).saturating_mul(unit.nanos())),
            Self::Timestamp(unit, zone) => Value::Timestamp {
                nanos: number * i128::from(unit.nanos()),
                utc: zone == Zone::Utc,
            },
            Self::Uuid => Value::Uuid(number.cast_unsigned()),
            _ => Value::Int(number as i64),
        }
    }

    /// The number that a column of this type stores for `value`, unless that would change it.
    #[inline]
    #[must_use]
    pub fn number_of(self, value: Value<'_>) -> Option<i128> {
        match (self, value) {
            (Self::Int { bits, signed }, _) => {
                let (number, limit) = (value.with_scale(0)?, 1_i128 << (bits - u8::from(signed)));
                (if signed { -limit } else { 0 }..limit).contains(&number).then_some(number)
            }
            (Self::Decimal { precision, scale }, _) => {
                let (digits, limit) =
                    (value.with_scale(scale)?, POWERS_OF_TEN.get(precision as usize));
                limit.is_none_or(|&limit| digits.unsigned_abs() < limit as u128).then_some(digits)
            }
            (Self::Bool, Value::Bool(value)) => Some(value.into()),
            (Self::Date, Value::Date(days)) => Some(days.into()),
            (Self::Time(unit), Value::Time(nanos)) => unit.ticks(nanos.into()),
            (Self::Timestamp(_, Zone::Unstated), Value::Timestamp { nanos, .. }) => Some(nanos),
            (Self::Timestamp(unit, zone), Value::Timestamp { nanos, utc }) => {
                unit.ticks(nanos).filter(|_| utc == (zone == Zone::Utc))
            }
            (Self::Uuid, Value::Uuid(value)) => Some(value.cast_signed()),
            (Self::Uuid, Value::Bytes(bytes)) => Some(i128::from_be_bytes(bytes.try_into().ok()?)),
            (_, Value::Text(text) | Value::Json(text) | Value::Untyped { text, .. }) => {
                self.number_of(self.parse(text, TextOptions::USUAL)?)
            }
            _ => None,
        }
    }

    /// The float that a column of this type stores for `value`, if it reads as the same number.
    #[inline]
    #[must_use]
    pub fn float_of(self, value: Value<'_>) -> Option<f64> {
        let double = value.exact_float()?;
        if self == Self::Double {
            return Some(double);
        }
        let single = double as f32;
        let is_same = f64::from(single) == double
            || double.is_nan()
            || single.to_string().parse() == Ok(double);
        is_same.then_some(single.into())
    }

    /// Reads text that has no type, such as a CSV cell, as a field of this type would. The value
    /// may still be too large or too fine for the column. A type of text gives `None`.
    #[must_use]
    pub fn parse(self, text: &str, options: &TextOptions) -> Option<Value<'static>> {
        let parsed = |scalar| options.date_or_decimal(scalar, text).ok().map(Value::from);
        let number = || {
            let (digits, scale) = exact_decimal(&options.with_point(text)?)?;
            Some(Value::Decimal { digits, scale: scale.try_into().ok()? })
        };
        match self {
            Self::Bool => options.boolean(text).map(Value::Bool),
            Self::Int { .. } => Some(Value::Decimal { digits: options.integer(text)?, scale: 0 }),
            Self::Decimal { .. } => number(),
            Self::Float | Self::Double => {
                let text = options.with_point(text)?;
                Value::Text(&text).exact_float().map(Value::F64)
            }
            Self::Date => parsed(Scalar::Date),
            Self::Time(_) => parsed(Scalar::Time),
            Self::Timestamp(..) => parsed(Scalar::DateTimeUtc).or_else(|| parsed(Scalar::DateTime)),
            Self::Uuid => {
                let hex = text.replace('-', "");
                let is_uuid = hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
                u128::from_str_radix(&hex, 16).ok().filter(|_| is_uuid).map(Value::Uuid)
            }
            Self::Unknown | Self::Text | Self::Json | Self::Binary | Self::Interval => None,
        }
    }

    /// The date, time or decimal that `number` stands for, if its Rust type can hold it.
    #[inline(always)]
    #[must_use]
    pub fn date_or_decimal(self, number: i128, as_utc: bool) -> Option<DateOrDecimal> {
        match self.value_of(number) {
            Value::Timestamp { nanos, .. } => DateOrDecimal::timestamp(nanos, as_utc),
            other => other.date_or_decimal(),
        }
    }
}

impl Unit {
    /// `nanos` in this unit, if that is whole and fits in 64 bits.
    #[inline]
    fn ticks(self, nanos: i128) -> Option<i128> {
        let tick = self.nanos();
        match i64::try_from(nanos) {
            Ok(nanos) => (nanos % tick == 0).then(|| (nanos / tick).into()),
            Err(_) => rescale(nanos, tick.ilog10(), 0).filter(|&it| i64::try_from(it).is_ok()),
        }
    }
}

impl Value<'_> {
    /// The digits of an integer or a decimal, and how many of them follow the point.
    #[inline]
    #[must_use]
    pub fn digits(self) -> Option<(i128, u32)> {
        match self {
            Self::Int(value) => Some((value.into(), 0)),
            Self::UInt(value) => Some((value.into(), 0)),
            Self::Decimal { digits, scale } => Some((digits, scale.into())),
            _ => None,
        }
    }

    /// A number times ten to the power `scale`, if that is whole. A float stands for the shortest
    /// decimal that reads back as it.
    #[inline]
    fn with_scale(self, scale: u8) -> Option<i128> {
        let (digits, own_scale) = match self {
            Self::Text(text) | Self::Json(text) | Self::Untyped { text, .. } => exact_decimal(text),
            Self::F32(_) | Self::F64(_) => exact_decimal(&self.to_string()),
            _ => self.digits(),
        }?;
        rescale(digits, own_scale, scale.into())
    }

    /// The float that reads as the same number. Text may have more places than that keeps.
    #[inline]
    fn exact_float(self) -> Option<f64> {
        let is_near = |float: f64, whole: i128| {
            float as i128 == whole || Value::F64(float).with_scale(0) == Some(whole)
        };
        match self {
            Self::F64(value) => Some(value),
            Self::F32(value) => Some(value.into()),
            Self::Int(value) => Some(value as f64).filter(|&it| it as i128 == value.into()),
            Self::UInt(value) => Some(value as f64).filter(|&it| it as i128 == value.into()),
            Self::Decimal { digits, scale } => (self.to_string().parse().ok())
                .filter(|&float| Value::F64(float).with_scale(scale) == Some(digits)),
            Self::Text(text) | Self::Json(text) | Self::Untyped { text, .. } => {
                TextOptions::USUAL.float(text).filter(|&float: &f64| {
                    float.abs() < EXACT_IN_FLOAT as f64
                        || text.trim().parse().ok().is_none_or(|id| is_near(float, id))
                })
            }
            _ => None,
        }
    }

    /// The type that it asks for when nothing else says. A decimal gets at least `least_scale` places.
    #[inline]
    #[must_use]
    pub fn natural_type(self, least_scale: u8) -> LeafType {
        let unit = |is_whole_micros| if is_whole_micros { Unit::Micro } else { Unit::Nano };
        match self {
            Self::Null | Self::List(_) | Self::Map(_) => LeafType::Unknown,
            Self::Bool(_) => LeafType::Bool,
            Self::Int(_) => LeafType::int(64, true),
            Self::UInt(_) => LeafType::int(64, false),
            Self::F32(_) => LeafType::Float,
            Self::F64(_) => LeafType::Double,
            Self::Text(_) | Self::Untyped { .. } => LeafType::Text,
            Self::Json(text) if self.json_number().is_some() => type_of_long(text, least_scale),
            Self::Json(_) => LeafType::Json,
            Self::Bytes(_) => LeafType::Binary,
            Self::Uuid(_) => LeafType::Uuid,
            Self::Decimal { scale, .. } => LeafType::decimal(scale.max(least_scale)),
            Self::Date(_) => LeafType::Date,
            Self::Time(nanos) => LeafType::Time(unit(nanos % 1000 == 0)),
            Self::Timestamp { nanos, utc } => {
                let is_whole =
                    i64::try_from(nanos).map_or_else(|_| nanos % 1000 == 0, |it| it % 1000 == 0);
                LeafType::Timestamp(unit(is_whole), if utc { Zone::Utc } else { Zone::Local })
            }
        }
    }
}

/// The type for a number that is not the shortest spelling of a float. It is a float all the same if
/// every digit is that float's, as when C's `%.17g` writes 0.1 as `0.10000000000000001`.
#[cold]
fn type_of_long(text: &str, least_scale: u8) -> LeafType {
    let (own, float) = (significant_digits(text), text.parse().unwrap_or(f64::NAN));
    if text.contains(['.', 'e', 'E'])
        && significant_digits(&format!("{float:.*e}", own.len().saturating_sub(1))) == own
    {
        return LeafType::Double;
    }
    let places = exact_decimal(text).map_or(0, |(_, places)| places.min(DECIMAL_DIGITS.into()));
    LeafType::decimal(least_scale.max(places as u8))
}
