//! Counts, sums and means.

use std::any::{Any, type_name};
use std::ops::Add;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Aggregator, or_panic};
use crate::{BoxError, record};

/// The number of values, of any type, as a `u64`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Count;

impl<V> Aggregator<V> for Count {
    type Accumulator = u64;
    type Output = u64;

    #[inline]
    fn create(&self) -> u64 {
        0
    }

    #[inline]
    fn add(&self, count: &mut u64, _: V) {
        *count += 1;
    }

    #[inline]
    fn merge(&self, count: &mut u64, other: u64) {
        *count += other;
    }

    #[inline]
    fn finish(&self, count: u64) -> u64 {
        count
    }
}

/// The total, in the values' own type, whose `Default` must be its zero.
///
/// An integer total that does not fit its type fails the job. A partial sum that does not fit is
/// carried, so the order of the values never matters. `f32` values are added up as `f64`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sum;

impl<V: Add<Output = V> + Default + 'static> Aggregator<V> for Sum {
    /// The wrapped sum, and the times it wrapped upwards less the times it wrapped downwards.
    /// For `f32`, the second field holds the bits of the sum as an `f64`.
    type Accumulator = (V, i64);
    type Output = V;

    #[inline]
    fn create(&self) -> (V, i64) {
        (V::default(), 0)
    }

    #[inline]
    fn add(&self, (sum, wraps): &mut (V, i64), value: V) {
        if let Some(&value) = record::take::<V, f32>(&value) {
            add_wide(wraps, value.into());
        } else if let Some(total) = (sum as &mut dyn Any).downcast_mut()
            && let Some(value) = record::take::<V, Decimal>(&value)
        {
            add_decimal(total, value);
        } else if !add_integer(sum, wraps, &value) {
            *sum = std::mem::take(sum) + value;
        }
    }

    #[inline]
    fn merge(&self, accumulator: &mut (V, i64), (sum, wraps): (V, i64)) {
        if record::is::<V, f32>() {
            return add_wide(&mut accumulator.1, f64::from_bits(wraps as u64));
        }
        self.add(accumulator, sum);
        accumulator.1 += wraps;
    }

    fn finish(&self, accumulator: (V, i64)) -> V {
        or_panic(self.try_finish(accumulator))
    }

    #[inline]
    fn try_finish(&self, (sum, wraps): (V, i64)) -> Result<V, BoxError> {
        if record::is::<V, f32>() {
            return Ok(record::make(f64::from_bits(wraps as u64) as f32));
        }
        if wraps == 0 { Ok(sum) } else { Err(overflow(type_name::<V>())) }
    }
}

#[inline(always)]
fn add_wide(bits: &mut i64, value: f64) {
    *bits = (f64::from_bits(*bits as u64) + value).to_bits() as i64;
}

/// Amounts mostly have one sign and no more places than their sum, which makes adding them simple.
#[inline(always)]
fn add_decimal(sum: &mut Decimal, value: &Decimal) {
    const POWERS_OF_TEN: [u64; 7] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000];
    let (held, added) = (sum.unpack(), value.unpack());
    let low = |lo: u32, mid: u32| u64::from(mid) << 32 | u64::from(lo);
    if (held.negative, added.hi, sum.is_zero()) == (added.negative, 0, false)
        && let Some(&unit) = POWERS_OF_TEN.get(held.scale.wrapping_sub(added.scale) as usize)
        && let Some(digits) = low(added.lo, added.mid).checked_mul(unit)
        && let Some(total) = low(held.lo, held.mid).checked_add(digits)
    {
        let (lo, mid) = (total as u32, (total >> 32) as u32);
        *sum = Decimal::from_parts(lo, mid, held.hi, held.negative, held.scale);
    } else {
        add_any_decimal(sum, value);
    }
}

#[inline(never)]
fn add_any_decimal(sum: &mut Decimal, value: &Decimal) {
    *sum += value;
}

/// Adds, if the type is an integer. One impl for each type would stop rustc from inferring through
/// a sum of literals; inlined, these tests of the type fold away.
#[inline(always)]
fn add_integer(sum: &mut dyn Any, wraps: &mut i64, value: &dyn Any) -> bool {
    macro_rules! try_each {
        ($($type:ty),*) => {$(
            if let Some(&value) = value.downcast_ref::<$type>()
                && let Some(sum) = sum.downcast_mut::<$type>()
            {
                let wrapped;
                (*sum, wrapped) = sum.overflowing_add(value);
                if wrapped {
                    std::hint::cold_path();
                    *wraps += if value > 0 { 1 } else { -1 };
                }
                return true;
            }
        )*};
    }
    try_each!(u64, i64, u32, i32, usize, isize, u16, i16, u8, i8, u128, i128);
    false
}

#[cold]
fn overflow(type_name: &str) -> BoxError {
    format!("the sum overflows `{type_name}`; map the values to a wider type first").into()
}

/// A primitive integer or float.
#[diagnostic::on_unimplemented(note = "map the values to a primitive integer or float first")]
pub trait Number {
    /// The nearest `f64`.
    fn into_f64(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            #[inline]
            fn into_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

/// The arithmetic mean: an `f64`, or a `Decimal` of `rust_decimal`'s decimals.
///
/// The mean of no numbers is NaN, and that of no decimals is an error.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mean;

impl<V: Number> Aggregator<V> for Mean {
    type Accumulator = (f64, u64);
    type Output = f64;

    #[inline]
    fn create(&self) -> (f64, u64) {
        (0.0, 0)
    }

    #[inline]
    fn add(&self, (sum, count): &mut (f64, u64), value: V) {
        *sum += value.into_f64();
        *count += 1;
    }

    #[inline]
    fn merge(&self, (sum, count): &mut (f64, u64), other: (f64, u64)) {
        *sum += other.0;
        *count += other.1;
    }

    #[inline]
    fn finish(&self, (sum, count): (f64, u64)) -> f64 {
        sum / count as f64
    }
}

impl Aggregator<Decimal> for Mean {
    type Accumulator = (Decimal, u64);
    type Output = Decimal;

    #[inline]
    fn create(&self) -> (Decimal, u64) {
        (Decimal::ZERO, 0)
    }

    #[inline]
    fn add(&self, (sum, count): &mut (Decimal, u64), value: Decimal) {
        add_decimal(sum, &value);
        *count += 1;
    }

    #[inline]
    fn merge(&self, (sum, count): &mut (Decimal, u64), other: (Decimal, u64)) {
        *sum += other.0;
        *count += other.1;
    }

    fn finish(&self, accumulator: (Decimal, u64)) -> Decimal {
        or_panic(Aggregator::<Decimal>::try_finish(self, accumulator))
    }

    fn try_finish(&self, (sum, count): (Decimal, u64)) -> Result<Decimal, BoxError> {
        let advice = "map the values to `Some` and use `SkipNone(Mean)` to get `None`";
        sum.checked_div(count.into())
            .ok_or_else(|| format!("there are no decimals to take the mean of; {advice}").into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_add_up_as_the_library_adds_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decimal = || {
            let digits = random.i128(-1 << 70..1 << 70) >> random.u32(..72);
            Decimal::from_i128_with_scale(digits, random.u32(..9))
        };
        for _ in 0..10_000 {
            let (mut sum, value) = (decimal(), decimal());
            let expected = sum + value;
            add_decimal(&mut sum, &value);
            assert_eq!((sum, sum.scale()), (expected, expected.scale()));
        }
    }
}
