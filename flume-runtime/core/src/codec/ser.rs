//! Writes the format.

use std::any::type_name;
use std::cell::Cell;

use serde::ser::{self, Serialize};

use super::fault::Fault;
use super::layout::Layout;
use super::{frame, known, tag};
use crate::record::{DateOrDecimal, Entries, serialize_exactly};

type Done = Result<(), Fault>;

thread_local! {
    /// Set by a struct or a variant that is not written as its layout expects, and so may have left
    /// a field out.
    pub(super) static WAS_IRREGULAR: Cell<bool> = const { Cell::new(false) };
}

/// Appends `value`, whose structs `layout` may allow to be written by position.
#[inline(always)]
pub(super) fn put<T: Serialize + ?Sized>(
    out: &mut Vec<u8>,
    layout: &'static Layout,
    value: &T,
) -> Done {
    match DateOrDecimal::take(value).filter(|_| layout.is_known) {
        Some(value) => known::put(out, value, DateOrDecimal::is_optional::<T>()),
        None => serialize_exactly(value, Serializer { out, layout, left_out: 0 })?,
    }
    Ok(())
}

/// Appends a struct, less the fields that have a bit in `left_out` if it is written by position.
#[inline(always)]
pub(super) fn put_without<T: Serialize + ?Sized>(
    out: &mut Vec<u8>,
    layout: &'static Layout,
    left_out: u64,
    value: &T,
) -> Done {
    serialize_exactly(value, Serializer { out, layout, left_out })
}

struct Serializer<'a> {
    out: &'a mut Vec<u8>,
    layout: &'static Layout,
    left_out: u64,
}

/// An open sequence, struct or map, which may be inside the map that names an enum's variant.
struct Compound<'a> {
    out: &'a mut Vec<u8>,
    layout: &'static Layout,
    /// How many elements or fields have been written.
    count: usize,
    by_position: bool,
    /// A bit for each field from the next one on.
    left_out: u64,
    in_variant: bool,
}

impl<'a> Serializer<'a> {
    #[inline]
    fn tag(self, tag: u8) -> Done {
        self.out.push(tag);
        Ok(())
    }

    #[inline]
    fn variant(self, index: u32, name: &str) -> Self {
        self.out.push(tag::MAP);
        put_text(self.out, name);
        Self { layout: self.layout.named_part(index as usize, name), ..self }
    }

    #[inline]
    fn open(self, tag: u8, in_variant: bool) -> Compound<'a> {
        self.out.push(tag);
        let (Self { out, layout, .. }, by_position) = (self, tag == tag::FIELDS);
        Compound { out, layout, count: 0, by_position, left_out: 0, in_variant }
    }

    #[inline]
    fn sequence(self, tag: u8, length: usize, in_variant: bool) -> Result<Compound<'a>, Fault> {
        let sequence = self.open(tag, in_variant);
        frame::put_length(sequence.out, length);
        Ok(sequence)
    }

    /// `length` leaves out the fields that `skip_serializing_if` drops, so those structs get names.
    #[inline]
    fn fields(self, length: usize, in_variant: bool) -> Result<Compound<'a>, Fault> {
        if self.layout.is_struct_of(length) {
            let left_out = self.left_out;
            if left_out == 0 {
                return Ok(self.open(tag::FIELDS, in_variant));
            }
            let fields = self.open(tag::SOME_FIELDS, in_variant);
            fields.out.extend_from_slice(&left_out.to_le_bytes());
            return Ok(Compound { by_position: true, left_out, ..fields });
        }
        WAS_IRREGULAR.set(true);
        Ok(self.open(tag::MAP, in_variant))
    }

    #[inline]
    fn unnamed_fields(self, length: usize, in_variant: bool) -> Result<Compound<'a>, Fault> {
        if !self.layout.is_tuple_of(length) {
            WAS_IRREGULAR.set(true);
        }
        self.sequence(tag::TUPLE, length, in_variant)
    }
}

impl Compound<'_> {
    #[inline(always)]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        put(self.out, self.layout.part(0), value)
    }

    #[inline(always)]
    fn key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        put(self.out, self.layout.nameless(), key)
    }

    #[inline(always)]
    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.count += 1;
        put(self.out, self.layout.part(self.count - 1), value)
    }

    #[inline(always)]
    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Done {
        let is_left_out = self.left_out & 1 == 1;
        self.left_out >>= 1;
        if is_left_out {
            self.count += 1;
            return Ok(());
        }
        let layout = if self.by_position {
            self.layout.field(self.count, name, type_name::<T>()).ok_or_else(other_fields)?
        } else {
            put_text(self.out, name);
            self.layout.named_part(self.count, name)
        };
        self.count += 1;
        put(self.out, layout, value)
    }

    #[inline]
    fn close(self) -> Done {
        if self.by_position && !self.layout.is_struct_of(self.count) {
            return Err(other_fields());
        }
        if self.in_variant {
            self.out.push(tag::END);
        }
        self.out.push(tag::END);
        Ok(())
    }
}

#[cold]
fn other_fields() -> Fault {
    Fault::new(&"it writes other fields than it reads")
}

#[inline]
fn put_text(out: &mut Vec<u8>, text: &str) {
    if text.len() < usize::from(tag::TEXT) {
        crate::out::append_after(out, [tag::TEXT + text.len() as u8], text.as_bytes());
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
            self.out.extend_from_slice(&bytes);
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
        self.out.push(tag::CHAR);
        self.out.extend_from_slice(&u32::from(value).to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Done {
        put_text(self.out, value);
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.out.push(tag::BYTES);
        frame::put(self.out, value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.tag(tag::NONE)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.out.push(tag::SOME);
        put(self.out, self.layout, value)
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
        let Some(row) = Entries::row_of(value) else { return put(self.out, self.layout, value) };
        let (fingerprint, columns, cells) = row.pack(!self.layout.is_standalone);
        self.out.push(tag::ROW);
        self.out.extend_from_slice(&fingerprint.to_le_bytes());
        frame::put(self.out, &columns);
        frame::put(self.out, cells);
        Ok(())
    }

    #[inline]
    fn serialize_newtype_variant<T>(self, _: &str, index: u32, name: &str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        let variant = self.variant(index, name);
        put(variant.out, variant.layout, value)?;
        variant.tag(tag::END)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Compound<'a>, Fault> {
        self.sequence(tag::LIST, length.unwrap_or_default(), false)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Compound<'a>, Fault> {
        self.sequence(tag::TUPLE, length, false)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<Compound<'a>, Fault> {
        self.unnamed_fields(length, false)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &str,
        index: u32,
        name: &str,
        length: usize,
    ) -> Result<Compound<'a>, Fault> {
        self.variant(index, name).unnamed_fields(length, true)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>, Fault> {
        Ok(self.open(tag::MAP, false))
    }

    #[inline]
    fn serialize_struct(self, _: &str, length: usize) -> Result<Compound<'a>, Fault> {
        self.fields(length, false)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &str,
        index: u32,
        name: &str,
        length: usize,
    ) -> Result<Compound<'a>, Fault> {
        self.variant(index, name).fields(length, true)
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident => $target:ident($($name:ident)?))* })*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = Fault;

            $(
                #[inline(always)]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &str,)? value: &T) -> Done {
                    self.$target($($name,)? value)
                }
            )*

            #[inline]
            fn end(self) -> Done {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element => element() }
    SerializeTuple { serialize_element => next() }
    SerializeTupleStruct { serialize_field => next() }
    SerializeTupleVariant { serialize_field => next() }
    SerializeMap { serialize_key => key() serialize_value => element() }
    SerializeStruct { serialize_field => field(name) }
    SerializeStructVariant { serialize_field => field(name) }
}
