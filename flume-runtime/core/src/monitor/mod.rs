//! Follows the stages of a run as a runner starts and ends them.

mod log;
mod metrics;
mod reuse;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::counter::{Counts, add_counts};
use crate::lock;
use flume_plan::description::Description;

pub use log::{Log, LogLevel, on_one_line};
pub use metrics::{Meter, Metrics, Skipped};
pub use reuse::Reuse;

/// Later rounds of a loop lengthen a stage's last span, so that the timeline stays small.
const MAX_SPANS: usize = 200;

pub struct Monitor {
    pub plan: Description,
    pub log: Log,
    /// What the driver measured between stages.
    pub driver: Mutex<Metrics>,
    started: Instant,
    running: Mutex<Vec<Running>>,
    history: Mutex<BTreeMap<u32, History>>,
}

#[derive(Clone)]
pub struct Running {
    pub stage: u32,
    pub total_bytes: Option<u64>,
    pub meter: Arc<Meter>,
    pub since: Instant,
}

/// Every run of one stage, added up.
#[derive(Default)]
pub struct History {
    pub runs: u64,
    pub skipped: u64,
    pub elapsed: Duration,
    pub metrics: Metrics,
    /// What the latest run, or the one that a checkpoint stood in for, added to counters.
    latest_counts: Counts,
    /// The sums over the runs of the longest task's seconds, and of the mean task's.
    pub task_seconds: (f64, f64),
    pub spans: Vec<Range<Duration>>,
    pub notes: BTreeSet<String>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self {
            plan: Description::default(),
            log: Log::default(),
            driver: Mutex::default(),
            started: Instant::now(),
            running: Mutex::default(),
            history: Mutex::default(),
        }
    }
}

impl Monitor {
    /// A run of `stage` has begun, and `meter` will measure it.
    pub fn begin(&self, stage: u32, total_bytes: Option<u64>, meter: &Arc<Meter>) {
        tracing::debug!(stage = self.name(stage), total_bytes, "stage started");
        self.log_stage(stage, format_args!("started"));
        let meter = Arc::clone(meter);
        lock(&self.running).push(Running { stage, total_bytes, meter, since: Instant::now() });
    }

    /// The run that `meter` measured is over.
    pub fn end(&self, meter: &Arc<Meter>) {
        self.end_as(meter, "ended");
    }

    fn end_as(&self, meter: &Arc<Meter>, outcome: &str) {
        let ended = lock(&self.running).extract_if(.., |run| Arc::ptr_eq(&run.meter, meter)).next();
        let Some(Running { stage, since, .. }) = ended else { return };
        let (metrics, elapsed) = (meter.metrics(), since.elapsed());
        tracing::info!(
            stage = self.name(stage),
            seconds = elapsed.as_secs_f64(),
            metrics.bytes_read,
            metrics.bytes_shuffled,
            metrics.bytes_spilled,
            "stage ended"
        );
        self.log_reuse(stage, &metrics.reuse);
        self.log_end(stage, outcome, elapsed, &metrics);

        let mut histories = lock(&self.history);
        let history = histories.entry(stage).or_default();
        let is_restored = metrics.reuse.windows_restored > 0 && metrics.reuse.windows_run == 0;
        *if is_restored { &mut history.skipped } else { &mut history.runs } += 1;
        history.elapsed += elapsed;
        history.metrics.add(&metrics);
        history.latest_counts.clone_from(&metrics.counts);
        history.task_seconds.0 += metrics.longest_task.as_secs_f64();
        history.task_seconds.1 += metrics.task_time.as_secs_f64() / metrics.tasks.max(1) as f64;
        let start = since - self.started;
        match history.spans.get_mut(MAX_SPANS - 1) {
            Some(last) => last.end = start + elapsed,
            None => history.spans.push(start..start + elapsed),
        }
    }

    /// A checkpoint made a run of `stage` needless, which would have added `counts` to counters.
    pub fn skip(&self, stage: u32, counts: Counts) {
        tracing::info!(stage = self.name(stage), "stage skipped: a checkpoint has its result");
        self.log_stage(stage, format_args!("skipped: a checkpoint has its result"));
        let mut histories = lock(&self.history);
        let history = histories.entry(stage).or_default();
        history.skipped += 1;
        add_counts(&mut history.metrics.counts, &counts);
        history.latest_counts = counts;
    }

    /// Records which of its files the next run of `stage` will read, and why.
    pub fn plan_reuse(&self, stage: u32, reuse: &Reuse) {
        self.log_reuse(stage, reuse);
        let mut histories = lock(&self.history);
        let total = &mut histories.entry(stage).or_default().metrics.reuse;
        let again = reuse.computed.keys().filter(|name| total.computed.contains_key(*name));
        total.read_again += again.count() as u64;
        total.add(reuse);
    }

    fn log_reuse(&self, stage: u32, reuse: &Reuse) {
        for line in reuse.lines() {
            tracing::info!(stage = self.name(stage), "{line}");
            self.log_stage(stage, format_args!("{line}"));
        }
    }

    /// What `stage` added to counters when it last ended or was skipped.
    pub fn latest_counts(&self, stage: u32) -> Counts {
        lock(&self.history).get(&stage).map(|it| it.latest_counts.clone()).unwrap_or_default()
    }

    /// How long the latest run of `stage` took. Late in a long loop, it is more.
    pub fn latest_time(&self, stage: u32) -> Duration {
        let span = lock(&self.history).get(&stage).and_then(|it| it.spans.last().cloned());
        span.map_or(Duration::ZERO, |span| span.end - span.start)
    }

    fn log_stage(&self, stage: u32, event: std::fmt::Arguments<'_>) {
        self.log.info(format_args!("stage {} ({}) {event}", stage + 1, self.name(stage)));
    }

    fn log_end(&self, stage: u32, outcome: &str, elapsed: Duration, metrics: &Metrics) {
        let Metrics { tasks, bytes_read, bytes_shuffled, bytes_spilled, .. } = metrics;
        let root = self.plan.stages.get(stage as usize).map(|stage| stage.root as u32);
        let rows = root.and_then(|root| metrics.rows.get(&root)?[1]);
        let rows = rows.map(|rows| format!(" rows={rows}")).unwrap_or_default();
        self.log_stage(
            stage,
            format_args!(
                "{outcome}: seconds={:.3}{rows} tasks={tasks} bytes_read={bytes_read} \
                 bytes_shuffled={bytes_shuffled} bytes_spilled={bytes_spilled}",
                elapsed.as_secs_f64()
            ),
        );
    }

    /// Says something about `stage` in the report and to `tracing`, once.
    pub fn note(&self, stage: u32, note: &str) {
        let is_new = lock(&self.history).entry(stage).or_default().notes.insert(note.to_owned());
        if is_new {
            tracing::info!(stage = self.name(stage), "{note}");
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn name(&self, stage: u32) -> String {
        self.plan.stage_name(stage as usize)
    }

    pub fn running(&self) -> Vec<Running> {
        lock(&self.running).clone()
    }

    /// Ends the stages that a failure cut short, and gives up the figures.
    pub fn take_history(&self) -> BTreeMap<u32, History> {
        self.running().iter().for_each(|run| self.end_as(&run.meter, "stopped"));
        std::mem::take(&mut lock(&self.history))
    }
}
