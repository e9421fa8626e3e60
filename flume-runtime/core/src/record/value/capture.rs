//! Turns any value that serializes into a cell.

use serde::ser::{self, Error as _, Serialize};

use super::encoding::{self, tag};
use super::{Mismatch, Value};
use crate::record::date_or_decimal::DateOrDecimal;
use crate::record::number_forms::serialize_plainly;

type Done = Result<(), Mismatch>;

/// Appends `value` to `out` as one cell.
#[inline]
pub(crate) fn put<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) -> Done {
    match DateOrDecimal::take(value) {
        Some(known) => Capture(out).cell(known.map_or(Value::Null, Value::from)),
        None => serialize_plainly(value, Capture(out)),
    }
}

struct Capture<'a>(&'a mut Vec<u8>);

/// An open list or map, which may be inside the map that names an enum's variant.
struct Nested<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    variant_start: Option<usize>,
}

impl<'a> Capture<'a> {
    #[inline]
    fn cell(self, cell: Value<'_>) -> Done {
        cell.put(self.0);
        Ok(())
    }

    fn nest(self, tag: u8, variant: Option<&str>) -> Result<Nested<'a>, Mismatch> {
        let variant_start = variant.map(|name| {
            let start = encoding::open(self.0, tag::MAP);
            Value::Text(name).put(self.0);
            start
        });
        Ok(Nested { start: encoding::open(self.0, tag), out: self.0, variant_start })
    }
}

macro_rules! scalars {
    ($($method:ident($($argument:tt: $type:ty),*) => $cell:expr;)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Done {
            self.cell($cell)
        }
    )*};
}

macro_rules! openers {
    ($($method:ident($($argument:tt: $type:ty),*) => $tag:ident, $variant:expr;)*) => {$(
        fn $method(self, $($argument: $type),*) -> Result<Nested<'a>, Mismatch> {
            self.nest(tag::$tag, $variant)
        }
    )*};
}

impl<'a> ser::Serializer for Capture<'a> {
    type Ok = ();
    type Error = Mismatch;
    type SerializeSeq = Nested<'a>;
    type SerializeTuple = Nested<'a>;
    type SerializeTupleStruct = Nested<'a>;
    type SerializeTupleVariant = Nested<'a>;
    type SerializeMap = Nested<'a>;
    type SerializeStruct = Nested<'a>;
    type SerializeStructVariant = Nested<'a>;

    scalars! {
        serialize_bool(value: bool) => Value::Bool(value);
        serialize_i8(value: i8) => Value::Int(value.into());
        serialize_i16(value: i16) => Value::Int(value.into());
        serialize_i32(value: i32) => Value::Int(value.into());
        serialize_i64(value: i64) => Value::Int(value);
        serialize_i128(digits: i128) => Value::Decimal { digits, scale: 0 };
        serialize_u8(value: u8) => Value::Int(value.into());
        serialize_u16(value: u16) => Value::Int(value.into());
        serialize_u32(value: u32) => Value::Int(value.into());
        serialize_u64(value: u64) => Value::UInt(value);
        serialize_f32(value: f32) => Value::F32(value);
        serialize_f64(value: f64) => Value::F64(value);
        serialize_char(value: char) => Value::Text(value.encode_utf8(&mut [0; 4]));
        serialize_str(text: &str) => Value::Text(text);
        serialize_bytes(bytes: &[u8]) => Value::Bytes(bytes);
        serialize_none() => Value::Null;
        serialize_unit() => Value::Null;
        serialize_unit_struct(_: &'static str) => Value::Null;
        serialize_unit_variant(_: &'static str, _: u32, name: &'static str) => Value::Text(name);
    }

    openers! {
        serialize_seq(_: Option<usize>) => LIST, None;
        serialize_tuple(_: usize) => LIST, None;
        serialize_tuple_struct(_: &'static str, _: usize) => LIST, None;
        serialize_tuple_variant(_: &'static str, _: u32, name: &'static str, _: usize) => LIST, Some(name);
        serialize_map(_: Option<usize>) => MAP, None;
        serialize_struct(_: &'static str, _: usize) => MAP, None;
        serialize_struct_variant(_: &'static str, _: u32, name: &'static str, _: usize) => MAP, Some(name);
    }

    fn serialize_u128(self, value: u128) -> Done {
        self.serialize_i128(value.try_into().map_err(Mismatch::custom)?)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        put(self.0, value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        put(self.0, value)
    }

    fn serialize_newtype_variant<T>(self, _: &str, _: u32, name: &'static str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        let mut map = self.nest(tag::MAP, None)?;
        ser::SerializeStruct::serialize_field(&mut map, name, value)?;
        ser::SerializeStruct::end(map)
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($name:ident)?))* })*) => {$(
        impl ser::$trait for Nested<'_> {
            type Ok = ();
            type Error = Mismatch;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &str,)? value: &T) -> Done {
                $(Value::Text($name).put(self.out);)?
                put(self.out, value)
            })*

            fn end(self) -> Done {
                encoding::close(self.out, self.start);
                self.variant_start.inspect(|&start| encoding::close(self.out, start));
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
