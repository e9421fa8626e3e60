//! Hash joins of two keyed datasets.
//!
//! They work a partition at a time. If one side is whole and small while the other is still being
//! written, the rest of that other side is not stored, but streamed past one shared index.

mod kinds;
mod matcher;
mod shared;

pub use kinds::{Anti, Full, Inner, JoinKind, Left, Semi};
use matcher::Matcher;

use super::keyed::{KeyKind, decode_key};
use super::lanes::or_fail;
use flume_core::Result;
use flume_core::codec::wire::{Decode, GroupKey, Wire};
use flume_core::stage::{Blame, Worker};

/// Reads the stage's two inputs as the sides of a join of kind `J`.
pub struct Join<J, K, KS, A, AS, B, BS> {
    matcher: Matcher,
    _kind: J,
    _key: Wire<K, KS>,
    _values: (Wire<A, AS>, Wire<B, BS>),
}

impl<J, K, KS, A, AS, B, BS> Join<J, K, KS, A, AS, B, BS>
where
    J: JoinKind<A, B>,
    K: Decode<KS> + GroupKey,
    A: Decode<AS>,
    B: Decode<BS>,
{
    /// A reader for one thread.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        operator: u32,
        kind: J,
        key: Wire<K, KS>,
        left: Wire<A, AS>,
        right: Wire<B, BS>,
    ) -> Self {
        let matcher = Matcher::new(w, operator, KeyKind::of::<K, KS>(), J::WANTS);
        Self { matcher, _kind: kind, _key: key, _values: (left, right) }
    }

    /// The next joined row. Each is decoded afresh, so no type need be `Clone`.
    #[inline]
    pub fn next(&mut self, w: &Worker<'_>) -> Option<(K, J::Row)> {
        let operator = self.matcher.operator;
        let (key, values) = self.matcher.next()?;
        or_fail(w, operator, Self::decode(key, values))?
    }

    #[inline(always)]
    fn decode(key: &[u8], [left, right]: [Option<&[u8]>; 2]) -> Result<Option<(K, J::Row)>> {
        let key = decode_key(key)?;
        let (left, right) =
            (left.map(A::from_bytes).transpose()?, right.map(B::from_bytes).transpose()?);
        Ok(J::row(left, right).map(|row| (key, row)))
    }
}

impl<J, K, KS, A, AS, B, BS> Join<J, K, KS, A, AS, B, BS> {
    /// Starts the next task.
    pub fn next_task(&mut self, w: &Worker<'_>) -> bool {
        let blame = Blame(self.matcher.operator);
        let started = or_fail(w, blame.0, self.matcher.next_task(w));
        blame.clear();
        started == Some(true)
    }

    /// Matches the task's next rows.
    pub fn fill(&mut self, w: &Worker<'_>) -> bool {
        let blame = Blame(self.matcher.operator);
        let filled = or_fail(w, blame.0, self.matcher.fill(w));
        blame.clear();
        filled == Some(true)
    }

    /// Shuffled records have no place in a file.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        None
    }
}
