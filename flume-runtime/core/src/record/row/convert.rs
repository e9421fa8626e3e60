//! Gives a cell to serde, as whatever type is asked for that can hold it exactly.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::de::StrRead;

use super::cell::Cell;
use crate::record::cast::same_type;
use crate::record::known::Known;
use crate::record::names::is_decimal;
use crate::record::scalar::Scalar;
use crate::record::spelling::{Spelling, TextCell, rescale};

pub(super) type Mismatch = serde::de::value::Error;
type Result<T> = std::result::Result<T, Mismatch>;

/// The value of a column that is not there, which only an `Option` has.
pub(super) fn missing<'a, T: Deserialize<'a>>() -> Result<T> {
    struct Missing;

    impl<'a> Deserializer<'a> for Missing {
        type Error = Mismatch;

        fn deserialize_any<V: Visitor<'a>>(self, _: V) -> Result<V::Value> {
            Err(Mismatch::custom("it is missing"))
        }

        fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            visitor.visit_none()
        }

        serde::forward_to_deserialize_any! {
            <V: Visitor<'a>> bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string
            bytes byte_buf unit unit_struct newtype_struct seq tuple tuple_struct map struct enum
            identifier ignored_any
        }
    }
    T::deserialize(Missing)
}

impl<'a> Cell<'a> {
    #[inline]
    fn visit_integer<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let whole = match self {
            Self::Int(value) => return visitor.visit_i64(value),
            Self::F32(value) => whole_float(value.into()),
            Self::F64(value) => whole_float(value),
            Self::Decimal { digits, scale } => rescale(digits, scale.into(), 0),
            _ => None,
        };
        match whole.map(|whole| (whole, i64::try_from(whole), u64::try_from(whole))) {
            None => self.deserialize_any(visitor),
            Some((_, Ok(small), _)) => visitor.visit_i64(small),
            Some((_, _, Ok(large))) => visitor.visit_u64(large),
            Some((wide, ..)) => visitor.visit_i128(wide),
        }
    }

    #[inline]
    fn visit_float<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let value = match self {
            _ if is_decimal::<V::Value>() => return self.deserialize_any(visitor),
            Self::F64(value) => value,
            // With both operands exact, the one division rounds correctly.
            Self::Decimal { digits, scale } if digits.unsigned_abs() < 1 << 53 && scale <= 18 => {
                digits as i64 as f64 / 10_i64.pow(scale.into()) as f64
            }
            Self::Decimal { .. } => self.to_string().parse().map_err(Mismatch::custom)?,
            _ => return self.deserialize_any(visitor),
        };
        let is_narrow = Scalar::of::<V::Value>() == Some(Scalar::F32);
        if is_narrow && value.is_finite() && (value as f32).is_infinite() {
            return Err(Mismatch::custom("it is too large"));
        }
        visitor.visit_f64(value)
    }

    #[inline]
    fn visit_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Text(text) | Self::Json(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn visit_text<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Text(text) | Self::Json(text) => Spelling::USUAL.visit(text, visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    /// Visits a date, a time or a decimal.
    #[inline]
    fn visit_known<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match (self.known(), Scalar::of::<V::Value>()) {
            (Some(Known::DateTime(_)), Some(Scalar::DateTimeOffset)) => {
                Err(Mismatch::custom("the timestamp has no time zone; get it as a `NaiveDateTime`"))
            }
            (Some(Known::DateTimeUtc(at)), Some(Scalar::DateTime)) => {
                Known::DateTime(at.naive_utc()).visit(visitor)
            }
            (Some(known @ Known::Date(_)), Some(Scalar::DateTime))
            | (Some(known @ (Known::DateTime(_) | Known::DateTimeUtc(_))), Some(Scalar::Date)) => {
                Spelling::USUAL.visit_transient(&known.to_string(), visitor)
            }
            (Some(known), _) => known.visit(visitor),
            (None, wanted) if matches!(self, Self::Decimal { .. }) => match wanted {
                Some(Scalar::Decimal) => Err(Mismatch::custom(
                    "it has more digits than a `Decimal` holds; get it as text",
                )),
                _ => visitor.visit_string(self.to_string()),
            },
            (None, _) => Err(Mismatch::custom("the date or time is out of range")),
        }
    }
}

/// A JSON number that a date format such as `%s` can read.
#[derive(Clone, Copy)]
pub(super) struct NumberOrMoment<'a> {
    pub(super) number: i64,
    pub(super) spelling: &'a Spelling,
}

impl<'a> Deserializer<'a> for NumberOrMoment<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match Scalar::of::<V::Value>().is_some_and(Scalar::is_moment) {
            true => self.spelling.visit_transient(&self.number.to_string(), visitor),
            false => visitor.visit_i64(self.number),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>> bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes
        byte_buf unit unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

fn parse_json<'a, T>(
    text: &'a str,
    read: impl FnOnce(&mut serde_json::Deserializer<StrRead<'a>>) -> serde_json::Result<T>,
) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(Mismatch::custom)
}

/// Past 2^53 a float no longer says which integer it was.
fn whole_float(value: f64) -> Option<i128> {
    (value.fract() == 0.0 && value.abs() <= (1_u64 << 53) as f64).then_some(value as i128)
}

macro_rules! forward {
    ($($target:ident: $($method:ident)*;)*) => {$($(
        #[inline]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            match self {
                Self::Untyped { text, is_null } => {
                    TextCell::spelled(text, is_null, Spelling::USUAL).$method(visitor)
                }
                Self::Json(text) if self.json_number().is_some() => {
                    TextCell::new(Some(text)).$method(visitor)
                }
                _ => self.$target(visitor),
            }
        }
    )*)*};
}

impl<'a> Deserializer<'a> for Cell<'a> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Int(value) => visitor.visit_i64(value),
            Self::UInt(value) => visitor.visit_u64(value),
            // A `Decimal` would round a float that is too small for it.
            Self::F32(_) | Self::F64(_) if is_decimal::<V::Value>() => {
                Spelling::USUAL.visit_transient(&self.to_string(), visitor)
            }
            Self::F32(value) => visitor.visit_f32(value),
            Self::F64(value) => visitor.visit_f64(value),
            Self::Text(text) if is_decimal::<V::Value>() => Spelling::USUAL.visit(text, visitor),
            Self::Text(text) => visitor.visit_borrowed_str(text),
            Self::Json(text) if is_decimal::<V::Value>() => Spelling::USUAL.visit(text, visitor),
            Self::Json(text) => parse_json(text, |json| json.deserialize_any(visitor)),
            Self::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) if same_type::<V::Value, serde_json::Value>() => visitor.visit_str(text),
                _ => visitor.visit_borrowed_bytes(bytes),
            },
            Self::Untyped { text, is_null } => {
                TextCell::spelled(text, is_null, Spelling::USUAL).deserialize_any(visitor)
            }
            Self::Decimal { .. } | Self::Date(_) | Self::Time(_) | Self::Timestamp { .. } => {
                self.visit_known(visitor)
            }
            Self::Uuid(_) => visitor.visit_string(self.to_string()),
            Self::List(cells) => SeqDeserializer::new(cells).deserialize_any(visitor),
            Self::Map(cells) => MapDeserializer::new(cells.pairs()).deserialize_any(visitor),
        }
    }

    forward! {
        visit_integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
            deserialize_i128 deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
            deserialize_u128;
        visit_float: deserialize_f32 deserialize_f64;
        visit_text: deserialize_str deserialize_string deserialize_char deserialize_identifier;
        visit_bytes: deserialize_bytes deserialize_byte_buf;
        deserialize_any: deserialize_bool deserialize_unit deserialize_map;
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        match self {
            Self::Map(cells) => {
                SeqDeserializer::new(cells.pairs().map(|(_, value)| value)).deserialize_any(visitor)
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self {
            Self::Text(text) | Self::Untyped { text, .. } => {
                visitor.visit_enum(BorrowedStrDeserializer::new(text))
            }
            Self::Map(cells) => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(cells.pairs())))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(<V: Visitor<'a>> unit_struct tuple_struct struct);
}

impl<'a> IntoDeserializer<'a, Mismatch> for Cell<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
