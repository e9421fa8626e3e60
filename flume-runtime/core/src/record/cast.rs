//! Casts between a type parameter and the concrete type that it turns out to be.
//!
//! Once inlined, each test of a type is a constant, so the branches that do not apply cost nothing.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;
use serde::de::DeserializeSeed;

/// A type that can be cast to and from.
///
/// # Safety
///
/// The type must have no lifetime in it, not even `'static`, since [`same_type`] cannot see one.
pub unsafe trait Exact: 'static {}

macro_rules! exact {
    ($($type:ty),*) => {$(
        // SAFETY: none of the types listed has a lifetime.
        unsafe impl Exact for $type {}
    )*};
}
exact!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
exact!(bool, char, String, NaiveDate, NaiveTime, NaiveDateTime, Decimal);
exact!(DateTime<Utc>, DateTime<FixedOffset>, serde_json::Value);

// SAFETY: `Option` adds no lifetime.
unsafe impl<E: Exact> Exact for Option<E> {}

/// Whether `A` and `B` are one type, lifetimes aside.
#[inline(always)]
#[must_use]
pub fn same_type<A: ?Sized, B: ?Sized>() -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

/// Whether `T` is `E`.
#[inline(always)]
#[must_use]
pub fn is<T: ?Sized, E: Exact>() -> bool {
    same_type::<T, E>()
}

/// Whether the seed does nothing but call its value's own `Deserialize`.
#[inline(always)]
#[must_use]
pub fn is_plain_seed<'de, S: DeserializeSeed<'de>>() -> bool {
    same_type::<S, PhantomData<S::Value>>()
}

/// `value` as a `T`.
///
/// # Panics
///
/// If `T` is not `E`.
#[inline(always)]
#[must_use]
pub fn make<T, E: Exact>(value: E) -> T {
    // The size is known sooner than the type. A copy of another size, even one that never runs, has
    // the compiler move every `T` in pieces.
    if const { size_of::<T>() != size_of::<E>() } || !is::<T, E>() {
        panic!("a value is cast only to its own type");
    }
    // SAFETY: `T` is `E`, which has no lifetime to differ in, and the original is not dropped.
    unsafe { transmute_copy(&ManuallyDrop::new(value)) }
}

/// `value` as an `E`, if `T` is `E` or `&E`.
#[inline(always)]
#[must_use]
pub fn take<T: ?Sized, E: Exact>(value: &T) -> Option<&E> {
    let address = std::ptr::from_ref(value);
    if is::<T, E>() {
        // SAFETY: `T` is `E`, which has no lifetime to differ in.
        Some(unsafe { &*address.cast::<E>() })
    } else if same_type::<T, &E>() {
        // SAFETY: `T` is a reference to an `E`, and it outlives the borrow of `value`.
        Some(unsafe { *address.cast::<&E>() })
    } else {
        None
    }
}

/// `value` as text, if `T` is `&str` or `String`.
#[inline(always)]
#[must_use]
pub fn take_text<T: ?Sized>(value: &T) -> Option<&str> {
    if same_type::<T, &str>() {
        // SAFETY: `T` is a reference to a `str`, and it outlives the borrow of `value`.
        return Some(unsafe { *std::ptr::from_ref(value).cast::<&str>() });
    }
    take::<T, String>(value).map(String::as_str)
}
