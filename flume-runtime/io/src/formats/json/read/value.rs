//! Deserializes JSON values as `serde_json` does, but lends strings that have escapes too.

use flume_core::record::{self, RAW_JSON, Spelling, TextCell, is_decimal, name_of};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, MapDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::folders::named_by;
use super::key::Key;
use super::parser::Parser;
use crate::source::fault::Fault;
use crate::source::long_numbers::LongNumbers;
use crate::source::number::{self, Float};
use crate::store::partition::PartitionColumn;

impl<'de> Parser<'de> {
    #[inline(always)]
    fn visit_object<T>(
        &mut self,
        visit: impl FnOnce(Members<'_, 'de>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let unseen = self.folder_fields();
        self.enter()?;
        let value = visit(Members { unseen, ..Members::new(self) })?;
        self.leave(b'}')?;
        Ok(value)
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.enter()?;
        let value = visitor.visit_seq(Members::new(self))?;
        self.leave(b']')?;
        Ok(value)
    }

    fn visit_number<V: Visitor<'de>>(&self, text: &'de str, visitor: V) -> Result<V::Value, Fault> {
        if is_decimal::<V::Value>() {
            self.spelling().visit(text, visitor)
        } else if let Ok(value) = text.parse() {
            visitor.visit_u64(value)
        } else if let Ok(value @ ..0) = text.parse() {
            visitor.visit_i64(value)
        } else if LongNumbers::is_one::<V>(text, Spelling::USUAL) {
            self.surroundings.long_numbers.visit(text, visitor, |it| it.visit_f64(float(text)?))
        } else {
            visitor.visit_f64(float(text)?)
        }
    }

    /// Reads a `u64` or an `i64` with no call to serde, whose own code is not inlined.
    #[inline(always)]
    fn usual_integer<T>(&mut self) -> Option<T> {
        if record::is::<T, u64>() {
            Some(record::make(self.usual_number(number::digits)?))
        } else if record::is::<T, i64>() {
            Some(record::make(self.usual_number(number::signed)?))
        } else {
            None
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
        self.visit_number(text, visitor)
    }

    fn visit_raw<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.peek();
        let start = self.offset;
        self.skip_value()?;
        let text = Key(&self.text[start..self.offset]);
        visitor.visit_map(MapDeserializer::new([(RAW_JSON, text)].into_iter()))
    }

    #[inline(always)]
    fn spelling(&self) -> &'de Spelling {
        &self.surroundings.format.spelling
    }
}

fn float<F: Float>(text: &str) -> Result<F, Fault> {
    Spelling::USUAL.float(text).ok_or_else(|| out_of_range::<F>(text))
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
                let text = self.string()?;
                match is_decimal::<V::Value>() {
                    true => self.spelling().visit(text, visitor),
                    false => visitor.visit_borrowed_str(text),
                }
            }
            _ if self.is_at_number() => {
                self.number().and_then(|text| self.visit_number(text, visitor))
            }
            b'{' => self.visit_object(|members| visitor.visit_map(members)),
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
            return self.spelling().visit(self.string()?, visitor);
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
    /// A bit for each field that a folder names and that the object has not had so far.
    unseen: u64,
    /// The value of the last key, if that was a folder's.
    folder: Option<&'de PartitionColumn>,
}

impl<'a, 'de> Members<'a, 'de> {
    #[inline(always)]
    fn new(parser: &'a mut Parser<'de>) -> Self {
        Self { parser, is_first: true, key: "", unseen: 0, folder: None }
    }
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
        let folders = &self.parser.surroundings.folders;
        if self.parser.has_member(&mut self.is_first, b'}')? {
            self.key = self.parser.key()?;
            if self.unseen != 0 {
                self.unseen &= !named_by(self.key, self.parser)?;
            }
        } else if self.unseen != 0 {
            let field = &folders[self.unseen.trailing_zeros() as usize];
            self.unseen &= self.unseen - 1;
            (self.key, self.folder) = (&field.names[0], Some(field.column));
        } else {
            return Ok(None);
        }
        seed.deserialize(Key(self.key)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        if record::is_plain_seed::<S>()
            && self.folder.is_none()
            && let Some(value) = self.parser.usual_integer()
        {
            return Ok(value);
        }
        match self.folder {
            None if const { size_of::<S::Value>() == size_of::<&str>() }
                && record::is_plain_seed::<S>()
                && record::same_type::<S::Value, &str>()
                && self.parser.eat(b'"') =>
            {
                self.parser
                    .string()
                    .and_then(|text| seed.deserialize(BorrowedStrDeserializer::new(text)))
            }
            None => seed.deserialize(&mut *self.parser),
            Some(folder) => folder_value(folder, self.parser.spelling(), seed),
        }
        .map_err(|fault| fault.in_field(self.key))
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

#[cold]
fn folder_value<'de, S: DeserializeSeed<'de>>(
    folder: &'de PartitionColumn,
    spelling: &'de Spelling,
    seed: S,
) -> Result<S::Value, Fault> {
    let text = folder.value.as_deref().unwrap_or_default();
    let value = seed.deserialize(TextCell::<Fault>::spelled(text, text.is_empty(), spelling));
    value.map_err(|fault| Fault::new(format_args!("its folder says {text:?}: {fault}")))
}
