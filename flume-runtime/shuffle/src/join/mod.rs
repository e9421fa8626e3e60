//! Hash joins of two keyed datasets.
//!
//! They work a partition at a time. If one side is whole and small while the other is still being
//! written, the rest of that other side is not stored, but streamed past one shared index.

mod kinds;
mod matcher;
mod shared;

pub use kinds::{Anti, Full, Inner, JoinKind, Left, Semi};
use matcher::Matcher;

use flume_core::Result;
use flume_core::codec::wire::{Decode, GroupKey, Lend, Wire};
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
    #[inline]
    pub fn next<'r, A: Lend<'r, AS>, AS, B: Lend<'r, BS>, BS>(
        &'r mut self,
        w: &Worker<'_>,
        _: Wire<A, AS>,
        _: Wire<B, BS>,
    ) -> Option<(K, J::Row<A, B>)> {
        let operator = self.matcher.operator;
        let (key, values) = self.matcher.next()?;
        or_fail(w, operator, Self::decode::<A, AS, B, BS>(key, values))?
    }

    #[inline(always)]
    fn decode<'r, A: Lend<'r, AS>, AS, B: Lend<'r, BS>, BS>(
        key: &[u8],
        [left, right]: [Option<&'r [u8]>; 2],
    ) -> Result<Joined<K, J::Row<A, B>>> {
        let key = decode_key(key)?;
        let (left, right) =
            (left.map(A::lent_from).transpose()?, right.map(B::lent_from).transpose()?);
        Ok(J::row(left, right).map(|row| (key, row)))
    }
}

/// A key and its row, unless this kind of join leaves it out.
type Joined<K, R> = Option<(K, R)>;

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
