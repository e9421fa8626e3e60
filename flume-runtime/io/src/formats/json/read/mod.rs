//! `read_jsonl`.

mod parser;
mod string;
#[cfg(test)]
mod tests;
mod value;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use crate::source::Reject;
use crate::source::fault::Fault;
use crate::source::paths::Paths;
use crate::source::settings::{Request, options};
use crate::source::text::{Blocks, Format, MAX_RECORD_SIZE, TextFiles, text_source};
use flume_core::stage::{Failure, Run, Worker};
use parser::{KeyLengths, Parser};

const MAX_DEPTH: usize = 128;
/// A worker's stack has room for this many levels, even in a debug build.
const HIGHEST_MAX_DEPTH: usize = 2048;

/// The builder of `read_jsonl`.
pub struct Jsonl {
    request: Request,
    max_depth: usize,
}

impl Jsonl {
    /// Reads a JSON value from each line of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE), max_depth: MAX_DEPTH }
    }

    options!(text);

    /// Sets how deeply arrays and objects may nest.
    #[must_use]
    pub fn max_depth(mut self, levels: usize) -> Self {
        if levels > HIGHEST_MAX_DEPTH {
            let problem = format!("`.max_depth({levels})` must be at most {HIGHEST_MAX_DEPTH}");
            self.request.refuse(problem);
        }
        self.max_depth = levels;
        self
    }

    /// Finds the files.
    pub fn open<'de, T: Deserialize<'de>>(
        self,
        run: &Run,
        operator: u32,
        _record: flume_core::types::Witness<T>,
    ) -> Result<JsonlSource, Failure> {
        let format = Format::Jsonl { max_depth: self.max_depth };
        TextFiles::open(self.request, format, run, operator).map(JsonlSource)
    }
}

/// The files of `read_jsonl`.
#[derive(Serialize, Deserialize)]
pub struct JsonlSource(TextFiles);
text_source!(JsonlSource);

impl JsonlSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> JsonlReader<'_> {
        let Format::Jsonl { max_depth } = self.0.format else { unreachable!("opened as JSON") };
        JsonlReader {
            blocks: Blocks::new(&self.0, worker),
            max_depth,
            last: Cell::new(0),
            next: Cell::new(0),
            decoded: Bump::new(),
            key_lengths: [const { Cell::new(0) }; _],
        }
    }
}

/// Reads a value from each line that is not blank.
pub struct JsonlReader<'s> {
    blocks: Blocks<'s>,
    max_depth: usize,
    /// The offsets of the last line and of the next.
    last: Cell<usize>,
    next: Cell<usize>,
    /// The strings of this block that have escapes.
    decoded: Bump,
    key_lengths: KeyLengths,
}

impl JsonlReader<'_> {
    /// Moves to the next split.
    pub fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.blocks.next_task(worker)
    }

    /// Reads the next block of whole lines.
    pub fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let is_filled = self.blocks.fill(worker);
        self.blocks.block.use_line_feeds();
        self.next.set(self.blocks.block.records().start);
        self.decoded.reset();
        is_filled
    }

    /// The next record. A line that is not one fails the job.
    #[inline(always)]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, worker: &Worker<'_>) -> Option<T> {
        self.blocks.or_fail(self.read(worker)?, worker)
    }

    /// The next record, or why its line is not one.
    #[inline(always)]
    pub fn next_or_reject<'r, T: Deserialize<'r>>(
        &'r mut self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Reject>> {
        Some(self.read(worker)?.map_err(|reject| *reject))
    }

    #[inline(always)]
    fn read<'r, T: Deserialize<'r>>(
        &'r self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Box<Reject>>> {
        let block = &self.blocks.block;
        while self.next.get() < block.records().end {
            self.last.set(self.next.get());
            if block.has_damage() && block.is_damaged(self.skip_line()) {
                return self.blocks.reject_damaged(self.skip_line(), worker).map(Err);
            }
            let mut parser = Parser::new(self);
            if parser.peek() == b'\n' {
                self.next.set(parser.offset + 1);
                continue;
            }
            worker.set_position(self.blocks.position(self.last.get()));
            let fault = match T::deserialize(&mut parser) {
                Ok(record) if parser.peek() == b'\n' => {
                    self.next.set(parser.offset + 1);
                    return Some(Ok(record));
                }
                Ok(_) => parser.expected("the end of the line"),
                Err(fault) => fault,
            };
            return self.refuse(fault, parser.offset, worker).map(Err);
        }
        None
    }

    /// Moves past the last line, and returns where it is.
    fn skip_line(&self) -> Range<usize> {
        let rest = &self.blocks.block.text().as_bytes()[self.last.get()..];
        self.next.set(self.last.get() + memchr::memchr(b'\n', rest).map_or(rest.len(), |n| n + 1));
        self.last.get()..self.next.get()
    }

    #[cold]
    fn refuse(&self, fault: Fault, offset: usize, worker: &Worker<'_>) -> Option<Box<Reject>> {
        let (line, text) = (self.skip_line(), self.blocks.block.text());
        let column = 1 + text.get(line.start..offset).map_or(0, |before| before.chars().count());
        let path: Vec<_> = fault.0.path.iter().rev().take(8).map(String::as_str).collect();
        let field =
            if path.is_empty() { String::new() } else { format!(", in `{}`", path.join(".")) };
        let is_document =
            matches!(text[line.clone()].trim().as_bytes(), [b'{' | b'['] | [b'[', b'{', ..]);
        let advice =
            if is_document { "; JSON Lines has one whole record on each line" } else { "" };
        let reason = format!("column {column}{field}: {fault}{advice}");
        self.blocks.reject(line.clone(), line.start, reason, worker)
    }

    /// The file of the current block.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.blocks.file_name()
    }

    /// The file and line of the last record.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        self.blocks.place(self.last.get())
    }
}
