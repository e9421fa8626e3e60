//! A web server's log, as JSON Lines.

use std::path::Path;

use flume_runtime::agg::{Count, Sum};
use flume_runtime::pipeline;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Event {
    url: String,
    status: u16,
    bytes: u64,
}

pipeline!(
    pub fn gzip_json(data: &Path, out: &Path) {
        read_jsonl::<Event>(data.join("events/*.jsonl.gz"))
            .filter(|event| event.status == 200)
            .map(|event| (event.url, ((), event.bytes)))
            .group_by_key()
            .aggregate_values((Count, Sum))
            .write_csv(out.join("gzip_json.csv"))
            .header(["url", "hits", "bytes"]);
    }

    pub fn json_values(data: &Path, out: &Path) {
        read_jsonl::<Value>(data.join("events.jsonl"))
            .filter(|event| event["status"].as_u64().is_some_and(|status| status >= 400))
            .write_jsonl(out.join("json_values.jsonl"));
    }
);
