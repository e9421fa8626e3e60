//! Decimals of up to 38 digits, as those digits and the number of them that follow the point.

/// Each that fits in 128 bits.
pub const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The digits of a number such as `-1.50` or `2e-3`, and how many of them follow the point.
#[must_use]
pub fn exact_decimal(text: &str) -> Option<(i128, u32)> {
    let (number, exponent) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.starts_with(['+', '-']) {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let digits = match [whole, fraction].concat().parse() {
        Ok(digits) => digits,
        Err(_) => number.parse::<f64>().is_ok_and(|value| value == 0.0).then_some(0)?,
    };
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    Some((rescale(digits, 0, (-scale).max(0) as u32)?, scale.max(0) as u32))
}

/// The digits of the same number with `to` places instead of `from`, if they are exact.
#[inline]
#[must_use]
pub fn rescale(digits: i128, from: u32, to: u32) -> Option<i128> {
    if from == to || digits == 0 {
        return Some(digits);
    }
    let factor = *POWERS_OF_TEN.get(from.abs_diff(to) as usize)?;
    if from < to {
        digits.checked_mul(factor)
    } else {
        (digits % factor == 0).then(|| digits / factor)
    }
}

/// The float that is nearest to such a number.
#[inline(always)]
#[must_use]
pub fn nearest_float(digits: i128, scale: u8) -> f64 {
    #[cold]
    fn parsed(digits: i128, scale: u8) -> f64 {
        format!("{digits}e-{scale}").parse().expect("this spells a float")
    }
    if digits.unsigned_abs() > EXACT_IN_FLOAT.into() || scale > 18 {
        return parsed(digits, scale);
    }
    // With both operands exact, the one division rounds correctly.
    digits as i64 as f64 / POWERS_OF_TEN[usize::from(scale)] as i64 as f64
}

/// Floats hold every integer up to this.
pub(super) const EXACT_IN_FLOAT: u64 = 1 << f64::MANTISSA_DIGITS;

/// The digits of `number` from its first to its last that is not zero.
pub(super) fn significant_digits(number: &str) -> String {
    let before_exponent = number.split(['e', 'E']).next().unwrap_or_default();
    before_exponent.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned()
}
