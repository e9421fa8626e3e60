//! Gives one value of a column to serde.

use std::any::type_name;

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

use super::column::{Column, Shape};
use super::leaf::{Leaf, Values};
use super::meaning::{Meaning, Zone};
use super::mismatch::{Mismatch, Result};

#[derive(Clone, Copy)]
pub(super) struct Value<'r> {
    pub(super) column: &'r Column,
    pub(super) slot: usize,
}

impl<'r> Value<'r> {
    #[inline]
    fn leaf(self) -> Option<(&'r Leaf, usize)> {
        let Shape::Leaf(leaf) = &self.column.shape else { return None };
        Some((leaf, self.column.rank(self.slot)?))
    }

    /// A decimal's digits and scale.
    #[inline]
    fn decimal(self) -> Option<(i128, usize)> {
        match self.leaf()? {
            (
                Leaf { values: Values::Coded(coded), meaning: Meaning::Decimal { scale }, .. },
                at,
            ) => Some((coded[at], *scale)),
            _ => None,
        }
    }

    #[inline]
    fn bytes(self) -> Option<&'r [u8]> {
        match self.leaf()? {
            (Leaf { values: Values::Bytes(values), .. }, at) => Some(values[at].data()),
            _ => None,
        }
    }

    /// The fields of a struct, if this is one and is not null.
    fn fields(self) -> Option<&'r [Column]> {
        let Shape::Struct(fields) = &self.column.shape else { return None };
        self.column.rank(self.slot).map(|_| fields.as_slice())
    }

    #[inline]
    fn integer<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let whole = self.decimal().and_then(|(digits, scale)| {
            let unit = 10_i128.checked_pow(scale as u32)?;
            (digits % unit == 0).then(|| digits / unit)
        });
        match whole.map(|whole| (whole, i64::try_from(whole), u64::try_from(whole))) {
            None => self.deserialize_any(visitor),
            Some((_, Ok(small), _)) => visitor.visit_i64(small),
            Some((_, _, Ok(large))) => visitor.visit_u64(large),
            Some((wide, ..)) => visitor.visit_i128(wide),
        }
    }

    #[inline]
    fn float<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.decimal() {
            None => self.deserialize_any(visitor),
            Some((digits, scale)) => visitor.visit_f64(nearest_float(digits, scale)),
        }
    }
}

fn nearest_float(digits: i128, scale: usize) -> f64 {
    // With both operands exact, the one division rounds correctly.
    if digits.unsigned_abs() < 1 << 53 && scale <= 18 {
        return digits as i64 as f64 / 10_i64.pow(scale as u32) as f64;
    }
    format!("{digits}e-{scale}").parse().expect("this spells a float")
}

/// The text of a date, time, decimal or UUID, as the Rust type named `target` reads it.
fn spelled<'r>(leaf: &'r Leaf, coded: &[i128], at: usize, target: &str) -> Result<&'r str> {
    let out_of_range = || de::Error::custom("the date or time is out of range");
    let text = leaf.text(coded, at).ok_or_else(out_of_range)?;
    let Meaning::Timestamp { zone, .. } = leaf.meaning else { return Ok(text) };
    let wants_instant = target.contains("::DateTime<");
    let wants_local = target.ends_with("NaiveDateTime");
    match zone {
        Zone::Local if wants_instant => {
            Err(de::Error::custom("the timestamp has no time zone; read it as a `NaiveDateTime`"))
        }
        Zone::Utc if !wants_local => Ok(text),
        Zone::Unstated if wants_instant => Ok(text),
        _ => Ok(text.trim_end_matches('Z')),
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'r> Deserializer<'r> for Value<'r> {
    type Error = Mismatch;

    #[inline]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let Some(at) = self.column.rank(self.slot) else { return visitor.visit_unit() };
        match &self.column.shape {
            Shape::Leaf(leaf) => match &leaf.values {
                Values::Bool(values) => visitor.visit_bool(values[at]),
                Values::Signed(values) => visitor.visit_i64(values[at]),
                Values::Unsigned(values) => visitor.visit_u64(values[at]),
                Values::Float(values) => visitor.visit_f32(values[at]),
                Values::Double(values) => visitor.visit_f64(values[at]),
                Values::Bytes(values) => match str::from_utf8(values[at].data()) {
                    Ok(text) => visitor.visit_borrowed_str(text),
                    Err(_) => visitor.visit_borrowed_bytes(values[at].data()),
                },
                Values::Coded(coded) => {
                    visitor.visit_borrowed_str(spelled(leaf, coded, at, type_name::<V::Value>())?)
                }
            },
            Shape::Struct(fields) => visitor.visit_map(ByName::new(fields, self.slot, &[])),
            Shape::List { entry, starts, is_map } => {
                let slots = starts[self.slot]..starts[self.slot + 1];
                match &entry.shape {
                    Shape::Struct(pair) if *is_map => {
                        let half = |index: usize, slot| Self { column: &pair[index], slot };
                        MapDeserializer::new(slots.map(|slot| (half(0, slot), half(1, slot))))
                            .deserialize_any(visitor)
                    }
                    _ => SeqDeserializer::new(slots.map(|slot| Self { column: entry, slot }))
                        .deserialize_any(visitor),
                }
            }
        }
    }

    forward!(integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    forward!(integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward!(float: deserialize_f32 deserialize_f64);
    forward!(deserialize_bytes: deserialize_byte_buf);

    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.bytes() {
            Some(bytes) => visitor.visit_borrowed_bytes(bytes),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.column.rank(self.slot) {
            Some(_) => visitor.visit_some(self),
            None => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match (self.bytes(), &self.column.shape) {
            (Some(bytes), _) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            (_, Shape::List { entry, starts, .. }) if self.column.rank(self.slot).is_some() => {
                let slots = starts[self.slot]..starts[self.slot + 1];
                SeqDeserializer::new(slots.map(|slot| Self { column: entry, slot }))
                    .deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'r>>(self, _: usize, visitor: V) -> Result<V::Value> {
        let Some(fields) = self.fields() else { return self.deserialize_seq(visitor) };
        SeqDeserializer::new(fields.iter().map(|column| Self { column, ..self }))
            .deserialize_any(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'r>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'r>>(
        self,
        _: &str,
        wanted: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.fields() {
            Some(fields) => visitor.visit_map(ByName::new(fields, self.slot, wanted)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'r>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.bytes().map(str::from_utf8) {
            Some(Ok(variant)) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>> bool char str string unit unit_struct map identifier
    }
}

impl<'r> IntoDeserializer<'r, Mismatch> for Value<'r> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The field in `wanted` that `name` stands for: itself, or else the one that differs from it
/// only in case and surrounding space and has no column of its own.
pub(super) fn field_for<'w>(
    name: &str,
    wanted: &[&'w str],
    is_column: impl Fn(&str) -> bool,
) -> Option<&'w str> {
    let is_like = |field: &str| field.trim().eq_ignore_ascii_case(name.trim()) && !is_column(field);
    let exact = wanted.iter().find(|&&field| field == name);
    exact.or_else(|| wanted.iter().find(|field| is_like(field))).copied()
}

/// Columns as the fields of a struct.
pub(super) struct ByName<'r> {
    columns: &'r [Column],
    next: usize,
    slot: usize,
    /// The struct's fields, unless the columns have been given their names already.
    wanted: &'static [&'static str],
}

impl<'r> ByName<'r> {
    #[inline]
    pub(super) fn new(columns: &'r [Column], slot: usize, wanted: &'static [&'static str]) -> Self {
        Self { columns, next: 0, slot, wanted }
    }
}

impl<'r> de::MapAccess<'r> for ByName<'r> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<K: de::DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(column) = self.columns.get(self.next) else { return Ok(None) };
        let is_column = |field: &str| self.columns.iter().any(|column| column.name == field);
        let name = field_for(&column.name, self.wanted, is_column).unwrap_or(&column.name);
        seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: de::DeserializeSeed<'r>>(&mut self, seed: V) -> Result<V::Value> {
        let column = &self.columns[self.next];
        self.next += 1;
        seed.deserialize(Value { column, slot: self.slot }).map_err(|why| why.within(column))
    }
}
