//! The bytes that a row keeps a value as.

#![allow(unsafe_code)]

use super::Value;
use crate::out::{append_after, append_parts};

/// A run of values. It holds only bytes that `Value::put` wrote or that passed `check_next`, so its
/// text is known to be UTF-8.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values<'a>(&'a [u8]);

pub(crate) mod tag {
    pub const NULL: u8 = 0;
    pub const BOOL: u8 = 1;
    pub const I32: u8 = 2;
    pub const I64: u8 = 3;
    pub const U64: u8 = 4;
    pub const F32: u8 = 5;
    pub const F64: u8 = 6;
    pub const DATE: u8 = 7;
    pub const TIME: u8 = 8;
    pub const UUID: u8 = 9;
    pub const DECIMAL: u8 = 10;
    pub const TIMESTAMP: u8 = 11;
    pub const TEXT: u8 = 12;
    pub const BYTES: u8 = 13;
    pub const UNTYPED: u8 = 14;
    pub const UNTYPED_NULL: u8 = 15;
    pub const LIST: u8 = 16;
    pub const MAP: u8 = 17;
    pub const JSON: u8 = 18;
    /// Added to `DECIMAL` or `TIMESTAMP` if the number needs more than 64 bits.
    pub const WIDE: u8 = 32;
}

/// A length that says that the real one follows in four bytes.
const LONG: u8 = u8::MAX;

#[inline(always)]
fn put_fixed<const N: usize>(out: &mut Vec<u8>, tag: u8, bytes: [u8; N]) {
    append_parts(out, [tag], bytes, []);
}

#[inline(always)]
fn put_sized(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    if bytes.len() < usize::from(LONG) {
        append_after(out, [tag, bytes.len() as u8], bytes);
    } else {
        append_parts(out, [tag, LONG], offset(bytes.len()), []);
        out.extend_from_slice(bytes);
    }
}

#[inline(always)]
fn put_wide(out: &mut Vec<u8>, tag: u8, number: i128, detail: u8) {
    match i64::try_from(number) {
        Ok(number) => append_parts(out, [tag], number.to_le_bytes(), [detail]),
        Err(_) => append_parts(out, [tag + tag::WIDE], number.to_le_bytes(), [detail]),
    }
}

#[inline(always)]
fn put_integer(out: &mut Vec<u8>, value: i64) {
    match i32::try_from(value) {
        Ok(value) => put_fixed(out, tag::I32, value.to_le_bytes()),
        Err(_) => put_fixed(out, tag::I64, value.to_le_bytes()),
    }
}

/// Starts a list or a map, and gives where its contents start, for `close`.
pub(crate) fn open(out: &mut Vec<u8>, tag: u8) -> usize {
    out.extend_from_slice(&[tag, LONG, 0, 0, 0, 0]);
    out.len()
}

pub(crate) fn close(out: &mut [u8], start: usize) {
    let length = offset(out.len() - start);
    out[start - length.len()..start].copy_from_slice(&length);
}

/// An encoded cell's tag and the rest, alike for text of any kind and for nulls of either kind.
pub(crate) fn comparable(cell: &[u8]) -> (u8, &[u8]) {
    match cell[0] {
        tag::UNTYPED | tag::JSON => (tag::TEXT, &cell[1..]),
        tag::UNTYPED_NULL => (tag::NULL, &[]),
        tag => (tag, &cell[1..]),
    }
}

impl Value<'_> {
    #[inline(always)]
    pub(crate) fn put(self, out: &mut Vec<u8>) {
        match self {
            Self::Int(value) => put_integer(out, value),
            Self::UInt(value) if i64::try_from(value).is_ok() => put_integer(out, value as i64),
            Self::UInt(value) => put_fixed(out, tag::U64, value.to_le_bytes()),
            Self::Null => out.push(tag::NULL),
            Self::Bool(value) => put_fixed(out, tag::BOOL, [value.into()]),
            Self::F32(value) => put_fixed(out, tag::F32, value.to_le_bytes()),
            Self::F64(value) => put_fixed(out, tag::F64, value.to_le_bytes()),
            Self::Date(days) => put_fixed(out, tag::DATE, days.to_le_bytes()),
            Self::Time(nanos) => put_fixed(out, tag::TIME, nanos.to_le_bytes()),
            Self::Uuid(value) => put_fixed(out, tag::UUID, value.to_le_bytes()),
            Self::Decimal { digits, scale } => put_wide(out, tag::DECIMAL, digits, scale),
            Self::Timestamp { nanos, utc } => put_wide(out, tag::TIMESTAMP, nanos, utc.into()),
            Self::Text(text) => put_sized(out, tag::TEXT, text.as_bytes()),
            Self::Json(text) => put_sized(out, tag::JSON, text.as_bytes()),
            Self::Bytes(bytes) => put_sized(out, tag::BYTES, bytes),
            Self::Untyped { text, is_null } => {
                put_sized(out, tag::UNTYPED + u8::from(is_null), text.as_bytes());
            }
            Self::List(cells) | Self::Map(cells) => {
                let start = open(out, if let Self::List(_) = self { tag::LIST } else { tag::MAP });
                out.extend_from_slice(cells.0);
                close(out, start);
            }
        }
    }
}

impl<'a> Values<'a> {
    /// `bytes` must start at a cell that `Value::put` wrote, or that passed `check_next`.
    #[inline]
    pub(crate) fn trusted(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Steps over the cell that `bytes` start with, if it is well formed.
    #[inline]
    pub(crate) fn check_next(bytes: &mut &'a [u8]) -> Option<()> {
        let mut cells = Self(bytes);
        let cell =
            cells.read(|text| (text.is_ascii() || str::from_utf8(text).is_ok()).then_some(""))?;
        if let Value::List(Self(mut inner)) | Value::Map(Self(mut inner)) = cell {
            while !inner.is_empty() {
                Self::check_next(&mut inner)?;
            }
        }
        *bytes = cells.0;
        Some(())
    }

    /// A map's keys, each with its value.
    pub fn pairs(mut self) -> impl Iterator<Item = (Value<'a>, Value<'a>)> {
        std::iter::from_fn(move || self.next().zip(self.next()))
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    #[inline(always)]
    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = match self.array()? {
            [LONG] => u32::from_le_bytes(self.array()?) as usize,
            [short] => short.into(),
        };
        self.0.split_off(..length)
    }

    #[inline(always)]
    fn wide(&mut self, tag: u8) -> Option<(i128, u8)> {
        let number = match tag {
            tag::WIDE.. => i128::from_le_bytes(self.array()?),
            _ => i64::from_le_bytes(self.array()?).into(),
        };
        Some((number, self.array::<1>()?[0]))
    }

    #[inline(always)]
    fn read(&mut self, text: impl Fn(&'a [u8]) -> Option<&'a str>) -> Option<Value<'a>> {
        let [tag] = self.array()?;
        Some(match tag % tag::WIDE {
            tag::NULL => Value::Null,
            tag::BOOL => Value::Bool(self.array()? != [0]),
            tag::I32 => Value::Int(i32::from_le_bytes(self.array()?).into()),
            tag::I64 => Value::Int(i64::from_le_bytes(self.array()?)),
            tag::U64 => Value::UInt(u64::from_le_bytes(self.array()?)),
            tag::F32 => Value::F32(f32::from_le_bytes(self.array()?)),
            tag::F64 => Value::F64(f64::from_le_bytes(self.array()?)),
            tag::DATE => Value::Date(i32::from_le_bytes(self.array()?)),
            tag::TIME => Value::Time(i64::from_le_bytes(self.array()?)),
            tag::UUID => Value::Uuid(u128::from_le_bytes(self.array()?)),
            tag::DECIMAL => {
                self.wide(tag).map(|(digits, scale)| Value::Decimal { digits, scale })?
            }
            tag::TIMESTAMP => {
                self.wide(tag).map(|(nanos, utc)| Value::Timestamp { nanos, utc: utc != 0 })?
            }
            tag::TEXT => Value::Text(text(self.sized()?)?),
            tag::JSON => Value::Json(text(self.sized()?)?),
            tag::BYTES => Value::Bytes(self.sized()?),
            tag::UNTYPED | tag::UNTYPED_NULL => {
                Value::Untyped { text: text(self.sized()?)?, is_null: tag == tag::UNTYPED_NULL }
            }
            tag::LIST => Value::List(Self(self.sized()?)),
            tag::MAP => Value::Map(Self(self.sized()?)),
            _ => return None,
        })
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        // SAFETY: each text in a run of values was written from a `str`, or passed `check_next`.
        self.read(|text| Some(unsafe { str::from_utf8_unchecked(text) }))
    }
}

/// The width of a cell's offset.
pub(crate) const OFFSET: usize = size_of::<u32>();

#[inline]
pub(crate) fn offset(at: usize) -> [u8; OFFSET] {
    u32::try_from(at).expect("a row holds less than 4 GiB").to_le_bytes()
}
