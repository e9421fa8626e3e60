//! Sends batches of encoded records to their keys' partitions.

use std::any::type_name;

use super::filter::Screen;
use super::key::{KeyKind, decode_key, hashes_as_written, spread};
use crate::lanes::{Lanes, Outlet, or_fail};
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, GroupKey};
use flume_core::stage::Worker;
use flume_core::{Error, ErrorKind, Result};

/// Small enough to stay in the first-level cache.
const BATCH_BYTES: usize = 8 << 10;
/// One record in this many batches is read back, starting with the first.
const CHECK_EVERY: u64 = 64;

pub(crate) struct Router {
    /// Whole keyed records that are yet to be routed.
    pub(crate) batch: Vec<u8>,
    pub(crate) operator: u32,
    batches: u64,
    kind: KeyKind,
    check: fn(&[u8], &[u8]) -> Result<()>,
    outlet: Outlet,
    lanes: Lanes,
    screen: Option<Screen>,
}

/// Fails now, and not after the whole input, if the types do not survive serde.
fn check<K: Decode<KS> + GroupKey, KS, V: Decode<VS>, VS>(key: &[u8], value: &[u8]) -> Result<()> {
    if !K::PLAIN && !hashes_as_written(&decode_key::<K, KS>(key)?, key) {
        return Err(unstable_key(type_name::<K>()));
    }
    if V::PLAIN { Ok(()) } else { V::from_bytes(value).map(drop) }
}

fn unstable_key(name: &str) -> Error {
    let message = format!(
        "a key of type `{name}` hashes differently after a round trip through serde; \
         everything that its `Hash` uses must be serialized"
    );
    Error::new(ErrorKind::Data, message)
}

impl Router {
    pub(crate) fn new<K: Decode<KS> + GroupKey, KS, V: Decode<VS>, VS>(
        w: &Worker<'_>,
        outlet: Outlet,
    ) -> Self {
        Self {
            batch: Vec::new(),
            operator: outlet.operator,
            batches: 0,
            kind: KeyKind::of::<K, KS>(),
            check: check::<K, KS, V, VS>,
            outlet,
            lanes: Outlet::partition_lanes(w),
            screen: None,
        }
    }

    pub(super) fn filter_by(&mut self, peer: usize) {
        self.screen = Some(Screen::new(peer));
    }

    /// Follows each attempt to append a record to the batch.
    #[inline(always)]
    pub(crate) fn appended(&mut self, w: &Worker<'_>, outcome: Result<()>) {
        if or_fail(w, self.operator, outcome).is_none() {
            self.batch.clear();
        } else if self.batch.len() >= BATCH_BYTES {
            self.route(w);
        }
    }

    pub(crate) fn route(&mut self, w: &Worker<'_>) {
        if !self.batch.is_empty() && !w.stopped() {
            or_fail(w, self.operator, self.try_route(w));
        }
        self.batch.clear();
    }

    pub(crate) fn finish(&mut self, w: &Worker<'_>) {
        self.route(w);
        if !w.stopped() {
            or_fail(w, self.operator, self.lanes.flush(&mut self.outlet.to_partitions(w)));
        }
    }

    fn try_route(&mut self, w: &Worker<'_>) -> Result<()> {
        let batch = &self.batch[..];
        if self.batches.is_multiple_of(CHECK_EVERY) {
            let at = &mut 0;
            (self.check)(frame::next(batch, at), frame::next(batch, at))?;
        }
        self.batches += 1;

        let filter = self.screen.as_mut().and_then(|screen| screen.filter(w, self.kind));
        let (kind, partitions) = (self.kind, self.lanes.count());
        let mut emit = self.outlet.to_partitions(w);
        let (mut at, mut rows, mut dropped) = (0, 0, 0);
        while at < batch.len() {
            let next = frame::after_pair(batch, at);
            let hash = kind.digest(batch, at).hash;
            if filter.is_none_or(|filter| filter.may_hold(hash)) {
                let lane = spread(hash, partitions);
                self.lanes.append(lane, (&batch[at..], next - at, 2), &mut emit)?;
            } else {
                dropped += 1;
            }
            (at, rows) = (next, rows + 1);
        }
        if self.screen.as_mut().is_some_and(|screen| screen.count(rows, dropped)) {
            w.decide(self.operator, "dropped rows with no match before their shuffle");
        }
        Ok(())
    }
}
