use std::path::Path;

use flume_runtime::agg::{Count, Mean};
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Click<'a> {
    user: &'a str,
    /// Seconds since the Unix epoch.
    time: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    user: String,
    start: u64,
    end: u64,
    clicks: u64,
}

/// Cuts one user's times, which are in order, at each pause longer than `gap`.
fn cut(user: String, times: impl Iterator<Item = u64>, gap: u64) -> impl Iterator<Item = Session> {
    let mut times = times.peekable();
    std::iter::from_fn(move || {
        let start = times.next()?;
        let mut session = Session { user: user.clone(), start, end: start, clicks: 1 };
        while let Some(time) = times.next_if(|time| time - session.end <= gap) {
            session.end = time;
            session.clicks += 1;
        }
        Some(session)
    })
}

pipeline!(
    /// Each user's sessions. The times stream from the shuffle, so they need not fit in memory.
    pub fn sessionize(times: PTable<&str, u64>, gap: u64) -> PCollection<Session> {
        times.group_by_key().sort_values().flat_map(|(user, times)| cut(user, times, gap))
    }

    /// Writes the sessions, and returns their number and their mean length in seconds.
    pub fn sessions(input: &Path, output: &Path, gap: u64) -> (u64, f64) {
        let times = read_csv::<Click>(input).map(|click| (click.user, click.time));
        let sessions = sessionize(times, gap);
        sessions.write_csv(output);
        sessions.map(|session| ((), session.end - session.start)).aggregate((Count, Mean))
    }
);
