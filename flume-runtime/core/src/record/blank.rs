//! The placeholder that a field gets when nothing will read it.

use std::marker::PhantomData;

use chrono::{DateTime, NaiveDateTime, NaiveTime};
use rust_decimal::Decimal;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, SeqAccess, Visitor};

use super::cast::{is, make};
use super::date_or_decimal::DateOrDecimal;
use super::description::Field;
use super::paths::is_all_from_libraries;
use super::scalar::Scalar;

/// An `Option<u128>` is the largest type that has a placeholder.
const LARGEST: usize = 32;
const EPOCH: NaiveDateTime = DateTime::UNIX_EPOCH.naive_utc();

impl Field {
    /// What it holds, perhaps in an `Option`, if [`blank`] can stand in for that. No code of the
    /// user's runs when such a value is made or dropped.
    #[must_use]
    pub fn blank_scalar(&self) -> Option<Scalar> {
        use Scalar::{Bytes, Char, DateTimeOffset, Unit};
        let (value, inner) = (&self.value, self.value.without_option());
        let is_known = self.is_plain
            && value.is_standard
            && inner.is_standard
            && is_all_from_libraries(value.type_name);
        inner.scalar().filter(|it| is_known && !matches!(it, Unit | Char | Bytes | DateTimeOffset))
    }
}

/// Zero, empty or `None`, for a field that has a [`Field::blank_scalar`].
#[inline(always)]
pub fn blank<'de, S: DeserializeSeed<'de>, E: de::Error>(seed: S) -> Result<S::Value, E> {
    // Being constant, this spares larger types one more copy of their `Deserialize`.
    if const { size_of::<S::Value>() > LARGEST } {
        return Err(no_blank());
    }
    if is::<S::Value, String>() {
        return Ok(make(String::new()));
    }
    let value = match DateOrDecimal::wanted_by::<S>() {
        None => return seed.deserialize(Blank(PhantomData)),
        Some((_, true)) => None,
        Some((Scalar::Date, _)) => Some(DateOrDecimal::Date(EPOCH.date())),
        Some((Scalar::Time, _)) => Some(DateOrDecimal::Time(NaiveTime::MIN)),
        Some((Scalar::DateTime, _)) => Some(DateOrDecimal::DateTime(EPOCH)),
        Some((Scalar::DateTimeUtc, _)) => Some(DateOrDecimal::DateTimeUtc(DateTime::UNIX_EPOCH)),
        Some(_) => Some(DateOrDecimal::Decimal(Decimal::ZERO)),
    };
    DateOrDecimal::make(value).ok_or_else(no_blank)
}

/// A derived struct with a placeholder in every field. Once inlined it is a constant.
#[inline(always)]
#[must_use]
pub fn blank_record<'de, T: Deserialize<'de>>() -> Option<T> {
    T::deserialize(BlankFields).ok()
}

struct BlankFields;

impl<'de> Deserializer<'de> for BlankFields {
    type Error = NoBlank;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(NoBlank)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        visitor.visit_seq(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for BlankFields {
    type Error = NoBlank;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, NoBlank> {
        blank(seed).map(Some)
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, NoBlank> {
        self.next_element_seed(PhantomData)
    }
}

/// An error that takes no code to make.
#[derive(Debug)]
struct NoBlank;

impl std::fmt::Display for NoBlank {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a field has no placeholder")
    }
}

impl std::error::Error for NoBlank {}

impl de::Error for NoBlank {
    #[inline(always)]
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self
    }
}

#[cold]
fn no_blank<E: de::Error>() -> E {
    E::custom("a field that has no placeholder was left unread, which is a fault in Flume")
}

struct Blank<E>(PhantomData<E>);

macro_rules! visit {
    ($($method:ident => $visit:ident($($value:expr)?),)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de, E: de::Error> Deserializer<'de> for Blank<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, E> {
        Err(no_blank())
    }

    visit! {
        deserialize_bool => visit_bool(false), deserialize_option => visit_none(),
        deserialize_i8 => visit_i8(0), deserialize_i16 => visit_i16(0),
        deserialize_i32 => visit_i32(0), deserialize_i64 => visit_i64(0),
        deserialize_u8 => visit_u8(0), deserialize_u16 => visit_u16(0),
        deserialize_u32 => visit_u32(0), deserialize_u64 => visit_u64(0),
        deserialize_i128 => visit_i128(0), deserialize_u128 => visit_u128(0),
        deserialize_f32 => visit_f32(0.0), deserialize_f64 => visit_f64(0.0),
        deserialize_str => visit_borrowed_str(""), deserialize_string => visit_borrowed_str(""),
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct newtype_struct seq tuple tuple_struct map struct enum
        identifier ignored_any
    }
}
