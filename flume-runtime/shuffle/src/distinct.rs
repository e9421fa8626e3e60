//! `distinct_by_key`: keeps the first record of each key, on both sides of the shuffle.
//!
//! Only keys are held. A record goes on, as bytes, the moment that its key turns out to be new.

use std::hash::Hash;

use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Encode, GroupKey, Lend, Wire};
use flume_core::hints::Prefetcher;
use flume_core::stage::{Collector, Reader, Worker};
use flume_core::types::shape::Leaf;
use flume_core::types::{Own, Witness};

use crate::combine::{Payoff, TableAction};
use crate::keyed::{
    ABSENT, KeyKind, KeyNamer, KeyTable, Router, Subpartition, Subpartitions, retain_records,
};
use crate::lanes::{Outlet, attempt, or_fail};
use crate::tasks;

struct SeenKeys {
    table: KeyTable,
    ids: Vec<u32>,
}

impl SeenKeys {
    fn new(kind: KeyKind) -> Self {
        Self { table: KeyTable::new(kind), ids: Vec::new() }
    }

    /// Leaves the first record of each key that is new, and gives their number.
    fn keep_new(&mut self, records: &mut Vec<u8>) -> usize {
        let mut next_new = self.table.len() as u32;
        self.ids.clear();
        self.table.insert_records(records, &mut self.ids, Prefetcher::of::<u8>(&[]));
        let mut ids = self.ids.iter();
        retain_records(records, |_, _| {
            let is_new = ids.next() == Some(&next_new);
            next_new += u32::from(is_new);
            is_new
        })
    }

    /// Removes the records of the keys that it has, and learns no more.
    fn drop_seen(&mut self, records: &mut Vec<u8>) {
        self.ids.clear();
        self.table.find_records(records, &mut self.ids, Prefetcher::of::<u8>(&[]));
        let mut ids = self.ids.iter();
        retain_records(records, |_, _| ids.next() == Some(&ABSENT));
    }
}

/// Shuffles one thread's records by key, without the repeats that it has room to notice.
pub struct DropRepeats<K, KS> {
    router: Router,
    seen: SeenKeys,
    payoff: Payoff,
    _key: Wire<K, KS>,
}

impl<K: Decode<KS> + GroupKey, KS> DropRepeats<K, KS> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(w: &Worker<'_>, index: usize, operator: u32, key: Wire<K, KS>) -> Self {
        let router = Router::new::<K, KS, (), Leaf>(w, Outlet { index, operator, aligned: false });
        let seen = SeenKeys::new(KeyKind::of::<K, KS>());
        Self { router, seen, payoff: Payoff::default(), _key: key }
    }
}

impl<K, KS> DropRepeats<K, KS> {
    /// Adds a record under a key. Both may borrow. `read_back` decodes a record, to try it.
    #[inline]
    pub fn add<X, XS, Y: Encode<YS>, YS>(
        &mut self,
        w: &Worker<'_>,
        (key, _): (&X, Witness<XS>),
        (record, _): (&Y, Witness<YS>),
        read_back: impl Fn(&[u8]) -> Result<()>,
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
    {
        if self.router.append(w, key, record, read_back) {
            self.send_batch(w);
        }
    }

    fn send_batch(&mut self, w: &Worker<'_>) {
        let (rows, options) = (self.router.count, &w.context().options);
        if !w.stopped() && !options.chooses(Choice::GiveUpCombining, self.payoff.skips(rows)) {
            self.router.count = self.seen.keep_new(&mut self.router.batch);
            let table = &mut self.seen.table;
            let is_full = table.memory(rows, 0) > Outlet::share(w) / 2;
            if self.payoff.review(w, self.router.operator, rows, table.len(), is_full)
                != TableAction::Keep
            {
                table.reset(table.len());
            }
        }
        self.router.route(w);
    }
}

impl<K, KS> Collector for DropRepeats<K, KS> {
    fn finish(&mut self, w: &Worker<'_>) {
        self.send_batch(w);
        self.router.finish(w);
    }
}

/// Reads the stage's input as one record for each key.
pub struct FirstOfKeys {
    operator: u32,
    subpartitions: Subpartitions,
    /// What is yet to be read of the subpartition that `seen` has keys of.
    subpartition: Option<Subpartition>,
    seen: SeenKeys,
    namer: KeyNamer,
    block: Vec<u8>,
    at: usize,
}

impl FirstOfKeys {
    /// A reader for one thread.
    #[must_use]
    pub fn new<K: Decode<KS> + GroupKey, KS>(
        w: &Worker<'_>,
        operator: u32,
        _: Wire<K, KS>,
    ) -> Self {
        let kind = KeyKind::of::<K, KS>();
        let (subpartitions, seen) = (Subpartitions::new(w, operator, kind), SeenKeys::new(kind));
        let namer = KeyNamer::of::<K, KS>();
        Self { operator, subpartitions, subpartition: None, seen, namer, block: Vec::new(), at: 0 }
    }

    /// The block's next record, which may borrow from it.
    #[inline]
    pub fn next<'r, T: Lend<'r, S>, S>(&'r mut self, w: &Worker<'_>, _: Wire<T, S>) -> Option<T> {
        if self.at == self.block.len() {
            return None;
        }
        self.at = frame::bounds(&self.block, self.at).1;
        or_fail(w, self.operator, T::lent_from(frame::next(&self.block, &mut self.at)))
    }

    fn try_fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        self.at = 0;
        while let Some(mut subpartition) = self.next_subpartition(w) {
            let Some(last) = subpartition.sides[0].last() else { continue };
            let (table, limit) = (&self.seen.table, subpartition.memory_limit(w));
            // An empty table takes any one block, so that every subpartition makes progress.
            let is_full =
                limit == 0 || (table.len() > 0 && table.memory(last.frames() / 2, 0) > limit);
            if is_full && !subpartition.single_key {
                self.subpartitions.split_rest(w, subpartition, &mut |records| {
                    self.seen.drop_seen(records);
                    Ok(())
                })?;
                continue;
            }
            last.copy_to(&mut self.block)?;
            subpartition.sides[0].pop();
            self.subpartition = Some(subpartition);
            self.seen.keep_new(&mut self.block);
            return Ok(!w.stopped());
        }
        Ok(false)
    }

    fn next_subpartition(&mut self, w: &Worker<'_>) -> Option<Subpartition> {
        self.subpartition.take().or_else(|| {
            let subpartition = self.subpartitions.next(w)?;
            let records = tasks::frames(&subpartition.sides[0]) / 2;
            self.seen.table.reset(records.min(self.seen.table.len()));
            Some(subpartition)
        })
    }
}

impl Reader for FirstOfKeys {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.subpartition = None;
        self.subpartitions.next_task(w)
    }

    fn fill(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.operator, || self.try_fill(w)) == Some(true)
    }

    fn place(&self) -> Option<String> {
        self.namer.of_last_record(self.block.get(..self.at)?)
    }
}
