//! Hash joins of two keyed datasets.
//!
//! They work a partition at a time. If one side is whole and small while the other is still being
//! written, the rest of that other side is not stored, but streamed past one shared index.

mod kinds;
mod matcher;
mod shared;

use std::mem::ManuallyDrop;

pub use kinds::{Anti, Full, Inner, JoinKind, Left, Semi};
use matcher::Matcher;

use flume_core::codec::named_fields::{FieldReader, take_named};
use flume_core::codec::wire::{Decode, GroupKey, Lend, Wire};
use flume_core::record::Filling;
use flume_core::stage::{Reader, Worker};

use crate::keyed::{KeyKind, KeyNamer, decode_key};
use crate::lanes::{attempt, or_fail};

/// Reads the stage's two inputs as the sides of a join of kind `J`.
pub struct Join<J, K, KS> {
    matcher: Matcher,
    namer: KeyNamer,
    _kind: J,
    _key: Wire<K, KS>,
}

impl<J: JoinKind, K: Decode<KS> + GroupKey, KS> Join<J, K, KS> {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32, kind: J, key: Wire<K, KS>) -> Self {
        let matcher = Matcher::new(w, operator, KeyKind::of::<K, KS>(), J::WANTS);
        Self { matcher, namer: KeyNamer::of::<K, KS>(), _kind: kind, _key: key }
    }

    /// The next joined row, whose values may borrow from the reader. Each is decoded afresh, so no
    /// type need be `Clone`.
    #[inline(always)]
    pub fn next<'r, A: Lend<'r, AS>, AS, B: Lend<'r, BS>, BS>(
        &'r mut self,
        w: &Worker<'_>,
        _: Wire<A, AS>,
        _: Wire<B, BS>,
    ) -> Option<(K, J::Row<A, B>)> {
        self.next_with(w, |_| None, |_| None)
    }

    /// The same, if a side may have come as the fields that closures name.
    #[inline(always)]
    pub fn next_named<'r, A: Lend<'r, AS>, AS, B: Lend<'r, BS>, BS>(
        &'r mut self,
        w: &Worker<'_>,
        _: Wire<A, AS>,
        _: Wire<B, BS>,
        left_fields: impl FnOnce(&mut Filling<'_, A, FieldReader<'r>>) -> bool,
        right_fields: impl FnOnce(&mut Filling<'_, B, FieldReader<'r>>) -> bool,
    ) -> Option<(K, J::Row<A, B>)> {
        self.next_with(
            w,
            #[inline(always)]
            |bytes| take_named(bytes, left_fields),
            #[inline(always)]
            |bytes| take_named(bytes, right_fields),
        )
    }

    /// Which sides a row may lack is known while this compiles. A failure ends the job, and drops nothing.
    #[inline(always)]
    fn next_with<'r, A: Lend<'r, AS>, AS, B: Lend<'r, BS>, BS>(
        &'r mut self,
        w: &Worker<'_>,
        named_left: impl FnOnce(&'r [u8]) -> Option<A>,
        named_right: impl FnOnce(&'r [u8]) -> Option<B>,
    ) -> Option<(K, J::Row<A, B>)> {
        let operator = self.matcher.operator;
        let (key, [left, right]) = self.matcher.next()?;
        let key = or_fail(w, operator, decode_key(key))?;
        let left = match left {
            None if const { J::WANTS.unmatched[1] } => None,
            bytes => Some(lend(w, operator, bytes?, named_left)?),
        };
        let right = match right {
            _ if const { !J::WANTS.pairs } => None,
            None if const { J::WANTS.unmatched[0] } => None,
            bytes => Some(lend(w, operator, bytes?, named_right)?),
        };
        Some((key, J::row(left, right)?))
    }

    /// Whether the task goes on in the writer's next turn, so that it is not to be ended.
    #[must_use]
    pub fn is_between_turns(&self) -> bool {
        self.matcher.is_between_turns()
    }
}

#[inline(always)]
fn lend<'r, T: Lend<'r, S>, S>(
    w: &Worker<'_>,
    operator: u32,
    bytes: &'r [u8],
    named: impl FnOnce(&'r [u8]) -> Option<T>,
) -> Option<ManuallyDrop<T>> {
    if let Some(value) = named(bytes) {
        return Some(ManuallyDrop::new(value));
    }
    or_fail(w, operator, T::lent_from(bytes)).map(ManuallyDrop::new)
}

impl<J, K, KS> Reader for Join<J, K, KS> {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.matcher.operator, || self.matcher.next_task(w)) == Some(true)
    }

    /// Matches the task's next rows.
    fn fill(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.matcher.operator, || self.matcher.fill(w)) == Some(true)
    }

    fn place(&self) -> Option<String> {
        self.namer.name(self.matcher.last_key()?)
    }
}
