//! `sample`: a choice for each record that threads and splits do not change.

use flume_core::stage::{Collector, Worker};
use flume_core::transform::{Identity, Provenance};
use flume_shuffle::generated::Store;
use serde::{Deserialize, Serialize};

/// Which share of the records to keep.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    fraction: f64,
    seed: u64,
}

/// Numbers the records that came of one record that the stage read.
#[derive(Default)]
pub struct Draw {
    last: Option<Identity>,
    ordinal: u64,
}

impl Draw {
    #[inline]
    fn next(&mut self, w: &Worker<'_>, provenance: &Provenance) -> (Identity, u64) {
        let first = provenance.with_chunk(|positions| positions.first().copied());
        let identity = first.map_or_else(|| provenance.identity(w), Identity::Position);
        self.ordinal =
            if self.last.replace(identity) == Some(identity) { self.ordinal + 1 } else { 0 };
        (identity, self.ordinal)
    }

    /// A position for the next record, unless a shuffle has lost it. Records that came of one get
    /// positions of their own.
    #[inline]
    pub(super) fn position(&mut self, w: &Worker<'_>, provenance: &Provenance) -> Option<u64> {
        match self.next(w, provenance) {
            (Identity::Position(position), 0) => Some(position),
            (Identity::Position(position), ordinal) => Some(mix(mix(position) ^ ordinal)),
            (Identity::Shuffled { .. }, _) => None,
        }
    }
}

/// Stores each record with its position in the input, so that a later `sample` can choose by it.
pub struct PositionedStore(Store, Draw);

impl PositionedStore {
    /// Writes to `store`.
    #[must_use]
    pub fn new(store: Store) -> Self {
        Self(store, Draw::default())
    }

    /// Adds a record.
    #[inline]
    pub fn add<'de>(
        &mut self,
        w: &Worker<'_>,
        record: &(impl Serialize + Deserialize<'de>),
        provenance: &Provenance,
    ) {
        self.0.add_positioned(w, self.1.position(w, provenance), record);
    }
}

impl Collector for PositionedStore {
    fn end_task(&mut self, w: &Worker<'_>) {
        self.0.end_task(w);
    }

    fn finish(&mut self, w: &Worker<'_>) {
        self.0.finish(w);
    }
}

/// The finalizer of `SplitMix64`.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

impl Sample {
    /// # Panics
    ///
    /// If `fraction` is not from 0 to 1.
    #[must_use]
    pub fn new(fraction: f64, seed: u64) -> Self {
        assert!(
            (0.0..=1.0).contains(&fraction),
            "`sample` and `random_split` take a fraction from 0 to 1, not {fraction}"
        );
        Self { fraction, seed }
    }

    /// Whether to keep the current record. It goes by its position in the input, or else by its
    /// `digest`, or else by the shuffled record that it came of.
    #[inline]
    pub fn keeps(
        &self,
        w: &Worker<'_>,
        provenance: &Provenance,
        draw: &mut Draw,
        digest: impl FnOnce() -> Option<u128>,
    ) -> bool {
        let (first, second) = match draw.next(w, provenance) {
            (Identity::Position(position), ordinal) => (position, ordinal),
            (Identity::Shuffled { digest: of_input, .. }, ordinal) => {
                digest().map_or((of_input, ordinal), |own| ((own >> 64) as u64, own as u64))
            }
        };
        let uniform =
            (mix(mix(mix(self.seed) ^ first) ^ second) >> 11) as f64 / (1_u64 << 53) as f64;
        uniform < self.fraction
    }
}
