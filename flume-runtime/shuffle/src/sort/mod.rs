//! Sorting. A whole collection takes three stages: the first stashes the rows and samples them,
//! the second deals them into the ranges that the sample suggests, and the third sorts each range.

mod merge;
mod ranges;
mod runs;
mod sample;

use std::cmp::Ordering;

pub use ranges::{Ranges, Sorted};
use runs::{Sorter, Sorting};
pub use sample::{Splitters, Stash, splitters};

use super::cursor::{Chunk, Cursor};
use super::values::Values;
use flume_core::stage::{Blame, Worker};

/// Sorts the values of one group, on disk if they need it.
pub fn sort_values<V>(
    w: &Worker<'_>,
    operator: u32,
    mut values: Values<V>,
    compare: &impl Fn(&V, &V) -> Ordering,
) -> Values<V> {
    if values.len() < 2 {
        return values;
    }
    let blame = Blame(operator);
    // The reader that gave the group is using the thread's share too.
    let sorter = Sorter { decode: values.decode, compare, memory: w.context().storage.share() / 2 };
    match sorter.sort(w, &mut values.cursor) {
        Ok(Sorting::InMemory(run)) => {
            let chunk = Chunk::whole(values.cursor.origin(), run.to_frames());
            values.cursor = Cursor::within(chunk, 0, run.items.len());
        }
        Ok(Sorting::Merged(cursor)) => {
            w.decide(operator, "sorted a group that was larger than memory");
            values.cursor = cursor;
        }
        Err(error) => values.cursor.fail(error.blaming(operator)),
    }
    blame.clear();
    values
}
