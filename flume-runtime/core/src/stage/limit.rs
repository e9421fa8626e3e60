//! The count that `take` draws on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use super::Worker;

/// How many more records may pass. Clones share the count.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limit(Arc<AtomicUsize>);

impl Limit {
    /// A limit that admits `records`.
    #[must_use]
    pub fn new(records: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(records)))
    }

    /// Takes over what a worker's copy has left.
    pub fn lower_to(&self, copy: &Self) {
        self.0.fetch_min(copy.0.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Whether one more record may pass. If `ordered`, earlier tasks draw first.
    #[inline]
    pub fn admit(&self, worker: &Worker<'_>, ordered: bool) -> bool {
        if ordered && !self.is_full() {
            worker.take_turns("`take` went through the tasks in order until it had enough");
        }
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    /// A limit that only counts, for `enumerate`.
    #[must_use]
    pub fn endless() -> Self {
        Self::new(usize::MAX)
    }

    /// Draws on an [endless](Self::endless) limit, and gives the number of earlier draws.
    #[inline]
    pub fn next_number(&self, worker: &Worker<'_>, ordered: bool) -> u64 {
        if ordered {
            worker.take_turns("`enumerate` numbers the elements in order");
        }
        (usize::MAX - self.0.fetch_sub(1, Ordering::Relaxed)) as u64
    }

    /// Whether no more records may pass.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}
