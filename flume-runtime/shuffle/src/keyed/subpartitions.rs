//! Hands a reducer its partitions, and splits those that turn out too large for it.

use super::key::{KeyKind, rehash, spread};
use crate::lanes::Lanes;
use crate::tasks::{self, Parts};
use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::dataset::Slot;
use flume_core::stage::Worker;
use flume_core::storage::{Block, Spool};

/// About what a table needs for a record whose key is new, beside the record's bytes.
const RECORD_OVERHEAD: usize = 96;
const MAX_WAYS: usize = 64;
const SAMPLED_BLOCKS: usize = 8;

/// All the records of some keys: a whole partition, or a part that one has been split into.
pub(crate) struct Subpartition {
    /// The blocks of each input.
    pub(crate) sides: Vec<Vec<Block>>,
    /// Set if the subpartition is a whole partition.
    pub(crate) partition: Option<u32>,
    /// Whether it is known to have one key, and so cannot be split.
    pub(crate) single_key: bool,
    splits: u64,
}

impl Subpartition {
    /// Some of the records of one key.
    pub(crate) fn of_one_key(sides: Vec<Vec<Block>>) -> Self {
        Self { sides, partition: None, single_key: true, splits: 0 }
    }

    /// What a reducer may use for it. If that is too little, the subpartition is split or streamed.
    pub(crate) fn memory_limit(&self, w: &Worker<'_>) -> usize {
        match w.context().options.forced(Choice::SplitPartition) {
            Some(false) => usize::MAX,
            Some(true) if self.splits == 0 || self.single_key => 0,
            _ => w.context().storage.share(),
        }
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sides.iter().flatten()
    }

    /// The key that has most of a sample's bytes if any has, and otherwise some key or other.
    fn heaviest_key(&self, kind: KeyKind) -> Result<(u64, Vec<u8>)> {
        let (mut leader, mut lead, mut scratch) = ((0, Vec::new()), 0, Vec::new());
        for block in self.blocks().step_by(self.blocks().count().div_ceil(SAMPLED_BLOCKS).max(1)) {
            let (block, mut at) = (block.read(&mut scratch)?, 0);
            while at < block.len() {
                let (start, end) = frame::bounds(block, at);
                let next = frame::bounds(block, end).1;
                let (hash, weight) = (kind.digest(block, at).hash, next - at);
                if lead > 0 && hash == leader.0 {
                    lead += weight;
                } else if lead >= weight {
                    lead -= weight;
                } else {
                    (leader, lead) = ((hash, block[start..end].to_vec()), weight - lead);
                }
                at = next;
            }
        }
        Ok(leader)
    }
}

/// One reducer's queue of them.
pub(crate) struct Subpartitions {
    parts: Parts,
    kind: KeyKind,
    operator: u32,
    waiting: Vec<Subpartition>,
}

impl Subpartitions {
    pub(crate) fn new(w: &Worker<'_>, operator: u32, kind: KeyKind) -> Self {
        Self { parts: Parts::new(w), kind, operator, waiting: Vec::new() }
    }

    pub(crate) fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.waiting.clear();
        self.parts.next_task(w)
    }

    pub(crate) fn next(&mut self, w: &Worker<'_>) -> Option<Subpartition> {
        let subpartition = self.waiting.pop().or_else(|| {
            let part = self.parts.next(w)?;
            let Slot::Partition(partition) = part.slot else {
                unreachable!("keyed records are written to partitions");
            };
            Some(Subpartition {
                sides: part.sides,
                partition: Some(partition),
                single_key: false,
                splits: 0,
            })
        });
        subpartition.filter(|_| !w.stopped())
    }

    pub(crate) fn put_back(&mut self, subpartition: Subpartition) {
        self.waiting.push(subpartition);
    }

    /// Replaces `subpartition` with smaller ones. Its heaviest key gets one to itself, so that a hot key
    /// is copied once, and even keys that all hash alike are parted in the end.
    pub(crate) fn split(&mut self, w: &Worker<'_>, subpartition: Subpartition) -> Result<()> {
        self.split_rest(w, subpartition, &mut |_| Ok(()))
    }

    /// The same, for the records that `take_some` leaves in each block.
    pub(crate) fn split_rest(
        &mut self,
        w: &Worker<'_>,
        subpartition: Subpartition,
        take_some: &mut dyn FnMut(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        w.decide(self.operator, "split partitions that were larger than memory");
        let share = w.context().storage.share();
        let cost =
            |blocks: &Vec<Block>| tasks::size(blocks) + tasks::frames(blocks) / 2 * RECORD_OVERHEAD;
        let ways =
            (2 * subpartition.sides.iter().map(cost).sum::<usize>() / share).clamp(4, MAX_WAYS);
        let (heavy_hash, heavy_key) = subpartition.heaviest_key(self.kind)?;

        let splits = subpartition.splits + 1;
        let sides = vec![Vec::new(); subpartition.sides.len()];
        let child = |way| Subpartition {
            sides: sides.clone(),
            partition: None,
            single_key: way == ways,
            splits,
        };
        let mut children: Vec<Subpartition> = (0..=ways).map(child).collect();
        let (spool, mut records) = (Spool::default(), Vec::new());
        let largest = w.context().storage.spilled_block_size();
        let mut lanes = Lanes::new(w, children.len(), share / 4);
        for (side, blocks) in subpartition.sides.into_iter().enumerate() {
            let mut emit = |way: usize, block: &[u8], frames| {
                spool.append(w, &mut children[way].sides[side], (block, frames), largest)
            };
            for block in blocks.into_iter().take_while(|_| !w.stopped()) {
                block.copy_to(&mut records)?;
                take_some(&mut records)?;
                let (block, mut at) = (&records[..], 0);
                while at < block.len() {
                    let (start, end) = frame::bounds(block, at);
                    let next = frame::bounds(block, end).1;
                    let hash = self.kind.digest(block, at).hash;
                    let heavy =
                        hash == heavy_hash && self.kind.same(&block[start..end], &heavy_key);
                    let way = if heavy { ways } else { spread(rehash(hash, splits), ways) };
                    lanes.append(way, (&block[at..], next - at, 2), &mut emit)?;
                    at = next;
                }
            }
            lanes.flush(&mut emit)?;
        }
        self.waiting.extend(children.into_iter().filter(|child| child.blocks().next().is_some()));
        Ok(())
    }
}
