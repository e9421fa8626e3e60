//! Sorts frames by their decoded values: in memory if they fit, and else in runs that are merged.

use std::cmp::Ordering;
use std::mem::needs_drop;
use std::sync::Arc;

use super::merge::Merger;
use crate::cursor::Cursor;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::stage::Worker;

/// Guesses the heap that a decoded value holds, from the size of its encoding.
const HEAP_PER_ENCODED_BYTE: usize = 3;

pub(super) struct Sorter<'a, T, C> {
    pub(super) decode: fn(&[u8]) -> Result<T>,
    pub(super) compare: &'a C,
    pub(super) memory: usize,
}

pub(super) enum Sorting<T> {
    InMemory(Run<T>),
    Merged(Cursor),
}

/// Sorted values, each with the offset of its frame, so that it need not be encoded again.
pub(super) struct Run<T> {
    pub(super) items: Vec<(T, usize)>,
    frames: Vec<u8>,
}

impl<T> Run<T> {
    fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.items.iter().map(|(_, at)| frame::next(&self.frames, &mut { *at }))
    }

    pub(super) fn to_frames(&self) -> Vec<u8> {
        let mut sorted = Vec::with_capacity(self.frames.len());
        self.contents().for_each(|bytes| frame::put(&mut sorted, bytes));
        sorted
    }
}

impl<T, C: Fn(&T, &T) -> Ordering> Sorter<'_, T, C> {
    pub(super) fn sort(&self, w: &Worker<'_>, input: &mut Cursor) -> Result<Sorting<T>> {
        let mut run = self.next_run(input)?;
        if input.remaining() == 0 {
            return Ok(Sorting::InMemory(run));
        }
        let origin = Arc::clone(input.origin());
        let mut merger = Merger::new(w, origin, self.decode, self.compare, self.memory);
        while !run.items.is_empty() {
            merger.add(run.contents())?;
            drop(run);
            merger.merge_full_levels()?;
            run = self.next_run(input)?;
        }
        merger.finish().map(Sorting::Merged)
    }

    fn next_run(&self, input: &mut Cursor) -> Result<Run<T>> {
        let per_item = size_of::<(T, usize)>();
        let per_byte = 2 + if needs_drop::<T>() { HEAP_PER_ENCODED_BYTE } else { 0 };
        let first = input.peek().map_or(0, <[u8]>::len) + 1;
        let expected = input.remaining().min(self.memory / (per_item + first * per_byte) + 1);
        let mut run = Run {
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
