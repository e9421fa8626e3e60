//! Cuts a source into tasks: a row group each, or a share of a large one's rows.

use std::ops::Range;

use flume_core::Result;
use flume_core::options::RunOptions;
use serde::{Deserialize, Serialize};

use super::footer::{Footers, read_footer};
use super::projection::Projection;
use super::survey::Survey;
use flume_io::store::access::InputFile;

/// How many footers are fetched at once.
const FOOTER_THREADS: usize = 16;
/// Threads that share a row group each decode its dictionaries, which fewer rows would not repay.
const LEAST_TASK_ROWS: u64 = 32 << 10;
const MOST_TASK_ROWS: u64 = 256 << 10;
/// Rows that are larger together are worth sharing, however few they are.
const LEAST_TASK_BYTES: u64 = 1 << 20;
const MOST_TASK_BYTES: u64 = 32 << 20;
/// A page and a dictionary of the usual size, and a page's compressed bytes.
const USUAL_PAGES: u64 = 3 << 20;
/// What decoding a column takes beside its pages.
const DECODER_COST: u64 = 8 << 10;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct RowGroup {
    pub(super) file: usize,
    pub(super) index: usize,
    /// The number of rows before it in its file.
    pub(super) first_row: u64,
    pub(super) rows: u64,
    stored_bytes: u64,
    /// The uncompressed size of the record's columns, and the memory that a thread reads them in.
    plain_bytes: u64,
    memory: u64,
    first_task: u64,
    pub(super) tasks: u64,
}

impl RowGroup {
    /// The share of the file's bytes that `rows` of this group stand for.
    pub(super) fn bytes_of(&self, rows: Range<u64>) -> u64 {
        portion(self.stored_bytes, rows.end, self.rows)
            - portion(self.stored_bytes, rows.start, self.rows)
    }
}

fn portion(whole: u64, part: u64, parts: u64) -> u64 {
    (u128::from(whole) * u128::from(part) / u128::from(parts.max(1))) as u64
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tasks {
    groups: Vec<RowGroup>,
    pub(super) rows: u64,
    /// Roughly the most memory that a thread needs for pages.
    pub(super) memory: u64,
}

impl Tasks {
    /// Reads every footer, and leaves as many in `footers` as the budget allows.
    pub(super) fn plan(
        files: &[InputFile],
        wanted: &Projection,
        footers: &Footers,
        options: &RunOptions,
    ) -> Result<(Self, Survey)> {
        let allowance = (options.memory / 16) as usize;
        let numbered: Vec<_> = files.iter().enumerate().collect();
        let shares = std::thread::scope(|scope| {
            let mut shares = numbered.chunks(numbered.len().div_ceil(FOOTER_THREADS).max(1));
            let own = shares.next().unwrap_or_default();
            let threads: Vec<_> = shares
                .map(|share| scope.spawn(move || row_groups(share, wanted, footers, allowance)))
                .collect();
            let joined =
                threads.into_iter().map(|thread| thread.join().expect("panics are caught"));
            [row_groups(own, wanted, footers, allowance)]
                .into_iter()
                .chain(joined)
                .collect::<Result<Vec<_>>>()
        })?;
        let (mut groups, mut survey) = (Vec::new(), Survey::default());
        for (share, surveyed) in shares {
            groups.extend(share);
            survey.merge(surveyed);
        }
        let total_rows = groups.iter().map(|group| group.rows).fold(0, u64::saturating_add);
        let total_bytes = groups.iter().map(|group| group.plain_bytes).fold(0, u64::saturating_add);
        let wanted = 2 * options.threads.max(1) as u64;
        let task_rows = (total_rows / wanted).clamp(LEAST_TASK_ROWS, MOST_TASK_ROWS);
        let task_bytes = (total_bytes / wanted).clamp(LEAST_TASK_BYTES, MOST_TASK_BYTES);
        let mut next_task = 0;
        for group in &mut groups {
            let tasks = match options.split_size {
                Some(size) => group.stored_bytes / size.max(1),
                None => (group.rows / task_rows).max(group.plain_bytes / task_bytes),
            };
            // A damaged footer may claim any number of rows.
            let most = group.rows.min(group.stored_bytes).max(1);
            (group.first_task, group.tasks) = (next_task, tasks.clamp(1, most));
            next_task += group.tasks;
        }
        let memory = groups.iter().map(|group| group.memory).max().unwrap_or(0);
        Ok((Self { groups, rows: total_rows, memory }, survey))
    }

    pub(super) fn count(&self) -> u64 {
        self.groups.last().map_or(0, |last| last.first_task + last.tasks)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.groups.iter().map(|group| group.stored_bytes).sum()
    }

    pub(super) fn of_file(&self, file: usize) -> Range<u64> {
        let first_of = |file| {
            let group = self.groups.get(self.groups.partition_point(|group| group.file < file));
            group.map_or(self.count(), |group| group.first_task)
        };
        first_of(file)..first_of(file + 1)
    }

    /// The row group of a task, and the task's rows within it.
    pub(super) fn get(&self, task: u64) -> (RowGroup, Range<u64>) {
        let group = self.groups[self.groups.partition_point(|group| group.first_task <= task) - 1];
        let edge = |part| portion(group.rows, part, group.tasks);
        (group, edge(task - group.first_task)..edge(task - group.first_task + 1))
    }
}

fn row_groups(
    files: &[(usize, &InputFile)],
    wanted: &Projection,
    footers: &Footers,
    allowance: usize,
) -> Result<(Vec<RowGroup>, Survey)> {
    let (mut groups, mut survey) = (Vec::new(), Survey::default());
    for &(file, input) in files {
        let (footer, mut first_row) = (read_footer(input)?, 0_u64);
        let leaves = footer.file_metadata().schema_descr().columns().iter();
        let stored = wanted.stored(input, &footer);
        let is_used: Vec<_> = leaves
            .map(|leaf| leaf.path().parts().first().is_some_and(|name| stored.contains(&**name)))
            .collect();
        for (index, group) in footer.row_groups().iter().enumerate() {
            let count =
                |n: i64| u64::try_from(n).map_err(|_| input.unreadable("its footer is damaged"));
            let (rows, mut plain_bytes, mut memory) = (count(group.num_rows())?, 0_u64, 0);
            for (chunk, _) in group.columns().iter().zip(&is_used).filter(|&(_, &is_used)| is_used)
            {
                let size = count(chunk.uncompressed_size())?;
                plain_bytes = plain_bytes.saturating_add(size);
                memory += (2 * size).min(USUAL_PAGES) + DECODER_COST;
            }
            let sizes = group.columns().iter().map(|chunk| chunk.compressed_size());
            let stored_bytes = count(sizes.fold(0, i64::saturating_add))?.min(input.len);
            if rows > 0 {
                groups.push(RowGroup {
                    file,
                    index,
                    first_row,
                    rows,
                    stored_bytes,
                    plain_bytes,
                    memory,
                    first_task: 0,
                    tasks: 1,
                });
            }
            first_row = first_row.saturating_add(rows);
        }
        if wanted.table.is_none() {
            survey.add(input, &footer, &wanted.wanted);
        }
        footers.keep(file, footer, allowance);
    }
    Ok((groups, survey))
}
