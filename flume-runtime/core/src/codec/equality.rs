//! Compares a record with its copy by its own `==`, in code that has no such bound on it.
//!
//! Only this shows a field that serde skips, or one that a `serialize_with` rounds.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr::from_ref;

use serde::Deserialize;

use super::de::Deserializer;
use super::fault::does_not_round_trip;
use crate::Result;
use crate::record::name_of;

/// The `==` of one type.
pub(super) struct Equality {
    id: TypeId,
    is_equal: unsafe fn(*const (), *const ()) -> bool,
}

impl Equality {
    pub(super) fn of<T: PartialEq>() -> Self {
        /// # Safety
        ///
        /// Both must point to a `T`.
        unsafe fn is_equal<T: PartialEq>(one: *const (), other: *const ()) -> bool {
            // SAFETY: the caller promises it.
            unsafe { *one.cast::<T>() == *other.cast::<T>() }
        }
        Self { id: typeid::of::<T>(), is_equal: is_equal::<T> }
    }

    /// Fails unless `bytes`, which `value` was written as, read back equal to it.
    #[inline(never)]
    pub(super) fn check<'de, T: Deserialize<'de>>(&self, value: &T, bytes: &[u8]) -> Result<()> {
        assert!(self.id == typeid::of::<T>(), "a type is compared only by its own `==`");
        // SAFETY: the copy that borrows the bytes is dropped before this returns. A type could keep
        // them elsewhere only by demanding `'static` input, and no stage can read such a type.
        let bytes: &'de [u8] = unsafe { &*from_ref(bytes) };
        let copy = Deserializer::new(bytes).value(PhantomData);
        let copy: T = copy.map_err(|fault| fault.reading(name_of::<T>()))?;
        let equals = |other: &T| {
            // SAFETY: both are the type that `is_equal` was made for, and lifetimes change no code.
            unsafe { (self.is_equal)(from_ref(value).cast(), from_ref(other).cast()) }
        };
        // A record that holds a NaN does not even equal itself.
        if equals(&copy) || !equals(value) {
            return Ok(());
        }
        let how = "a record is not equal to its copy, as when serde skips a field that has a value";
        Err(does_not_round_trip(name_of::<T>(), how))
    }
}
