//! Has rustc confirm that a method in a user's closure is the standard one of that name.
//!
//! The macro sees `row.note.is_empty()`, which may as well call a method of the user's own trait.
//! So code that never runs makes the same call on a [`Receiver`], with a stand-in for the method
//! placed just ahead of the standard one. Lookup tries the receiver by value, by `&` and by `&mut`,
//! and then does the same for what it derefs to. It thus finds the stand-in, and gives [`Standard`],
//! exactly if nothing of the user's comes first.
//!
//! | the standard method is found | its stand-in is |
//! |---|---|
//! | at the first try | a method of [`Receiver`] |
//! | by `&` | a method by value |
//! | after a deref | a method by `&mut`, before that deref |
//!
//! A user's method by value that hides a standard one by `&` ties with the stand-in, which is a
//! compile error.

#![allow(missing_docs, reason = "only generated code uses it")]
#![allow(clippy::wrong_self_convention, clippy::should_implement_trait, clippy::must_use_candidate)]

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::Arc;

use flume_core::record::chrono::{DateTime, Days, Months, NaiveDate, NaiveDateTime};
use flume_core::record::chrono::{TimeDelta, TimeZone};
use flume_core::types::{Witness, never};

use super::operand::{Examined, Ordered, Unexamined};

/// What a stand-in gives.
pub struct Standard;

/// What [`Probed`] has rustc infer for anything else.
pub struct Other;

pub trait Origin {
    const IS_STANDARD: bool;
}

impl Origin for Standard {
    const IS_STANDARD: bool = true;
}

impl Origin for Other {
    const IS_STANDARD: bool = false;
}

pub fn is_standard<O: Origin>(_: Witness<O>) -> bool {
    O::IS_STANDARD
}

/// The result of a call that may have found a stand-in.
pub struct Probed<T>(pub T);

impl Probed<Standard> {
    pub fn __flume_origin<R>(self, _: Witness<Standard>, _real: &R) {}
}

/// Derefs to the receiver of the user's call.
pub struct Receiver<R: ?Sized>(PhantomData<R>);

impl<R: ?Sized> Receiver<R> {
    pub fn of(_: &R) -> Self {
        Self(PhantomData)
    }
}

impl<R: ?Sized> Deref for Receiver<R> {
    type Target = R;

    fn deref(&self) -> &R {
        never()
    }
}

impl<R: ?Sized> DerefMut for Receiver<R> {
    fn deref_mut(&mut self) -> &mut R {
        never()
    }
}

/// The standard method `M` takes exactly this type.
pub trait Takes<M> {}

/// The standard method `M` takes a reference to this type.
pub trait Borrows<M> {}

/// The standard method `M` is the first to be found once this type is dereferenced.
pub trait LeadsTo<M> {}

impl<M, T: Borrows<M> + ?Sized> Takes<M> for &T {}
impl<M, R: Takes<M>> LeadsTo<M> for &R {}
impl<M> LeadsTo<M> for String where str: Borrows<M> {}
impl<M> LeadsTo<M> for Box<str> where str: Borrows<M> {}
impl<M> LeadsTo<M> for Arc<str> where str: Borrows<M> {}
impl<M> LeadsTo<M> for Cow<'_, str> where str: Borrows<M> {}
impl<M, T> LeadsTo<M> for Vec<T> where [T]: Borrows<M> {}
impl<M, T> LeadsTo<M> for Box<[T]> where [T]: Borrows<M> {}
impl<M, T, const N: usize> LeadsTo<M> for [T; N] where [T]: Borrows<M> {}

/// Each row is a method with its parameters, and the types that have it, each after its generics.
macro_rules! methods {
    ($($name:ident $parameters:tt $how:ident: $({$($generics:tt)*} $type:ty),+;)*) => {
        $(methods!(@one $name $parameters $($how {$($generics)*} $type),+);)*

        /// The traits that a probe has in scope.
        pub mod stand_ins {
            pub use super::OtherResult as _;
            $(pub use super::$name::{BeforeDeref as _, CallYourOwnMethodByItsPath as _};)*
        }
    };
    (@one $name:ident ($($parameter:ty),*) $($how:ident {$($generics:tt)*} $type:ty),+) => {
        pub mod $name {
            use super::*;

            pub struct Method;

            $(impl<$($generics)*> $how<Method> for $type {})+

            impl<R: Takes<Method>> Receiver<R> {
                pub fn $name(self, $(_: $parameter),*) -> Standard {
                    Standard
                }
            }

            pub trait CallYourOwnMethodByItsPath: Sized {
                fn $name(self, $(_: $parameter),*) -> Standard {
                    Standard
                }
            }

            pub trait BeforeDeref {
                fn $name(&mut self, $(_: $parameter),*) -> Standard {
                    Standard
                }
            }

            impl<T: Borrows<Method>> CallYourOwnMethodByItsPath for T {}
            impl<T: LeadsTo<Method>> BeforeDeref for T {}
        }
    };
}

/// The probe passes `|_| true` for a closure.
type Test = fn(()) -> bool;

methods! {
    as_str() Borrows: {} String;
    as_ref() Borrows: {T} Option<T>;
    as_deref() Borrows: {T} Option<T>;
    as_slice() Borrows: {T} Vec<T>, {T, const N: usize} [T; N];
    clone() Borrows: {T: Ordered + Clone} T, {T: Ordered + Clone} Vec<T>, {T: ?Sized} Arc<T>;
    is_some() Borrows: {T} Option<T>;
    is_none() Borrows: {T} Option<T>;
    is_some_and(Test) Takes: {T} Option<T>;
    is_none_or(Test) Takes: {T} Option<T>;
    map_or(bool, Test) Takes: {T} Option<T>;
    unwrap() Takes: {T} Option<T>, {T, E} Result<T, E>;
    expect(impl Sized) Takes: {T} Option<T>, {T, E} Result<T, E>;
    starts_with(impl Sized) Borrows: {} str, {T} [T];
    ends_with(impl Sized) Borrows: {} str, {T} [T];
    trim() Borrows: {} str;
    contains(impl Sized) Borrows: {} str, {T} [T], {T} BTreeSet<T>, {T, S} HashSet<T, S>, {T} Range<T>,
        {T} RangeInclusive<T>, {T} RangeFrom<T>, {T} RangeTo<T>, {T} RangeToInclusive<T>;
    contains_key(impl Sized) Borrows: {K, V} BTreeMap<K, V>, {K, V, S} HashMap<K, V, S>;
    is_empty() Borrows: {} str, {} String, {T} [T], {T} Vec<T>, {T} BTreeSet<T>,
        {T, S} HashSet<T, S>, {K, V} BTreeMap<K, V>, {K, V, S} HashMap<K, V, S>;
    len() Borrows: {} str, {} String, {T} [T], {T} Vec<T>, {T} BTreeSet<T>,
        {T, S} HashSet<T, S>, {K, V} BTreeMap<K, V>, {K, V, S} HashMap<K, V, S>;
    is_nan() Takes: {} f32, {} f64;
    year() Borrows: {} NaiveDate, {} NaiveDateTime, {Z: TimeZone} DateTime<Z>;
    month() Borrows: {} NaiveDate, {} NaiveDateTime, {Z: TimeZone} DateTime<Z>;
    day() Borrows: {} NaiveDate, {} NaiveDateTime, {Z: TimeZone} DateTime<Z>;
    and_utc() Borrows: {} NaiveDateTime;
    and_hms_opt(u32, u32, u32) Borrows: {} NaiveDate;
}

/// The user's method was found, so its result has the type that it has in the real call.
pub trait OtherResult<R>: Sized {
    fn __flume_origin(self, _: Witness<Other>, _real: &R) {}
}

impl<R> OtherResult<R> for Probed<R> {}

/// A type whose operators and constructors are not the user's.
pub trait Library {}

impl<T: Ordered + ?Sized> Library for T {}
impl<T: Ordered, E> Library for Result<T, E> {}
impl Library for TimeDelta {}
impl Library for Days {}
impl Library for Months {}
impl Library for std::time::Duration {}

impl<T: Library + ?Sized> Examined<'_, T> {
    pub fn __flume_type_origin(&self, _: Witness<Standard>) {}
}

/// Only the standard `None` is free to be an `Option` of this type.
impl Examined<'_, Option<Standard>> {
    pub fn __flume_none_origin(&self, _: Witness<Standard>) {}
}

impl Unexamined {
    pub fn __flume_type_origin(&self, _: Witness<Other>) {}

    pub fn __flume_none_origin(&self, _: Witness<Other>) {}
}

/// Under a glob import of this, a `matches!` of the user's own is ambiguous, and so a compile error.
pub mod standard_matches {
    pub use std::matches;
}
