//! Gives one row to serde: by name to a struct or a map, and by position to anything else.

use std::marker::PhantomData;

use flume_core::record::{DateOrDecimal, FieldSource, Filling, blank_record, filled, is_decimal};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::column::Column;
use super::file::OpenFile;
use super::mismatch::{Mismatch, Result};
use super::value::ValueAt;
use super::value::{ByName, InOrder};

#[inline(always)]
pub(super) fn read<'r, T: Deserialize<'r>>(file: &'r OpenFile, slot: usize) -> Result<T> {
    if file.is_in_order {
        return T::deserialize(DerivedStruct(InOrder::new(&file.columns, slot)));
    }
    read_any(&file.columns, slot)
}

/// The values in one row of the columns that closures name.
pub struct NamedValues<'r> {
    columns: &'r [Column],
    named: &'r [usize],
    slot: usize,
}

impl<'r> FieldSource<'r> for NamedValues<'r> {
    #[inline(always)]
    fn next<E: Deserialize<'r>>(&mut self) -> Option<E> {
        let column = self.columns.get(*self.named.split_off_first()?)?;
        ValueAt { column, slot: self.slot }.read(PhantomData).ok()
    }

    #[inline(always)]
    fn skip(&mut self) {
        self.named.split_off_first();
    }
}

/// The row with placeholders for all but the `fields`, whose columns are `named`.
#[inline(always)]
pub(super) fn read_named<'r, T: Deserialize<'r>>(
    file: &'r OpenFile,
    named: Option<&'r [usize]>,
    slot: usize,
    fields: impl FnOnce(&mut Filling<'_, T, NamedValues<'r>>) -> bool,
) -> Option<T> {
    let values = NamedValues { columns: &file.columns, named: named?, slot };
    filled(blank_record(), values, fields)
}

/// The row with placeholders for its late fields. The file's columns must be in order.
#[inline(always)]
pub(super) fn read_for_filter<'r, T: Deserialize<'r>>(
    file: &'r OpenFile,
    slot: usize,
) -> Result<T> {
    T::deserialize(DerivedStruct(InOrder::new(&file.columns, slot).for_filter()))
}

/// A row whose columns were bound to the fields of a derived struct.
struct DerivedStruct<'r, const FOR_FILTER: bool>(InOrder<'r, FOR_FILTER>);

impl<'r, const FOR_FILTER: bool> Deserializer<'r> for DerivedStruct<'r, FOR_FILTER> {
    type Error = Mismatch;

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'r>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_seq(self.0)
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        Err(de::Error::invalid_type(de::Unexpected::Other("a row"), &visitor))
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>> bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes
        byte_buf option unit unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[inline]
fn read_any<'r, T: Deserialize<'r>>(columns: &'r [Column], slot: usize) -> Result<T> {
    let mut row = AnyRecord { columns, slot, used: 0, is_whole: true };
    let record = row.read(PhantomData)?;
    if row.used < columns.len() {
        return Err(Mismatch::of_columns(format_args!(
            "the record takes only {} of the columns",
            row.used
        )));
    }
    Ok(record)
}

struct AnyRecord<'r> {
    columns: &'r [Column],
    slot: usize,
    used: usize,
    /// Whether the value that is asked for is the record, rather than a part of a tuple.
    is_whole: bool,
}

impl<'r> AnyRecord<'r> {
    #[inline]
    fn read<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<S::Value> {
        match DateOrDecimal::wanted_by::<S>() {
            Some(_) => self.next(|value| value.read(seed)),
            None => seed.deserialize(self),
        }
    }

    #[inline]
    fn next<T>(&mut self, read: impl FnOnce(ValueAt<'r>) -> Result<T>) -> Result<T> {
        let too_few = || Mismatch::of_columns("the record needs more columns");
        let column = self.columns.get(self.used).ok_or_else(too_few)?;
        self.used += 1;
        read(ValueAt { column, slot: self.slot }).map_err(|why| why.within(&column.name))
    }

    #[inline]
    fn by_name<V: Visitor<'r>>(&mut self, visitor: V) -> Result<V::Value> {
        self.used = self.columns.len();
        visitor.visit_map(ByName::new(self.columns, self.slot, &[]))
    }
}

macro_rules! next_column {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'r>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value> {
            self.next(|value| value.$method($($argument,)* visitor))
        }
    )*};
}

impl<'r> Deserializer<'r> for &mut AnyRecord<'r> {
    type Error = Mismatch;

    /// Decimal types ask for anything, as dynamic values such as JSON's do.
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.is_whole && !is_decimal::<V::Value>() {
            return self.by_name(visitor);
        }
        self.next(|value| value.deserialize_any(visitor))
    }

    fn deserialize_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.is_whole {
            self.by_name(visitor)
        } else {
            self.next(|value| value.deserialize_map(visitor))
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'r>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.is_whole {
            return self.by_name(visitor);
        }
        self.next(|value| value.deserialize_struct(name, fields, visitor))
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'r>>(self, left: usize, visitor: V) -> Result<V::Value> {
        self.is_whole = false;
        visitor.visit_seq(ByPosition { row: self, left })
    }

    fn deserialize_tuple_struct<V: Visitor<'r>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    next_column! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_identifier()
        deserialize_ignored_any() deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}

struct ByPosition<'a, 'r> {
    row: &'a mut AnyRecord<'r>,
    left: usize,
}

impl<'r> de::SeqAccess<'r> for ByPosition<'_, 'r> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.row.read(seed).map(Some)
    }
}

/// The row as a JSON object, for a reject. A value that JSON cannot show is described.
pub(super) fn as_json(columns: &[Column], slot: usize) -> String {
    let entry = |column: &Column| {
        let value = serde_json::Value::deserialize(ValueAt { column, slot });
        (column.name.clone(), value.unwrap_or_else(|why| format!("<{why}>").into()))
    };
    let read = columns.iter().filter(|column| !column.is_unread);
    serde_json::Value::Object(read.map(entry).collect()).to_string()
}
