//! A reused buffer of whole records, checked to be UTF-8.

#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use super::syntax::{State, Syntax};

/// Zeros after the records, so that a parser may load a whole vector at any of their bytes.
const PADDING: usize = 64;
const CACHE_LINE: usize = 64;
const LEAST_READ: usize = 2 << 10;

#[derive(Default)]
pub(crate) struct Block {
    /// It never shrinks, so that it need not be cleared before a read.
    buffer: Vec<u8>,
    filled: usize,
    /// How much of `buffer` is known to be UTF-8. Whatever changes `buffer` resets this.
    text_len: usize,
    records: Range<usize>,
    newline: u8,
    /// Empty, unless the records were not UTF-8: then they are kept here as they were.
    original: Vec<u8>,
}

impl Block {
    pub(super) fn clear(&mut self) {
        (self.filled, self.text_len, self.records) = (0, 0, 0..0);
        self.original.clear();
    }

    /// What has been appended.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    /// Starts an empty block with a gap, whose length it returns, so that the `size` bytes to
    /// come lie in cache lines as they do in their file. The kernel copies several times faster so.
    pub(super) fn align(&mut self, size: usize, file_offset: u64) -> usize {
        let address = self.room(0..size + 2 * CACHE_LINE + PADDING).as_ptr().addr();
        self.filled = (file_offset as usize).wrapping_sub(address) % CACHE_LINE;
        self.filled
    }

    /// Gives `read` room for `most` bytes, and keeps as many as it reports.
    pub(super) fn append(
        &mut self,
        most: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let count = read(self.room(self.filled..self.filled + most))?;
        self.filled += count;
        Ok(count)
    }

    fn room(&mut self, range: Range<usize>) -> &mut [u8] {
        self.text_len = 0;
        if self.buffer.len() < range.end {
            self.buffer.resize(range.end, 0);
        }
        &mut self.buffer[range]
    }

    /// Reads on until the record that is in `state` at `from` ends, and returns that offset. It
    /// gives up at the end of the file, or once the record is certainly longer than `limit`.
    pub(super) fn complete_record(
        &mut self,
        syntax: Syntax,
        (from, mut state): (usize, State),
        limit: usize,
        read: &mut dyn FnMut(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let mut scanned = from;
        loop {
            if let Some(length) = syntax.record_end(&mut state, &self.bytes()[scanned..]) {
                return Ok(scanned + length);
            }
            scanned = self.filled;
            let most = (scanned - from).clamp(LEAST_READ, 4 << 20);
            if scanned - from > limit + 1 || self.append(most, &mut *read)? == 0 {
                return Ok(scanned);
            }
        }
    }

    /// Makes `records` the block's text, with a line ending after the last of them. Bytes that
    /// are not UTF-8 become `?`, and [`Block::is_damaged`] tells which records had any.
    pub(super) fn seal(&mut self, mut records: Range<usize>, newline: u8) {
        self.room(0..records.start).fill(0);
        self.room(records.end..records.end + 1 + PADDING).fill(0);
        if self.buffer[records.clone()].last().is_some_and(|&last| last != newline) {
            self.buffer[records.end] = newline;
            records.end += 1;
        }
        let text = &mut self.buffer[..records.end + PADDING];
        if simdutf8::basic::from_utf8(text).is_err() {
            self.original.clear();
            for chunk in text.utf8_chunks() {
                self.original.extend_from_slice(chunk.valid().as_bytes());
                self.original.extend(chunk.invalid().iter().map(|_| b'?'));
            }
            text.swap_with_slice(&mut self.original);
        }
        (self.text_len, self.records, self.newline) = (text.len(), records, newline);
    }

    /// Puts `text` after the records and their padding, and returns its offset in [`Block::text`].
    pub(crate) fn attach(&mut self, text: &str) -> usize {
        let (start, end) = (self.text_len, self.text_len + text.len());
        let (room, padding) = self.room(start..end + PADDING).split_at_mut(text.len());
        room.copy_from_slice(text.as_bytes());
        padding.fill(0);
        self.text_len = end + PADDING;
        start
    }

    /// Makes every line end in a line feed.
    pub(crate) fn use_line_feeds(&mut self) {
        if self.newline == b'\r' {
            // One ASCII byte for another keeps the text valid.
            let bytes = self.buffer[..self.text_len].iter_mut().chain(&mut self.original);
            bytes.filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            self.newline = b'\n';
        }
    }

    /// The records, with zeros around them.
    #[inline(always)]
    pub(crate) fn text(&self) -> &str {
        // SAFETY: `seal` sets `text_len` to a length of `buffer` that it found or made valid
        // UTF-8, and `attach` adds only a `str` and zeros. `buffer` never shrinks, and `room`
        // resets `text_len` before lending any of it.
        unsafe { std::str::from_utf8_unchecked(self.buffer.get_unchecked(..self.text_len)) }
    }

    /// Where the records are in [`Block::text`].
    #[inline(always)]
    pub(crate) fn records(&self) -> Range<usize> {
        self.records.clone()
    }

    #[inline(always)]
    pub(crate) fn newline(&self) -> u8 {
        self.newline
    }

    #[inline(always)]
    pub(crate) fn has_damage(&self) -> bool {
        !self.original.is_empty()
    }

    /// Whether `range` held bytes that are not UTF-8.
    #[inline(always)]
    pub(crate) fn is_damaged(&self, range: Range<usize>) -> bool {
        self.has_damage() && self.original[range.clone()] != self.buffer[range]
    }

    /// The bytes of `range` as the file had them.
    pub(super) fn original(&self, range: Range<usize>) -> &[u8] {
        if self.has_damage() { &self.original[range] } else { &self.buffer[range] }
    }
}
