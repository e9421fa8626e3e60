//! Deserializes one cell.

use std::any::type_name;
use std::borrow::Cow;
use std::str::FromStr;

use memchr::memchr;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserializer, Visitor};

use super::reader::CsvReader;
use crate::source::fault::Fault;
use crate::source::number::{self, Float};

/// What a quoted cell says, and any text after its closing quote. `None` if it is never closed.
pub(super) fn split_quoted(cell: &str) -> Option<(&str, &str)> {
    let mut end = 1;
    loop {
        end += memchr(b'"', &cell.as_bytes()[end..])?;
        if cell.as_bytes().get(end + 1) != Some(&b'"') {
            return Some((&cell[1..end], &cell[end + 1..]));
        }
        end += 2;
    }
}

/// The text of a cell as the file spells it.
pub(super) fn unquote(cell: &str) -> Cow<'_, str> {
    let Some(rest) = cell.strip_prefix('"') else { return Cow::Borrowed(cell) };
    match rest.strip_suffix('"') {
        Some(inner) if !inner.bytes().fold(false, |found, byte| found | (byte == b'"')) => {
            Cow::Borrowed(inner)
        }
        _ => {
            let (inner, trailing) = split_quoted(cell).unwrap_or((rest, ""));
            Cow::Owned(inner.replace("\"\"", "\"") + trailing)
        }
    }
}

/// A cell as the file spells it, with any quotes and carriage return.
#[derive(Clone, Copy)]
pub(super) struct Cell<'r> {
    pub(super) reader: &'r CsvReader<'r>,
    pub(super) start: u32,
    pub(super) end: u32,
}

impl<'r> Cell<'r> {
    #[inline(always)]
    pub(super) fn raw(self) -> &'r str {
        &self.reader.text()[self.start as usize..self.end as usize]
    }

    #[inline(always)]
    pub(super) fn is_quoted(self) -> bool {
        self.reader.text().as_bytes()[self.start as usize] == b'"'
    }

    #[inline(always)]
    pub(super) fn text(self) -> &'r str {
        let raw = self.raw();
        match raw.as_bytes() {
            [b'"' | b' ', ..] | [.., b'\r'] => self.decoded(),
            _ => raw,
        }
    }

    #[inline(never)]
    fn decoded(self) -> &'r str {
        let ends_line = self.reader.text().as_bytes()[self.end as usize] == b'\n';
        let raw = if ends_line { self.raw().trim_end_matches('\r') } else { self.raw() };
        let unspaced = raw.strip_prefix(' ').filter(|_| self.reader.follows_space(self));
        match unquote(unspaced.unwrap_or(raw)) {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.reader.keep(&text),
        }
    }

    /// The block from this cell on.
    #[inline(always)]
    fn onward(self) -> &'r [u8] {
        &self.reader.text().as_bytes()[self.start as usize..]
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
            [b'"', .., b'"'] => Self { start: self.start + 1, end: end - 1, ..self },
            _ => Self { end, ..self },
        }
    }

    #[inline(never)]
    fn unusual_integer<T: FromStr + TryFrom<i64>>(self) -> Result<T, Fault> {
        let inner = self.inner();
        let quick =
            inner.whole(number::signed(inner.onward())).and_then(|value| value.try_into().ok());
        quick.or_else(|| self.text().trim().parse().ok()).ok_or_else(|| self.not(type_name::<T>()))
    }

    #[inline(always)]
    fn float<F: Float>(self) -> Result<F, Fault> {
        match self.whole(number::decimal(self.onward(), self.reader.decimal_point)) {
            Some(value) => Ok(value),
            None => self.unusual_float(),
        }
    }

    #[inline(never)]
    fn unusual_float<F: Float>(self) -> Result<F, Fault> {
        let inner = self.inner();
        let quick = inner.whole(number::decimal(inner.onward(), self.reader.decimal_point));
        quick
            .or_else(|| number::any_float(self.with_point()?))
            .ok_or_else(|| self.not(type_name::<F>()))
    }

    /// The text of a number, with a point for a decimal comma. A point there is ambiguous.
    fn with_point(self) -> Option<&'r str> {
        let text = self.text().trim();
        if self.reader.decimal_point == b'.' {
            return Some(text);
        }
        (!text.contains('.')).then(|| self.reader.keep(&text.replace(',', ".")))
    }

    #[cold]
    fn not(self, what: &str) -> Fault {
        Fault::new(format_args!("it is not a valid {what}"))
    }

    fn boolean(self) -> Option<bool> {
        let is = |word| self.text().trim().eq_ignore_ascii_case(word);
        if is("true") { Some(true) } else { is("false").then_some(false) }
    }

    /// Whether an `Option` reads this as `None`.
    #[inline(always)]
    pub(super) fn is_null(self) -> bool {
        let is_space = matches!(self.onward(), [b'\r' | b' ', ..]);
        let may_be = is_space || self.reader.has_other_nulls();
        self.start == self.end || may_be && self.reader.is_null(self)
    }

    fn visit_decimal<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_str(self.with_point().ok_or_else(|| self.not("decimal"))?)
    }

    /// What the cell is, for a type that does not say what it wants.
    fn infer(self) -> Inferred<'r> {
        let text = self.text();
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        // A number would lose the zeros of `007`.
        let is_numeric =
            matches!(digits, [b'0'..=b'9', ..]) && !matches!(digits, [b'0', b'0'..=b'9', ..]);
        let inferred = if self.is_null() {
            Some(Inferred::Null)
        } else if !is_numeric {
            self.boolean().map(Inferred::Bool)
        } else if digits.iter().all(u8::is_ascii_digit) {
            text.parse().map(Inferred::Unsigned).or(text.parse().map(Inferred::Signed)).ok()
        } else {
            self.with_point().and_then(number::any_float).map(Inferred::Float)
        };
        inferred.unwrap_or(Inferred::Text(text))
    }
}

enum Inferred<'r> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'r str),
}

macro_rules! integers {
    ($parse:path: $($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(match self.whole($parse(self.onward())).and_then(|value| value.try_into().ok()) {
                Some(value) => value,
                None => self.unusual_integer()?,
            })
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
        visitor.visit_f64(self.float()?)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.reader.decimal_point != b'.' && number::is_decimal::<V::Value>() {
            return self.visit_decimal(visitor);
        }
        visitor.visit_borrowed_str(self.text())
    }

    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_bytes(self.text().as_bytes())
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bool(match self.text() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => self.boolean().ok_or_else(|| self.not("bool: true, false, 1 or 0"))?,
        })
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
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.text()))
    }

    fn deserialize_seq<V: Visitor<'r>>(self, _: V) -> Result<V::Value, Fault> {
        Err(Fault::new("one cell cannot hold a list or a struct; use `#[serde(flatten)]`"))
    }

    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Fault> {
        if number::is_decimal::<V::Value>() {
            return self.visit_decimal(visitor);
        }
        match self.infer() {
            Inferred::Null => visitor.visit_unit(),
            Inferred::Bool(value) => visitor.visit_bool(value),
            Inferred::Unsigned(value) => visitor.visit_u64(value),
            Inferred::Signed(value) => visitor.visit_i64(value),
            Inferred::Float(value) => visitor.visit_f64(value),
            Inferred::Text(text) => visitor.visit_borrowed_str(text),
        }
    }
}
