//! The values in a comparison, if their types are ones whose order we know.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{Bound, Deref, Range, RangeBounds, RangeFrom, RangeInclusive};
use std::ops::{RangeTo, RangeToInclusive};

use flume_core::record::chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use flume_core::record::chrono::{TimeZone, Timelike};
use flume_core::record::rust_decimal::Decimal;
use flume_core::record::{DateOrDecimal, Value};

use super::predicate::Constant::{self, Number};

/// Searching a longer list costs about what the user's own lookup does.
const MAX_MEMBERS: usize = 1000;

/// One side of a comparison.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// Its type or its value has no place in an order that we know.
    Unknown,
    /// An `Option` that is `None`.
    Null,
    /// A value, or `Some` of one.
    Known(Constant),
}

/// What `contains` is called on.
pub enum Members {
    /// Its type is not one that we know, or it is too large.
    Unknown,
    /// Exactly these.
    Listed(Vec<Operand>),
    /// A range.
    Between(Bound<Operand>, Bound<Operand>),
}

/// A value of any type. Method lookup finds these methods if the type has the bound that they
/// need, and those of `Unexamined` if not, so that every closure still compiles.
pub struct Examined<'a, T: ?Sized>(pub &'a T);

/// What [`Examined`] falls back on.
pub struct Unexamined;

impl<T: ?Sized> Deref for Examined<'_, T> {
    type Target = Unexamined;

    fn deref(&self) -> &Unexamined {
        &Unexamined
    }
}

#[doc(hidden)]
impl<T: Ordered + ?Sized> Examined<'_, T> {
    pub fn __flume_operand(&self) -> Operand {
        self.0.operand()
    }
}

#[doc(hidden)]
impl<T: Container + ?Sized> Examined<'_, T> {
    pub fn __flume_members(&self) -> Members {
        self.0.members()
    }
}

#[doc(hidden)]
impl Unexamined {
    pub fn __flume_operand(&self) -> Operand {
        Operand::Unknown
    }

    pub fn __flume_members(&self) -> Members {
        Members::Unknown
    }
}

/// A type whose `==` and `<` are those of its [`Operand`].
pub trait Ordered {
    const IS_OPTION: bool = false;

    fn operand(&self) -> Operand;
}

macro_rules! ordered {
    ($($($type:ty),+: |$value:ident| $constant:expr;)*) => {$($(
        impl Ordered for $type {
            fn operand(&self) -> Operand {
                let $value = self;
                Option::from($constant).map_or(Operand::Unknown, Operand::Known)
            }
        }
    )+)*};
}

ordered! {
    bool: |flag| Number(Value::Bool(*flag));
    i64: |number| Number(Value::Int(*number));
    i8, i16, i32, u8, u16, u32: |number| Number(Value::Int(i64::from(*number)));
    isize: |number| Number(Value::Int(*number as i64));
    u64: |number| Number(Value::UInt(*number));
    usize: |number| Number(Value::UInt(*number as u64));
    i128: |number| whole(*number);
    u128: |number| i128::try_from(*number).ok().map(whole);
    f32: |number| (!number.is_nan()).then_some(Number(Value::F32(*number)));
    f64: |number| (!number.is_nan()).then_some(Number(Value::F64(*number)));
    char, str, String, Box<str>, Cow<'_, str>: |text| Constant::Text(text.to_string());
    Decimal: |number| Number(DateOrDecimal::Decimal(*number).into());
    NaiveDate: |date| Number(DateOrDecimal::Date(*date).into());
    NaiveTime: |time| (!is_leap(time)).then(|| Number(DateOrDecimal::Time(*time).into()));
    NaiveDateTime: |at| (!is_leap(at)).then(|| Number(DateOrDecimal::DateTime(*at).into()));
}

pub(super) fn whole(digits: i128) -> Constant {
    Number(Value::Decimal { digits, scale: 0 })
}

/// A leap second sorts before the next second, but has the same count of nanoseconds.
fn is_leap(time: &impl Timelike) -> bool {
    time.nanosecond() >= 1_000_000_000
}

impl<Zone: TimeZone> Ordered for DateTime<Zone> {
    fn operand(&self) -> Operand {
        self.naive_utc().operand()
    }
}

impl<T: Ordered + ?Sized> Ordered for &T {
    const IS_OPTION: bool = T::IS_OPTION;

    fn operand(&self) -> Operand {
        T::operand(self)
    }
}

impl<T: Ordered> Ordered for Option<T> {
    const IS_OPTION: bool = true;

    fn operand(&self) -> Operand {
        // A column has one null, which cannot stand for both `None` and `Some(None)`.
        if T::IS_OPTION {
            Operand::Unknown
        } else {
            self.as_ref().map_or(Operand::Null, T::operand)
        }
    }
}

/// A type whose `contains` or `contains_key` is true of exactly its [`Members`].
pub trait Container {
    fn members(&self) -> Members;
}

impl<C: Container + ?Sized> Container for &C {
    fn members(&self) -> Members {
        C::members(self)
    }
}

macro_rules! listed {
    ($([$($generics:tt)*] $type:ty, $items:ident;)*) => {$(
        impl<T: Ordered, $($generics)*> Container for $type {
            fn members(&self) -> Members {
                if self.len() > MAX_MEMBERS {
                    return Members::Unknown;
                }
                Members::Listed(self.$items().map(T::operand).collect())
            }
        }
    )*};
}

listed! {
    [] [T], iter;
    [const N: usize] [T; N], iter;
    [] Vec<T>, iter;
    [] BTreeSet<T>, iter;
    [S] HashSet<T, S>, iter;
    [V] BTreeMap<T, V>, keys;
    [V, S] HashMap<T, V, S>, keys;
}

macro_rules! ranges {
    ($($range:ident)*) => {$(
        impl<T: Ordered> Container for $range<T> {
            fn members(&self) -> Members {
                Members::Between(self.start_bound().map(T::operand), self.end_bound().map(T::operand))
            }
        }
    )*};
}

ranges!(Range RangeInclusive RangeFrom RangeTo RangeToInclusive);
