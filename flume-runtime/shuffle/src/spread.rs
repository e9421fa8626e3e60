//! `reshuffle`: deals records out over the partitions.

use super::keyed::{hash_bytes, spread};
use super::lanes::{Outlet, or_fail};
use super::rows::{RowReader, RowWriter};
use flume_core::codec::wire::{Decode, Encode, Wire};
use flume_core::stage::Worker;
use flume_core::types::{Own, Witness};

/// Deals records out evenly.
pub struct Spread<T, S> {
    writer: RowWriter,
    /// The last partition dealt to. On a cluster a record's bytes choose instead, because a task
    /// that is run again must deal as it did before, and its input may come in another order.
    turn: Option<usize>,
    _type: Wire<T, S>,
}

impl<T: Decode<S>, S> Spread<T, S> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(w: &Worker<'_>, index: usize, operator: u32, wire: Wire<T, S>) -> Self {
        let writer = RowWriter::partitioned(w, Outlet { index, operator, aligned: false });
        Self { writer, turn: (!w.output(index).is_forwarded()).then_some(0), _type: wire }
    }
}

impl<T, S> Spread<T, S> {
    /// Adds a record, which may borrow.
    #[inline]
    pub fn add<X, XS>(&mut self, w: &Worker<'_>, record: &X, _: Witness<XS>)
    where
        X: Encode<XS> + Own<XS, Owned = T, Shape = S>,
    {
        let partitions = self.writer.partitions();
        let Some(bytes) = self.writer.encode(w, |out| record.put_frame(out)) else { return };
        self.turn = self.turn.map(|last| if last + 1 < partitions { last + 1 } else { 0 });
        let hash = || if X::PLAIN { hash_bytes(bytes) } else { hash_in_any_order(bytes) };
        let partition = self.turn.unwrap_or_else(|| spread(hash(), partitions));
        self.writer.send_to(w, partition);
    }

    /// Does nothing: a shuffle has no order.
    pub fn end_task(&mut self, _w: &Worker<'_>) {}

    /// Writes what is still buffered.
    pub fn finish(&mut self, w: &Worker<'_>) {
        self.writer.flush(w);
    }
}

/// Depends only on how often each byte occurs. A `HashMap` or a `HashSet` writes its entries in an
/// order that differs between processes, and a record that holds one must still go to one place.
fn hash_in_any_order(bytes: &[u8]) -> u64 {
    bytes.iter().map(|byte| hash_bytes(&[*byte])).fold(0, u64::wrapping_add)
}

/// Reads what was spread or stashed.
pub struct Gather<T, S> {
    reader: RowReader,
    _type: Wire<T, S>,
}

impl<T: Decode<S>, S> Gather<T, S> {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32, wire: Wire<T, S>) -> Self {
        Self { reader: RowReader::new(w, operator), _type: wire }
    }

    /// The block's next record.
    #[inline]
    pub fn next(&mut self, w: &Worker<'_>) -> Option<T> {
        let operator = self.reader.operator;
        or_fail(w, operator, T::from_bytes(self.reader.next()?))
    }
}

impl<T, S> Gather<T, S> {
    /// Starts the next task.
    pub fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.reader.next_task(w)
    }

    /// Loads the task's next block.
    pub fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.reader.fill(w)
    }

    /// Shuffled records have no place in a file.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        None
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
