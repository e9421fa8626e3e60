//! A self-describing binary format for serde.
//!
//! Every value starts with a tag, and structs carry their field names, because `flatten`,
//! `untagged` and `skip_serializing_if` cannot be read back by position. The format calls itself
//! human-readable: serde replays buffered fields as if it were, so an address or a UUID inside a
//! flattened struct comes back only from its textual form.

mod de;
pub mod frame;
pub mod out;
mod ser;
#[cfg(test)]
mod tests;
pub mod wire;

use std::any::type_name;
use std::fmt::{self, Display};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

mod tag {
    pub const UNIT: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const U8: u8 = 3;
    pub const U16: u8 = 4;
    pub const U32: u8 = 5;
    pub const U64: u8 = 6;
    pub const U128: u8 = 7;
    pub const I8: u8 = 8;
    pub const I16: u8 = 9;
    pub const I32: u8 = 10;
    pub const I64: u8 = 11;
    pub const I128: u8 = 12;
    pub const F32: u8 = 13;
    pub const F64: u8 = 14;
    pub const CHAR: u8 = 15;
    pub const BYTES: u8 = 16;
    pub const NONE: u8 = 17;
    pub const SOME: u8 = 18;
    /// A guess at the length, the elements, then `END`.
    pub const SEQUENCE: u8 = 19;
    /// Keys and values in turn, then `END`. Also a struct, and an enum variant that holds data.
    pub const MAP: u8 = 20;
    pub const END: u8 = 21;
    pub const LONG_TEXT: u8 = 22;
    /// Added to the length of a short string.
    pub const TEXT: u8 = 128;
}

/// A type that can cross a shuffle: it owns its data and round-trips through serde.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be serialized, so it cannot cross a shuffle",
    label = "this operator moves its records between workers",
    note = "derive `serde::Serialize` and `serde::Deserialize` for it",
    note = "a struct that borrows cannot cross: map it to a tuple or an owned type first"
)]
pub trait Portable: Serialize + DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> Portable for T {}

/// How to turn a `T` into bytes and back, for code that has no serde bound on it.
pub struct Codec<T> {
    pub encode: fn(&T, &mut Vec<u8>) -> Result<()>,
    pub decode: fn(&[u8]) -> Result<T>,
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

impl<T: Portable> Codec<T> {
    /// The codec that serde gives `T`.
    #[must_use]
    pub fn new() -> Self {
        Self { encode: serialize, decode: |bytes| deserialize(bytes) }
    }
}

impl<T: Portable> Default for Codec<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Appends `value` to `out`.
#[inline]
pub fn serialize<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    value.serialize(ser::Serializer(out)).map_err(|fault| fault.writing(type_name::<T>()))
}

/// Reads the value that `bytes` start with.
#[inline]
pub fn deserialize<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<T> {
    deserialize_next(&mut bytes)
}

/// Takes one value off the front of `input`.
#[inline]
pub fn deserialize_next<'a, T: Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T> {
    let mut deserializer = de::Deserializer(input);
    let value = T::deserialize(&mut deserializer);
    *input = deserializer.0;
    value.map_err(|fault| fault.reading(type_name::<T>()))
}

/// What serde reports, before the type's name is added. It is one word wide.
#[derive(Debug)]
struct Fault(Error);

impl Fault {
    #[cold]
    fn new(message: &dyn Display) -> Self {
        Self(Error::new(ErrorKind::Data, message))
    }

    #[cold]
    fn writing(self, name: &str) -> Error {
        self.0.within(format_args!("cannot serialize a `{name}`"))
    }

    #[cold]
    fn reading(self, name: &str) -> Error {
        self.0.within(format_args!("`{name}` does not deserialize from what it serializes to"))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(&message)
    }
}

impl serde::de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(&message)
    }
}
