//! Checks that give one error, however much generated code depends on them.
//!
//! Each passes a value through, with a type that is a projection of the trait being checked. The
//! trait has two impls, of which one never applies, so rustc has to evaluate the other's bounds
//! before it can choose. If they fail, the value's type stays unknown, and what follows is silent.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use flume_core::agg::Aggregator;
use flume_core::codec::wire::{Decode, GroupKey, Lend, Wire};
use flume_core::types::Witness;

/// Selects the impl that applies.
pub struct Holds;
/// Selects the impl that never does.
pub struct Fails;
/// Nothing implements it.
pub trait Impossible {
    /// A type that rustc can never work out.
    type Unknown;
}

macro_rules! gates {
    ($($gate:ident($other:ident) for [$($generics:tt)*] $subject:ident, $message:literal, $label:literal, $($note:literal),+;)*) => {$(
        #[doc = $message]
        #[diagnostic::on_unimplemented(message = $message, label = $label, $(note = $note),+)]
        pub trait $gate<Other, Choice> {
            /// `X`.
            type Passed<X>;

            /// Returns `value`.
            fn pass<X>(value: X) -> Self::Passed<X>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $gate<$other, Holds> for $subject {
            type Passed<X> = X;

            #[inline(always)]
            fn pass<X>(value: X) -> X {
                value
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, Other> $gate<Other, Fails> for T
        where
            PhantomData<T>: Impossible,
        {
            type Passed<X> = <PhantomData<T> as Impossible>::Unknown;

            fn pass<X>(_: X) -> Self::Passed<X> {
                flume_core::types::never()
            }
        }
    )*};
}

gates! {
    Crosses(S) for [T: Decode<S>, S] T,
        "`{Self}` cannot cross a shuffle, because it cannot be serialized and read back",
        "this operator shuffles its input",
        "derive `serde::Serialize` and `serde::Deserialize`, and fold or collect a group's `Values`",
        "for a generic type, add the bound `flume_runtime::Record`",
        "serde has no traits for an array of over 32 elements, so make a `Vec` of it with `to_vec()`";
    Lends(S) for ['a, T: Lend<'a, S>, S] T,
        "`{Self}` cannot cross a shuffle, because it cannot be serialized and read back",
        "this operator shuffles its input",
        "derive `serde::Serialize` and `serde::Deserialize`, and fold or collect a group's `Values`",
        "for a generic type, add the bound `flume_runtime::Record`",
        "serde has no traits for an array of over 32 elements, so make a `Vec` of it with `to_vec()`";
    IsKey(S) for [T: GroupKey + Decode<S>, S] T,
        "`{Self}` cannot be a grouping key, because it is not `Hash + Eq + Serialize + Deserialize`",
        "this operator groups by key",
        "derive those and `PartialEq`; for a float, group by an integer instead, such as cents or `to_bits()`",
        "for a generic type, add the bound `flume_runtime::Key`";
    IsSent(S) for [T: Send, S] T,
        "`{Self}` cannot be sent between threads, so it cannot be part of a value",
        "this gathers what the threads have made",
        "for a generic type, add the bound `flume_runtime::Record`, or `flume_runtime::Key` for a key";
    IsStorable(S) for ['de, T: Serialize + Deserialize<'de>, S] T,
        "`{Self}` cannot be serialized, so this collection cannot be stored",
        "this waits for a value, or enters or leaves a loop or an arm",
        "derive `serde::Serialize` and `serde::Deserialize` for it, or for a generic type add the bound `flume_runtime::Record`";
    Aggregates(V) for [G: Aggregator<V>, V] G,
        "`{Self}` cannot aggregate values of type `{Other}`",
        "needs an `Aggregator<{Other}>`",
        "`map` the values to what it takes, or for `Option`s wrap it in `agg::SkipNone(..)`; a tuple of aggregators takes a tuple of values, one field for each";
    SameKeys(T) for [T] T,
        "one side's keys are `{Other}`, and the other's are `{Self}`",
        "the types differ",
        "convert one side's keys with `map`, so that both have the same type";
    SameElements(T) for [T] T,
        "collections of `{Other}` and of `{Self}` cannot be merged into one",
        "the types differ",
        "convert one of them with `map`, so that all have the same type";
    SameInArms(T) for [T] T,
        "this arm gives a collection of `{Self}`, where one of `{Other}` is expected",
        "the types differ",
        "convert it with `map`, so that every arm gives the same type";
    SameEachRound(T) for [T] T,
        "the loop's variable holds `{Other}`, but is assigned a collection of `{Self}`",
        "the types differ",
        "a variable keeps the type of its first value; convert one of them with `map`";
    SameAsDeclared(T) for [T] T,
        "the transform is declared to return a collection of `{Other}`, but this is one of `{Self}`",
        "the types differ",
        "borrowed data turns owned where it is grouped, joined or sorted, so `&str` becomes `String`";
    IsOption(T) for [T] T,
        "`SkipNone` takes values that are `Option`s, but they are `{Self}`",
        "needs `Option`s",
        "use the aggregator by itself";
    OneForEachField(T) for [T] T,
        "a tuple of aggregators needs values that are a tuple of the same length, but they are `{Self}`",
        "the lengths differ",
        "give each aggregator its own field, as in `map_values(|v| (v, v, ()))` for `(Sum, Mean, Count)`";
}

macro_rules! checks {
    ($($check:ident by $gate:ident),*) => {$(
        #[doc = concat!("Passes `value` if [`", stringify!($gate), "`] holds of the subject.")]
        #[inline(always)]
        pub fn $check<Other, T: $gate<Other, Choice>, Choice, X>(_: Witness<Other>, _subject: Witness<T>, value: X) -> T::Passed<X> {
            T::pass(value)
        }
    )*};
}

checks! {
    crosses by Crosses, lends by Lends, is_key by IsKey, same_keys by SameKeys, same_elements by SameElements,
    same_in_arms by SameInArms, same_each_round by SameEachRound,
    same_as_declared by SameAsDeclared, one_for_each_field by OneForEachField, is_option by IsOption
}

/// Passes `value` if a `T` can be stored.
#[inline(always)]
pub fn is_storable<T: IsStorable<(), Choice>, Choice, X>(_: Witness<T>, value: X) -> T::Passed<X> {
    T::pass(value)
}

/// Passes `value` if a `T` can be sent to another thread.
#[inline(always)]
pub fn is_sent<T: IsSent<(), Choice>, Choice, X>(_: Witness<T>, value: X) -> T::Passed<X> {
    T::pass(value)
}

/// Passes an aggregator that takes `V`.
#[inline(always)]
pub fn aggregator<V, G: Aggregates<V, Choice>, Choice>(
    _: Witness<V>,
    aggregator: G,
) -> G::Passed<G> {
    G::pass(aggregator)
}

/// The wire of an owned type and its shape.
#[inline(always)]
#[must_use]
pub fn wire<S, T: Crosses<S, Choice>, Choice>(
    _: Witness<S>,
    _: Witness<T>,
) -> T::Passed<Wire<T, S>> {
    T::pass(Wire::NEW)
}

/// The same for a key.
#[inline(always)]
#[must_use]
pub fn key_wire<S, T: IsKey<S, Choice>, Choice>(
    _: Witness<S>,
    _: Witness<T>,
) -> T::Passed<Wire<T, S>> {
    T::pass(Wire::NEW)
}

/// The same for a type that may borrow from the bytes that it is read from.
#[inline(always)]
#[must_use]
pub fn lent_wire<S, T: Lends<S, Choice>, Choice>(
    _: Witness<S>,
    _: Witness<T>,
) -> T::Passed<Wire<T, S>> {
    T::pass(Wire::NEW)
}
