//! Makes a worker's functions and closures from offsets and types alone.
//!
//! That is sound because a worker is the same build as its driver, which [`FunctionOffset`] checks.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::function_offset::FunctionOffset;
use super::packed_variable::{Contents, PackedVariable};
use super::packing::{Maker, Unserialized, mispacked};
use super::remote::Remote;
use flume_core::stage::Failure;
use flume_core::{Error, ErrorKind, Result};

type Function = fn(&mut Remote<'_>) -> Result<(), Failure>;

impl FunctionOffset {
    pub(crate) fn of<F>(_closure: F) -> Result<Self>
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        if size_of::<F>() != 0 {
            let message = "it uses a variable that `pipeline!` cannot see, as inside a macro";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Self::at(call::<F> as *const ())
    }

    /// For an offset that came from [`Self::of`].
    pub(crate) fn resolve(self) -> Result<Function> {
        // SAFETY: the driver is this same build, and there `of` took the offset of a `Function`.
        Ok(unsafe { std::mem::transmute::<*const (), Function>(self.address()?) })
    }
}

fn call<F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy>(
    remote: &mut Remote<'_>,
) -> Result<(), Failure> {
    // SAFETY: `FunctionOffset::of` was given a value of `F`, and found that it has no bytes.
    let closure: F = unsafe { zero_sized() };
    closure(remote)
}

impl<T> Unserialized<T> {
    /// Unpacks a value that has no bytes, or a `&dyn Fn` of one.
    pub fn unpack(self, packed: &'static PackedVariable) -> Result<T, Failure> {
        if let Contents::Erased(make, closure) = &packed.0 {
            let address = make.address().map_err(Failure::of)?;
            // SAFETY: the driver is this same build, and gave the maker of this variable's type.
            return unsafe { std::mem::transmute::<*const (), Maker<T>>(address) }(closure);
        }
        if matches!(packed.0, Contents::ZeroSized) && size_of::<T>() == 0 {
            // SAFETY: the driver packed a value of this type, of which this is the worker's copy.
            return Ok(unsafe { zero_sized() });
        }
        Err(mispacked::<T>())
    }
}

/// # Safety
///
/// `T` has no bytes, and the driver had a value of it.
unsafe fn zero_sized<T>() -> T {
    // SAFETY: any aligned address holds a value that has no bytes.
    unsafe { NonNull::dangling().read() }
}

#[cfg(test)]
mod tests {
    use flume_core::types::Witness;

    use super::*;

    #[test]
    fn a_closure_that_is_found_by_its_offset_does_what_the_original_does() {
        let body = |_: &mut Remote<'_>| Err(Failure::from("it ran"));
        let message = |function: Function| {
            function(&mut Remote::new(&[], &|_| {})).unwrap_err().into_error().to_string()
        };
        assert_eq!(message(FunctionOffset::of(body).unwrap().resolve().unwrap()), message(body));
    }

    #[test]
    fn only_a_closure_with_no_bytes_is_made_from_its_type() {
        fn copy<F>(closure: &F) -> Option<F> {
            let packed = Unserialized(Witness::NEW).pack("`f`", closure, None);
            Unserialized(Witness::NEW).unpack(Box::leak(Box::new(packed))).ok()
        }
        let (double, factor) = (|n: u64| 2 * n, 3);
        assert_eq!(copy(&double).unwrap()(21), double(21));
        assert!(copy(&move |n: u64| factor * n).is_none());
    }
}
