//! Reads a group's values, owned or borrowed.

use flume_core::codec::wire::{Decode, Lend, Wire};
use flume_core::stage::Worker;
use flume_core::types::{Witness, never};

use super::{Borrowing, Owning};
use crate::borrowed_values::BorrowedValues;
use crate::keyed::Groups;
use crate::values::Values;

/// Chooses the iterator of a group.
pub trait Iterates {
    type Values<'r, V>;
}

impl Iterates for Owning {
    type Values<'r, V> = Values<V>;
}

impl Iterates for Borrowing {
    type Values<'r, V> = BorrowedValues<'r, V>;
}

/// Makes that iterator, for values `V` of the shape `S`.
pub trait Reads<'r, V, S>: Iterates {
    fn values<K, KS>(groups: &'r Groups<K, KS>, w: &Worker<'_>, side: usize)
    -> Self::Values<'r, V>;
}

impl<V: Decode<S>, S> Reads<'_, V, S> for Owning {
    #[inline]
    fn values<K, KS>(groups: &Groups<K, KS>, _: &Worker<'_>, side: usize) -> Values<V> {
        groups.values(side, Wire::<V, S>::NEW)
    }
}

impl<'r, V: Lend<'r, S>, S> Reads<'r, V, S> for Borrowing {
    #[inline]
    fn values<K, KS>(
        groups: &'r Groups<K, KS>,
        w: &Worker<'_>,
        side: usize,
    ) -> BorrowedValues<'r, V> {
        groups.borrowed_values(w, side, V::lent_from)
    }
}

/// The current group's values on one side.
#[inline]
pub fn values_of_side<'r, O: Reads<'r, V, S>, K, KS, V, S>(
    _: Witness<O>,
    groups: &'r Groups<K, KS>,
    w: &Worker<'_>,
    side: usize,
    _: Wire<V, S>,
) -> O::Values<'r, V> {
    O::values(groups, w, side)
}

/// The type of a group of `V`, in code that never runs.
pub fn values_as<'r, O: Iterates, V>(_: Witness<O>, _: V) -> O::Values<'r, V> {
    never()
}
