//! Gives structs, lists and maps to serde.

use std::ops::Range;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::super::column::{Column, Shape};
use super::super::mismatch::{Mismatch, Result};
use super::ValueAt;
use flume_core::record::{blank, name_for};

#[inline(always)]
fn read_field<'r, S: DeserializeSeed<'r>>(
    column: &'r Column,
    slot: usize,
    seed: S,
) -> Result<S::Value> {
    if column.is_unread {
        return blank(seed);
    }
    match (ValueAt { column, slot }).read(seed) {
        Ok(value) => Ok(value),
        Err(why) => Err(why.within(&column.name)),
    }
}

/// Columns as the fields of a struct or a tuple, one after the other. Late ones get placeholders
/// `FOR_FILTER`.
pub(in super::super) struct InOrder<'r, const FOR_FILTER: bool = false> {
    columns: &'r [Column],
    slot: usize,
}

impl<'r> InOrder<'r> {
    #[inline(always)]
    pub(in super::super) fn new(columns: &'r [Column], slot: usize) -> Self {
        Self { columns, slot }
    }

    #[inline(always)]
    pub(in super::super) fn for_filter(self) -> InOrder<'r, true> {
        InOrder { columns: self.columns, slot: self.slot }
    }
}

impl<'r, const FOR_FILTER: bool> SeqAccess<'r> for InOrder<'r, FOR_FILTER> {
    type Error = Mismatch;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(column) = self.columns.split_off_first() else { return Ok(None) };
        if FOR_FILTER && column.is_late {
            return blank(seed).map(Some);
        }
        read_field(column, self.slot, seed).map(Some)
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'r>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

/// Columns as the fields of a struct or the entries of a map, each with its name.
pub(in super::super) struct ByName<'r> {
    columns: &'r [Column],
    next: usize,
    slot: usize,
    /// The struct's fields, unless the columns have been given their names already.
    wanted: &'static [&'static str],
}

impl<'r> ByName<'r> {
    #[inline]
    pub(in super::super) fn new(
        columns: &'r [Column],
        slot: usize,
        wanted: &'static [&'static str],
    ) -> Self {
        Self { columns, next: 0, slot, wanted }
    }
}

impl<'r> MapAccess<'r> for ByName<'r> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(column) = self.columns.get(self.next) else { return Ok(None) };
        let is_taken = |at: usize| self.columns.iter().any(|it| it.name == self.wanted[at]);
        let at = name_for(&column.name, self.wanted, is_taken);
        let name = at.map_or(column.name.as_str(), |at| self.wanted[at]);
        seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'r>>(&mut self, seed: V) -> Result<V::Value> {
        self.next += 1;
        read_field(&self.columns[self.next - 1], self.slot, seed)
    }
}

/// The entries of one list or map.
pub(super) struct Entries<'r> {
    list: &'r Column,
    entry: &'r Column,
    slots: Range<usize>,
}

impl<'r> Entries<'r> {
    #[inline]
    pub(super) fn of(ValueAt { column, slot }: ValueAt<'r>) -> Self {
        let Shape::List { entry, starts, .. } = &column.shape else {
            unreachable!("the caller found a list")
        };
        Self { list: column, entry, slots: starts[slot]..starts[slot + 1] }
    }

    /// An array takes a fixed number of entries, and would drop the others unnoticed.
    #[inline]
    pub(super) fn visit_seq<V: Visitor<'r>>(mut self, visitor: V) -> Result<V::Value> {
        let (len, value) = (self.slots.len(), visitor.visit_seq(&mut self)?);
        self.slots
            .is_empty()
            .then_some(value)
            .ok_or_else(|| de::Error::invalid_length(len, &"fewer entries"))
    }

    pub(super) fn visit_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self)
    }

    fn half(&self, index: usize) -> ValueAt<'r> {
        ValueAt {
            column: &self.list.keys_and_values().expect("this is a map")[index],
            slot: self.slots.start,
        }
    }
}

impl<'r> SeqAccess<'r> for Entries<'r> {
    type Error = Mismatch;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(slot) = self.slots.next() else { return Ok(None) };
        Ok(Some(ValueAt { column: self.entry, slot }.read(seed)?))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.slots.len())
    }
}

impl<'r> MapAccess<'r> for Entries<'r> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        (!self.slots.is_empty()).then(|| self.half(0).read(seed)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'r>>(&mut self, seed: V) -> Result<V::Value> {
        let value = self.half(1);
        self.slots.start += 1;
        value.read(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.slots.len())
    }
}
