//! Memory for a group that cannot be split or spilled.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Worker;
use crate::options::RunOptions;

/// A group of this size is within any thread's own working space.
const FREE: usize = 64 << 10;
const MIN_LIMIT: usize = 1 << 20;

/// What one thread has taken of the working space of all its stage's threads.
///
/// It has no destructor, which would keep its holder's other fields out of registers.
#[derive(Clone, Copy, Default)]
pub struct Allowance(usize);

/// The sum of a stage's allowances.
#[derive(Default)]
struct Taken(AtomicUsize);

impl Allowance {
    /// The most that a stage's allowances come to.
    #[must_use]
    pub fn limit(options: &RunOptions) -> usize {
        usize::try_from(options.memory / 2).unwrap_or(usize::MAX).max(MIN_LIMIT)
    }

    /// Grows to `bytes`, and says whether the stage is still within its limit.
    #[inline]
    #[must_use]
    pub fn covers(&mut self, w: &Worker<'_>, bytes: usize) -> bool {
        bytes <= self.0 + FREE || take(w, bytes - std::mem::replace(&mut self.0, bytes))
    }

    /// Gives it all back.
    pub fn release(&mut self, w: &Worker<'_>) {
        if self.0 > 0 {
            w.shared(Taken::default).0.fetch_sub(std::mem::take(&mut self.0), Ordering::Relaxed);
        }
    }
}

#[cold]
fn take(w: &Worker<'_>, bytes: usize) -> bool {
    let before = w.shared(Taken::default).0.fetch_add(bytes, Ordering::Relaxed);
    before + bytes <= Allowance::limit(&w.context().options)
}
