//! Turns what a sort orders by into bytes that order the same way.
//!
//! No key is the start of another, so the keys of a tuple's fields can follow one another. A key
//! stops early where it gets too long or meets a type whose order is not known. Its last byte says
//! so, and rows whose keys are then equal are compared in full.

use std::cmp::Reverse;
use std::ops::Deref;

use flume_core::record::chrono::{NaiveDate, NaiveTime, Timelike};
use flume_core::record::{DateOrDecimal, days_of};
use flume_core::record::{MAX_SCALE, POWERS_OF_TEN};
use flume_core::types::Witness;
use flume_core::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Ref, Reversed, Slice, Text, for_each_tuple,
};

const MAX_KEY: usize = 80;

/// The bytes of one row's key, as they are written.
pub struct SortKey {
    bytes: [u8; MAX_KEY + 1],
    length: usize,
    /// How long it may get. It is 0 once the key has stopped.
    limit: usize,
}

/// Whether rows that have this finished key are equal.
#[inline]
pub(super) fn is_decisive(key: &[u8]) -> bool {
    key.last() == Some(&1)
}

/// Appends `value`, which has the shape `S`, to `key`.
#[inline(always)]
pub fn put_sort_key<T: Ordered<S>, S>(_: Witness<S>, value: &T, key: &mut SortKey) {
    value.put(key);
}

impl SortKey {
    pub(super) fn new() -> Self {
        Self { bytes: [0; MAX_KEY + 1], length: 0, limit: MAX_KEY }
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        (self.length, self.limit) = (0, MAX_KEY);
    }

    /// Leaves the rest of the order to the comparison.
    #[inline(always)]
    pub fn stop(&mut self) {
        self.limit = 0;
    }

    #[inline(always)]
    pub(super) fn finish(&mut self) -> &[u8] {
        self.bytes[self.length] = u8::from(self.limit > 0);
        &self.bytes[..=self.length]
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.length + N > self.limit {
            return self.stop();
        }
        self.bytes[self.length..][..N].copy_from_slice(&bytes);
        self.length += N;
    }

    /// UTF-8 has no byte 255, so adding one to each frees 0 to end the text.
    #[inline]
    fn put_text(&mut self, text: &str) {
        let room = &mut self.bytes[self.length..self.limit.max(self.length)];
        room.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte.wrapping_add(1));
        self.length += text.len().min(room.len());
        self.put([0]);
    }

    #[inline]
    fn put_list<T: Ordered<S>, S>(&mut self, items: &[T]) {
        for item in items.iter().take(MAX_KEY) {
            self.put([1]);
            item.put(self);
        }
        self.put([0]);
    }

    #[inline(always)]
    fn put_reversed<T: Ordered<S>, S>(&mut self, value: &T) {
        let start = self.length;
        value.put(self);
        self.bytes[start..self.length].iter_mut().for_each(|byte| *byte = !*byte);
    }

    #[inline(always)]
    fn put_leaf(&mut self, value: &impl Ordered<Leaf>) {
        value.put(self);
    }

    /// A date, a time or a decimal is known by its type. Any other type has an order of its own.
    #[inline(always)]
    fn put_opaque<T>(&mut self, value: &T) {
        let (Some(known), Some((_, false))) =
            (DateOrDecimal::take(value), DateOrDecimal::scalar_of::<T>())
        else {
            return self.stop();
        };
        let mut put_moment = |date: Option<NaiveDate>, time: Option<NaiveTime>| {
            date.inspect(|date| self.put_leaf(&days_of(*date)));
            // Kept apart, since a leap second has more than a billion nanoseconds.
            time.inspect(|time| self.put_leaf(&time.num_seconds_from_midnight()));
            time.inspect(|time| self.put_leaf(&time.nanosecond()));
        };
        match known {
            Some(DateOrDecimal::Date(date)) => put_moment(Some(date), None),
            Some(DateOrDecimal::Time(time)) => put_moment(None, Some(time)),
            Some(DateOrDecimal::DateTime(moment)) => {
                put_moment(Some(moment.date()), Some(moment.time()))
            }
            Some(DateOrDecimal::DateTimeUtc(utc)) => {
                put_moment(Some(utc.date_naive()), Some(utc.time()))
            }
            Some(DateOrDecimal::Decimal(decimal)) => {
                self.put_decimal(decimal.mantissa(), decimal.scale())
            }
            None => self.stop(),
        }
    }

    /// The sign, the place of the first digit, and then the digits, aligned to the left.
    #[inline]
    fn put_decimal(&mut self, digits: i128, scale: u32) {
        let magnitude = digits.unsigned_abs().checked_ilog10().map_or(0x80 << 104, |power| {
            let aligned =
                digits.unsigned_abs() * POWERS_OF_TEN[(MAX_SCALE - power) as usize] as u128;
            u128::from(0xc0 + power - scale) << 104 | aligned
        });
        let [_, _, bytes @ ..] = if digits < 0 { !magnitude } else { magnitude }.to_be_bytes();
        self.put(bytes);
    }
}

/// A type of shape `S` that can be written to a [`SortKey`]. It must agree with `rank`, which
/// compares the ties and reports a type that has no order.
pub trait Ordered<S> {
    /// Appends the value to `key`.
    fn put(&self, key: &mut SortKey);
}

macro_rules! ordered {
    ($([$($generics:tt)*] $type:ty: $shape:ty, |$value:pat_param, $key:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Ordered<$shape> for $type {
            #[inline(always)]
            fn put(&self, $key: &mut SortKey) {
                let $value = self;
                $body;
            }
        }
    )*};
}

macro_rules! numbers {
    ($($integer:ty),*; $($float:ty: $bits:ty),*) => {
        ordered! {
            // The least value of a signed type has only its sign bit set.
            $([] $integer: Leaf, |number, key| key.put((number ^ <$integer>::MIN).to_be_bytes());)*
            // A negative float is the less, the greater its other bits. Every NaN is the greatest.
            $([] $float: Leaf, |number, key| {
                let bits = if number.is_nan() { <$bits>::MAX } else { number.to_bits().cast_signed() };
                key.put_leaf(&if bits < 0 { bits ^ <$bits>::MAX } else { bits })
            };)*
        }
    };
}
numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize; f32: i32, f64: i64);

ordered! {
    [] (): Leaf, |(), key| key.put([]);
    [] bool: Leaf, |flag, key| key.put([u8::from(*flag)]);
    [] char: Leaf, |letter, key| key.put_leaf(&u32::from(*letter));
    [] String: Leaf, |text, key| key.put_text(text);
    [T: AsRef<str>] T: Text, |text, key| key.put_text(text.as_ref());
    [T] T: Opaque, |value, key| key.put_opaque(value);
    [T] T: PathText, |_, key| key.stop();
    [T: Deref<Target: Ordered<S>>, S] T: Ref<S>, |value, key| Ordered::put(&**value, key);
    [T: Deref<Target = [U]>, U: Ordered<S>, S] T: Slice<S>, |items, key| key.put_list(items);
    [T: Ordered<S>, S] Vec<T>: List<S>, |items, key| key.put_list(items);
    [T: Ordered<S>, S] Reverse<T>: Reversed<S>, |value, key| key.put_reversed(&value.0);
    [T: Ordered<S>, S] Option<T>: Maybe<S>, |option, key| {
        key.put([u8::from(option.is_some())]);
        option.iter().for_each(|value| value.put(key))
    };
}

macro_rules! ordered_tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        ordered! {
            [$($type: Ordered<$shape>, $shape),*] ($($type,)*): ($($shape,)*),
                |tuple, key| { $(tuple.$index.put(key);)* };
        }
    };
}
for_each_tuple!(ordered_tuple);
