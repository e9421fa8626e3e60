//! Sorts the values of one group: in memory if they fit, and else in runs that are merged.

use std::borrow::Cow;
use std::mem::needs_drop;
use std::sync::Arc;

use flume_core::Result;
use flume_core::agg::generated::Ranking;
use flume_core::codec::{Codec, Portable, frame};
use flume_core::stage::{Blame, Worker};

use super::merge::{Merger, without_first_frames};
use crate::borrowed_values::BorrowedValues;
use crate::cursor::{Chunk, Cursor};
use crate::values::Values;

/// Guesses the heap that a decoded value holds, from the size of its encoding.
const HEAP_PER_ENCODED_BYTE: usize = 3;

/// The values of one group.
pub trait SortValues<V> {
    /// The same values, least first.
    fn sort_values(
        self,
        w: &Worker<'_>,
        operator: u32,
        by: &impl Ranking<V, Key: Portable>,
    ) -> Self;
}

impl<V> SortValues<V> for Values<V> {
    fn sort_values(
        self,
        w: &Worker<'_>,
        operator: u32,
        by: &impl Ranking<V, Key: Portable>,
    ) -> Self {
        sort_values(w, operator, self, by)
    }
}

impl<V> SortValues<V> for BorrowedValues<'_, V> {
    fn sort_values(self, _: &Worker<'_>, _: u32, by: &impl Ranking<V, Key: Portable>) -> Self {
        self.sorted_by(by)
    }
}

/// Sorts the values of one group, on disk if they need it.
fn sort_values<V, R: Ranking<V, Key: Portable>>(
    w: &Worker<'_>,
    operator: u32,
    mut values: Values<V>,
    ranking: &R,
) -> Values<V> {
    if values.len() < 2 {
        return values;
    }
    let blame = Blame(operator);
    // The reader that gave the group is using the thread's share too.
    let memory = w.context().storage.share() / 2;
    match (Sorter { operator, decode: values.decode, ranking, memory }).sort(w, &mut values.cursor)
    {
        Ok(sorted) => values.cursor = sorted,
        Err(error) => values.cursor.fail(error.blaming(operator)),
    }
    blame.clear();
    values
}

struct Sorter<'a, T, R> {
    operator: u32,
    decode: fn(&[u8]) -> Result<T>,
    ranking: &'a R,
    memory: usize,
}

/// Sorted values, each with the offset of its frame, so that it need not be encoded again.
struct SortedRun<T> {
    items: Vec<(T, usize)>,
    frames: Vec<u8>,
}

impl<T> SortedRun<T> {
    fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.items.iter().map(|(_, at)| frame::next(&self.frames, &mut { *at }))
    }

    fn to_frames(&self) -> Vec<u8> {
        let mut sorted = Vec::with_capacity(self.frames.len());
        self.contents().for_each(|bytes| frame::put(&mut sorted, bytes));
        sorted
    }
}

impl<T, R: Ranking<T, Key: Portable>> Sorter<'_, T, R> {
    /// Whether a value in a run on disk starts with a frame that holds its key.
    const HAS_KEYS: bool = size_of::<R::Key>() > 0;

    fn sort(&self, w: &Worker<'_>, input: &mut Cursor) -> Result<Cursor> {
        let mut run = self.next_run(input)?;
        if input.remaining() == 0 {
            let chunk = Chunk::whole(input.reporter(), run.to_frames());
            return Ok(Cursor::within(chunk, 0, run.items.len()));
        }
        w.decide(self.operator, "sorted a group that was larger than memory");
        let reporter = Arc::clone(input.reporter());
        let decode = |bytes: &[u8]| self.decode_with_key(bytes);
        let compare = |a: &_, b: &_| self.ranking.compare(a, b);
        let mut merger = Merger::new(w, reporter, &decode, &compare, self.memory);
        while !run.items.is_empty() {
            let keys = run.items.iter().map(|((key, _), _)| key);
            merger.add(keys.zip(run.contents()).map(|(key, value)| Self::with_key(key, value)))?;
            drop(run);
            merger.merge_full_levels()?;
            run = self.next_run(input)?;
        }
        let sorted = merger.finish()?;
        if Self::HAS_KEYS { without_first_frames(w, sorted) } else { Ok(sorted) }
    }

    fn with_key<'v>(key: &R::Key, value: &'v [u8]) -> Result<Cow<'v, [u8]>> {
        if !Self::HAS_KEYS {
            return Ok(value.into());
        }
        let mut bytes = Vec::new();
        frame::put_with(&mut bytes, |out| (Codec::new().encode)(key, out))?;
        bytes.extend_from_slice(value);
        Ok(bytes.into())
    }

    fn decode_with_key(&self, bytes: &[u8]) -> Result<(R::Key, T)> {
        if !Self::HAS_KEYS {
            return (self.decode)(bytes).map(|value| (self.ranking.key(&value), value));
        }
        let mut at = 0;
        let key = (Codec::new().decode)(frame::next(bytes, &mut at))?;
        Ok((key, (self.decode)(&bytes[at..])?))
    }

    fn next_run(&self, input: &mut Cursor) -> Result<SortedRun<(R::Key, T)>> {
        let per_item = size_of::<((R::Key, T), usize)>();
        // A key is guessed to hold no more than its value does.
        let heaps = usize::from(needs_drop::<T>()) + usize::from(needs_drop::<R::Key>());
        let per_byte = 2 + heaps * HEAP_PER_ENCODED_BYTE;
        let first = input.peek().map_or(0, <[u8]>::len) + 1;
        let expected = input.remaining().min(self.memory / (per_item + first * per_byte) + 1);
        let mut run = SortedRun {
            items: Vec::with_capacity(expected),
            frames: Vec::with_capacity(expected * first),
        };
        while run.items.len() * per_item + run.frames.len() * per_byte < self.memory
            && let Some(bytes) = input.next()
        {
            let value = (self.decode)(bytes)?;
            run.items.push(((self.ranking.key(&value), value), run.frames.len()));
            frame::put(&mut run.frames, bytes);
        }
        run.items.sort_unstable_by(|a, b| self.ranking.compare(&a.0, &b.0));
        Ok(run)
    }
}
