//! Reads a split of a plain file, from any offset and with no help from the task before it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use memchr::memchr_iter;

use super::block::Block;
use super::files::TextFiles;
use super::preamble::{HEAD_SIZE, Preamble, TextFormat};
use super::syntax::{State, Transition};
use flume_core::Result;
use flume_core::lock;
use flume_io::source::tiling::FileRange;
use flume_io::store::access::Handle;

/// Read with a split, in the hope that its last record ends there.
const OVERHANG: u64 = 2 << 10;
const STRETCHES_KEPT: usize = 4096;
const SCAN_SIZE: u64 = 1 << 20;

/// What the tasks of one stage have learnt, by file and offset. None ever waits for another.
#[derive(Default)]
pub(super) struct Landmarks {
    /// By the offset at which each ends.
    stretches: Mutex<BTreeMap<(usize, u64), Stretch>>,
    /// How many lines end before an offset.
    lines: Mutex<BTreeMap<(usize, u64), u64>>,
}

#[derive(Clone, Copy)]
struct Stretch {
    start: u64,
    transition: Transition,
    has_quote: bool,
}

impl Landmarks {
    fn note(&self, file: usize, end: u64, stretch: Stretch) {
        let mut stretches = lock(&self.stretches);
        stretches.insert((file, end), stretch);
        if stretches.len() > STRETCHES_KEPT {
            stretches.pop_first();
        }
    }
}

/// An open file of UTF-8.
pub(super) struct Ranged {
    index: usize,
    len: u64,
    handle: Handle,
    /// The start of the file, which is all of a small one.
    head: Vec<u8>,
    pub(super) preamble: Arc<Preamble>,
}

impl Ranged {
    /// `None` if its encoding or line endings have to be converted, which only a stream does.
    pub(super) fn open(
        source: &TextFiles,
        format: &dyn TextFormat,
        index: usize,
    ) -> Result<Option<Self>> {
        let file = &source.files[index];
        let handle = file.open()?;
        let mut extend = |head: &mut Vec<u8>, size: usize| {
            let known = head.len();
            head.resize(file.len.min(size as u64) as usize, 0);
            handle.read_at(&mut head[known..], known as u64)
        };
        let mut head = Vec::new();
        extend(&mut head, HEAD_SIZE).map_err(|cause| file.unreadable(cause))?;
        if super::transcode::marked_encoding(&head).is_some() {
            return Ok(None);
        }
        let preamble = Preamble::read(file, &source.settings, format, &mut head, &mut extend)?;
        let is_plain = !preamble.has_mixed_endings;
        Ok(is_plain.then(|| Self { index, len: file.len, handle, head, preamble: preamble.into() }))
    }

    /// Reads as much of `buffer` as the file has from `offset`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = (self.len - offset).min(buffer.len() as u64) as usize;
        if offset + count as u64 <= self.head.len() as u64 {
            buffer[..count].copy_from_slice(&self.head[offset as usize..][..count]);
        } else if count > 0 {
            self.handle.read_at(&mut buffer[..count], offset)?;
        }
        Ok(count)
    }

    /// Puts the records of `range` in the empty `block`, and returns the block's offset, which
    /// may have wrapped below zero.
    pub(super) fn read(
        &self,
        range: FileRange,
        block: &mut Block,
        landmarks: &Landmarks,
        limit: usize,
    ) -> io::Result<u64> {
        let (syntax, data_start) = (self.preamble.syntax, self.preamble.data_start as u64);
        let start = range.start.max(data_start);
        if range.end <= start {
            return Ok(start);
        }
        let size = (range.end - start) as usize;
        let mut offset = start;
        let mut read = |buffer: &mut [u8]| {
            self.read_at(buffer, offset).inspect(|&count| offset += count as u64)
        };
        let gap = block.align(size + OVERHANG as usize, start);
        block.append(size + OVERHANG as usize, &mut read)?;
        let split = &block.bytes()[gap..gap + size];

        let (mut state, mut end_state) = (State::RecordStart, State::RecordStart);
        if syntax.may_span_lines() {
            let (transition, has_quote) = syntax.transition(split);
            let stretch = Stretch { start, transition, has_quote };
            landmarks.note(self.index, range.end, stretch);
            state = self.state_at(start, landmarks, limit)?;
            end_state = transition.from(state);
            let settled = Stretch { transition: Transition::to(end_state), ..stretch };
            landmarks.note(self.index, range.end, settled);
        }
        let first =
            if start == data_start { Some(0) } else { syntax.record_end(&mut state, split) };
        if let Some(first) = first {
            let end = block.complete_record(syntax, (gap + size, end_state), limit, &mut read)?;
            block.seal(gap + first..end, syntax.newline);
        }
        Ok(start.wrapping_sub(gap as u64))
    }

    /// Proves the state at `offset` by looking back until what came earlier cannot matter.
    fn state_at(&self, offset: u64, landmarks: &Landmarks, limit: usize) -> io::Result<State> {
        let data_start = self.preamble.data_start as u64;
        let (mut start, mut since, mut unquoted) = (offset, Transition::NONE, 0);
        let mut buffer = Vec::new();
        while start > data_start {
            let known = lock(&landmarks.stretches).get(&(self.index, start)).copied();
            let stretch = match known {
                Some(stretch) => stretch,
                None => {
                    let size = (offset - start).clamp(OVERHANG, SCAN_SIZE).min(start - data_start);
                    // A task that is still reading its split will have noted the one before.
                    let noted = lock(&landmarks.stretches)
                        .range((self.index, start - size)..(self.index, start))
                        .next_back()
                        .map(|(&(_, end), _)| end);
                    let from = noted.unwrap_or(start - size);
                    buffer.resize((start - from) as usize, 0);
                    self.read_at(&mut buffer, from)?;
                    let (transition, has_quote) = self.preamble.syntax.transition(&buffer);
                    Stretch { start: from, transition, has_quote }
                }
            };
            since = stretch.transition.then(since);
            if let Some(state) = since.settled() {
                return Ok(state);
            }
            unquoted = if stretch.has_quote { 0 } else { unquoted + start - stretch.start };
            start = stretch.start;
            // A quote that was open here would be in a record past the limit, which fails the job.
            if unquoted > limit as u64 + 1 {
                break;
            }
        }
        Ok(since.from(State::RecordStart))
    }

    /// How many lines end before `offset`. Each stretch of the file is counted about once.
    pub(super) fn lines_before(&self, offset: u64, landmarks: &Landmarks) -> io::Result<u64> {
        let (mut done, mut lines) = lock(&landmarks.lines)
            .range((self.index, 0)..=(self.index, offset))
            .next_back()
            .map_or((0, 0), |(&(_, done), &lines)| (done, lines));
        let mut buffer = vec![0; (offset - done).min(SCAN_SIZE) as usize];
        while done < offset {
            let part = &mut buffer[..(offset - done).min(SCAN_SIZE) as usize];
            done += self.read_at(part, done)? as u64;
            lines += memchr_iter(self.preamble.syntax.newline, part).count() as u64;
        }
        lock(&landmarks.lines).insert((self.index, offset), lines);
        Ok(lines)
    }
}
