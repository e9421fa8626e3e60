//! Counters that a job's own code adds to.
//!
//! Each name has a slot, the same on every thread, and a thread adds only to its own copy. Whoever
//! runs the job's code on a thread holds a [`Tally`] meanwhile, and hands in what it gathered. So the
//! counts travel with a task's other figures, and a thread never holds those of two runs at once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::lock;

/// How many slots are reached without a call.
const FAST_SLOTS: usize = 128;
const NO_SLOT: usize = usize::MAX;

/// The name of each slot.
static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

thread_local! {
    // With a constant start and no destructor, using it needs no check of its state.
    static FAST: [Cell<u64>; FAST_SLOTS] = const { [const { Cell::new(0) }; FAST_SLOTS] };
    static SLOW: RefCell<BTreeMap<usize, u64>> = const { RefCell::new(BTreeMap::new()) };
}

/// Counts something that happens in a job, such as a row that is dropped. Each run has a total of its
/// own, which its report gives.
///
/// ```
/// use flume_runtime::{Counter, Options, pipeline};
///
/// static ODD: Counter = Counter::new("odd");
///
/// let job = pipeline! { from_iter(0..10_u64).inspect(|n| ODD.add(n % 2)).sum() };
/// assert_eq!(job.run_with(&Options::new())?.report.counter("odd"), 5);
/// # Ok::<(), flume_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Counter {
    name: &'static str,
    slot: AtomicUsize,
}

impl Counter {
    /// A counter that reports show under `name`. Counters of one name share their total.
    #[must_use]
    pub const fn new(name: &'static str) -> Self {
        Self { name, slot: AtomicUsize::new(NO_SLOT) }
    }

    /// Adds to the total of the run that called this code. The total wraps around at 2⁶⁴.
    ///
    /// It does nothing outside a job, or on a thread that the job's own code has started or taken
    /// from a pool.
    #[inline]
    pub fn add(&self, amount: u64) {
        if !add_quickly(self.slot.load(Ordering::Relaxed), amount) {
            self.add_slowly(amount);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_slowly(&self, amount: u64) {
        if self.slot.load(Ordering::Relaxed) == NO_SLOT {
            let mut names = lock(&NAMES);
            let known = names.iter().position(|name| *name == self.name);
            self.slot.store(known.unwrap_or(names.len()), Ordering::Relaxed);
            names.extend(known.is_none().then_some(self.name));
        }
        add_to_slot(self.slot.load(Ordering::Relaxed), amount);
    }
}

#[inline(always)]
fn add_quickly(slot: usize, amount: u64) -> bool {
    let add = |count: &Cell<u64>| count.set(count.get().wrapping_add(amount));
    slot < FAST_SLOTS && FAST.try_with(|counts| add(&counts[slot])).is_ok()
}

fn add_to_slot(slot: usize, amount: u64) {
    if !add_quickly(slot, amount) {
        _ = SLOW.try_with(|counts| add_to(&mut counts.borrow_mut(), slot, amount));
    }
}

fn add_to<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, amount: u64) {
    let count = counts.entry(key).or_default();
    *count = count.wrapping_add(amount);
}

/// Empties this thread's slots, and gives those that were not zero.
fn take_slots() -> BTreeMap<usize, u64> {
    let mut slots = SLOW.try_with(RefCell::take).unwrap_or_default();
    slots.retain(|_, count| *count > 0);
    FAST.with(|counts| {
        slots.extend(counts.iter().map(Cell::take).enumerate().filter(|&(_, count)| count > 0));
    });
    slots
}

/// Totals by the names of their counters.
pub type Counts = BTreeMap<String, u64>;

/// Adds each of `more` to `counts`.
pub fn add_counts(counts: &mut Counts, more: &Counts) {
    more.iter().for_each(|(name, &amount)| add_to(counts, name.clone(), amount));
}

/// Gathers what this thread adds to counters while it lives. What is not taken from it is lost.
pub struct Tally {
    /// The slots of the tally around it, as when a job's closure runs another job.
    outer: BTreeMap<usize, u64>,
}

impl Tally {
    /// Starts from zero.
    #[must_use]
    pub fn begin() -> Self {
        Self { outer: take_slots() }
    }

    /// Gives up what it has gathered.
    #[must_use]
    pub fn take(&self) -> Counts {
        let named = |(slot, count): (usize, u64)| (lock(&NAMES)[slot].to_owned(), count);
        take_slots().into_iter().map(named).collect()
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        take_slots();
        self.outer.iter().for_each(|(&slot, &count)| add_to_slot(slot, count));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_counters_add_up_in_the_innermost_tally() {
        let counter = |n: usize| Counter::new((n % (2 * FAST_SLOTS)).to_string().leak());
        let counters: Vec<_> = (0..4 * FAST_SLOTS).map(counter).collect();
        let add = |amount| counters.iter().for_each(|counter| counter.add(amount));
        let totals = |tally: &Tally| Vec::from_iter(tally.take().into_values());
        add(100);
        let outer = Tally::begin();
        add(1);
        let inner = Tally::begin();
        add(10);
        assert_eq!(totals(&inner), [20; 2 * FAST_SLOTS]);
        add(1000);
        drop(inner);
        add(2);
        assert_eq!(totals(&outer), [6; 2 * FAST_SLOTS]);
    }
}
