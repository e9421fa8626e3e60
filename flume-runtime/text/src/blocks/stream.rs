//! Reads a file that can only be decoded from its start, and passes it from task to task.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use memchr::memchr_iter;

use super::block::Block;
use super::endings::LineFeeds;
use super::preamble::{Preamble, TextFormat};
use super::syntax::State;
use super::transcode;
use flume_core::Result;
use flume_core::lock;
use flume_core::stage::Worker;
use flume_io::source::settings::Settings;
use flume_io::store::access::InputFile;

const READ_SIZE: usize = 64 << 10;
/// How long a waiting task goes without looking for a failure elsewhere.
const POLL: Duration = Duration::from_millis(20);

/// Takes whole lines and their ending, and says how many bytes of them are sure to be whole records.
pub(crate) type WholeRecords<'a> = &'a dyn Fn(&[u8], u8) -> usize;

pub(super) struct Stream {
    text: Box<dyn Read + Send>,
    /// How much of the file has been decoded, and how much of that has been reported.
    consumed: Arc<AtomicU64>,
    reported: u64,
    /// Text that was decoded but is in no block yet.
    carry: Vec<u8>,
    pub(super) preamble: Arc<Preamble>,
    /// The offset of the next block in the text, and how many lines end before it.
    pub(super) offset: u64,
    pub(super) lines: u64,
}

struct Counted(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

impl Stream {
    pub(super) fn open(
        file: &InputFile,
        bytes: Box<dyn Read + Send>,
        settings: &Settings,
        format: &dyn TextFormat,
    ) -> Result<Self> {
        let consumed = Arc::<AtomicU64>::default();
        let bytes = Counted(bytes, Arc::clone(&consumed));
        let mut text = settings
            .decompress(file, Box::new(bytes))
            .and_then(|bytes| transcode::to_utf8(bytes, settings))
            .map_err(|cause| file.unreadable(cause))?;
        let mut head = Vec::new();
        let preamble = Preamble::read(file, settings, format, &mut head, &mut |head, size| {
            text.by_ref().take((size - head.len()) as u64).read_to_end(head).map(drop)
        })?;
        let (offset, lines) = (preamble.data_start as u64, preamble.lines);
        let mut head = Cursor::new(head);
        head.set_position(offset);
        let text: Box<dyn Read + Send> = match preamble.has_mixed_endings {
            true => Box::new(LineFeeds::new(head.chain(text), preamble.syntax)),
            false => Box::new(head.chain(text)),
        };
        let preamble = Arc::new(preamble);
        Ok(Self { text, consumed, reported: 0, carry: Vec::new(), preamble, offset, lines })
    }

    pub(super) fn consumed(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed)
    }

    /// How much of the file has been decoded since this was last asked.
    pub(super) fn progress(&mut self) -> u64 {
        let consumed = self.consumed();
        consumed - std::mem::replace(&mut self.reported, consumed)
    }

    /// Puts about `size` bytes of records in the empty `block`, or fewer once the file has been
    /// decoded as far as `until`. No records means the end.
    pub(super) fn read(
        &mut self,
        block: &mut Block,
        size: usize,
        until: u64,
        limit: usize,
        whole_records: Option<WholeRecords<'_>>,
    ) -> io::Result<()> {
        let syntax = self.preamble.syntax;
        block.append(self.carry.len(), |room| self.carry.as_slice().read(room))?;
        while block.bytes().len() < size && self.consumed() < until {
            let most = READ_SIZE.min(size - block.bytes().len());
            if block.append(most, |room| self.text.read(room))? == 0 {
                break;
            }
        }
        let size = size.min(block.bytes().len());
        let state = syntax.transition(&block.bytes()[..size]).0.from(State::RecordStart);
        let read = &mut |room: &mut [u8]| self.text.read(room);
        let mut end = block.complete_record(syntax, (size, state), limit, read)?;
        // What is left at the end of the file, or is too long for one record, is the reader's to judge.
        while let Some(whole_records) = whole_records.filter(|_| end > 0) {
            if block.bytes().len() == end && block.append(READ_SIZE, &mut *read)? == 0 {
                break;
            }
            match whole_records(&block.bytes()[..end], syntax.newline) {
                0 if end > limit + 2 => {
                    // A later task would start in the middle of it.
                    (self.text, end) = (Box::new(io::empty()), block.bytes().len());
                    break;
                }
                0 => {
                    while block.bytes().len() < 2 * end && block.append(READ_SIZE, &mut *read)? > 0
                    {
                    }
                    let from = block.bytes().len().min(2 * end);
                    end = block.complete_record(syntax, (from, State::RecordStart), limit, read)?;
                }
                whole => {
                    end = whole;
                    break;
                }
            }
        }
        let (records, rest) = block.bytes().split_at(end);
        rest.clone_into(&mut self.carry);
        self.offset += end as u64;
        self.lines += memchr_iter(syntax.newline, records).count() as u64;
        block.seal(0..end, syntax.newline);
        Ok(())
    }
}

/// Streams on their way to the next task, by that task's number.
#[derive(Default)]
pub(super) struct Relay {
    waiting: Mutex<HashMap<u64, Stream>>,
    passed: Condvar,
}

impl Relay {
    pub(super) fn pass(&self, stream: Stream, worker: &Worker<'_>) {
        let mut waiting = lock(&self.waiting);
        waiting.insert(worker.task() + 1, stream);
        self.passed.notify_all();
    }

    /// Waits for the task before this one, unless nothing needs the rest of the input.
    pub(super) fn receive(&self, worker: &Worker<'_>) -> Option<Stream> {
        let mut waiting = lock(&self.waiting);
        loop {
            let stream = waiting.remove(&worker.task());
            if stream.is_some() || worker.stopped() || worker.input_has_ended() {
                return stream;
            }
            let woken = self.passed.wait_timeout(waiting, POLL);
            waiting = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
