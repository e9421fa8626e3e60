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
