//! Numbers distinct keys in the order in which they first appear.
//!
//! Whatever belongs to a key lives in a plain vector under that number, so one compiled table
//! serves every type. Keys are looked up in batches, in passes whose cache misses overlap: the
//! first hashes them, the second settles without a branch every short key that is in its own
//! bucket, the third does so for long keys, and the last deals with the others.

use super::bucket::{ABSENT, Bucket, INDIRECT};
use super::key::{Digest, KeyKind};
use flume_core::codec::frame;
use flume_core::hints::{Prefetcher, prefer_huge_pages};

/// The keys of a batch that need the last pass are the bits of one word.
const BATCH: usize = 64;
/// A table up to this size is in the cache anyway, and is kept sparser.
const SPARSE_BUCKETS: usize = 1 << 12;

#[derive(Clone, Copy, Default)]
struct HashedKey {
    digest: Digest,
    /// Where the key's frame starts.
    at: usize,
}

pub(crate) struct KeyTable {
    kind: KeyKind,
    buckets: Vec<Bucket>,
    /// Every key's frame, in the order of their numbers.
    keys: Vec<u8>,
    count: usize,
}

fn buckets_for(keys: usize) -> usize {
    keys.min(SPARSE_BUCKETS).max(keys / 2).next_power_of_two()
}

/// The positions of the bits that are set.
#[inline(always)]
fn rows(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let row = (bits != 0).then_some(bits.trailing_zeros() as usize % BATCH);
        bits &= bits.wrapping_sub(1);
        row
    })
}

impl KeyTable {
    pub(crate) fn new(kind: KeyKind) -> Self {
        Self { kind, buckets: vec![Bucket::EMPTY], keys: Vec::new(), count: 0 }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// Every key's frame, in the order of their numbers.
    #[inline]
    pub(crate) fn keys(&self) -> &[u8] {
        &self.keys
    }

    /// The memory that it would need after `more` new keys, with `each` bytes beside every key.
    pub(crate) fn memory(&self, more: usize, each: usize) -> usize {
        let count = self.count + more;
        buckets_for(count) * size_of::<Bucket>() + self.keys.len() + count * each
    }

    /// Forgets every key, and makes room for `expected` new ones.
    pub(crate) fn reset(&mut self, expected: usize) {
        self.vacate(buckets_for(expected + BATCH));
        self.keys.clear();
        self.count = 0;
    }

    /// Appends the number of each record's key to `ids`, and adds the keys that are new.
    pub(crate) fn insert_records(
        &mut self,
        records: &[u8],
        ids: &mut Vec<u32>,
        prefetcher: Prefetcher,
    ) {
        self.insert::<true>(records, ids, prefetcher);
    }

    /// The same for key frames with no values between them.
    pub(crate) fn insert_keys(&mut self, keys: &[u8], ids: &mut Vec<u32>, prefetcher: Prefetcher) {
        self.insert::<false>(keys, ids, prefetcher);
    }

    /// Appends the number of each record's key to `ids`, or [`ABSENT`].
    pub(crate) fn find_records(&self, records: &[u8], ids: &mut Vec<u32>, prefetcher: Prefetcher) {
        let (mut hashed, mut found, mut at) = ([HashedKey::default(); BATCH], [0; BATCH], 0);
        while at < records.len() {
            let (count, indirect) = self.hash::<true>(records, &mut at, &mut hashed);
            let batch = &hashed[..count];
            for row in rows(self.glance(records, batch, indirect, &mut found, prefetcher)) {
                let key = frame::next(records, &mut { hashed[row].at });
                found[row] = self.search(key, hashed[row].digest).unwrap_or(ABSENT);
            }
            ids.extend_from_slice(&found[..count]);
        }
    }

    /// `prefetcher` is for the items that the caller keeps under the keys' numbers.
    #[inline(always)]
    fn insert<const VALUES: bool>(
        &mut self,
        block: &[u8],
        ids: &mut Vec<u32>,
        prefetcher: Prefetcher,
    ) {
        let (mut hashed, mut found, mut at) = ([HashedKey::default(); BATCH], [0; BATCH], 0);
        while at < block.len() {
            if buckets_for(self.count + BATCH) > self.buckets.len() {
                self.grow();
            }
            let (count, indirect) = self.hash::<VALUES>(block, &mut at, &mut hashed);
            for row in rows(self.glance(block, &hashed[..count], indirect, &mut found, prefetcher))
            {
                let HashedKey { digest, at } = hashed[row];
                let (start, end) = frame::bounds(block, at);
                found[row] = self.search(&block[start..end], digest).unwrap_or_else(|bucket| {
                    let id = self.count as u32;
                    self.enter(bucket, digest, indirect >> row & 1 != 0, id, self.keys.len());
                    self.keys.extend_from_slice(&block[at..end]);
                    self.count += 1;
                    id
                });
            }
            ids.extend_from_slice(&found[..count]);
        }
    }

    /// Hashes a batch and starts to load its buckets. Gives its size, and the keys not inline.
    #[inline(never)]
    fn hash<const VALUES: bool>(
        &self,
        block: &[u8],
        start: &mut usize,
        hashed: &mut [HashedKey; BATCH],
    ) -> (usize, u64) {
        let (buckets, mask, kind) =
            (Prefetcher::of(&self.buckets), self.buckets.len() - 1, self.kind);
        let (mut count, mut indirect, mut at) = (0, 0, *start);
        let mut note = |count: &mut usize, at: &mut usize, digest: Digest, end: usize| {
            buckets.prefetch(digest.hash as usize & mask);
            hashed[*count] = HashedKey { digest, at: *at };
            *at = if VALUES { frame::bounds(block, end).1 } else { end };
            *count += 1;
        };
        loop {
            // The usual case has a loop to itself, which makes no call and so fits in registers.
            while count < BATCH
                && let Some(digest) = kind.digest_quickly(block, at)
            {
                let end = at + 1 + usize::from(block[at]);
                note(&mut count, &mut at, digest, end);
            }
            if count >= BATCH || at >= block.len() {
                break;
            }
            let (start, end) = frame::bounds(block, at);
            indirect |= u64::from(!kind.is_inline(end - start)) << count;
            let digest = kind.digest_any(block, at);
            note(&mut count, &mut at, digest, end);
        }
        *start = at;
        (count, indirect)
    }

    /// Numbers the keys that are in their own buckets, and gives the other rows.
    #[inline(never)]
    fn glance(
        &self,
        block: &[u8],
        hashed: &[HashedKey],
        indirect: u64,
        found: &mut [u32; BATCH],
        prefetcher: Prefetcher,
    ) -> u64 {
        let (buckets, mask) = (&self.buckets[..], self.buckets.len() - 1);
        let mut missed = 0;
        if (indirect.count_ones() as usize) < hashed.len() {
            for (key, id) in hashed.iter().zip(&mut *found) {
                *id = buckets[key.digest.hash as usize & mask].glance(key.digest.words);
                prefetcher.prefetch((*id).cast_signed().max(0) as usize);
                missed = missed << 1 | u64::from(*id >= INDIRECT);
            }
        }
        let mut unsettled = missed.reverse_bits() >> (BATCH - hashed.len()) | indirect;
        if indirect != 0 {
            unsettled &= !self.glance_indirect(block, hashed, indirect, found, prefetcher);
        }
        if buckets.len() > SPARSE_BUCKETS {
            for row in rows(unsettled) {
                let own = hashed[row].digest.hash as usize & mask;
                Prefetcher::of(buckets)
                    .prefetch((own + usize::from(buckets[own].is_full())) & mask);
            }
        }
        unsettled
    }

    /// Compares each key that is not inline with the first one in its bucket that hashes alike.
    /// Gives the rows that this numbers.
    #[inline(never)]
    fn glance_indirect(
        &self,
        block: &[u8],
        hashed: &[HashedKey],
        indirect: u64,
        found: &mut [u32; BATCH],
        prefetcher: Prefetcher,
    ) -> u64 {
        let (buckets, mask) = (&self.buckets[..], self.buckets.len() - 1);
        let (mut offsets, mut candidates, mut settled) = ([0; BATCH], 0, 0);
        for row in rows(indirect) {
            let hash = hashed[row].digest.hash;
            let (offset, id) = buckets[hash as usize & mask].glance_at_hash(hash);
            let is_candidate = (INDIRECT..ABSENT).contains(&id);
            (offsets[row], found[row]) = (offset as usize, id & !INDIRECT);
            Prefetcher::of(&self.keys).prefetch(offsets[row]);
            prefetcher.prefetch(found[row] as usize * usize::from(is_candidate));
            candidates |= u64::from(is_candidate) << row;
        }
        for row in rows(candidates) {
            let known = frame::next(&self.keys, &mut offsets[row]);
            let key = frame::next(block, &mut { hashed[row].at });
            settled |= u64::from(frame::same_bytes(known, key)) << row;
        }
        settled
    }

    /// The key's number, or the index of the bucket where it belongs.
    #[inline(always)]
    fn search(&self, key: &[u8], digest: Digest) -> Result<u32, usize> {
        let mut index = digest.hash as usize;
        loop {
            index &= self.buckets.len() - 1;
            for (second, id) in self.buckets[index].matching(digest.words[0]) {
                // No encoding is the start of another, so padding cannot make two keys alike.
                let same = match (self.kind.is_inline(key.len()), id < INDIRECT) {
                    (true, true) => second == digest.words[1],
                    (false, false) => {
                        self.kind.same(frame::next(&self.keys, &mut (second as usize)), key)
                    }
                    _ => false,
                };
                if same {
                    return Ok(id & !INDIRECT);
                }
            }
            if !self.buckets[index].is_full() {
                return Err(index);
            }
            index += 1;
        }
    }

    #[inline(always)]
    fn enter(&mut self, bucket: usize, digest: Digest, indirect: bool, id: u32, offset: usize) {
        if indirect {
            self.buckets[bucket].push([digest.hash, offset as u64], id | INDIRECT);
        } else {
            self.buckets[bucket].push(digest.words, id);
        }
    }

    /// Rebuilds from the keys, so that the old buckets are freed first and the earliest keys,
    /// which tend to be the most frequent, get the buckets that they hash to.
    #[inline(never)]
    fn grow(&mut self) {
        self.vacate(buckets_for(self.count + BATCH));
        let (mut hashed, mut at, mut id) = ([HashedKey::default(); BATCH], 0, 0);
        let mask = self.buckets.len() - 1;
        while at < self.keys.len() {
            let (count, indirect) = self.hash::<false>(&self.keys, &mut at, &mut hashed);
            for (row, key) in hashed[..count].iter().enumerate() {
                let mut bucket = key.digest.hash as usize & mask;
                while self.buckets[bucket].is_full() {
                    bucket = (bucket + 1) & mask;
                }
                self.enter(bucket, key.digest, indirect >> row & 1 != 0, id, key.at);
                id += 1;
            }
        }
    }

    fn vacate(&mut self, buckets: usize) {
        self.buckets.clear();
        if buckets > self.buckets.capacity() {
            self.buckets = Vec::new();
            self.buckets.reserve_exact(buckets);
            prefer_huge_pages(self.buckets.spare_capacity_mut());
        }
        self.buckets.resize(buckets, Bucket::EMPTY);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::keyed::put_key;
    use flume_core::types::shape::{Leaf, Opaque};

    fn agrees_with_a_hash_map<S>()
    where
        String: flume_core::codec::wire::Decode<S>,
    {
        let mut table = KeyTable::new(KeyKind::of::<String, S>());
        for rows in [30_000_usize, 10, 5_000] {
            table.reset(rows.min(table.len()));
            let (mut block, mut model, mut expected) = (Vec::new(), HashMap::new(), Vec::new());
            for n in (0..rows).map(|row| row * row % 9973) {
                let key = format!("{}{}", n / 300, "\0".repeat(n % 300));
                put_key::<_, S>(&mut block, &key).unwrap();
                frame::put(&mut block, b"value");
                let next = model.len() as u32;
                expected.push(*model.entry(key).or_insert(next));
            }
            let (mut inserted, mut found) = (Vec::new(), Vec::new());
            table.insert_records(&block, &mut inserted, Prefetcher::of(&block));
            assert_eq!(inserted, expected);

            put_key::<_, S>(&mut block, &String::from("missing")).unwrap();
            frame::put(&mut block, b"");
            expected.push(ABSENT);
            table.find_records(&block, &mut found, Prefetcher::of(&block));
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn keys_of_every_length_get_the_numbers_that_a_hash_map_gives() {
        agrees_with_a_hash_map::<Leaf>();
        agrees_with_a_hash_map::<Opaque>();
    }
}
