//! A value whose type only the transform that made it can name.

#![allow(unsafe_code)]

use std::any::{Any, TypeId};

use crate::types::Witness;

/// Like a `Box<dyn Any>`, but read with no dynamic call, as it is for every record.
pub struct Erased<A: ?Sized = dyn Any> {
    /// Always the type of `value`'s contents.
    id: TypeId,
    value: Box<A>,
}

/// One that the threads of a stage share.
pub(super) type Shared = Erased<dyn Any + Send + Sync>;

#[cold]
fn mismatch<T>() -> ! {
    unreachable!("a transform's parts disagree on a `{}`", std::any::type_name::<T>())
}

impl<A: ?Sized> Erased<A> {
    #[inline(always)]
    fn check<T: Any>(&self) {
        if self.id != TypeId::of::<T>() {
            mismatch::<T>();
        }
    }

    #[inline(always)]
    pub fn get<T: Any>(&self) -> &T {
        self.check::<T>();
        // SAFETY: `id` is the type of the box's contents, and it has just been found to be `T`.
        unsafe { &*(&raw const *self.value).cast::<T>() }
    }

    /// The value.
    #[inline(always)]
    pub fn get_mut<T: Any>(&mut self, _: Witness<T>) -> &mut T {
        self.check::<T>();
        // SAFETY: as in `get`, and `self` is borrowed mutably.
        unsafe { &mut *(&raw mut *self.value).cast::<T>() }
    }
}

impl Shared {
    pub fn new<T: Any + Send + Sync>(value: T) -> Self {
        Self { id: TypeId::of::<T>(), value: Box::new(value) }
    }

    pub fn into_inner<T: Any>(self) -> T {
        *self.value.downcast().unwrap_or_else(|_| mismatch::<T>())
    }
}

impl Default for Erased {
    fn default() -> Self {
        Self { id: TypeId::of::<()>(), value: Box::new(()) }
    }
}

impl Erased {
    /// Replaces the value.
    pub fn set<T: Any>(&mut self, _: Witness<T>, value: T) {
        *self = Self { id: TypeId::of::<T>(), value: Box::new(value) };
    }

    /// Takes the value out.
    pub fn take<T: Any>(&mut self, _: Witness<T>) -> T {
        *std::mem::take(self).value.downcast().unwrap_or_else(|_| mismatch::<T>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_safe_downcast_reads() {
        let mut erased = Erased::default();
        erased.set(Witness::NEW, (7_u8, "seven".to_owned()));
        erased.get_mut(Witness::<(u8, String)>::NEW).1.push('!');
        assert_eq!(Some(erased.get::<(u8, String)>()), erased.value.downcast_ref());
        assert_eq!(erased.take(Witness::<(u8, String)>::NEW), (7, "seven!".to_owned()));
    }

    #[test]
    #[should_panic(expected = "disagree on a `u64`")]
    fn refuses_another_type() {
        Shared::new(7_u8).get::<u64>();
    }
}
