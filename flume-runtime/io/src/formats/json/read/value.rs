//! Deserializes JSON values as `serde_json` does, but lends strings that have escapes too.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::parser::Parser;
use crate::source::fault::Fault;
use crate::source::number::{self, Float};

impl<'de> Parser<'de> {
    #[inline(always)]
    fn visit_object<T>(
        &mut self,
        visit: impl FnOnce(Members<'_, 'de>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.enter()?;
        let value = visit(Members { parser: self, is_first: true, key: "" })?;
        self.leave(b'}')?;
        Ok(value)
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.enter()?;
        let value = visitor.visit_seq(Members { parser: self, is_first: true, key: "" })?;
        self.leave(b']')?;
        Ok(value)
    }

    #[inline]
    fn is_at_number(&mut self) -> bool {
        matches!(self.peek(), b'-' | b'0'..=b'9')
    }

    fn visit_number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let text = self.number()?;
        if number::is_decimal::<V::Value>() {
            visitor.visit_borrowed_str(text)
        } else if let Ok(value) = text.parse() {
            visitor.visit_u64(value)
        } else if let Ok(value @ ..0) = text.parse() {
            visitor.visit_i64(value)
        } else {
            visitor.visit_f64(float(text)?)
        }
    }
}

fn float<F: Float>(text: &str) -> Result<F, Fault> {
    number::any_float(text).ok_or_else(|| out_of_range::<F>(text))
}

#[cold]
fn out_of_range<T>(text: &str) -> Fault {
    Fault::new(format_args!("{text} is not a valid {}", std::any::type_name::<T>()))
}

/// Each tries the usual spelling, and then lets the visitor take or refuse whatever is there.
macro_rules! integers {
    ($parse:path, $visit:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            match self.usual_number($parse) {
                Some(value) => visitor.$visit(value),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            match self.usual_number(#[inline(always)] |text| number::decimal(text, b'.')) {
                Some(value) => visitor.$visit(value),
                None if self.is_at_number() => visitor.$visit(float(self.number()?)?),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

macro_rules! wide_integers {
    ($($method:ident $visit:ident $integer:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            if !self.is_at_number() {
                return self.deserialize_any(visitor);
            }
            let text = self.number()?;
            visitor.$visit(text.parse().map_err(|_| out_of_range::<$integer>(text))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Parser<'de> {
    type Error = Fault;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.peek() {
            b'"' => {
                self.offset += 1;
                visitor.visit_borrowed_str(self.string()?)
            }
            b'-' | b'0'..=b'9' => self.visit_number(visitor),
            b'{' => self.visit_object(|members| visitor.visit_map(members)),
            b'[' => self.visit_array(visitor),
            b't' => self.word("true").and_then(|()| visitor.visit_bool(true)),
            b'f' => self.word("false").and_then(|()| visitor.visit_bool(false)),
            _ => self.word("null").and_then(|()| visitor.visit_unit()),
        }
    }

    integers!(number::digits, visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    integers!(number::signed, visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    wide_integers!(deserialize_u128 visit_u128 u128, deserialize_i128 visit_i128 i128);
    floats!(deserialize_f32 visit_f32, deserialize_f64 visit_f64);

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.eat(b'"') {
            return visitor.visit_borrowed_str(self.string()?);
        }
        self.deserialize_any(visitor)
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.word("null")?;
        visitor.visit_none()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.peek() == b'{' {
            return self.visit_object(|members| visitor.visit_map(members));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.eat(b'"') {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.string()?))
        } else if self.peek() == b'{' {
            self.visit_object(|members| visitor.visit_enum(MapAccessDeserializer::new(members)))
        } else {
            self.deserialize_any(visitor)
        }
    }

    #[inline(always)]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.skip_value()?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool char bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
    }
}

/// The members of an array or an object.
struct Members<'a, 'de> {
    parser: &'a mut Parser<'de>,
    is_first: bool,
    key: &'de str,
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let has_member = self.parser.has_member(&mut self.is_first, b']')?;
        has_member.then(|| seed.deserialize(&mut *self.parser)).transpose()
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if !self.parser.has_member(&mut self.is_first, b'}')? {
            return Ok(None);
        }
        self.key = self.parser.key()?;
        seed.deserialize(Key(self.key)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(&mut *self.parser).map_err(|fault| fault.in_field(self.key))
    }

    // Serde's own versions of these two are not inlined into a struct of many fields.
    #[inline(always)]
    fn next_key<K: serde::Deserialize<'de>>(&mut self) -> Result<Option<K>, Fault> {
        self.next_key_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value<V: serde::Deserialize<'de>>(&mut self) -> Result<V, Fault> {
        self.next_value_seed(std::marker::PhantomData)
    }
}

/// An object's key, which spells a map's key of any plain type.
struct Key<'de>(&'de str);

macro_rules! parsed_keys {
    ($($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            match self.0.parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Fault;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_str(self.0)
    }

    parsed_keys! {
        deserialize_bool visit_bool, deserialize_f32 visit_f32, deserialize_f64 visit_f64,
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32,
        deserialize_i64 visit_i64, deserialize_i128 visit_i128, deserialize_u8 visit_u8,
        deserialize_u16 visit_u16, deserialize_u32 visit_u32, deserialize_u64 visit_u64,
        deserialize_u128 visit_u128
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
