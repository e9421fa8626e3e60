//! The values of one group, when they borrow from the reader's buffer.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;

use flume_core::Result;
use flume_core::agg::generated::Ranking;
use flume_core::codec::frame;

use crate::cursor::Reporter;

/// What [`Values`](crate::Values) is to a group of structs that borrow.
///
/// It is used in the same way. Its items borrow from the group, which is therefore held in memory as
/// a whole. A function can take either as `impl ExactSizeIterator<Item = Sale<'a>>`.
pub struct BorrowedValues<'a, V> {
    frames: &'a [u8],
    /// Where each frame starts, once they have been sorted.
    order: Option<Arc<[usize]>>,
    at: usize,
    remaining: usize,
    decode: fn(&'a [u8]) -> Result<V>,
    reporter: &'a Reporter,
}

impl<'a, V> BorrowedValues<'a, V> {
    pub(crate) fn new(
        frames: &'a [u8],
        count: usize,
        decode: fn(&'a [u8]) -> Result<V>,
        reporter: &'a Reporter,
    ) -> Self {
        Self { frames, order: None, at: 0, remaining: count, decode, reporter }
    }

    /// Whether no value is left, as on the side of a `cogroup` that lacks the key.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.remaining == 0
    }

    /// The next value, and where its frame starts.
    #[inline]
    fn next_with_start(&mut self) -> Option<(V, usize)> {
        let later = self.remaining.checked_sub(1)?;
        let start = self.order.as_ref().map_or(self.at, |order| order[order.len() - 1 - later]);
        (self.at, self.remaining) = (start, later);
        match (self.decode)(frame::next(self.frames, &mut self.at)) {
            Ok(value) => Some((value, start)),
            Err(error) => {
                self.reporter.fail(error);
                self.remaining = 0;
                None
            }
        }
    }

    pub(crate) fn sorted_by(mut self, ranking: &impl Ranking<V>) -> Self {
        if self.remaining < 2 {
            return self;
        }
        let mut items = Vec::with_capacity(self.remaining);
        while let Some((value, start)) = self.next_with_start() {
            items.push(((ranking.key(&value), value), start));
        }
        items.sort_unstable_by(|a, b| ranking.compare(&a.0, &b.0));
        let order = Some(items.iter().map(|&(_, start)| start).collect());
        Self { order, remaining: items.len(), ..self }
    }
}

impl<V> Iterator for BorrowedValues<'_, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.next_with_start().map(|(value, _)| value)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }

    #[inline]
    fn count(self) -> usize {
        self.remaining
    }
}

impl<V> ExactSizeIterator for BorrowedValues<'_, V> {}

impl<V> FusedIterator for BorrowedValues<'_, V> {}

impl<V> Clone for BorrowedValues<'_, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self { order: self.order.clone(), ..*self }
    }
}

impl<V> fmt::Debug for BorrowedValues<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BorrowedValues").field("len", &self.len()).finish_non_exhaustive()
    }
}
