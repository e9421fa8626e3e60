//! Sorts the values of one group: in memory if they fit, and else in runs that are merged.

use std::cmp::Ordering;
use std::mem::needs_drop;
use std::sync::Arc;

use flume_core::Result;
use flume_core::codec::frame;
use flume_core::stage::{Blame, Worker};

use super::merge::Merger;
use crate::cursor::{Chunk, Cursor};
use crate::values::Values;

/// Guesses the heap that a decoded value holds, from the size of its encoding.
const HEAP_PER_ENCODED_BYTE: usize = 3;

/// Sorts the values of one group, on disk if they need it.
pub fn sort_values<V>(
    w: &Worker<'_>,
    operator: u32,
    mut values: Values<V>,
    compare: &impl Fn(&V, &V) -> Ordering,
) -> Values<V> {
    if values.len() < 2 {
        return values;
    }
    let blame = Blame(operator);
    // The reader that gave the group is using the thread's share too.
    let memory = w.context().storage.share() / 2;
    match (Sorter { operator, decode: values.decode, compare, memory }).sort(w, &mut values.cursor)
    {
        Ok(sorted) => values.cursor = sorted,
        Err(error) => values.cursor.fail(error.blaming(operator)),
    }
    blame.clear();
    values
}

struct Sorter<'a, T, C> {
    operator: u32,
    decode: fn(&[u8]) -> Result<T>,
    compare: &'a C,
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

impl<T, C: Fn(&T, &T) -> Ordering> Sorter<'_, T, C> {
    fn sort(&self, w: &Worker<'_>, input: &mut Cursor) -> Result<Cursor> {
        let mut run = self.next_run(input)?;
        if input.remaining() == 0 {
            let chunk = Chunk::whole(input.reporter(), run.to_frames());
            return Ok(Cursor::within(chunk, 0, run.items.len()));
        }
        w.decide(self.operator, "sorted a group that was larger than memory");
        let reporter = Arc::clone(input.reporter());
        let mut merger = Merger::new(w, reporter, self.decode, self.compare, self.memory);
        while !run.items.is_empty() {
            merger.add(run.contents())?;
            drop(run);
            merger.merge_full_levels()?;
            run = self.next_run(input)?;
        }
        merger.finish()
    }

    fn next_run(&self, input: &mut Cursor) -> Result<SortedRun<T>> {
        let per_item = size_of::<(T, usize)>();
        let per_byte = 2 + if needs_drop::<T>() { HEAP_PER_ENCODED_BYTE } else { 0 };
        let first = input.peek().map_or(0, <[u8]>::len) + 1;
        let expected = input.remaining().min(self.memory / (per_item + first * per_byte) + 1);
        let mut run = SortedRun {
            items: Vec::with_capacity(expected),
            frames: Vec::with_capacity(expected * first),
        };
        while run.items.len() * per_item + run.frames.len() * per_byte < self.memory
            && let Some(bytes) = input.next()
        {
            run.items.push(((self.decode)(bytes)?, run.frames.len()));
            frame::put(&mut run.frames, bytes);
        }
        run.items.sort_unstable_by(|a, b| (self.compare)(&a.0, &b.0));
        Ok(run)
    }
}
