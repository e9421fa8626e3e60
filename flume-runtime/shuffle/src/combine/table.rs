//! A combiner's accumulators, and the keys of the rows that wait to be added to them.

use std::hash::Hash;

use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
use flume_core::hints::{AHEAD, Beside, reserve_for_random_use};
use flume_core::stage::Worker;

use super::word_table::{KeyShape, Word, WordTable};
use crate::keyed::{KeyKind, KeyTable, Router, put_key};

const BATCH_KEY_BYTES: usize = 16 << 10;

/// The key's type decides which half is used.
pub(super) struct Table<K, KS, A> {
    words: WordTable<A>,
    batch_words: Vec<u64>,

    keys: KeyTable,
    /// In the order of the keys' numbers.
    accumulators: Vec<A>,
    batch_frames: Vec<u8>,
    ids: Vec<u32>,
    _key: Wire<K, KS>,
}

impl<K: Decode<KS> + GroupKey, KS: KeyShape, A> Table<K, KS, A> {
    const HAS_WORDS: bool = KS::IS_FLAT && size_of::<K>() <= size_of::<u64>();

    pub(super) fn new(w: &Worker<'_>, key: Wire<K, KS>) -> Self {
        Self {
            words: WordTable::new(w.context().options.forced(Choice::DenseKeys)),
            batch_words: Vec::new(),
            keys: KeyTable::new(KeyKind::of::<K, KS>()),
            accumulators: Vec::new(),
            batch_frames: Vec::new(),
            ids: Vec::new(),
            _key: key,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.words.len() + self.keys.len()
    }

    pub(super) fn is_dense(&self) -> bool {
        self.words.is_dense()
    }

    /// The memory that it would need after `more` new keys, apart from the accumulators' heap.
    pub(super) fn memory(&self, more: usize) -> usize {
        match Self::HAS_WORDS {
            true => self.words.memory(more),
            false => self.keys.memory(more, size_of::<A>()),
        }
    }

    /// Adds a row's key to the batch.
    #[inline(always)]
    pub(super) fn push_key<X: Encode<XS> + Hash, XS>(&mut self, key: &X) -> Result<()> {
        if !Self::HAS_WORDS {
            return put_key(&mut self.batch_frames, key);
        }
        let mut word = Word::default();
        key.encode(&mut word)?;
        self.words.prefetch(word.bits);
        self.batch_words.push(word.bits);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn has_long_keys(&self) -> bool {
        !Self::HAS_WORDS && self.batch_frames.len() >= BATCH_KEY_BYTES
    }

    /// Ends the batch by adding each of `values` to the accumulator of its key.
    #[inline(always)]
    pub(super) fn add_batch<V>(
        &mut self,
        values: impl Iterator<Item = V>,
        create: impl Fn() -> A,
        mut add: impl FnMut(&mut A, V),
    ) {
        if Self::HAS_WORDS {
            self.words.reserve(self.batch_words.len());
            for (&key, value) in self.batch_words.iter().zip(values) {
                add(self.words.get(key, &create), value);
            }
            return self.batch_words.clear();
        }
        self.ids.clear();
        self.keys.insert_keys(&self.batch_frames, &mut self.ids, Beside::of(&self.accumulators));
        self.batch_frames.clear();
        reserve_for_random_use(&mut self.accumulators, self.keys.len());
        self.accumulators.resize_with(self.keys.len(), create);

        let accumulators = &mut self.accumulators[..];
        let (beside, mut later) = (Beside::of(accumulators), self.ids.iter().skip(AHEAD));
        for (&id, value) in self.ids.iter().zip(values) {
            if let Some(&later) = later.next() {
                beside.prefetch(later as usize);
            }
            add(&mut accumulators[id as usize], value);
        }
    }

    /// Ends the batch by shipping each of its keys with one of `accumulators`.
    pub(super) fn ship_batch<AS>(
        &mut self,
        w: &Worker<'_>,
        router: &mut Router,
        accumulators: impl Iterator<Item = A>,
    ) where
        A: Encode<AS>,
    {
        if Self::HAS_WORDS {
            Self::ship_words(w, router, self.batch_words.drain(..).zip(accumulators));
        } else {
            ship_frames(w, router, &self.batch_frames, accumulators);
            self.batch_frames.clear();
        }
    }

    /// Ships and forgets every accumulator.
    pub(super) fn ship<AS>(&mut self, w: &Worker<'_>, router: &mut Router)
    where
        A: Encode<AS>,
    {
        if Self::HAS_WORDS {
            Self::ship_words(w, router, self.words.drain());
        } else {
            ship_frames(w, router, self.keys.keys(), self.accumulators.drain(..));
        }
        router.route(w);
    }

    /// Readies a table that has been shipped for more keys.
    pub(super) fn reset(&mut self) {
        self.keys.reset(self.keys.len());
    }

    fn ship_words<AS>(w: &Worker<'_>, router: &mut Router, entries: impl Iterator<Item = (u64, A)>)
    where
        A: Encode<AS>,
    {
        for (word, accumulator) in entries {
            let batch = &mut router.batch;
            let outcome = K::from_bytes(&word.to_le_bytes()).and_then(|key| key.put_frame(batch));
            let outcome = outcome.and_then(|()| accumulator.put_frame(batch));
            router.appended(w, outcome);
        }
    }
}

fn ship_frames<A: Encode<AS>, AS>(
    w: &Worker<'_>,
    router: &mut Router,
    keys: &[u8],
    accumulators: impl Iterator<Item = A>,
) {
    let mut at = 0;
    for accumulator in accumulators {
        frame::copy_next(keys, &mut at, &mut router.batch);
        let outcome = accumulator.put_frame(&mut router.batch);
        router.appended(w, outcome);
    }
}
