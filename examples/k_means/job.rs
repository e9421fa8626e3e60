use std::path::Path;

use flume_runtime::agg::Mean;
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

const MAX_ROUNDS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    fn distance(self, other: Self) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }

    /// The index of the nearest of `centres`.
    fn nearest(self, centres: &[Self]) -> usize {
        let distances = centres.iter().map(|&centre| self.distance(centre)).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
    }
}

pipeline!(
    /// Writes each point with its cluster, and returns the centres. They start at the first points.
    pub fn k_means(input: &Path, output: &Path, k: usize) -> Vec<Point> {
        let points = read_csv::<Point>(input);

        // The centres are few, so they are a plain `Vec` that the closures read.
        let mut centres = points.take(k).collect();
        for _ in 0..MAX_ROUNDS {
            let means = points
                .map(|point| (point.nearest(&centres), (point.x, point.y)))
                .group_by_key()
                .aggregate_values((Mean, Mean))
                .collect();

            let mut moved = 0.0;
            for (cluster, (x, y)) in means {
                moved += centres[cluster].distance(Point { x, y });
                centres[cluster] = Point { x, y };
            }
            if moved < 1e-9 {
                break;
            }
        }

        points
            .map(|point| (point.x, point.y, point.nearest(&centres)))
            .write_csv(output)
            .header(["x", "y", "cluster"]);
        centres
    }
);
