//! What every thread of one run shares within a process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::shuffle::Storage;
use crate::{Error, Options, Result};

/// The options, the memory budget and the first error of a run.
pub struct Context {
    pub(crate) options: Options,
    pub(crate) storage: Storage,
    pub(crate) written: crate::io::write::Written,
    pub(crate) stop: AtomicBool,
    first_error: Mutex<Option<Error>>,
}

impl Context {
    pub(crate) fn new(options: Options) -> Result<Self> {
        let storage = Storage::new(&options)?;
        Ok(Self {
            options,
            storage,
            written: Default::default(),
            stop: AtomicBool::new(false),
            first_error: Mutex::new(None),
        })
    }

    /// Stops every worker. Only the first error is kept.
    #[cold]
    pub(crate) fn fail(&self, error: Error) {
        self.first_error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.stop.store(true, Ordering::SeqCst);
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(crate) fn take_error(&self) -> Result<()> {
        self.first_error.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}
