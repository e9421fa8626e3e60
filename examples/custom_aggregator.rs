//! An aggregator of your own, beside two that come with Flume: each sensor's mean and deviation.
//!
//! `cargo run --release --example custom_aggregator`

mod common;

use flume_runtime::agg::{Aggregator, ApproxQuantiles, Count};
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

/// The mean and the standard deviation, in one pass and without subtracting large squares.
struct Spread;

/// Workers send these to each other, so it serializes.
#[derive(Default, Serialize, Deserialize)]
struct Moments {
    count: f64,
    mean: f64,
    squared_error: f64,
}

impl Aggregator<f64> for Spread {
    type Accumulator = Moments;
    type Output = (f64, f64);

    fn create(&self) -> Moments {
        Moments::default()
    }

    fn add(&self, moments: &mut Moments, value: f64) {
        self.merge(moments, Moments { count: 1.0, mean: value, squared_error: 0.0 });
    }

    fn merge(&self, moments: &mut Moments, other: Moments) {
        let (count, gap) = (moments.count + other.count, other.mean - moments.mean);
        if count > 0.0 {
            let share = other.count / count;
            moments.squared_error += other.squared_error + gap * gap * moments.count * share;
            moments.mean += gap * share;
            moments.count = count;
        }
    }

    fn finish(&self, moments: Moments) -> (f64, f64) {
        (moments.mean, (moments.squared_error / moments.count).sqrt())
    }
}

type Summary = (u64, (f64, f64), Vec<f64>);

pipeline!(
    fn summarize_sensors(readings: u32) -> Vec<(u32, Summary)> {
        from_iter(0..readings)
            .map(|tick| {
                let sensor = tick % 4;
                (sensor, 20.0 + f64::from(sensor + 1) * f64::from(tick).sin())
            })
            .map_values(|degrees| ((), degrees, degrees))
            .group_by_key()
            .aggregate_values((Count, Spread, ApproxQuantiles([0.95])))
            .sort_by_key(|(sensor, _)| *sensor)
            .collect()
    }
);

fn main() -> Result<(), flume_runtime::BoxError> {
    let sensors = summarize_sensors(1_000_000).run_with(&common::options()?)?.value;
    for (sensor, (count, (mean, deviation), quantiles)) in sensors {
        let high = quantiles[0];
        println!(
            "sensor {sensor}: {count} readings, {mean:.2} ± {deviation:.2}, 95% under {high:.2}"
        );
    }
    Ok(())
}
