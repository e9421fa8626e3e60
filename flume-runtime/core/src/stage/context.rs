//! What every thread of one run shares within a process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::attachments::Attachments;
use crate::lock;
use crate::monitor::Monitor;
use crate::options::RunOptions;
use crate::storage::Storage;
use crate::{Error, ErrorKind, Result};

/// The options, the memory budget, the figures and the first error of a run.
pub struct Context {
    pub options: RunOptions,
    pub storage: Storage,
    attachments: Attachments,
    pub monitor: Monitor,
    pub stop: AtomicBool,
    status: Mutex<RunStatus>,
}

#[derive(Default)]
struct RunStatus {
    first_error: Option<Error>,
    is_publishing: bool,
}

impl Context {
    pub fn new(options: RunOptions) -> Result<Self> {
        Ok(Self {
            storage: Storage::new(&options)?,
            options,
            attachments: Attachments::default(),
            monitor: Monitor::default(),
            stop: AtomicBool::new(false),
            status: Mutex::default(),
        })
    }

    /// What another crate keeps in this process for the run, such as the files that it has written.
    pub fn attached<T: std::any::Any + Default + Send + Sync>(&self) -> &T {
        self.attachments.get()
    }

    /// Stops every worker. Only the first error is kept.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.fail_first(error);
    }

    /// Like [`Self::fail`], and says whether `error` was the one kept.
    pub(super) fn fail_first(&self, error: Error) -> bool {
        let mut status = lock(&self.status);
        let is_too_late = status.is_publishing && error.kind() == ErrorKind::Cancelled;
        let is_kept = status.first_error.is_none() && !is_too_late;
        if is_kept {
            status.first_error = Some(error);
            self.stop.store(true, Ordering::SeqCst);
        }
        is_kept
    }

    pub(super) fn locate_error(&self, place: &str) {
        let mut status = lock(&self.status);
        status.first_error = status.first_error.take().map(|error| error.within(place));
    }

    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// A copy of the first error. The run stays failed, so a caller that drops it loses nothing.
    pub fn take_error(&self) -> Result<()> {
        lock(&self.status).first_error.as_ref().map_or(Ok(()), |error| Err(error.duplicate()))
    }

    /// The last check before outputs are published. After it, the run cannot be cancelled.
    pub fn conclude(&self) -> Result<()> {
        lock(&self.status).is_publishing = true;
        self.take_error()
    }
}
