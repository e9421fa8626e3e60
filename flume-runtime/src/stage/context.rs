//! What every thread of one run shares within a process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::lock;
use crate::report::Monitor;
use crate::shuffle::Storage;
use crate::{Error, ErrorKind, Options, Result};

/// The options, the memory budget, the figures and the first error of a run.
pub struct Context {
    pub(crate) options: Options,
    pub(crate) storage: Storage,
    pub(crate) written: crate::io::write::Written,
    pub(crate) monitor: Monitor,
    pub(crate) stop: AtomicBool,
    verdict: Mutex<Verdict>,
}

#[derive(Default)]
struct Verdict {
    first_error: Option<Error>,
    is_publishing: bool,
}

impl Context {
    pub(crate) fn new(options: Options) -> Result<Self> {
        Ok(Self {
            storage: Storage::new(&options)?,
            options,
            written: Default::default(),
            monitor: Monitor::default(),
            stop: AtomicBool::new(false),
            verdict: Mutex::default(),
        })
    }

    /// Stops every worker. Only the first error is kept.
    #[cold]
    pub(crate) fn fail(&self, error: Error) {
        self.fail_first(error);
    }

    /// Like [`Self::fail`], and says whether `error` was the one kept.
    pub(super) fn fail_first(&self, error: Error) -> bool {
        let mut verdict = lock(&self.verdict);
        let is_too_late = verdict.is_publishing && error.kind() == ErrorKind::Cancelled;
        let is_kept = verdict.first_error.is_none() && !is_too_late;
        if is_kept {
            verdict.first_error = Some(error);
            self.stop.store(true, Ordering::SeqCst);
        }
        is_kept
    }

    pub(super) fn locate_error(&self, place: &str) {
        let mut verdict = lock(&self.verdict);
        verdict.first_error = verdict.first_error.take().map(|error| error.within(place));
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// A copy of the first error. The run stays failed, so a caller that drops it loses nothing.
    pub(crate) fn take_error(&self) -> Result<()> {
        lock(&self.verdict).first_error.as_ref().map_or(Ok(()), |error| Err(error.duplicate()))
    }

    /// The last check before outputs are published. After it, the run cannot be cancelled.
    pub(crate) fn conclude(&self) -> Result<()> {
        lock(&self.verdict).is_publishing = true;
        self.take_error()
    }
}
