//! Generated rows whose right answers are known without holding them.

use std::ops::Range;

/// How many rows have each key. They are far apart, so combining cannot shrink the shuffle.
pub const REPEATS: u64 = 4;
const BATCH: u64 = 10_000;
/// A prime greater than any count of rows, so multiplying by it permutes them.
const PRIME: u128 = 2_305_843_009_213_693_951;
const KEY_PREFIX: &str = "https://example.com/catalog/items/";

/// The numbers below `count`.
#[derive(Clone, Copy)]
pub struct Rows {
    pub count: u64,
}

impl Rows {
    pub fn about(count: u64) -> Self {
        Self { count: count.max(1).next_multiple_of(REPEATS) }
    }

    pub fn batches(self) -> impl Iterator<Item = Range<u64>> + Send {
        (0..self.count)
            .step_by(BATCH as usize)
            .map(move |start| start..self.count.min(start + BATCH))
    }

    pub fn keys(self) -> u64 {
        self.count / REPEATS
    }

    /// Row `n`'s place in a fixed shuffle of the rows.
    pub fn scrambled(self, n: u64) -> u64 {
        (u128::from(n) * PRIME % u128::from(self.count)) as u64
    }

    /// The number of row `n`'s key.
    pub fn id(self, n: u64) -> u64 {
        self.scrambled(n) % self.keys()
    }
}

/// A key of 50 bytes. Keys sort as their numbers do.
pub fn key_of(id: u64) -> String {
    let mut key = String::with_capacity(KEY_PREFIX.len() + 16);
    key.push_str(KEY_PREFIX);
    let digit = |place: u32| char::from(b"0123456789abcdef"[(id >> (4 * place)) as usize % 16]);
    key.extend((0..16).rev().map(digit));
    key
}

pub fn id_of(key: &str) -> u64 {
    u64::from_str_radix(&key[KEY_PREFIX.len()..], 16).expect("keys come from `key_of`")
}
