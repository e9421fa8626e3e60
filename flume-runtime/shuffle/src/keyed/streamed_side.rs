//! Decides when the large side of a join is streamed to the join instead of stored.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use flume_core::choices::Choice;
use flume_core::stage::Worker;

use super::index::Index;
use crate::lanes::Outlet;
use crate::stream::{StreamSender, progress};

/// One thread indexes the small side while the others wait, so it must be quick.
const MAX_SMALL_ROWS: u64 = 4 << 20;
/// How many times larger than the other a side must be expected to be.
const RATIO: u64 = 2;
/// A side that costs less than this to hold is not worth another thread.
const MIN_LARGE_COST: u64 = 4 << 20;
/// Long enough to work on that changing threads costs little, and short enough for the cache.
const TURN_BYTES: usize = 256 << 10;

/// Set on a dataset once any thread streams its records, so that the others do so at once.
#[derive(Default)]
struct IsStreamed(AtomicBool);

pub(super) struct StreamedSide {
    sender: Rc<StreamSender>,
    outlet: Outlet,
    /// What an index of the records that this thread has stored would cost.
    stored_cost: u64,
    is_open: bool,
    held: Vec<u8>,
}

impl StreamedSide {
    /// `None` unless the runner can run the reader of `outlet` beside this worker.
    pub(super) fn new(w: &Worker<'_>, outlet: Outlet) -> Option<Self> {
        let sender = StreamSender::of(w, outlet.index)?;
        Some(Self { sender, outlet, stored_cost: 0, is_open: false, held: Vec::new() })
    }

    /// Whether it has taken the `count` keyed `records`, which otherwise must be stored.
    pub(super) fn takes(&mut self, w: &Worker<'_>, records: &[u8], count: usize) -> bool {
        if !self.is_open {
            self.stored_cost += Index::cost(records.len() as u64, 2 * count as u64);
            self.is_open =
                self.sender.other_side.is_sealed() && self.pays(w) && self.sender.offer(w);
            if !self.is_open {
                return false;
            }
            w.output(self.outlet.index).attached::<IsStreamed>().0.store(true, Ordering::Relaxed);
        }
        self.held.extend_from_slice(records);
        if self.held.len() >= TURN_BYTES.min(Outlet::share(w) / 4) {
            self.flush(w);
        }
        true
    }

    /// A join that takes no more has failed or has all the rows that it needs, so none are lost.
    pub(super) fn flush(&mut self, w: &Worker<'_>) {
        if !self.held.is_empty() {
            self.sender.hand_over(w, &mut self.held);
        }
    }

    /// The size of this side is known only at its end, so it is estimated from the rows so far.
    fn pays(&self, w: &Worker<'_>) -> bool {
        let (small, storage) = (&self.sender.other_side, &w.context().storage);
        let least = (RATIO * Index::cost(small.bytes(), small.frames()))
            .max(MIN_LARGE_COST.min(storage.share() as u64));
        let so_far = (self.stored_cost * storage.threads() as u64) as f64;
        let is_large = progress(w).is_some_and(|share| so_far / share >= least as f64);
        let seems_to_pay = (is_large && small.frames() / 2 <= MAX_SMALL_ROWS)
            || w.output(self.outlet.index).attached::<IsStreamed>().0.load(Ordering::Relaxed);
        w.context().options.chooses(Choice::BroadcastJoin, seems_to_pay)
    }
}
