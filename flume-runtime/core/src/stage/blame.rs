//! Finds the operator behind a panic, at no cost until there is one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, ErrorKind, Result};

thread_local! {
    static BLAMED: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Names an operator if it is dropped by a panic. The innermost one wins.
pub struct Blame(pub u32);

impl Blame {
    /// Ends the guard once the operator's code has returned.
    #[inline(always)]
    pub fn clear(self) {
        std::mem::forget(self);
    }

    /// Runs `work`, and turns a panic into an error that blames the operator in which it began.
    pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R> {
        BLAMED.set(None);
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            let error = Error::new(ErrorKind::Panic, format_args!("panicked: {text}"));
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
