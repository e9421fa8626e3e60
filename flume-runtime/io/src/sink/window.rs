//! A sink's view of the window that writes to it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flume_core::stage::{Context, TaskQueue, Worker};

use super::pieces::{Pieces, WindowId, window_of};

/// An earlier window may itself be waiting, for memory that this one holds.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Hands out the numbers of a stage's windows in this process, and knows which have ended.
pub(crate) struct WindowOrder(pub(crate) TaskQueue);

/// One window, among those of its stage.
pub struct WindowTurn {
    pub(crate) id: WindowId,
    pub(crate) order: Arc<WindowOrder>,
    pub(crate) context: Arc<Context>,
}

impl WindowTurn {
    pub fn of(w: &Worker<'_>) -> Option<Self> {
        let id = window_of(w)?;
        let order = w.shared_by_stage(|| WindowOrder(TaskQueue::new(0..0)));
        Some(Self { id, order, context: Arc::clone(w.context()) })
    }

    /// Lets the first record in the input's order give `sink` its columns.
    pub fn let_earlier_choose_columns(&self, sink: &Pieces) {
        let since = Instant::now();
        self.order.0.wait_until_among_first(1, self.id.1 as u64, &|| {
            sink.knows_first_columns() || self.context.stopped() || since.elapsed() > LONGEST_WAIT
        });
    }

    /// Says that one of the window's own records has the first columns of `sink`.
    pub fn has_first_columns_of(&self, sink: &Pieces) {
        sink.note_first_columns(self.id);
    }
}
