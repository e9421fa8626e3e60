//! Keeps sorted runs, and merges them into one.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::cursor::{Cursor, Reporter};
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::stage::Worker;
use flume_core::storage::{Block, Spool};

const MAX_RUNS_MERGED: usize = 128;

/// Runs that have been merged equally often.
#[derive(Default)]
struct Level {
    spool: Spool,
    runs: Vec<Vec<Block>>,
}

/// A level is merged as soon as it is full, while its runs are still in the system's cache.
pub(super) struct Merger<'a, 'w, T> {
    w: &'a Worker<'w>,
    reporter: Arc<Reporter>,
    decode: &'a dyn Fn(&[u8]) -> Result<T>,
    compare: &'a dyn Fn(&T, &T) -> Ordering,
    /// How many runs fill a level. It falls when a larger value comes.
    ways: usize,
    memory: usize,
    /// A merge holds one block of each run.
    block_limit: usize,
    levels: Vec<Level>,
}

impl<'a, 'w, T> Merger<'a, 'w, T> {
    pub(super) fn new(
        w: &'a Worker<'w>,
        reporter: Arc<Reporter>,
        decode: &'a dyn Fn(&[u8]) -> Result<T>,
        compare: &'a dyn Fn(&T, &T) -> Ordering,
        memory: usize,
    ) -> Self {
        let storage = &w.context().storage;
        let ways = (memory / storage.block_size() / 2).clamp(2, MAX_RUNS_MERGED);
        let block_limit = (memory / ways).min(storage.spilled_block_size());
        Self {
            w,
            reporter,
            decode,
            compare,
            ways,
            memory,
            block_limit,
            levels: vec![Level::default()],
        }
    }

    /// Adds a run of encoded values.
    pub(super) fn add(
        &mut self,
        sorted: impl Iterator<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        let Level { spool, runs } = &mut self.levels[0];
        let mut writer = RunWriter::new(self.w, spool, self.block_limit);
        let mut largest = 1;
        for bytes in sorted {
            let bytes = bytes?;
            largest = largest.max(bytes.as_ref().len());
            writer.add(bytes.as_ref())?;
        }
        runs.push(writer.finish()?);
        // A merge holds each run's first value, both encoded and decoded.
        self.ways = self.ways.min(self.memory / largest / 2).max(2);
        Ok(())
    }

    pub(super) fn merge_full_levels(&mut self) -> Result<()> {
        while let Some(full) = self.levels.iter().position(|level| level.runs.len() >= self.ways) {
            self.promote(full, self.block_limit)?;
        }
        Ok(())
    }

    /// All the values, in order.
    pub(super) fn finish(mut self) -> Result<Cursor> {
        let mut level = 0;
        while level + 1 < self.levels.len() || self.levels[level].runs.len() > 1 {
            let is_last =
                level + 1 == self.levels.len() && self.levels[level].runs.len() <= self.ways;
            let spilled = self.w.context().storage.spilled_block_size();
            self.promote(level, if is_last { spilled } else { self.block_limit })?;
            level += 1;
        }
        Ok(Cursor::over(&self.reporter, self.levels[level].runs.pop().unwrap_or_default()))
    }

    /// Empties a level into the next, as one run unless `ways` has fallen since it was filled.
    fn promote(&mut self, level: usize, block_limit: usize) -> Result<()> {
        let mut runs = std::mem::take(&mut self.levels[level]).runs;
        self.levels.resize_with(self.levels.len().max(level + 2), Level::default);
        while runs.len() > 1 {
            let writer = RunWriter::new(self.w, &self.levels[level + 1].spool, block_limit);
            let merged =
                self.merge(runs.split_off(runs.len().saturating_sub(self.ways)), writer)?;
            self.levels[level + 1].runs.push(merged);
        }
        self.levels[level + 1].runs.append(&mut runs);
        Ok(())
    }

    fn merge(&self, runs: Vec<Vec<Block>>, mut writer: RunWriter<'_, '_>) -> Result<Vec<Block>> {
        let mut runs: Vec<_> =
            runs.into_iter().map(|run| Cursor::over(&self.reporter, run)).collect();
        let (decode, compare) = (self.decode, self.compare);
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
}

/// Writes the values again, each without the frame that it starts with.
pub(super) fn without_first_frames(w: &Worker<'_>, mut values: Cursor) -> Result<Cursor> {
    let spool = Spool::default();
    let mut writer = RunWriter::new(w, &spool, w.context().storage.spilled_block_size());
    while let Some(bytes) = values.next() {
        writer.add(&bytes[frame::bounds(bytes, 0).1..])?;
    }
    Ok(Cursor::over(values.reporter(), writer.finish()?))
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
    /// The size that its spilled blocks may grow to.
    largest: usize,
}

impl<'a, 'w> RunWriter<'a, 'w> {
    fn new(w: &'a Worker<'w>, spool: &'a Spool, largest: usize) -> Self {
        Self { w, spool, buffer: Vec::new(), frames: 0, blocks: Vec::new(), largest }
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
            let frames = std::mem::take(&mut self.frames);
            self.spool.append(self.w, &mut self.blocks, (&self.buffer, frames), self.largest)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Block>> {
        self.flush()?;
        Ok(self.blocks)
    }
}
