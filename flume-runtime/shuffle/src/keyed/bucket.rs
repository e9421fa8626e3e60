//! One cache line of a key table.

/// The number of a key that the table does not hold.
pub(crate) const ABSENT: u32 = u32::MAX;
/// Marks the number of a key that is not inline. `ABSENT` has it too.
pub(super) const INDIRECT: u32 = 1 << 31;

const WAYS: usize = 3;

/// Entries fill from the front. Each is an inline key, or else a hash and the offset of a frame.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Bucket {
    words: [[u64; 2]; WAYS],
    ids: [u32; WAYS],
    filled: u32,
}

impl Bucket {
    pub(super) const EMPTY: Self = Self { words: [[0; 2]; WAYS], ids: [ABSENT; WAYS], filled: 0 };

    /// The first entry with these words, found without a branch.
    #[inline(always)]
    pub(super) fn glance(&self, words: [u64; 2]) -> u32 {
        (0..WAYS).rev().fold(ABSENT, |later, way| {
            let difference = (self.words[way][0] ^ words[0]) | (self.words[way][1] ^ words[1]);
            std::hint::select_unpredictable(difference == 0, self.ids[way], later)
        })
    }

    /// The offset and number of the first entry with this hash, found without a branch.
    #[inline(always)]
    pub(super) fn glance_at_hash(&self, hash: u64) -> (u64, u32) {
        (0..WAYS).rev().fold((0, ABSENT), |(offset, id), way| {
            let is_alike = self.words[way][0] == hash;
            (
                std::hint::select_unpredictable(is_alike, self.words[way][1], offset),
                std::hint::select_unpredictable(is_alike, self.ids[way], id),
            )
        })
    }

    /// The entries whose first word is `word`, as their second word and their number.
    #[inline(always)]
    pub(super) fn matching(&self, word: u64) -> impl Iterator<Item = (u64, u32)> {
        let mut ways =
            (0..WAYS).fold(0_u32, |ways, way| ways | u32::from(self.words[way][0] == word) << way);
        ways &= (1 << self.filled) - 1;
        std::iter::from_fn(move || {
            let way = ways.trailing_zeros() as usize;
            ways &= ways.wrapping_sub(1);
            Some((self.words.get(way)?[1], self.ids[way]))
        })
    }

    /// If it is not, no key that hashes to it has gone on to the next bucket.
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.filled as usize >= WAYS
    }

    #[inline(always)]
    pub(super) fn push(&mut self, words: [u64; 2], id: u32) {
        self.words[self.filled as usize] = words;
        self.ids[self.filled as usize] = id;
        self.filled += 1;
    }
}
