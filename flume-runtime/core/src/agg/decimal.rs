//! Adds decimals exactly. `Decimal`'s own `+` rounds a sum that needs over 96 bits.
//!
//! A running sum is a `Decimal` and the 64 bits above its own: its digits are
//! `high * 2^96 + mantissa`, at the `Decimal`'s scale. That is room for 47 digits.

use rust_decimal::Decimal;

use crate::BoxError;

use crate::record::{MAX_SCALE, POWERS_OF_TEN};

const MANTISSA_BITS: u32 = 96;
/// In place of the high bits, once a sum has outgrown them.
const LOST: i64 = i64::MIN;

/// Amounts mostly have one sign and no more places than their sum, which makes adding them simple.
#[inline(always)]
pub(super) fn add(sum: &mut Decimal, high: &mut i64, value: &Decimal) {
    let (held, added) = (sum.unpack(), value.unpack());
    let low = |lo: u32, mid: u32| u64::from(mid) << 32 | u64::from(lo);
    if (held.negative, added.hi, sum.is_zero()) == (added.negative, 0, false)
        && let Some(&unit) = POWERS_OF_TEN[..7].get(held.scale.wrapping_sub(added.scale) as usize)
        && let Some(digits) = low(added.lo, added.mid).checked_mul(unit as u64)
        && let Some(total) = low(held.lo, held.mid).checked_add(digits)
    {
        let (lo, mid) = (total as u32, (total >> 32) as u32);
        *sum = Decimal::from_parts(lo, mid, held.hi, held.negative, held.scale);
    } else {
        merge(sum, high, (*value, 0));
    }
}

#[inline(never)]
pub(super) fn merge(sum: &mut Decimal, high: &mut i64, other: (Decimal, i64)) {
    if *high == 0 && sum.is_zero() {
        (*sum, *high) = other;
    } else if (*high, other.1) == (0, 0)
        && let Some(total) = add_narrow(*sum, other.0)
    {
        *sum = total;
    } else {
        (*sum, *high) = add_wide((*sum, *high), other).unwrap_or((Decimal::ZERO, LOST));
    }
}

/// The sum at the greater of the two scales, if a `Decimal` holds that.
#[inline]
fn add_narrow(a: Decimal, b: Decimal) -> Option<Decimal> {
    if b.is_zero() {
        return Some(a);
    }
    let (finer, coarser) = if a.scale() < b.scale() { (b, a) } else { (a, b) };
    // A billion times 96 bits is far from filling 128.
    let unit = 10_u32.checked_pow(finer.scale() - coarser.scale())?;
    let digits = finer.mantissa() + coarser.mantissa() * i128::from(unit);
    Decimal::try_from_i128_with_scale(digits, finer.scale()).ok()
}

#[cold]
fn add_wide(a: (Decimal, i64), b: (Decimal, i64)) -> Option<(Decimal, i64)> {
    let (a, b) = (Wide::of(a)?, Wide::of(b)?);
    let trimmed = |wide: Wide| wide.trimmed_until(|_| false);
    let sum = a.plus(b).or_else(|| trimmed(a).plus(trimmed(b)))?;
    sum.trimmed_until(|sum| sum.parts().is_some()).parts()
}

/// The sum as a `Decimal`, unless that would round it.
pub(super) fn total(sum: (Decimal, i64)) -> Result<Decimal, BoxError> {
    if sum.1 == 0 {
        return Ok(sum.0);
    }
    let trimmed = Wide::of(sum).map(|sum| sum.trimmed_until(|sum| sum.decimal().is_some()));
    trimmed.and_then(Wide::decimal).ok_or_else(too_many_digits)
}

/// The sum over `count`, to as many places as a `Decimal` has room for.
pub(super) fn mean(sum: (Decimal, i64), count: u64) -> Result<Decimal, BoxError> {
    if let Ok(total) = total(sum) {
        return Ok(total / Decimal::from(count));
    }
    let mean = Wide::of(sum).and_then(|sum| {
        let size = if sum.high < 0 { sum.negated() } else { sum };
        let mut mean = size.rounded_quotient(count)?;
        mean.set_sign_negative(sum.high < 0);
        Some(mean.normalize())
    });
    mean.ok_or_else(too_many_digits)
}

#[cold]
fn too_many_digits() -> BoxError {
    "the exact sum has more digits than a `Decimal` holds; round the values first, as with \
     `round_dp(6)`, or map them to `f64`"
        .into()
}

/// The number `(high * 2^96 + low) / 10^scale`, where `low` is from 0 up to 2^96.
#[derive(Clone, Copy)]
struct Wide {
    high: i128,
    low: i128,
    scale: u32,
}

impl Wide {
    fn of((sum, high): (Decimal, i64)) -> Option<Self> {
        Self::new((high != LOST).then_some(high)?.into(), sum.mantissa(), sum.scale())
    }

    /// `low` may be out of its range.
    fn new(high: i128, low: i128, scale: u32) -> Option<Self> {
        let high = high.checked_add(low >> MANTISSA_BITS)?;
        Some(Self { high, low: low & ((1 << MANTISSA_BITS) - 1), scale })
    }

    fn decimal(self) -> Option<Decimal> {
        let digits = self.high.checked_mul(1 << MANTISSA_BITS)? | self.low;
        Decimal::try_from_i128_with_scale(digits, self.scale).ok()
    }

    /// As a running sum, whose high bits are zero if they can be.
    fn parts(self) -> Option<(Decimal, i64)> {
        self.decimal().map(|decimal| (decimal, 0)).or_else(|| {
            let high = i64::try_from(self.high).ok().filter(|&high| high != LOST)?;
            Some((Decimal::from_i128_with_scale(self.low, self.scale), high))
        })
    }

    fn negated(self) -> Self {
        Self::new(-self.high, -self.low, self.scale).expect("a running sum is far from the limits")
    }

    /// The same number with `scale` places, if it has fewer.
    fn padded(self, scale: u32) -> Option<Self> {
        (self.scale..scale).try_fold(self, |Self { high, low, scale }, _| {
            Self::new(high.checked_mul(10)?, low * 10, scale + 1)
        })
    }

    fn plus(self, other: Self) -> Option<Self> {
        let (a, b) = (self.padded(other.scale)?, other.padded(self.scale)?);
        Self::new(a.high.checked_add(b.high)?, a.low + b.low, a.scale)
    }

    /// Divides the digits, rounding down, and gives the remainder too.
    fn divided(self, by: u64) -> (Self, i128) {
        let by = i128::from(by);
        let (mut low, mut rest) = (0, self.high.rem_euclid(by));
        for shift in [64, 32, 0] {
            let part = rest << 32 | self.low >> shift & 0xffff_ffff;
            (low, rest) = (low << 32 | (part / by), part % by);
        }
        (Self { high: self.high.div_euclid(by), low, ..self }, rest)
    }

    /// Cuts off the last place, and gives its digit too.
    fn cut(self) -> Option<(Self, i128)> {
        let (cut, digit) = self.divided(10);
        Some((Self { scale: self.scale.checked_sub(1)?, ..cut }, digit))
    }

    /// Drops zeros from the end until it `fits`, or has no more.
    fn trimmed_until(mut self, fits: impl Fn(Self) -> bool) -> Self {
        while !fits(self)
            && let Some((shorter, 0)) = self.cut()
        {
            self = shorter;
        }
        self
    }

    /// The nearest `Decimal` to this positive number over `by`. Halves go to the even digit.
    fn rounded_quotient(self, by: u64) -> Option<Decimal> {
        // One place more than any `Decimal` has, or else so many digits that several will go.
        let padded = (self.scale..=MAX_SCALE + 1).rev().find_map(|scale| self.padded(scale))?;
        let (mut quotient, mut rest) = padded.divided(by);
        loop {
            let digit;
            (quotient, digit) = quotient.cut()?;
            let goes_up = digit > 5 || digit == 5 && (rest > 0 || quotient.low % 2 == 1);
            let rounded =
                Self::new(quotient.high, quotient.low + i128::from(goes_up), quotient.scale);
            if let Some(decimal) = rounded?.decimal() {
                return Some(decimal);
            }
            rest |= digit;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of(values: impl IntoIterator<Item = Decimal>) -> (Decimal, i64) {
        let (mut sum, mut high) = (Decimal::ZERO, 0);
        values.into_iter().for_each(|value| add(&mut sum, &mut high, &value));
        (sum, high)
    }

    #[test]
    fn decimals_that_fit_add_up_as_the_library_adds_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decimal = || {
            let digits = random.i128(-1 << 60..1 << 60) >> random.u32(..62);
            Decimal::from_i128_with_scale(digits, random.u32(..11))
        };
        for _ in 0..10_000 {
            let (a, b) = (decimal(), decimal());
            let sum = total(sum_of([a, b])).unwrap();
            assert_eq!((sum, sum.scale()), (a + b, (a + b).scale()));
        }
    }

    #[test]
    fn wide_sums_are_exact_in_any_order_and_grouping() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut decimal = || {
                let digits = random.i128(1 - (1 << 96)..1 << 96) >> random.u32(..3);
                Decimal::from_i128_with_scale(digits, random.u32(10..24))
            };
            let (kept, others) = (decimal(), [(); 8].map(|()| decimal()));
            let mut values = [&[kept][..], &others, &others.map(|value| -value)].concat();
            random.shuffle(&mut values);
            let (first, second) = values.split_at(random.usize(..values.len()));
            let (mut sum, mut high) = sum_of(first.iter().copied());
            merge(&mut sum, &mut high, sum_of(second.iter().copied()));
            assert_eq!(total((sum, high)).unwrap(), kept);

            let count = random.usize(1..200);
            assert_eq!(mean(sum_of(vec![kept; count]), count as u64).unwrap(), kept);
        }
    }

    #[test]
    fn a_mean_is_rounded_once_and_a_sum_never() {
        let top = Decimal::MAX;
        for sign in [Decimal::ONE, Decimal::NEGATIVE_ONE] {
            let sum = sum_of([top, top, top - Decimal::TWO].map(|value| value * sign));
            assert_eq!(mean(sum, 3).unwrap(), (top - Decimal::ONE) * sign);
            assert!(total(sum).is_err());
        }
        let lost = sum_of([top, Decimal::new(1, 28), -top, Decimal::ONE, Decimal::ONE]);
        assert!(total(lost).is_err() && mean(lost, 5).is_err());
    }
}
