//! The common half of the budget.

use std::sync::{Arc, Mutex};

use crate::shuffle::lock;

pub(super) struct Pool {
    page_size: usize,
    state: Mutex<State>,
}

struct State {
    budget: usize,
    claimed: usize,
    /// Pages of dropped blocks. They stay claimed, and reusing one costs no page fault.
    spare: Vec<Vec<u8>>,
}

impl Pool {
    pub(super) fn new(budget: usize, page_size: usize) -> Self {
        Self { page_size, state: Mutex::new(State { budget, claimed: 0, spare: Vec::new() }) }
    }

    pub(super) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(super) fn is_overdrawn(&self) -> bool {
        let state = lock(&self.state);
        state.claimed > state.budget
    }

    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let mut state = lock(&self.state);
        let excess = state.claimed.saturating_add(bytes).saturating_sub(state.budget);
        let pages = excess.div_ceil(self.page_size);
        let kept = state.spare.len().checked_sub(pages)?;
        state.spare.truncate(kept);
        state.claimed = state.claimed - pages * self.page_size + bytes;
        Some(Reservation { pool: Arc::clone(self), bytes })
    }

    /// A reservation of nothing, which can grow.
    pub(super) fn open_account(self: &Arc<Self>) -> Reservation {
        Reservation { pool: Arc::clone(self), bytes: 0 }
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

impl Reservation {
    /// Takes `bytes` more, even if that overdraws the pool.
    pub(super) fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        lock(&self.pool.state).claimed += bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            lock(&self.pool.state).claimed -= self.bytes;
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
        let mut state = lock(&self.charge.pool.state);
        if self.charge.bytes == self.charge.pool.page_size && state.claimed <= state.budget {
            self.bytes.clear();
            self.charge.bytes = 0;
            state.spare.push(std::mem::take(&mut self.bytes));
        }
    }
}
