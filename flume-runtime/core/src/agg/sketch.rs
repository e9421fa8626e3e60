//! Estimates in bounded memory.

use std::hash::Hash;

use datasketches::hll::{HllSketch, HllType, HllUnion};
use datasketches::tdigest::TDigestMut;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Aggregator, Number, checked_ranks, or_panic};
use crate::BoxError;

/// The logarithm of the number of HyperLogLog registers.
const PRECISION: u8 = 14;

/// About how many distinct values there are, as a `u64`.
///
/// A HyperLogLog sketch of at most 16 KiB, with a standard error of 0.8%.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ApproxDistinct;

pub struct DistinctSketch(HllUnion);

impl DistinctSketch {
    fn new() -> Self {
        Self(HllUnion::new(PRECISION).expect("the precision is in range"))
    }
}

impl<V: Hash> Aggregator<V> for ApproxDistinct {
    type Accumulator = DistinctSketch;
    type Output = u64;

    fn create(&self) -> DistinctSketch {
        DistinctSketch::new()
    }

    #[inline]
    fn add(&self, sketch: &mut DistinctSketch, value: V) {
        sketch.0.update_value(value);
    }

    fn merge(&self, sketch: &mut DistinctSketch, other: DistinctSketch) {
        sketch.0.update(&other.0.to_sketch(HllType::Hll8));
    }

    fn finish(&self, sketch: DistinctSketch) -> u64 {
        // Unlike `estimate`, this one does not depend on the order of the values.
        sketch.0.composite_estimate().round() as u64
    }
}

impl Serialize for DistinctSketch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(HllType::Hll8).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for DistinctSketch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Vec::<u8>::deserialize(deserializer)?;
        let mut sketch = Self::new();
        sketch.0.update(&HllSketch::deserialize(&bytes).map_err(D::Error::custom)?);
        Ok(sketch)
    }
}

/// About the value at each of the given ranks, as a `Vec<f64>`: `ApproxQuantiles([0.5, 0.99])`.
///
/// A t-digest, which is most exact near the ends; ranks 0 and 1 are the least and greatest values.
/// NaN ranks above every number, and the quantiles of nothing are NaN.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ApproxQuantiles<R>(pub R);

/// The digest takes only finite values. Beside it are the counts of -∞, ∞ and NaN.
pub struct QuantileSketch(TDigestMut, [u64; 3]);

impl QuantileSketch {
    fn quantile(&mut self, rank: f64) -> Option<f64> {
        let (finite, [below, above, nans]) = (self.0.total_weight(), self.1);
        let mut among_finite = rank;
        if self.1 != [0; 3] {
            let place = (rank * (below + finite + above + nans - 1) as f64).round() as u64;
            match place.checked_sub(below) {
                None => return Some(f64::NEG_INFINITY),
                Some(at) if at < finite => among_finite = at as f64 / (finite - 1).max(1) as f64,
                Some(at) if at < finite + above => return Some(f64::INFINITY),
                Some(_) => return None,
            }
        }
        self.0.quantile(among_finite).ok()?
    }
}

impl<V: Number, R: AsRef<[f64]> + Sync> Aggregator<V> for ApproxQuantiles<R> {
    type Accumulator = QuantileSketch;
    type Output = Vec<f64>;

    fn create(&self) -> QuantileSketch {
        QuantileSketch(TDigestMut::default(), [0; 3])
    }

    #[inline]
    fn add(&self, sketch: &mut QuantileSketch, value: V) {
        match value.into_f64() {
            value if value.is_finite() => sketch.0.update(value),
            f64::NEG_INFINITY => sketch.1[0] += 1,
            f64::INFINITY => sketch.1[1] += 1,
            _ => sketch.1[2] += 1,
        }
    }

    fn merge(&self, sketch: &mut QuantileSketch, other: QuantileSketch) {
        sketch.0.merge(&other.0);
        sketch.1.iter_mut().zip(other.1).for_each(|(own, other)| *own += other);
    }

    fn finish(&self, sketch: QuantileSketch) -> Vec<f64> {
        or_panic(Aggregator::<V>::try_finish(self, sketch))
    }

    fn try_finish(&self, mut sketch: QuantileSketch) -> Result<Vec<f64>, BoxError> {
        let ranks = checked_ranks("ApproxQuantiles", self.0.as_ref())?;
        Ok(ranks.iter().map(|&rank| sketch.quantile(rank).unwrap_or(f64::NAN)).collect())
    }
}

impl Serialize for QuantileSketch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.0.clone().serialize(), self.1).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for QuantileSketch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (bytes, counts) = <(Vec<u8>, _)>::deserialize(deserializer)?;
        Ok(Self(TDigestMut::deserialize(&bytes).map_err(D::Error::custom)?, counts))
    }
}
