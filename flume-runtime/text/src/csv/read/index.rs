//! Finds the separators of a batch of rows, 64 bytes at a time.
//!
//! Each chunk becomes bitmasks. A running parity of the quotes marks what is inside them, once
//! any quote that opens in mid-field, as in `5" nail`, has been taken out of the mask.
//! Parity cannot follow escapes or comments, so a batch that has one is read a byte at a time.

#![allow(unsafe_code)]

use memchr::memchr2;

use crate::blocks::{State, Syntax};

/// A batch and its index stay in the first-level cache.
const BATCH_SIZE: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) enum Instructions {
    Portable,
    /// Made only by [`Instructions::best`], as proof that the processor has them.
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Detected),
}

impl Instructions {
    pub(super) fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(detected) = avx2::Detected::new() {
            return Self::Avx2(detected);
        }
        Self::Portable
    }
}

#[derive(Default)]
pub(super) struct Index {
    /// The offset of each cell, and then of whatever follows the last. Only `cells + 1` count.
    pub(super) starts: Vec<u32>,
    pub(super) cells: usize,
    pub(super) rows: usize,
    /// Whether some cell may have text after its closing quote.
    pub(super) has_trailing_text: bool,
    pub(super) has_quoted_newline: bool,
    /// Each comment is a row of one cell.
    pub(super) has_comments: bool,
    pub(super) has_escapes: bool,
}

impl Index {
    /// Indexes some whole rows from the start of `text[range]`, which has 64 zeros after it.
    /// It finds none only if a quote is never closed.
    pub(super) fn build(
        &mut self,
        instructions: Instructions,
        text: &[u8],
        range: std::ops::Range<usize>,
        syntax: Syntax,
    ) {
        match instructions {
            Instructions::Portable => {
                self.scan(text, range.clone(), syntax, matches, prefix_parity)
            }
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(detected) => detected.scan(self, text, range.clone(), syntax),
        }
        self.drop_unfinished_row(text);
        if let Some(special) = syntax.escape.or(syntax.comment) {
            let indexed = &text[range.start..self.starts[self.cells] as usize];
            let found = memchr2(special, syntax.comment.unwrap_or(special), indexed);
            if self.rows == 0 || found.is_some() {
                self.scan_bytes(text, range, syntax);
                self.drop_unfinished_row(text);
            }
        }
    }

    /// Spark writes `a\,b` for two cells, and MySQL for one. A row that has a cell too many for each
    /// escaped separator is MySQL's.
    pub(super) fn join_escaped_cells(&mut self, text: &[u8], escape: u8, width: usize) {
        let ends_row = |&next: &u32| text[next as usize - 1] == b'\n';
        let is_escaped = |next: &u32| {
            let before = text[..*next as usize - 1].iter().rev();
            !ends_row(next) && before.take_while(|&&byte| byte == escape).count() % 2 == 1
        };
        let mut kept = Vec::with_capacity(self.cells);
        for row in self.starts[1..=self.cells].split_inclusive(ends_row) {
            let joins =
                row.len() > width && row.iter().filter(|it| !is_escaped(it)).count() == width;
            kept.extend(row.iter().filter(|next| !joins || !is_escaped(next)));
        }
        self.cells = kept.len();
        self.starts[1..=kept.len()].copy_from_slice(&kept);
    }

    fn drop_unfinished_row(&mut self, text: &[u8]) {
        while self.cells > 0 && text[self.starts[self.cells] as usize - 1] != b'\n' {
            self.cells -= 1;
        }
    }

    fn scan_bytes(&mut self, text: &[u8], range: std::ops::Range<usize>, syntax: Syntax) {
        *self = Self { starts: std::mem::take(&mut self.starts), ..Self::default() };
        let (mut state, mut was_closed) = (State::RecordStart, false);
        for (offset, &byte) in range.clone().zip(&text[range.clone()]) {
            state = syntax.step(state, byte);
            self.has_trailing_text |= was_closed && state == State::Unquoted && byte != b'\r';
            self.has_quoted_newline |= byte == b'\n' && state.is_in_quotes();
            self.has_escapes |= Some(byte) == syntax.escape;
            self.has_comments |= state == State::Comment;
            was_closed = state == State::MayOpen && byte == b'"';
            if matches!(state, State::RecordStart | State::MayOpen) && !was_closed {
                self.cells += 1;
                if self.cells == self.starts.len() {
                    self.starts.resize(self.cells * 2, 0);
                }
                self.starts[self.cells] = offset as u32 + 1;
                self.rows += usize::from(byte == b'\n');
                if byte == b'\n' && offset >= range.start + BATCH_SIZE {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn scan(
        &mut self,
        text: &[u8],
        range: std::ops::Range<usize>,
        syntax: Syntax,
        matches: impl Fn(&[u8; 64], u8) -> u64,
        prefix_parity: impl Fn(u64) -> u64,
    ) {
        self.starts.resize(self.starts.len().max(BATCH_SIZE), 0);
        self.starts[0] = range.start as u32;
        let delimiter = syntax.delimiter.unwrap_or(b',');
        let quote_mask = if syntax.has_quotes { u64::MAX } else { 0 };
        let (mut count, mut rows, mut trailing_text, mut quoted_newlines) = (1, 0, 0, 0);
        // What the last byte of the chunk before leaves behind.
        let (mut was_inside, mut may_open, mut was_closed) = (0_u64, 1_u64, 0_u64);
        let mut offset = range.start;
        while offset < range.end && (rows == 0 || offset < range.start + BATCH_SIZE) {
            let chunk = text[offset..].first_chunk().expect("a block is padded");
            let mut newlines = matches(chunk, b'\n');
            let mut separators = matches(chunk, delimiter) | newlines;
            let mut quotes = matches(chunk, b'"') & quote_mask;
            if quotes | was_inside | was_closed != 0 {
                let inside = loop {
                    let inside = prefix_parity(quotes) ^ was_inside;
                    let stray = quotes & inside & !((separators | quotes) << 1 | may_open);
                    if stray == 0 {
                        break inside;
                    }
                    quotes ^= stray & stray.wrapping_neg();
                };
                let closing = quotes & !inside;
                let expected = separators | quotes | matches(chunk, b'\r');
                trailing_text |= (closing << 1 | was_closed) & !expected;
                (was_inside, was_closed) = (((inside as i64) >> 63) as u64, closing >> 63);
                separators &= !inside;
                quoted_newlines |= newlines & inside;
                newlines &= !inside;
            }
            may_open = (separators | quotes) >> 63;
            rows += newlines.count_ones() as usize;
            if self.starts.len() < count + 64 {
                self.starts.resize(count * 2, 0);
            }
            let room = self.starts[count..].first_chunk_mut().expect("there is room");
            count += write_offsets(separators, offset as u32 + 1, room);
            offset += 64;
        }
        (self.cells, self.rows, self.has_trailing_text) = (count - 1, rows, trailing_text != 0);
        (self.has_quoted_newline, self.has_comments) = (quoted_newlines != 0, false);
        self.has_escapes = false;
    }

    /// Whether every row has `width` cells.
    pub(super) fn is_rectangle(&self, text: &[u8], width: usize) -> bool {
        let ends_row = |row: &[u32]| text[row[width - 1] as usize - 1] == b'\n';
        self.cells == self.rows * width
            && self.starts[1..=self.cells].chunks_exact(width).all(ends_row)
    }
}

/// Writes more offsets than there are bits, since a branch for each would be mispredicted.
#[inline(always)]
fn write_offsets(mut bits: u64, base: u32, room: &mut [u32; 64]) -> usize {
    let count = bits.count_ones() as usize;
    let mut write = |slots: &mut [u32]| {
        for slot in slots {
            *slot = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
    };
    let (usual, rest) = room.split_at_mut(12);
    write(usual);
    if count > 12 {
        rest.as_chunks_mut::<4>().0[..(count - 9) / 4].iter_mut().for_each(|slots| write(slots));
    }
    count
}

/// A bit for each byte of `chunk` that is `byte`.
#[inline(always)]
fn matches(chunk: &[u8; 64], byte: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    chunk.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (index, word)| {
        let word = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
        let zeros = !(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS);
        mask | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (index * 8)
    })
}

/// Each bit becomes the parity of itself and those below it.
#[inline(always)]
fn prefix_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ (bits << shift))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::ops::Range;

    use super::{Index, Syntax};

    #[derive(Clone, Copy)]
    pub(crate) struct Detected(());

    impl Detected {
        pub(super) fn new() -> Option<Self> {
            let has_all = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq");
            has_all.then_some(Self(()))
        }

        pub(super) fn scan(
            self,
            index: &mut Index,
            text: &[u8],
            range: Range<usize>,
            syntax: Syntax,
        ) {
            // SAFETY: `self` exists only if the processor has every feature that `scan` enables.
            unsafe { scan(index, text, range, syntax) }
        }
    }

    #[target_feature(enable = "avx2,bmi1,popcnt,pclmulqdq")]
    fn scan(index: &mut Index, text: &[u8], range: Range<usize>, syntax: Syntax) {
        let matches = |chunk: &[u8; 64], byte: u8| {
            // SAFETY: both types are 64 bytes, and any bits are a valid vector.
            let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*chunk) };
            let byte = _mm256_set1_epi8(byte as i8);
            let mask = |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, byte)) as u32);
            mask(low) | mask(high) << 32
        };
        let prefix_parity = |bits: u64| {
            let bits = _mm_cvtsi64_si128(bits as i64);
            _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(bits, _mm_set1_epi8(-1))) as u64
        };
        index.scan(text, range, syntax, matches, prefix_parity);
    }
}
