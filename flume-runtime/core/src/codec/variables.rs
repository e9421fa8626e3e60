//! A job's variables, which go to other processes and key checkpoints. They are checked as records are.

use std::any::type_name;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::de::Deserializer;
use super::layout::Layout;
use super::loss::{Comparer, Inspector, Purpose, process_state_in_debug_text};
use super::record_codec::RecordCodec;
use super::{round_trip, ser};
use crate::Result;
use crate::record::{Declarations, holds_source_or_sink, name_of, process_state_in};

/// Appends a `value` that another process is to read as a `T`, and fails if that would not be the same.
pub fn put_shipped<'de, T: Deserialize<'de>, V: Serialize + ?Sized>(
    value: &V,
    out: &mut Vec<u8>,
    purpose: Purpose,
) -> Result<()> {
    let start = out.len();
    ser::put(out, Layout::STANDALONE, value).map_err(|fault| fault.writing(name_of::<V>()))?;
    RecordCodec::inspect::<T, V>(value, &out[start..], purpose)
}

/// Reads what [`put_shipped`] wrote, and fails if the type's `Deserialize` changed it.
pub fn take_shipped<'de, T: Serialize + Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    let mut deserializer = Deserializer::new(bytes);
    let value: T = deserializer.value(PhantomData).map_err(|it| it.reading(name_of::<T>()))?;
    // Our own sources and sinks leave out what a worker makes anew.
    if !holds_source_or_sink(name_of::<T>())
        && let Some(codec) = RecordCodec::for_checking::<T>(deserializer.saw_names)
    {
        round_trip::check(bytes, codec, &|out, _| ser::put(out, Layout::STANDALONE, &value))?;
    }
    Ok(value)
}

/// Fails unless what `value` serializes as tells it from every other value.
pub(crate) fn check_for_checkpoint<T: Serialize + ?Sized>(value: &T) -> Result<()> {
    static NONE: Declarations = Declarations::new();
    let known = Comparer::of(typeid::of::<T>()).and_then(|comparer| comparer.declarations());
    Inspector::new(known.unwrap_or(&NONE), false).inspect(value, None, Purpose::Checkpoint)
}

/// What ties `value`, which need not serialize, to this process, if its type or its `Debug` shows it.
#[must_use]
pub fn process_state_of<T>(value: &T) -> Option<&'static str> {
    process_state_in(type_name::<T>()).or_else(|| {
        process_state_in_debug_text(
            &Comparer::of(typeid::of::<T>())?.of_value(&value).debug_text()?,
        )
    })
}
