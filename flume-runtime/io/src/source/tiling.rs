//! Cuts a list of files into tasks by arithmetic, so that no list of splits is ever kept.
//!
//! The files lie end to end on one axis and each task takes an equal stretch of it: a part of a
//! large file, or many small ones.

use serde::{Deserialize, Serialize};

use crate::store::access::InputFile;
use crate::store::location::Location;
use flume_core::digest::digest_of;
use flume_core::options::RunOptions;
use flume_core::stage::{END_OF_FILE, SourceFiles, Window, Worker};

/// With its index, a split of this size stays in a core's own cache.
const DEFAULT_SPLIT: u64 = 512 << 10;
/// Each split of an object is a request, which takes as long as many megabytes do.
const REMOTE_SPLIT: u64 = 8 << 20;
/// A split is read into memory whole, so a larger setting is cut down to this.
const MAX_SPLIT: u64 = 16 << 20;
/// The threads' splits together take at most one part in this many of the memory budget.
const BUDGET_SHARE: u64 = 4;
const MAX_FILES_PER_TASK: u64 = 128;

/// The split size to use for `files`: the option, or one that gives every thread several.
pub fn split_size(options: &RunOptions, files: &[InputFile], least: u64) -> u64 {
    let total: u64 = files.iter().map(|file| file.len).sum();
    let is_remote = files.iter().any(|file| Location::is_remote(&file.path));
    let most = if is_remote {
        REMOTE_SPLIT
    } else {
        (options.memory / BUDGET_SHARE / options.threads as u64)
            .clamp(DEFAULT_SPLIT / 8, DEFAULT_SPLIT)
    };
    let fair = (total / 8 / options.threads as u64).clamp(least, most);
    options.split_size.unwrap_or(fair).min(MAX_SPLIT)
}

#[derive(Serialize, Deserialize)]
pub struct Tiling {
    /// Where each file starts and ends on the axis.
    spans: Vec<(u64, u64)>,
    pub split: u64,
}

/// The part of one file that falls to one task.
#[derive(Clone, Copy)]
pub struct FileRange {
    pub file: usize,
    pub start: u64,
    pub end: u64,
    pub is_first: bool,
    pub is_last: bool,
}

/// What is left of a task.
#[derive(Default)]
pub struct Task {
    file: usize,
    start: u64,
    end: u64,
    window: Option<Window>,
}

impl Tiling {
    /// Each file takes as much of the axis as its weight.
    pub fn new(weights: impl Iterator<Item = u64>, split: u64) -> Self {
        let mut next = 0;
        let spans = weights.map(|weight| {
            let span = (next, next + weight.max(1));
            next = span.1 + split / MAX_FILES_PER_TASK;
            span
        });
        Self { spans: spans.collect(), split }
    }

    pub fn task_count(&self) -> u64 {
        self.spans.last().map_or(0, |(_, end)| end.div_ceil(self.split))
    }

    /// Starts the worker's next task.
    pub fn next_task(&self, worker: &Worker<'_>) -> Option<Task> {
        let (start, window) = (worker.next_task()? * self.split, worker.window().cloned());
        let first = self.spans.partition_point(|&(_, end)| end <= start);
        let file = first.max(window.as_ref().map_or(0, |window| window.places.start.0));
        Some(Task { file, start, end: start + self.split, window })
    }

    /// `is_divisible` may hold only for files that weigh as much as they have bytes.
    pub fn files<'a>(
        &'a self,
        files: &[InputFile],
        settings: &impl Serialize,
        is_divisible: impl Fn(&InputFile) -> bool,
    ) -> Option<SourceFiles<'a>> {
        let listed = files.iter().zip(&self.spans).map(|(file, &(start, end))| {
            file.listed(start / self.split..end.div_ceil(self.split), is_divisible(file))
        });
        let offset_of =
            |file: usize, task: u64| (task * self.split).saturating_sub(self.spans[file].0);
        let (settings, files) = (digest_of(settings)?, listed.collect::<Option<_>>()?);
        Some(SourceFiles { settings, files, offset_of: Box::new(offset_of) })
    }

    pub fn next_range(&self, task: &mut Task, files: &[InputFile]) -> Option<FileRange> {
        let file = task.file;
        let &(start, end) = self.spans.get(file).filter(|(start, _)| *start < task.end)?;
        let window = task.window.as_ref().map_or(Some(0..END_OF_FILE), |it| it.offsets(file))?;
        task.file += 1;
        let offset = |point: u64| {
            let along = u128::from(point.clamp(start, end) - start);
            (along * u128::from(files[file].len) / u128::from(end - start)) as u64
        };
        Some(FileRange {
            file,
            start: offset(task.start).clamp(window.start, window.end),
            end: offset(task.end).clamp(window.start, window.end),
            is_first: task.start <= start && window.start == 0,
            is_last: task.end >= end,
        })
    }
}
