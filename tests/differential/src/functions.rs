//! The plain functions that generated programs call.

use std::hash::{DefaultHasher, Hash, Hasher};

use rust_decimal::Decimal;

pub use crate::inputs::input;
use crate::watch::step;
pub use crate::watch::{count_call, repeatable, trace};

/// A small number that depends on both arguments and on their order.
pub fn mix(a: u64, b: u64) -> u64 {
    step();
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
    step();
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() >> 32
}

pub fn hash_unordered<T: Hash>(values: &[T]) -> u64 {
    values.iter().map(hash).sum()
}

/// Whether a fair coin could have kept so many of `total`. It fails once in 500 million times.
pub fn is_about_half(kept: u64, total: u64) -> bool {
    (2 * kept).abs_diff(total) as f64 <= 6.0 * (total as f64).sqrt()
}

/// Makes a whole number of a mean or a variance of `count` whole numbers, without its rounding error.
pub fn exactly(figure: f64, count: u64) -> u64 {
    if figure.is_nan() {
        999
    } else {
        (figure * (count * count.max(2).saturating_sub(1)) as f64).round() as u64 % 1000
    }
}

/// Makes a whole number of a quartile of whole numbers.
pub fn quarters(quartile: f64) -> u64 {
    (quartile * 4.0) as u64
}

pub fn cents(amount: u64) -> Decimal {
    Decimal::new(amount as i64, 2)
}

/// The cents that `count` amounts with this mean add up to.
pub fn total_cents(mean: Decimal, count: u64) -> u64 {
    (mean * Decimal::from(count * 100)).round().mantissa() as u64
}
