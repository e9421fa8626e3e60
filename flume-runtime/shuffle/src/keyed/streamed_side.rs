//! Decides when the large side of a join is streamed to the join instead of stored.

use std::sync::atomic::{AtomicBool, Ordering};

use flume_core::choices::Choice;
use flume_core::stage::{StreamSender, Worker};

use super::index::Index;

/// In an index of more, nearly every lookup would wait for memory.
const MAX_SMALL_ROWS: u64 = 4 << 20;
/// How many times larger than the other a side must be expected to be.
const RATIO: u64 = 2;
/// A side that costs less than this to hold is as quick to store.
const MIN_LARGE_COST: u64 = 4 << 20;

/// Set on a dataset once any thread streams its records, so that the others do so at once.
#[derive(Default)]
struct IsStreamed(AtomicBool);

pub(super) struct StreamedSide {
    output: usize,
    /// What an index of the records that this thread has stored would cost.
    stored_cost: u64,
    is_open: bool,
}

impl StreamedSide {
    pub(super) fn new(output: usize) -> Self {
        Self { output, stored_cost: 0, is_open: false }
    }

    /// Whether the join has used up the `count` keyed `records`, which otherwise must be stored.
    pub(super) fn takes(&mut self, w: &Worker<'_>, records: &mut Vec<u8>, count: usize) -> bool {
        let Some(sender) = w.sender(self.output) else { return false };
        if !self.is_open {
            self.stored_cost += Index::cost(records.len() as u64, 2 * count as u64);
            self.is_open = sender.other_side.is_sealed() && self.pays(w, sender) && sender.offer();
            if !self.is_open {
                return false;
            }
            w.output(self.output).attached::<IsStreamed>().0.store(true, Ordering::Relaxed);
        }
        sender.hand_over(records, progress(w, sender).unwrap_or(1.0));
        true
    }

    /// The size of this side is known only at its end, so it is estimated from the rows so far.
    fn pays(&self, w: &Worker<'_>, sender: &StreamSender<'_>) -> bool {
        let (small, storage) = (sender.other_side, &w.context().storage);
        let least = (RATIO * Index::cost(small.bytes(), small.frames()))
            .max(MIN_LARGE_COST.min(storage.share() as u64));
        let so_far = (self.stored_cost * storage.threads() as u64) as f64;
        let is_large = progress(w, sender).is_some_and(|share| so_far / share >= least as f64);
        let seems_to_pay = (is_large && small.frames() / 2 <= MAX_SMALL_ROWS)
            || w.output(self.output).attached::<IsStreamed>().0.load(Ordering::Relaxed);
        w.context().options.chooses(Choice::BroadcastJoin, seems_to_pay)
    }
}

/// The share of its input that `w`'s stage has read, or 1 if nobody can tell. `None` if the stage
/// has too few tasks for every thread, so that a join that it streamed to would leave threads idle.
fn progress(w: &Worker<'_>, sender: &StreamSender<'_>) -> Option<f64> {
    if let Some(receiver) = w.receiver() {
        return Some(receiver.progress());
    }
    let started = w.task() + 1;
    let tasks = sender.tasks.unwrap_or(started);
    (tasks >= w.context().storage.threads() as u64).then(|| started as f64 / tasks as f64)
}
