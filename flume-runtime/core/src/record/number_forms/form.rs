//! Asks a value how it would show itself to serde, and stops at once unless it is as a number.

use std::fmt::{self, Display};

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::JSON_NUMBER;

/// The name of the struct, and of its one field, that holds the text of a `RawValue`.
pub const RAW_JSON: &str = "$serde_json::private::RawValue";

/// A form that a feature may have caused.
#[derive(PartialEq)]
pub(super) enum Form {
    /// The bits of an `f64`.
    Float(u64),
    JsonNumber(String),
    RawJson(String),
}

impl Form {
    pub(super) fn of<T: Serialize + ?Sized>(value: &T) -> Option<Self> {
        value.serialize(Probe).ok()
    }
}

/// The value has some other form.
#[derive(Debug)]
struct Other;

impl Display for Other {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it is not a number")
    }
}

impl std::error::Error for Other {}

impl ser::Error for Other {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

struct Probe;

macro_rules! others {
    ($($result:ty: $($method:ident $(<$generic:ident>)? ($($type:ty),*))*;)*) => {$($(
        fn $method $(<$generic: ?Sized>)? (self, $(_: $type),*) -> Result<$result, Other> {
            Err(Other)
        }
    )*)*};
}

impl Serializer for Probe {
    type Ok = Form;
    type Error = Other;
    type SerializeSeq = Impossible<Form, Other>;
    type SerializeTuple = Impossible<Form, Other>;
    type SerializeTupleStruct = Impossible<Form, Other>;
    type SerializeTupleVariant = Impossible<Form, Other>;
    type SerializeMap = Impossible<Form, Other>;
    type SerializeStruct = PrivateStruct;
    type SerializeStructVariant = Impossible<Form, Other>;

    others! {
        Form: serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_str(&str)
            serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
            serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
            serialize_bytes(&[u8]) serialize_none() serialize_some<T>(&T) collect_str<T>(&T)
            serialize_unit() serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
            serialize_newtype_struct<T>(&str, &T) serialize_newtype_variant<T>(&str, u32, &str, &T);
        Impossible<Form, Other>: serialize_seq(Option<usize>) serialize_map(Option<usize>)
            serialize_tuple(usize) serialize_tuple_struct(&str, usize)
            serialize_tuple_variant(&str, u32, &str, usize)
            serialize_struct_variant(&str, u32, &str, usize);
    }

    fn serialize_f64(self, value: f64) -> Result<Form, Other> {
        Ok(Form::Float(value.to_bits()))
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<PrivateStruct, Other> {
        let form = match name {
            JSON_NUMBER => Form::JsonNumber,
            RAW_JSON => Form::RawJson,
            _ => return Err(Other),
        };
        Ok(PrivateStruct { form, text: String::new() })
    }
}

/// One of `serde_json`'s structs, whose only field is text.
struct PrivateStruct {
    form: fn(String) -> Form,
    text: String,
}

impl ser::SerializeStruct for PrivateStruct {
    type Ok = Form;
    type Error = Other;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, _: &str, value: &T) -> Result<(), Other> {
        let Ok(serde_json::Value::String(text)) = serde_json::to_value(value) else {
            return Err(Other);
        };
        self.text = text;
        Ok(())
    }

    fn end(self) -> Result<Form, Other> {
        Ok((self.form)(self.text))
    }
}
