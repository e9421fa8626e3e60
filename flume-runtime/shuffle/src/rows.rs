//! Writes and reads records that have no key, as one frame each.

use super::lanes::{Lanes, Outlet, or_fail};
use super::tasks::Parts;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::dataset::Slot;
use flume_core::stage::Worker;
use flume_core::storage::Block;

/// Writes rows to a dataset, either in the order of the tasks or to chosen partitions.
pub(crate) struct RowWriter {
    outlet: Outlet,
    lanes: Lanes,
    /// Where an ordered writer's buffered rows belong.
    slot: Option<Slot>,
    row: Vec<u8>,
    frames_per_row: usize,
}

impl RowWriter {
    pub(crate) fn ordered(w: &Worker<'_>, outlet: Outlet) -> Self {
        let lanes = Lanes::new(w, 1, Outlet::share(w));
        Self { outlet, lanes, slot: Some(Slot::Order(0)), row: Vec::new(), frames_per_row: 1 }
    }

    pub(crate) fn partitioned(w: &Worker<'_>, outlet: Outlet) -> Self {
        Self {
            outlet,
            lanes: Outlet::partition_lanes(w),
            slot: None,
            row: Vec::new(),
            frames_per_row: 1,
        }
    }

    /// Has it write rows that are a key's frame and a value's.
    pub(crate) fn of_keyed_records(self) -> Self {
        Self { frames_per_row: 2, ..self }
    }

    pub(crate) fn partitions(&self) -> usize {
        self.lanes.count()
    }

    /// Encodes the row that the next `send` writes, and gives its frames.
    #[inline(always)]
    pub(crate) fn encode(
        &mut self,
        w: &Worker<'_>,
        put_frame: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Option<&[u8]> {
        self.row.clear();
        or_fail(w, self.outlet.operator, put_frame(&mut self.row))?;
        Some(&self.row)
    }

    /// Puts the row after the current task's others.
    #[inline]
    pub(crate) fn send_in_order(&mut self, w: &Worker<'_>) {
        let home = w.partition().filter(|_| self.outlet.aligned);
        let slot = home.map_or(Slot::Order(w.task()), Slot::Partition);
        if self.slot != Some(slot) {
            self.flush(w);
            self.slot = Some(slot);
        }
        self.send_to(w, 0);
    }

    #[inline]
    pub(crate) fn send_to(&mut self, w: &Worker<'_>, lane: usize) {
        let row = (&self.row[..], self.row.len(), self.frames_per_row);
        let sent = self.lanes.append(lane, row, &mut emit(w, self.outlet, self.slot));
        or_fail(w, self.outlet.operator, sent);
    }

    pub(crate) fn flush(&mut self, w: &Worker<'_>) {
        or_fail(w, self.outlet.operator, self.lanes.flush(&mut emit(w, self.outlet, self.slot)));
    }
}

#[inline]
fn emit(
    w: &Worker<'_>,
    outlet: Outlet,
    slot: Option<Slot>,
) -> impl FnMut(usize, &[u8], usize) -> Result<()> {
    move |lane, block, frames| {
        outlet.push(w, slot.unwrap_or(Slot::Partition(lane as u32)), block, frames)
    }
}

/// Reads the rows of the stage's input, a block at a time.
pub(crate) struct RowReader {
    pub(crate) operator: u32,
    parts: Parts,
    blocks: std::vec::IntoIter<Block>,
    block: Vec<u8>,
    at: usize,
}

impl RowReader {
    pub(crate) fn new(w: &Worker<'_>, operator: u32) -> Self {
        Self {
            operator,
            parts: Parts::new(w),
            blocks: Default::default(),
            block: Vec::new(),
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
                return or_fail(w, self.operator, block.copy_to(&mut self.block)).is_some()
                    && !w.stopped();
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
