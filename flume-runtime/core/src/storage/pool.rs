//! The common half of the budget.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::BytesMut;

use crate::hints::prefer_huge_pages;
use crate::lock;
use crate::sync::{own_place, starting_at};

const SLAB: usize = 16 << 20;

pub(super) struct Pool {
    page_size: usize,
    budget: usize,
    claimed: AtomicUsize,
    /// How many spare pages all shelves have.
    spare_pages: AtomicUsize,
    /// One for each thread, which goes to another's only for a spare page.
    shelves: Vec<Mutex<Shelf>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Shelf {
    /// Pages of dropped blocks. They stay claimed, and reusing one costs no page fault.
    spare: Vec<BytesMut>,
    /// What is left of the last slab.
    slab: BytesMut,
}

impl Pool {
    pub(super) fn new(budget: usize, page_size: usize, threads: usize) -> Self {
        let (claimed, spare_pages) = Default::default();
        let shelves = (0..threads).map(|_| Mutex::default()).collect();
        Self { page_size, budget, claimed, spare_pages, shelves }
    }

    pub(super) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(super) fn is_overdrawn(&self) -> bool {
        self.claimed.load(Relaxed) > self.budget
    }

    /// Frees spare pages if that makes room.
    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let claim = |claimed: usize| claimed.checked_add(bytes).filter(|&sum| sum <= self.budget);
        while let Err(claimed) = self.claimed.fetch_update(Relaxed, Relaxed, claim) {
            claim(claimed.saturating_sub(self.spare_pages.load(Relaxed) * self.page_size))?;
            self.take_spare()?;
            self.claimed.fetch_sub(self.page_size, Relaxed);
        }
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
        let mut held = match fills_a_page.then(|| self.take_spare()).flatten() {
            Some(page) => {
                Held { bytes: page, charge: Reservation { pool: Arc::clone(self), bytes: size } }
            }
            None => Held { charge: self.reserve(size)?, bytes: self.allocate(size) },
        };
        held.bytes.extend_from_slice(bytes);
        Some(held)
    }

    fn take_spare(&self) -> Option<BytesMut> {
        let shelves = starting_at(&self.shelves, own_place(self.shelves.len()));
        shelves.take_while(|_| self.spare_pages.load(Relaxed) > 0).find_map(|shelf| {
            let mut shelf = lock(shelf);
            shelf.spare.pop().inspect(|_| _ = self.spare_pages.fetch_sub(1, Relaxed))
        })
    }

    fn own_shelf(&self) -> &Mutex<Shelf> {
        &self.shelves[own_place(self.shelves.len())]
    }

    /// Pages are cut from large slabs, which spares most of the page faults. A slab is freed only
    /// as a whole, so they are neither for small jobs nor for a budget that is getting tight.
    fn allocate(&self, size: usize) -> BytesMut {
        let (claimed, slabs) = (self.claimed.load(Relaxed), SLAB * self.shelves.len());
        if size != self.page_size || claimed < SLAB / 4 || claimed + slabs > self.budget / 4 {
            return BytesMut::with_capacity(size);
        }
        let slab = &mut lock(self.own_shelf()).slab;
        if slab.capacity() < size {
            *slab = BytesMut::with_capacity(SLAB);
            prefer_huge_pages(slab.spare_capacity_mut());
        }
        let rest = slab.split_off(size);
        std::mem::replace(slab, rest)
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
        self.pool.claimed.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.pool.claimed.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// Bytes that are charged to the pool.
pub(super) struct Held {
    pub(super) bytes: BytesMut,
    charge: Reservation,
}

impl Held {
    /// Adds `bytes` to its end, if the pool has room and it stays well below a page.
    pub(super) fn extend(&mut self, bytes: &[u8]) -> bool {
        let (pool, len) = (&self.charge.pool, self.bytes.len() + bytes.len());
        let largest = pool.page_size / 2;
        if len > largest {
            return false;
        } else if len > self.charge.bytes {
            let size = (2 * len).min(largest);
            let Some(charge) = pool.reserve(size) else { return false };
            let mut larger = BytesMut::with_capacity(size);
            larger.extend_from_slice(&self.bytes);
            *self = Self { bytes: larger, charge };
        }
        self.bytes.extend_from_slice(bytes);
        true
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let pool = &self.charge.pool;
        if self.charge.bytes == pool.page_size && !pool.is_overdrawn() {
            self.bytes.clear();
            self.charge.bytes = 0;
            let mut shelf = lock(pool.own_shelf());
            shelf.spare.push(std::mem::take(&mut self.bytes));
            pool.spare_pages.fetch_add(1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_keep_their_bytes_and_give_the_budget_back() {
        let (budget, page) = (8 * SLAB, 1 << 20);
        let pool = Arc::new(Pool::new(budget, page, 1));
        let held: Vec<Held> = (0..=u8::MAX).map_while(|n| pool.hold(&vec![n; page - 1])).collect();
        assert_eq!(held.len(), budget / page);
        assert!(held.iter().zip(0..).all(|(held, n)| held.bytes == vec![n; page - 1]));
        assert!(pool.reserve(1).is_none());

        drop(held);
        assert!(pool.reserve(budget).is_some());
    }

    #[test]
    fn pages_that_one_thread_drops_serve_another() {
        let pool = Arc::new(Pool::new(32, 8, 4));
        for _ in 0..8 {
            let fill = || Vec::from_iter((0..5).map_while(|_| pool.hold(&[0; 8]))).len();
            assert_eq!(std::thread::scope(|scope| scope.spawn(fill).join().unwrap()), 4);
        }
        assert!(pool.reserve(33).is_none() && pool.reserve(32).is_some());
    }

    #[test]
    fn an_overdraft_is_repaid_by_the_next_page_that_is_dropped() {
        let pool = Arc::new(Pool::new(8, 8, 1));
        let (page, mut account) = (pool.hold(&[0; 8]), pool.open_account());
        account.grow(1);
        assert!(pool.is_overdrawn());
        drop(page);
        assert!(!pool.is_overdrawn() && pool.hold(&[0; 8]).is_none());
    }
}
