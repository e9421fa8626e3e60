//! Dates, times and decimals, made and taken without the text that serde shows them as.

use std::fmt;

use chrono::{
    DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Timelike, Utc,
};
use rust_decimal::Decimal;
use serde::de::{self, DeserializeSeed, Visitor};

use super::cast::{is, is_plain_seed, make, take};
use super::names::is_library_visitor;
use super::scalar::Scalar;

const NANOS: i64 = 1_000_000_000;
/// The most decimal places that a `Decimal` has. Older versions of its crate do not export this.
pub const MAX_SCALE: u32 = 28;

/// A value of one of the types that are recognized. It displays as serde spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant is named for what it holds")]
pub enum DateOrDecimal {
    Date(NaiveDate),
    Time(NaiveTime),
    DateTime(NaiveDateTime),
    DateTimeUtc(DateTime<Utc>),
    Decimal(Decimal),
}

macro_rules! casts {
    ($($variant:ident: $type:ty),*) => {
        impl DateOrDecimal {
            /// Which of these types `T` is, and whether inside an `Option`.
            #[inline(always)]
            #[must_use]
            pub fn scalar_of<T>() -> Option<(Scalar, bool)> {
                $(if is::<T, $type>() || is::<T, Option<$type>>() {
                    return Some((Scalar::$variant, is::<T, Option<$type>>()));
                })*
                None
            }

            /// `value` as a `T`, if that is its type or an `Option` of it.
            #[inline(always)]
            #[must_use]
            pub fn make<T>(value: Option<Self>) -> Option<T> {
                $(if is::<T, $type>() || is::<T, Option<$type>>() {
                    let value = match value {
                        Some(Self::$variant(value)) => Some(value),
                        Some(_) => return None,
                        None => None,
                    };
                    return if is::<T, $type>() { value.map(make) } else { Some(make(value)) };
                })*
                None
            }

            /// What `value` holds, if `T` is one of these types or an `Option` of one.
            #[inline(always)]
            #[must_use]
            pub fn take<T: ?Sized>(value: &T) -> Option<Option<Self>> {
                $(if let Some(&value) = take::<T, $type>(value) {
                    return Some(Some(Self::$variant(value)));
                }
                if let Some(&value) = take::<T, Option<$type>>(value) {
                    return Some(value.map(Self::$variant));
                })*
                None
            }
        }
    };
}
casts! {
    Date: NaiveDate, Time: NaiveTime, DateTime: NaiveDateTime, DateTimeUtc: DateTime<Utc>,
    Decimal: Decimal
}

impl DateOrDecimal {
    /// [`DateOrDecimal::scalar_of`] the seed's value, if the seed may be passed over. That of a field with
    /// `deserialize_with` builds a wrapper, and so never matches.
    #[inline(always)]
    #[must_use]
    pub fn wanted_by<'de, S: DeserializeSeed<'de>>() -> Option<(Scalar, bool)> {
        if is_plain_seed::<S>() { Self::scalar_of::<S::Value>() } else { None }
    }

    /// Whether `T`, of which [`DateOrDecimal::take`] gave a value, is an `Option`.
    #[inline(always)]
    #[must_use]
    pub fn is_optional<T: ?Sized>() -> bool {
        Scalar::of_option::<T>().is_some()
    }

    /// Gives the value to a visitor: as it is to its own type's, and as text to any other.
    #[inline]
    pub fn visit<'de, V: Visitor<'de>, E: de::Error>(self, visitor: V) -> Result<V::Value, E> {
        if is_library_visitor::<V>() {
            if let (Self::DateTimeUtc(at), true) = (self, is::<V::Value, DateTime<FixedOffset>>()) {
                return Ok(make(at.fixed_offset()));
            }
            if let Some(value) = Self::make(Some(self)) {
                return Ok(value);
            }
        }
        visitor.visit_string(self.to_string())
    }

    /// The date `days` after 1970-01-01.
    #[inline]
    #[must_use]
    pub fn date(days: i32) -> Option<Self> {
        NaiveDate::from_epoch_days(days).map(Self::Date)
    }

    /// The time `nanos` after midnight.
    #[inline]
    #[must_use]
    pub fn time(nanos: i64) -> Option<Self> {
        let seconds = nanos.div_euclid(NANOS).try_into().ok()?;
        NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos.rem_euclid(NANOS) as u32)
            .map(Self::Time)
    }

    /// The moment `nanos` after 1970 began.
    #[inline]
    #[must_use]
    pub fn timestamp(nanos: i128, utc: bool) -> Option<Self> {
        // Dividing 128 bits is a library call, and most moments fit in 64.
        let (seconds, fraction) = match i64::try_from(nanos) {
            Ok(nanos) => (nanos.div_euclid(NANOS), nanos.rem_euclid(NANOS) as u32),
            Err(_) => (
                nanos.div_euclid(NANOS.into()).try_into().ok()?,
                nanos.rem_euclid(NANOS.into()) as u32,
            ),
        };
        let moment = DateTime::from_timestamp(seconds, fraction)?;
        Some(if utc { Self::DateTimeUtc(moment) } else { Self::DateTime(moment.naive_utc()) })
    }

    /// `digits` divided by ten to the power `scale`, unless a `Decimal` would have to round it.
    #[inline]
    #[must_use]
    pub fn decimal(mut digits: i128, mut scale: u32) -> Option<Self> {
        loop {
            match Decimal::try_from_i128_with_scale(digits, scale) {
                Ok(decimal) => return Some(Self::Decimal(decimal)),
                Err(_) if scale > 0 && digits % 10 == 0 => {
                    (digits, scale) = (digits / 10, scale - 1);
                }
                Err(_) => return None,
            }
        }
    }
}

impl fmt::Display for DateOrDecimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Date(date) => write!(f, "{date:?}"),
            Self::Time(time) => write!(f, "{time:?}"),
            Self::DateTime(moment) => write!(f, "{moment:?}"),
            Self::DateTimeUtc(moment) => {
                f.write_str(&moment.to_rfc3339_opts(SecondsFormat::AutoSi, true))
            }
            Self::Decimal(decimal) => write!(f, "{decimal}"),
        }
    }
}

/// Days since 1970-01-01.
#[inline]
#[must_use]
pub fn days_of(date: NaiveDate) -> i32 {
    date.to_epoch_days()
}

/// Nanoseconds since midnight. A leap second runs into the second after it.
#[inline]
#[must_use]
pub fn nanos_of_time(time: NaiveTime) -> i64 {
    i64::from(time.num_seconds_from_midnight()) * NANOS + i64::from(time.nanosecond())
}

/// Nanoseconds since 1970 began. A leap second runs into the second after it.
#[inline]
#[must_use]
pub fn nanos_of(moment: NaiveDateTime) -> i128 {
    i128::from(moment.and_utc().timestamp()) * i128::from(NANOS) + i128::from(moment.nanosecond())
}
