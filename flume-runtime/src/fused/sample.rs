//! `sample`: a choice for each record that threads and splits do not change.

use serde::{Deserialize, Serialize};

use flume_core::stage::Worker;

/// Which share of the records to keep.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    fraction: f64,
    seed: u64,
}

/// Numbers the records that came of one record of the source.
#[derive(Default)]
pub struct Draw {
    position: Option<u64>,
    ordinal: u64,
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
            "`sample` takes a fraction from 0 to 1, not {fraction}"
        );
        Self { fraction, seed }
    }

    /// Whether to keep the record with this digest, or else the one at the worker's position.
    #[inline]
    pub fn keeps(&self, w: &Worker<'_>, draw: &mut Draw, digest: Option<u128>) -> bool {
        let position = w.position();
        draw.ordinal =
            if draw.position.replace(position) == Some(position) { draw.ordinal + 1 } else { 0 };
        let (first, second) = digest
            .map_or((position, draw.ordinal), |digest| ((digest >> 64) as u64, digest as u64));
        let uniform =
            (mix(mix(mix(self.seed) ^ first) ^ second) >> 11) as f64 / (1_u64 << 53) as f64;
        uniform < self.fraction
    }
}
