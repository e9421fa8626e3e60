//! Parses the usual spellings of numbers eight digits at a time, exactly.
//!
//! Each function reads from the start of `text`, which runs on past the number, and returns the
//! value with its length. `None` leaves the number to the standard library.

use flume_core::record::POWERS_OF_TEN;

#[inline(always)]
fn power_of_ten(exponent: usize) -> u64 {
    POWERS_OF_TEN[exponent] as u64
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// How many bytes of `word`, from its lowest, are digits.
#[inline(always)]
fn count_digits(word: u64) -> u32 {
    let word = word ^ each_byte(b'0');
    ((word.wrapping_add(each_byte(0x76)) | word) & each_byte(0x80)).trailing_zeros() / 8
}

#[inline(always)]
fn word_at(text: &[u8], offset: usize) -> Option<u64> {
    text.get(offset..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// The value and number of the leading digits of `word`.
#[inline(always)]
fn word_of_digits(word: u64) -> (u64, usize) {
    let length = count_digits(word);
    // The shift puts zeros before the digits. Then neighbours merge: in twos, fours and eights.
    let word = (word & each_byte(0x0f)).unbounded_shl(64 - length * 8);
    let word = (word.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let word = (word.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    (word.wrapping_mul(1 + (10_000 << 32)) >> 32, length as usize)
}

/// From 1 to 16 leading digits. More may follow.
#[inline(always)]
pub(crate) fn digits(text: &[u8]) -> Option<(u64, usize)> {
    match word_of_digits(word_at(text, 0)?) {
        (_, 0) => None,
        (high, 8) => {
            let (low, length) = word_of_digits(word_at(text, 8)?);
            Some((high * power_of_ten(length) + low, 8 + length))
        }
        short => Some(short),
    }
}

/// Digits with an optional minus sign.
#[inline(always)]
pub(crate) fn signed(text: &[u8]) -> Option<(i64, usize)> {
    let sign = usize::from(*text.first()? == b'-');
    let (value, length) = digits(&text[sign..])?;
    Some((if sign == 1 { -(value as i64) } else { value as i64 }, sign + length))
}

/// A binary float.
pub(crate) trait Float: std::str::FromStr + Into<f64> + Copy {
    /// Integers of this many digits, and powers of ten as long, are exact.
    const EXACT_DIGITS: usize;

    fn quotient(is_negative: bool, numerator: u64, denominator: u64) -> Self;
}

macro_rules! float {
    ($($float:ty: $digits:expr),*) => {$(
        impl Float for $float {
            const EXACT_DIGITS: usize = $digits;

            #[inline(always)]
            fn quotient(is_negative: bool, numerator: u64, denominator: u64) -> Self {
                let value = numerator as i64 as Self / denominator as i64 as Self;
                if is_negative { -value } else { value }
            }
        }
    )*};
}
float!(f32: 7, f64: 15);

/// Digits with an optional minus sign and fraction. One division of exact values rounds correctly.
#[inline(always)]
pub(crate) fn decimal<F: Float>(text: &[u8], point: u8) -> Option<(F, usize)> {
    let sign = usize::from(*text.first()? == b'-');
    let bytes: &[u8; 16] = text[sign..].first_chunk()?;
    // Up to eight digits become one word, with those after the point moved down over it.
    let (word, moved) = (word_at(bytes, 0)?, word_at(bytes, 1)?);
    let whole = count_digits(word);
    let has_point = bytes[whole as usize] == point;
    let fraction = if has_point { u64::MAX.unbounded_shl(whole * 8) } else { 0 };
    let (value, count) = word_of_digits(word & !fraction | moved & fraction);
    let (places, length) = (count - whole as usize, count + usize::from(has_point));
    let is_short = count <= F::EXACT_DIGITS && !bytes[length].is_ascii_digit();
    if whole == 0 || places < usize::from(has_point) || !is_short {
        return long_decimal(text, point);
    }
    Some((F::quotient(sign == 1, value, power_of_ten(places)), sign + length))
}

#[inline(never)]
fn long_decimal<F: Float>(text: &[u8], point: u8) -> Option<(F, usize)> {
    let sign = usize::from(*text.first()? == b'-');
    let (whole, whole_length) = digits(&text[sign..])?;
    let (fraction, places) = match text.get(sign + whole_length..)? {
        [first, rest @ ..] if *first == point => digits(rest)?,
        _ => (0, 0),
    };
    if whole_length + places > F::EXACT_DIGITS {
        return None;
    }
    let scale = power_of_ten(places);
    let length = sign + whole_length + usize::from(places > 0) + places;
    Some((F::quotient(sign == 1, whole * scale + fraction, scale), length))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_each_seed;

    #[test]
    fn every_number_taken_is_the_one_that_the_standard_library_reads() {
        for_each_seed(20_000, |random| {
            let mut text = String::from(if random.bool() { "-" } else { "" });
            for _ in 0..random.usize(1..20) {
                text.push(if random.u8(..10) == 0 { '.' } else { random.digit(10) });
            }
            let padded = format!("{text}{}{:32}", random.char(..), "");
            let (padded, taken) = (padded.as_bytes(), |length| &padded[..length]);
            if let Some((value, length)) = signed(padded) {
                assert_eq!(Ok(value), taken(length).parse());
            }
            if let Some((value, length)) = decimal::<f64>(padded, b'.') {
                assert_eq!(Ok(value.to_bits()), taken(length).parse().map(f64::to_bits));
            }
            if let Some((value, length)) = decimal::<f32>(padded, b'.') {
                assert_eq!(Ok(value.to_bits()), taken(length).parse().map(f32::to_bits));
            }
        });
    }

    #[test]
    fn the_usual_spellings_are_taken() {
        assert_eq!(signed(b"-1234567890,        "), Some((-1_234_567_890, 11)));
        assert_eq!(decimal(b"40,372813;          ", b','), Some((40.372_813_f64, 9)));
    }
}
