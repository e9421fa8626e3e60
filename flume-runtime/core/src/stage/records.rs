//! The two ends of a stage: where its records come from, and where they go.
//!
//! Every stage is this loop, with the user's closures between `next` and `add`:
//!
//! ```text
//! while reader.next_task(w) {
//!     while reader.fill(w) {
//!         while let Some(record) = reader.next(w) {
//!             collector.add(w, &record);
//!         }
//!     }
//!     collector.end_task(w);
//! }
//! collector.finish(w);
//! ```
//!
//! `next` and `add` are inherent methods, since each type has bounds of its own for its records. A
//! record may borrow from its reader until the following call of `next`.

use super::Worker;
use super::blame::note_place;

/// One thread's way through a stage's input. A failure goes to [`Worker::fail`] and ends the input.
pub trait Reader {
    /// Starts the next task, or says that none is left.
    fn next_task(&mut self, w: &Worker<'_>) -> bool;

    /// Loads the task's next block of records, or says that none is left.
    fn fill(&mut self, w: &Worker<'_>) -> bool;

    /// Where the last record came from, such as `data.csv:7` or `key "a"`, for an error or a panic.
    fn place(&self) -> Option<String> {
        None
    }

    /// Lends the reader for the records of one block.
    #[inline(always)]
    fn in_block(&mut self) -> InBlock<'_, Self>
    where
        Self: Sized,
    {
        InBlock(self)
    }
}

/// A reader that is giving out records. If a panic drops this, the error names the last of them.
pub struct InBlock<'r, R: Reader>(pub &'r mut R);

impl<R: Reader> Drop for InBlock<'_, R> {
    fn drop(&mut self) {
        note_place(&|| self.0.place());
    }
}

/// One thread's way into a dataset or a sink. A failure goes to [`Worker::fail`].
pub trait Collector {
    /// Ends a task. A collector that keeps order hands in the task's records here.
    fn end_task(&mut self, _w: &Worker<'_>) {}

    /// Hands in all that it still holds. No record follows.
    fn finish(&mut self, w: &Worker<'_>);
}
