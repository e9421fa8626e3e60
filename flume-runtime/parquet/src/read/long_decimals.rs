//! Decimals of over 38 digits, such as BigQuery's `BIGNUMERIC`. No number type holds them all, so
//! they are held as text.

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

use super::strings::next_plain;

/// 154 digits, twice as many as any known writer has.
const MOST_BYTES: usize = 64;
/// A `Decimal` holds any number of this many digits.
const USUAL_DIGITS: usize = 28;

/// `count` plain values as a plain page of their text.
pub(super) fn to_text(
    mut bytes: &[u8],
    width: Option<usize>,
    scale: u8,
    count: usize,
) -> Result<Bytes> {
    let mut page = Vec::new();
    for _ in 0..count {
        let value = next_plain(&mut bytes, width)?;
        if !(1..=MOST_BYTES).contains(&value.len()) {
            let reason = format!("a decimal is empty, or takes over {MOST_BYTES} bytes");
            return Err(ParquetError::General(reason));
        }
        let text = spell(value, scale.into());
        page.extend((text.len() as u32).to_le_bytes());
        page.extend(text.bytes());
    }
    Ok(page.into())
}

/// A number in big-endian two's complement. A long one loses the zeros at the end of its fraction.
fn spell(bytes: &[u8], scale: usize) -> String {
    const BASE: u64 = 10_u64.pow(16);
    let is_negative = bytes[0] >= 0x80;
    // Least significant first.
    let mut limbs = vec![0];
    for (at, &byte) in bytes.iter().enumerate() {
        let mut carry = u64::from(if is_negative { !byte } else { byte });
        carry += u64::from(is_negative && at + 1 == bytes.len());
        for limb in &mut limbs {
            let sum = *limb * 256 + carry;
            (*limb, carry) = (sum % BASE, sum / BASE);
        }
        limbs.extend((carry > 0).then_some(carry));
    }
    let digits: String = limbs.iter().rev().map(|limb| format!("{limb:016}")).collect();
    let digits = format!("{:0>1$}", digits.trim_start_matches('0'), scale + 1);
    let (whole, mut fraction) = digits.split_at(digits.len() - scale);
    if digits.len() > USUAL_DIGITS {
        fraction = fraction.trim_end_matches('0');
    }
    let (sign, point) =
        (if is_negative { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    format!("{sign}{whole}{point}{fraction}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_spelled_as_the_standard_library_spells_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let numbers = (0..2000).map(|shift| random.i128(..) >> (shift % 128));
        for number in numbers.chain([i128::MIN, i128::MAX, 0, -256]) {
            assert_eq!(spell(&number.to_be_bytes(), 0), number.to_string());
        }
        assert_eq!(spell(&(-50_i16).to_be_bytes(), 3), "-0.050");
        assert_eq!(spell(&(12_i128 * 10_i128.pow(36)).to_be_bytes(), 37), "1.2");
    }
}
