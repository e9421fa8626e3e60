//! The types that fill one cell.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::cast::same_type;

/// A type with no parts. `usize` and `isize` count as 64 bits wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "most variants are named for their Rust type")]
pub enum Scalar {
    Unit,
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    Char,
    Text,
    Bytes,
    /// `NaiveDate`.
    Date,
    /// `NaiveTime`.
    Time,
    /// `NaiveDateTime`.
    DateTime,
    /// `DateTime<Utc>`.
    DateTimeUtc,
    /// `DateTime<FixedOffset>`, which is also what the visitor of any other `DateTime` builds.
    DateTimeOffset,
    /// `rust_decimal::Decimal`.
    Decimal,
}

macro_rules! recognize {
    ($($scalar:ident: $($type:ty),+;)*) => {
        impl Scalar {
            /// What `T` is, or what it refers to.
            #[inline(always)]
            #[must_use]
            pub fn of<T: ?Sized>() -> Option<Self> {
                $(if $(is_or_refers_to::<T, $type>())||+ {
                    return Some(Self::$scalar);
                })*
                same_type::<T, str>().then_some(Self::Text)
            }

            /// What `T` holds, if it is an `Option`.
            #[inline(always)]
            #[must_use]
            pub fn of_option<T: ?Sized>() -> Option<Self> {
                $(if $(is_or_refers_to::<T, Option<$type>>())||+ {
                    return Some(Self::$scalar);
                })*
                None
            }
        }
    };
}

recognize! {
    Unit: (); Bool: bool; Char: char; F32: f32; F64: f64;
    I8: i8; I16: i16; I32: i32; I64: i64, isize; I128: i128;
    U8: u8; U16: u16; U32: u32; U64: u64, usize; U128: u128;
    Text: String, &str, Cow<'_, str>, Box<str>;
    Date: NaiveDate; Time: NaiveTime; DateTime: NaiveDateTime;
    DateTimeUtc: DateTime<Utc>; DateTimeOffset: DateTime<FixedOffset>;
    Decimal: Decimal;
}

#[inline(always)]
fn is_or_refers_to<T: ?Sized, U>() -> bool {
    same_type::<T, U>() || same_type::<T, &U>()
}

impl Scalar {
    /// Whether it is a date, a time or both.
    #[inline(always)]
    #[must_use]
    pub fn is_moment(self) -> bool {
        use Scalar::{Date, DateTime, DateTimeOffset, DateTimeUtc, Time};
        matches!(self, Date | Time | DateTime | DateTimeUtc | DateTimeOffset)
    }

    /// The width in bits of an integer, and whether it has a sign.
    #[must_use]
    pub fn integer(self) -> Option<(u8, bool)> {
        Some(match self {
            Self::I8 => (8, true),
            Self::I16 => (16, true),
            Self::I32 => (32, true),
            Self::I64 => (64, true),
            Self::I128 => (128, true),
            Self::U8 => (8, false),
            Self::U16 => (16, false),
            Self::U32 => (32, false),
            Self::U64 => (64, false),
            Self::U128 => (128, false),
            _ => return None,
        })
    }
}

/// The values of an integer of this width in bits, with or without a sign, as far as an `i128` goes.
#[must_use]
pub fn integer_range((bits, is_signed): (u8, bool)) -> RangeInclusive<i128> {
    let max = i128::MAX >> (128 - bits).saturating_sub(u8::from(!is_signed));
    (if is_signed { -max - 1 } else { 0 })..=max
}
