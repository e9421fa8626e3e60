//! Keeps the value of a `let` that only looked like a view.
//!
//! A transform evaluates `let name = path.file_name();` again at each use, since a frame cannot hold
//! a borrow. A method of the user's own by that name may make a new value each time, so a result
//! that is no borrow is kept in the frame instead.

use std::ops::Deref;

/// A type that the standard methods which lend give.
pub trait Lent {}

impl<T: ?Sized> Lent for &T {}
impl<T: Lent> Lent for Option<T> {}
impl<T: Lent, E> Lent for Result<T, E> {}
impl<A: Lent, B: Lent> Lent for (A, B) {}

/// The first value of such a `let`. Method lookup goes on to [`Made`] unless it is `Lent`.
pub struct Viewed<'a, T>(pub Made<'a, T>);

pub struct Made<'a, T>(pub &'a T);

impl<T: Lent> Viewed<'_, T> {
    pub fn __flume_keep(&self) {}
}

impl<T> Made<'_, T> {
    pub fn __flume_keep(&self) -> (T,)
    where
        T: Clone,
    {
        (self.0.clone(),)
    }
}

impl<'a, T> Deref for Viewed<'a, T> {
    type Target = Made<'a, T>;

    fn deref(&self) -> &Made<'a, T> {
        &self.0
    }
}

/// What `__flume_keep` gave.
pub trait KeptView<T> {
    /// The value, or `None` if it has to be evaluated again.
    fn value(&self) -> Option<T>;
}

impl<T> KeptView<T> for () {
    #[inline(always)]
    fn value(&self) -> Option<T> {
        None
    }
}

impl<T: Clone> KeptView<T> for (T,) {
    fn value(&self) -> Option<T> {
        Some(self.0.clone())
    }
}
