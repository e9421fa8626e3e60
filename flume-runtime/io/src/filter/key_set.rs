//! The integer keys of one side of a join.

use std::fmt;
use std::ops::RangeInclusive;

use flume_core::storage::{Reservation, Storage};

/// With more bits than this, a look-up waits for memory longer than building a record takes.
const MAX_BITS: u64 = 1 << 27;

/// Keys that lie close enough together for each possible one to have a bit. Of any others, only the
/// least and the greatest are known.
pub struct KeySet {
    pub(super) span: RangeInclusive<i128>,
    /// Empty if the keys lie too far apart, or the budget has no room.
    words: Vec<u64>,
    _charge: Option<Reservation>,
}

impl KeySet {
    /// A set that holds nothing yet, for keys within `span`.
    pub fn new(span: RangeInclusive<i128>, storage: &Storage) -> Self {
        let last = span.end().checked_sub(*span.start()).and_then(|last| u64::try_from(last).ok());
        let count = last.filter(|&last| last < MAX_BITS).map(|last| last as usize / 64 + 1);
        let charge = count.and_then(|count| storage.reserve(count * size_of::<u64>()));
        let words = vec![0; count.filter(|_| charge.is_some()).unwrap_or(0)];
        Self { span, words, _charge: charge }
    }

    pub(super) fn has_bits(&self) -> bool {
        !self.words.is_empty()
    }

    pub(super) fn insert(&mut self, key: i128) {
        let bit = (key - self.span.start()) as usize;
        self.words[bit / 64] |= 1 << (bit % 64);
    }

    /// Only for a set that has bits.
    #[inline(always)]
    pub(super) fn contains(&self, key: i128) -> bool {
        let bit = u64::try_from(key.wrapping_sub(*self.span.start())).unwrap_or(u64::MAX);
        self.words.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    /// Whether a key may lie from `min` to `max`.
    pub(super) fn may_meet(&self, min: i128, max: i128) -> bool {
        let (first, last) = (min.max(*self.span.start()), max.min(*self.span.end()));
        let word = |key: i128| (key - self.span.start()) as usize / 64;
        first <= last && self.words[word(first)..=word(last)].iter().any(|&word| word != 0)
    }
}

impl fmt::Debug for KeySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "keys within {:?}", self.span)
    }
}

impl PartialEq for KeySet {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
