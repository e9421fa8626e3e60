//! Records in memory, with each key's values next to each other.

use std::ops::Range;

use super::bucket::ABSENT;
use super::key::KeyKind;
use super::table::KeyTable;
use crate::tasks;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::hints::{AHEAD, Prefetcher, prefer_huge_pages};
use flume_core::storage::Block;

/// About what an index needs for each frame, beside its bytes, when keys do not repeat.
const FRAME_OVERHEAD: u64 = 32;
/// Every record may bring a new key, and a block's worth of those may double the table. So near the
/// limit, records are taken only this many at a time.
const RECORDS_NEAR_LIMIT: usize = 256;

/// The values of one key on one side. They start where those of the span before end.
#[derive(Clone, Copy, Default)]
struct Span {
    end: usize,
    count: usize,
}

pub(crate) struct Index {
    pub(crate) table: KeyTable,
    /// The values' frames, by key and then by side.
    pub(crate) values: Vec<u8>,
    spans: Vec<Span>,
    sides: usize,
    ids: Vec<u32>,
}

impl Index {
    pub(crate) fn new(kind: KeyKind) -> Self {
        let table = KeyTable::new(kind);
        Self { table, values: Vec::new(), spans: Vec::new(), sides: 1, ids: Vec::new() }
    }

    /// About the most memory that an index of so many bytes and frames takes.
    pub(crate) fn cost(bytes: u64, frames: u64) -> u64 {
        bytes + frames * FRAME_OVERHEAD
    }

    /// Replaces the contents by a counting sort of `sides`. False if that needs more than `limit`.
    pub(crate) fn build(&mut self, sides: &[Vec<Block>], limit: usize) -> Result<bool> {
        let records = sides.iter().map(|blocks| tasks::frames(blocks) / 2).sum::<usize>();
        let bytes = sides.iter().map(|blocks| tasks::size(blocks)).sum::<usize>();
        // A key that repeats is held once, so the index may be smaller than its records.
        if bytes / 2 + records * size_of::<u32>() > limit {
            return Ok(false);
        }
        let limit = limit - records * size_of::<u32>();
        self.sides = sides.len();
        self.table.reset(self.table.len().min(records));
        self.spans.clear();
        self.ids.clear();
        self.ids.reserve_exact(records);
        let blocks = || {
            sides
                .iter()
                .enumerate()
                .flat_map(|(side, blocks)| blocks.iter().map(move |block| (side, block)))
        };
        let (mut scratch, mut values) = (Vec::new(), 0);

        for (side, block) in blocks() {
            let (mut rest, mut left) = (block.read(&mut scratch)?, block.frames() / 2);
            while left > 0 {
                let fits = |records, bytes| {
                    let table = self.table.memory(records, self.sides * size_of::<Span>());
                    table + values + bytes <= limit
                };
                let (mut count, mut end) = (left, rest.len());
                if !fits(count, end) {
                    count = left.min(RECORDS_NEAR_LIMIT);
                    end = (0..count).fold(0, |at, _| frame::after_pair(rest, at));
                    if !fits(count, end) {
                        return Ok(false);
                    }
                }
                values += self.measure(side, &rest[..end]);
                (rest, left) = (&rest[end..], left - count);
            }
        }
        let mut total = 0;
        for span in &mut self.spans {
            total += std::mem::replace(&mut span.end, total);
        }
        self.values.reserve_exact(total.saturating_sub(self.values.len()));
        prefer_huge_pages(self.values.spare_capacity_mut());
        self.values.resize(total, 0);
        let mut record = 0;
        for (side, block) in blocks() {
            self.place(side, block.read(&mut scratch)?, record);
            record += block.frames() / 2;
        }
        Ok(true)
    }

    /// Numbers the keys, and adds the size of each value to its span's `end`. Gives their sum.
    fn measure(&mut self, side: usize, block: &[u8]) -> usize {
        let (first, mut at, mut sum) = (self.ids.len(), 0, 0);
        self.table.insert_records(
            block,
            &mut self.ids,
            Prefetcher::of(&self.spans).in_runs_of(self.sides),
        );
        self.spans.resize(self.table.len() * self.sides, Span::default());
        for &id in &self.ids[first..] {
            let start = frame::bounds(block, at).1;
            at = frame::bounds(block, start).1;
            let span = &mut self.spans[id as usize * self.sides + side];
            span.end += at - start;
            span.count += 1;
            sum += at - start;
        }
        sum
    }

    /// Copies each value to its span's `end`, which moves from the start to where it belongs.
    fn place(&mut self, side: usize, block: &[u8], first: usize) {
        let (mut ids, mut at) = (self.ids[first..].iter(), 0);
        while at < block.len()
            && let Some(&id) = ids.next()
        {
            let start = frame::bounds(block, at).1;
            at = frame::bounds(block, start).1;
            let span = &mut self.spans[id as usize * self.sides + side];
            self.values[span.end..][..at - start].copy_from_slice(&block[start..at]);
            span.end += at - start;
        }
    }

    /// Appends the number of each record's key to `ids`, or `ABSENT`.
    pub(crate) fn find_records(&self, records: &[u8], ids: &mut Vec<u32>) {
        self.table.find_records(records, ids, Prefetcher::of(&self.spans).in_runs_of(self.sides));
    }

    /// Starts to load what will soon be read for the keys `ids`: spans, and then their values.
    #[inline(always)]
    pub(crate) fn look_ahead(&self, ids: &[u32]) {
        if let Some(&id) = ids.get(AHEAD / 2) {
            Prefetcher::of(&self.spans).prefetch(id as usize);
        }
        if let Some(&id) = ids.get(AHEAD / 4).filter(|id| **id != ABSENT) {
            let (values, bytes) = (Prefetcher::of(&self.values), self.span(id as usize, 0).0);
            values.prefetch(bytes.start);
            values.prefetch(bytes.end.wrapping_sub(1));
        }
    }

    /// Where in `values` a key's values on one side are, and how many there are.
    #[inline]
    pub(crate) fn span(&self, id: usize, side: usize) -> (Range<usize>, usize) {
        let index = id * self.sides + side;
        let start = index.checked_sub(1).map_or(0, |before| self.spans[before].end);
        (start..self.spans[index].end, self.spans[index].count)
    }

    /// Frees what only building needs, and gives the size of the rest.
    pub(crate) fn settle(&mut self) -> usize {
        self.ids = Vec::new();
        self.table.memory(0, self.sides * size_of::<Span>()) + self.values.capacity()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keyed::put_key;
    use flume_core::options::RunOptions;
    use flume_core::storage::{Spool, Storage};
    use flume_core::types::shape::Leaf;

    const RECORDS: usize = 100_000;

    fn one_block(keys: usize) -> [Vec<Block>; 1] {
        let mut bytes = Vec::new();
        for record in 0..RECORDS {
            put_key::<_, Leaf>(&mut bytes, &(record % keys).to_string()).unwrap();
            frame::put(&mut bytes, b"value");
        }
        let storage = Storage::new(&RunOptions::default()).unwrap();
        [vec![Spool::default().entry(&storage, &bytes, 2 * RECORDS).unwrap().alone().unwrap()]]
    }

    #[test]
    fn a_block_is_refused_for_the_keys_that_it_has_and_not_for_those_that_it_might() {
        const LIMIT: usize = 2 << 20;
        let mut index = Index::new(KeyKind::of::<String, Leaf>());
        assert!(index.build(&one_block(10), LIMIT).unwrap());
        let counts: Vec<_> = (0..index.table.len()).map(|id| index.span(id, 0).1).collect();
        assert_eq!(counts, [RECORDS / 10; 10]);
        assert!(!index.build(&one_block(RECORDS), LIMIT).unwrap());
    }
}
