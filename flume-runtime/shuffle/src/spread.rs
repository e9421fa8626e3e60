//! `reshuffle`: spreads records over the partitions.

use flume_core::codec::wire::{Encode, Lend, Wire};
use flume_core::stage::{Collector, Reader, Worker};
use flume_core::types::Witness;

use crate::keyed::{hash_bytes, spread};
use crate::lanes::{Lanes, Outlet, or_fail};
use crate::rows::RowReader;

/// Spreads records evenly.
pub struct Spread {
    outlet: Outlet,
    lanes: Lanes,
    row: Vec<u8>,
    /// The last partition written to. On a cluster a record's bytes choose instead, because a task
    /// that is run again must choose as it did before, and its input may come in another order.
    turn: Option<usize>,
}

impl Spread {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(w: &Worker<'_>, index: usize, operator: u32) -> Self {
        // Windows of a few records each must not all fill the first partitions.
        let partitions = w.context().storage.partitions() as usize;
        let first_turn = w.window().map_or(0, |it| it.number * partitions / it.count);
        Self {
            outlet: Outlet { index, operator, aligned: false },
            lanes: Outlet::partition_lanes(w),
            row: Vec::new(),
            turn: (!w.output(index).is_forwarded()).then_some(first_turn),
        }
    }

    /// Adds a record, which may borrow.
    #[inline]
    pub fn add<X: Encode<S>, S>(&mut self, w: &Worker<'_>, record: &X, _: Witness<S>) {
        self.row.clear();
        let Some(()) = or_fail(w, self.outlet.operator, record.put_frame(&mut self.row)) else {
            return;
        };
        let (partitions, bytes) = (self.lanes.count(), &self.row[..]);
        self.turn = self.turn.map(|last| if last + 1 < partitions { last + 1 } else { 0 });
        let hash = || if X::PLAIN { hash_bytes(bytes) } else { hash_in_any_order(bytes) };
        let partition = self.turn.unwrap_or_else(|| spread(hash(), partitions));
        let emit = &mut self.outlet.to_partitions(w);
        or_fail(
            w,
            self.outlet.operator,
            self.lanes.append(partition, (bytes, bytes.len(), 1), emit),
        );
    }
}

impl Collector for Spread {
    fn finish(&mut self, w: &Worker<'_>) {
        or_fail(w, self.outlet.operator, self.lanes.flush(&mut self.outlet.to_partitions(w)));
    }
}

/// Depends only on how often each byte occurs. A `HashMap` or a `HashSet` writes its entries in an
/// order that differs between processes, and a record that holds one must still go to one place.
fn hash_in_any_order(bytes: &[u8]) -> u64 {
    bytes.iter().map(|byte| hash_bytes(&[*byte])).fold(0, u64::wrapping_add)
}

/// Reads what was spread.
pub struct Gather(RowReader);

impl Gather {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32) -> Self {
        Self(RowReader::new(w, operator))
    }

    /// The block's next record, which may borrow from it.
    #[inline]
    pub fn next<'r, T: Lend<'r, S>, S>(&'r mut self, w: &Worker<'_>, _: Wire<T, S>) -> Option<T> {
        let operator = self.0.operator;
        or_fail(w, operator, T::lent_from(self.0.next()?))
    }
}

impl Reader for Gather {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.0.next_task(w)
    }

    fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.0.fill(w)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap, HashSet};

    use flume_core::codec;

    use super::*;

    #[test]
    fn a_record_goes_to_one_partition_whatever_the_order_of_its_maps() {
        let encode = |id: u64| {
            let map: HashMap<_, _> = (0..20).map(|n| (format!("k{n}"), id * n)).collect();
            let mut bytes = Vec::new();
            codec::serialize(&(map, (id..id + 9).collect::<HashSet<_>>()), &mut bytes).unwrap();
            bytes
        };
        let partition = |id| spread(hash_in_any_order(&encode(id)), 16);
        assert!((0..200).any(|id| encode(id) != encode(id)));
        assert!((0..200).all(|id| partition(id) == partition(id)));
        assert_eq!((0..200).map(partition).collect::<BTreeSet<_>>().len(), 16);
    }
}
