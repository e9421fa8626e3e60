//! Works out the owned form of a collection's elements, as `(&str, T)` becomes `(String, T)`.
//!
//! No trait can treat `&str` one way and every other type another, but method lookup can. So the
//! macro writes `.__owned()`, a row of `.__step()` calls and `.__finish()`, and each step visits one
//! part of the type. On anything but a collection, the row gives back what it was called on.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use super::collection::PCollection;
use super::sources::FileSource;
use flume_core::types::never;
use flume_shuffle::Values;

/// The next part to visit, and what it is a part of.
pub struct Visit<Part, Whole>(PhantomData<(Part, Whole)>);

/// The result, on which further steps do nothing.
pub struct Finished<T>(PhantomData<T>);

/// A type with a gap in it.
pub trait Fill<Part> {
    /// What is left to do once `Part` is in the gap.
    type Next;
}

pub struct Elements;
pub struct InTuple<Before, After, Whole>(PhantomData<(Before, After, Whole)>);

impl<Part> Fill<Part> for Elements {
    type Next = Finished<PCollection<Part>>;
}

impl<T> PCollection<T> {
    signatures! {
        #[doc(hidden)]
        pub fn __owned(self) -> Visit<T, Elements>;
    }
}

impl<T, Format> FileSource<T, Format> {
    signatures! {
        #[doc(hidden)]
        pub fn __owned(self) -> Visit<T, Elements>;
    }
}

impl<T> Finished<T> {
    signatures! {
        pub fn __step(self) -> Self;
        pub fn __finish(self) -> T;
    }
}

impl<Part, Whole> Visit<Part, Whole> {
    signatures! {
        /// For a type with more parts than there are steps.
        pub fn __finish[Unknown](self) -> PCollection<Unknown>;
    }
}

/// The macro goes by a method's name, and `sort` or `collect` may be called on anything.
pub trait NotACollection: Sized {
    #[doc(hidden)]
    fn __owned(self) -> Finished<Self> {
        never()
    }

    #[doc(hidden)]
    fn __settled(self) -> Self {
        self
    }

    #[doc(hidden)]
    fn __by_default(self) -> Self {
        self
    }
}

impl<T> NotACollection for T {}

/// Leaves a part as it is.
pub trait AnyPart<Next>: Sized {
    #[doc(hidden)]
    fn __step(self) -> Next {
        never()
    }
}

impl<Part, Whole: Fill<Part>> AnyPart<Whole::Next> for Visit<Part, Whole> {}

macro_rules! steps {
    ($([$($generics:tt)*] $part:ty => $next:ty;)*) => {$(
        impl<$($generics)* Whole> Visit<$part, Whole> {
            signatures! { pub fn __step(self) -> $next; }
        }
    )*};
}

steps! {
    [] &str => Visit<String, Whole>;
    [] Cow<'_, str> => Visit<String, Whole>;
    [] &Path => Visit<PathBuf, Whole>;
    [T,] &[T] => Visit<Vec<T>, Whole>;
    [T,] &T => Visit<T, Whole>;
}

macro_rules! wrappers {
    ($($gap:ident in $wrapper:ident),*) => {$(
        pub struct $gap<Whole>(PhantomData<Whole>);

        impl<Part, Whole: Fill<$wrapper<Part>>> Fill<Part> for $gap<Whole> {
            type Next = Whole::Next;
        }

        steps! { [T,] $wrapper<T> => Visit<T, $gap<Whole>>; }
    )*};
}
wrappers!(InOption in Option, InVec in Vec, InReverse in Reverse, InValues in Values);

/// A tuple that can take one more field.
pub trait Append<Last> {
    type Longer;
}

impl<Last> Append<Last> for () {
    type Longer = (Last,);
}

impl<Part, Before: Append<Part>, Whole: Fill<Before::Longer>> Fill<Part>
    for InTuple<Before, (), Whole>
{
    type Next = Whole::Next;
}

macro_rules! tuples {
    (($first:ident $_shape:ident $_index:tt) $(($rest:ident $shape:ident $index:tt))*) => {
        steps! { [$first, $($rest,)*] ($first, $($rest,)*) => Visit<$first, InTuple<(), ($($rest,)*), Whole>>; }

        impl<$first, $($rest,)* Last> Append<Last> for ($first, $($rest,)*) {
            type Longer = ($first, $($rest,)* Last);
        }

        impl<$first, $($rest,)* Part, Before: Append<Part>, Whole> Fill<Part> for InTuple<Before, ($first, $($rest,)*), Whole> {
            type Next = Visit<$first, InTuple<Before::Longer, ($($rest,)*), Whole>>;
        }
    };
}
flume_core::for_each_tuple!(tuples);
