//! Divides a stage's input among Spark's tasks, by the bytes that it really has.

use std::collections::BTreeMap;
use std::ops::Range;

use flume_io::checkpoint::PlannedWindow;

use super::slots::{Extent, Selection};

/// A worker gets through this in seconds, which is long beside the cost of starting a task.
const TASK_BYTES: u64 = 256 << 20;
/// Past this, tasks grow, so that the blocks of their shuffle do not shrink.
const MAX_SOURCE_TASKS: u64 = 8192;
/// How many times as fast a window is taken to be restored as to be run.
const RESTORING_GAIN: u64 = 4;

pub(crate) fn count(bytes: u64, cores: u32) -> u64 {
    bytes.div_ceil(TASK_BYTES).max(cores.into())
}

/// Divides a source's splits among tasks, in order.
pub(crate) fn of_source(splits: u64, bytes: u64, cores: u32) -> Vec<Range<u64>> {
    let tasks = count(bytes.min(MAX_SOURCE_TASKS * TASK_BYTES), cores).min(splits.max(1));
    (0..tasks).map(|task| splits * task / tasks..splits * (task + 1) / tasks).collect()
}

/// Divides a source's windows among tasks, in order.
pub(crate) fn of_windows(windows: &[PlannedWindow], cores: u32) -> Vec<Range<usize>> {
    let cost = |it: &PlannedWindow| 1 + it.bytes / if it.is_saved { RESTORING_GAIN } else { 1 };
    let total: u64 = windows.iter().map(cost).sum();
    let target = total.div_ceil(count(total.min(MAX_SOURCE_TASKS * TASK_BYTES), cores));
    let (mut tasks, mut before) = (BTreeMap::<u64, Range<usize>>::new(), 0);
    for (number, cost) in windows.iter().map(cost).enumerate() {
        tasks.entry((before + cost / 2) / target).or_insert(number..number).end = number + 1;
        before += cost;
    }
    tasks.into_values().collect()
}

#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) selections: Vec<Selection>,
    /// How many of the tasks share a range of keys with another.
    pub(crate) spread: usize,
}

/// Extents that one task must read together.
type Unit<'a> = Vec<&'a Extent>;

pub(crate) fn size<'a>(extents: impl IntoIterator<Item = &'a Extent>) -> u64 {
    extents.into_iter().map(|extent| extent.bytes).sum()
}

fn size_of_unit(unit: &Unit<'_>) -> u64 {
    size(unit.iter().copied())
}

/// Divides the extents of each side among tasks, in order.
///
/// A task gets all that the sides have of its ranges. But if a range is too large for one task, and
/// most of it is on a `divisible` side of a join, several tasks each get a piece of that side and all
/// of the other.
pub(crate) fn of_datasets(sides: &[&[Extent]], divisible: &[usize], cores: u32) -> Reading {
    let bytes = size(sides.iter().copied().flatten());
    let target = bytes.div_ceil(count(bytes, cores));
    let (mut ranges, mut ordered) = (BTreeMap::new(), Vec::new());
    for (side, extents) in sides.iter().enumerate() {
        for extent in *extents {
            let Some(range) = extent.range else {
                ordered.push(vec![extent]);
                continue;
            };
            ranges.entry(range).or_insert_with(|| vec![Unit::new(); sides.len()])[side]
                .push(extent);
        }
    }

    let (mut whole, mut spread) = (Vec::new(), Vec::new());
    for sides in ranges.into_values() {
        match divide_range(&sides, divisible, target) {
            Some(pieces) => spread.extend(pieces),
            None => whole.push(sides.concat()),
        }
    }
    let count = spread.len();
    let tasks = [spread, pack(whole, target), pack(ordered, target)].concat();
    Reading { selections: tasks.iter().map(|task| select(task)).collect(), spread: count }
}

fn divide_range<'a>(sides: &[Unit<'a>], divisible: &[usize], target: u64) -> Option<Vec<Unit<'a>>> {
    let &large = divisible.iter().max_by_key(|&&side| size_of_unit(&sides[side]))?;
    let (large, other) = (&sides[large], &sides[1 - large]);
    // A piece smaller than the side that is copied with it would add more work than it shares out.
    let piece = target.max(size_of_unit(other));
    if size_of_unit(large) < piece + piece / 2 {
        return None;
    }
    let mut pieces = pack(large.iter().map(|&extent| vec![extent]).collect(), piece);
    pieces.iter_mut().for_each(|piece| piece.extend(other));
    (pieces.len() > 1).then_some(pieces)
}

/// Joins neighbouring units into tasks of about `target` bytes.
fn pack(units: Vec<Unit<'_>>, target: u64) -> Vec<Unit<'_>> {
    let (mut tasks, mut before) = (BTreeMap::<u64, Unit<'_>>::new(), 0);
    for unit in units {
        let bytes = size_of_unit(&unit);
        tasks.entry((before + bytes / 2) / target).or_default().extend(unit);
        before += bytes;
    }
    tasks.into_values().collect()
}

fn select(task: &[&Extent]) -> Selection {
    let mut selection = Selection::new();
    for &&Extent { part, slot, .. } in task {
        match selection.last_mut() {
            Some((last, slots)) if (*last, slots.end) == (part, slot) => slots.end += 1,
            _ => selection.push((part, slot..slot + 1)),
        }
    }
    selection
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A part with four slots for each range, whose slots in range `n` have `sizes[n]` bytes each.
    fn side(part: u32, sizes: &[u64]) -> Vec<Extent> {
        let extent =
            |slot| Extent { part, slot, bytes: sizes[slot as usize / 4], range: Some(slot / 4) };
        (0..4 * sizes.len() as u32).map(extent).collect()
    }

    fn readers(reading: &Reading, extent: &Extent) -> Vec<usize> {
        let has = |(part, slots): &(u32, Range<u32>)| {
            *part == extent.part && slots.contains(&extent.slot)
        };
        (0..reading.selections.len())
            .filter(|&task| reading.selections[task].iter().any(has))
            .collect()
    }

    #[test]
    fn splits_are_divided_by_size_and_cores() {
        assert_eq!(of_source(5, 1000, 2), [0..2, 2..5]);
        assert_eq!(of_source(1 << 20, 10_000_000_000_000, 1600).len(), 8192);
        assert_eq!(of_source(0, 0, 2).len(), 1);
    }

    #[test]
    fn the_number_of_tasks_follows_the_bytes_written() {
        for (bytes, tasks) in [(1, 2), (TASK_BYTES / 8, 8)] {
            assert_eq!(of_datasets(&[&side(1, &[bytes; 16])], &[], 2).selections.len(), tasks);
        }
    }

    #[test]
    fn every_pair_of_a_range_meets_in_exactly_one_task() {
        let (left, right) = (side(1, &[5, 900, 5, 5, 1]), side(2, &[1, 1, 1, 1, 800]));
        for (divisible, spread) in [(&[][..], 0), (&[0], 4), (&[0, 1], 8)] {
            let reading = of_datasets(&[&left, &right], divisible, 10);
            assert_eq!(reading.spread, spread);
            for a in &left {
                for b in right.iter().filter(|b| a.range == b.range) {
                    let (of_a, of_b) = (readers(&reading, a), readers(&reading, b));
                    assert_eq!(of_a.iter().filter(|task| of_b.contains(task)).count(), 1);
                    // A left join gives a row for each reading of an unmatched one.
                    assert!(of_a.len() == 1 || divisible.contains(&1));
                }
            }
        }
    }

    #[test]
    fn ordered_slots_stay_in_order() {
        let extent = |(slot, bytes)| Extent { part: 1, slot, bytes, range: None };
        let extents: Vec<_> = (0..).zip([5, 5, 30, 9, 11]).map(extent).collect();
        let tasks = of_datasets(&[&extents], &[], 3).selections;
        assert_eq!(tasks, [[(1, 0..2)], [(1, 2..3)], [(1, 3..5)]]);
    }
}
