//! Gathers records into blocks, for several destinations at once.

use flume_core::dataset::Slot;
use flume_core::hints::Prefetcher;
use flume_core::stage::{Blame, Worker};
use flume_core::storage::Reservation;
use flume_core::{Error, Result};

/// Short records are copied as this many bytes, which takes no call and no branch on the length.
const STRIDE: usize = 64;
const MIN_BLOCK: usize = 256;

/// Takes a lane's number, a full block and its count of frames.
pub(crate) type Emit<'a> = dyn FnMut(usize, &[u8], usize) -> Result<()> + 'a;

#[derive(Clone, Default)]
struct Lane {
    bytes: Vec<u8>,
    frames: usize,
}

/// A buffer for each destination. Each starts empty and grows to the size of a block.
pub(crate) struct Lanes {
    lanes: Vec<Lane>,
    block_size: usize,
    /// What the lanes have from the common pool.
    _loan: Option<Reservation>,
}

impl Lanes {
    /// `count` lanes that together keep to about `memory` bytes.
    pub(crate) fn new(w: &Worker<'_>, count: usize, memory: usize) -> Self {
        let block_size = (memory / count).clamp(MIN_BLOCK, w.context().storage.block_size());
        Self { lanes: vec![Lane::default(); count], block_size, _loan: None }
    }

    pub(crate) fn count(&self) -> usize {
        self.lanes.len()
    }

    /// Appends the first `length` bytes of `source`, which are `frames` whole frames.
    #[inline(always)]
    pub(crate) fn append(
        &mut self,
        index: usize,
        (source, length, frames): (&[u8], usize, usize),
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        let lane = &mut self.lanes[index];
        let (used, room) = (lane.bytes.len(), lane.bytes.capacity() - lane.bytes.len());
        // There are too many lanes for the processor to see that each is written in order.
        Prefetcher::of(&lane.bytes).prefetch(used + 2 * STRIDE);
        match source.first_chunk::<STRIDE>() {
            Some(stride) if length <= STRIDE && room >= STRIDE => {
                lane.bytes.extend_from_slice(stride);
                lane.bytes.truncate(used + length);
            }
            _ if length <= room => lane.bytes.extend_from_slice(&source[..length]),
            _ => return self.make_room(index, &source[..length], frames, emit),
        }
        lane.frames += frames;
        Ok(())
    }

    #[inline(never)]
    fn make_room(
        &mut self,
        index: usize,
        record: &[u8],
        frames: usize,
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        if self.lanes[index].bytes.len() + record.len() > self.block_size {
            self.flush_lane(index, emit)?;
        }
        if record.len() > self.block_size {
            return emit(index, record, frames);
        }
        let lane = &mut self.lanes[index];
        let capacity = (4 * (lane.bytes.len() + record.len())).min(self.block_size);
        lane.bytes.reserve_exact(capacity - lane.bytes.len());
        lane.bytes.extend_from_slice(record);
        lane.frames += frames;
        Ok(())
    }

    fn flush_lane(&mut self, index: usize, emit: &mut Emit<'_>) -> Result<()> {
        let lane = &mut self.lanes[index];
        if !lane.bytes.is_empty() {
            emit(index, &lane.bytes, std::mem::take(&mut lane.frames))?;
            lane.bytes.clear();
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self, emit: &mut Emit<'_>) -> Result<()> {
        (0..self.lanes.len()).try_for_each(|index| self.flush_lane(index, emit))
    }
}

/// One of a stage's output datasets, and the operator that writes it.
#[derive(Clone, Copy)]
pub(crate) struct Outlet {
    pub(crate) index: usize,
    pub(crate) operator: u32,
    /// Whether records stay in the partition that they came from.
    pub(crate) aligned: bool,
}

impl Outlet {
    /// The working space of each of the stage's collectors.
    pub(crate) fn share(w: &Worker<'_>) -> usize {
        w.context().storage.share() / w.outputs().len().max(1)
    }

    /// A lane for each partition. So many partitions that their blocks are small mean an input that
    /// will spill, and then half of the pool saves more as larger blocks than by holding a few.
    pub(crate) fn partition_lanes(w: &Worker<'_>) -> Lanes {
        let (storage, own) = (&w.context().storage, Self::share(w) / 2);
        let count = storage.partitions() as usize;
        let is_cramped = storage.share() / count < storage.block_size();
        let loan = is_cramped.then(|| storage.reserve(2 * own)).flatten();
        let lanes = Lanes::new(w, count, if loan.is_some() { 3 * own } else { own });
        Lanes { _loan: loan, ..lanes }
    }

    pub(crate) fn push(
        self,
        w: &Worker<'_>,
        slot: Slot,
        block: &[u8],
        frames: usize,
    ) -> Result<()> {
        w.count_shuffled(block.len() as u64);
        w.output(self.index).push(w, slot, block, frames)
    }

    /// Sends each lane's blocks to the partition of the same number.
    #[inline]
    pub(crate) fn to_partitions(
        self,
        w: &Worker<'_>,
    ) -> impl FnMut(usize, &[u8], usize) -> Result<()> {
        move |lane, block, frames| self.push(w, Slot::Partition(lane as u32), block, frames)
    }
}

/// The value, or nothing once the run has been failed in `operator`'s name.
#[inline(always)]
pub(crate) fn or_fail<T>(w: &Worker<'_>, operator: u32, result: Result<T>) -> Option<T> {
    result.map_err(|error| fail(w, operator, error)).ok()
}

/// Fails the job if `work` does. It may run the user's code and so may also panic.
#[inline(always)]
pub fn attempt<T>(w: &Worker<'_>, operator: u32, work: impl FnOnce() -> Result<T>) -> Option<T> {
    let blame = Blame(operator);
    let result = work();
    blame.clear();
    or_fail(w, operator, result)
}

#[cold]
fn fail(w: &Worker<'_>, operator: u32, error: Error) {
    w.fail(error.blaming(operator));
}
