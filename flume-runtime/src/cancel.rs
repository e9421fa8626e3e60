//! Stops jobs from another thread.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::{Error, ErrorKind};
use flume_core::lock;
use flume_core::stage::Context;

/// Cancels the runs whose [`Options`](crate::Options) hold it. Clones share one state.
///
/// A cancelled run stops after the records in hand, removes its temporary files, leaves the old
/// outputs in place and returns [`ErrorKind::Cancelled`].
///
/// ```
/// use flume_runtime::{CancelHandle, Options};
///
/// let handle = CancelHandle::new();
/// let options = Options::new().cancel_handle(&handle);
/// std::thread::spawn(move || handle.cancel());
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<Mutex<Cancellation>>);

#[derive(Debug, Default)]
struct Cancellation {
    cancelled: bool,
    runs: Vec<Weak<Context>>,
}

impl CancelHandle {
    /// A handle that has not been cancelled.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the runs under way, and any that start later. It does not wait for them.
    pub fn cancel(&self) {
        let mut state = self.lock();
        state.cancelled = true;
        let runs = std::mem::take(&mut state.runs);
        drop(state);
        for run in runs.iter().filter_map(Weak::upgrade) {
            run.fail(cancelled());
        }
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.lock().cancelled
    }

    pub(crate) fn watch(&self, run: &Arc<Context>) {
        let mut state = self.lock();
        if state.cancelled {
            run.fail(cancelled());
        } else {
            state.runs.retain(|run| run.strong_count() > 0);
            state.runs.push(Arc::downgrade(run));
        }
    }

    fn lock(&self) -> MutexGuard<'_, Cancellation> {
        lock(&self.0)
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the job was cancelled")
}
