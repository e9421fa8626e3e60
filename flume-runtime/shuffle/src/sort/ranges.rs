//! Deals rows into ranges, and reads the ranges back in order.

use std::cmp::Ordering;
use std::sync::Arc;

use super::runs::{Sorter, Sorting};
use super::sample::Splitters;
use crate::cursor::{Cursor, Origin};
use crate::lanes::{Outlet, or_fail};
use crate::rows::RowWriter;
use crate::tasks::Parts;
use flume_core::codec::wire::{Decode, Wire};
use flume_core::stage::{Blame, Worker};

/// Sends each row to the partition of its range.
pub struct Ranges<T, S> {
    operator: u32,
    splitters: Vec<T>,
    writer: RowWriter,
    _type: Wire<T, S>,
}

impl<T: Decode<S>, S> Ranges<T, S> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        index: usize,
        operator: u32,
        wire: Wire<T, S>,
        splitters: &Splitters,
    ) -> Self {
        let decoded = splitters.0.iter().map(|row| T::from_bytes(row)).collect();
        Self {
            operator,
            splitters: or_fail(w, operator, decoded).unwrap_or_default(),
            writer: RowWriter::partitioned(w, Outlet { index, operator, aligned: false }),
            _type: wire,
        }
    }

    /// Adds a row.
    #[inline]
    pub fn add(&mut self, w: &Worker<'_>, row: &T, compare: &impl Fn(&T, &T) -> Ordering) {
        let blame = Blame(self.operator);
        let range = self.splitters.partition_point(|splitter| compare(splitter, row).is_lt());
        if self.writer.encode(w, |out| row.put_frame(out)).is_some() {
            self.writer.send_to(w, range);
        }
        blame.clear();
    }
}

impl<T, S> Ranges<T, S> {
    /// Does nothing: a range has no order until it is read.
    pub fn end_task(&mut self, _w: &Worker<'_>) {}

    /// Writes what is still buffered.
    pub fn finish(&mut self, w: &Worker<'_>) {
        self.writer.flush(w);
    }
}

/// Reads the ranges of a sort. Its tasks, and the rows of each, are in order.
pub struct Sorted<'a, T, S, C> {
    sorter: Sorter<'a, T, C>,
    parts: Parts,
    origin: Arc<Origin>,
    in_memory: std::vec::IntoIter<(T, usize)>,
    merged: Option<Cursor>,
    _type: Wire<T, S>,
}

impl<'a, T: Decode<S>, S, C: Fn(&T, &T) -> Ordering> Sorted<'a, T, S, C> {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32, wire: Wire<T, S>, compare: &'a C) -> Self {
        Self {
            sorter: Sorter { decode: T::from_bytes, compare, memory: w.context().storage.share() },
            parts: Parts::new(w),
            origin: Origin::new(w, operator),
            in_memory: Default::default(),
            merged: None,
            _type: wire,
        }
    }

    /// Sorts the task's next range.
    pub fn fill(&mut self, w: &Worker<'_>) -> bool {
        (self.in_memory, self.merged) = Default::default();
        let Some(part) = self.parts.next(w) else { return false };
        let blame = Blame(self.origin.operator);
        let sorted = self.sorter.sort(w, &mut Cursor::over(&self.origin, part.into_blocks()));
        blame.clear();
        match or_fail(w, self.origin.operator, sorted) {
            Some(Sorting::InMemory(run)) => self.in_memory = run.items.into_iter(),
            Some(Sorting::Merged(cursor)) => {
                w.decide(self.origin.operator, "sorted ranges that were larger than memory");
                self.merged = Some(cursor);
            }
            None => {}
        }
        !w.stopped()
    }

    /// The range's next row.
    #[inline]
    pub fn next(&mut self, w: &Worker<'_>) -> Option<T> {
        match &mut self.merged {
            None => self.in_memory.next().map(|(row, _)| row),
            Some(cursor) => or_fail(w, self.origin.operator, T::from_bytes(cursor.next()?)),
        }
    }
}

impl<T, S, C> Sorted<'_, T, S, C> {
    /// Starts the next task.
    pub fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.parts.next_task(w)
    }

    /// Shuffled records have no place in a file.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        None
    }
}
