//! Writes the format.

use serde::ser::{self, Serialize};

use super::{Fault, tag};
use crate::codec::frame;

type Done = Result<(), Fault>;

pub(super) struct Serializer<'a>(pub(super) &'a mut Vec<u8>);

/// An open sequence or map, which may be inside the map that names an enum's variant.
pub(super) struct Compound<'a> {
    out: &'a mut Vec<u8>,
    in_variant: bool,
}

impl<'a> Serializer<'a> {
    #[inline]
    fn tag(self, tag: u8) -> Done {
        self.0.push(tag);
        Ok(())
    }

    #[inline]
    fn variant(self, name: &str) -> Self {
        self.0.push(tag::MAP);
        put_text(self.0, name);
        self
    }

    #[inline]
    fn sequence(self, length: usize, in_variant: bool) -> Result<Compound<'a>, Fault> {
        self.0.push(tag::SEQUENCE);
        frame::put_length(self.0, length);
        Ok(Compound { out: self.0, in_variant })
    }

    #[inline]
    fn map(self, in_variant: bool) -> Result<Compound<'a>, Fault> {
        self.0.push(tag::MAP);
        Ok(Compound { out: self.0, in_variant })
    }
}

#[inline]
fn put_text(out: &mut Vec<u8>, text: &str) {
    if text.len() < usize::from(tag::TEXT) {
        out.push(tag::TEXT + text.len() as u8);
        out.extend_from_slice(text.as_bytes());
    } else {
        out.push(tag::LONG_TEXT);
        frame::put(out, text.as_bytes());
    }
}

macro_rules! numbers {
    ($($method:ident $type:ty: $tag:ident,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Done {
            let mut bytes = [tag::$tag; 1 + size_of::<$type>()];
            bytes[1..].copy_from_slice(&value.to_le_bytes());
            self.0.extend_from_slice(&bytes);
            Ok(())
        }
    )*};
}

impl<'a> ser::Serializer for Serializer<'a> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    numbers! {
        serialize_u8 u8: U8, serialize_u16 u16: U16, serialize_u32 u32: U32,
        serialize_u64 u64: U64, serialize_u128 u128: U128,
        serialize_i8 i8: I8, serialize_i16 i16: I16, serialize_i32 i32: I32,
        serialize_i64 i64: I64, serialize_i128 i128: I128,
        serialize_f32 f32: F32, serialize_f64 f64: F64,
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Done {
        self.tag(if value { tag::TRUE } else { tag::FALSE })
    }

    #[inline]
    fn serialize_char(self, value: char) -> Done {
        self.0.push(tag::CHAR);
        self.0.extend_from_slice(&u32::from(value).to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Done {
        put_text(self.0, value);
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.0.push(tag::BYTES);
        frame::put(self.0, value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.tag(tag::NONE)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.0.push(tag::SOME);
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.tag(tag::UNIT)
    }

    #[inline]
    fn serialize_unit_struct(self, _: &str) -> Done {
        self.tag(tag::UNIT)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Done {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T>(self, _: &str, _: u32, variant: &str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        value.serialize(Serializer(self.0).variant(variant))?;
        self.tag(tag::END)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Compound<'a>, Fault> {
        self.sequence(length.unwrap_or_default(), false)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Compound<'a>, Fault> {
        self.sequence(length, false)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<Compound<'a>, Fault> {
        self.sequence(length, false)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        length: usize,
    ) -> Result<Compound<'a>, Fault> {
        self.variant(variant).sequence(length, true)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>, Fault> {
        self.map(false)
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>, Fault> {
        self.map(false)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Compound<'a>, Fault> {
        self.variant(variant).map(true)
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($name:ident)?))* })*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = Fault;

            $(
                #[inline(always)]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &str,)? value: &T) -> Done {
                    $(put_text(self.out, $name);)?
                    value.serialize(Serializer(self.out))
                }
            )*

            #[inline]
            fn end(self) -> Done {
                if self.in_variant {
                    self.out.push(tag::END);
                }
                Serializer(self.out).tag(tag::END)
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
