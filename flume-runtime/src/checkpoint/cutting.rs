//! Covers a source's files with windows: those that are saved, and new ones between them.
//!
//! Saved windows are taken as they are. So neither a new file nor other threads or memory change them.

use std::collections::HashMap;
use std::ops::Range;

use flume_core::choices::Choice;
use flume_core::monitor::Reuse;
use flume_core::options::RunOptions;
use flume_core::stage::{
    Context, END_OF_FILE, Place, SourceFile, SourceFiles, Window, offsets_within,
};
use flume_io::checkpoint::{PlannedWindow, Recipe, Span, Windows};

use super::job_folder::JobFolder;
use super::saved_windows::{Names, SavedWindows};

/// A source is cut into this many windows, so that a kill loses little of the work...
const FEWEST_WINDOWS: u64 = 32;
/// ...unless they would be smaller or larger than this.
const WINDOW_BYTES: Range<u64> = 16 << 10..64 << 20;
const MOST_WINDOWS: u64 = 16 << 10;
/// When more files than this are to be read, small ones share windows.
const MOST_FILES_APART: usize = 1000;

/// Plans a stage's windows, says which files they read, and removes its checkpoints that are of no use.
pub(super) fn plan(
    context: &Context,
    folder: &mut JobFolder,
    (stage, round): (u32, u64),
    (recipe, mut source): (Recipe, SourceFiles<'_>),
    partitions: &mut Option<u32>,
) -> (Windows, Reuse) {
    tell_apart(context, &mut source);
    let names = Names::new(stage, round);
    let mut saved = SavedWindows::find(folder, &names, (&recipe, &source.files), partitions);
    let stretches = Cutter::new(&context.options, &source).cover(&mut saved);

    let files_of = |stretch: &Stretch| stretch.first..stretch.first + stretch.spans.len();
    let mut saved_bytes = HashMap::new();
    for stretch in stretches.iter().filter(|it| it.is_saved) {
        *saved_bytes.entry(stretch.first).or_insert(0) += stretch.bytes;
    }
    let computed = stretches.iter().filter(|it| !it.is_saved).flat_map(files_of).map(|file| {
        let SourceFile { name, bytes, .. } = &source.files[file];
        let percent = saved_bytes.get(&file).map(|saved| (100 * saved / bytes.max(&1)).min(99));
        (name.clone(), saved.reason_for(file, percent))
    });
    let (files, computed) = (source.files.len() as u64, computed.collect());
    let reuse = Reuse { files, computed, ..Reuse::default() };

    let count = stretches.len();
    let all = Vec::from_iter(stretches.into_iter().enumerate().map(|(number, stretch)| {
        let (places, stem) = (stretch.places(), names.stem(&recipe, &stretch.spans));
        let Stretch { spans, tasks, bytes, is_saved, .. } = stretch;
        let window = Window { stage, number, count, places };
        PlannedWindow { window, spans, tasks, bytes, stem, is_saved }
    }));
    folder.keep_only(&names.prefix, all.iter().map(|window| &window.stem));
    (Windows { folder: folder.files.clone(), recipe, partitions: *partitions, all }, reuse)
}

/// Gives a file that is listed twice another name, and has its place count where that matters.
fn tell_apart(context: &Context, source: &mut SourceFiles<'_>) {
    let is_draw = |kind: &str| matches!(kind, "sample" | "random_split");
    let draws_by_place = context.monitor.plan.operators.iter().any(|it| is_draw(&it.kind));
    let mut seen = HashMap::new();
    for (place, file) in (0..).zip(&mut source.files) {
        let times = seen.entry(file.name.clone()).and_modify(|times| *times += 1).or_insert(1);
        if *times > 1 {
            file.name = format!("{} ({times})", file.name);
        }
        file.version ^= if draws_by_place { place } else { 0 };
    }
}

/// What will be a window.
struct Stretch {
    /// The number of the file of the first span. The others follow it.
    first: usize,
    spans: Vec<Span>,
    tasks: Range<u64>,
    bytes: u64,
    is_saved: bool,
}

impl Stretch {
    fn places(&self) -> Range<Place> {
        let last = self.spans.len() - 1;
        (self.first, self.spans[0].offsets.start)..(self.first + last, self.spans[last].offsets.end)
    }

    fn is_of_whole_files(&self) -> bool {
        let Range { start, end } = self.places();
        (start.1, end.1) == (0, END_OF_FILE)
    }
}

struct Cutter<'a> {
    options: &'a RunOptions,
    source: &'a SourceFiles<'a>,
    window_bytes: u64,
}

impl<'a> Cutter<'a> {
    fn new(options: &'a RunOptions, source: &'a SourceFiles<'a>) -> Self {
        let total: u64 = source.files.iter().map(|file| file.bytes).sum();
        let least = options.split_size.unwrap_or(u64::MAX).clamp(1, WINDOW_BYTES.start);
        let usual = (total / FEWEST_WINDOWS).clamp(least, WINDOW_BYTES.end);
        Self { options, source, window_bytes: usual.max(total / MOST_WINDOWS) }
    }

    fn cover(&self, saved: &mut SavedWindows) -> Vec<Stretch> {
        let (mut all, mut at) = (Vec::new(), (0, 0));
        for (start, spans) in std::mem::take(&mut saved.usable) {
            // Runs that share a folder on a store may have cut a file in two ways.
            if start >= at {
                self.cut(at..start, &mut all);
                let (file, end) = all.push_mut(self.stretch(start.0, spans, true)).places().end;
                at = if end == END_OF_FILE { (file + 1, 0) } else { (file, end) };
            }
        }
        self.cut(at..(self.source.files.len(), 0), &mut all);
        self.share(all)
    }

    /// Adds stretches for `gap`, each within one file.
    fn cut(&self, gap: Range<Place>, all: &mut Vec<Stretch>) {
        for (number, file) in self.source.files.iter().enumerate().skip(gap.start.0) {
            let Some(Range { start: from, end: to }) = offsets_within(&gap, number) else { break };
            if from == to {
                continue;
            }
            let span =
                |offsets| vec![Span { name: file.name.clone(), version: file.version, offsets }];
            let Stretch { tasks, bytes, .. } = self.stretch(number, span(from..to), false);
            let most = if file.is_divisible { tasks.end - tasks.start } else { 1 };
            let count = bytes.div_ceil(self.window_bytes).min(most).max(1);
            let edge = |part: u64| match part {
                0 => from,
                _ if part == count => to,
                _ => {
                    let task = tasks.start + (tasks.end - tasks.start) * part / count;
                    (self.source.offset_of)(number, task)
                }
            };
            let parts = (0..count).map(|part| span(edge(part)..edge(part + 1)));
            all.extend(parts.map(|spans| self.stretch(number, spans, false)));
        }
    }

    /// Joins new stretches of whole, small files, if there are many.
    fn share(&self, apart: Vec<Stretch>) -> Vec<Stretch> {
        let may_share = |stretch: &Stretch| !stretch.is_saved && stretch.is_of_whole_files();
        let each = apart.iter().filter(|it| may_share(it)).count().div_ceil(MOST_FILES_APART);
        if !self.options.chooses(Choice::ShareCheckpoints, each > 1) {
            return apart;
        }
        let mut all = Vec::<Stretch>::new();
        for next in apart {
            match all.last_mut() {
                Some(last)
                    if may_share(last)
                        && may_share(&next)
                        && last.spans.len() < each.max(2)
                        && last.bytes + next.bytes <= self.window_bytes.max(WINDOW_BYTES.start) =>
                {
                    (last.tasks.end, last.bytes) = (next.tasks.end, last.bytes + next.bytes);
                    last.spans.extend(next.spans);
                }
                _ => all.push(next),
            }
        }
        all
    }

    fn stretch(&self, first: usize, spans: Vec<Span>, is_saved: bool) -> Stretch {
        let files = &self.source.files[first..first + spans.len()];
        let mut tasks = files[0].tasks.start..files[files.len() - 1].tasks.end;
        let mut bytes = files.iter().map(|file| file.bytes).sum();
        if let [Span { offsets, .. }] = &spans[..]
            && *offsets != (0..END_OF_FILE)
        {
            let all = tasks.end - tasks.start;
            let holding_start =
                self.first_task_from(first, offsets.start + 1).max(tasks.start + 1) - 1;
            tasks = holding_start..self.first_task_from(first, offsets.end);
            let own = u128::from(tasks.end.saturating_sub(tasks.start));
            bytes = (u128::from(bytes) * own / u128::from(all.max(1))) as u64;
        }
        Stretch { first, spans, tasks, bytes, is_saved }
    }

    /// The first of the tasks of `file` that starts at `offset` or later, or else their end.
    fn first_task_from(&self, file: usize, offset: u64) -> u64 {
        let Range { mut start, mut end } = self.source.files[file].tasks;
        while start < end {
            let middle = start.midpoint(end);
            if (self.source.offset_of)(file, middle) < offset {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        start
    }
}
