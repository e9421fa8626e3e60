//! The plain functions that generated programs call.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

static CALLS: AtomicU64 = AtomicU64::new(0);

pub fn count_call() {
    CALLS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn take_calls() -> u64 {
    CALLS.swap(0, Ordering::Relaxed)
}

/// A small number that depends on both arguments and on their order.
pub fn mix(a: u64, b: u64) -> u64 {
    (a % 1009 * 31 + b % 1009 * 17 + 5) % 1009
}

pub fn scramble(x: u64) -> u64 {
    mix(x, x / 3)
}

pub fn odd(x: u64) -> Option<u64> {
    (x % 2 == 1).then_some(x)
}

pub fn numbers(count: u64, salt: u64) -> Vec<u64> {
    (0..count).map(|index| mix(index * index, salt) % (count * 2)).collect()
}

/// Short enough that sums of many do not overflow.
pub fn hash<T: Hash>(value: &T) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() >> 32
}

pub fn hash_unordered<T: Hash>(values: &[T]) -> u64 {
    values.iter().map(hash).sum()
}
