//! Counts, sums and means.

use std::any::{Any, type_name};
use std::ops::Add;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Aggregator, decimal, or_panic};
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
/// An integer or `Decimal` total that its type cannot hold exactly fails the job. A partial sum that
/// does not fit is carried, so the order of the values does not matter. `f32` values are added up as `f64`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sum;

impl<V: Add<Output = V> + Default + 'static> Aggregator<V> for Sum {
    /// The wrapped sum, and the times it wrapped upwards less the times it wrapped downwards.
    /// For `f32`, the second field holds the bits of the sum as an `f64`, and for `Decimal` its
    /// high digits.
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
            decimal::add(total, wraps, value);
        } else if !add_integer(sum, wraps, &value) {
            *sum = std::mem::take(sum) + value;
        }
    }

    #[inline]
    fn merge(&self, accumulator: &mut (V, i64), (sum, wraps): (V, i64)) {
        if record::is::<V, f32>() {
            return add_wide(&mut accumulator.1, f64::from_bits(wraps as u64));
        } else if let Some(total) = (&mut accumulator.0 as &mut dyn Any).downcast_mut()
            && let Some(&sum) = record::take::<V, Decimal>(&sum)
        {
            return decimal::merge(total, &mut accumulator.1, (sum, wraps));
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
        } else if let Some(&sum) = record::take::<V, Decimal>(&sum) {
            return decimal::total((sum, wraps)).map(record::make);
        }
        if wraps == 0 { Ok(sum) } else { Err(overflow(type_name::<V>())) }
    }
}

#[inline(always)]
fn add_wide(bits: &mut i64, value: f64) {
    *bits = (f64::from_bits(*bits as u64) + value).to_bits() as i64;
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
    /// That of [`Sum`], and the count.
    type Accumulator = (Decimal, i64, u64);
    type Output = Decimal;

    #[inline]
    fn create(&self) -> Self::Accumulator {
        (Decimal::ZERO, 0, 0)
    }

    #[inline]
    fn add(&self, (sum, high, count): &mut Self::Accumulator, value: Decimal) {
        decimal::add(sum, high, &value);
        *count += 1;
    }

    #[inline]
    fn merge(&self, (sum, high, count): &mut Self::Accumulator, other: Self::Accumulator) {
        decimal::merge(sum, high, (other.0, other.1));
        *count += other.2;
    }

    fn finish(&self, accumulator: Self::Accumulator) -> Decimal {
        or_panic(Aggregator::<Decimal>::try_finish(self, accumulator))
    }

    fn try_finish(&self, (sum, high, count): Self::Accumulator) -> Result<Decimal, BoxError> {
        if count == 0 {
            let advice = "map the values to `Some` and use `SkipNone(Mean)` to get `None`";
            return Err(format!("there are no decimals to take the mean of; {advice}").into());
        }
        decimal::mean((sum, high), count)
    }
}
