//! Drops the rows of a join that cannot match, before they are shuffled.

use std::sync::{Arc, OnceLock};

use super::by_partition::{on_all_threads, partitions_of};
use super::key::{KeyKind, spread};
use super::records::retain_records;
use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::dataset::Dataset;
use flume_core::stage::Worker;
use flume_core::storage::Reservation;

/// A filter of more would not stay in the cache.
const MAX_KEYS: u64 = 4 << 20;
const KEYS_PER_WORD: usize = 4;
/// A filter is judged after each run of this many rows.
const TRIAL_ROWS: u64 = 1 << 16;
/// How many rows pass unchecked after a trial in which it did not pay.
const REST_ROWS: u64 = 16 * TRIAL_ROWS;

/// A Bloom filter of a dataset's keys, which touches one word for each.
pub(crate) struct BloomFilter {
    words: Vec<u64>,
    partitions: usize,
    /// How many of the words each partition has.
    each: usize,
    _charge: Reservation,
}

impl BloomFilter {
    /// `None` if the budget has no room for it.
    fn of(w: &Worker<'_>, dataset: &Dataset, kind: KeyKind) -> Result<Option<Self>> {
        let partitions = partitions_of(w, dataset);
        let each =
            (dataset.frames() as usize / 2 / KEYS_PER_WORD / partitions.len()).next_power_of_two();
        let count = each * partitions.len();
        let Some(charge) = w.context().storage.reserve(count * size_of::<u64>()) else {
            return Ok(None);
        };
        let mut words = vec![0; count];
        on_all_threads(
            w,
            dataset,
            partitions.iter().zip(words.chunks_mut(each)),
            |(blocks, words)| {
                let mut scratch = Vec::new();
                for block in blocks {
                    let (block, mut at) = (block.read(&mut scratch)?, 0);
                    while at < block.len() {
                        let (word, bits) = place(kind.digest(block, at).hash, each);
                        words[word] |= bits;
                        at = frame::after_pair(block, at);
                    }
                }
                Ok(())
            },
        )?;
        Ok(Some(Self { words, partitions: partitions.len(), each, _charge: charge }))
    }

    #[inline(always)]
    fn may_hold(&self, hash: u64) -> bool {
        let (word, bits) = place(hash, self.each);
        self.words[spread(hash, self.partitions) * self.each + word] & bits == bits
    }
}

/// One of a partition's `words`, and four bits in it. The highest bits of the hash chose the partition.
#[inline(always)]
fn place(hash: u64, words: usize) -> (usize, u64) {
    let bit = |shift: u32| 1 << (hash >> shift & 63);
    (hash as usize & (words - 1), bit(26) | bit(32) | bit(38) | bit(44))
}

/// Decides, batch by batch, whether the other side's filter is there and worth asking.
pub(super) struct FilterTrial {
    peer: usize,
    filter: Option<Arc<BloomFilter>>,
    rows: u64,
    trial_start: u64,
    dropped: u64,
}

impl FilterTrial {
    pub(super) fn new(peer: usize) -> Self {
        Self { peer, filter: None, rows: 0, trial_start: 0, dropped: 0 }
    }

    /// Removes from `count` keyed `records` some that cannot match, and gives how many are left.
    pub(super) fn apply(
        &mut self,
        w: &Worker<'_>,
        operator: u32,
        kind: KeyKind,
        records: &mut Vec<u8>,
        count: usize,
    ) -> usize {
        let left = self.filter(w, kind).map_or(count, |filter| {
            retain_records(records, |records, at| filter.may_hold(kind.digest(records, at).hash))
        });
        if self.count(count as u64, (count - left) as u64) {
            w.decide(operator, "dropped rows with no match before their shuffle");
        }
        left
    }

    /// The other side may be finished at any time. Its filter is built once this side has shown
    /// that it is not far smaller.
    fn filter(&mut self, w: &Worker<'_>, kind: KeyKind) -> Option<&BloomFilter> {
        let options = &w.context().options;
        if self.filter.is_none() {
            let peer = w.peer(self.peer).filter(|peer| peer.is_sealed())?;
            let is_small = peer.frames() / 2 <= MAX_KEYS.min(self.rows * 8 * peer.threads() as u64);
            if !options.chooses(Choice::KeyFilter, is_small) {
                return None;
            }
            // Rows pass if a block cannot be read, and the join will report it.
            let build = || BloomFilter::of(w, peer, kind).ok().flatten().map(Arc::new);
            self.filter.clone_from(
                peer.attached::<OnceLock<Option<Arc<BloomFilter>>>>().get_or_init(build),
            );
            self.trial_start = self.rows;
        }
        self.filter
            .as_deref()
            .filter(|_| options.chooses(Choice::KeyFilter, self.rows >= self.trial_start))
    }

    /// Counts a batch. True the first time that a trial drops any rows.
    fn count(&mut self, rows: u64, dropped: u64) -> bool {
        let news = self.dropped == 0 && dropped > 0;
        self.rows += rows;
        self.dropped += dropped;
        if self.rows >= self.trial_start + TRIAL_ROWS {
            let paid = std::mem::take(&mut self.dropped) >= TRIAL_ROWS / 8;
            self.trial_start = self.rows + if paid { 0 } else { REST_ROWS };
        }
        news
    }
}
