//! Sorts frames by their decoded values: in memory if they fit, and else in runs that are merged.

use std::cmp::Ordering;
use std::mem::needs_drop;

use crate::Result;
use crate::shuffle::cursor::Cursor;
use crate::shuffle::frame;
use crate::shuffle::storage::{Block, Spool};
use crate::stage::Worker;

const MAX_RUNS_MERGED: usize = 128;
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
        let (spool, mut runs) = (Spool::default(), Vec::new());
        loop {
            let run = self.next_run(input)?;
            if runs.is_empty() && input.remaining() == 0 {
                return Ok(Sorting::InMemory(run));
            }
            let mut writer = RunWriter::new(w, &spool);
            run.contents().try_for_each(|bytes| writer.add(bytes))?;
            runs.push(writer.finish()?);
            if input.remaining() == 0 {
                break;
            }
        }
        drop(spool);

        let origin = input.origin();
        let ways = (self.memory / w.context().storage.block_size() / 2).clamp(2, MAX_RUNS_MERGED);
        while runs.len() > 1 {
            let (spool, mut unmerged) = (Spool::default(), std::mem::take(&mut runs).into_iter());
            while unmerged.len() > 0 {
                let cursors = unmerged.by_ref().take(ways).map(|run| Cursor::over(origin, run));
                runs.push(merge(
                    cursors.collect(),
                    self.decode,
                    self.compare,
                    RunWriter::new(w, &spool),
                )?);
            }
        }
        Ok(Sorting::Merged(Cursor::over(origin, runs.pop().unwrap_or_default())))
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

fn merge<T>(
    mut runs: Vec<Cursor>,
    decode: fn(&[u8]) -> Result<T>,
    compare: &dyn Fn(&T, &T) -> Ordering,
    mut writer: RunWriter<'_, '_>,
) -> Result<Vec<Block>> {
    // A binary heap of each run's first value. The standard one would need `T: Ord`.
    let mut heads = Vec::new();
    for (index, run) in runs.iter_mut().enumerate() {
        heads.extend(run.peek().map(decode).transpose()?.map(|value| (value, index)));
    }
    for parent in (0..heads.len() / 2).rev() {
        sift_down(&mut heads, parent, compare);
    }
    while let Some((least, index)) = heads.first_mut() {
        runs[*index].next().map_or(Ok(()), |bytes| writer.add(bytes))?;
        match runs[*index].peek() {
            Some(bytes) => *least = decode(bytes)?,
            None => drop(heads.swap_remove(0)),
        }
        sift_down(&mut heads, 0, compare);
    }
    writer.finish()
}

fn sift_down<T>(heap: &mut [(T, usize)], mut parent: usize, compare: &dyn Fn(&T, &T) -> Ordering) {
    while let Some(left) = heap.get(2 * parent + 1) {
        let right_is_less =
            heap.get(2 * parent + 2).is_some_and(|right| compare(&right.0, &left.0).is_lt());
        let child = 2 * parent + 1 + usize::from(right_is_less);
        if compare(&heap[child].0, &heap[parent].0).is_ge() {
            return;
        }
        heap.swap(parent, child);
        parent = child;
    }
}

struct RunWriter<'a, 'w> {
    w: &'a Worker<'w>,
    spool: &'a Spool,
    buffer: Vec<u8>,
    frames: usize,
    blocks: Vec<Block>,
}

impl<'a, 'w> RunWriter<'a, 'w> {
    fn new(w: &'a Worker<'w>, spool: &'a Spool) -> Self {
        Self { w, spool, buffer: Vec::new(), frames: 0, blocks: Vec::new() }
    }

    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() >= self.w.context().storage.block_size() {
            self.flush()?;
        }
        frame::put(&mut self.buffer, bytes);
        self.frames += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.frames > 0 {
            self.blocks.push(self.spool.keep(
                self.w,
                &self.buffer,
                std::mem::take(&mut self.frames),
            )?);
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Block>> {
        self.flush()?;
        Ok(self.blocks)
    }
}
