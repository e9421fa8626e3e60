//! Indexes one side of a join and streams the other past it, all as bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::kinds::Wants;
use crate::keyed::{ABSENT, Index, KeyKind, Piece, Pieces};
use crate::tasks;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::lock;
use flume_core::stage::Worker;
use flume_core::storage::{Block, Reservation};

/// An encoded value from the left and one from the right, where there is one.
type Sides<'a> = [Option<&'a [u8]>; 2];

/// About what an index needs for each frame, beside its bytes, when keys do not repeat.
const FRAME_OVERHEAD: u64 = 32;

/// The index of one partition of a dataset that a loop joins again in every round.
pub(crate) struct KeptIndex {
    index: Arc<Index>,
    _charge: Reservation,
}

pub(super) struct Matcher {
    pub(super) operator: u32,
    kind: KeyKind,
    wants: Wants,
    pieces: Pieces,
    index: Arc<Index>,
    indexed_side: usize,
    /// The decision that was last reported.
    decision: &'static str,
    /// The other side's blocks that are yet to be matched.
    streamed: Vec<Block>,
    /// Whether each indexed key has met a match. It is empty unless the join must know.
    met: Vec<bool>,
    /// A streamed block, or at the end the indexed keys, for the rows that they give alone.
    block: Vec<u8>,
    streaming: bool,
    /// The index's number for each key of `block`.
    ids: Vec<u32>,
    next_record: usize,
    at: usize,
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
            pieces: Pieces::new(w, operator, kind),
            index: Arc::new(Index::new(kind)),
            indexed_side: 0,
            decision: "",
            streamed: Vec::new(),
            met: Vec::new(),
            block: Vec::new(),
            streaming: false,
            ids: Vec::new(),
            next_record: 0,
            at: 0,
            key: (0, 0),
            value: (0, 0),
            partners: 0..0,
        }
    }

    pub(super) fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.streamed.clear();
        self.streaming = false;
        self.pieces.next_task(w)
    }

    /// A key, and its values from the left and the right.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<(&[u8], Sides<'_>)> {
        let partner = if self.partners.is_empty() && !self.advance()? {
            None
        } else {
            Some(frame::next(&self.index.values, &mut self.partners.start))
        };
        let own = self.streaming.then(|| &self.block[self.value.0..self.value.1]);
        let values = if self.indexed_side == 0 { [partner, own] } else { [own, partner] };
        Some((&self.block[self.key.0..self.key.1], values))
    }

    /// Moves to the next key that gives rows, and says whether they have indexed values.
    #[inline(always)]
    fn advance(&mut self) -> Option<bool> {
        loop {
            let id = *self.ids.get(self.next_record)?;
            self.next_record += 1;
            self.key = frame::bounds(&self.block, self.at);
            self.at = self.key.1;
            if self.streaming {
                self.value = frame::bounds(&self.block, self.at);
                self.at = self.value.1;
            }
            if id != ABSENT && (self.wants.pairs || !self.streaming) {
                self.index.look_ahead(&self.ids[self.next_record..]);
                self.partners = self.index.span(id as usize, 0).0;
                return Some(true);
            }
            if self.streaming && self.wants.alone(1 - self.indexed_side, id != ABSENT) {
                return Some(false);
            }
        }
    }

    pub(super) fn fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        (self.next_record, self.at, self.partners) = (0, 0, 0..0);
        self.ids.clear();
        while !w.stopped() {
            if let Some(block) = self.streamed.pop() {
                block.copy_to(&mut self.block)?;
                self.index.find_records(&self.block, &mut self.ids);
                if !self.met.is_empty() {
                    let found = self.ids.iter().filter(|id| **id != ABSENT);
                    found.for_each(|id| self.met[*id as usize] = true);
                }
                return Ok(true);
            }
            if std::mem::take(&mut self.streaming) && !self.met.is_empty() {
                self.index.table.keys().clone_into(&mut self.block);
                let wanted = |(id, met): (u32, &bool)| {
                    if self.wants.alone(self.indexed_side, *met) { id } else { ABSENT }
                };
                self.ids.extend((0..).zip(&self.met).map(wanted));
                return Ok(true);
            }
            let Some(piece) = self.pieces.next(w) else { break };
            self.open(w, piece)?;
        }
        Ok(false)
    }

    /// Indexes a side of `piece`, or leaves smaller pieces in its place.
    fn open(&mut self, w: &Worker<'_>, mut piece: Piece) -> Result<()> {
        if (0..2).all(|side| !self.gives_rows(&piece, side)) {
            return Ok(());
        }
        let share = piece.memory_limit(w);
        let smaller = usize::from(tasks::size(&piece.sides[1]) <= tasks::size(&piece.sides[0]));
        if let Some(side) = self.use_kept_index(w, &piece)? {
            self.decide(w, "indexed a side only once, because it is read again");
            self.indexed_side = side;
        } else if piece.single_key
            && tasks::size(&piece.sides[smaller]) > share / 4
            && piece.sides[if self.wants.pairs { smaller } else { 1 }].len() > 1
        {
            self.decide(w, "joined a key that was larger than memory in parts");
            self.halve(piece, smaller);
            return Ok(());
        } else if self.build(&piece, smaller, if piece.single_key { usize::MAX } else { share })? {
            self.decide(
                w,
                ["built its table on the left side", "built its table on the right side"][smaller],
            );
            self.indexed_side = smaller;
        } else {
            return self.pieces.split(w, piece);
        }

        self.streamed = piece.sides.swap_remove(1 - self.indexed_side);
        self.streaming = true;
        self.met.clear();
        if self.wants.alone(self.indexed_side, true) || self.wants.alone(self.indexed_side, false) {
            self.met.resize(self.index.table.len(), false);
        }
        Ok(())
    }

    fn gives_rows(&self, piece: &Piece, side: usize) -> bool {
        !piece.sides[side].is_empty()
            && (!piece.sides[1 - side].is_empty() || self.wants.alone(side, false))
    }

    /// Both sides have the one key, so each half of a side can be joined with the whole other.
    /// If the join gives no pairs, any one block of the right side is as good as all of them.
    fn halve(&mut self, mut piece: Piece, side: usize) {
        if self.wants.pairs {
            let mut sides = piece.sides.clone();
            sides[side] = piece.sides[side].split_off(sides[side].len() / 2);
            self.pieces.put_back(Piece::of_one_key(sides));
        } else {
            piece.sides[1].truncate(1);
        }
        self.pieces.put_back(piece);
    }

    fn build(&mut self, piece: &Piece, side: usize, limit: usize) -> Result<bool> {
        if Arc::get_mut(&mut self.index).is_none() {
            self.index = Arc::new(Index::new(self.kind));
        }
        let index = Arc::get_mut(&mut self.index).expect("a new index is not shared");
        index.build(&piece.sides[side..=side], limit)
    }

    /// From its second reading on, a side that stays is indexed whatever its size, and the index
    /// is kept, so that later rounds cost only as much as the side that changes.
    fn use_kept_index(&mut self, w: &Worker<'_>, piece: &Piece) -> Result<Option<usize>> {
        let storage = &w.context().storage;
        let (Some(partition), Some(side)) = (
            piece.partition,
            w.inputs().iter().position(|input| {
                let cost = input.bytes() + input.frames() * FRAME_OVERHEAD;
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
            || !index.build(&piece.sides[side..=side], storage.share())?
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
