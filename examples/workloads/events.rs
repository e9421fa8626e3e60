//! Reports over a web log in JSON Lines.

use std::path::Path;

use flume_runtime::agg::Sum;
use flume_runtime::pipeline;
use serde::Deserialize;

const SESSION_GAP_SECONDS: i64 = 1800;

#[derive(Deserialize)]
struct Visit<'a> {
    user: &'a str,
    ts: i64,
    bytes: u64,
}

#[derive(Clone, Deserialize)]
struct Request<'a> {
    user: &'a str,
    url: &'a str,
    status: u16,
    bytes: u64,
}

pipeline!(
    pub fn sessions(data: &Path, out: &Path) {
        read_jsonl::<Visit>(data.join("events.jsonl"))
            .map(|visit| (visit.user, (visit.ts, visit.bytes)))
            .group_by_key()
            .map_values(|visits| {
                let mut visits: Vec<_> = visits.collect();
                visits.sort_unstable_by_key(|(ts, _)| *ts);
                let sessions = visits.chunk_by(|a, b| b.0 - a.0 <= SESSION_GAP_SECONDS).count();
                (sessions, visits.len(), visits.iter().map(|(_, bytes)| bytes).sum::<u64>())
            })
            .write_csv(out.join("sessions.csv"))
            .header(["user", "sessions", "events", "bytes"]);
    }

    /// Three groupings of one input, which is read once.
    pub fn multi(data: &Path, out: &Path) {
        let requests = read_jsonl::<Request>(data.join("events.jsonl"));
        requests
            .map(|request| request.url)
            .count()
            .write_csv(out.join("url_hits.csv"))
            .header(["url", "hits"]);
        requests
            .map(|request| (request.user, request.bytes))
            .group_by_key()
            .aggregate_values(Sum)
            .write_csv(out.join("user_bytes.csv"))
            .header(["user", "bytes"]);
        requests
            .map(|request| request.status)
            .count()
            .write_csv(out.join("status_counts.csv"))
            .header(["status", "count"]);
    }
);
