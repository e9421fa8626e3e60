//! Decoded values of one column: a batch, or a dictionary.

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

use super::long_decimals;
use super::slots::{gather, spread};
use super::strings::{Strings, next_plain};
use crate::encoding::short_page;
use crate::types::{DAY_NANOS, EPOCH_DAY};

/// How a plain value is stored, which also decides the vector of [`Values`] that holds it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plain {
    Bit,
    Int32,
    Uint32,
    Int64,
    Uint64,
    Half,
    Float,
    Double,
    /// A timestamp, which becomes nanoseconds.
    Int96,
    /// A big-endian number that fits in 64 bits. With no width, each has its own length.
    Short(Option<usize>),
    /// A big-endian number that fits in 128 bits.
    Wide(Option<usize>),
    /// A longer one with so many decimal places, which becomes text.
    Long(Option<usize>, u8),
    Bytes(Option<usize>),
}

impl Plain {
    /// The size of a value in bytes, if all have one.
    pub(super) fn width(self) -> Option<usize> {
        match self {
            Self::Bit => Some(0),
            Self::Half => Some(2),
            Self::Int32 | Self::Uint32 | Self::Float => Some(4),
            Self::Int64 | Self::Uint64 | Self::Double => Some(8),
            Self::Int96 => Some(12),
            Self::Short(width) | Self::Wide(width) | Self::Long(width, _) | Self::Bytes(width) => {
                width
            }
        }
    }

    /// The bytes that the first `count` values of `page` take.
    pub(super) fn size_of(self, page: &[u8], count: usize) -> Result<usize> {
        if let Some(width) = self.width() {
            return width
                .checked_mul(count)
                .filter(|&size| size <= page.len())
                .ok_or_else(short_page);
        }
        let mut rest = page;
        (0..count).try_for_each(|_| next_plain(&mut rest, None).map(drop))?;
        Ok(page.len() - rest.len())
    }
}

/// A column uses one of these vectors. The others stay empty, so that a single bounds check also
/// tells whether a value is of the kind that a field asks for.
#[derive(Default)]
pub(super) struct Values {
    pub(super) signed: Vec<i64>,
    pub(super) unsigned: Vec<u64>,
    pub(super) floats: Vec<f64>,
    pub(super) wide: Vec<i128>,
    pub(super) strings: Strings,
}

impl Values {
    pub(super) fn clear(&mut self) {
        self.signed.clear();
        self.unsigned.clear();
        self.floats.clear();
        self.wide.clear();
        self.strings.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.signed.len()
            + self.unsigned.len()
            + self.floats.len()
            + self.wide.len()
            + self.strings.len()
    }

    /// The number at `index`, if the column holds signed numbers of either width.
    #[inline(always)]
    pub(super) fn number(&self, index: usize) -> Option<i128> {
        self.signed.get(index).map(|&short| short.into()).or_else(|| self.wide.get(index).copied())
    }

    /// Adds the first `count` values of `page`, and says how many bytes they took.
    pub(super) fn add_plain(&mut self, plain: Plain, page: &Bytes, count: usize) -> Result<usize> {
        fn each<const N: usize, T>(to: &mut Vec<T>, bytes: &[u8], convert: impl Fn([u8; N]) -> T) {
            to.extend(bytes.as_chunks().0.iter().map(|&value| convert(value)));
        }
        if let Plain::Bytes(width) = plain {
            return self.strings.add_plain(page, width, count);
        }
        let bytes = &page[..plain.size_of(page, count)?];
        match plain {
            Plain::Int32 => each(&mut self.signed, bytes, |b| i32::from_le_bytes(b).into()),
            Plain::Uint32 => each(&mut self.signed, bytes, |b| u32::from_le_bytes(b).into()),
            Plain::Int64 => each(&mut self.signed, bytes, i64::from_le_bytes),
            Plain::Uint64 => each(&mut self.unsigned, bytes, u64::from_le_bytes),
            Plain::Half => each(&mut self.floats, bytes, |b| half(u16::from_le_bytes(b))),
            Plain::Float => each(&mut self.floats, bytes, |b| f32::from_le_bytes(b).into()),
            Plain::Double => each(&mut self.floats, bytes, f64::from_le_bytes),
            Plain::Int96 => each(&mut self.wide, bytes, int96_nanos),
            Plain::Wide(Some(16)) => each(&mut self.wide, bytes, i128::from_be_bytes),
            Plain::Short(Some(width @ 1..=8)) => self.signed.extend((0..count).map(|index| {
                let rest = &bytes[index * width..];
                match rest.first_chunk() {
                    Some(&word) => i64::from_be_bytes(word) >> (64 - 8 * width),
                    None => big_endian(&rest[..width]).unwrap_or_default() as i64,
                }
            })),
            Plain::Short(width) => add_big_endian(&mut self.signed, bytes, width, count)?,
            Plain::Wide(width) => add_big_endian(&mut self.wide, bytes, width, count)?,
            Plain::Long(width, scale) => {
                let page = long_decimals::to_text(bytes, width, scale, count)?;
                self.strings.add_plain(&page, None, count)?;
            }
            Plain::Bit | Plain::Bytes(_) => unreachable!("bits are read as codes"),
        }
        Ok(bytes.len())
    }

    /// Adds the entries of `dictionary` at `codes`. With `wanted`, only those positions are right.
    pub(super) fn add_coded(&mut self, dictionary: &Self, codes: &[u32], wanted: Option<&[u32]>) {
        gather(&mut self.signed, &dictionary.signed, codes, wanted, 0);
        gather(&mut self.unsigned, &dictionary.unsigned, codes, wanted, 0);
        gather(&mut self.floats, &dictionary.floats, codes, wanted, 0.0);
        gather(&mut self.wide, &dictionary.wide, codes, wanted, 0);
        self.strings.add_coded(&dictionary.strings, codes, wanted);
    }

    /// Moves each value to its slot, leaving a gap for each null.
    pub(super) fn spread(&mut self, nulls: &[bool]) {
        spread(&mut self.signed, nulls, 0);
        spread(&mut self.unsigned, nulls, 0);
        spread(&mut self.floats, nulls, 0.0);
        spread(&mut self.wide, nulls, 0);
        self.strings.spread(nulls);
    }
}

fn add_big_endian<T: TryFrom<i128>>(
    to: &mut Vec<T>,
    mut bytes: &[u8],
    width: Option<usize>,
    count: usize,
) -> Result<()> {
    let too_long =
        || ParquetError::General("a decimal is empty, or has more digits than its type".into());
    for _ in 0..count {
        let value =
            big_endian(next_plain(&mut bytes, width)?).and_then(|value| value.try_into().ok());
        to.push(value.ok_or_else(too_long)?);
    }
    Ok(())
}

/// Two's complement, if it fits.
pub(super) fn big_endian(bytes: &[u8]) -> Option<i128> {
    let sign = if bytes.first()? & 0x80 == 0 { 0 } else { -1_i128 };
    let (excess, low) = bytes.split_at(bytes.len().saturating_sub(16));
    let value = low.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte));
    (excess.iter().all(|&byte| byte == sign as u8) && (value < 0) == (sign < 0)).then_some(value)
}

fn int96_nanos([within_day @ .., a, b, c, d]: [u8; 12]) -> i128 {
    let days = i128::from(i32::from_le_bytes([a, b, c, d])) - EPOCH_DAY;
    days * DAY_NANOS + i128::from(i64::from_le_bytes(within_day))
}

/// An IEEE half-precision float.
fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
