//! Asks of a type what only method lookup can tell. Lookup takes the first method whose bounds hold,
//! along a chain of `Deref`s, so a call compiles for every type.

use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};

use flume_core::codec::is_written_plainly;
use flume_core::types::Witness;
use serde::{Deserialize, Serialize};

use crate::filter::Prover;

/// `None` if `T` cannot be deserialized.
pub(super) type MakeProver<T> = Option<fn() -> Prover<T>>;

/// A type that the job's closures name fields of.
pub struct Declared<T>(WithoutDrop<T>);
pub struct WithoutDrop<T>(WithoutDeref<T>);
pub struct WithoutDeref<T>(Anything<T>);
pub struct Anything<T>(Witness<T>);

/// A value that will be encoded.
pub struct Sent<'a, T>(pub &'a T);
pub struct NotSendable;

macro_rules! falls_back {
    ($($type:ident => $next:ident),*) => {$(
        impl<T> Deref for $type<T> {
            type Target = $next<T>;

            fn deref(&self) -> &$next<T> {
                &self.0
            }
        }
    )*};
}
falls_back!(Declared => WithoutDrop, WithoutDrop => WithoutDeref, WithoutDeref => Anything);

impl<T> Declared<T> {
    /// The type that `witness` stands for.
    #[must_use]
    pub fn of(witness: Witness<T>) -> Self {
        Self(WithoutDrop(WithoutDeref(Anything(witness))))
    }
}

#[doc(hidden)]
#[expect(drop_bounds, reason = "the question is whether the type itself implements `Drop`")]
impl<T: Drop> Declared<T> {
    pub fn __flume_is_plain(&self) -> bool {
        false
    }
}

#[doc(hidden)]
impl<T: Deref> WithoutDrop<T> {
    pub fn __flume_is_plain(&self) -> bool {
        false
    }
}

/// A struct of data has these traits. A type parameter, which may stand for a type with a `Drop`, does not.
#[doc(hidden)]
impl<T: Unpin + UnwindSafe + RefUnwindSafe> WithoutDeref<T> {
    pub fn __flume_is_plain(&self) -> bool {
        true
    }
}

#[doc(hidden)]
impl<'de, T: Deserialize<'de>> WithoutDeref<T> {
    pub fn __flume_prover(&self) -> MakeProver<T> {
        Some(Prover::unseen)
    }
}

#[doc(hidden)]
impl<T> Anything<T> {
    pub fn __flume_is_plain(&self) -> bool {
        false
    }

    pub fn __flume_prover(&self) -> MakeProver<T> {
        None
    }
}

impl<T> Deref for Sent<'_, T> {
    type Target = NotSendable;

    fn deref(&self) -> &NotSendable {
        &NotSendable
    }
}

#[doc(hidden)]
impl<'de, T: Serialize + Deserialize<'de>> Sent<'_, T> {
    pub fn __flume_is_written_plainly(&self) -> bool {
        is_written_plainly(self.0)
    }
}

#[doc(hidden)]
impl NotSendable {
    pub fn __flume_is_written_plainly(&self) -> bool {
        false
    }
}
