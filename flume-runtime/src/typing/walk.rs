//! Infers a type's [shape](flume_core::types::shape), one part at each step.
//!
//! No trait can say "these types are special and every other is opaque", but method lookup can. The
//! state is a list of `(type, shape, rest)`, whose shapes are still to be inferred. Each step tries
//! an inherent method for a primitive, then [`WalkInto`] for a type with parts, then [`WalkOver`].

use std::borrow::Cow;
use std::cmp::Reverse;
use std::marker::PhantomData;
use std::path::Path;

use flume_core::types::Witness;
use flume_core::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Primitive, Ref, Reversed, Slice, Text, for_each_tuple,
};

/// A walk with `Todo` still to visit.
pub struct Walk<Todo>(PhantomData<Todo>);

impl<Todo> Walk<Todo> {
    pub(super) const NEW: Self = Self(PhantomData);
}

/// Starts to infer that `T` has the shape `S`.
#[must_use]
pub fn walk<T, S>(_: Witness<T>, _: Witness<S>) -> Walk<(T, S, ())> {
    Walk(PhantomData)
}

/// Takes 32 steps. Whatever parts of the type are left then count as opaque.
#[doc(hidden)]
#[macro_export]
macro_rules! __flume_finish_walk {
    ($walk:expr) => {
        $walk
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .__flume_step()
            .finish()
    };
}

impl Walk<()> {
    #[doc(hidden)]
    #[must_use]
    pub fn __flume_step(self) -> Self {
        self
    }
}

impl<T: Primitive, Rest> Walk<(T, Leaf, Rest)> {
    #[doc(hidden)]
    #[must_use]
    pub fn __flume_step(self) -> Walk<Rest> {
        Walk(PhantomData)
    }
}

impl<Todo: AllOpaque> Walk<Todo> {
    /// Ends the walk.
    pub fn finish(self) {}
}

/// A list whose shapes are all [`Opaque`].
pub trait AllOpaque {}

impl AllOpaque for () {}

impl<T, Rest: AllOpaque> AllOpaque for (T, Opaque, Rest) {}

/// The step for a type whose parts are known.
pub trait WalkInto: Sized {
    /// What is left to visit.
    type Todo;

    #[doc(hidden)]
    fn __flume_step(self) -> Walk<Self::Todo> {
        Walk(PhantomData)
    }
}

macro_rules! walk_into {
    ($([$($generics:tt)*] $type:ty: $shape:ty => $todo:ty;)*) => {$(
        impl<Rest, $($generics)*> WalkInto for Walk<($type, $shape, Rest)> {
            type Todo = $todo;
        }
    )*};
}

walk_into! {
    [] &str: Text => Rest;
    [] Cow<'_, str>: Text => Rest;
    [] &Path: PathText => Rest;
    [] Cow<'_, Path>: PathText => Rest;
    [T: Clone, S] &T: Ref<S> => (T, S, Rest);
    [T: Clone, S] Cow<'_, T>: Ref<S> => (T, S, Rest);
    [T: Clone, S] &[T]: Slice<S> => (T, S, Rest);
    [T: Clone, S] Cow<'_, [T]>: Slice<S> => (T, S, Rest);
    [T, S] Vec<T>: List<S> => (T, S, Rest);
    [T, S] Option<T>: Maybe<S> => (T, S, Rest);
    [T, S] Reverse<T>: Reversed<S> => (T, S, Rest);
}

macro_rules! fields {
    () => { Rest };
    ($type:ident $shape:ident $($later:ident)*) => { ($type, $shape, fields!($($later)*)) };
}

macro_rules! walk_into_tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        walk_into! { [$($type, $shape),*] ($($type,)*): ($($shape,)*) => fields!($($type $shape)*); }
    };
}
for_each_tuple!(walk_into_tuple);

/// The step for any other type. It takes a reference, so lookup tries it last.
pub trait WalkOver {
    /// What is left to visit.
    type Todo;

    #[doc(hidden)]
    fn __flume_step(&self) -> Walk<Self::Todo> {
        Walk(PhantomData)
    }
}

impl<T, Rest> WalkOver for Walk<(T, Opaque, Rest)> {
    type Todo = Rest;
}

/// The inputs of a flatten so far: the first one's type, and [`Keep`] if all have it.
pub struct Alike<First, Mode>(PhantomData<(First, Mode)>);

/// [`Alike`], and the next input's type.
pub struct Comparison<First, Mode, Next>(PhantomData<(First, Mode, Next)>);

/// Inputs of one type keep it, borrowed parts too.
pub struct Keep;

/// Inputs of different types turn owned.
pub struct TurnOwned;

/// Starts with a flatten's first input.
#[must_use]
pub fn alike<First>(_: Witness<First>) -> Alike<First, Keep> {
    Alike(PhantomData)
}

impl<First, Mode> Alike<First, Mode> {
    /// Adds an input.
    #[must_use]
    pub fn and<Next>(self, _: Witness<Next>) -> Comparison<First, Mode, Next> {
        Comparison(PhantomData)
    }

    /// [`Keep`] or [`TurnOwned`], in code that never runs.
    #[must_use]
    pub fn mode(self) -> Mode {
        flume_core::types::conjure()
    }
}

impl<First, Mode> Comparison<First, Mode, First> {
    #[doc(hidden)]
    #[must_use]
    pub fn __flume_compare(self) -> Alike<First, Mode> {
        Alike(PhantomData)
    }
}

/// The comparison of two different types.
pub trait Differ<First>: Sized {
    #[doc(hidden)]
    fn __flume_compare(self) -> Alike<First, TurnOwned> {
        Alike(PhantomData)
    }
}

impl<First, Mode, Next> Differ<First> for Comparison<First, Mode, Next> {}

impl Keep {
    /// An opaque type is its own owned form.
    #[must_use]
    pub fn walk<T>(&self, _: Witness<T>, _: Witness<Opaque>) -> Walk<()> {
        Walk(PhantomData)
    }
}

impl TurnOwned {
    /// Starts to infer the shape of an input.
    #[must_use]
    pub fn walk<T, S>(&self, input: Witness<T>, shape: Witness<S>) -> Walk<(T, S, ())> {
        walk(input, shape)
    }
}
