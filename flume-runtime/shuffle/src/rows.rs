//! Writes and reads records that have no key, as one frame each.

use super::lanes::{Outlet, or_fail};
use super::tasks::Parts;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::dataset::Slot;
use flume_core::stage::Worker;
use flume_core::storage::{Block, OpenBlock};

/// Writes rows to a dataset in the order of the tasks. Each is encoded where its block is gathered.
pub(crate) struct RowWriter {
    outlet: Outlet,
    /// Where the rows of `block` belong.
    slot: Slot,
    block: Vec<u8>,
    block_size: usize,
    rows: usize,
    frames_per_row: usize,
}

impl RowWriter {
    pub(crate) fn new(w: &Worker<'_>, outlet: Outlet) -> Self {
        let block_size = Outlet::share(w).min(w.context().storage.block_size());
        Self {
            outlet,
            slot: Slot::Order(0),
            block: Vec::new(),
            block_size,
            rows: 0,
            frames_per_row: 1,
        }
    }

    /// Has it write rows that are a key's frame and a value's.
    pub(crate) fn of_keyed_records(self) -> Self {
        Self { frames_per_row: 2, ..self }
    }

    /// Puts a row after the current task's others, and gives its frames.
    #[inline(always)]
    pub(crate) fn write(
        &mut self,
        w: &Worker<'_>,
        put_frames: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Option<&[u8]> {
        let home = w.partition().filter(|_| self.outlet.aligned);
        let slot = home.map_or(Slot::Order(w.task()), Slot::Partition);
        if self.slot != slot {
            self.flush(w);
            self.slot = slot;
        }
        let mut start = self.block.len();
        let outcome = put_frames(&mut self.block).inspect_err(|_| self.block.truncate(start));
        or_fail(w, self.outlet.operator, outcome)?;
        if self.block.len() > self.block_size {
            self.send(w, std::mem::take(&mut start));
        }
        self.rows += 1;
        Some(&self.block[start..])
    }

    pub(crate) fn flush(&mut self, w: &Worker<'_>) {
        self.send(w, self.block.len());
    }

    /// Sends the rows that have been counted, which stop at `end`.
    #[inline(never)]
    fn send(&mut self, w: &Worker<'_>, end: usize) {
        let frames = std::mem::take(&mut self.rows) * self.frames_per_row;
        if frames > 0 {
            let sent = self.outlet.push(w, self.slot, &self.block[..end], frames);
            or_fail(w, self.outlet.operator, sent);
        }
        self.block.drain(..end);
    }
}

/// Reads the rows of the stage's input, a block at a time.
pub(crate) struct RowReader {
    pub(crate) operator: u32,
    parts: Parts,
    blocks: std::vec::IntoIter<Block>,
    block: OpenBlock,
    at: usize,
}

impl RowReader {
    pub(crate) fn new(w: &Worker<'_>, operator: u32) -> Self {
        Self {
            operator,
            parts: Parts::new(w),
            blocks: Default::default(),
            block: OpenBlock::default(),
            at: 0,
        }
    }

    pub(crate) fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.blocks = Default::default();
        self.parts.next_task(w)
    }

    pub(crate) fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.at = 0;
        loop {
            if let Some(block) = self.blocks.next() {
                return or_fail(w, self.operator, self.block.open(block)).is_some() && !w.stopped();
            }
            let Some(part) = self.parts.next(w) else { return false };
            self.blocks = part.into_blocks().into_iter();
        }
    }

    /// All that is left of the block, if anything is.
    pub(crate) fn rest(&mut self) -> Option<&[u8]> {
        let start = std::mem::replace(&mut self.at, self.block.len());
        Some(&self.block[start..]).filter(|rest| !rest.is_empty())
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<&[u8]> {
        (self.at < self.block.len()).then(|| frame::next(&self.block, &mut self.at))
    }
}
