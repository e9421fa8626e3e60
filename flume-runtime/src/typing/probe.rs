//! Uses a trait if a type has it, so that no feature puts a bound on jobs that do not use it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use flume_core::codec::wire::{ByDebug, ByEquality, Comparable};
use flume_core::codec::{self, Codec, Portable};
use flume_core::record::{Description, describe};
use flume_core::stage::Captures;
use flume_core::types::Witness;
use flume_io::generated::{CustomSource, ItemsSource, OpenSink};
use flume_io::{Sink, Source};
use flume_text::{Absent, Columned};

/// A reference or a witness, to be asked what its type can do.
#[derive(Clone, Copy)]
pub struct Probe<T>(pub T);

#[doc(hidden)]
impl<T: Serialize + ?Sized> Probe<&T> {
    pub fn __flume_capture(self, name: &'static str, captures: &mut Captures) {
        captures.add(name, self.0);
    }

    #[must_use]
    pub fn __flume_identity(self) -> Option<u128> {
        flume_core::digest::digest_of(&self.0)
    }
}

#[doc(hidden)]
pub trait NotSerializable: Sized {
    fn __flume_capture(self, name: &'static str, captures: &mut Captures) {
        captures.opaque(name);
    }

    fn __flume_identity(self) -> Option<u128> {
        None
    }

    fn __flume_fields(self) -> Option<&'static [&'static str]> {
        None
    }

    fn __flume_description(self) -> Option<&'static Description> {
        None
    }

    fn __flume_offer_equality(self) {}

    fn __flume_offer_debug(self) {}

    fn __flume_offer_copy(self) {}

    fn __flume_held(self) -> Self {
        self
    }

    fn __flume_key(self) -> Self {
        self
    }

    fn __flume_value(self) -> Probe<Witness<()>> {
        Probe(Witness::NEW)
    }

    fn __flume_absent(self) -> Absent {
        Absent::default()
    }
}

impl<T> NotSerializable for Probe<T> {}

#[doc(hidden)]
impl<'de, T: Deserialize<'de>> Probe<Witness<T>> {
    #[must_use]
    pub fn __flume_description(self) -> Option<&'static Description> {
        Some(describe::<T>())
    }

    #[must_use]
    pub fn __flume_fields(self) -> Option<&'static [&'static str]> {
        flume_io::generated::field_names::<T>()
    }
}

#[doc(hidden)]
impl<S, T: Columned<S>> Probe<(Witness<T>, Witness<S>)> {
    #[must_use]
    pub fn __flume_absent(self) -> Absent {
        Absent::of::<T, S>()
    }
}

/// What serde loses shows only in a comparison, so the codec is told of each means that a type has.
macro_rules! offers {
    ($($method:ident: $by:ty, $bound:path, $offer:ident;)*) => {$(
        #[doc(hidden)]
        impl<S, T: Comparable<S, $by>> Probe<(Witness<T>, Witness<S>)> {
            pub fn $method(self) {
                T::offer();
            }
        }

        #[doc(hidden)]
        impl<T: $bound + ?Sized> Probe<Witness<T>> {
            pub fn $method(self) {
                codec::$offer::<T>();
            }
        }
    )*};
}

offers! {
    __flume_offer_equality: ByEquality, PartialEq, offer_equality;
    __flume_offer_debug: ByDebug, Debug, offer_debug;
}

#[doc(hidden)]
impl<'de, T: ?Sized> Probe<Witness<T>>
where
    Box<T>: Deserialize<'de>,
{
    pub fn __flume_offer_copy(self) {
        codec::offer_copy::<T>();
    }
}

/// A variable that stands for a value of the user's, which is the one to compare.
pub trait Holder {
    /// That value's type.
    type Held: ?Sized;
}

impl<T: ?Sized> Holder for &T {
    type Held = T;
}

impl<H: Holder> Holder for Option<H> {
    type Held = H::Held;
}

impl<I: Iterator> Holder for ItemsSource<I> {
    type Held = I::Item;
}

impl<S: Source> Holder for CustomSource<S> {
    type Held = S;
}

impl<S: Sink> Holder for OpenSink<S> {
    type Held = S;
}

#[doc(hidden)]
impl<H: Holder> Probe<Witness<H>> {
    #[must_use]
    pub fn __flume_held(self) -> Probe<Witness<H::Held>> {
        Probe(Witness::NEW)
    }
}

#[doc(hidden)]
impl<K, V> Probe<Witness<(K, V)>> {
    #[must_use]
    pub fn __flume_key(self) -> Probe<Witness<K>> {
        Probe(Witness::NEW)
    }

    #[must_use]
    pub fn __flume_value(self) -> Probe<Witness<V>> {
        Probe(Witness::NEW)
    }
}

#[doc(hidden)]
impl<T: Portable> Probe<Witness<T>> {
    #[must_use]
    pub fn __flume_codec(self) -> Option<Codec<T>> {
        Some(Codec::new())
    }
}

#[doc(hidden)]
pub trait NoCodec<T>: Sized {
    fn __flume_codec(self) -> Option<Codec<T>> {
        None
    }
}

impl<T> NoCodec<T> for Probe<Witness<T>> {}

/// A segment that takes a reference takes one of any lifetime.
#[doc(hidden)]
impl<T: ?Sized> Probe<Witness<&T>> {
    #[inline(always)]
    pub fn __flume_segment<F: Fn(&T)>(self, segment: F) -> F {
        segment
    }
}

#[doc(hidden)]
pub trait AnySegment<T>: Sized {
    #[inline(always)]
    fn __flume_segment<F: Fn(T)>(self, segment: F) -> F {
        segment
    }
}

impl<T> AnySegment<T> for Probe<Witness<T>> {}
