//! Refuses a `Vec`'s methods on a group's values, with advice in place of rustc's.
//!
//! Each method takes `&mut self`, which method lookup tries last, so that one of the same name in a
//! user's own trait is still the one called. The signatures are the `Vec`'s, so the code around a
//! call gets no errors of its own.

use std::cmp::Ordering;
use std::slice;

use flume_core::types::never;
use flume_shuffle::{BorrowedValues, Values};

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a group's `Values` is an iterator, not a `Vec`",
    label = "needs a `Vec`",
    note = "use it as an iterator, with `clone()` for each further pass, or `collect::<Vec<_>>()` it first"
)]
pub trait InMemory {}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a group's `Values` is an iterator, so it cannot be sorted in place",
    label = "needs a `Vec`",
    note = "put `sort_values()` or `sort_values_by_key(|value| ..)` straight after `group_by_key()`, or `collect::<Vec<_>>()` the values first"
)]
pub trait SortsInPlace {}

/// The methods that people expect of a group. A macro would add its own lines to each error.
#[doc(hidden)]
#[rustfmt::skip]
#[allow(clippy::wrong_self_convention)]
pub trait MistakenForVec<V> {
    fn iter(&mut self) -> slice::Iter<'_, V> where Self: InMemory { never() }
    fn iter_mut(&mut self) -> slice::IterMut<'_, V> where Self: InMemory { never() }
    fn to_vec(&mut self) -> Vec<V> where Self: InMemory { never() }
    fn chunk_by<F: FnMut(&V, &V) -> bool>(&mut self, _: F) -> slice::ChunkBy<'_, V, F> where Self: InMemory { never() }
    fn sort(&mut self) where Self: SortsInPlace {}
    fn sort_unstable(&mut self) where Self: SortsInPlace {}
    fn sort_by(&mut self, _: impl FnMut(&V, &V) -> Ordering) where Self: SortsInPlace {}
    fn sort_unstable_by(&mut self, _: impl FnMut(&V, &V) -> Ordering) where Self: SortsInPlace {}
    fn sort_by_key<K>(&mut self, _: impl FnMut(&V) -> K) where Self: SortsInPlace {}
    fn sort_unstable_by_key<K>(&mut self, _: impl FnMut(&V) -> K) where Self: SortsInPlace {}
}

impl<V> MistakenForVec<V> for Values<V> {}
impl<V> MistakenForVec<V> for BorrowedValues<'_, V> {}
