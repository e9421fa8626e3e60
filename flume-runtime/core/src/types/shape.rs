//! Markers that spell out a type's structure, so that traits can treat its parts differently.
//!
//! `(&str, Option<Order>)` has the shape `(Text, Maybe<Opaque>)`; a tuple's shape is the tuple of its
//! fields' shapes.

use std::marker::PhantomData;

/// A [`Primitive`].
pub struct Leaf;
/// Any type whose structure is not known here. It crosses through serde.
pub struct Opaque;
/// `&str` or `Cow<str>`, owned as a `String`, whose shape is [`Leaf`].
pub struct Text;
/// `&Path` or `Cow<Path>`, owned as a `PathBuf`, whose shape is [`Opaque`].
pub struct PathText;
/// `&T` or `Cow<T>`, owned as `T` is.
pub struct Ref<S>(PhantomData<S>);
/// `&[T]` or `Cow<[T]>`, owned as a [`List`].
pub struct Slice<S>(PhantomData<S>);
/// `Vec<T>`.
pub struct List<S>(PhantomData<S>);
/// `Option<T>`.
pub struct Maybe<S>(PhantomData<S>);
/// `Reverse<T>`.
pub struct Reversed<S>(PhantomData<S>);

/// A number, `bool`, `char`, `()` or `String`.
pub trait Primitive: Clone + PartialOrd + Send + Sync + 'static {}

macro_rules! primitives {
    ($($type:ty),*) => { $(impl Primitive for $type {})* };
}
primitives!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
primitives!(f32, f64, bool, char, (), String);

/// Calls `$apply` with `(type, shape, index)` for each field, for tuples of 1 to 12 fields.
#[macro_export]
macro_rules! for_each_tuple {
    ($apply:ident) => {
        $crate::for_each_tuple!(@grow $apply []
            (A SA 0) (B SB 1) (C SC 2) (D SD 3) (E SE 4) (F SF 5)
            (G SG 6) (H SH 7) (I SI 8) (J SJ 9) (K SK 10) (L SL 11));
    };
    (@grow $apply:ident [$($done:tt)*]) => {};
    (@grow $apply:ident [$($done:tt)*] $next:tt $($rest:tt)*) => {
        $apply!($($done)* $next);
        $crate::for_each_tuple!(@grow $apply [$($done)* $next] $($rest)*);
    };
}
pub use for_each_tuple;
