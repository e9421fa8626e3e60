//! `read_lines`.

use std::cell::Cell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::grouping::Grouping;
use crate::blocks::{Blocks, MAX_RECORD_SIZE, TextFiles, TextFormat, text_source};
use crate::stored::{Format, declare_columns};
use flume_core::stage::{Failure, Reader, Run, Worker};
use flume_io::source::Reject;
use flume_io::source::paths::Paths;
use flume_io::source::settings::Request;

/// The builder of `read_lines`.
pub struct Lines {
    request: Request,
    format: LineRecords,
}

impl Lines {
    /// Reads the lines of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE), format: LineRecords::OneLine }
    }

    flume_io::source_options!(text);

    /// Makes a record of each `count` lines.
    #[must_use]
    pub fn lines_per_record(self, count: impl TryInto<usize>) -> Self {
        self.grouped(LineRecords::Count(count.try_into().unwrap_or(0)))
    }

    /// Says that each reader will be given the test of `.record_start(..)`.
    #[must_use]
    pub fn by_record_start(self) -> Self {
        self.grouped(LineRecords::ByStart)
    }

    fn grouped(mut self, format: LineRecords) -> Self {
        if std::mem::replace(&mut self.format, format) != LineRecords::OneLine {
            self.request
                .refuse("give only one `.lines_per_record(..)` or `.record_start(..)`".into());
        } else if format == LineRecords::Count(0) {
            self.request.refuse("`.lines_per_record(..)` must be at least 1".into());
        }
        self
    }

    /// Finds the files.
    pub fn open(self, run: &Run, operator: u32) -> Result<LinesSource, Failure> {
        let Self { request, format } = self;
        let mut text = TextFiles::open(request, &format, None, run, operator)?;
        text.has_long_records = format != LineRecords::OneLine;
        declare_columns(run, &text.files, Format::Lines);
        Ok(LinesSource { text, format })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum LineRecords {
    OneLine,
    Count(usize),
    ByStart,
}

impl TextFormat for LineRecords {}

/// The files of `read_lines`.
#[derive(Serialize, Deserialize)]
pub struct LinesSource {
    text: TextFiles,
    format: LineRecords,
}
text_source!(LinesSource);

impl LinesSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> LinesReader<'_> {
        let grouping = if let LineRecords::Count(count) = self.format {
            Some(Grouping::Count(count))
        } else {
            None
        };
        LinesReader {
            blocks: Blocks::new(&self.text, &self.format, worker),
            grouping,
            last: Cell::new(0),
            next: Cell::new(0),
        }
    }
}

/// Reads lines, or records of several, without their last endings.
pub struct LinesReader<'s> {
    blocks: Blocks<'s>,
    /// `None` if each line is a record.
    grouping: Option<Grouping<'s>>,
    last: Cell<usize>,
    next: Cell<usize>,
}

impl<'s> LinesReader<'s> {
    /// Gives it the test of `.record_start(..)`.
    #[must_use]
    pub fn record_start(self, is_start: impl Fn(&str) -> bool + 's) -> Self {
        Self { grouping: Some(Grouping::Start(Box::new(is_start))), ..self }
    }

    /// The next line. One that is not text fails the job.
    #[inline]
    pub fn next(&mut self, worker: &Worker<'_>) -> Option<&str> {
        self.blocks.or_fail(self.read(worker)?, worker)
    }

    /// The next line, or why it is not text.
    #[inline]
    pub fn next_or_reject(&mut self, worker: &Worker<'_>) -> Option<Result<&str, Reject>> {
        Some(self.read(worker)?.map_err(|reject| *reject))
    }

    #[inline]
    fn read(&self, worker: &Worker<'_>) -> Option<Result<&str, Box<Reject>>> {
        let (block, start) = (&self.blocks.block, self.next.get());
        let rest = block.text().as_bytes().get(start..block.records().end)?;
        self.last.set(start);
        let length = match &self.grouping {
            None => memchr::memchr(block.newline(), rest)?,
            Some(grouping) => match self.several_lines(grouping, worker)? {
                Ok(length) => length,
                Err(reject) => return Some(Err(reject)),
            },
        };
        self.next.set(start + length + 1);
        worker.set_position(self.blocks.position(start));
        let line = start..start + length - usize::from(rest[..length].ends_with(b"\r"));
        if block.is_damaged(line.clone()) {
            return self.blocks.reject_damaged(line, worker).map(Err);
        }
        Some(Ok(&block.text()[line]))
    }

    /// The length of the next record.
    #[inline(never)]
    fn several_lines(
        &self,
        grouping: &Grouping<'_>,
        worker: &Worker<'_>,
    ) -> Option<Result<usize, Box<Reject>>> {
        let rest = self.next.get()..self.blocks.block.records().end;
        let lines = &self.blocks.block.text()[rest.clone()];
        let found = grouping.first_record(lines);
        self.blocks.check_size(
            &(rest.start..rest.start + found.unwrap_or(lines.len().saturating_sub(1))),
            worker,
        )?;
        match (found, grouping) {
            (Ok(length), _) => Some(Ok(length)),
            (Err(left), Grouping::Count(count)) if !lines.trim().is_empty() => {
                self.next.set(rest.end);
                let reason = format!("the file ends after {left} of this record's {count} lines");
                self.blocks.reject(rest.clone(), rest.start, reason, worker).map(Err)
            }
            (Err(_), _) => None,
        }
    }

    /// The file of the current block.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.blocks.file_name()
    }
}

impl Reader for LinesReader<'_> {
    /// Moves to the next split.
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.blocks.next_task(worker)
    }

    /// Reads the next block of whole lines.
    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let is_filled = match &self.grouping {
            None => self.blocks.fill(worker),
            Some(grouping) => {
                let whole = |lines: &[u8], newline| grouping.whole_records(lines, newline);
                let is_filled = self.blocks.fill_with(worker, Some(&whole));
                self.blocks.block.use_line_feeds();
                is_filled
            }
        };
        self.next.set(self.blocks.block.records().start);
        is_filled
    }

    /// The file and line of the last record.
    fn place(&self) -> Option<String> {
        self.blocks.place(self.last.get())
    }
}
