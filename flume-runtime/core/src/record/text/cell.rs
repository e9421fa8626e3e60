//! Gives text that has no type of its own to serde.

use std::marker::PhantomData;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserializer, Visitor};

use super::TextOptions;
use crate::record::is_decimal;

/// Text that becomes whatever a field asks for, as a CSV cell does.
pub struct TextCell<'a, E> {
    text: &'a str,
    is_null: bool,
    text_options: &'a TextOptions,
    error: PhantomData<fn() -> E>,
}

impl<E> Clone for TextCell<'_, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for TextCell<'_, E> {}

impl<'a, E> TextCell<'a, E> {
    /// `None` is null to an `Option`, and empty to a string.
    pub fn new(text: Option<&'a str>) -> Self {
        Self::spelled(text.unwrap_or_default(), text.is_none(), TextOptions::USUAL)
    }

    /// An `Option` reads it as `None` if `is_null`.
    pub fn spelled(text: &'a str, is_null: bool, text_options: &'a TextOptions) -> Self {
        Self { text, is_null, text_options, error: PhantomData }
    }
}

impl<E: de::Error> TextCell<'_, E> {
    #[cold]
    fn not(self, what: &str) -> E {
        E::custom(format_args!("it is not a valid {what}"))
    }
}

macro_rules! parsed {
    ($($parse:ident: $($method:ident $visit:ident $name:literal),*;)*) => {$($(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
            if is_decimal::<V::Value>() {
                return self.deserialize_str(visitor);
            }
            visitor.$visit(self.text_options.$parse(self.text).ok_or_else(|| self.not($name))?)
        }
    )*)*};
}

macro_rules! same_as {
    ($target:ident: $($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, E> {
            self.$target(visitor)
        }
    )*};
}

impl<'a, E: de::Error> Deserializer<'a> for TextCell<'a, E> {
    type Error = E;

    parsed! {
        boolean: deserialize_bool visit_bool "bool: true, false, t, f, yes, no, 1 or 0";
        float: deserialize_f32 visit_f32 "f32", deserialize_f64 visit_f64 "f64";
        integer: deserialize_i8 visit_i8 "i8", deserialize_i16 visit_i16 "i16",
            deserialize_i32 visit_i32 "i32", deserialize_i64 visit_i64 "i64",
            deserialize_i128 visit_i128 "i128", deserialize_u8 visit_u8 "u8",
            deserialize_u16 visit_u16 "u16", deserialize_u32 visit_u32 "u32",
            deserialize_u64 visit_u64 "u64", deserialize_u128 visit_u128 "u128";
    }
    same_as!(deserialize_str: deserialize_string() deserialize_identifier() deserialize_char());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_unit: deserialize_ignored_any() deserialize_unit_struct(&'static str));
    same_as!(deserialize_seq: deserialize_map() deserialize_tuple(usize)
        deserialize_tuple_struct(&'static str, usize)
        deserialize_struct(&'static str, &'static [&'static str]));

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        self.text_options.visit(self.text, visitor)
    }

    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_borrowed_bytes(self.text.as_bytes())
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        if self.is_null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.text))
    }

    fn deserialize_seq<V: Visitor<'a>>(self, _: V) -> Result<V::Value, E> {
        Err(E::custom("one cell cannot hold a list or a struct; use `#[serde(flatten)]`"))
    }

    /// A type that does not say what it wants gets what the text looks like.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, E> {
        let text = self.text;
        if is_decimal::<V::Value>() {
            return self.deserialize_str(visitor);
        }
        if self.is_null {
            return visitor.visit_unit();
        }
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        match digits {
            // A number would lose the zeros of `007`.
            [b'0', b'0'..=b'9', ..] => {}
            [b'0'..=b'9', ..] if digits.iter().all(u8::is_ascii_digit) => {
                if let Ok(value) = text.parse() {
                    return visitor.visit_u64(value);
                } else if let Ok(value) = text.parse() {
                    return visitor.visit_i64(value);
                }
            }
            [b'0'..=b'9', ..] => {
                if let Some(value) = self.text_options.float(text) {
                    return visitor.visit_f64(value);
                }
            }
            _ if text.trim().eq_ignore_ascii_case("true") => return visitor.visit_bool(true),
            _ if text.trim().eq_ignore_ascii_case("false") => return visitor.visit_bool(false),
            _ => {}
        }
        visitor.visit_borrowed_str(text)
    }
}
