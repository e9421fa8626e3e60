//! Gives a value to serde, as whatever type is asked for that can hold it.
//!
//! Each format reads its usual cases itself, for speed, and leaves the others to this.

use std::marker::PhantomData;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, Error, IntoDeserializer, Visitor};
use serde_json::de::StrRead;

use super::Value;
use crate::record::cast::same_type;
use crate::record::date_or_decimal::DateOrDecimal;
use crate::record::digits::{EXACT_IN_FLOAT, exact_decimal, nearest_float, rescale};
use crate::record::names::is_decimal;
use crate::record::scalar::Scalar;
use crate::record::text::{TextCell, TextOptions};

pub(crate) type Mismatch = serde::de::value::Error;

/// The value of a column that is not there, which only an `Option` has.
pub(crate) fn missing<'a, T: Deserialize<'a>>() -> Option<T> {
    struct Missing;

    impl<'a> Deserializer<'a> for Missing {
        type Error = Mismatch;

        fn deserialize_any<V: Visitor<'a>>(self, _: V) -> Result<V::Value, Mismatch> {
            Err(Mismatch::custom("it is missing"))
        }

        fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            visitor.visit_none()
        }

        serde::forward_to_deserialize_any! {
            <V: Visitor<'a>> bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string
            bytes byte_buf unit unit_struct newtype_struct seq tuple tuple_struct map struct enum
            identifier ignored_any
        }
    }
    T::deserialize(Missing).ok()
}

/// A value as a `Deserializer`, with the options that its text is read by.
pub struct ValueReader<'a, E> {
    value: Value<'a>,
    options: &'a TextOptions,
    error: PhantomData<fn() -> E>,
}

impl<'a> Value<'a> {
    /// For serde to read.
    #[inline(always)]
    #[must_use]
    pub fn reader<E>(self, options: &'a TextOptions) -> ValueReader<'a, E> {
        ValueReader { value: self, options, error: PhantomData }
    }
}

impl<'a, E: Error> ValueReader<'a, E> {
    #[inline]
    fn visit_integer<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        let whole = match self.value {
            Value::Int(value) => return visitor.visit_i64(value),
            Value::F32(value) => whole_float(value.into()),
            Value::F64(value) => whole_float(value),
            Value::Decimal { digits, scale } => rescale(digits, scale.into(), 0),
            Value::Json(text) if self.value.json_number().is_some() => {
                exact_decimal(text).and_then(|(digits, scale)| rescale(digits, scale, 0))
            }
            _ => None,
        };
        match whole.map(|whole| (whole, i64::try_from(whole), u64::try_from(whole))) {
            None => self.deserialize_any(visitor),
            Some((_, Ok(small), _)) => visitor.visit_i64(small),
            Some((_, _, Ok(large))) => visitor.visit_u64(large),
            Some((wide, ..)) => visitor.visit_i128(wide),
        }
    }

    fn visit_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value.json_number().and_then(|text| text.parse().ok()) {
            Some(value) => visitor.visit_u128(value),
            None => self.visit_integer(visitor),
        }
    }

    #[inline]
    fn visit_float<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        let value = match self.value {
            _ if is_decimal::<V::Value>() => return self.deserialize_any(visitor),
            Value::F64(value) => value,
            Value::Decimal { digits, scale } => nearest_float(digits, scale),
            Value::Json(text) if let Some(value) = TextOptions::USUAL.float(text) => value,
            _ => return self.deserialize_any(visitor),
        };
        let is_narrow = Scalar::of::<V::Value>() == Some(Scalar::F32);
        if is_narrow && value.is_finite() && (value as f32).is_infinite() {
            return Err(E::custom(format_args!(
                "{value:e} is too large for `f32`; read it as `f64`"
            )));
        }
        visitor.visit_f64(value)
    }

    #[inline]
    fn visit_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value {
            Value::Text(text) | Value::Json(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn visit_text<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        match self.text() {
            Some(text) => self.options.visit(text, visitor),
            None => self.deserialize_any(visitor),
        }
    }

    /// Older writers of Parquet do not mark their text, so bytes may be some.
    #[inline]
    fn text(&self) -> Option<&'a str> {
        match self.value {
            Value::Text(text) | Value::Json(text) | Value::Untyped { text, .. } => Some(text),
            Value::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    #[inline]
    fn visit_date_or_decimal<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        use DateOrDecimal::{Date, DateTime, DateTimeUtc};
        match (self.value.date_or_decimal(), Scalar::of::<V::Value>()) {
            (Some(DateTime(_)), Some(Scalar::DateTimeOffset | Scalar::DateTimeUtc)) => {
                Err(E::custom("it has no time zone; read it as a `NaiveDateTime`"))
            }
            (Some(DateTimeUtc(at)), Some(Scalar::DateTime)) => {
                DateTime(at.naive_utc()).visit(visitor)
            }
            (Some(own @ Date(_)), Some(Scalar::DateTime | Scalar::DateTimeOffset))
            | (Some(own @ (DateTime(_) | DateTimeUtc(_))), Some(Scalar::Date)) => {
                TextOptions::USUAL.visit_transient(&own.to_string(), visitor)
            }
            (Some(own), _) => own.visit(visitor),
            (None, _) if matches!(self.value, Value::Decimal { .. }) => {
                TextOptions::USUAL.visit_transient(&self.value.to_string(), visitor)
            }
            (None, _) => Err(E::custom("the date or time is out of range")),
        }
    }

    /// Reads a list, a struct or a map, which may be the text of a JSON column.
    fn visit_nested<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value {
            Value::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            Value::Text(text) | Value::Json(text) if same_type::<V::Value, Vec<u8>>() => {
                SeqDeserializer::new(text.bytes()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }
}

fn parse_json<'a, T, E: Error>(
    text: &'a str,
    read: impl FnOnce(&mut serde_json::Deserializer<StrRead<'a>>) -> serde_json::Result<T>,
) -> Result<T, E> {
    let mut json = serde_json::Deserializer::from_str(text);
    read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(E::custom)
}

/// A larger float no longer says which integer it was.
fn whole_float(value: f64) -> Option<i128> {
    (value.fract() == 0.0 && value.abs() <= EXACT_IN_FLOAT as f64).then_some(value as i128)
}

macro_rules! forward {
    ($($target:ident: $($method:ident)*;)*) => {$($(
        #[inline]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
            match self.value {
                Value::Untyped { text, is_null } => {
                    TextCell::spelled(text, is_null, self.options).$method(visitor)
                }
                _ => self.$target(visitor),
            }
        }
    )*)*};
}

impl<'a, E: Error> Deserializer<'a> for ValueReader<'a, E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        let wants_moment = Scalar::of::<V::Value>().is_some_and(Scalar::is_moment);
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            // A date format such as `%s` reads a number.
            Value::Int(number) if wants_moment && !self.options.date_formats.is_empty() => {
                self.options.visit_transient(&number.to_string(), visitor)
            }
            Value::Int(value) => visitor.visit_i64(value),
            Value::UInt(value) => visitor.visit_u64(value),
            // A `Decimal` would round a float that is too small for it.
            Value::F32(_) | Value::F64(_) if is_decimal::<V::Value>() => {
                TextOptions::USUAL.visit_transient(&self.value.to_string(), visitor)
            }
            Value::F32(value) => visitor.visit_f32(value),
            Value::F64(value) => visitor.visit_f64(value),
            Value::Text(text) | Value::Json(text) if is_decimal::<V::Value>() => {
                self.options.visit(text, visitor)
            }
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::Json(text) => parse_json(text, |json| json.deserialize_any(visitor)),
            Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) if same_type::<V::Value, serde_json::Value>() => visitor.visit_str(text),
                _ => visitor.visit_borrowed_bytes(bytes),
            },
            Value::Untyped { text, is_null } => {
                TextCell::spelled(text, is_null, self.options).deserialize_any(visitor)
            }
            Value::Decimal { .. } | Value::Date(_) | Value::Time(_) | Value::Timestamp { .. } => {
                self.visit_date_or_decimal(visitor)
            }
            Value::Uuid(_) => visitor.visit_string(self.value.to_string()),
            Value::List(values) => SeqDeserializer::new(values).deserialize_any(visitor),
            Value::Map(values) => MapDeserializer::new(values.pairs()).deserialize_any(visitor),
        }
    }

    forward! {
        visit_integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
            deserialize_i128 deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        visit_u128: deserialize_u128;
        visit_float: deserialize_f32 deserialize_f64;
        visit_text: deserialize_str deserialize_string deserialize_char deserialize_identifier;
        visit_bytes: deserialize_bytes deserialize_byte_buf;
        visit_nested: deserialize_seq;
        deserialize_any: deserialize_bool deserialize_unit deserialize_map;
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, it: V) -> Result<V::Value, E> {
        it.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, E> {
        match self.value {
            Value::Map(values) => {
                SeqDeserializer::new(values.pairs().map(|(_, it)| it)).deserialize_any(visitor)
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], it: V) -> Result<V::Value, E> {
        match self.value {
            Value::Map(values) => {
                it.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(values.pairs())))
            }
            Value::Json(text) if text.starts_with(['"', '{']) => {
                parse_json(text, |json| json.deserialize_enum("", &[], it))
            }
            _ if let Some(text) = self.text() => it.visit_enum(BorrowedStrDeserializer::new(text)),
            _ => self.deserialize_any(it),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(<V: Visitor<'a>> unit_struct tuple_struct struct);
}

impl<'a, E: Error> IntoDeserializer<'a, E> for Value<'a> {
    type Deserializer = ValueReader<'a, E>;

    fn into_deserializer(self) -> Self::Deserializer {
        self.reader(TextOptions::USUAL)
    }
}
