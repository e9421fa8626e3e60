//! Finds the floats that JSON has no spelling for, which `serde_json` would write as `null`.

use serde::ser::{self, Serialize, Serializer};

use crate::sink::fault::Fault;

type Result<T = ()> = std::result::Result<T, Fault>;

/// `value` as the JSON text of one cell.
pub(crate) fn to_json_text<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    let text = serde_json::to_string(value).map_err(Fault::new)?;
    value.serialize(Finite).map(|()| text)
}

/// Visits a value and writes nothing, so for a type with no floats it compiles to nothing.
pub(crate) struct Finite;

macro_rules! ignore {
    ($($method:ident($($type:ty),*) -> $result:ty = $value:expr;)*) => {$(
        #[inline]
        fn $method(self, $(_: $type),*) -> Result<$result> {
            Ok($value)
        }
    )*};
    ($($method:ident($($type:ty),*))*) => { ignore!($($method($($type),*) -> () = ();)*); };
}

impl Serializer for Finite {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        if value.is_finite() {
            return Ok(());
        }
        Err(Fault::new(format_args!("JSON has no {value}; map it to `None` or to text")))
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.serialize_f64(value.into())
    }

    ignore! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(&str)
        serialize_unit_variant(&str, u32, &str)
    }

    ignore! {
        serialize_seq(Option<usize>) -> Self = Self;
        serialize_map(Option<usize>) -> Self = Self;
        serialize_tuple(usize) -> Self = Self;
        serialize_struct(&str, usize) -> Self = Self;
        serialize_tuple_struct(&str, usize) -> Self = Self;
        serialize_tuple_variant(&str, u32, &str, usize) -> Self = Self;
        serialize_struct_variant(&str, u32, &str, usize) -> Self = Self;
    }

    fn collect_str<T: ?Sized>(self, _: &T) -> Result {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        value: &T,
    ) -> Result {
        value.serialize(self)
    }
}

macro_rules! visit_parts {
    ($($trait:ident: $($method:ident($($name:ty)?)),+;)*) => {$(
        impl ser::$trait for Finite {
            type Ok = ();
            type Error = Fault;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result {
                value.serialize(Self)
            })+

            #[inline]
            fn end(self) -> Result {
                Ok(())
            }
        }
    )*};
}

visit_parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(&str);
    SerializeStructVariant: serialize_field(&str);
}
