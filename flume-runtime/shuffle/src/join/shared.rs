//! One index of the whole small side of a join, which every thread streams the large side past.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use flume_core::Result;
use flume_core::choices::Choice;
use flume_core::stage::Worker;
use flume_core::storage::Reservation;

use super::kinds::Wants;
use crate::keyed::{Index, KeyKind, PackedIndex};

pub(super) struct SharedIndex {
    pub(super) index: Arc<PackedIndex>,
    pub(super) side: usize,
    pub(super) met: Met,
    _charge: Option<Reservation>,
}

/// Whether each indexed key has met a match. It is empty unless the join must know.
pub(super) type Met = Arc<[AtomicBool]>;

pub(super) fn none_met(keys: usize, side: usize, wants: Wants) -> Met {
    let must_know = wants.alone(side, true) || wants.alone(side, false);
    (0..if must_know { keys } else { 0 }).map(|_| AtomicBool::new(false)).collect()
}

/// Kept with the large side, since `met` holds for that dataset alone.
type Attempt = OnceLock<Option<SharedIndex>>;

impl SharedIndex {
    /// Indexes the input that is not `streamed_side`, once for all threads, if the budget has room.
    pub(super) fn build<'w>(
        w: &Worker<'w>,
        streamed_side: usize,
        kind: KeyKind,
        wants: Wants,
    ) -> Result<Option<&'w Self>> {
        let (side, mut outcome) = (1 - streamed_side, Ok(()));
        let built = w.inputs()[streamed_side].attached::<Attempt>().get_or_init(|| {
            let small = &w.inputs()[side];
            let cost = Index::cost(small.bytes(), small.frames());
            // A key's number has 32 bits, and there are two for each record.
            let cost = usize::try_from(cost).ok().filter(|_| small.frames() < 1 << 31)?;
            let charge = w.context().storage.reserve(cost);
            if !w.context().options.chooses(Choice::BroadcastJoin, charge.is_some()) {
                return None;
            }
            let index =
                PackedIndex::of(w, kind, small).map_err(|error| outcome = Err(error)).ok()?;
            let met = none_met(index.places(), side, wants);
            Some(Self { index: Arc::new(index), side, met, _charge: charge })
        });
        outcome.map(|()| built.as_ref())
    }

    /// The index that either input has been streamed past.
    pub(super) fn find<'w>(w: &Worker<'w>) -> Option<&'w Self> {
        w.inputs().iter().find_map(|input| input.attached::<Attempt>().get()?.as_ref())
    }
}
