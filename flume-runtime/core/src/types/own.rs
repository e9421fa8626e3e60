//! Turns the borrowed parts of a record owned.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::Witness;
use super::shape::{
    Leaf, List, Maybe, Opaque, PathText, Ref, Reversed, Slice, Text, for_each_tuple,
};

/// A type of shape `S`, and its owned form.
pub trait Own<S> {
    /// The same data with nothing borrowed.
    type Owned;
    /// The shape of `Owned`.
    type Shape;

    /// Copies what is borrowed and moves the rest.
    fn own(self) -> Self::Owned;
}

macro_rules! own {
    ($([$($generics:tt)*] $type:ty: $shape:ty => $owned:ty: $owned_shape:ty, |$value:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Own<$shape> for $type {
            type Owned = $owned;
            type Shape = $owned_shape;

            #[inline]
            fn own(self) -> $owned {
                let $value = self;
                $body
            }
        }
    )*};
}

own! {
    [T] T: Leaf => T: Leaf, |value| value;
    [T] T: Opaque => T: Opaque, |value| value;
    [T: Into<String>] T: Text => String: Leaf, |text| text.into();
    [] &Path: PathText => PathBuf: Opaque, |path| path.to_owned();
    [] Cow<'_, Path>: PathText => PathBuf: Opaque, |path| path.into_owned();
    [S, T: Own<S> + Clone] &T: Ref<S> => T::Owned: T::Shape, |value| value.clone().own();
    [S, T: Own<S> + Clone] Cow<'_, T>: Ref<S> => T::Owned: T::Shape, |value| value.into_owned().own();
    [S, T: Own<S> + Clone] &[T]: Slice<S> => Vec<T::Owned>: List<T::Shape>,
        |items| items.iter().cloned().map(T::own).collect();
    [S, T: Own<S> + Clone] Cow<'_, [T]>: Slice<S> => Vec<T::Owned>: List<T::Shape>,
        |items| items.into_owned().into_iter().map(T::own).collect();
    [S, T: Own<S>] Vec<T>: List<S> => Vec<T::Owned>: List<T::Shape>,
        |items| items.into_iter().map(T::own).collect();
    [S, T: Own<S>] Option<T>: Maybe<S> => Option<T::Owned>: Maybe<T::Shape>, |value| value.map(T::own);
    [S, T: Own<S>] Reverse<T>: Reversed<S> => Reverse<T::Owned>: Reversed<T::Shape>,
        |value| Reverse(value.0.own());
}

macro_rules! own_tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        own! {
            [$($shape, $type: Own<$shape>),*] ($($type,)*): ($($shape,)*)
                => ($($type::Owned,)*): ($($type::Shape,)*), |tuple| ($(tuple.$index.own(),)*);
        }
    };
}
for_each_tuple!(own_tuple);

/// Turns `value` owned.
#[inline(always)]
pub fn own<T: Own<S>, S>(_: Witness<S>, value: T) -> T::Owned {
    value.own()
}

/// Infers the owned form of `T`, and its shape.
pub fn owned<T: Own<S>, S>(
    _: Witness<T>,
    _: Witness<S>,
    _: Witness<T::Owned>,
    _: Witness<T::Shape>,
) {
}
