//! A struct as just the fields that closures name, for a reader that lists the same ones.

use std::marker::PhantomData;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::de::Deserializer;
use super::layout::Layout;
use super::wire::Lend;
use super::{ser, tag};
use crate::Result;
use crate::record::{FieldSink, FieldSource, Filling, Picking, filled};

pub struct FieldWriter<'a>(&'a mut Vec<u8>);

pub struct FieldReader<'r>(&'r [u8]);

impl FieldSink for FieldWriter<'_> {
    #[inline(always)]
    fn put<E: Serialize>(&mut self, value: &E) -> bool {
        ser::put(self.0, Layout::SCALAR, value).is_ok()
    }
}

impl<'r> FieldSource<'r> for FieldReader<'r> {
    #[inline(always)]
    fn next<E: Deserialize<'r>>(&mut self) -> Option<E> {
        // Its address is taken, which would keep the record beside it out of registers too.
        let mut input = Deserializer::new(self.0);
        let value = input.value(PhantomData).ok();
        self.0 = input.rest;
        value
    }

    fn skip(&mut self) {
        self.next::<IgnoredAny>();
    }
}

/// Appends the fields of `record` that `fields` visits.
#[inline(always)]
pub fn put_named<T>(
    out: &mut Vec<u8>,
    record: &T,
    fields: impl FnOnce(&mut Picking<'_, T, FieldWriter<'_>>) -> bool,
) -> Result<()> {
    out.push(tag::NAMED_FIELDS);
    if fields(&mut Picking(record, FieldWriter(out))) {
        Ok(())
    } else {
        Err(super::frame::damaged())
    }
}

/// Reads what [`put_named`] wrote with the same `fields`. `None` if the bytes are something else.
#[inline(always)]
pub fn take_named<'r, T: Lend<'r, S>, S>(
    bytes: &'r [u8],
    fields: impl FnOnce(&mut Filling<'_, T, FieldReader<'r>>) -> bool,
) -> Option<T> {
    let [tag::NAMED_FIELDS, rest @ ..] = bytes else { return None };
    filled(T::blank(), FieldReader(rest), fields)
}
