//! Lends an element to a `flat_map` closure that splits text which the element owns.

use std::borrow::Cow;

/// The text that the closure splits.
pub struct SplitPlace<'a, T: ?Sized>(pub &'a T);

/// The closure gets a reference to the element.
pub struct Lent;
/// The closure gets the element.
pub struct Moved;

macro_rules! owned_text {
    ($($type:ty),*) => {$(
        impl SplitPlace<'_, $type> {
            /// The pieces of owned text need the element to outlive the call.
            #[must_use]
            pub fn __flume_passing(self) -> Lent {
                Lent
            }
        }
    )*};
}

owned_text!(String, Box<str>, Cow<'_, str>);

/// For any other type.
pub trait MovedByDefault: Sized {
    /// The closure takes its element as every other does.
    fn __flume_passing(self) -> Moved {
        Moved
    }
}

impl<T: ?Sized> MovedByDefault for SplitPlace<'_, T> {}

/// A way to hand a `T` to a closure.
pub trait Passing<T> {
    /// The closure's argument.
    type Argument<'a>
    where
        T: 'a;

    /// Takes it from `element`, which is `Some`.
    fn argument(element: &mut Option<T>) -> Option<Self::Argument<'_>>;
}

impl<T> Passing<T> for Lent {
    type Argument<'a>
        = &'a T
    where
        T: 'a;

    #[inline(always)]
    fn argument(element: &mut Option<T>) -> Option<&T> {
        element.as_ref()
    }
}

impl<T> Passing<T> for Moved {
    type Argument<'a>
        = T
    where
        T: 'a;

    #[inline(always)]
    fn argument(element: &mut Option<T>) -> Option<T> {
        element.take()
    }
}

/// Hands on `element` in the way that the probe's type says. The caller keeps the `Some` as a temporary
/// of its loop over the pieces.
#[inline(always)]
pub fn lent_or_moved<T, P: Passing<T>>(
    element: &mut Option<T>,
    _probe: impl FnOnce(&T) -> P,
) -> P::Argument<'_> {
    P::argument(element).expect("the caller passes `Some`")
}
