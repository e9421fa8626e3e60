//! Finds the operator and the record behind a panic, at no cost until there is one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, ErrorKind, Result};

thread_local! {
    static BLAMED: Cell<Option<u32>> = const { Cell::new(None) };
    /// Set by the innermost guard that a panic passes, even if that knows of no place.
    static PLACE: Cell<Option<Option<String>>> = const { Cell::new(None) };
}

/// Names an operator if it is dropped by a panic. The innermost one wins.
pub struct Blame(pub u32);

impl Blame {
    /// Ends the guard once the operator's code has returned.
    #[inline(always)]
    pub fn clear(self) {
        std::mem::forget(self);
    }

    /// Runs `work`, and turns a panic into an error that says where it began.
    pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R> {
        BLAMED.set(None);
        PLACE.set(None);
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            let error = Error::new(ErrorKind::Panic, format_args!("panicked: {text}"));
            let error = PLACE.take().flatten().into_iter().fold(error, Error::within);
            match BLAMED.take() {
                Some(operator) => error.blaming(operator),
                None => error,
            }
        })
    }
}

impl Drop for Blame {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        if std::thread::panicking() && BLAMED.get().is_none() {
            BLAMED.set(Some(self.0));
        }
    }
}

/// Names a record, by the place that its function gives, if it is dropped by a panic. The innermost
/// one wins, so work on records that were held back can keep the reader from naming its latest.
pub struct BlameRecord<F: Fn() -> Option<String> + Copy>(pub F);

impl<F: Fn() -> Option<String> + Copy> BlameRecord<F> {
    /// Ends the guard once the work on the record is done.
    #[inline(always)]
    pub fn clear(self) {
        std::mem::forget(self);
    }
}

impl<F: Fn() -> Option<String> + Copy> Drop for BlameRecord<F> {
    #[inline(always)]
    fn drop(&mut self) {
        // Only a copy has its address taken, so until a panic the guard lives in registers.
        let place = self.0;
        note_place(&place);
    }
}

#[cold]
#[inline(never)]
pub(super) fn note_place(place: &dyn Fn() -> Option<String>) {
    if std::thread::panicking() {
        // Naming a key runs the user's code, and a second panic that got out would abort.
        let find = || catch_unwind(AssertUnwindSafe(place)).unwrap_or_default();
        PLACE.set(Some(PLACE.take().unwrap_or_else(find)));
    }
}
