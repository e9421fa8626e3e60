//! The encodings of a page's contents.
//!
//! The `parquet` crate handles footers, page headers and checksums. Its value decoders allocate
//! for each string and hide dictionary codes, so the values are decoded and encoded here.

pub(super) mod hybrid;
pub(super) mod to_plain;

use parquet::errors::{ParquetError, Result};

#[cold]
pub(super) fn damaged(what: &str) -> ParquetError {
    ParquetError::General(format!("it is damaged ({what})"))
}

#[cold]
pub(super) fn short_page() -> ParquetError {
    damaged("a page ends early")
}

/// The number of bits that values up to `largest` need.
pub(super) fn bit_width(largest: u32) -> usize {
    (u32::BITS - largest.leading_zeros()) as usize
}

#[inline]
fn read_varint(bytes: &[u8], at: &mut usize) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.get(*at).ok_or_else(short_page)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(damaged("a number is too long"))
}

/// The `width` bits that start at `bit`, lowest first. Bits past the end are zero.
#[inline]
fn bits_at(bytes: &[u8], bit: usize, width: usize) -> u64 {
    let rest = bytes.get(bit / 8..).unwrap_or_default();
    let window = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    (u128::from_le_bytes(window) >> (bit % 8) & ((1 << width) - 1)) as u64
}
