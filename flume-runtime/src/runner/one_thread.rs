//! Says why a stage did not use several threads.

use flume_core::monitor::Metrics;
use flume_core::stage::Input;

/// Notes for the report on a stage that has ended, in a job that has `threads` threads.
pub(super) fn notes(input: &Input<'_>, metrics: &Metrics, threads: usize) -> Vec<String> {
    let alone = |reason: &str| format!("ran on one thread: {reason}");
    let unsplit = match input {
        Input::Source(source) => source.why_unsplit(),
        Input::Datasets(_) => None,
    };
    let of_input = match (metrics.tasks, unsplit) {
        (0, _) => return Vec::new(),
        _ if threads == 1 => return vec![alone("the job has no more")],
        (1, _) => Some(alone(&input.why_one_task())),
        // Each thread reads a block in its turn, and then works on it beside the others.
        (_, Some(reason)) => Some(format!("read on one thread at a time: {reason}")),
        _ if metrics.threads == 1 && metrics.turns.is_none() => {
            Some(alone("its tasks were done before another thread was free"))
        }
        _ => None,
    };
    let turns = metrics.turns.iter().map(|reason| format!("ran on one thread at a time: {reason}"));
    of_input.into_iter().chain(turns).collect()
}
