//! Bounds that exist for the wording of their errors.

use super::Witness;

/// The element of a table.
#[diagnostic::on_unimplemented(
    message = "this operator needs `(key, value)` pairs, but the elements are `{Self}`",
    label = "needs a table",
    note = "make pairs first, with `key_by(|x| ..)` or `map(|x| (key, value))`"
)]
pub trait Pair {
    /// The first half.
    type Key;
    /// The second half.
    type Value;

    /// Both halves.
    fn halves(self) -> (Self::Key, Self::Value);

    /// Both halves, borrowed.
    fn borrowed_halves(&self) -> (&Self::Key, &Self::Value);
}

#[diagnostic::do_not_recommend]
impl<K, V> Pair for (K, V) {
    type Key = K;
    type Value = V;

    #[inline(always)]
    fn halves(self) -> (K, V) {
        self
    }

    #[inline(always)]
    fn borrowed_halves(&self) -> (&K, &V) {
        (&self.0, &self.1)
    }
}

/// Takes a table's element apart.
#[inline(always)]
pub fn pair<P: Pair>(pair: P) -> (P::Key, P::Value) {
    pair.halves()
}

/// Borrows both halves of a table's element.
#[inline(always)]
pub fn pair_ref<P: Pair>(pair: &P) -> (&P::Key, &P::Value) {
    pair.borrowed_halves()
}

/// An element that can succeed or fail.
#[diagnostic::on_unimplemented(
    message = "`split_results` needs elements that are `Result`s, but they are `{Self}`",
    label = "needs `Result`s",
    note = "to split by a test, use `partition(|x| ..)`"
)]
pub trait Fallible {
    /// The `Ok` type.
    type Good;
    /// The `Err` type.
    type Bad;

    /// Itself.
    fn result(self) -> Result<Self::Good, Self::Bad>;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for Result<T, E> {
    type Good = T;
    type Bad = E;

    #[inline(always)]
    fn result(self) -> Self {
        self
    }
}

/// Returns `record`, which has to be a `Result`.
#[inline(always)]
pub fn result<R: Fallible>(record: R) -> Result<R::Good, R::Bad> {
    record.result()
}

/// Infers both sides of a `Result`.
pub fn results<R: Fallible>(_: Witness<R>, _: Witness<R::Good>, _: Witness<R::Bad>) {}

/// An element that two operators take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be cloned, but two operators take this collection's elements by value",
    label = "this one needs a copy",
    note = "derive `Clone` for it, or let one of them borrow, as `map_ref` and `flat_map_ref` do"
)]
pub trait Duplicable: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Duplicable for T {}

/// A copy for a second consumer.
#[inline(always)]
pub fn duplicate<T: Duplicable>(record: &T) -> T {
    record.clone()
}

macro_rules! same {
    ($($check:ident($first:ty, $second:ty) by $bound:ident, $message:literal, $note:literal;)*) => {$(
        #[doc = $message]
        #[diagnostic::on_unimplemented(message = $message, label = "the types differ", note = $note)]
        pub trait $bound<Other> {}

        #[diagnostic::do_not_recommend]
        impl<T> $bound<T> for T {}

        /// Has rustc infer that the two types are one.
        pub fn $check<A, B: $bound<A>>(_: $first, _: $second) {}
    )*};
}

same! {
    same_keys(Witness<A>, Witness<B>) by SameKeys,
        "one side's keys are `{Other}`, and the other's are `{Self}`",
        "convert one side's keys with `map`, so that both have the same type";
    same_elements(Witness<A>, Witness<B>) by SameElements,
        "collections of `{Other}` and of `{Self}` cannot be merged into one",
        "convert one of them with `map`, so that all have the same type";
    same_in_arms(Witness<A>, Witness<B>) by SameInArms,
        "this arm gives a collection of `{Self}`, where one of `{Other}` is expected",
        "convert it with `map`, so that every arm gives the same type";
    same_each_round(Witness<A>, Witness<B>) by SameEachRound,
        "the loop's variable holds `{Other}`, but is assigned a collection of `{Self}`",
        "a variable keeps the type of its first value; convert one of them with `map`";
    same_as_declared(Witness<A>, Witness<B>) by SameAsDeclared,
        "the transform is declared to return a collection of `{Other}`, but this is one of `{Self}`",
        "borrowed data turns owned where it is grouped, joined or sorted, so `&str` becomes `String`";
    one_for_each_field(B, A) by OneForEachField,
        "a tuple of aggregators needs values that are a tuple of the same length, but they are `{Self}`",
        "give each aggregator its own field, as in `map_values(|v| (v, v, ()))` for `(Sum, Mean, Count)`";
}
