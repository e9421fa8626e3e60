//! A value that stands for a type.

use std::marker::PhantomData;

/// Carries a type from the code that infers it to the code that needs it.
pub struct Witness<T: ?Sized>(PhantomData<fn(&T) -> &T>);

impl<T: ?Sized> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Witness<T> {}

impl<T: ?Sized> Witness<T> {
    /// A witness whose type is yet to be inferred.
    pub const NEW: Self = Self(PhantomData);
}

impl<T> Witness<T> {
    /// A `T`, in code that never runs.
    #[must_use]
    pub fn conjure(self) -> T {
        conjure()
    }

    /// The witness of `value`'s type.
    pub fn of(_value: &T) -> Self {
        Self::NEW
    }

    /// Has rustc infer that `value` is a `T`.
    #[inline(always)]
    pub fn tie(self, _value: &T) {}

    /// Returns `value`, coerced to a `T`.
    #[inline(always)]
    pub fn pass(self, value: T) -> T {
        value
    }

    /// No `T`.
    #[inline(always)]
    #[must_use]
    pub fn absent(self) -> Option<T> {
        None
    }
}

/// Starts code that never runs. The borrow checker skips what follows, and type inference does not.
pub fn never() -> ! {
    unreachable!("code that only infers types was run")
}

/// Any type, in code that never runs.
#[must_use]
pub fn conjure<T>() -> T {
    never()
}

/// The first of `items`, of which there is one.
pub fn item<I: IntoIterator>(items: I) -> I::Item {
    items.into_iter().next().unwrap_or_else(|| never())
}

/// A witness of the type of `value`.
pub fn witness_of<T>(_value: &T) -> Witness<T> {
    Witness::NEW
}
