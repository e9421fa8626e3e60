//! Summarizes one thread's records by key before they are shuffled.

use std::hash::Hash;
use std::mem::needs_drop;

use super::codes::KnownCodes;
use super::dense::DenseRange;
use super::growth::Growth;
use super::numbered::NumberedBatch;
use super::numbering::Numbering;
use super::payoff::{Payoff, TableAction};
use crate::keyed::{KeyKind, KeyNamer, Router, put_key};
use crate::lanes::{Outlet, or_fail};
use flume_core::Result;
use flume_core::agg::Aggregator;
use flume_core::choices::Choice;
use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
use flume_core::hints::{Prefetcher, reserve_for_random_use};
use flume_core::stage::{Blame, BlameRecord, Collector, Worker};
use flume_core::storage::Reservation;
use flume_core::types::{Own, Witness};

const BATCH_KEY_BYTES: usize = 16 << 10;
const BATCH_ROWS: usize = 256;
/// Nobody knows exactly how much heap a batch holds, so it is short if it may hold any.
const BATCH_ROWS_WITH_HEAP: usize = 32;
/// Each loan doubles the table's memory. After two, all tables together hold 3/4 of the pool.
const MOST_LOANS: usize = 2;

/// Adds values `V` to an accumulator `A` for each key, and shuffles the accumulators.
pub struct Combiner<K, KS, V, A, AS> {
    /// The keys of the batch, as frames.
    keys: Vec<u8>,
    values: Vec<V>,
    /// How many values make a batch.
    batch_rows: usize,
    /// The batch before it.
    numbered: NumberedBatch<V>,
    /// An accumulator of that batch whose growth is being measured, and its size before.
    sample: Option<(u32, usize)>,
    /// How many more rows go straight to the shuffle.
    paused_rows: usize,
    numbering: Numbering,
    codes: KnownCodes,
    accumulators: Vec<A>,
    memory: usize,
    /// The part of `memory` that comes from the common pool.
    loans: Vec<Reservation>,
    growth: Growth,
    payoff: Payoff,
    /// Whether the types are yet to show that they survive serde.
    untried: bool,
    router: Router,
    _types: (Wire<K, KS>, Wire<A, AS>),
}

impl<K: Decode<KS> + GroupKey, KS, V, A: Decode<AS>, AS> Combiner<K, KS, V, A, AS> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        index: usize,
        operator: u32,
        aligned: bool,
        key: Wire<K, KS>,
        _value: Witness<V>,
        accumulator: Wire<A, AS>,
    ) -> Self {
        Self {
            keys: Vec::new(),
            values: Vec::new(),
            batch_rows: 1,
            numbered: NumberedBatch::new(KeyNamer::of::<K, KS>()),
            sample: None,
            paused_rows: pause(w, 0),
            numbering: Numbering::new(KeyKind::of::<K, KS>()),
            codes: KnownCodes::default(),
            accumulators: Vec::new(),
            memory: Outlet::share(w) / 2,
            loans: Vec::new(),
            growth: Growth::default(),
            payoff: Payoff::default(),
            untried: !(K::PLAIN && A::PLAIN),
            router: Router::new::<K, KS, A, AS>(w, Outlet { index, operator, aligned }),
            _types: (key, accumulator),
        }
    }
}

impl<K, KS, V, A: Encode<AS>, AS> Combiner<K, KS, V, A, AS> {
    /// Adds a value under a key, which may borrow.
    #[inline(always)]
    pub fn add<X, XS, G>(
        &mut self,
        w: &Worker<'_>,
        key: &X,
        _: Witness<XS>,
        value: V,
        aggregator: &G,
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
        G: Aggregator<V, Accumulator = A>,
    {
        if self.router.has_left_home(w) {
            self.end_partition(w, aggregator);
        }
        if self.paused_rows > 0 {
            // It is slow either way, and this keeps it out of the usual loop.
            std::hint::cold_path();
            self.paused_rows -= 1;
            let outcome = put_key(&mut self.router.batch, key);
            return self.ship_value(w, outcome, value, aggregator);
        }
        if or_fail(w, self.router.operator, put_key(&mut self.keys, key)).is_some() {
            self.values.push(value);
            // The allocator is quick only while frees and allocations take turns. So a value that may
            // free some heap is added as one of the next batch comes, and not with the rest of its own.
            if needs_drop::<V>() {
                self.numbered.add_one(aggregator, &mut self.accumulators);
            }
            if self.values.len() >= self.batch_rows || self.keys.len() >= BATCH_KEY_BYTES {
                self.end_batch(w, aggregator, !needs_drop::<V>());
            }
        }
    }

    /// Asks the source to code the keys of its block. It gives what the codes are of, and how many there are.
    #[inline]
    pub fn use_codes(&mut self, w: &Worker<'_>, code_block: impl FnOnce() -> Option<(u64, usize)>) {
        // An accumulator that may grow has to go through batches, which watch its size.
        if !needs_drop::<A>()
            && let Some((book, count)) = code_block()
            && self.codes.open(book, count)
        {
            w.decide(self.router.operator, "found accumulators by their keys' dictionary codes");
        }
    }

    /// The place of the accumulator of the key that has `code`, if it is known.
    #[inline(always)]
    #[must_use]
    pub fn place_of(&self, code: u32) -> Option<u32> {
        self.codes.place_of(code)
    }

    /// As [`Self::add`], for a row with a code. If its place is known, the key may be a placeholder.
    #[inline(always)]
    pub fn add_coded<X, XS, G>(
        &mut self,
        w: &Worker<'_>,
        key: &X,
        shape: Witness<XS>,
        value: V,
        aggregator: &G,
        (code, place): (u32, Option<u32>),
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
        G: Aggregator<V, Accumulator = A>,
    {
        if let Some(place) = place {
            return aggregator.add(&mut self.accumulators[place as usize], value);
        }
        if self.paused_rows == 0 {
            self.codes.wait_for(self.values.len(), code);
        }
        self.add(w, key, shape, value, aggregator);
    }

    /// No key of a partition comes again, so the table need only ever hold one partition's.
    #[cold]
    fn end_partition<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, aggregator: &G) {
        self.flush(w, aggregator);
        self.start_afresh(w, None);
        self.router.change_home(w);
    }

    /// Uses up the values that are waiting. It must come before [`Collector::finish`].
    pub fn flush<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, aggregator: &G) {
        self.end_batch(w, aggregator, true);
    }

    #[inline(never)]
    fn end_batch<G: Aggregator<V, Accumulator = A>>(
        &mut self,
        w: &Worker<'_>,
        aggregator: &G,
        adds_now: bool,
    ) {
        let blame = Blame(self.router.operator);
        // The reader has moved on from the records of these values.
        let no_record = BlameRecord(|| None);
        self.settle(w, aggregator);
        self.number(aggregator);
        if adds_now {
            self.settle(w, aggregator);
        }
        self.batch_rows = self.next_batch_rows(w);
        no_record.clear();
        blame.clear();
    }

    /// Batches start short and grow, which gives time to see how large the values are.
    fn next_batch_rows(&self, w: &Worker<'_>) -> usize {
        // A range serves only the batches after the one that found it.
        if w.context().options.forced(Choice::DenseKeys) == Some(true) {
            return 2;
        }
        let most = if needs_drop::<V>() { BATCH_ROWS_WITH_HEAP } else { BATCH_ROWS };
        let new_accumulator = self.growth.initial.unwrap_or_default();
        let value_size = size_of::<V>() + self.growth.heap_of_a_value() + new_accumulator;
        (self.memory / 8 / value_size.max(1)).clamp(1, most).min(self.batch_rows + 1)
    }

    fn number<G: Aggregator<V, Accumulator = A>>(&mut self, aggregator: &G) {
        if self.values.is_empty() {
            return;
        }
        self.numbered.refill(&mut self.keys, &mut self.values);
        let NumberedBatch { keys, ids, .. } = &mut self.numbered;
        let old = self.numbering.places().saturating_sub(BATCH_ROWS) as u32;
        self.numbering.number(keys, ids, Prefetcher::of(&self.accumulators));
        self.payoff.count_returns(ids.iter().map(|&id| u32::from(id < old)).sum::<u32>() as usize);
        self.codes.learn(ids);
        reserve_for_random_use(&mut self.accumulators, self.numbering.places());
        while self.accumulators.len() < self.numbering.places() {
            self.accumulators.push(aggregator.create());
        }
        let sampled =
            needs_drop::<A>().then(|| self.growth.pick(ids.len())).flatten().map(|row| ids[row]);
        self.sample = sampled.map(|id| (id, self.encoded_size(id)));
        self.numbered.prefetch(&self.accumulators);
    }

    /// Adds what is left of the numbered batch, after which the table may be emptied.
    #[inline(never)]
    fn settle<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, aggregator: &G) {
        let rows = self.numbered.ids.len();
        if rows == 0 {
            return;
        }
        self.numbered.add_rest(aggregator, &mut self.accumulators);
        if let Some((sampled, before)) = self.sample.take() {
            let after = self.encoded_size(sampled);
            self.growth.initial.get_or_insert(before);
            self.growth.observe(
                before,
                after,
                self.numbered.ids.iter().filter(|id| **id == sampled).count(),
            );
        }
        self.numbered.ids.clear();
        let values = |held| Some(aggregator.footprint(held)?.values);
        let count = || self.accumulators.iter().map(values).sum();
        self.payoff.count_values(self.numbering.hashed_keys(), count);
        self.review(w, rows);
    }

    /// An accumulator that does not encode is reported when it is shipped.
    fn encoded_size(&mut self, id: u32) -> usize {
        let start = self.keys.len();
        _ = self.accumulators[id as usize].encode(&mut self.keys);
        self.keys.drain(start..).len()
    }

    fn review(&mut self, w: &Worker<'_>, rows: usize) {
        let keys = self.numbering.hashed_keys();
        let heap = if needs_drop::<A>() { self.growth.heap(keys) } else { 0 };
        let needed = self.numbering.memory(self.batch_rows, size_of::<A>()) + heap;
        if needed > self.memory && self.payoff.is_promising() {
            self.borrow(w);
        }
        let full = needed > self.memory;
        let verdict = if std::mem::take(&mut self.untried) {
            TableAction::Empty
        } else {
            self.payoff.review(w, self.router.operator, rows, keys, full)
        };
        if verdict == TableAction::Pause {
            self.paused_rows = pause(w, self.payoff.take_pause());
        }
        // A range has an accumulator in every place, used or not, so those must hold no heap.
        let range = match w.context().options.forced(Choice::DenseKeys) {
            Some(true) => self.numbering.find_any_range(),
            None if verdict == TableAction::Keep && !needs_drop::<A>() => {
                self.numbering.find_range(self.memory / 2, size_of::<A>())
            }
            _ => None,
        };
        if range.is_some() {
            w.decide(self.router.operator, "indexed accumulators by key: keys are dense numbers");
        }
        if verdict != TableAction::Keep || range.is_some() {
            self.start_afresh(w, range);
        }
    }

    /// A table that holds every key saves the pool more than it takes, since each key is shuffled once.
    #[cold]
    fn borrow(&mut self, w: &Worker<'_>) {
        // The heap of accumulators is only an estimate, which a larger table would magnify.
        if !needs_drop::<A>()
            && self.loans.len() < MOST_LOANS
            && let Some(loan) = w.context().storage.reserve(self.memory)
        {
            self.loans.push(loan);
            self.memory *= 2;
        }
    }

    fn start_afresh(&mut self, w: &Worker<'_>, range: Option<DenseRange>) {
        self.ship_table(w);
        self.numbering.reset(range);
        self.codes.forget();
        self.payoff.restart();
        self.growth.reset();
    }

    /// Ships a value as an accumulator of its own, under the key that has just been `put` in the router's batch.
    #[inline(never)]
    fn ship_value<G: Aggregator<V, Accumulator = A>>(
        &mut self,
        w: &Worker<'_>,
        put: Result<()>,
        value: V,
        aggregator: &G,
    ) {
        let mut accumulator = aggregator.create();
        aggregator.add(&mut accumulator, value);
        let outcome = put.and_then(|()| accumulator.put_frame(&mut self.router.batch));
        self.router.appended(w, outcome);
    }

    fn ship_table(&mut self, w: &Worker<'_>) {
        let mut at = 0;
        for (place, accumulator) in self.accumulators.drain(..).enumerate() {
            if self.numbering.put_key(place, &mut at, &mut self.router.batch) {
                let outcome = accumulator.put_frame(&mut self.router.batch);
                self.router.appended(w, outcome);
            }
        }
        self.router.route(w);
    }
}

impl<K, KS, V, A: Encode<AS>, AS> Collector for Combiner<K, KS, V, A, AS> {
    fn finish(&mut self, w: &Worker<'_>) {
        if !w.stopped() {
            assert!(self.values.is_empty(), "a combiner is flushed before it finishes");
            self.ship_table(w);
            self.router.finish(w);
        }
    }
}

/// How many rows are to skip the table, if `wanted` would.
fn pause(w: &Worker<'_>, wanted: usize) -> usize {
    match w.context().options.forced(Choice::GiveUpCombining) {
        Some(true) => usize::MAX,
        Some(false) => 0,
        None => wanted,
    }
}
