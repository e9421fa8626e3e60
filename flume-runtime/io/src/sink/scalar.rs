//! The text of a single value, for a folder's name or a column's.

use std::fmt::{Display, Write};

use flume_core::record::serialize_plainly;
use serde::ser::{Impossible, Serialize, Serializer};

use super::fault::Fault;

/// Replaces `text` by the value as a CSV cell would spell it. `None` is empty.
#[inline]
pub fn write_scalar<T: Serialize + ?Sized>(value: &T, text: &mut String) -> Result<(), Fault> {
    text.clear();
    serialize_plainly(value, Scalar(text))
}

/// Writes the methods of a `Serializer` for kinds of value that it does not take.
macro_rules! refuse {
    (scalars, lists_and_variants => $error:expr) => {
        refuse!(lists_and_variants => $error);
        refuse! { $error;
            serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
            serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
            serialize_i128(i128) serialize_u128(u128) serialize_f32(f32) serialize_f64(f64)
            serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
            serialize_none() serialize_unit() serialize_unit_struct(&str)
            serialize_unit_variant(&str, u32, &str) serialize_some<T>(&T) collect_str<T>(&T)
            => Self::Ok
        }
    };
    (lists_and_variants => $error:expr) => {
        refuse!($error; serialize_seq(Option<usize>) => Self::SerializeSeq);
        refuse!($error; serialize_newtype_variant<T>(&str, u32, &str, &T) => Self::Ok);
        refuse!($error; serialize_tuple_variant(&str, u32, &str, usize) => Self::SerializeTupleVariant);
        refuse!($error; serialize_struct_variant(&str, u32, &str, usize) => Self::SerializeStructVariant);
    };
    ($error:expr; $($method:ident $(<$generic:ident>)? ($($type:ty),*))* => $result:ty) => {$(
        #[inline]
        fn $method $(<$generic: ?Sized>)? (self, $(_: $type),*) -> Result<$result, Self::Error> {
            Err($error)
        }
    )*};
}
pub(super) use refuse;

struct Scalar<'a>(&'a mut String);

fn compound() -> Fault {
    Fault::new("it holds several values, where text, a number, a date or the like is needed")
}

macro_rules! numbers {
    ($buffer:ty: $($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Result<(), Fault> {
            self.serialize_str(<$buffer>::new().format(value))
        }
    )*};
}

impl Serializer for Scalar<'_> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Impossible<(), Fault>;
    type SerializeTuple = Impossible<(), Fault>;
    type SerializeTupleStruct = Impossible<(), Fault>;
    type SerializeTupleVariant = Impossible<(), Fault>;
    type SerializeMap = Impossible<(), Fault>;
    type SerializeStruct = Impossible<(), Fault>;
    type SerializeStructVariant = Impossible<(), Fault>;

    refuse!(lists_and_variants => compound());
    refuse! { compound();
        serialize_tuple(usize) serialize_tuple_struct(&str, usize) serialize_map(Option<usize>)
        serialize_struct(&str, usize) => Impossible<(), Fault>
    }

    numbers! { itoa::Buffer:
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }
    numbers!(zmij::Buffer: serialize_f32(f32) serialize_f64(f64));

    #[inline]
    fn serialize_str(self, value: &str) -> Result<(), Fault> {
        self.0.push_str(value);
        Ok(())
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<(), Fault> {
        write!(self.0, "{value}").map_err(Fault::new)
    }

    fn serialize_bool(self, value: bool) -> Result<(), Fault> {
        self.collect_str(&value)
    }

    fn serialize_char(self, value: char) -> Result<(), Fault> {
        self.collect_str(&value)
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Fault> {
        self.serialize_str(str::from_utf8(value).map_err(|_| Fault::new("it is not UTF-8"))?)
    }

    fn serialize_none(self) -> Result<(), Fault> {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Fault> {
        serialize_plainly(value, self)
    }

    fn serialize_unit(self) -> Result<(), Fault> {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<(), Fault> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Fault> {
        serialize_plainly(value, self)
    }
}
