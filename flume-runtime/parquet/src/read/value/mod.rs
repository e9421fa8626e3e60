//! Gives one value of a column to serde.
//!
//! Each method first tries the one case that it usually meets, in a few inlined instructions.
//! The rest is out of line, so that a record's `deserialize` stays small. Results of the two are
//! unwrapped before they meet, or the usual one would pass through memory too and stall the processor.

mod nested;

use flume_core::codec::out::owned_text;
use flume_core::record::chrono::NaiveDate;
use flume_core::record::{self, Exact, Known, Scalar, Spelling, exact_decimal, rescale};
use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};
use serde_json::de::SliceRead;

use self::nested::Entries;
pub(super) use self::nested::{ByName, InOrder};
use super::column::{Column, Shape};
use super::mismatch::{Mismatch, Result};
use crate::types::{LeafType, Zone};
use flume_io::source::fault::excerpt;

/// Floats hold every integer up to this.
const EXACT_IN_FLOAT: u64 = 1 << 53;
const POWERS_OF_TEN: [f64; 19] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18,
];

#[derive(Clone, Copy)]
pub(super) struct Value<'r> {
    pub(super) column: &'r Column,
    pub(super) slot: usize,
}

impl<'r> Value<'r> {
    /// Reads the value. A date or a decimal of a known type is built from its number, with no text.
    #[inline(always)]
    pub(super) fn read<S: DeserializeSeed<'r>>(self, seed: S) -> Result<S::Value> {
        if record::is_plain_seed::<S>() && record::is::<S::Value, String>() {
            let text =
                self.present().and_then(|column| column.values.strings.checked_text(self.slot));
            let value = match text {
                Some(text) => record::make(owned_text(text)),
                None => self.read_slowly(seed)?,
            };
            return Ok(value);
        }
        let Some((scalar, _)) = Known::wanted_by::<S>() else {
            let value = match self.column.shape {
                Shape::Folder(_) => self.read_slowly(seed)?,
                _ => seed.deserialize(self)?,
            };
            return Ok(value);
        };
        let usual = match scalar {
            Scalar::Date => self.usual_date().map(as_field),
            Scalar::Decimal => self.present().and_then(|c| c.decimals.get(self.slot)).map(as_field),
            _ => None,
        };
        let value = match usual {
            Some(value) => value,
            None => self.read_slowly(seed)?,
        };
        Ok(value)
    }

    #[inline(never)]
    fn read_slowly<S: DeserializeSeed<'r>>(self, seed: S) -> Result<S::Value> {
        self.column.decimals.want();
        let known =
            Known::wanted_by::<S>().and_then(|(scalar, _)| Known::make(Some(self.known(scalar)?)));
        match (known, &self.column.shape) {
            (Some(value), _) => Ok(value),
            (_, Shape::Folder(folder)) => seed.deserialize(folder.cell()),
            _ => seed.deserialize(self),
        }
    }

    #[inline(always)]
    fn usual_date(self) -> Option<NaiveDate> {
        let days = *self.present()?.values.signed.get(self.slot)?;
        self.column.dates.get(usize::try_from(days).ok()?).copied()
    }

    #[inline(always)]
    fn known(self, scalar: Scalar) -> Option<Known> {
        let (number, leaf_type) =
            (self.present()?.values.number(self.slot)?, self.column.leaf_type);
        let is_its_type = match leaf_type {
            LeafType::Timestamp(_, Zone::Local) => scalar == Scalar::DateTime,
            LeafType::Timestamp(..) => matches!(scalar, Scalar::DateTime | Scalar::DateTimeUtc),
            // `Known::make` turns down a value of another type.
            _ => true,
        };
        leaf_type.known(number, scalar == Scalar::DateTimeUtc).filter(|_| is_its_type)
    }

    /// The column, unless this value is null.
    #[inline(always)]
    fn present(self) -> Option<&'r Column> {
        (!self.column.is_null(self.slot)).then_some(self.column)
    }

    fn bytes(self) -> Option<&'r [u8]> {
        self.present()?.values.strings.bytes(self.slot)
    }

    /// A decimal's digits and scale.
    #[inline(always)]
    fn decimal(self) -> Option<(i128, u8)> {
        let LeafType::Decimal { scale, .. } = self.present()?.leaf_type else { return None };
        Some((self.column.values.number(self.slot)?, scale))
    }

    #[inline(never)]
    fn long_decimal(self) -> Option<&'r str> {
        let column =
            self.present().filter(|it| matches!(it.leaf_type, LeafType::Decimal { .. }))?;
        column.values.strings.checked_text(self.slot)
    }

    fn fields(self) -> Option<&'r [Column]> {
        let Shape::Struct { fields, .. } = &self.present()?.shape else { return None };
        Some(fields)
    }

    #[inline(always)]
    fn integer<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if let Some(column @ Column { leaf_type: LeafType::Int { .. }, .. }) = self.present() {
            if let Some(&value) = column.values.signed.get(self.slot) {
                return visitor.visit_i64(value);
            } else if let Some(&value) = column.values.unsigned.get(self.slot) {
                return visitor.visit_u64(value);
            }
        }
        self.whole_number(visitor)
    }

    /// A decimal or a float is an integer too, if that loses nothing.
    #[inline(never)]
    fn whole_number<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let is_whole = |float: &&f64| float.fract() == 0.0 && float.abs() <= EXACT_IN_FLOAT as f64;
        let whole = match self.present().and_then(|column| column.values.floats.get(self.slot)) {
            Some(float) => Some(float).filter(is_whole).map(|&float| float as i128),
            None => {
                let decimal = self.decimal().map(|(digits, scale)| (digits, scale.into()));
                let decimal = decimal.or_else(|| exact_decimal(self.long_decimal()?));
                decimal.and_then(|(digits, scale)| rescale(digits, scale, 0))
            }
        };
        match whole.map(|whole| (whole, i64::try_from(whole), u64::try_from(whole))) {
            None => self.deserialize_any(visitor),
            Some((_, Ok(small), _)) => visitor.visit_i64(small),
            Some((_, _, Ok(large))) => visitor.visit_u64(large),
            Some((wide, ..)) => visitor.visit_i128(wide),
        }
    }

    #[inline(always)]
    fn float(self) -> Option<f64> {
        if let Some(&float) = self.present()?.values.floats.get(self.slot) {
            return Some(float);
        }
        let Some((digits, scale)) = self.decimal() else {
            return self.long_decimal()?.parse().ok();
        };
        Some(match POWERS_OF_TEN.get(usize::from(scale)) {
            // With both operands exact, the one division rounds correctly.
            Some(unit) if digits.unsigned_abs() <= EXACT_IN_FLOAT.into() => {
                digits as i64 as f64 / unit
            }
            _ => nearest_float(digits, scale),
        })
    }

    #[inline(always)]
    fn text<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let value =
            match self.present().and_then(|column| column.values.strings.checked_text(self.slot)) {
                Some(text) => visitor.visit_borrowed_str::<Mismatch>(text)?,
                None => self.deserialize_any(visitor)?,
            };
        Ok(value)
    }

    fn is_json(self) -> bool {
        self.present().is_some_and(|column| column.leaf_type == LeafType::Json)
    }

    fn parse_json<T>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<SliceRead<'r>>) -> serde_json::Result<T>,
    ) -> Result<T> {
        let mut json = serde_json::Deserializer::from_slice(self.bytes().unwrap_or_default());
        read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(de::Error::custom)
    }

    /// The text of a date, time, decimal or UUID, as the Rust type `target` reads it.
    fn spelling(self, target: Option<Scalar>) -> Result<&'r str> {
        let out_of_range = || de::Error::custom("the date or time is out of range");
        let text = self.column.spelling(self.slot).ok_or_else(out_of_range)?;
        let wants_instant = matches!(target, Some(Scalar::DateTimeUtc | Scalar::DateTimeOffset));
        match self.column.leaf_type {
            LeafType::Timestamp(_, Zone::Local) if wants_instant => Err(de::Error::custom(
                "the timestamp has no time zone; read it as a `NaiveDateTime`",
            )),
            LeafType::Timestamp(_, Zone::Utc) if target != Some(Scalar::DateTime) => Ok(text),
            LeafType::Timestamp(..) if !wants_instant => Ok(text.trim_end_matches('Z')),
            _ => Ok(text),
        }
    }
}

/// `value` as the type of a field that is an `E` or an `Option` of one.
#[inline(always)]
fn as_field<T, E: Exact>(value: E) -> T {
    if record::is::<T, E>() { record::make(value) } else { record::make(Some(value)) }
}

#[cold]
fn nearest_float(mut digits: i128, mut scale: u8) -> f64 {
    while scale > 0 && digits % 10 == 0 {
        (digits, scale) = (digits / 10, scale - 1);
    }
    format!("{digits}e-{scale}").parse().expect("this spells a float")
}

/// `rust_decimal` would round text that has more digits than it holds.
fn visit_text<'r, V: Visitor<'r>>(text: &'r str, visitor: V) -> Result<V::Value> {
    if Scalar::of::<V::Value>() == Some(Scalar::Decimal) && text.len() > 28 {
        let digits = exact_decimal(text);
        if digits.and_then(|(digits, scale)| Known::decimal(digits, scale)).is_none() {
            let name = record::name_of::<V::Value>();
            return Err(de::Error::custom(format_args!(
                "`{name}` cannot hold {text} without rounding; read it as text or as `f64`"
            )));
        }
    }
    visitor.visit_borrowed_str(text)
}

#[inline(always)]
fn wants_moment<T>() -> bool {
    Scalar::of::<T>().is_some_and(Scalar::is_moment)
}

/// Reads a date or a time as a CSV cell is read. chrono would take `05-03-24` for the year 5.
fn visit_moment<'r, V: Visitor<'r>>(text: &'r str, visitor: V) -> Result<V::Value> {
    // The usual advice is `.date_format(..)`, which this source does not have.
    Spelling::USUAL.visit(text, visitor).map_err(|_: Mismatch| {
        let (text, name) = (excerpt(text, 80), record::name_of::<V::Value>());
        de::Error::custom(format_args!(
            "{text:?} cannot be read as `{name}` without guessing or dropping something; read it as text and parse it"
        ))
    })
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'r> Deserializer<'r> for Value<'r> {
    type Error = Mismatch;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let Some(Column { shape, leaf_type, values, .. }) = self.present() else {
            return visitor.visit_unit();
        };
        let slot = self.slot;
        match (shape, leaf_type) {
            (Shape::Folder(folder), _) => folder.cell().deserialize_any(visitor),
            (Shape::Struct { fields, .. }, _) => visitor.visit_map(ByName::new(fields, slot, &[])),
            (Shape::List { is_map: true, .. }, _) => Entries::of(self).visit_map(visitor),
            (Shape::List { .. }, _) => Entries::of(self).visit_seq(visitor),
            (_, LeafType::Unknown) => visitor.visit_unit(),
            (_, LeafType::Bool) => visitor.visit_bool(values.signed[slot] != 0),
            (_, LeafType::Int { bits: 64, signed: false }) => {
                visitor.visit_u64(values.unsigned[slot])
            }
            (_, LeafType::Int { signed: false, .. }) => {
                visitor.visit_u64(values.signed[slot] as u64)
            }
            (_, LeafType::Int { .. }) => visitor.visit_i64(values.signed[slot]),
            (_, LeafType::Float) => visitor.visit_f32(values.floats[slot] as f32),
            (_, LeafType::Double) => visitor.visit_f64(values.floats[slot]),
            (_, LeafType::Json) if record::same_type::<V::Value, serde_json::Value>() => {
                self.parse_json(|json| json.deserialize_any(visitor))
            }
            (_, LeafType::Text | LeafType::Json | LeafType::Binary) => {
                let bytes = self.bytes().unwrap_or_default();
                match values.strings.checked_text(slot).or_else(|| str::from_utf8(bytes).ok()) {
                    Some(text) if wants_moment::<V::Value>() => visit_moment(text, visitor),
                    Some(text) => visit_text(text, visitor),
                    None => visitor.visit_borrowed_bytes(bytes),
                }
            }
            (_, LeafType::Date | LeafType::Timestamp(..)) if wants_moment::<V::Value>() => {
                visit_moment(self.spelling(Scalar::of::<V::Value>())?, visitor)
            }
            _ => visit_text(self.spelling(Scalar::of::<V::Value>())?, visitor),
        }
    }

    forward!(integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    forward!(integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward!(text: deserialize_char deserialize_string deserialize_identifier);
    forward!(deserialize_bytes: deserialize_byte_buf);

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match Scalar::of::<V::Value>() {
            Some(Scalar::Decimal) => self.deserialize_any(visitor),
            _ if wants_moment::<V::Value>() => self.deserialize_any(visitor),
            _ => self.text(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let column = self.present().filter(|column| matches!(column.leaf_type, LeafType::Bool));
        match column.and_then(|column| column.values.signed.get(self.slot)) {
            Some(&bit) => visitor.visit_bool(bit != 0),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.float() {
            Some(float) if !record::is_decimal::<V::Value>() => visitor.visit_f64(float),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.float() {
            Some(float) if (float as f32).is_infinite() && float.is_finite() => {
                Err(too_large_for_f32(float))
            }
            Some(float) => visitor.visit_f64(float),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.bytes() {
            Some(bytes) => visitor.visit_borrowed_bytes(bytes),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present() {
            Some(_) => visitor.visit_some(self),
            None => visitor.visit_none(),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match (self.present().map(|column| &column.shape), self.bytes()) {
            (Some(Shape::List { .. }), _) => Entries::of(self).visit_seq(visitor),
            _ if self.is_json() && !record::same_type::<V::Value, Vec<u8>>() => {
                self.parse_json(|json| json.deserialize_seq(visitor))
            }
            (_, Some(bytes)) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'r>>(self, len: usize, visitor: V) -> Result<V::Value> {
        match self.fields() {
            Some(fields) if fields.len() == len => {
                visitor.visit_seq(InOrder::new(fields, self.slot))
            }
            Some(fields) => Err(de::Error::invalid_length(fields.len(), &visitor)),
            None => self.deserialize_seq(visitor),
        }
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
        match self.present().map(|column| &column.shape) {
            Some(Shape::Struct { fields, is_in_order: true }) => {
                visitor.visit_seq(InOrder::new(fields, self.slot))
            }
            Some(Shape::Struct { fields, .. }) => {
                visitor.visit_map(ByName::new(fields, self.slot, wanted))
            }
            _ if self.is_json() => {
                self.parse_json(|json| json.deserialize_struct("", wanted, visitor))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'r>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.bytes().map(str::from_utf8) {
            Some(Ok(variant)) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.is_json() {
            self.parse_json(|json| json.deserialize_map(visitor))
        } else {
            self.deserialize_any(visitor)
        }
    }

    serde::forward_to_deserialize_any! { <V: Visitor<'r>> unit unit_struct }
}

#[cold]
fn too_large_for_f32(float: f64) -> Mismatch {
    de::Error::custom(format_args!("{float:e} is too large for `f32`; read it as `f64`"))
}
