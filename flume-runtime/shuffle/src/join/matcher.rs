//! Indexes one side of a join and streams the other past it, all as bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::kinds::Wants;
use super::shared::{Met, SharedIndex, none_met};
use crate::keyed::{ABSENT, Index, KeyKind, PackedIndex, Subpartition, Subpartitions};
use crate::tasks;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::lock;
use flume_core::stage::{StreamReceiver, Worker};
use flume_core::storage::{Block, Reservation};

/// An encoded value from the left and one from the right, where there is one.
type Sides<'a> = [Option<&'a [u8]>; 2];

const BUILT_ON: [&str; 2] =
    ["built its table on the left side", "built its table on the right side"];

/// The index of one partition of a dataset that a loop joins again in every round.
struct KeptIndex {
    index: Arc<Index>,
    _charge: Reservation,
}

/// How far it is with what a writer hands over, all of which is one task.
#[derive(Clone, Copy, PartialEq)]
enum Feed {
    NotBegun,
    InTurn,
    BetweenTurns,
    Ended,
}

pub(super) struct Matcher {
    pub(super) operator: u32,
    kind: KeyKind,
    wants: Wants,
    subpartitions: Subpartitions,
    feed: Feed,
    /// If there is one, it serves in place of `index`.
    shared: Option<Arc<PackedIndex>>,
    index: Arc<Index>,
    indexed_side: usize,
    /// The decision that was last reported.
    decision: &'static str,
    /// The other side's blocks that are yet to be matched.
    streamed: Vec<Block>,
    /// The indexed side's blocks, which come after those if its rows may be given alone.
    indexed: Vec<Block>,
    met: Met,
    block: Vec<u8>,
    block_side: usize,
    /// The index's number for each key of `block`, or `ABSENT` if the key has no match.
    ids: Vec<u32>,
    /// Where the shared index has the values of each.
    shared_values: Vec<Range<usize>>,
    next_record: usize,
    key: (usize, usize),
    value: (usize, usize),
    /// The indexed values that are yet to be given with the current key.
    partners: Range<usize>,
}

impl Matcher {
    pub(super) fn new(w: &Worker<'_>, operator: u32, kind: KeyKind, wants: Wants) -> Self {
        Self {
            operator,
            kind,
            wants,
            subpartitions: Subpartitions::new(w, operator, kind),
            index: Arc::new(Index::new(kind)),
            feed: Feed::NotBegun,
            shared: None,
            indexed_side: 0,
            decision: "",
            streamed: Vec::new(),
            indexed: Vec::new(),
            met: Met::default(),
            block: Vec::new(),
            block_side: 0,
            ids: Vec::new(),
            shared_values: Vec::new(),
            next_record: 0,
            key: (0, 0),
            value: (0, 0),
            partners: 0..0,
        }
    }

    pub(super) fn next_task(&mut self, w: &Worker<'_>) -> Result<bool> {
        self.streamed.clear();
        self.indexed.clear();
        let Some(receiver) = w.receiver() else { return Ok(self.subpartitions.next_task(w)) };
        let feed = self.feed;
        self.feed = match feed {
            Feed::NotBegun if self.answer_offer(w, receiver)? => Feed::InTurn,
            Feed::BetweenTurns if receiver.has_records() || receiver.has_ended() => Feed::InTurn,
            Feed::BetweenTurns => Feed::BetweenTurns,
            Feed::NotBegun | Feed::InTurn | Feed::Ended => {
                w.finish_task();
                Feed::Ended
            }
        };
        Ok(self.feed == Feed::InTurn)
    }

    fn answer_offer(&mut self, w: &Worker<'_>, receiver: StreamReceiver<'_>) -> Result<bool> {
        if w.next_task().is_none() {
            return Ok(false);
        }
        let Some(shared) = SharedIndex::build(w, receiver.side, self.kind, self.wants)? else {
            return Ok(false);
        };
        self.decide(w, "streamed the larger side past that table, instead of storing it");
        self.use_shared_index(w, shared);
        receiver.accept();
        Ok(true)
    }

    pub(super) fn is_between_turns(&self) -> bool {
        self.feed == Feed::BetweenTurns
    }

    /// A key, and its values from the left and the right.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<(&[u8], Sides<'_>)> {
        let partner = if self.partners.is_empty() && !self.advance()? {
            None
        } else {
            let values = self.shared.as_ref().map_or(&self.index.values, |it| &it.entries);
            Some(frame::next(values, &mut self.partners.start))
        };
        let own = Some(&self.block[self.value.0..self.value.1]);
        let values = if self.block_side == 0 { [own, partner] } else { [partner, own] };
        Some((&self.block[self.key.0..self.key.1], values))
    }

    pub(super) fn last_key(&self) -> Option<&[u8]> {
        self.block.get(self.key.0..self.key.1).filter(|_| self.next_record > 0)
    }

    /// Moves to the next record that gives rows, and says whether they have indexed values.
    #[inline(always)]
    fn advance(&mut self) -> Option<bool> {
        loop {
            let id = *self.ids.get(self.next_record)?;
            self.next_record += 1;
            self.key = frame::bounds(&self.block, self.value.1);
            self.value = frame::bounds(&self.block, self.key.1);
            if id != ABSENT && self.wants.pairs && self.block_side != self.indexed_side {
                self.partners = match &self.shared {
                    Some(_) => self.shared_values[self.next_record - 1].clone(),
                    None => {
                        self.index.look_ahead(&self.ids[self.next_record..]);
                        self.index.span(id as usize, 0).0
                    }
                };
                return Some(true);
            }
            if self.wants.alone(self.block_side, id != ABSENT) {
                return Some(false);
            }
        }
    }

    pub(super) fn fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        (self.next_record, self.value, self.partners) = (0, (0, 0), 0..0);
        self.ids.clear();
        self.shared_values.clear();
        if !self.load(w)? {
            return Ok(false);
        }
        match &self.shared {
            Some(shared) => {
                shared.find_records(&self.block, &mut self.ids, &mut self.shared_values)
            }
            None => self.index.find_records(&self.block, &mut self.ids),
        }
        if !self.met.is_empty() {
            for id in &mut self.ids {
                match self.met.get(*id as usize).filter(|met| !met.load(Ordering::Relaxed)) {
                    Some(_) if self.block_side == self.indexed_side => *id = ABSENT,
                    Some(met) => met.store(true, Ordering::Relaxed),
                    None => {}
                }
            }
        }
        Ok(true)
    }

    /// Puts the task's next records in `block`, if it has any more.
    fn load(&mut self, w: &Worker<'_>) -> Result<bool> {
        while !w.stopped() {
            self.block_side = 1 - self.indexed_side;
            if let Some(receiver) = w.receiver() {
                let has_records = receiver.take(&mut self.block);
                if !has_records && !receiver.has_ended() {
                    self.feed = Feed::BetweenTurns;
                }
                return Ok(has_records);
            }
            let next = self.streamed.pop().or_else(|| {
                self.block_side = self.indexed_side;
                self.indexed.pop()
            });
            if let Some(block) = next {
                return block.copy_to(&mut self.block).map(|()| true);
            }
            let Some(subpartition) = self.subpartitions.next(w) else { break };
            self.open(w, subpartition)?;
        }
        Ok(false)
    }

    /// Indexes a side of `subpartition`, or leaves smaller subpartitions in its place.
    fn open(&mut self, w: &Worker<'_>, subpartition: Subpartition) -> Result<()> {
        if let Some(shared) = SharedIndex::find(w) {
            self.use_shared_index(w, shared);
            self.queue(subpartition);
            return Ok(());
        }
        if (0..2).all(|side| !self.gives_rows(&subpartition, side)) {
            return Ok(());
        }
        let share = subpartition.memory_limit(w);
        let smaller =
            usize::from(tasks::size(&subpartition.sides[1]) <= tasks::size(&subpartition.sides[0]));
        if let Some(side) = self.use_kept_index(w, &subpartition)? {
            self.decide(w, "indexed a side only once, because it is read again");
            self.indexed_side = side;
        } else if subpartition.single_key
            && tasks::size(&subpartition.sides[smaller]) > share / 4
            && subpartition.sides[if self.wants.pairs { smaller } else { 1 }].len() > 1
        {
            self.decide(w, "joined a key that was larger than memory in parts");
            self.halve(subpartition, smaller);
            return Ok(());
        } else if self.build(
            &subpartition,
            smaller,
            if subpartition.single_key { usize::MAX } else { share },
        )? {
            self.decide(w, BUILT_ON[smaller]);
            self.indexed_side = smaller;
        } else {
            return self.subpartitions.split(w, subpartition);
        }

        self.met = none_met(self.index.table.len(), self.indexed_side, self.wants);
        self.queue(subpartition);
        Ok(())
    }

    fn queue(&mut self, mut subpartition: Subpartition) {
        self.streamed = std::mem::take(&mut subpartition.sides[1 - self.indexed_side]);
        if !self.met.is_empty() {
            self.indexed = std::mem::take(&mut subpartition.sides[self.indexed_side]);
        }
    }

    fn use_shared_index(&mut self, w: &Worker<'_>, shared: &SharedIndex) {
        self.decide(w, BUILT_ON[shared.side]);
        (self.shared, self.met) = (Some(Arc::clone(&shared.index)), Arc::clone(&shared.met));
        self.indexed_side = shared.side;
    }

    fn gives_rows(&self, subpartition: &Subpartition, side: usize) -> bool {
        !subpartition.sides[side].is_empty()
            && (!subpartition.sides[1 - side].is_empty() || self.wants.alone(side, false))
    }

    /// Both sides have the one key, so each half of a side can be joined with the whole other.
    /// If the join gives no pairs, any one block of the right side is as good as all of them.
    fn halve(&mut self, mut subpartition: Subpartition, side: usize) {
        if self.wants.pairs {
            let mut sides = subpartition.sides.clone();
            sides[side] = subpartition.sides[side].split_off(sides[side].len() / 2);
            self.subpartitions.put_back(Subpartition::of_one_key(sides));
        } else {
            subpartition.sides[1].truncate(1);
        }
        self.subpartitions.put_back(subpartition);
    }

    fn build(&mut self, subpartition: &Subpartition, side: usize, limit: usize) -> Result<bool> {
        if Arc::get_mut(&mut self.index).is_none() {
            self.index = Arc::new(Index::new(self.kind));
        }
        let index = Arc::get_mut(&mut self.index).expect("a new index is not shared");
        index.build(&subpartition.sides[side..=side], limit)
    }

    /// From its second reading on, a side that stays is indexed whatever its size, and the index
    /// is kept, so that later rounds cost only as much as the side that changes.
    fn use_kept_index(
        &mut self,
        w: &Worker<'_>,
        subpartition: &Subpartition,
    ) -> Result<Option<usize>> {
        let storage = &w.context().storage;
        let (Some(partition), Some(side)) = (
            subpartition.partition,
            w.inputs().iter().position(|input| {
                let cost = Index::cost(input.bytes(), input.frames());
                input.was_read_before() && cost <= (storage.share() * storage.threads()) as u64
            }),
        ) else {
            return Ok(None);
        };
        let kept = w.inputs()[side].attached::<Mutex<BTreeMap<u32, KeptIndex>>>();
        if let Some(found) = lock(kept).get(&partition) {
            self.index = Arc::clone(&found.index);
            return Ok(Some(side));
        }
        let mut index = Index::new(self.kind);
        if !w.inputs()[side].is_shared()
            || !index.build(&subpartition.sides[side..=side], storage.share())?
        {
            return Ok(None);
        }
        let charge = storage.reserve(index.settle());
        self.index = Arc::new(index);
        if let Some(charge) = charge {
            lock(kept)
                .insert(partition, KeptIndex { index: Arc::clone(&self.index), _charge: charge });
        }
        Ok(Some(side))
    }

    fn decide(&mut self, w: &Worker<'_>, decision: &'static str) {
        if std::mem::replace(&mut self.decision, decision) != decision {
            w.decide(self.operator, decision);
        }
    }
}
