//! Deserializes JSON values as `serde_json` does, but lends strings that have escapes too.

use flume_core::record::{LongNumbers, RAW_JSON, Scalar, TextOptions, is_decimal, name_of};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, MapDeserializer};
use serde::de::{Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::key::Key;
use super::members::Members;
use super::parser::Parser;
use crate::number::{self, Float};
use flume_io::source::fault::Fault;

impl<'de> Parser<'de> {
    #[inline(always)]
    fn visit_object<T>(
        &mut self,
        fields: &'static [&'static str],
        visit: impl FnOnce(Members<'_, 'de>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let unseen = self.folder_fields();
        self.enter()?;
        let value = visit(Members::new(self, fields, unseen))?;
        self.leave(b'}')?;
        Ok(value)
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.enter()?;
        let value = visitor.visit_seq(Members::new(self, &[], 0))?;
        self.leave(b']')?;
        Ok(value)
    }

    fn visit_number<V: Visitor<'de>>(&self, text: &'de str, visitor: V) -> Result<V::Value, Fault> {
        if is_decimal::<V::Value>() {
            self.text_options().visit(text, visitor)
        } else if let Ok(value) = text.parse() {
            visitor.visit_u64(value)
        } else if let Ok(value @ ..0) = text.parse() {
            visitor.visit_i64(value)
        } else if LongNumbers::is_one::<V>(text, TextOptions::USUAL) {
            self.surroundings.long_numbers.visit(text, visitor, |it| it.visit_f64(float(text)?))
        } else {
            visitor.visit_f64(float(text)?)
        }
    }

    /// The text of a number, less a fraction of zeros: pandas writes `7.0` in a column with gaps.
    #[inline(never)]
    fn whole_number(&mut self) -> Result<&'de str, Fault> {
        let text = self.number()?;
        let whole =
            text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'));
        Ok(whole.map_or(text, |(whole, _)| whole))
    }

    #[inline(never)]
    fn visit_unusual_integer<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        if !self.is_at_number() {
            return self.deserialize_any(visitor);
        }
        let text = self.whole_number()?;
        match text.contains(['e', 'E']).then(|| TextOptions::USUAL.integer(text)).flatten() {
            Some(value) => visitor.visit_i64(value),
            None => self.visit_number(text, visitor),
        }
    }

    fn visit_raw<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.peek();
        let start = self.offset;
        self.skip_value()?;
        let text = Key(&self.text[start..self.offset]);
        visitor.visit_map(MapDeserializer::new([(RAW_JSON, text)].into_iter()))
    }
}

fn float<F: Float>(text: &str) -> Result<F, Fault> {
    TextOptions::USUAL.float(text).ok_or_else(|| out_of_range::<F>(text))
}

#[cold]
fn out_of_range<T>(text: &str) -> Fault {
    Fault::new(format_args!("{text} is not a valid {}", name_of::<T>()))
}

/// Each tries the usual spelling, and then lets the visitor take or refuse whatever is there.
macro_rules! integers {
    ($parse:path, $visit:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            match self.usual_number($parse) {
                Some(value) => visitor.$visit(value),
                None => self.visit_unusual_integer(visitor),
            }
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            if is_decimal::<V::Value>() {
                return self.deserialize_any(visitor);
            }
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
            let text = self.whole_number()?;
            let value = TextOptions::USUAL.integer(text);
            visitor.$visit(value.ok_or_else(|| out_of_range::<$integer>(text))?)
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
                let text = self.string()?;
                match is_decimal::<V::Value>() {
                    true => self.text_options().visit(text, visitor),
                    false => visitor.visit_borrowed_str(text),
                }
            }
            _ if self.is_at_number() => {
                self.number().and_then(|text| self.visit_number(text, visitor))
            }
            b'{' => self.visit_object(&[], |members| visitor.visit_map(members)),
            b'[' => self.visit_array(visitor),
            b't' => self.word("true").and_then(|()| visitor.visit_bool(true)),
            b'f' => self.word("false").and_then(|()| visitor.visit_bool(false)),
            b'n' => self.word("null").and_then(|()| visitor.visit_unit()),
            _ => visitor.visit_f64(self.non_finite().ok_or_else(|| self.expected("a JSON value"))?),
        }
    }

    integers!(number::digits, visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    integers!(number::signed, visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    wide_integers!(deserialize_u128 visit_u128 u128, deserialize_i128 visit_i128 i128);
    floats!(deserialize_f32 visit_f32, deserialize_f64 visit_f64);

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.eat(b'"') {
            return self.text_options().visit(self.string()?, visitor);
        }
        if Scalar::of::<V::Value>().is_some_and(Scalar::is_moment) && self.is_at_number() {
            return self.text_options().visit(self.number()?, visitor);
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
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == RAW_JSON { self.visit_raw(visitor) } else { visitor.visit_newtype_struct(self) }
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.peek() == b'{' {
            return self.visit_object(fields, |members| visitor.visit_map(members));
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
            self.visit_object(&[], |members| {
                visitor.visit_enum(MapAccessDeserializer::new(members))
            })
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
