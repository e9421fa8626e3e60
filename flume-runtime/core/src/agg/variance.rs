//! How far values lie from their mean.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

use super::{Aggregator, Number};

/// The sample variance of numbers or decimals, as an `f64`. It is NaN for fewer than two values.
///
/// It stays accurate when the values are large and lie close together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Variance;

/// The sample standard deviation, which is the square root of [`Variance`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StdDev;

/// The count, the mean, and the sum of squared distances from that mean. A sum of the values' own
/// squares would cancel out most of its digits.
type Moments = (u64, f64, f64);

#[inline]
fn merge_moments((count, mean, squares): &mut Moments, other: Moments) {
    if *count == 0 {
        (*count, *mean, *squares) = other;
    } else if other.0 > 0 {
        let distance = other.1 - *mean;
        let step = distance * (other.0 as f64 / (*count + other.0) as f64);
        *squares += other.2 + distance * step * *count as f64;
        *mean += step;
        *count += other.0;
    }
}

#[inline]
fn variance((count, mean, squares): Moments) -> f64 {
    if count < 2 || !mean.is_finite() { f64::NAN } else { squares / (count - 1) as f64 }
}

macro_rules! aggregators {
    ($([$($generics:tt)*] $aggregator:ty: $value:ty, $to_float:expr, $finish:expr;)*) => {$(
        impl<$($generics)*> Aggregator<$value> for $aggregator {
            type Accumulator = Moments;
            type Output = f64;

            #[inline]
            fn create(&self) -> Moments {
                (0, 0.0, 0.0)
            }

            #[inline]
            fn add(&self, moments: &mut Moments, value: $value) {
                merge_moments(moments, (1, $to_float(value), 0.0));
            }

            #[inline]
            fn merge(&self, moments: &mut Moments, other: Moments) {
                merge_moments(moments, other);
            }

            #[inline]
            fn finish(&self, moments: Moments) -> f64 {
                $finish(variance(moments))
            }
        }
    )*};
}

pub(super) fn nearest_float(value: Decimal) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

aggregators! {
    [V: Number] Variance: V, V::into_f64, std::convert::identity;
    [V: Number] StdDev: V, V::into_f64, f64::sqrt;
    [] Variance: Decimal, nearest_float, std::convert::identity;
    [] StdDev: Decimal, nearest_float, f64::sqrt;
}
