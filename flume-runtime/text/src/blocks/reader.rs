//! One thread's walk through its tasks, a block at a time, and the places of their records.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr_iter;

use super::block::Block;
use super::files::TextFiles;
use super::preamble::{NOT_UTF8, Preamble, TextFormat};
use super::ranged::{Landmarks, Ranged};
use super::stream::{Relay, Stream, WholeRecords};
use super::syntax::State;
use flume_core::stage::Worker;
use flume_core::{Error, ErrorKind, Result};
use flume_io::source::selection::open_once;
use flume_io::source::tiling::{FileRange, Task};
use flume_io::source::{Reject, first_position};
use flume_io::store::access::InputFile;

/// A relayed stream is held until its split is decoded, so one block should take all of that.
const RELAYED_BLOCK_SPLITS: usize = 16;
const MAX_RELAYED_BLOCK: usize = 16 << 20;

#[derive(Default)]
struct Shared {
    landmarks: Landmarks,
    relay: Relay,
}

pub(crate) struct Blocks<'s> {
    source: &'s TextFiles,
    format: &'s dyn TextFormat,
    pub(crate) block: Block,
    shared: Arc<Shared>,
    task: Task,
    /// The file of the block, and its handle if it is read by range.
    file: Option<usize>,
    ranged: Option<Ranged>,
    /// The stream that this task has more to read from.
    stream: Option<(Stream, FileRange)>,
    preamble: Option<Arc<Preamble>>,
    /// The offset of the block in its file's text, and that as a position.
    offset: u64,
    position: u64,
    /// An offset in the block and its line, once one is known.
    line: Cell<Option<(usize, u64)>>,
}

impl<'s> Blocks<'s> {
    pub(crate) fn new(
        source: &'s TextFiles,
        format: &'s dyn TextFormat,
        worker: &Worker<'_>,
    ) -> Self {
        Self {
            source,
            format,
            block: Block::default(),
            shared: worker.shared(Shared::default),
            task: Task::default(),
            file: None,
            ranged: None,
            stream: None,
            preamble: None,
            offset: 0,
            position: 0,
            line: Cell::new(None),
        }
    }

    pub(crate) fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.stream = None;
        self.block.clear();
        self.source.tiling.next_task(worker).map(|task| self.task = task).is_some()
    }

    /// Reads the task's next block that has records.
    pub(crate) fn fill(&mut self, worker: &Worker<'_>) -> bool {
        self.fill_with(worker, None)
    }

    /// Like [`Self::fill`], for records that may have several lines.
    pub(crate) fn fill_with(
        &mut self,
        worker: &Worker<'_>,
        whole: Option<WholeRecords<'_>>,
    ) -> bool {
        self.try_fill(worker, whole).unwrap_or_else(|error| {
            self.fail(error, worker);
            false
        })
    }

    fn try_fill(&mut self, worker: &Worker<'_>, whole: Option<WholeRecords<'_>>) -> Result<bool> {
        while !worker.stopped() {
            self.block.clear();
            if let Some((stream, range)) = self.stream.take() {
                self.read_stream(stream, range, worker, whole)?;
            } else if let Some(range) =
                self.source.tiling.next_range(&mut self.task, &self.source.files)
            {
                self.start_range(range, worker)?;
            } else {
                break;
            }
            if !self.block.records().is_empty() {
                let file = self.file.unwrap_or_default() as u64;
                self.position = first_position(file).wrapping_add(self.offset);
                return self.check_sizes().map(|()| true);
            }
        }
        Ok(false)
    }

    fn start_range(&mut self, range: FileRange, worker: &Worker<'_>) -> Result<()> {
        let (source, file) = (self.source, &self.source.files[range.file]);
        if self.file.replace(range.file) != Some(range.file) {
            self.ranged = None;
            if !source.is_stream(file) {
                self.ranged = Ranged::open(source, self.format, range.file)?;
            }
        }
        if let Some(ranged) = &self.ranged {
            let limit = source.settings.max_record_size;
            let offset = ranged.read(range, &mut self.block, &self.shared.landmarks, limit);
            self.offset = offset.map_err(|cause| file.unreadable(cause))?;
            self.preamble = Some(Arc::clone(&ranged.preamble));
            self.line.set(None);
            worker.advance(range.end - range.start);
            return Ok(());
        }
        // Windows may divide a file that turns out to be a stream only once it is opened.
        let is_whole = worker.window().is_none() || source.is_stream(file);
        let is_relayed = file.len > source.relay_above && is_whole;
        let stream = match range.is_first {
            true => {
                let bytes = open_once(file, worker.context())?;
                Some(Stream::open(file, bytes, &source.settings, self.format)?)
            }
            false if is_relayed => self.shared.relay.receive(worker),
            false => None,
        };
        let range = FileRange { is_last: range.is_last || !is_relayed, ..range };
        self.stream = stream.map(|stream| (stream, range));
        Ok(())
    }

    fn read_stream(
        &mut self,
        mut stream: Stream,
        range: FileRange,
        worker: &Worker<'_>,
        whole: Option<WholeRecords<'_>>,
    ) -> Result<()> {
        let split = self.source.tiling.split as usize;
        let (size, until) = match range.is_last {
            true => (split, u64::MAX),
            false => (MAX_RELAYED_BLOCK.min(split * RELAYED_BLOCK_SPLITS), range.end),
        };
        self.offset = stream.offset;
        self.line.set(Some((0, stream.lines + 1)));
        self.preamble = Some(Arc::clone(&stream.preamble));
        let read =
            stream.read(&mut self.block, size, until, self.source.settings.max_record_size, whole);
        read.map_err(|cause| self.input().unreadable(cause))?;
        worker.advance(stream.progress());
        if !self.block.records().is_empty() && stream.consumed() < until {
            self.stream = Some((stream, range));
        } else if !range.is_last {
            self.shared.relay.pass(stream, worker);
        }
        Ok(())
    }

    fn check_sizes(&self) -> Result<()> {
        let (settings, syntax) = (&self.source.settings, self.preamble().syntax);
        let Range { mut start, end } = self.block.records();
        while end - start > settings.max_record_size {
            let rest = &self.block.text().as_bytes()[start..end];
            let mut state = State::RecordStart;
            let length = syntax.record_end(&mut state, rest).unwrap_or(rest.len());
            if length - 1 > settings.max_record_size {
                let what = match state.is_in_quotes() {
                    true => "a quote is left open, or the record",
                    false => "the record",
                };
                return Err(self.error_at(start, &settings.too_large(what)));
            }
            start += length;
        }
        Ok(())
    }

    /// Fails the job if `record`, which has several lines, is past the limit.
    #[inline]
    pub(crate) fn check_size(&self, record: &Range<usize>, worker: &Worker<'_>) -> Option<()> {
        let settings = &self.source.settings;
        if record.len() > settings.max_record_size {
            self.fail(self.error_at(record.start, &settings.too_large("the record")), worker);
            return None;
        }
        Some(())
    }

    /// The preamble of the block's file.
    #[inline(always)]
    pub(crate) fn preamble(&self) -> &Preamble {
        self.preamble.as_ref().expect("a block has been read")
    }

    /// The block's file.
    pub(crate) fn input(&self) -> &'s InputFile {
        &self.source.files[self.file.unwrap_or_default()]
    }

    pub(crate) fn file_name(&self) -> Arc<str> {
        self.input().name()
    }

    /// The position of the record at `offset` in the block.
    #[inline(always)]
    pub(crate) fn position(&self, offset: usize) -> u64 {
        self.position.wrapping_add(offset as u64)
    }

    fn line_at(&self, offset: usize) -> Result<u64> {
        let start = self.block.records().start;
        let (known, line) = match (self.line.get(), &self.ranged) {
            (Some(known), _) => known,
            (None, Some(file)) => {
                let lines = file
                    .lines_before(self.offset.wrapping_add(start as u64), &self.shared.landmarks);
                (start, 1 + lines.map_err(|cause| self.input().unreadable(cause))?)
            }
            (None, None) => (start, 1),
        };
        let between = &self.block.text().as_bytes()[known.min(offset)..known.max(offset)];
        let lines = memchr_iter(self.block.newline(), between).count() as u64;
        let line = if offset < known { line - lines } else { line + lines };
        self.line.set(Some((offset, line)));
        Ok(line)
    }

    /// The file and line of `offset`, if that is in the block.
    pub(crate) fn place(&self, offset: usize) -> Option<String> {
        let line = self.block.records().contains(&offset).then(|| self.line_at(offset))?.ok()?;
        Some(format!("{}:{line}", self.input().shown.display()))
    }

    fn error_at(&self, offset: usize, message: &str) -> Error {
        let place = self.place(offset).unwrap_or_else(|| self.file_name().to_string());
        Error::new(ErrorKind::Data, message).within(place)
    }

    pub(crate) fn error_in_file(&self, message: &str) -> Error {
        Error::new(ErrorKind::Data, message).within(self.file_name())
    }

    pub(crate) fn fail(&self, error: Error, worker: &Worker<'_>) {
        worker.fail(error.blaming(self.source.operator));
    }

    /// Rejects `record`, naming the line of `offset`. `None` if that failed the job.
    #[cold]
    pub(crate) fn reject(
        &self,
        record: Range<usize>,
        offset: usize,
        reason: String,
        worker: &Worker<'_>,
    ) -> Option<Box<Reject>> {
        let line = self.line_at(offset).map_err(|error| self.fail(error, worker)).ok()?;
        let text = String::from_utf8_lossy(self.block.original(record));
        let text = text.trim_end_matches(['\r', '\n']).to_owned();
        Some(Box::new(Reject::new(self.file_name().to_string(), line, text, reason)))
    }

    /// Rejects a record that holds bytes that are not text.
    #[cold]
    pub(crate) fn reject_damaged(
        &self,
        record: Range<usize>,
        worker: &Worker<'_>,
    ) -> Option<Box<Reject>> {
        let reason = match &self.source.settings.encoding {
            Some(name) => format!("the text is not valid {name}; check `.encoding(..)`"),
            None => NOT_UTF8.to_owned(),
        };
        self.reject(record.clone(), record.start, reason, worker)
    }

    /// Fails the job on a reject.
    #[inline(always)]
    pub(crate) fn or_fail<T>(
        &self,
        record: Result<T, Box<Reject>>,
        worker: &Worker<'_>,
    ) -> Option<T> {
        record.map_err(|reject| self.fail(reject.into_error(), worker)).ok()
    }
}
