//! `read_lines`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::blocks::{Blocks, MAX_RECORD_SIZE, TextFiles, TextFormat, text_source};
use crate::stored::{Format, declare_columns};
use flume_core::stage::{Failure, Reader, Run, Worker};
use flume_io::source::Reject;
use flume_io::source::paths::Paths;
use flume_io::source::settings::Request;

/// The builder of `read_lines`.
pub struct Lines {
    request: Request,
}

impl Lines {
    /// Reads the lines of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE) }
    }

    flume_io::source_options!(text);

    /// Finds the files.
    pub fn open(self, run: &Run, operator: u32) -> Result<LinesSource, Failure> {
        let text = TextFiles::open(self.request, &EachLine, None, run, operator)?;
        declare_columns(run, &text.files, Format::Lines);
        Ok(LinesSource { text, format: EachLine })
    }
}

#[derive(Serialize, Deserialize)]
struct EachLine;

impl TextFormat for EachLine {}

/// The files of `read_lines`.
#[derive(Serialize, Deserialize)]
pub struct LinesSource {
    text: TextFiles,
    format: EachLine,
}
text_source!(LinesSource);

impl LinesSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> LinesReader<'_> {
        LinesReader { blocks: Blocks::new(&self.text, &self.format, worker), last: 0, next: 0 }
    }
}

/// Reads lines, without their endings.
pub struct LinesReader<'s> {
    blocks: Blocks<'s>,
    last: usize,
    next: usize,
}

impl LinesReader<'_> {
    /// The next line. One that is not text fails the job.
    #[inline]
    pub fn next(&mut self, worker: &Worker<'_>) -> Option<&str> {
        let line = self.advance(worker)?;
        self.blocks.or_fail(self.checked(line, worker)?, worker)
    }

    /// The next line, or why it is not text.
    #[inline]
    pub fn next_or_reject(&mut self, worker: &Worker<'_>) -> Option<Result<&str, Reject>> {
        let line = self.advance(worker)?;
        Some(self.checked(line, worker)?.map_err(|reject| *reject))
    }

    #[inline]
    fn advance(&mut self, worker: &Worker<'_>) -> Option<std::ops::Range<usize>> {
        let block = &self.blocks.block;
        let rest = block.text().as_bytes().get(self.next..block.records().end)?;
        let length = memchr::memchr(block.newline(), rest)?;
        self.last = self.next;
        self.next += length + 1;
        worker.set_position(self.blocks.position(self.last));
        Some(self.last..self.last + length - usize::from(rest[..length].ends_with(b"\r")))
    }

    #[inline]
    fn checked(
        &self,
        line: std::ops::Range<usize>,
        worker: &Worker<'_>,
    ) -> Option<Result<&str, Box<Reject>>> {
        if self.blocks.block.is_damaged(line.clone()) {
            return self.blocks.reject_damaged(line, worker).map(Err);
        }
        Some(Ok(&self.blocks.block.text()[line]))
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
        let is_filled = self.blocks.fill(worker);
        self.next = self.blocks.block.records().start;
        is_filled
    }

    /// The file and line of the last record.
    fn place(&self) -> Option<String> {
        self.blocks.place(self.last)
    }
}
