//! Uses a trait if a type has it, so that no feature puts a bound on jobs that do not use it.

use serde::{Deserialize, Serialize};

use flume_core::codec::wire::Comparable;
use flume_core::codec::{Codec, Portable};
use flume_core::record::{Description, describe};
use flume_core::stage::Captures;
use flume_core::types::Witness;
use flume_core::types::shape::Opaque;
use flume_io::generated::{Absent, Columned};

/// A reference or a witness, to be asked what its type can do.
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

    fn __flume_compare_copies(self) {}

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

/// A field that serde skips shows only in the user's `==`, so the codec is told where there is one.
#[doc(hidden)]
impl<S, T: Comparable<S>> Probe<(Witness<T>, Witness<S>)> {
    pub fn __flume_compare_copies(self) {
        T::compare_copies();
    }
}

#[doc(hidden)]
impl<T: Comparable<Opaque>> Probe<Witness<T>> {
    pub fn __flume_compare_copies(self) {
        T::compare_copies();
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
