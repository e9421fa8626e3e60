//! Infers whether a group's values hold a struct that borrows. All of it is for code that never runs.
//!
//! Method lookup ignores lifetimes, so it cannot ask that of an inferred type. It can of one that is
//! written out: `fn(Sale)` is generic over the lifetime that `Sale` leaves out, and so is no `fn(T)`.
//! Each type that the user names on the way to a group is asked, and the values are searched for it.

use std::cmp::Reverse;
use std::marker::PhantomData;

use flume_core::types::shape::{Leaf, List, Maybe, Opaque, Reversed, for_each_tuple};
use flume_core::types::{Witness, conjure};
use flume_shuffle::generated::{Borrowing, Owning};
use serde::{Deserialize, Serialize};

/// A type `T` that the user has named, and the type `F` of a function that takes it.
pub struct Named<F, T: ?Sized>(PhantomData<(Witness<F>, Witness<T>)>);

impl<F, T: ?Sized> Named<F, T> {
    /// Its only value.
    pub const NEW: Self = Self(PhantomData);
}

/// Stands for a named type that borrows nothing. No record holds one.
pub struct NotBorrowed;

#[doc(hidden)]
impl<Same: ?Sized, T: ?Sized> Named<fn(Witness<Same>), T> {
    #[must_use]
    pub fn __flume_if_borrowed(self) -> NotBorrowed {
        NotBorrowed
    }
}

#[doc(hidden)]
pub trait HasLifetime<T>: Sized {
    fn __flume_if_borrowed(self) -> T {
        conjure()
    }
}

impl<'de, F, T: Serialize + Deserialize<'de>> HasLifetime<T> for Named<F, T> {}

/// It takes a reference, so lookup tries it last.
#[doc(hidden)]
pub trait CannotBeLent {
    fn __flume_if_borrowed(&self) -> NotBorrowed {
        NotBorrowed
    }
}

impl<F, T: ?Sized> CannotBeLent for Named<F, T> {}

/// Lists the opaque parts of an owned type of the shape `S`, in front of `Rest`.
pub trait OpaqueParts<S, Rest> {
    type List;
}

impl<T, Rest> OpaqueParts<Leaf, Rest> for T {
    type List = Rest;
}

impl<T, Rest> OpaqueParts<Opaque, Rest> for T {
    type List = (T, Rest);
}

macro_rules! containers {
    ($($type:ident: $shape:ident),*) => {$(
        impl<T: OpaqueParts<S, Rest>, S, Rest> OpaqueParts<$shape<S>, Rest> for $type<T> {
            type List = T::List;
        }
    )*};
}
containers!(Vec: List, Option: Maybe, Reverse: Reversed);

macro_rules! tuple {
    (($type:ident $shape:ident $index:tt)) => {
        impl<$type: OpaqueParts<$shape, Rest>, $shape, Rest> OpaqueParts<($shape,), Rest> for ($type,) {
            type List = $type::List;
        }
    };
    (($first:ident $first_shape:ident $first_index:tt) $(($type:ident $shape:ident $index:tt))+) => {
        impl<$first, $first_shape, $($type, $shape,)+ Rest> OpaqueParts<($first_shape, $($shape,)+), Rest>
            for ($first, $($type,)+)
        where
            ($($type,)+): OpaqueParts<($($shape,)+), Rest>,
            $first: OpaqueParts<$first_shape, <($($type,)+) as OpaqueParts<($($shape,)+), Rest>>::List>,
        {
            type List = $first::List;
        }
    };
}
for_each_tuple!(tuple);

/// A search of the list `Parts` for the type `Wanted`, with `Todo` still to look at. `Found` is the
/// result so far.
pub struct Search<Parts, Todo, Wanted, Found>(PhantomData<(Parts, Todo, Wanted, Found)>);

/// Starts to search a type of the shape `S`.
#[must_use]
pub fn search<T: OpaqueParts<S, ()>, S>(
    _: Witness<T>,
    _: Witness<S>,
) -> Search<T::List, (), NotBorrowed, Owning> {
    Search(PhantomData)
}

impl<Parts, Todo, Wanted, Found> Search<Parts, Todo, Wanted, Found> {
    /// Goes back to the first part, to look for another type.
    #[must_use]
    pub fn for_type<Next>(self, _: Witness<Next>) -> Search<Parts, Parts, Next, Found> {
        Search(PhantomData)
    }

    /// [`Borrowing`] if any of the types was found.
    #[must_use]
    pub fn ownership(self) -> Found {
        conjure()
    }
}

#[doc(hidden)]
impl<Parts, Rest, Wanted, Found> Search<Parts, (Wanted, Rest), Wanted, Found> {
    #[must_use]
    pub fn __flume_look(self) -> Search<Parts, (), Wanted, Borrowing> {
        Search(PhantomData)
    }
}

#[doc(hidden)]
pub trait LookFurther: Sized {
    type Next;

    fn __flume_look(self) -> Self::Next {
        conjure()
    }
}

impl<Parts, Wanted, Found> LookFurther for Search<Parts, (), Wanted, Found> {
    type Next = Self;
}

impl<Parts, Other, Rest, Wanted, Found> LookFurther
    for Search<Parts, (Other, Rest), Wanted, Found>
{
    type Next = Search<Parts, Rest, Wanted, Found>;
}
