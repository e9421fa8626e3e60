//! A row as any serde format sees it: a map from names to values.

#![allow(unsafe_code)]

use std::fmt;

use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::Row;
use super::builder::RowBuilder;
use super::columns::remembered;
use crate::record::cast::same_type;
use crate::record::long_numbers::{Kept, LongNumbers};
use crate::record::names::ROW_NAME;
use crate::record::number_forms::{JSON_NUMBER, JSON_NUMBERS_ARE_TEXT, Usual};
use crate::record::schema::{Column, ColumnType};
use crate::record::text::{TextOptions, is_rounded_by_float};
use crate::record::value::{Value, Values};

/// A row is a newtype of this, so that the codec can tell it from any other map.
pub(crate) struct Entries<'a>(&'a Row);

impl Entries<'_> {
    /// The row, if `value` is the inside of one.
    #[inline(always)]
    pub(crate) fn row_of<T: ?Sized>(value: &T) -> Option<&Row> {
        // SAFETY: `T` is an `Entries`, which is covariant, so its lifetime may shrink to `value`'s.
        same_type::<T, Entries<'_>>()
            .then(|| unsafe { (*std::ptr::from_ref(value).cast::<Entries<'_>>()).0 })
    }
}

impl Value<'_> {
    /// The cell, if `value` is one.
    #[inline(always)]
    pub fn of_serialized<T: ?Sized>(value: &T) -> Option<Value<'_>> {
        // SAFETY: `T` is a `Value`, which is covariant, so its lifetime may shrink to `value`'s.
        same_type::<T, Value<'_>>()
            .then(|| unsafe { *std::ptr::from_ref(value).cast::<Value<'_>>() })
    }
}

impl Serialize for Row {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(ROW_NAME, &Entries(self))
    }
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        for (column, cell) in self.0.columns().iter().zip(self.0.cells()) {
            map.serialize_entry(&column.name, &column.kind.typed(cell))?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Row {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(ROW_NAME, RowVisitor)
    }
}

struct RowVisitor;

impl<'de> Visitor<'de> for RowVisitor {
    type Value = Row;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row of named columns")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Row, D::Error> {
        inner.deserialize_map(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Row, A::Error> {
        thread_local!(static SPARE: std::cell::Cell<Option<[RowBuilder; 2]>> = const { std::cell::Cell::new(None) });
        let fresh = || std::array::from_fn(|_| RowBuilder::new(Row::new().columns().clone()));
        let [mut names, mut values] = SPARE.take().unwrap_or_else(fresh);
        while map.next_key_seed(Push(&mut names))?.is_some() {
            map.next_value_seed(Push(&mut values))?;
        }
        let column = |name| Column {
            name: if let Value::Text(text) = name { text.to_owned() } else { name.to_string() },
            kind: ColumnType::Inferred,
        };
        let list = || Values::trusted(names.pushed()).map(column).collect();
        let row = values.finish_as(remembered(xxh3_64(names.pushed()), list));
        names.clear();
        SPARE.set(Some([names, values]));
        Ok(row)
    }
}

/// Pushes whatever value comes next.
struct Push<'a>(&'a mut RowBuilder);

impl<'de> DeserializeSeed<'de> for Push<'_> {
    type Value = Kept;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Kept, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visits {
    ($($method:ident($($argument:ident: $type:ty)?) => $cell:expr;)*) => {$(
        #[inline]
        fn $method<E: de::Error>(self, $($argument: $type)?) -> Result<Kept, E> {
            self.0.push($cell);
            Ok(Kept)
        }
    )*};
}

impl<'de> Visitor<'de> for Push<'_> {
    type Value = Kept;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visits! {
        visit_unit() => Value::Null;
        visit_none() => Value::Null;
        visit_bool(value: bool) => Value::Bool(value);
        visit_i64(value: i64) => Value::Int(value);
        visit_u64(value: u64) => Value::UInt(value);
        visit_i128(digits: i128) => Value::Decimal { digits, scale: 0 };
        visit_f32(value: f32) => Value::F32(value);
        visit_str(text: &str) => Value::Text(text);
        visit_bytes(bytes: &[u8]) => Value::Bytes(bytes);
    }

    #[inline]
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Kept, E> {
        LongNumbers::note_kept(value);
        self.0.push(Value::F64(value));
        Ok(Kept)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Kept, D::Error> {
        self.deserialize(inner)
    }

    /// This is how [`LongNumbers`] gives the text of one.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Kept, D::Error> {
        let mut builder = RowBuilder::new(Row::new().columns().clone());
        Push(&mut builder).deserialize(inner)?;
        Values::trusted(builder.pushed()).for_each(|cell| match cell {
            Value::Text(text) if is_rounded_by_float(text, TextOptions::USUAL) => {
                self.0.push(Value::Json(text));
            }
            _ => self.0.push(cell),
        });
        Ok(Kept)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Kept, A::Error> {
        self.0.push_list(|builder| {
            while items.next_element_seed(Push(builder))?.is_some() {}
            Ok(Kept)
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Kept, A::Error> {
        // Only the first key tells a map from the one that `serde_json` may show a number as.
        let mut ahead =
            JSON_NUMBERS_ARE_TEXT.then(|| RowBuilder::new(Row::new().columns().clone()));
        let mut first = None;
        if let Some(ahead) = &mut ahead {
            map.next_key_seed(Push(ahead))?;
            first = Values::trusted(ahead.pushed()).next();
        }
        if let Some(Value::Text(JSON_NUMBER)) = first {
            return match Usual::of_json_number(map.next_value()?) {
                Usual::Unsigned(number) => self.visit_u64(number),
                Usual::Signed(number) => self.visit_i64(number),
                Usual::Float(number) => self.visit_f64(number),
                Usual::Text(text) => self.visit_newtype_struct(text.into_deserializer()),
            };
        }
        self.0.push_map(|builder| {
            match first {
                Some(key) => {
                    builder.push(key);
                    map.next_value_seed(Push(builder))?;
                }
                None if JSON_NUMBERS_ARE_TEXT => return Ok(Kept),
                None => {}
            }
            while map.next_key_seed(Push(builder))?.is_some() {
                map.next_value_seed(Push(builder))?;
            }
            Ok(Kept)
        })
    }
}
