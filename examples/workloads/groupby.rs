//! Grouped aggregates over one CSV file, with few groups and with many.

use std::path::Path;

use flume_runtime::agg::{Count, Mean, Sum};
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Narrow<'a> {
    id1: &'a str,
    id2: &'a str,
    v1: i64,
    v3: f64,
}

#[derive(Deserialize)]
struct Wide<'a> {
    id1: &'a str,
    id2: &'a str,
    id3: &'a str,
    id4: u32,
    id5: u32,
    id6: u32,
    v3: f64,
}

#[derive(Deserialize, Eq, Hash, PartialEq, Serialize)]
struct Ids {
    id1: String,
    id2: String,
}

pipeline!(
    pub fn low(data: &Path, out: &Path) {
        read_csv::<Narrow>(data.join("groupby.csv"))
            .map(|row| ((row.id1, row.id2), (row.v1, row.v3)))
            .group_by_key()
            .aggregate_values((Sum, Mean))
            .write_csv(out.join("groupby_low.csv"))
            .header(["id1", "id2", "sum_v1", "mean_v3"]);
    }

    /// The same result as `low`, by a key that owns its text.
    pub fn struct_keys(data: &Path, out: &Path) {
        read_csv::<Narrow>(data.join("groupby.csv"))
            .map(|row| (Ids { id1: row.id1.into(), id2: row.id2.into() }, (row.v1, row.v3)))
            .group_by_key()
            .aggregate_values((Sum, Mean))
            .write_csv(out.join("groupby_low.csv"))
            .header(["id1", "id2", "sum_v1", "mean_v3"]);
    }

    pub fn high(data: &Path, out: &Path) {
        read_csv::<Wide>(data.join("groupby.csv"))
            .map(|row| ((row.id1, row.id2, row.id3, row.id4, row.id5, row.id6), ((), row.v3)))
            .group_by_key()
            .aggregate_values((Count, Sum))
            .write_csv(out.join("groupby_high.csv"))
            .header(["id1", "id2", "id3", "id4", "id5", "id6", "count", "sum_v3"]);
    }
);
