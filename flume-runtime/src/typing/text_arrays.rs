//! Lets an array of `&str` be a key, which turns into an array of `String`.
//!
//! Anywhere else an array is opaque, so that one of `&'static str` keeps its type.

use flume_core::Result;
use flume_core::codec::wire::Encode;
use flume_core::out::Out;
use flume_core::types::Own;
use flume_core::types::shape::{Opaque, Primitive};

use super::walk::Walk;

/// The shape of `[&str; N]`.
pub struct TextArray;

impl<const N: usize> Own<TextArray> for [&str; N] {
    type Owned = [String; N];
    type Shape = Opaque;

    fn own(self) -> [String; N] {
        self.map(str::to_owned)
    }
}

impl<const N: usize> Encode<TextArray> for [&str; N]
where
    [String; N]: Encode<Opaque>,
{
    const PLAIN: bool = false;

    fn encode(&self, out: &mut impl Out) -> Result<()> {
        self.map(str::to_owned).encode(out)
    }
}

/// Lookup tries this first, so a key whose type is not yet known is not taken for an array.
#[doc(hidden)]
impl<T: Primitive, S> Walk<(T, S, ())> {
    #[must_use]
    pub fn __flume_as_key(self) -> Self {
        self
    }
}

#[doc(hidden)]
pub trait ArrayKey: Sized {
    fn __flume_as_key(self) -> Walk<()> {
        Walk::NEW
    }
}

impl<const N: usize> ArrayKey for Walk<([&str; N], TextArray, ())> {}

/// It takes a reference, so lookup tries it last.
#[doc(hidden)]
pub trait OtherKey<Todo> {
    fn __flume_as_key(&self) -> Walk<Todo> {
        Walk::NEW
    }
}

impl<Todo> OtherKey<Todo> for Walk<Todo> {}
