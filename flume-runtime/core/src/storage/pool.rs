//! The common half of the budget.

use std::sync::{Arc, Mutex};

use bytes::BytesMut;

use crate::hints::prefer_huge_pages;
use crate::lock;

const SLAB: usize = 16 << 20;

pub(super) struct Pool {
    page_size: usize,
    state: Mutex<PoolUsage>,
}

struct PoolUsage {
    budget: usize,
    claimed: usize,
    /// Pages of dropped blocks. They stay claimed, and reusing one costs no page fault.
    spare: Vec<BytesMut>,
    /// What is left of the last slab.
    slab: BytesMut,
}

impl Pool {
    pub(super) fn new(budget: usize, page_size: usize) -> Self {
        Self {
            page_size,
            state: Mutex::new(PoolUsage {
                budget,
                claimed: 0,
                spare: Vec::new(),
                slab: BytesMut::new(),
            }),
        }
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
            None => Held { charge: self.reserve(size)?, bytes: self.allocate(size) },
        };
        held.bytes.extend_from_slice(bytes);
        Some(held)
    }

    /// Pages are cut from large slabs, which spares most of the page faults. A slab is freed only
    /// as a whole, so they are neither for small jobs nor for a budget that is getting tight.
    fn allocate(&self, size: usize) -> BytesMut {
        let mut state = lock(&self.state);
        if size != self.page_size
            || state.claimed < SLAB / 4
            || state.claimed + SLAB > state.budget / 4
        {
            drop(state);
            return BytesMut::with_capacity(size);
        }
        if state.slab.capacity() < size {
            state.slab = BytesMut::with_capacity(SLAB);
            prefer_huge_pages(state.slab.spare_capacity_mut());
        }
        let rest = state.slab.split_off(size);
        std::mem::replace(&mut state.slab, rest)
    }
}

/// A part of the budget, given back when it is dropped.
pub struct Reservation {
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
    pub(super) bytes: BytesMut,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_keep_their_bytes_and_give_the_budget_back() {
        let (budget, page) = (8 * SLAB, 1 << 20);
        let pool = Arc::new(Pool::new(budget, page));
        let held: Vec<Held> = (0..=u8::MAX).map_while(|n| pool.hold(&vec![n; page - 1])).collect();
        assert_eq!(held.len(), budget / page);
        assert!(held.iter().zip(0..).all(|(held, n)| held.bytes == vec![n; page - 1]));
        assert!(pool.reserve(1).is_none());

        drop(held);
        assert!(pool.reserve(budget).is_some());
    }

    #[test]
    fn an_overdraft_is_repaid_by_the_next_page_that_is_dropped() {
        let pool = Arc::new(Pool::new(8, 8));
        let (page, mut account) = (pool.hold(&[0; 8]), pool.open_account());
        account.grow(1);
        assert!(pool.is_overdrawn());
        drop(page);
        assert!(!pool.is_overdrawn() && pool.hold(&[0; 8]).is_none());
    }
}
