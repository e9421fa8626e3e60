//! Numbers distinct keys in the order in which they first appear.
//!
//! Whatever belongs to a key lives in a plain vector under that number, so one compiled table
//! serves every type. Keys are looked up in batches, whose cache misses overlap.

use super::key::{Digest, KeyKind};
use crate::shuffle::frame;
use crate::shuffle::hints::{prefer_huge_pages, prefetch};

/// The number of a key that the table does not hold.
pub(in crate::shuffle) const ABSENT: u32 = u32::MAX;

const BATCH: usize = 64;
/// A table up to this size is in the cache anyway, and is kept sparser to avoid collisions.
const SPARSE_ENTRIES: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Entry {
    /// An inline key, or else the hash and the offset of the key's frame.
    words: [u64; 2],
    length: u32,
    id: u32,
}

const VACANT: Entry = Entry { words: [0; 2], length: 0, id: ABSENT };

#[derive(Clone, Copy, Default)]
struct Probe {
    digest: Digest,
    start: usize,
    end: usize,
}

pub(in crate::shuffle) struct KeyTable {
    kind: KeyKind,
    entries: Vec<Entry>,
    /// Every key's frame, in the order of their numbers.
    keys: Vec<u8>,
    count: usize,
}

fn entries_for(keys: usize) -> usize {
    (4 * keys).min(SPARSE_ENTRIES).max(2 * keys).next_power_of_two()
}

impl KeyTable {
    pub(in crate::shuffle) fn new(kind: KeyKind) -> Self {
        Self { kind, entries: vec![VACANT], keys: Vec::new(), count: 0 }
    }

    pub(in crate::shuffle) fn len(&self) -> usize {
        self.count
    }

    /// Every key's frame, in the order of their numbers.
    #[inline]
    pub(in crate::shuffle) fn keys(&self) -> &[u8] {
        &self.keys
    }

    /// The memory that it would need after `more` new keys, with `each` bytes beside every key.
    pub(in crate::shuffle) fn memory(&self, more: usize, each: usize) -> usize {
        let count = self.count + more;
        entries_for(count) * size_of::<Entry>() + self.keys.len() + count * each
    }

    /// Forgets every key, and makes room for as many again but no more than `at_most`.
    pub(in crate::shuffle) fn reset(&mut self, at_most: usize) {
        self.vacate(entries_for(self.count.min(at_most) + BATCH));
        self.keys.clear();
        self.count = 0;
    }

    /// Appends the number of each record's key to `ids`, and adds the keys that are new.
    pub(in crate::shuffle) fn insert_records(&mut self, records: &[u8], ids: &mut Vec<u32>) {
        self.insert::<true>(records, ids);
    }

    /// The same for key frames with no values between them.
    pub(in crate::shuffle) fn insert_keys(&mut self, keys: &[u8], ids: &mut Vec<u32>) {
        self.insert::<false>(keys, ids);
    }

    /// Appends the number of each record's key to `ids`, or [`ABSENT`].
    pub(in crate::shuffle) fn find_records(&self, records: &[u8], ids: &mut Vec<u32>) {
        let (mut probes, mut at) = ([Probe::default(); BATCH], 0);
        while at < records.len() {
            let batch = self.prepare::<true>(records, &mut at, &mut probes);
            ids.extend(batch.iter().map(|probe| self.find(records, probe).unwrap_or(ABSENT)));
        }
    }

    #[inline(always)]
    fn insert<const VALUES: bool>(&mut self, block: &[u8], ids: &mut Vec<u32>) {
        let (mut probes, mut at) = ([Probe::default(); BATCH], 0);
        while at < block.len() {
            if entries_for(self.count + BATCH) > self.entries.len() {
                self.grow();
            }
            let batch = self.prepare::<VALUES>(block, &mut at, &mut probes);
            ids.extend(batch.iter().map(|probe| {
                self.find(block, probe).unwrap_or_else(|vacancy| self.add(vacancy, block, probe))
            }));
        }
    }

    /// Hashes the next batch of keys, and starts to load their entries.
    #[inline(always)]
    fn prepare<'a, const VALUES: bool>(
        &self,
        block: &[u8],
        at: &mut usize,
        probes: &'a mut [Probe; BATCH],
    ) -> &'a [Probe] {
        let (mut count, mut next) = (0, *at);
        while count < BATCH && next < block.len() {
            let (start, end) = frame::bounds(block, next);
            next = if VALUES { frame::bounds(block, end).1 } else { end };
            let digest = self.kind.digest(block, start, end);
            prefetch(&self.entries[digest.hash as usize & (self.entries.len() - 1)].id);
            probes[count] = Probe { digest, start, end };
            count += 1;
        }
        *at = next;
        &probes[..count]
    }

    /// The key's number, or the index of the entry where it belongs.
    #[inline(always)]
    fn find(&self, block: &[u8], probe: &Probe) -> Result<u32, usize> {
        let (length, words) = (probe.end - probe.start, probe.digest.words);
        let mut index = probe.digest.hash as usize;
        loop {
            index &= self.entries.len() - 1;
            let entry = &self.entries[index];
            if entry.id == ABSENT {
                return Err(index);
            }
            if entry.words[0] == words[0] {
                let found = if self.kind.is_inline(length) {
                    entry.words[1] == words[1] && entry.length as usize == length
                } else {
                    self.holds(entry, &block[probe.start..probe.end])
                };
                if found {
                    return Ok(entry.id);
                }
            }
            index += 1;
        }
    }

    #[inline]
    fn holds(&self, entry: &Entry, key: &[u8]) -> bool {
        !self.kind.is_inline(entry.length as usize)
            && self.kind.same(frame::next(&self.keys, &mut (entry.words[1] as usize)), key)
    }

    #[inline(always)]
    fn add(&mut self, vacancy: usize, block: &[u8], probe: &Probe) -> u32 {
        let id = self.count as u32;
        self.entries[vacancy] = self.entry(probe, id, self.keys.len());
        frame::put(&mut self.keys, &block[probe.start..probe.end]);
        self.count += 1;
        id
    }

    #[inline(always)]
    fn entry(&self, probe: &Probe, id: u32, offset: usize) -> Entry {
        let (length, [first, second]) = (probe.end - probe.start, probe.digest.words);
        let second = if self.kind.is_inline(length) { second } else { offset as u64 };
        Entry { words: [first, second], length: length.try_into().unwrap_or(u32::MAX), id }
    }

    /// Rebuilds from the keys, so that the old entries are freed first and the earliest keys,
    /// which tend to be the most frequent, get the places that they hash to.
    #[inline(never)]
    fn grow(&mut self) {
        self.vacate(entries_for(self.count + BATCH));
        let (mut probes, mut at, mut id) = ([Probe::default(); BATCH], 0, 0);
        while at < self.keys.len() {
            let mut offset = at;
            for probe in self.prepare::<false>(&self.keys, &mut at, &mut probes) {
                let mask = self.entries.len() - 1;
                let mut index = probe.digest.hash as usize & mask;
                while self.entries[index].id != ABSENT {
                    index = (index + 1) & mask;
                }
                self.entries[index] = self.entry(probe, id, offset);
                (id, offset) = (id + 1, probe.end);
            }
        }
    }

    fn vacate(&mut self, entries: usize) {
        self.entries.clear();
        if entries > self.entries.capacity() {
            self.entries = Vec::new();
            self.entries.reserve_exact(entries);
            prefer_huge_pages(self.entries.spare_capacity_mut());
        }
        self.entries.resize(entries, VACANT);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::shuffle::keyed::put_key;
    use crate::typing::shape::{Leaf, Opaque};

    fn agrees_with_a_hash_map<S>()
    where
        String: crate::shuffle::wire::Decode<S>,
    {
        let mut table = KeyTable::new(KeyKind::of::<String, S>());
        for rows in [30_000_usize, 10, 5_000] {
            table.reset(rows);
            let (mut block, mut model, mut expected) = (Vec::new(), HashMap::new(), Vec::new());
            for n in (0..rows).map(|row| row * row % 9973) {
                let key = format!("{}{}", n / 300, "\0".repeat(n % 300));
                put_key::<_, S>(&mut block, &key).unwrap();
                frame::put(&mut block, b"value");
                let next = model.len() as u32;
                expected.push(*model.entry(key).or_insert(next));
            }
            let (mut inserted, mut found) = (Vec::new(), Vec::new());
            table.insert_records(&block, &mut inserted);
            assert_eq!(inserted, expected);

            put_key::<_, S>(&mut block, &String::from("missing")).unwrap();
            frame::put(&mut block, b"");
            expected.push(ABSENT);
            table.find_records(&block, &mut found);
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn keys_of_every_length_get_the_numbers_that_a_hash_map_gives() {
        agrees_with_a_hash_map::<Leaf>();
        agrees_with_a_hash_map::<Opaque>();
    }
}
