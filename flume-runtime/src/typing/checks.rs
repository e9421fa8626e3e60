//! Bounds that exist for the wording of their errors.

use flume_core::types::Witness;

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
