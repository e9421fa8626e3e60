//! Summarizes one thread's records by key before they are shuffled.

use std::hash::Hash;
use std::mem::needs_drop;

use flume_core::agg::Aggregator;
use flume_core::choices::Choice;
use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
use flume_core::stage::{Blame, Collector, Worker};
use flume_core::types::{Own, Witness};

use super::growth::Growth;
use super::payoff::{Payoff, Verdict};
use super::table::Table;
use super::word_table::KeyShape;
use crate::keyed::Router;
use crate::lanes::{Outlet, or_fail};

const BATCH_ROWS: usize = 256;
/// Nobody knows exactly how much heap a batch holds, so it is short if it may hold any.
const BATCH_ROWS_WITH_HEAP: usize = 32;

/// Adds values `V` to an accumulator `A` for each key, and shuffles the accumulators.
pub struct Combiner<K, KS, V, A, AS> {
    table: Table<K, KS, A>,
    /// The values of the batch, whose keys the table has.
    values: Vec<V>,
    /// How many values make a batch.
    batch_rows: usize,
    memory: usize,
    growth: Growth,
    payoff: Payoff,
    /// Whether the types are yet to show that they survive serde.
    untried: bool,
    was_dense: bool,
    router: Router,
    _accumulator: Wire<A, AS>,
}

impl<K: Decode<KS> + GroupKey, KS: KeyShape, V, A: Decode<AS>, AS> Combiner<K, KS, V, A, AS> {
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
            table: Table::new(w, key),
            values: Vec::new(),
            batch_rows: 1,
            memory: Outlet::share(w) / 2,
            growth: Growth::default(),
            payoff: Payoff::default(),
            untried: !(K::PLAIN && A::PLAIN),
            was_dense: false,
            router: Router::new::<K, KS, A, AS>(w, Outlet { index, operator, aligned }),
            _accumulator: accumulator,
        }
    }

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
        if or_fail(w, self.router.operator, self.table.push_key(key)).is_some() {
            self.values.push(value);
            if self.values.len() >= self.batch_rows || self.table.has_long_keys() {
                self.flush(w, aggregator);
            }
        }
    }

    /// No key of a partition comes again, so the table need only ever hold one partition's.
    #[cold]
    fn end_partition<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, aggregator: &G) {
        self.flush(w, aggregator);
        self.start_afresh(w);
        self.router.change_home(w);
    }

    /// Uses up the values that are waiting. It must come before [`Collector::finish`].
    #[inline(never)]
    pub fn flush<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, aggregator: &G) {
        let (blame, rows) = (Blame(self.router.operator), self.values.len());
        if w.context().options.chooses(Choice::GiveUpCombining, self.payoff.skips(rows)) {
            let alone = self.values.drain(..).map(|value| {
                let mut accumulator = aggregator.create();
                aggregator.add(&mut accumulator, value);
                accumulator
            });
            self.table.ship_batch(w, &mut self.router, alone);
        } else if rows > 0 {
            self.combine_batch(aggregator);
            self.review(w, rows);
        }
        self.batch_rows = self.next_batch_rows();
        blame.clear();
    }

    /// Batches start short and grow, which gives time to see how large the values are.
    fn next_batch_rows(&self) -> usize {
        let most = match needs_drop::<V>() || needs_drop::<A>() {
            true => BATCH_ROWS_WITH_HEAP,
            false => BATCH_ROWS,
        };
        let value_size = size_of::<V>() + self.growth.heap_of_a_value();
        (self.memory / 4 / value_size.max(1)).clamp(1, most).min(self.batch_rows + 1)
    }

    fn combine_batch<G: Aggregator<V, Accumulator = A>>(&mut self, aggregator: &G) {
        let sample = if needs_drop::<A>() { self.growth.pick(self.values.len()) } else { None };
        let add = |accumulator: &mut A, (row, value)| {
            let before = (sample == Some(row)).then(|| encoded_size(accumulator));
            aggregator.add(accumulator, value);
            if let Some(before) = before {
                self.growth.observe(before, encoded_size(accumulator));
            }
        };
        self.table.add_batch(self.values.drain(..).enumerate(), || aggregator.create(), add);
    }

    fn review(&mut self, w: &Worker<'_>, rows: usize) {
        let (operator, keys) = (self.router.operator, self.table.len());
        if self.table.is_dense() && !std::mem::replace(&mut self.was_dense, true) {
            w.decide(operator, "indexed accumulators by key: keys are dense numbers");
        }
        let heap = if needs_drop::<A>() { self.growth.heap(keys) } else { 0 };
        let full = self.table.memory(self.batch_rows + 1) + heap > self.memory;
        if std::mem::take(&mut self.untried)
            || self.payoff.review(w, operator, rows, keys, full) != Verdict::Keep
        {
            self.start_afresh(w);
        }
    }

    fn start_afresh(&mut self, w: &Worker<'_>) {
        self.table.ship(w, &mut self.router);
        self.table.reset();
        self.payoff.restart();
        self.growth.reset();
    }
}

impl<K, KS, V, A, AS> Collector for Combiner<K, KS, V, A, AS>
where
    K: Decode<KS> + GroupKey,
    KS: KeyShape,
    A: Decode<AS>,
{
    fn finish(&mut self, w: &Worker<'_>) {
        if !w.stopped() {
            assert!(self.values.is_empty(), "a combiner is flushed before it finishes");
            self.table.ship(w, &mut self.router);
            self.router.finish(w);
        }
    }
}

/// An accumulator that does not encode is reported when it is shipped.
#[inline(never)]
fn encoded_size<A: Encode<AS>, AS>(accumulator: &A) -> usize {
    let mut bytes = Vec::new();
    _ = accumulator.encode(&mut bytes);
    bytes.len()
}
