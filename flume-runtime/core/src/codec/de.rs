//! Reads the format.

use serde::de::{self, DeserializeSeed, Deserializer as _, IntoDeserializer, Visitor};

use super::{Fault, tag};
use crate::codec::frame;

pub(super) struct Deserializer<'de>(pub(super) &'de [u8]);

#[cold]
fn damaged() -> Fault {
    Fault(frame::damaged())
}

impl<'de> Deserializer<'de> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        frame::take_array(&mut self.0).ok_or_else(damaged)
    }

    /// Takes the next tag if it is `tag`.
    #[inline]
    fn eat(&mut self, tag: u8) -> bool {
        self.0.strip_prefix(&[tag]).map(|rest| self.0 = rest).is_some()
    }

    #[inline]
    fn at_end(&self) -> bool {
        self.0.first() == Some(&tag::END)
    }

    #[inline]
    fn at_text(&self) -> bool {
        matches!(self.0.first(), Some(&(tag::TEXT.. | tag::LONG_TEXT)))
    }

    #[inline]
    fn text(&mut self) -> Result<&'de str, Fault> {
        let bytes = match self.array()? {
            [tag::LONG_TEXT] => frame::take(&mut self.0),
            [short] => self.0.split_off(..usize::from(short - tag::TEXT)),
        };
        bytes.and_then(frame::text).ok_or_else(damaged)
    }

    #[inline]
    fn close<T>(&mut self, value: T) -> Result<T, Fault> {
        if self.eat(tag::END) { Ok(value) } else { Err(Fault::new(&"some of it was left unread")) }
    }

    #[inline]
    fn sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let length = frame::take_length(&mut self.0).ok_or_else(damaged)?;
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
                    visitor.visit_borrowed_bytes(frame::take(&mut self.0).ok_or_else(damaged)?)
                }
                tag::NONE => visitor.visit_none(),
                tag::SOME => visitor.visit_some(self),
                tag::SEQUENCE => self.sequence(visitor),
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
            if input.eat(tag::SEQUENCE) => input.sequence(visitor);
        [deserialize_map() deserialize_struct(&str, &[&str])]
            if input.eat(tag::MAP) => input.map(visitor);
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
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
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
        if self.input.at_end() { Ok(None) } else { seed.deserialize(&mut *self.input).map(Some) }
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
        seed.deserialize(&mut *self.input)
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
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }
}
