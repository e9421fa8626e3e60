//! Records as bytes, by shape. Known parts are written by position, and the rest through serde.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::frame::{self, damaged};
use super::left_out::{LeftOut, Without};
use super::to_text::ToText;
use super::utf8;
use crate::Result;
use crate::codec;
use crate::out::{Measure, Out, Room};
use crate::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Ref, Reversed, Slice, Text, for_each_tuple,
};

/// Names an owned type and its shape.
pub struct Wire<T, S>(PhantomData<Invariant<(T, S)>>);

type Invariant<T> = fn(T) -> T;

impl<T, S> Clone for Wire<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Wire<T, S> {}

impl<T, S> Wire<T, S> {
    /// A wire whose types are yet to be inferred.
    pub const NEW: Self = Self(PhantomData);
}

/// A type that records can be grouped or joined by.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a grouping key, because it is not `Hash + Eq`",
    label = "this operator groups by key",
    note = "derive `Hash`, `PartialEq` and `Eq` for it",
    note = "for a float, group by `x.to_bits()` or by a rounded integer"
)]
pub trait GroupKey: Hash + Eq {}

#[diagnostic::do_not_recommend]
impl<T: Hash + Eq> GroupKey for T {}

/// A type of shape `S`. A borrowed type writes the same bytes as its owned form.
pub trait Encode<S> {
    /// Whether no part is opaque, so that keys are equal exactly when their bytes are.
    const PLAIN: bool;

    /// Appends the value to `out`.
    fn encode(&self, out: &mut impl Out) -> Result<()>;

    /// The same, less any of the fields that are `left_out`.
    #[inline(always)]
    fn encode_without(&self, _left_out: &LeftOut, out: &mut impl Out) -> Result<()> {
        self.encode(out)
    }

    /// Appends the value to `out` as one frame, or nothing if it fails.
    #[inline(always)]
    fn put_frame(&self, out: &mut Vec<u8>) -> Result<()> {
        if !Self::PLAIN {
            return frame::put_with(out, |out| self.encode(out));
        }
        let mut size = Measure(0);
        self.encode(&mut size)?;
        let length = size.0;
        frame::put_length(&mut size, length);
        Room::fill(
            out,
            size.0,
            #[inline(always)]
            |room| {
                frame::put_length(room, length);
                self.encode(room)
            },
        )
    }
}

/// A type of shape `S` that is read from a block, and may borrow from it.
pub trait Lend<'a, S>: Encode<S> + ToText<S> + Sized {
    /// Takes one value off the front of `input`.
    fn lend(input: &mut &'a [u8]) -> Result<Self>;

    /// Takes `count` values off the front of `input`.
    #[inline]
    fn lend_many(input: &mut &'a [u8], count: usize) -> Result<Vec<Self>> {
        let mut items = Vec::with_capacity(count.min(input.len()));
        for _ in 0..count {
            items.push(Self::lend(input)?);
        }
        Ok(items)
    }

    /// Reads the value that `bytes` hold.
    #[inline]
    fn lent_from(mut bytes: &'a [u8]) -> Result<Self> {
        Self::lend(&mut bytes)
    }

    /// A struct with a placeholder in every field.
    #[inline(always)]
    fn blank() -> Option<Self> {
        None
    }
}

/// An owned type of shape `S`.
pub trait Decode<S>: Encode<S> + ToText<S> + Sized + 'static {
    /// Takes one value off the front of `input`.
    fn decode(input: &mut &[u8]) -> Result<Self>;

    /// Reads the value that `bytes` hold.
    #[inline]
    fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        Self::decode(&mut bytes)
    }
}

/// [`Lend`] by another name. rustc's error for a type that borrows cannot be reworded, but it does
/// show this name.
pub trait NameTheStructThatBorrowsOrMapItToATuple<'a, S>: Lend<'a, S> {}

impl<'a, S, T: Lend<'a, S>> NameTheStructThatBorrowsOrMapItToATuple<'a, S> for T {}

impl<S, T> Decode<S> for T
where
    T: for<'a> NameTheStructThatBorrowsOrMapItToATuple<'a, S> + Encode<S> + 'static,
{
    #[inline(always)]
    fn decode(input: &mut &[u8]) -> Result<Self> {
        T::lend(input)
    }
}

/// Compares by `==`.
pub struct ByEquality;
/// Compares what `Debug` prints.
pub struct ByDebug;

/// A type of shape `S` whose opaque parts can be compared `By` that means, to show what serde loses.
pub trait Comparable<S, By> {
    /// Lets the codec compare those parts with their copies, from now on.
    fn offer() {}
}

impl<T, By> Comparable<Leaf, By> for T {}

impl<'de, T: Deserialize<'de> + PartialEq> Comparable<Opaque, ByEquality> for T {
    fn offer() {
        codec::offer_copy::<T>();
        codec::offer_equality::<T>();
    }
}

impl<'de, T: Deserialize<'de> + Debug> Comparable<Opaque, ByDebug> for T {
    fn offer() {
        codec::offer_copy::<T>();
        codec::offer_debug::<T>();
    }
}

macro_rules! comparable {
    ($($type:ty: $shape:ty => $($part:ident: $part_shape:ident),*;)*) => {$(
        impl<By, $($part_shape, $part: Comparable<$part_shape, By>),*> Comparable<$shape, By> for $type {
            fn offer() {
                $($part::offer();)*
            }
        }
    )*};
}

comparable! {
    Option<T>: Maybe<S> => T: S;
    Vec<T>: List<S> => T: S;
    Reverse<T>: Reversed<S> => T: S;
}

macro_rules! encode {
    ($([$($generics:tt)*] $type:ty: $shape:ty, $plain:expr, |$value:ident, $out:ident| $body:expr
        $(, without |$left_out:ident| $narrow:expr)?;)*) => {$(
        impl<$($generics)*> Encode<$shape> for $type {
            const PLAIN: bool = $plain;

            #[inline(always)]
            fn encode(&self, $out: &mut impl Out) -> Result<()> {
                let $value = self;
                $body;
                Ok(())
            }

            $(#[inline(always)]
            fn encode_without(&self, $left_out: &LeftOut, $out: &mut impl Out) -> Result<()> {
                let $value = self;
                $narrow;
                Ok(())
            })?
        }
    )*};
}

macro_rules! lend {
    ($([$($generics:tt)*] $type:ty: $shape:ty, |$input:ident| $body:expr;)*) => {$(
        impl<'a, $($generics)*> Lend<'a, $shape> for $type {
            #[inline]
            fn lend($input: &mut &'a [u8]) -> Result<Self> {
                $body
            }
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty),*) => {
        encode!($([] $type: Leaf, true, |number, out| out.put_array(number.to_le_bytes());)*);
        $(impl Lend<'_, Leaf> for $type {
            #[inline]
            fn lend(input: &mut &[u8]) -> Result<Self> {
                frame::take_array(input).map(Self::from_le_bytes).ok_or_else(damaged)
            }

            #[inline]
            fn lend_many(input: &mut &[u8], count: usize) -> Result<Vec<Self>> {
                let bytes = input.split_off(..count.saturating_mul(size_of::<Self>())).ok_or_else(damaged)?;
                Ok(bytes.as_chunks().0.iter().map(|number| Self::from_le_bytes(*number)).collect())
            }
        })*
    };
}
numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

encode! {
    [] (): Leaf, true, |_unit, _out| {};
    [] bool: Leaf, true, |flag, out| out.put_array([u8::from(*flag)]);
    [] char: Leaf, true, |letter, out| Encode::<Leaf>::encode(&u32::from(*letter), out)?;
    [] String: Leaf, true, |text, out| frame::put(out, text.as_bytes());
    [T: AsRef<str>] T: Text, true, |text, out| frame::put(out, text.as_ref().as_bytes());
    ['de, T: Serialize + Deserialize<'de>] T: Opaque, false,
        |value, out| out.put_with(|out| codec::put_record(value, out))?,
        without |left_out| out.put_with(|out| codec::put_record_without(value, left_out.fields, out))?;
    [S, T: Encode<S>] Without<'_, T>: Ref<S>, T::PLAIN, |value, out| value.0.encode_without(value.1, out)?;
    [T: AsRef<Path>] T: PathText, false,
        |path, out| out.put_with(|out| codec::serialize(path.as_ref(), out))?;
    [S, T: Encode<S>] &T: Ref<S>, T::PLAIN, |value, out| T::encode(value, out)?;
    [S, T: Encode<S> + Clone] Cow<'_, T>: Ref<S>, T::PLAIN, |value, out| T::encode(value, out)?;
    [S, T: Encode<S>] &[T]: Slice<S>, T::PLAIN, |items, out| encode_items(items, out)?;
    [S, T: Encode<S> + Clone] Cow<'_, [T]>: Slice<S>, T::PLAIN, |items, out| encode_items(items, out)?;
    [S, T: Encode<S>] Vec<T>: List<S>, T::PLAIN, |items, out| encode_items(items, out)?;
    [S, T: Encode<S>] Reverse<T>: Reversed<S>, T::PLAIN, |value, out| T::encode(&value.0, out)?;
    [S, T: Encode<S>] Option<T>: Maybe<S>, T::PLAIN, |option, out| {
        out.put_array([u8::from(option.is_some())]);
        if let Some(value) = option {
            T::encode(value, out)?;
        }
    };
}

lend! {
    [] (): Leaf, |_input| Ok(());
    [] bool: Leaf, |input| <u8 as Lend<Leaf>>::lend(input).map(|byte| byte != 0);
    [] char: Leaf, |input| char::from_u32(Lend::<Leaf>::lend(input)?).ok_or_else(damaged);
    [] String: Leaf, |input| frame::take(input).and_then(utf8::text).map(Self::from).ok_or_else(damaged);
    [] &'a str: Text, |input| frame::take(input).and_then(utf8::text).ok_or_else(damaged);
    [S, T: Lend<'a, S>] Reverse<T>: Reversed<S>, |input| T::lend(input).map(Reverse);
    [S, T: Lend<'a, S>] Option<T>: Maybe<S>, |input| {
        <bool as Lend<Leaf>>::lend(input)?.then(|| T::lend(input)).transpose()
    };
    [S, T: Lend<'a, S>] Vec<T>: List<S>, |input| {
        let length = frame::take_length(input).ok_or_else(damaged)?;
        T::lend_many(input, length)
    };
}

impl<'a, T: Serialize + Deserialize<'a>> Lend<'a, Opaque> for T {
    #[inline]
    fn lend(input: &mut &'a [u8]) -> Result<Self> {
        codec::take_record(input)
    }

    #[inline(always)]
    fn blank() -> Option<Self> {
        crate::record::blank_record()
    }
}

#[inline]
fn encode_items<S, T: Encode<S>>(items: &[T], out: &mut impl Out) -> Result<()> {
    frame::put_length(out, items.len());
    items.iter().try_for_each(|item| item.encode(out))
}

macro_rules! tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        encode! {
            [$($shape, $type: Encode<$shape>),*] ($($type,)*): ($($shape,)*), $($type::PLAIN)&&*,
                |tuple, out| { $($type::encode(&tuple.$index, out)?;)* },
                without |left_out| { $($type::encode_without(&tuple.$index, left_out.part($index), out)?;)* };
        }
        comparable!(($($type,)*): ($($shape,)*) => $($type: $shape),*;);
        lend! {
            [$($shape, $type: Lend<'a, $shape>),*] ($($type,)*): ($($shape,)*),
                |input| Ok(($($type::lend(input)?,)*));
        }
    };
}
for_each_tuple!(tuple);

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    #[test]
    fn borrowed_records_decode_as_their_owned_form() {
        type Borrowed = (Text, Slice<Leaf>, Maybe<Ref<Leaf>>, PathText, Reversed<Leaf>, Leaf);
        type Owned = (Leaf, List<Leaf>, Maybe<Leaf>, Opaque, Reversed<Leaf>, Leaf);
        let record =
            ("caf\u{e9}", &[1_u16, 2][..], Some(&'x'), Path::new("a/b"), Reverse(-1_i128), ());
        let owned =
            (record.0.to_owned(), vec![1_u16, 2], Some('x'), PathBuf::from("a/b"), record.4, ());
        let (mut bytes, mut owned_bytes) = (Vec::new(), Vec::new());
        Encode::<Borrowed>::encode(&record, &mut bytes).unwrap();
        Encode::<Owned>::encode(&owned, &mut owned_bytes).unwrap();
        assert_eq!(bytes, owned_bytes);
        assert_eq!(owned, Decode::<Owned>::from_bytes(&bytes).unwrap());
    }
}
