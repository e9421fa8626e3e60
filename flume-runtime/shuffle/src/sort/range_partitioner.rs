//! Finds the place of each keyed record among sorted splitters.

use std::ops::Range;

use flume_core::Result;
use flume_core::codec::frame;

use super::in_memory::{common_start, leading, row_at};
use super::key::is_decisive;
use super::order::{RowOrder, SortRequest};

/// Rows that must be compared in full wait until there are this many bytes of them, since each
/// batch decodes the splitters again.
const TIED_BYTES: usize = 256 << 10;

/// A place is numbered as in [`SortRequest::Place`].
pub(super) struct RangePartitioner<'a> {
    order: &'a RowOrder<'a>,
    keys: Vec<&'a [u8]>,
    rows: Vec<&'a [u8]>,
    /// What every splitter's key starts with, and for each the eight bytes after that.
    shared: &'a [u8],
    words: Vec<u64>,
    /// Records whose keys leave them tied with some splitters, and which those are.
    tied: Vec<u8>,
    tied_with: Vec<Range<usize>>,
    tied_limit: usize,
}

/// Takes a place, and bytes that start with a record of the given length.
pub(super) trait PutRecord: FnMut(usize, &[u8], usize) -> Result<()> {}

impl<F: FnMut(usize, &[u8], usize) -> Result<()>> PutRecord for F {}

impl<'a> RangePartitioner<'a> {
    /// `splitters` are keyed records, in order.
    pub(super) fn new(splitters: &'a [u8], order: &'a RowOrder<'a>, memory: usize) -> Self {
        let (mut keys, mut rows, mut at) = (Vec::new(), Vec::new(), 0);
        while at < splitters.len() {
            keys.push(frame::next(splitters, &mut at));
            rows.push(frame::next(splitters, &mut at));
        }
        let shared = keys.iter().copied().reduce(common_start).unwrap_or_default();
        let word = |key: &&[u8]| word(&key[shared.len()..], key.len() - shared.len());
        let words = keys.iter().map(word).collect();
        let (tied, tied_with, tied_limit) = (Vec::new(), Vec::new(), TIED_BYTES.min(memory));
        Self { order, keys, rows, shared, words, tied, tied_with, tied_limit }
    }

    pub(super) fn places(&self) -> usize {
        2 * self.keys.len() + 1
    }

    /// Partitions `records`, some perhaps only at a later call.
    #[inline]
    pub(super) fn partition(&mut self, records: &[u8], put: &mut impl PutRecord) -> Result<()> {
        let mut at = 0;
        while at < records.len() {
            let (start, end) = frame::bounds(records, at);
            let next = frame::bounds(records, end).1;
            let equal = self.equal_keys(&records[start..], end - start);
            if equal.is_empty() || is_decisive(&records[start..end]) {
                put(2 * equal.start + usize::from(!equal.is_empty()), &records[at..], next - at)?;
            } else {
                self.tied.extend_from_slice(&records[at..next]);
                self.tied_with.push(equal);
            }
            at = next;
        }
        if self.tied.len() >= self.tied_limit { self.flush(put) } else { Ok(()) }
    }

    /// Partitions the records that are still waiting.
    pub(super) fn flush(&mut self, put: &mut impl PutRecord) -> Result<()> {
        let (mut rows, mut places, mut at) = (Vec::new(), Vec::new(), 0);
        for equal in self.tied_with.drain(..) {
            rows.push((row_at(&self.tied, at), equal));
            at = frame::after_pair(&self.tied, at);
        }
        (self.order)(SortRequest::Place {
            splitters: &self.rows,
            rows: &rows,
            places: &mut places,
        })?;
        at = 0;
        for place in places {
            let next = frame::after_pair(&self.tied, at);
            put(place, &self.tied[at..], next - at)?;
            at = next;
        }
        self.tied.clear();
        Ok(())
    }

    /// The splitters whose key is the first `length` of `bytes`, or else where they would be.
    #[inline(always)]
    fn equal_keys(&self, bytes: &[u8], length: usize) -> Range<usize> {
        let (key, skipped) = (&bytes[..length], self.shared.len());
        if skipped > 0 && !key.starts_with(self.shared) {
            let end = if key < self.shared { 0 } else { self.keys.len() };
            return end..end;
        }
        let word = word(&bytes[skipped..], length - skipped);
        let first = self.words.partition_point(|other| *other < word);
        if self.words.get(first) != Some(&word) {
            return first..first;
        }
        let keys =
            &self.keys[first..][..self.words[first..].partition_point(|other| *other == word)];
        let count = |is_before: fn(&[u8], &[u8]) -> bool| {
            first + keys.partition_point(|other| is_before(other, key))
        };
        count(<[u8]>::lt)..count(<[u8]>::le)
    }
}

#[inline(always)]
fn word(bytes: &[u8], count: usize) -> u64 {
    (leading(bytes, count.min(size_of::<u64>())) >> u64::BITS) as u64
}
