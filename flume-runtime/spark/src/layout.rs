//! Which of Spark's partitions, called slots here, hold what, and which task reads them.
//!
//! A stage writes one part. Slot 0 has each task's summary. Then each output has a slot for each
//! range of hash partitions, and one for each task's blocks that only keep their order.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::application::{Id, Selection};
use flume_core::dataset::Slot;

/// A worker gets through this in seconds, which is long beside the cost of starting a task.
const TASK_BYTES: u64 = 256 << 20;
/// A shuffle has a block for each task and range. Past these, tasks grow and blocks do not shrink.
const MAX_SOURCE_TASKS: u64 = 8192;
const MAX_RANGES: u64 = 4096;
/// A reducer works through its range a partition at a time, which keeps its tables small.
const PARTITIONS_PER_RANGE: u32 = 4;
const MIN_PARTITIONS: u32 = 256;
/// A worker has a buffer for each, and many small buffers make many small blocks.
const MAX_PARTITIONS: u32 = 4096;

/// How keys are divided. All the keyed datasets that exist at one time agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Division {
    ranges: u32,
    pub(crate) partitions: u32,
}

impl Division {
    pub(crate) fn new(input_bytes: u64, cores: u32) -> Self {
        let ranges = (input_bytes.div_ceil(TASK_BYTES).min(MAX_RANGES) as u32).max(cores);
        let most = (MAX_PARTITIONS / ranges).max(1);
        let each = MIN_PARTITIONS.div_ceil(ranges).max(PARTITIONS_PER_RANGE).min(most);
        Self { ranges, partitions: ranges * each }
    }
}

/// The slots of one stage's part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) division: Division,
    pub(crate) tasks: u32,
}

impl Layout {
    /// Where `output` starts, which is also the size of a part with that many outputs.
    pub(crate) fn start(self, output: usize) -> u32 {
        1 + output as u32 * (self.division.ranges + self.tasks)
    }

    pub(crate) fn slot(self, output: usize, task: u32, place: Slot) -> u32 {
        let Division { ranges, partitions } = self.division;
        self.start(output)
            + match place {
                Slot::Partition(partition) => partition / (partitions / ranges),
                Slot::Order(_) => ranges + task,
            }
    }
}

/// How many bytes one task wrote to one output.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Volume {
    pub(crate) partitioned: u64,
    pub(crate) ordered: u64,
}

/// Slots that hold some of a dataset.
pub(crate) struct Extent {
    pub(crate) part: Id,
    slots: Range<u32>,
    pub(crate) bytes: u64,
    pub(crate) is_partitioned: bool,
}

impl Extent {
    pub(crate) fn ordered(part: Id, slot: u32, bytes: u64) -> Self {
        Self { part, slots: slot..slot + 1, bytes, is_partitioned: false }
    }

    /// What a stage wrote to `output`, given each task's volume.
    pub(crate) fn written(part: Id, layout: Layout, output: usize, tasks: &[Volume]) -> Vec<Self> {
        let slots = layout.start(output)..layout.start(output) + layout.division.ranges;
        let ordered =
            (slots.end..).zip(tasks).map(|(at, task)| Self::ordered(part, at, task.ordered));
        let bytes = tasks.iter().map(|task| task.partitioned).sum();
        let partitioned = Self { part, slots, bytes, is_partitioned: true };
        ordered.chain([partitioned]).filter(|extent| extent.bytes > 0).collect()
    }
}

fn task_count(bytes: u64, cores: u32) -> u64 {
    bytes.div_ceil(TASK_BYTES).max(cores.into())
}

/// Divides a source's splits among tasks, in order.
pub(crate) fn source_tasks(splits: u64, bytes: u64, cores: u32) -> Vec<Range<u64>> {
    let tasks = task_count(bytes.min(MAX_SOURCE_TASKS * TASK_BYTES), cores).min(splits.max(1));
    (0..tasks).map(|task| splits * task / tasks..splits * (task + 1) / tasks).collect()
}

/// Divides `extents` among tasks, in order. A task gets the same ranges of every partitioned one.
pub(crate) fn reading_tasks(extents: &[&Extent], cores: u32) -> Vec<Selection> {
    let bytes: u64 = extents.iter().map(|extent| extent.bytes).sum();
    let wanted = task_count(bytes, cores);
    let (partitioned, ordered): (Vec<&Extent>, _) = extents.iter().partition(|e| e.is_partitioned);

    let ranges = partitioned.first().map_or(0, |extent| extent.slots.len() as u64);
    let count = wanted.min(ranges);
    let share = |task: u64, extent: &Extent| {
        let bound = |task| extent.slots.start + (ranges * task / count) as u32;
        (extent.part, bound(task)..bound(task + 1))
    };
    let mut tasks: Vec<Selection> =
        (0..count).map(|task| partitioned.iter().map(|e| share(task, e)).collect()).collect();

    let (mut before, mut current) = (0, None);
    for extent in ordered {
        let task = (before + extent.bytes / 2) / bytes.div_ceil(wanted);
        if current.replace(task) != Some(task) {
            tasks.push(Vec::new());
        }
        tasks.last_mut().expect("one was pushed").push((extent.part, extent.slots.clone()));
        before += extent.bytes;
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    const TB: u64 = 1_000_000_000_000;

    #[test]
    fn counts_follow_the_input_size() {
        assert_eq!(Division::new(1000, 2), Division { ranges: 2, partitions: 256 });
        assert_eq!(Division::new(10 * TB, 1600), Division { ranges: 4096, partitions: 4096 });
        assert_eq!(source_tasks(5, 1000, 2), [0..2, 2..5]);
        assert_eq!(source_tasks(1 << 20, 10 * TB, 1600).len(), 8192);
        assert_eq!(source_tasks(0, 0, 2).len(), 1);
    }

    #[test]
    fn one_task_reads_a_partition_of_every_side() {
        for (cores, readers) in [(1, 1), (3, 2), (7, 7), (100, 9), (300, 300)] {
            let division = Division::new(0, cores);
            let layouts = [(1, 5), (2, 8)].map(|(part, tasks)| (part, Layout { division, tasks }));
            let volume = [Volume { partitioned: 10, ordered: 0 }];
            let sides = layouts.map(|(part, layout)| Extent::written(part, layout, 1, &volume));
            let tasks = reading_tasks(&Vec::from_iter(sides.iter().flatten()), readers);
            assert_eq!(tasks.len(), readers as usize);
            for partition in 0..division.partitions {
                let [left, right] = layouts.map(|(part, layout)| {
                    let slot = layout.slot(1, 0, Slot::Partition(partition));
                    let has =
                        |task: &Selection| task.iter().any(|s| s.0 == part && s.1.contains(&slot));
                    Vec::from_iter((0..tasks.len()).filter(|&task| has(&tasks[task])))
                });
                assert!(left.len() == 1 && left == right, "{left:?} {right:?}");
            }
        }
    }

    #[test]
    fn ordered_slots_stay_in_order() {
        let extents =
            [5, 5, 30, 9, 11].into_iter().zip(0..).map(|(n, at)| Extent::ordered(1, at, n));
        let tasks = reading_tasks(&Vec::from_iter(extents.collect::<Vec<_>>().iter()), 3);
        let slots = tasks.iter().map(|task| task.iter().map(|s| s.1.start).collect::<Vec<_>>());
        assert_eq!(slots.collect::<Vec<_>>(), [vec![0, 1], vec![2], vec![3, 4]]);
    }
}
