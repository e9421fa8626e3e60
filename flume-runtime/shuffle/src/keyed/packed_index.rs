//! An index of a whole dataset, which all threads build and then only read.
//!
//! Each partition has a stretch of the slots and one of the entries to itself, so threads share nothing
//! while they build. An entry is a key's frame and a frame of all its values, and a lookup therefore
//! misses the cache only twice.

use std::ops::Range;
use std::sync::Mutex;

use flume_core::codec::frame;
use flume_core::dataset::Dataset;
use flume_core::hints::{Prefetcher, prefer_huge_pages};
use flume_core::stage::Worker;
use flume_core::storage::Block;
use flume_core::{Result, lock};

use super::bucket::ABSENT;
use super::by_partition::{on_all_threads, partitions_of};
use super::index::Index;
use super::key::{KeyKind, spread};
use crate::tasks;

/// The slots of a bucket fill from the front. Each is some bits of a hash above an entry's offset.
const WAYS: usize = 4;
const RECORDS_PER_BUCKET: usize = 2;
const OFFSET_BITS: u32 = 40;
const EMPTY: u64 = 0;
/// So many lookups wait for memory together.
const BATCH: usize = 32;
/// So much of an entry is fetched ahead.
const USUAL_ENTRY: usize = 32;

type Bucket = [u64; WAYS];

pub(crate) struct PackedIndex {
    kind: KeyKind,
    slots: Vec<u64>,
    /// The slots before the first bucket, so that none straddles two cache lines.
    skipped: usize,
    /// The buckets of each partition.
    stretches: Vec<Range<usize>>,
    pub(crate) entries: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Lookup {
    hash: u64,
    /// Where the key's frame starts.
    at: usize,
    bucket: usize,
    /// The first of the bucket's ways that has the hash's tag, or `WAYS`.
    way: usize,
}

/// Never that of an empty slot.
#[inline(always)]
fn tag_of(hash: u64) -> u64 {
    (hash >> 32 | 1) << OFFSET_BITS >> OFFSET_BITS
}

#[inline(always)]
fn offset_in(slot: u64) -> usize {
    (slot & ((1 << OFFSET_BITS) - 1)) as usize
}

/// One of `count` buckets, by the bits that do not choose the partition.
#[inline(always)]
fn home(hash: u64, count: usize) -> usize {
    spread(hash << 32, count)
}

fn bucket_count(blocks: &[Block]) -> usize {
    tasks::frames(blocks) / 2 / RECORDS_PER_BUCKET + 1
}

/// The frame around a key's values takes one byte, or nine if they are long.
fn most_entry_bytes(blocks: &[Block]) -> usize {
    tasks::size(blocks) + tasks::frames(blocks) / 2 + tasks::size(blocks) / 30
}

/// The system gives zeros without touching them, so each page is first written by its own builder.
fn untouched<T: Clone + Default>(len: usize) -> Vec<T> {
    let mut items = vec![T::default(); len];
    prefer_huge_pages(&mut items);
    items
}

impl PackedIndex {
    pub(crate) fn of(w: &Worker<'_>, kind: KeyKind, dataset: &Dataset) -> Result<Self> {
        let partitions = partitions_of(w, dataset);
        let total =
            |size: fn(&[Block]) -> usize| partitions.iter().map(|it| size(it)).sum::<usize>();
        let mut slots = untouched::<u64>((total(bucket_count) + 1) * WAYS);
        let mut entries = untouched(total(most_entry_bytes));
        let skipped = slots.as_ptr().align_offset(size_of::<Bucket>()) % WAYS;

        let (mut stretches, mut parts, mut next) = (Vec::new(), Vec::new(), (0, 0));
        let (mut buckets_left, mut entries_left) =
            (slots[skipped..].as_chunks_mut().0, &mut entries[..]);
        for blocks in &partitions {
            let (count, size, buckets, bytes);
            (count, size) = (bucket_count(blocks), most_entry_bytes(blocks));
            (buckets, buckets_left) = buckets_left.split_at_mut(count);
            (bytes, entries_left) = entries_left.split_at_mut(size);
            stretches.push(next.0..next.0 + count);
            parts.extend((!blocks.is_empty()).then_some((blocks, buckets, bytes, next.1)));
            next = (next.0 + count, next.1 + size);
        }
        let idle_groupers = Mutex::new(Vec::new());
        on_all_threads(w, dataset, parts.into_iter(), |(blocks, buckets, bytes, start)| {
            let mut grouped = lock(&idle_groupers).pop().unwrap_or_else(|| Index::new(kind));
            grouped.build(std::slice::from_ref(blocks), usize::MAX)?;
            pack(&grouped, kind, buckets, bytes, start);
            lock(&idle_groupers).push(grouped);
            Ok(())
        })?;
        Ok(Self { kind, slots, skipped, stretches, entries })
    }

    /// The number of a key is below this.
    pub(crate) fn places(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    fn buckets(&self) -> &[Bucket] {
        self.slots[self.skipped..].as_chunks().0
    }

    /// Appends the number of each record's key to `ids`, or [`ABSENT`], and to `values` where in `entries`
    /// the frames of that key's values are.
    pub(crate) fn find_records(
        &self,
        records: &[u8],
        ids: &mut Vec<u32>,
        values: &mut Vec<Range<usize>>,
    ) {
        let (buckets, mut batch, mut at) = (self.buckets(), [Lookup::default(); BATCH], 0);
        while at < records.len() {
            let mut count = 0;
            while count < BATCH && at < records.len() {
                let hash = self.kind.digest(records, at).hash;
                let stretch = self.stretch(hash);
                let bucket = stretch.start + home(hash, stretch.end - stretch.start);
                Prefetcher::of(buckets).prefetch(bucket);
                batch[count] = Lookup { hash, at, bucket, way: WAYS };
                (count, at) = (count + 1, frame::after_pair(records, at));
            }
            for lookup in &mut batch[..count] {
                let (bucket, tag) = (&buckets[lookup.bucket], tag_of(lookup.hash));
                lookup.way = (0..WAYS).rev().fold(WAYS, |later, way| {
                    std::hint::select_unpredictable(bucket[way] >> OFFSET_BITS == tag, way, later)
                });
                let entry = offset_in(bucket[lookup.way % WAYS]);
                Prefetcher::of(&self.entries).prefetch_whole::<[u8; USUAL_ENTRY]>(entry);
            }
            for lookup in &batch[..count] {
                let (key, bucket) =
                    (frame::next(records, &mut { lookup.at }), &buckets[lookup.bucket]);
                let (id, slot) = match bucket.get(lookup.way) {
                    Some(&slot) if frame::same_bytes(self.key_in(slot), key) => {
                        ((lookup.bucket * WAYS + lookup.way) as u32, slot)
                    }
                    None if bucket[WAYS - 1] == EMPTY => (ABSENT, EMPTY),
                    _ => self.search(key, lookup),
                };
                ids.push(id);
                values.push(if slot == EMPTY { 0..0 } else { self.values_in(slot) });
            }
        }
    }

    #[inline(always)]
    fn values_in(&self, slot: u64) -> Range<usize> {
        let (start, end) =
            frame::bounds(&self.entries, frame::bounds(&self.entries, offset_in(slot)).1);
        start..end
    }

    #[inline(always)]
    fn stretch(&self, hash: u64) -> &Range<usize> {
        &self.stretches[spread(hash, self.stretches.len())]
    }

    #[inline(always)]
    fn key_in(&self, slot: u64) -> &[u8] {
        frame::next(&self.entries, &mut offset_in(slot))
    }

    #[inline(never)]
    fn search(&self, key: &[u8], &Lookup { hash, bucket, .. }: &Lookup) -> (u32, u64) {
        let (stretch, slots, mut id) =
            (self.stretch(hash), &self.slots[self.skipped..], bucket * WAYS);
        // A partition has more slots than keys, so one is empty.
        while slots[id] != EMPTY {
            let slot = slots[id];
            if slot >> OFFSET_BITS == tag_of(hash) && self.kind.same(self.key_in(slot), key) {
                return (id as u32, slot);
            }
            id = if id + 1 == stretch.end * WAYS { stretch.start * WAYS } else { id + 1 };
        }
        (ABSENT, EMPTY)
    }
}

/// Copies one partition's groups to its `bytes`, which are at `start` among all entries.
fn pack(grouped: &Index, kind: KeyKind, buckets: &mut [Bucket], bytes: &mut [u8], start: usize) {
    let (keys, count, slots) = (grouped.table.keys(), buckets.len(), buckets.as_flattened_mut());
    let (mut at, end, mut rest) = (0, start + bytes.len(), bytes);
    // Writing the slots in order brings them into the cache far more quickly than probing would.
    slots.fill(EMPTY);
    for id in 0..grouped.table.len() {
        let hash = kind.digest(keys, at).hash;
        let mut place = home(hash, count) * WAYS;
        while slots[place] != EMPTY {
            place = if place + 1 == slots.len() { 0 } else { place + 1 };
        }
        slots[place] = tag_of(hash) << OFFSET_BITS | (end - rest.len()) as u64;
        frame::put(&mut rest, frame::next(keys, &mut at));
        frame::put(&mut rest, &grouped.values[grouped.span(id, 0).0]);
    }
}
