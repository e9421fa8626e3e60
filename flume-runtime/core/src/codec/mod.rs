//! Records as bytes.
//!
//! Numbers, strings, tuples and the like are written by their shape, in [`wire`]. Any other type
//! goes through serde, into a format in which every value starts with a tag, because `flatten` and
//! `untagged` cannot be read back otherwise. A struct leaves out its field names where its type's
//! description shows that to be safe, and dates and decimals are binary.
//!
//! The format calls itself human-readable: serde replays buffered fields as if it were, so an
//! address or a UUID inside a flattened struct comes back only from its textual form.

mod de;
mod fault;
pub mod frame;
mod known;
mod layout;
pub mod left_out;
mod loss;
pub mod named_fields;
mod record_codec;
mod round_trip;
mod ser;
mod shipping;
mod tag;
#[cfg(test)]
mod tests;
mod to_text;
mod utf8;
mod variables;
pub mod wire;

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use loss::{Purpose, tied_to_its_process};
pub use record_codec::{allow_positions, offer_copy, offer_debug, offer_equality};
pub use shipping::{arriving, leaving};
pub use to_text::ToText;
pub(crate) use variables::check_for_checkpoint;
pub use variables::{process_state_of, put_shipped, take_shipped};

use crate::Result;
use crate::record::{DateOrDecimal, name_of};
use layout::Layout;
use record_codec::RecordCodec;

/// A type that owns its data and goes through serde.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be serialized, so it cannot cross a shuffle",
    label = "this operator moves its records between workers",
    note = "derive `serde::Serialize` and `serde::Deserialize` for it"
)]
pub trait Portable: Serialize + DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> Portable for T {}

/// How to turn a `T` into bytes and back, for code that has no serde bound on it. It reads back every
/// value with a check, which the plain records of a block do without.
pub struct Codec<T> {
    pub encode: fn(&T, &mut Vec<u8>) -> Result<()>,
    pub decode: fn(&[u8]) -> Result<T>,
    hides_nothing: fn() -> bool,
}

impl<T> Codec<T> {
    /// The bytes of `value`, if they are sure to read back as the same value.
    pub(crate) fn exact_bytes(&self, value: &T) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let is_exact = (self.hides_nothing)()
            && (self.encode)(value, &mut bytes).is_ok()
            && (self.decode)(&bytes).is_ok();
        is_exact.then_some(bytes)
    }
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
        Self {
            encode: |value, out| put_record(value, out),
            decode: |mut bytes| take_checked(&mut bytes, true),
            hides_nothing: RecordCodec::hides_nothing::<T>,
        }
    }
}

impl<T: Portable> Default for Codec<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Appends a record to a block, and fails if serde loses part of it, or may and cannot be checked.
#[inline]
pub fn put_record<'de, T>(value: &T, out: &mut Vec<u8>) -> Result<()>
where
    T: Serialize + Deserialize<'de>,
{
    if let Some(known) = DateOrDecimal::take(value) {
        known::put(out, known, DateOrDecimal::is_optional::<T>());
        return Ok(());
    }
    let start = out.len();
    let (mut layout, is_proven) = RecordCodec::for_writing::<T>();
    ser::WAS_IRREGULAR.set(false);
    while let Err(fault) = ser::put(out, layout, value) {
        if !layout.is_compact() {
            return Err(fault.writing(name_of::<T>()));
        }
        // Its `Serialize` may not give the fields that its `Deserialize` asks for.
        out.truncate(start);
        layout = RecordCodec::fall_back_to_names::<T>();
    }
    if is_proven && !ser::WAS_IRREGULAR.get() {
        return Ok(());
    }
    RecordCodec::inspect::<T, T>(value, &out[start..], Purpose::Record)
}

/// As [`put_record`], but may leave out the fields of a struct that have a bit in `left_out`.
///
/// A type is written whole until it is proven, so that the checks see all that they would otherwise.
#[inline]
fn put_record_without<'de, T>(value: &T, left_out: u64, out: &mut Vec<u8>) -> Result<()>
where
    T: Serialize + Deserialize<'de>,
{
    if left_out != 0
        && let (layout, true) = RecordCodec::for_writing::<T>()
    {
        let start = out.len();
        ser::WAS_IRREGULAR.set(false);
        if ser::put_without(out, layout, left_out, value).is_ok() && !ser::WAS_IRREGULAR.get() {
            return Ok(());
        }
        out.truncate(start);
    }
    put_record(value, out)
}

/// Whether `value` is written as just the fields that its type reads, each as its own type.
pub fn is_written_plainly<'de, T: Serialize + Deserialize<'de>>(value: &T) -> bool {
    ser::WAS_IRREGULAR.set(false);
    let layout = RecordCodec::declared_layout::<T>();
    ser::put(&mut Vec::new(), layout, value).is_ok() && !ser::WAS_IRREGULAR.get()
}

/// Takes a record off the front of a block, and fails if it is seen not to be the one written.
#[inline]
pub fn take_record<'a, T: Serialize + Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T> {
    take_checked(input, false)
}

#[inline]
fn take_checked<'a, T>(input: &mut &'a [u8], always: bool) -> Result<T>
where
    T: Serialize + Deserialize<'a>,
{
    let mut deserializer = de::Deserializer::new(input);
    let value: T = deserializer.value(PhantomData).map_err(|it| it.reading(name_of::<T>()))?;
    let written = &input[..input.len() - deserializer.rest.len()];
    *input = deserializer.rest;
    if DateOrDecimal::scalar_of::<T>().is_none()
        && let Some(codec) = RecordCodec::for_checking::<T>(always || deserializer.saw_names)
    {
        round_trip::check(written, codec, &|out, layout| ser::put(out, layout, &value))?;
    }
    Ok(value)
}

/// Appends a value that stands alone, such as a message between processes.
#[inline]
pub fn serialize<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    ser::put(out, Layout::STANDALONE, value).map_err(|fault| fault.writing(name_of::<T>()))
}

/// Reads the value that `bytes` start with, without checking it.
#[inline]
pub fn deserialize<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    de::Deserializer::new(bytes).value(PhantomData).map_err(|fault| fault.reading(name_of::<T>()))
}
