//! One value of a row, and the bytes that it is kept as.

use std::fmt::{self, Display};

use crate::record::known::{Known, days_of, nanos_of, nanos_of_time};

/// One value of a row.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// It is read back as an `Int` if it fits one.
    UInt(u64),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A CSV cell or a partition's value, which is parsed as whatever it is asked for.
    Untyped {
        text: &'a str,
        is_null: bool,
    },
    /// A value as its JSON text: a number that no other cell holds exactly, or what a JSON column has.
    Json(&'a str),
    Decimal {
        digits: i128,
        scale: u8,
    },
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i64),
    /// Nanoseconds since 1970 began.
    Timestamp {
        nanos: i128,
        utc: bool,
    },
    Uuid(u128),
    List(Cells<'a>),
    /// Keys and values in turn. Also a struct.
    Map(Cells<'a>),
}

/// A run of cells. It holds only bytes that `Cell::put` wrote or that passed `check_next`, so its
/// text is known to be UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a>(&'a [u8]);

pub(super) mod tag {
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
    out.push(tag);
    out.extend_from_slice(&bytes);
}

#[inline(always)]
fn put_sized(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    if bytes.len() < usize::from(LONG) {
        out.extend_from_slice(&[tag, bytes.len() as u8]);
    } else {
        out.extend_from_slice(&[tag, LONG]);
        out.extend_from_slice(&offset(bytes.len()));
    }
    out.extend_from_slice(bytes);
}

#[inline(always)]
fn put_wide(out: &mut Vec<u8>, tag: u8, number: i128, detail: u8) {
    match i64::try_from(number) {
        Ok(number) => put_fixed(out, tag, number.to_le_bytes()),
        Err(_) => put_fixed(out, tag + tag::WIDE, number.to_le_bytes()),
    }
    out.push(detail);
}

/// Starts a list or a map, and gives where its contents start, for `close`.
pub(super) fn open(out: &mut Vec<u8>, tag: u8) -> usize {
    out.extend_from_slice(&[tag, LONG, 0, 0, 0, 0]);
    out.len()
}

pub(super) fn close(out: &mut [u8], start: usize) {
    let length = offset(out.len() - start);
    out[start - length.len()..start].copy_from_slice(&length);
}

/// An encoded cell's tag and the rest, alike for text of any kind and for nulls of either kind.
pub(super) fn comparable(cell: &[u8]) -> (u8, &[u8]) {
    match cell[0] {
        tag::UNTYPED | tag::JSON => (tag::TEXT, &cell[1..]),
        tag::UNTYPED_NULL => (tag::NULL, &[]),
        tag => (tag, &cell[1..]),
    }
}

impl Cell<'_> {
    #[inline(always)]
    pub(super) fn put(self, out: &mut Vec<u8>) {
        let mut put_integer = |value: i64| match i32::try_from(value) {
            Ok(value) => put_fixed(out, tag::I32, value.to_le_bytes()),
            Err(_) => put_fixed(out, tag::I64, value.to_le_bytes()),
        };
        match self {
            Self::Int(value) => put_integer(value),
            Self::UInt(value) if i64::try_from(value).is_ok() => put_integer(value as i64),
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

    /// Whether an `Option` reads it as `None`.
    #[inline]
    #[must_use]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null | Self::Untyped { is_null: true, .. })
    }

    /// The text of a JSON number.
    #[inline]
    #[must_use]
    pub fn json_number(&self) -> Option<&str> {
        match self {
            Self::Json(text) if text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                Some(text)
            }
            _ => None,
        }
    }

    /// The date, time or decimal, if it is one and its Rust type can hold it.
    #[inline]
    #[must_use]
    pub fn known(self) -> Option<Known> {
        match self {
            Self::Date(days) => Known::date(days),
            Self::Time(nanos) => Known::time(nanos),
            Self::Timestamp { nanos, utc } => Known::timestamp(nanos, utc),
            Self::Decimal { digits, scale } => Known::decimal(digits, scale.into()),
            _ => None,
        }
    }
}

impl From<Known> for Cell<'_> {
    #[inline]
    fn from(value: Known) -> Self {
        match value {
            Known::Date(date) => Self::Date(days_of(date)),
            Known::Time(time) => Self::Time(nanos_of_time(time)),
            Known::DateTime(at) => Self::Timestamp { nanos: nanos_of(at), utc: false },
            Known::DateTimeUtc(at) => {
                Self::Timestamp { nanos: nanos_of(at.naive_utc()), utc: true }
            }
            Known::Decimal(value) => {
                Self::Decimal { digits: value.mantissa(), scale: value.scale() as u8 }
            }
        }
    }
}

/// Text is quoted. Dates, decimals and UUIDs are spelled as their Rust types read them.
impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Text(text) | Self::Untyped { text, .. } => write!(f, "{text:?}"),
            Self::Json(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Decimal { digits, scale } => {
                let scale = usize::from(scale);
                let text = format!("{:0width$}", digits.unsigned_abs(), width = scale + 1);
                let (whole, fraction) = text.split_at(text.len() - scale);
                let (sign, point) = (&"-"[..usize::from(digits < 0)], &"."[..scale.min(1)]);
                write!(f, "{sign}{whole}{point}{fraction}")
            }
            Self::Date(_) | Self::Time(_) | Self::Timestamp { .. } => match self.known() {
                Some(known) => known.fmt(f),
                None => write!(f, "{self:?}"),
            },
            Self::Uuid(value) => {
                let hex = format!("{value:032x}");
                let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
                f.write_str(&groups.join("-"))
            }
            Self::List(cells) => {
                write!(f, "[{}]", cells.map(|cell| cell.to_string()).collect::<Vec<_>>().join(", "))
            }
            Self::Map(cells) => {
                let entries = cells.pairs().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl<'a> Cells<'a> {
    /// `bytes` must start at a cell that `Cell::put` wrote, or that passed `check_next`.
    #[inline]
    pub(super) fn trusted(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Steps over the cell that `bytes` start with, if it is well formed.
    #[inline]
    pub(super) fn check_next(bytes: &mut &'a [u8]) -> Option<()> {
        let mut cells = Self(bytes);
        let cell =
            cells.read(|text| (text.is_ascii() || str::from_utf8(text).is_ok()).then_some(""))?;
        if let Cell::List(Self(mut inner)) | Cell::Map(Self(mut inner)) = cell {
            while !inner.is_empty() {
                Self::check_next(&mut inner)?;
            }
        }
        *bytes = cells.0;
        Some(())
    }

    /// A map's keys, each with its value.
    pub fn pairs(mut self) -> impl Iterator<Item = (Cell<'a>, Cell<'a>)> {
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
    fn read(&mut self, text: impl Fn(&'a [u8]) -> Option<&'a str>) -> Option<Cell<'a>> {
        let [tag] = self.array()?;
        Some(match tag % tag::WIDE {
            tag::NULL => Cell::Null,
            tag::BOOL => Cell::Bool(self.array()? != [0]),
            tag::I32 => Cell::Int(i32::from_le_bytes(self.array()?).into()),
            tag::I64 => Cell::Int(i64::from_le_bytes(self.array()?)),
            tag::U64 => Cell::UInt(u64::from_le_bytes(self.array()?)),
            tag::F32 => Cell::F32(f32::from_le_bytes(self.array()?)),
            tag::F64 => Cell::F64(f64::from_le_bytes(self.array()?)),
            tag::DATE => Cell::Date(i32::from_le_bytes(self.array()?)),
            tag::TIME => Cell::Time(i64::from_le_bytes(self.array()?)),
            tag::UUID => Cell::Uuid(u128::from_le_bytes(self.array()?)),
            tag::DECIMAL => {
                self.wide(tag).map(|(digits, scale)| Cell::Decimal { digits, scale })?
            }
            tag::TIMESTAMP => {
                self.wide(tag).map(|(nanos, utc)| Cell::Timestamp { nanos, utc: utc != 0 })?
            }
            tag::TEXT => Cell::Text(text(self.sized()?)?),
            tag::JSON => Cell::Json(text(self.sized()?)?),
            tag::BYTES => Cell::Bytes(self.sized()?),
            tag::UNTYPED | tag::UNTYPED_NULL => {
                Cell::Untyped { text: text(self.sized()?)?, is_null: tag == tag::UNTYPED_NULL }
            }
            tag::LIST => Cell::List(Self(self.sized()?)),
            tag::MAP => Cell::Map(Self(self.sized()?)),
            _ => return None,
        })
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Cell<'a>> {
        // SAFETY: each text in a run of cells was written from a `str`, or passed `check_next`.
        self.read(|text| Some(unsafe { str::from_utf8_unchecked(text) }))
    }
}

/// The width of a cell's offset.
pub(super) const OFFSET: usize = size_of::<u32>();

#[inline]
pub(super) fn offset(at: usize) -> [u8; OFFSET] {
    u32::try_from(at).expect("a row holds less than 4 GiB").to_le_bytes()
}
