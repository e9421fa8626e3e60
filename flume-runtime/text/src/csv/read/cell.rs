//! Deserializes one cell.

use std::borrow::Cow;
use std::str::FromStr;

use flume_core::out::owned_text;
use flume_core::record::{
    DateOrDecimal, LongNumbers, TextCell, is, is_decimal, is_plain_seed, make, name_of, same_type,
};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Visitor};

use super::batch::Batch;
use super::quotes::unquote;
use crate::number::{self, Float};
use flume_io::source::fault::Fault;

/// A cell as the file spells it, with any quotes and carriage return.
#[derive(Clone, Copy)]
pub(super) struct Cell<'r> {
    pub(super) batch: &'r Batch<'r>,
    pub(super) start: u32,
    pub(super) end: u32,
}

impl<'r> Cell<'r> {
    #[inline(always)]
    pub(super) fn raw(self) -> &'r str {
        &self.batch.text()[self.start as usize..self.end as usize]
    }

    pub(super) fn is_quoted(self) -> bool {
        self.onward()[0] == b'"' && self.may_be_quoted()
    }

    fn may_be_quoted(self) -> bool {
        !self.batch.dialect.no_quotes && !self.is_from_folder()
    }

    fn is_from_folder(self) -> bool {
        self.start as usize > self.batch.blocks.block.records().end
    }

    #[inline(always)]
    pub(super) fn text(self) -> &'r str {
        let raw = self.raw();
        match raw.as_bytes() {
            [b'"' | b' ', ..] | [.., b'\r'] => self.decoded(),
            _ if self.batch.index.has_escapes => self.decoded(),
            _ => raw,
        }
    }

    #[inline(never)]
    fn decoded(self) -> &'r str {
        if self.is_from_folder() {
            return self.raw();
        }
        let ends_line = self.batch.text().as_bytes()[self.end as usize] == b'\n';
        let raw = if ends_line { self.raw().trim_end_matches('\r') } else { self.raw() };
        let follows_space =
            || self.batch.columns.is_spaced && self.start as usize != self.batch.row_bytes().start;
        let unspaced = raw.strip_prefix(' ').filter(|_| follows_space());
        match unquote(unspaced.unwrap_or(raw), self.batch.syntax()) {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.batch.keep(&text),
        }
    }

    /// The block from this cell on.
    #[inline(always)]
    fn onward(self) -> &'r [u8] {
        &self.batch.text().as_bytes()[self.start as usize..]
    }

    /// The value that was parsed, if it took the whole cell.
    #[inline(always)]
    fn whole<T>(self, parsed: Option<(T, usize)>) -> Option<T> {
        let (value, length) = parsed?;
        (length == (self.end - self.start) as usize).then_some(value)
    }

    /// The cell without a carriage return and one pair of quotes. It serves only for numbers.
    #[inline(always)]
    fn inner(self) -> Self {
        let raw = self.raw().as_bytes();
        let end = self.end - u32::from(raw.ends_with(b"\r"));
        match raw[..(end - self.start) as usize] {
            [b'"', .., b'"'] if self.may_be_quoted() => {
                Self { start: self.start + 1, end: end - 1, ..self }
            }
            _ => Self { end, ..self },
        }
    }

    /// The commonest types are read here, since serde's own functions for them would stay calls.
    #[inline(always)]
    pub(super) fn read<S: DeserializeSeed<'r>>(self, seed: S) -> Result<S::Value, Fault> {
        macro_rules! directly {
            ($($type:ty => $value:expr),*) => {$(
                if const { size_of::<S::Value>() == size_of::<$type>() } && is::<S::Value, $type>() {
                    return Ok(make::<_, $type>($value));
                }
            )*};
        }
        if is_plain_seed::<S>() {
            directly!(
                String => owned_text(self.text()), f64 => self.float()?,
                i64 => self.integer(number::signed(self.onward()))?,
                i32 => self.integer(number::signed(self.onward()))?,
                u64 => self.integer(number::digits(self.onward()))?,
                u32 => self.integer(number::digits(self.onward()))?
            );
            if DateOrDecimal::scalar_of::<S::Value>().is_some()
                && let Some(value) = self.batch.dialect.text_options.usual(self.raw().as_bytes())
            {
                return Ok(value);
            }
            if const { size_of::<S::Value>() == size_of::<&str>() } && same_type::<S::Value, &str>()
            {
                return seed.deserialize(BorrowedStrDeserializer::new(self.text()));
            }
        }
        seed.deserialize(self)
    }

    #[inline(always)]
    fn integer<T>(self, parsed: Option<(impl TryInto<T>, usize)>) -> Result<T, Fault>
    where
        T: FromStr + TryFrom<i64>,
    {
        match self.whole(parsed).and_then(|value| value.try_into().ok()) {
            Some(value) => Ok(value),
            None => self.unusual_integer(),
        }
    }

    #[inline(never)]
    fn unusual_integer<T: FromStr + TryFrom<i64>>(self) -> Result<T, Fault> {
        let inner = self.inner();
        let quick =
            inner.whole(number::signed(inner.onward())).and_then(|value| value.try_into().ok());
        quick.or_else(|| self.batch.dialect.text_options.integer(self.text())).ok_or_else(not::<T>)
    }

    #[inline(always)]
    fn float<F: Float>(self) -> Result<F, Fault> {
        match self.whole(number::decimal(self.onward(), self.batch.decimal_point)) {
            Some(value) => Ok(value),
            None => self.unusual_float(),
        }
    }

    #[inline(never)]
    fn unusual_float<F: Float>(self) -> Result<F, Fault> {
        let inner = self.inner();
        let quick = inner.whole(number::decimal(inner.onward(), self.batch.decimal_point));
        quick.or_else(|| self.batch.dialect.text_options.float(self.text())).ok_or_else(not::<F>)
    }

    /// Whether an `Option` reads this as `None`.
    #[inline(always)]
    pub(super) fn is_null(self) -> bool {
        let is_space = matches!(self.onward(), [b'\r' | b' ', ..]);
        let may_be = is_space || self.batch.has_other_nulls.get();
        self.start == self.end || may_be && self.spells_null()
    }

    fn spells_null(self) -> bool {
        let (batch, text) = (self.batch, self.text());
        // Databases write a null so, and the text `\N` with its escape doubled.
        if let (true, Some(escape), [first, b'N']) =
            (batch.dialect.no_quotes, batch.dialect.escape, text.as_bytes())
            && *first == escape
        {
            return self.raw().as_bytes()[1] == b'N';
        }
        let is_this = |&column: &usize| batch.row_starts().get(column) == Some(&self.start);
        !self.is_quoted() && batch.dialect.spells_null(text)
            || batch.dialect.spells_null(text.trim()) && batch.not_text.borrow().iter().any(is_this)
    }

    /// For all that is not worth a quick path of its own.
    #[inline(always)]
    fn as_text(self) -> TextCell<'r, Fault> {
        TextCell::spelled(self.text(), false, &self.batch.dialect.text_options)
    }
}

#[cold]
fn not<T>() -> Fault {
    Fault::new(format_args!("it is not a valid {}", name_of::<T>()))
}

macro_rules! integers {
    ($parse:path: $($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(self.integer($parse(self.onward()))?)
        }
    )*};
}

macro_rules! same_as {
    ($target:ident: $($method:ident($($argument:ty),*))*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, Fault> {
            self.$target(visitor)
        }
    )*};
}

impl<'r> Deserializer<'r> for Cell<'r> {
    type Error = Fault;

    integers!(number::digits: deserialize_u8 visit_u8, deserialize_u16 visit_u16,
        deserialize_u32 visit_u32, deserialize_u64 visit_u64, deserialize_u128 visit_u128);
    integers!(number::signed: deserialize_i8 visit_i8, deserialize_i16 visit_i16,
        deserialize_i32 visit_i32, deserialize_i64 visit_i64, deserialize_i128 visit_i128);
    same_as!(deserialize_str: deserialize_string() deserialize_identifier() deserialize_char());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_unit: deserialize_ignored_any() deserialize_unit_struct(&'static str));
    same_as!(deserialize_seq: deserialize_map() deserialize_tuple(usize)
        deserialize_tuple_struct(&'static str, usize)
        deserialize_struct(&'static str, &'static [&'static str]));

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_f32(self.float()?)
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_decimal::<V::Value>() {
            return self.deserialize_str(visitor);
        }
        visitor.visit_f64(self.float()?)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.batch.dialect.text_options.visit(self.text(), visitor)
    }

    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.as_text().deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text() {
            "true" | "1" => visitor.visit_bool(true),
            "false" | "0" => visitor.visit_bool(false),
            _ => self.as_text().deserialize_bool(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'r>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'r>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.as_text().deserialize_enum(name, variants, visitor)
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.as_text().deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_decimal::<V::Value>() {
            return self.deserialize_str(visitor);
        }
        let (text, text_options) = (self.text(), &self.batch.dialect.text_options);
        let cell = TextCell::spelled(text, self.is_null(), text_options);
        // A whole number that is too long for an integer is text already.
        if LongNumbers::is_one::<V>(text, text_options) && text.contains(['.', ',', 'e', 'E']) {
            return self.batch.long_numbers.visit(text, visitor, |it| cell.deserialize_any(it));
        }
        cell.deserialize_any(visitor)
    }
}
