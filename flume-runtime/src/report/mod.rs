//! What a run measured, and its renderings.

mod file;
mod html;
mod log;
mod outputs;
mod progress;
mod text;
mod units;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Serialize, Serializer};

pub(crate) use file::{check_path, tell, write_file};
pub(crate) use progress::with_progress;

use crate::{Error, OutputReport, Plan};
use flume_core::lock;
use flume_core::monitor::{History, Skipped};
use flume_core::stage::Context;
use flume_plan::description::Description;

/// Changes when a field of the JSON is removed or changes its meaning.
const FORMAT: u32 = 1;

/// What a run measured. `Display` writes it as tables. The rounds of a loop are added up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    format: u32,
    /// The job's name.
    pub job: String,
    /// The time from the start of the run until its outputs were in place.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub elapsed: Duration,
    threads: usize,
    memory_budget: u64,
    /// Only a report file can be of a run that failed.
    error: Option<String>,
    /// Whether it was a [dry run](crate::Options::dry_run), which publishes nothing.
    #[serde(rename = "dry_run")]
    pub is_dry_run: bool,
    /// The total of each [`Counter`](crate::Counter) that was added to, by its name.
    pub counters: BTreeMap<String, u64>,
    /// What it published, or in a dry run would have. A run that fails has none.
    pub outputs: Vec<OutputReport>,
    /// The operators as written, in the plan's order.
    pub operators: Vec<OperatorReport>,
    /// The fused stages, in the plan's order.
    pub stages: Vec<StageReport>,
    #[serde(skip)]
    plan: Plan,
}

/// The rows that passed through one operator.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OperatorReport {
    /// The operator's own name, such as `filter`.
    pub kind: String,
    /// The variable that holds its output, if any.
    pub name: Option<String>,
    /// The source file that it is written in.
    pub file: String,
    /// Its line in that file.
    pub line: u32,
    /// `None` for a source, and for an operator that did not run.
    pub rows_in: Option<u64>,
    /// For a join or a cogroup, those rows by side, the left one first. Otherwise it is empty.
    pub rows_by_side: Vec<Option<u64>>,
    /// `None` for a sink or a value, and for an operator that did not run.
    pub rows_out: Option<u64>,
    /// What a file source left unread, because the filter after it wanted none of it.
    pub skipped: Skipped,
}

/// The work of one fused stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// Its first and last operators, as in `read_lines > counts`.
    pub name: String,
    /// Its operators, as indices into [`Report::operators`].
    pub operators: Vec<usize>,
    /// How many times it ran: once a round in a loop, and never in a branch not taken.
    pub runs: u64,
    /// How many more runs a checkpoint made needless.
    pub skipped: u64,
    /// How many of the files that it reads had checkpoints, and were not read.
    pub files_reused: u64,
    /// Why each of the others was read, by its path. It is empty if the stage saves nothing by file.
    pub files_computed: BTreeMap<String, String>,
    /// How long it ran. Stages may run at the same time.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub elapsed: Duration,
    /// How many pieces its input was divided into.
    pub tasks: u64,
    /// Bytes read from files or from earlier stages.
    pub bytes_read: u64,
    /// Bytes handed to later stages.
    pub bytes_shuffled: u64,
    /// Bytes sent to temporary files for want of memory, counted before compression.
    pub bytes_spilled: u64,
    /// How many times its threads took a lock of the runtime's.
    locks: u64,
    /// The longest task's time over the mean task's: 1 when the work is even.
    pub skew: f64,
    /// What was decided at run time, why a checkpoint was not used, and why it ran on one thread.
    pub decisions: Vec<String>,
    /// When it ran, from the start of the run. The JSON has only when it first began.
    #[serde(rename = "started", serialize_with = "first_start")]
    spans: Vec<Range<Duration>>,
}

impl Report {
    pub(crate) fn new(
        plan: Plan,
        context: &Context,
        elapsed: Duration,
        outputs: Vec<OutputReport>,
        error: Option<&Error>,
    ) -> Self {
        let description = &plan.description;
        let mut histories = context.monitor.take_history();
        let mut total = lock(&context.monitor.driver).clone();
        histories.values().for_each(|history| total.add(&history.metrics));
        let operators = (0..).zip(&description.operators).map(|(id, operator)| {
            let [rows_in, rows_out] = total.rows.remove(&id).unwrap_or_default();
            OperatorReport {
                kind: operator.kind.clone(),
                name: operator.name.clone(),
                file: operator.file.clone(),
                line: operator.line,
                rows_in,
                rows_by_side: total.sides.remove(&id).unwrap_or_default(),
                rows_out,
                skipped: total.skipped.remove(&id).unwrap_or_default(),
            }
        });
        let last_seen = histories.last_key_value().map_or(0, |(&id, _)| id as usize + 1);
        let stages = (0..description.stages.len().max(last_seen)).map(|id| {
            StageReport::new(description, id, histories.remove(&(id as u32)).unwrap_or_default())
        });
        Self {
            format: FORMAT,
            job: description.job_name().to_owned(),
            elapsed,
            threads: context.options.threads,
            memory_budget: context.options.memory,
            error: error.map(Error::to_string),
            is_dry_run: context.options.is_dry_run,
            operators: operators.collect(),
            counters: total.counts,
            outputs,
            stages: stages.collect(),
            plan,
        }
    }

    /// The last operator whose output is named `name`.
    #[must_use]
    pub fn operator(&self, name: &str) -> Option<&OperatorReport> {
        self.operators.iter().rfind(|operator| operator.name.as_deref() == Some(name))
    }

    /// The total of the [`Counter`](crate::Counter) named `name`, or 0 if nothing was added to it.
    #[must_use]
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }

    /// The bytes that all stages handed to later ones.
    #[must_use]
    pub fn bytes_shuffled(&self) -> u64 {
        self.stages.iter().map(|stage| stage.bytes_shuffled).sum()
    }

    /// The bytes that all stages sent to temporary files, counted before compression.
    #[must_use]
    pub fn bytes_spilled(&self) -> u64 {
        self.stages.iter().map(|stage| stage.bytes_spilled).sum()
    }

    /// The report as JSON, with times in seconds.
    #[must_use]
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report holds only text and numbers")
    }
}

impl StageReport {
    fn new(plan: &Description, id: usize, history: History) -> Self {
        let History { metrics, task_seconds: (longest, mean), .. } = &history;
        let decisions = metrics.decisions.iter().flat_map(|(&operator, decisions)| {
            let operator = plan.operators.get(operator as usize);
            let title = operator.map_or(String::new(), |operator| operator.title() + ": ");
            decisions.iter().map(move |decision| format!("{title}{decision}"))
        });
        let notes = metrics.reuse.lines().into_iter().chain(history.notes.iter().cloned());
        Self {
            name: plan.stage_name(id),
            operators: plan.stages.get(id).map_or(Vec::new(), |stage| stage.operators.clone()),
            runs: history.runs,
            skipped: history.skipped,
            files_reused: metrics.reuse.files_reused(),
            files_computed: metrics.reuse.computed.clone(),
            elapsed: history.elapsed,
            tasks: metrics.tasks,
            bytes_read: metrics.bytes_read,
            bytes_shuffled: metrics.bytes_shuffled,
            bytes_spilled: metrics.bytes_spilled,
            locks: metrics.locks,
            skew: if *mean > 0.0 { (longest / mean).max(1.0) } else { 1.0 },
            decisions: notes.chain(decisions).collect(),
            spans: history.spans,
        }
    }

    /// How often it ran, unless that was once.
    fn status(&self) -> Option<String> {
        match (self.runs, self.skipped) {
            (1, 0) => None,
            (0, 0) => Some("did not run".to_owned()),
            (0, _) => Some("from a checkpoint".to_owned()),
            (runs, 0) => Some(format!("{runs} rounds")),
            (runs, skipped) => {
                Some(format!("{} rounds, {skipped} from checkpoints", runs + skipped))
            }
        }
    }
}

fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

fn first_start<S: Serializer>(spans: &[Range<Duration>], serializer: S) -> Result<S::Ok, S::Error> {
    spans.first().map(|span| span.start.as_secs_f64()).serialize(serializer)
}
