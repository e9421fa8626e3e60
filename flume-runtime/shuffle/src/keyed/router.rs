//! Sends batches of encoded records to their keys' partitions.

use std::any::type_name;
use std::hash::Hash;

use super::filter::FilterTrial;
use super::key::{KeyKind, decode_key, hashes_as_written, put_key, spread};
use super::streamed_side::StreamedSide;
use crate::lanes::{Lanes, Outlet, or_fail};
use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Encode, GroupKey};
use flume_core::dataset::Slot;
use flume_core::stage::Worker;
use flume_core::{Error, ErrorKind, Result};

/// Small enough to stay in the first-level cache.
const BATCH_BYTES: usize = 8 << 10;
/// One record in this many batches is read back, starting with the first.
const CHECK_EVERY: u64 = 64;

pub(crate) struct Router {
    /// Whole keyed records that are yet to be routed.
    pub(crate) batch: Vec<u8>,
    /// How many there are.
    pub(crate) count: usize,
    pub(crate) operator: u32,
    batches: u64,
    kind: KeyKind,
    check: fn(&[u8], &[u8]) -> Result<()>,
    outlet: Outlet,
    lanes: Lanes,
    /// Whether records belong in the partition that the stage is reading, when it is reading one.
    stays: bool,
    /// The partition that the batch came from, if it stays there.
    home: Option<u32>,
    home_lane: Lanes,
    key_filter: Option<FilterTrial>,
    streamed: Option<StreamedSide>,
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
            count: 0,
            operator: outlet.operator,
            batches: 0,
            kind: KeyKind::of::<K, KS>(),
            check: check::<K, KS, V, VS>,
            outlet,
            lanes: Outlet::partition_lanes(w),
            stays: outlet.aligned && w.context().options.chooses(Choice::StayInPartition, true),
            home: None,
            home_lane: Lanes::new(w, 1, Outlet::share(w)),
            key_filter: None,
            streamed: None,
        }
    }

    pub(super) fn filter_by(&mut self, peer: usize) {
        self.key_filter = Some(FilterTrial::new(peer));
    }

    /// Allows it to hand records straight to the stage that reads them.
    pub(super) fn allow_streaming(&mut self) {
        self.streamed = Some(StreamedSide::new(self.outlet.index));
    }

    /// Whether the next record needs [`Self::change_home`] first.
    #[inline(always)]
    pub(crate) fn has_left_home(&self, w: &Worker<'_>) -> bool {
        self.stays && self.home != w.partition()
    }

    /// Sends what it has, and goes on to the partition that the stage is now reading.
    #[cold]
    pub(crate) fn change_home(&mut self, w: &Worker<'_>) {
        self.route(w);
        if let Some(home) = std::mem::replace(&mut self.home, w.partition()) {
            let flushed = self.home_lane.flush(&mut to_partition(w, self.outlet, home));
            or_fail(w, self.operator, flushed);
            w.decide(self.operator, "left records in their partitions, without routing them");
        }
    }

    /// Adds a record to the batch, and says whether that is now due to be routed. The value's type
    /// may borrow, so only the caller's `read_back` can check it.
    #[inline(always)]
    pub(crate) fn append<X: Encode<XS> + Hash, XS, Y: Encode<YS>, YS>(
        &mut self,
        w: &Worker<'_>,
        key: &X,
        value: &Y,
        read_back: impl Fn(&[u8]) -> Result<()>,
    ) -> bool {
        let batch = &mut self.batch;
        let mut outcome = put_key(batch, key).and_then(|()| value.put_frame(batch));
        if !Y::PLAIN && self.count == 0 && self.batches.is_multiple_of(CHECK_EVERY) {
            outcome = outcome
                .and_then(|()| read_back(frame::next(batch, &mut frame::bounds(batch, 0).1)));
        }
        self.is_due(w, outcome)
    }

    /// Follows each attempt to append a record to the batch directly.
    #[inline(always)]
    pub(crate) fn appended(&mut self, w: &Worker<'_>, outcome: Result<()>) {
        if self.is_due(w, outcome) {
            self.route(w);
        }
    }

    /// A failure stops the run, and routing then throws the batch away.
    #[inline(always)]
    fn is_due(&mut self, w: &Worker<'_>, outcome: Result<()>) -> bool {
        self.count += 1;
        or_fail(w, self.operator, outcome).is_none() || self.batch.len() >= BATCH_BYTES
    }

    pub(crate) fn route(&mut self, w: &Worker<'_>) {
        if !self.batch.is_empty() && !w.stopped() {
            or_fail(w, self.operator, self.try_route(w));
        }
        self.batch.clear();
        self.count = 0;
    }

    pub(crate) fn finish(&mut self, w: &Worker<'_>) {
        self.change_home(w);
        if !w.stopped() {
            or_fail(w, self.operator, self.lanes.flush(&mut self.outlet.to_partitions(w)));
        }
    }

    fn try_route(&mut self, w: &Worker<'_>) -> Result<()> {
        let (batch, kind, partitions) = (&mut self.batch, self.kind, self.lanes.count());
        if self.batches.is_multiple_of(CHECK_EVERY) {
            let at = &mut 0;
            (self.check)(frame::next(batch, at), frame::next(batch, at))?;
        }
        self.batches += 1;

        let first_partition = || spread(kind.digest(batch, 0).hash, partitions);
        // One hash for each batch guards against keys that are now encoded in another way.
        if let Some(home) = self.home.filter(|home| *home as usize == first_partition()) {
            let records = (&batch[..], batch.len(), 2 * self.count);
            return self.home_lane.append(0, records, &mut to_partition(w, self.outlet, home));
        }
        if self.stays {
            w.decide(self.operator, "routed records that a streamed join had not partitioned");
        }
        if let Some(key_filter) = &mut self.key_filter {
            self.count = key_filter.apply(w, self.operator, kind, batch, self.count);
        }
        if self.streamed.as_mut().is_some_and(|streamed| streamed.takes(w, batch, self.count)) {
            return Ok(());
        }

        let (batch, mut emit, mut at) = (&batch[..], self.outlet.to_partitions(w), 0);
        while at < batch.len() {
            let next = frame::after_pair(batch, at);
            let lane = spread(kind.digest(batch, at).hash, partitions);
            self.lanes.append(lane, (&batch[at..], next - at, 2), &mut emit)?;
            at = next;
        }
        Ok(())
    }
}

fn to_partition(
    w: &Worker<'_>,
    outlet: Outlet,
    partition: u32,
) -> impl FnMut(usize, &[u8], usize) -> Result<()> {
    move |_, block, frames| outlet.push(w, Slot::Partition(partition), block, frames)
}
