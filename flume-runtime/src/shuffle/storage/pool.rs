//! The common half of the budget.

use std::sync::{Arc, Mutex};

use crate::shuffle::lock;

pub(super) struct Pool {
    page_size: usize,
    state: Mutex<State>,
}

struct State {
    unclaimed: usize,
    /// Pages of dropped blocks. They stay charged, and reusing one costs no page fault.
    spare: Vec<Vec<u8>>,
}

impl Pool {
    pub(super) fn new(bytes: usize, page_size: usize) -> Self {
        Self { page_size, state: Mutex::new(State { unclaimed: bytes, spare: Vec::new() }) }
    }

    pub(super) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let mut state = lock(&self.state);
        let pages = bytes.saturating_sub(state.unclaimed).div_ceil(self.page_size);
        let kept = state.spare.len().checked_sub(pages)?;
        state.spare.truncate(kept);
        state.unclaimed = state.unclaimed + pages * self.page_size - bytes;
        Some(Reservation { pool: Arc::clone(self), bytes })
    }

    /// Copies `bytes` into the pool, if there is room.
    pub(super) fn hold(self: &Arc<Self>, bytes: &[u8]) -> Option<Held> {
        let fills_a_page = (self.page_size * 3 / 4..=self.page_size).contains(&bytes.len());
        let size = if fills_a_page { self.page_size } else { bytes.len() };
        let spare = fills_a_page.then(|| lock(&self.state).spare.pop()).flatten();
        let mut held = match spare {
            Some(page) => {
                Held { bytes: page, charge: Reservation { pool: Arc::clone(self), bytes: size } }
            }
            None => Held { charge: self.reserve(size)?, bytes: Vec::with_capacity(size) },
        };
        held.bytes.extend_from_slice(bytes);
        Some(held)
    }
}

/// A part of the budget, given back when it is dropped.
pub(crate) struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            lock(&self.pool.state).unclaimed += self.bytes;
        }
    }
}

/// Bytes that are charged to the pool.
pub(super) struct Held {
    pub(super) bytes: Vec<u8>,
    charge: Reservation,
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.charge.bytes == self.charge.pool.page_size {
            self.bytes.clear();
            self.charge.bytes = 0;
            lock(&self.charge.pool.state).spare.push(std::mem::take(&mut self.bytes));
        }
    }
}
