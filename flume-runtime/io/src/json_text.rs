//! Passes a value to `serde_json` part by part. On the way it keeps each decimal exact, and refuses
//! the floats that JSON has no spelling for, which `serde_json` would write as `null`.

use std::fmt::Display;

use flume_core::record::{Value, serialize_exactly};
use serde::ser::{self, Error, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::sink::fault::Fault;

/// `value` as the JSON text of one cell.
pub fn to_json_text<T: Serialize + ?Sized>(value: &T) -> Result<String, Fault> {
    serde_json::to_string(&Checked(value)).map_err(Fault::new)
}

/// A value, a serializer or one of its compounds.
pub struct Checked<T>(pub T);

impl<T: Serialize + ?Sized> Serialize for Checked<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Value::of_serialized(self.0) {
            Some(Value::Json(text)) => embed(text, serializer),
            // Older writers of Parquet do not mark their text.
            Some(Value::Bytes(bytes)) if let Ok(text) = str::from_utf8(bytes) => {
                serializer.serialize_str(text)
            }
            _ => serialize_exactly(self.0, Checked(serializer)),
        }
    }
}

/// Writes JSON text as the value that it spells. A line break in it can only be space.
fn embed<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let invalid = |why| S::Error::custom(format_args!("a JSON column holds invalid JSON: {why}"));
    let value: &RawValue = serde_json::from_str(text).map_err(invalid)?;
    if !text.contains(['\n', '\r']) {
        return value.serialize(serializer);
    }
    RawValue::from_string(text.replace(['\n', '\r'], " ")).map_err(invalid)?.serialize(serializer)
}

#[cold]
fn not_finite<E: Error>(value: f64) -> E {
    E::custom(format_args!("JSON has no {value}; map it to `None` or to text"))
}

type Name = &'static str;

macro_rules! forward {
    (scalars: $($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
    (floats: $($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            if value.is_finite() { self.0.$method(value) } else { Err(not_finite(value.into())) }
        }
    )*};
    (wrappers: $($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &Checked(value))
        }
    )*};
    (compounds: $($compound:ident $method:ident($($name:ident: $type:ty),*))*) => {$(
        type $compound = Checked<S::$compound>;

        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            self.0.$method($($name),*).map(Checked)
        }
    )*};
}

impl<S: Serializer> Serializer for Checked<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    forward!(floats: serialize_f32(f32) serialize_f64(f64));

    forward! { scalars:
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128) serialize_u8(value: u8)
        serialize_u16(value: u16) serialize_u32(value: u32) serialize_u64(value: u64)
        serialize_u128(value: u128) serialize_bool(value: bool) serialize_char(value: char)
        serialize_str(value: &str) serialize_bytes(value: &[u8]) serialize_none() serialize_unit()
        serialize_unit_struct(name: Name) serialize_unit_variant(name: Name, at: u32, variant: Name)
    }

    forward! { wrappers:
        serialize_some() serialize_newtype_struct(name: Name)
        serialize_newtype_variant(name: Name, at: u32, variant: Name)
    }

    forward! { compounds:
        SerializeSeq serialize_seq(len: Option<usize>)
        SerializeMap serialize_map(len: Option<usize>)
        SerializeTuple serialize_tuple(len: usize)
        SerializeStruct serialize_struct(name: Name, len: usize)
        SerializeTupleStruct serialize_tuple_struct(name: Name, len: usize)
        SerializeTupleVariant serialize_tuple_variant(name: Name, at: u32, variant: Name, len: usize)
        SerializeStructVariant serialize_struct_variant(name: Name, at: u32, variant: Name, len: usize)
    }

    #[inline]
    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.0.collect_str(value)
    }
}

macro_rules! parts {
    ($($trait:ident: $($method:ident($($name:ident)?)),+;)*) => {$(
        impl<S: ser::$trait> ser::$trait for Checked<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Result<(), S::Error> {
                    self.0.$method($($name,)? &Checked(value))
                }
            )+

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
