//! Numbers keys that lie close together as integers, such as row or node ids, by subtraction.
//!
//! A large table costs two cache misses for each row, one for the bucket and one for the
//! accumulator. A key in a dense range costs only the second.

use flume_core::codec::frame;

const MAX_WIDTH: usize = size_of::<u64>();
const SAMPLED_KEYS: usize = 1024;
/// One sampled key in this many, at each end, may be an outlier such as a sentinel.
const OUTLIERS: usize = 64;
/// The range is this much of its length longer at each end, for the keys that the sample missed.
const MARGIN: u64 = 16;

/// The keys of one encoded width whose bytes, as a little-endian number, are in a range.
#[derive(Default)]
pub(super) struct DenseRange {
    width: usize,
    first: u64,
    len: usize,
    /// A bit for each key that has appeared.
    seen: Vec<u64>,
}

/// The rows of a batch that are outside the range.
#[derive(Default)]
pub(super) struct OutOfRange {
    pub(super) rows: Vec<usize>,
    pub(super) keys: Vec<u8>,
}

impl DenseRange {
    /// A range of at most `max_len` that covers nearly all of `count` key frames, if there is one.
    pub(super) fn covering(keys: &[u8], count: usize, max_len: usize) -> Option<Self> {
        let width = usize::from(*keys.first()?);
        if !(1..=MAX_WIDTH).contains(&width) || keys.len() != count * (1 + width) {
            return None;
        }
        let sampled = (0..count).step_by(count.div_ceil(SAMPLED_KEYS));
        let mut sample: Vec<u64> =
            sampled.map(|row| ordinal(&keys[row * (1 + width) + 1..], width)).collect();
        sample.sort_unstable();
        let skipped = sample.len() / OUTLIERS;
        let (low, high) = (sample[skipped], sample[sample.len() - 1 - skipped]);
        let margin = (high - low) / MARGIN;
        let first = low.saturating_sub(margin);
        let len = usize::try_from(high.saturating_add(margin) - first).ok()?.checked_add(1)?;
        (len <= max_len).then(|| Self { width, first, len, seen: vec![0; len.div_ceil(64)] })
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Appends each key's place in the range to `ids`, or a placeholder if it is a stray.
    pub(super) fn number(
        &mut self,
        keys: &[u8],
        ids: &mut Vec<u32>,
        out_of_range: &mut OutOfRange,
    ) {
        let (width, first, len, seen) = (self.width, self.first, self.len, &mut self.seen[..]);
        let mut at = 0;
        while at < keys.len() {
            let place = ordinal(&keys[at + 1..], width).wrapping_sub(first);
            if usize::from(keys[at]) == width && place < len as u64 {
                seen[place as usize / 64] |= 1 << (place % 64);
                ids.push(place as u32);
                at += 1 + width;
            } else {
                let end = frame::bounds(keys, at).1;
                out_of_range.keys.extend_from_slice(&keys[at..end]);
                out_of_range.rows.push(ids.len());
                ids.push(0);
                at = end;
            }
        }
    }

    /// Appends the frame of the key at `place`, if that key has appeared.
    #[inline]
    pub(super) fn put_if_seen(&self, place: usize, out: &mut Vec<u8>) -> bool {
        let seen = self.seen[place / 64] >> (place % 64) & 1 != 0;
        if seen {
            out.push(self.width as u8);
            out.extend_from_slice(&(self.first + place as u64).to_le_bytes());
            out.truncate(out.len() - (MAX_WIDTH - self.width));
        }
        seen
    }
}

/// The number in the first `width` bytes, or in as many as there are.
#[inline(always)]
fn ordinal(bytes: &[u8], width: usize) -> u64 {
    let word = match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    word & u64::MAX >> (8 * (MAX_WIDTH - width))
}
