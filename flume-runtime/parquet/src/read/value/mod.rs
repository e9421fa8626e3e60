//! Gives one value of a column to serde.
//!
//! Each method first tries the one case that it usually meets, in a few inlined instructions.
//! The rest is left to core's conversions, out of line, so that a record's `deserialize` stays small. Results of the two are
//! unwrapped before they meet, or the usual one would pass through memory too and stall the processor.

mod nested;

use flume_core::out::owned_text;
use flume_core::record::chrono::NaiveDate;
use flume_core::record::{
    self, DateOrDecimal, Exact, Scalar, TextOptions, Value, ValueReader, nearest_float,
};
use flume_core::record::{LeafType, Zone};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use self::nested::Entries;
pub(super) use self::nested::{ByName, InOrder};
use super::column::{Column, Shape};
use super::mismatch::{Mismatch, Result};
use flume_io::source::fault::excerpt;

#[derive(Clone, Copy)]
pub(super) struct ValueAt<'r> {
    pub(super) column: &'r Column,
    pub(super) slot: usize,
}

impl<'r> ValueAt<'r> {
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
        let Some((scalar, _)) = DateOrDecimal::wanted_by::<S>() else {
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
        let known = DateOrDecimal::wanted_by::<S>()
            .and_then(|(scalar, _)| DateOrDecimal::make(Some(self.known(scalar)?)));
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
    fn known(self, scalar: Scalar) -> Option<DateOrDecimal> {
        let (number, leaf_type) =
            (self.present()?.values.number(self.slot)?, self.column.leaf_type);
        let is_its_type = match leaf_type {
            LeafType::Timestamp(_, Zone::Local) => scalar == Scalar::DateTime,
            LeafType::Timestamp(..) => matches!(scalar, Scalar::DateTime | Scalar::DateTimeUtc),
            // `DateOrDecimal::make` turns down a value of another type.
            _ => true,
        };
        leaf_type.date_or_decimal(number, scalar == Scalar::DateTimeUtc).filter(|_| is_its_type)
    }

    /// The column, unless this value is null.
    #[inline(always)]
    fn present(self) -> Option<&'r Column> {
        (!self.column.is_null(self.slot)).then_some(self.column)
    }

    fn bytes(self) -> Option<&'r [u8]> {
        self.present()?.values.strings.bytes(self.slot)
    }

    fn fields(self) -> Option<&'r [Column]> {
        let Shape::Struct { fields, .. } = &self.present()?.shape else { return None };
        Some(fields)
    }

    #[inline(always)]
    fn float(self) -> Option<f64> {
        let column = self.present()?;
        if let Some(&float) = column.values.floats.get(self.slot) {
            return Some(float);
        }
        let LeafType::Decimal { scale, .. } = column.leaf_type else { return None };
        Some(nearest_float(column.values.number(self.slot)?, scale))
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

    fn is_nested(self) -> bool {
        self.present()
            .is_some_and(|it| matches!(it.shape, Shape::Struct { .. } | Shape::List { .. }))
    }

    /// Has `read` convert the value, unless it is a list or a struct.
    #[inline(never)]
    fn convert<V: Visitor<'r>>(
        self,
        visitor: V,
        read: fn(ValueReader<'r, Mismatch>, V) -> Result<V::Value>,
    ) -> Result<V::Value> {
        if self.is_nested() {
            return self.deserialize_any(visitor);
        }
        let mut value = self.column.value(self.slot);
        if let (LeafType::Timestamp(_, Zone::Unstated), Value::Timestamp { utc, .. }) =
            (self.column.leaf_type, &mut value)
        {
            *utc = true;
        }
        let outcome = read(value.reader(TextOptions::USUAL), visitor);
        match value {
            // The usual advice is `.date_format(..)`, which this source does not have.
            Value::Text(text) if outcome.is_err() && wants_moment::<V::Value>() => {
                Err(de::Error::custom(format_args!(
                    "{:?} cannot be read as `{}` without guessing or dropping something; read it \
                     as text and parse it",
                    excerpt(text, 80),
                    record::name_of::<V::Value>()
                )))
            }
            _ => outcome,
        }
    }
}

/// `value` as the type of a field that is an `E` or an `Option` of one.
#[inline(always)]
fn as_field<T, E: Exact>(value: E) -> T {
    if record::is::<T, E>() { record::make(value) } else { record::make(Some(value)) }
}

#[inline(always)]
fn wants_moment<T>() -> bool {
    Scalar::of::<T>().is_some_and(Scalar::is_moment)
}

/// Whether a type that reads text has a meaning of its own for it.
#[inline(always)]
fn parses_text<T>() -> bool {
    wants_moment::<T>() || Scalar::of::<T>() == Some(Scalar::Decimal)
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            if let Some(column @ Column { leaf_type: LeafType::Int { .. }, .. }) = self.present() {
                if let Some(&value) = column.values.signed.get(self.slot) {
                    return visitor.visit_i64(value);
                } else if let Some(&value) = column.values.unsigned.get(self.slot) {
                    return visitor.visit_u64(value);
                }
            }
            self.convert(visitor, ValueReader::$method)
        }
    )*};
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'r> Deserializer<'r> for ValueAt<'r> {
    type Error = Mismatch;

    /// What has a spelling is lent as text, so that a field may borrow it.
    #[inline(never)]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let (Some(column), slot) = (self.present(), self.slot) else { return visitor.visit_unit() };
        let text = match (&column.shape, column.leaf_type) {
            (Shape::Struct { fields, .. }, _) => {
                return visitor.visit_map(ByName::new(fields, slot, &[]));
            }
            (Shape::List { is_map: true, .. }, _) => return Entries::of(self).visit_map(visitor),
            (Shape::List { .. }, _) => return Entries::of(self).visit_seq(visitor),
            _ if parses_text::<V::Value>() => {
                return self.convert(visitor, ValueReader::deserialize_str);
            }
            (_, LeafType::Json) if record::same_type::<V::Value, serde_json::Value>() => None,
            (_, LeafType::Text | LeafType::Json | LeafType::Binary) => {
                self.bytes().and_then(|bytes| str::from_utf8(bytes).ok())
            }
            (_, LeafType::Unknown | LeafType::Bool | LeafType::Int { .. }) => None,
            (_, LeafType::Float | LeafType::Double) => None,
            _ => column.spelling(slot),
        };
        match text {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.convert(visitor, ValueReader::deserialize_any),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward!(text: deserialize_char deserialize_string deserialize_identifier);
    forward!(deserialize_bytes: deserialize_byte_buf);

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if parses_text::<V::Value>() { self.deserialize_any(visitor) } else { self.text(visitor) }
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let column = self.present().filter(|column| matches!(column.leaf_type, LeafType::Bool));
        match column.and_then(|column| column.values.signed.get(self.slot)) {
            Some(&bit) => visitor.visit_bool(bit != 0),
            None => self.convert(visitor, ValueReader::deserialize_bool),
        }
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.float() {
            Some(float) if !record::is_decimal::<V::Value>() => visitor.visit_f64(float),
            _ => self.convert(visitor, ValueReader::deserialize_f64),
        }
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.float() {
            Some(float) if (float as f32).is_finite() => visitor.visit_f64(float),
            _ => self.convert(visitor, ValueReader::deserialize_f32),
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

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present().map(|column| &column.shape) {
            Some(Shape::List { .. }) => Entries::of(self).visit_seq(visitor),
            _ => self.convert(visitor, ValueReader::deserialize_seq),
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

    #[inline(always)]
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
            _ => self.deserialize_map(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'r>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.bytes().filter(|_| self.column.leaf_type != LeafType::Json).map(str::from_utf8) {
            Some(Ok(variant)) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            _ => self.convert(visitor, |value, visitor| value.deserialize_enum("", &[], visitor)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        self.convert(visitor, ValueReader::deserialize_map)
    }

    serde::forward_to_deserialize_any! { <V: Visitor<'r>> unit unit_struct }
}
