//! Reads the format.

use serde::de::value::MapDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer as _, IntoDeserializer, Visitor};

use super::fault::Fault;
use super::utf8;
use super::{frame, known, tag};
use crate::out::owned_text;
use crate::record::{self, DateOrDecimal, ROW_NAME, Row};

pub(super) struct Deserializer<'de> {
    pub(super) rest: &'de [u8],
    /// Whether a struct came with its field names, which its type did not have to recognize.
    pub(super) saw_names: bool,
}

#[cold]
fn damaged() -> Fault {
    Fault(frame::damaged())
}

impl<'de> Deserializer<'de> {
    #[inline]
    pub(super) fn new(bytes: &'de [u8]) -> Self {
        Self { rest: bytes, saw_names: false }
    }

    /// Reads the next value. A date or a decimal is made here, without asking its type.
    #[inline(always)]
    pub(super) fn value<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        if record::is_plain_seed::<S>() && record::is::<S::Value, String>() && self.at_text() {
            return Ok(record::make(owned_text(self.text()?)));
        }
        if let Some((_, is_optional)) = DateOrDecimal::wanted_by::<S>() {
            let mut ahead =
                self.rest.strip_prefix(&[tag::SOME]).filter(|_| is_optional).unwrap_or(self.rest);
            if let Some(known) = known::take(&mut ahead)
                && let Some(value) = DateOrDecimal::make(Some(known))
            {
                self.rest = ahead;
                return Ok(value);
            }
        }
        seed.deserialize(self)
    }

    /// The parts of a row, as `Row::pack` gave them.
    #[inline]
    fn row<T>(&mut self, unpack: fn(u64, &'de [u8], &'de [u8]) -> Option<T>) -> Result<T, Fault> {
        let fingerprint = u64::from_le_bytes(self.array()?);
        let frames = frame::take(&mut self.rest).zip(frame::take(&mut self.rest));
        frames.and_then(|(columns, cells)| unpack(fingerprint, columns, cells)).ok_or_else(damaged)
    }

    #[inline]
    fn fields<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let left_out = if self.eat(tag::FIELDS) {
            0
        } else if self.eat(tag::SOME_FIELDS) {
            u64::from_le_bytes(self.array()?)
        } else {
            self.saw_names = true;
            return self.deserialize_map(visitor);
        };
        let value = visitor.visit_seq(Fields { input: self, left_out })?;
        self.close(value)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        frame::take_array(&mut self.rest).ok_or_else(damaged)
    }

    /// Takes the next tag if it is `tag`.
    #[inline]
    fn eat(&mut self, tag: u8) -> bool {
        self.rest.strip_prefix(&[tag]).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn at_end(&self) -> bool {
        self.rest.first() == Some(&tag::END)
    }

    #[inline]
    fn at_text(&self) -> bool {
        matches!(self.rest.first(), Some(&(tag::TEXT.. | tag::LONG_TEXT)))
    }

    #[inline(always)]
    fn text(&mut self) -> Result<&'de str, Fault> {
        let bytes = match self.array()? {
            [tag::LONG_TEXT] => frame::take(&mut self.rest),
            [short] => self.rest.split_off(..usize::from(short - tag::TEXT)),
        };
        bytes.and_then(utf8::text).ok_or_else(damaged)
    }

    #[inline]
    fn close<T>(&mut self, value: T) -> Result<T, Fault> {
        if self.eat(tag::END) { Ok(value) } else { Err(Fault::new(&"some of it was left unread")) }
    }

    #[inline]
    fn sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let length = frame::take_length(&mut self.rest).ok_or_else(damaged)?;
        let value = visitor.visit_seq(Items { input: self, length })?;
        self.close(value)
    }

    #[inline]
    fn map<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let value = visitor.visit_map(Items { input: self, length: 0 })?;
        self.close(value)
    }
}

/// Methods that try the tag that they expect before the general case.
macro_rules! expecting {
    (|$input:ident, $visitor:ident| $([$($method:ident($($argument:ty),*))+] if $test:expr => $read:expr;)*) => {$(
        expecting!(@each |$input, $visitor| ($test, $read) $($method($($argument),*))+);
    )*};
    (@each |$input:ident, $visitor:ident| ($test:expr, $read:expr) $($method:ident($($argument:ty),*))+) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* $visitor: V) -> Result<V::Value, Fault> {
            let $input = self;
            if $test { $read } else { $input.deserialize_any($visitor) }
        }
    )+};
}

macro_rules! numbers {
    ($($method:ident $visit:ident $type:ident $tag:ident,)*) => {
        expecting! { |input, visitor|
            $([$method()] if input.eat(tag::$tag) => visitor.$visit($type::from_le_bytes(input.array()?));)*
        }

        #[inline(never)]
        fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            if self.at_text() {
                return visitor.visit_borrowed_str(self.text()?);
            }
            if let Some(known) = known::take(&mut self.rest) {
                return known.visit(visitor);
            }
            match self.array::<1>()?[0] {
                $(tag::$tag => visitor.$visit($type::from_le_bytes(self.array()?)),)*
                tag::UNIT => visitor.visit_unit(),
                tag::FALSE => visitor.visit_bool(false),
                tag::TRUE => visitor.visit_bool(true),
                tag::CHAR => {
                    let code = u32::from_le_bytes(self.array()?);
                    visitor.visit_char(char::from_u32(code).ok_or_else(damaged)?)
                }
                tag::BYTES => {
                    visitor.visit_borrowed_bytes(frame::take(&mut self.rest).ok_or_else(damaged)?)
                }
                tag::NONE => visitor.visit_none(),
                tag::SOME => visitor.visit_some(self),
                tag::TUPLE | tag::LIST => self.sequence(visitor),
                tag::ROW => {
                    let entries = MapDeserializer::<_, serde::de::value::Error>::new(self.row(Row::unpack_entries)?.into_iter());
                    entries.deserialize_any(visitor).map_err(|cause| Fault::new(&cause))
                }
                tag::MAP => self.map(visitor),
                _ => Err(damaged()),
            }
        }
    };
}

impl<'de> de::Deserializer<'de> for &mut Deserializer<'de> {
    type Error = Fault;

    numbers! {
        deserialize_u8 visit_u8 u8 U8, deserialize_u16 visit_u16 u16 U16,
        deserialize_u32 visit_u32 u32 U32, deserialize_u64 visit_u64 u64 U64,
        deserialize_u128 visit_u128 u128 U128,
        deserialize_i8 visit_i8 i8 I8, deserialize_i16 visit_i16 i16 I16,
        deserialize_i32 visit_i32 i32 I32, deserialize_i64 visit_i64 i64 I64,
        deserialize_i128 visit_i128 i128 I128,
        deserialize_f32 visit_f32 f32 F32, deserialize_f64 visit_f64 f64 F64,
    }

    expecting! { |input, visitor|
        [deserialize_str() deserialize_string() deserialize_identifier()]
            if input.at_text() => visitor.visit_borrowed_str(input.text()?);
        [deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize)]
            if input.eat(tag::TUPLE) || input.eat(tag::LIST) => input.sequence(visitor);
        [deserialize_map()] if input.eat(tag::MAP) => input.map(visitor);
    }

    serde::forward_to_deserialize_any!(bool char bytes byte_buf unit unit_struct ignored_any);

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        // A `serialize_with` function may write the bare value, which text formats accept.
        if !self.eat(tag::SOME) && (self.eat(tag::NONE) || self.eat(tag::UNIT)) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if record::is::<V::Value, Row>() && name == ROW_NAME && self.eat(tag::ROW) {
            return self.row(Row::unpack).map(record::make);
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.fields(visitor)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.at_text() {
            visitor.visit_enum(self.text()?.into_deserializer())
        } else if self.eat(tag::MAP) {
            let value = visitor.visit_enum(&mut *self)?;
            self.close(value)
        } else {
            Err(Fault::new(&"expected an enum"))
        }
    }
}

/// The fields of a struct that was written by position.
struct Fields<'a, 'de> {
    input: &'a mut Deserializer<'de>,
    /// A bit for each field from the next one on.
    left_out: u64,
}

impl<'de> de::SeqAccess<'de> for Fields<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let is_left_out = self.left_out & 1 == 1;
        self.left_out >>= 1;
        let value =
            if is_left_out { record::blank::<_, Fault>(seed)? } else { self.input.value(seed)? };
        Ok(Some(value))
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

struct Items<'a, 'de> {
    input: &'a mut Deserializer<'de>,
    length: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if self.input.at_end() { Ok(None) } else { self.input.value(seed).map(Some) }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.length).filter(|&length| length > 0)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.input.value(seed)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Deserializer<'de> {
    type Error = Fault;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Deserializer<'de> {
    type Error = Fault;

    fn unit_variant(self) -> Result<(), Fault> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.value(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.fields(visitor)
    }
}
