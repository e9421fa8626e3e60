//! What workers measure while they run a stage.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::reuse::Reuse;
use crate::counter::{Counts, add_counts};
use crate::lock;

/// Keeps the report of a long loop small.
const MAX_DECISIONS: usize = 24;

/// What a source left unread because the filter after it wanted none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Files, or whole folders, of other partitions.
    pub files: u64,
    /// Parquet row groups.
    pub row_groups: u64,
    /// Parquet pages, in row groups that were read.
    pub pages: u64,
    /// Parquet rows that never became records, those of skipped row groups and pages too.
    pub rows: u64,
}

impl std::ops::AddAssign for Skipped {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.row_groups += other.row_groups;
        self.pages += other.pages;
        self.rows += other.rows;
    }
}

/// The figures of one worker, or the sum of several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metrics {
    /// Rows by operator, and by whether they leave it rather than enter it.
    pub rows: BTreeMap<u32, [Option<u64>; 2]>,
    /// The rows that enter a join or a cogroup, by its operator and their side.
    pub sides: BTreeMap<u32, Vec<Option<u64>>>,
    /// What the job's own code added to its counters.
    pub counts: Counts,
    pub tasks: u64,
    /// How many threads ran any of those.
    pub threads: u64,
    /// Why the tasks had to run one after another, if they did.
    pub turns: Option<String>,
    pub task_time: Duration,
    pub longest_task: Duration,
    pub bytes_read: u64,
    pub bytes_shuffled: u64,
    pub bytes_spilled: u64,
    /// How many times a lock was taken.
    pub locks: u64,
    pub decisions: BTreeMap<u32, BTreeSet<String>>,
    pub skipped: BTreeMap<u32, Skipped>,
    pub reuse: Reuse,
}

impl Metrics {
    pub fn count_rows(&mut self, operator: u32, are_leaving: bool, rows: u64) {
        *self.rows.entry(operator).or_default()[usize::from(are_leaving)].get_or_insert(0) += rows;
    }

    /// Counts rows on one of the `sides` sides of `operator`.
    pub fn count_side(&mut self, operator: u32, (side, sides): (usize, usize), rows: u64) {
        *self.sides.entry(operator).or_insert_with(|| vec![None; sides])[side].get_or_insert(0) +=
            rows;
    }

    pub fn count_task(&mut self, time: Duration) {
        self.tasks += 1;
        self.task_time += time;
        self.longest_task = self.longest_task.max(time);
    }

    pub fn count_skipped(&mut self, operator: u32, skipped: Skipped) {
        *self.skipped.entry(operator).or_default() += skipped;
    }

    pub fn decide(&mut self, operator: u32, decision: &str) {
        let decisions = self.decisions.entry(operator).or_default();
        if decisions.len() < MAX_DECISIONS && !decisions.contains(decision) {
            decisions.insert(decision.to_owned());
        }
    }

    /// For a stage that ran inside another's tasks, whose time includes its own.
    #[must_use]
    pub fn without_tasks(self) -> Self {
        let Self { tasks, threads, task_time, longest_task, .. } = Self::default();
        Self { tasks, threads, task_time, longest_task, ..self }
    }

    pub fn add(&mut self, other: &Self) {
        for (&operator, rows) in &other.rows {
            for (are_leaving, rows) in [false, true].into_iter().zip(rows) {
                rows.inspect(|&rows| self.count_rows(operator, are_leaving, rows));
            }
        }
        for (&operator, sides) in &other.sides {
            for (side, rows) in sides.iter().enumerate() {
                rows.inspect(|&rows| self.count_side(operator, (side, sides.len()), rows));
            }
        }
        add_counts(&mut self.counts, &other.counts);
        other
            .skipped
            .iter()
            .for_each(|(&operator, &skipped)| self.count_skipped(operator, skipped));
        self.reuse.add(&other.reuse);
        self.tasks += other.tasks;
        self.threads += other.threads;
        self.turns = self.turns.take().or_else(|| other.turns.clone());
        self.task_time += other.task_time;
        self.longest_task = self.longest_task.max(other.longest_task);
        self.bytes_read += other.bytes_read;
        self.bytes_shuffled += other.bytes_shuffled;
        self.bytes_spilled += other.bytes_spilled;
        self.locks += other.locks;
        for (&operator, decisions) in &other.decisions {
            decisions.iter().for_each(|decision| self.decide(operator, decision));
        }
    }
}

/// The figures of one run of one stage, which its workers share.
#[derive(Default)]
pub struct Meter {
    /// Bytes that workers have read so far. They hand in their other figures when they finish.
    progress: AtomicU64,
    finished: Mutex<Metrics>,
}

impl Meter {
    pub fn advance(&self, bytes: u64) {
        self.progress.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Moves the bar while the real figures are still on their way.
    pub fn estimate(&self, bytes: u64) {
        self.progress.store(bytes, Ordering::Relaxed);
    }

    pub fn bytes_read(&self) -> u64 {
        self.progress.load(Ordering::Relaxed)
    }

    /// Adds the figures of a worker, or of another process.
    pub fn add(&self, metrics: &Metrics) {
        self.advance(metrics.bytes_read);
        lock(&self.finished).add(metrics);
    }

    pub fn metrics(&self) -> Metrics {
        Metrics { bytes_read: self.bytes_read(), ..lock(&self.finished).clone() }
    }
}
