//! Which of Spark's partitions, called slots here, hold what.
//!
//! A stage writes one *part*, an RDD of blocks. Slot 0 has each task's summary. Then each output has
//! slots for each *range* of hash partitions, and one for each task's blocks that only keep their
//! order. A range has several slots, and each task writes to one of them, so that the rows of one
//! hot key can be read in pieces. A task that is run again writes the same rows to the same slot.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use flume_core::dataset::Slot;

/// Names a part, or a request. Start-up is 0.
pub(crate) type Id = u32;

/// The slots of each part that one Spark task reads.
pub(crate) type Selection = Vec<(Id, Range<u32>)>;

/// A shuffle has a block for each task and range. Past this, tasks grow and blocks do not shrink.
const MAX_RANGES: u64 = 4096;
/// What a stage writes is known only afterwards, and compressed input may grow this much. So there
/// are more ranges than tasks seem to need, and a task reads as many as their real sizes call for.
const RANGES_PER_TASK: u64 = 8;
/// A reducer works through its ranges a partition at a time, which keeps its tables small.
const MIN_PARTITIONS: u32 = 256;
/// The most slots that the ranges of one output have together.
const MAX_RANGE_SLOTS: u32 = 32 << 10;
const MAX_SLOTS_PER_RANGE: u32 = 64;

/// How keys are divided. All the keyed datasets that exist at one time agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Division {
    pub(crate) ranges: u32,
    pub(crate) partitions: u32,
}

impl Division {
    /// For data that seems to need `tasks` tasks.
    pub(crate) fn new(tasks: u64) -> Self {
        let ranges = tasks.saturating_mul(RANGES_PER_TASK).min(MAX_RANGES) as u32;
        Self { ranges, partitions: ranges * MIN_PARTITIONS.div_ceil(ranges) }
    }

    /// With as many of these ranges as divide them evenly.
    pub(crate) fn with_partitions(self, partitions: u32) -> Self {
        let ranges = (1..=self.ranges).rfind(|&ranges| partitions.is_multiple_of(ranges));
        Self { ranges: ranges.unwrap_or(1), partitions }
    }

    pub(crate) fn range_of(self, partition: u32) -> u32 {
        partition / (self.partitions / self.ranges)
    }
}

/// The slots of one stage's part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SlotMap {
    pub(crate) division: Division,
    pub(crate) tasks: u32,
}

impl SlotMap {
    fn slots_per_range(self) -> u32 {
        self.tasks.min(MAX_SLOTS_PER_RANGE).min(MAX_RANGE_SLOTS / self.division.ranges)
    }

    fn range_slots(self) -> u32 {
        self.division.ranges * self.slots_per_range()
    }

    /// Where `output` starts, which is also the size of a part with that many outputs.
    pub(crate) fn start(self, output: usize) -> u32 {
        1 + output as u32 * (self.range_slots() + self.tasks)
    }

    fn range_slot(self, range: u32, task: u32) -> u32 {
        range * self.slots_per_range() + task % self.slots_per_range()
    }

    pub(crate) fn slot(self, output: usize, task: u32, place: Slot) -> u32 {
        self.start(output)
            + match place {
                Slot::Partition(index) => self.range_slot(self.division.range_of(index), task),
                Slot::Order(_) => self.range_slots() + task,
            }
    }

    /// The slots of `output` that hold anything, given what each task wrote to it.
    pub(crate) fn extents(self, part: Id, output: usize, tasks: &[&Volume]) -> Vec<Extent> {
        let mut sizes = vec![0; (self.range_slots() + self.tasks) as usize];
        for (task, volume) in (0..).zip(tasks) {
            sizes[(self.range_slots() + task) as usize] = volume.ordered;
            for (range, bytes) in (0..).zip(&volume.ranges) {
                sizes[self.range_slot(range, task) as usize] += bytes;
            }
        }
        let filled = (0..).zip(sizes).filter(|&(_, bytes)| bytes > 0);
        let extents = filled.map(|(index, bytes)| Extent {
            part,
            slot: self.start(output) + index,
            bytes,
            range: (index < self.range_slots()).then(|| index / self.slots_per_range()),
        });
        extents.collect()
    }
}

/// How many bytes one task wrote to one output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Volume {
    ranges: Vec<u64>,
    ordered: u64,
}

impl Volume {
    pub(crate) fn add(&mut self, division: Division, place: Slot, bytes: usize) {
        let total = match place {
            Slot::Partition(partition) => {
                self.ranges.resize(division.ranges as usize, 0);
                &mut self.ranges[division.range_of(partition) as usize]
            }
            Slot::Order(_) => &mut self.ordered,
        };
        *total += bytes as u64;
    }
}

/// A slot that holds some of a dataset.
pub(crate) struct Extent {
    pub(crate) part: Id,
    pub(crate) slot: u32,
    pub(crate) bytes: u64,
    /// `None` for blocks that only keep their order.
    pub(crate) range: Option<u32>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_follow_the_number_of_tasks() {
        assert_eq!(Division::new(2), Division { ranges: 16, partitions: 256 });
        assert_eq!(Division::new(40_000), Division { ranges: 4096, partitions: 4096 });
    }

    #[test]
    fn the_driver_finds_each_block_where_a_worker_put_it() {
        for tasks in [1, 3, 100] {
            let map = SlotMap { division: Division::new(3), tasks };
            let last = map.division.partitions - 1;
            for place in [Slot::Order(5), Slot::Partition(0), Slot::Partition(last)] {
                let mut volumes = vec![Volume::default(); tasks as usize];
                volumes[tasks as usize - 1].add(map.division, place, 10);
                let extents = map.extents(7, 1, &Vec::from_iter(&volumes));
                let [Extent { part: 7, slot, bytes: 10, .. }] = extents[..] else { panic!() };
                assert_eq!(slot, map.slot(1, tasks - 1, place));
                assert!((map.start(1)..map.start(2)).contains(&slot));
            }
        }
    }
}
