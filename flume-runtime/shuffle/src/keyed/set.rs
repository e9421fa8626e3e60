//! The shuffles' table of keys, for those who encode keys themselves.

use flume_core::codec::frame;
use flume_core::hints::Prefetcher;

use super::bucket::ABSENT;
use super::key::{KeyKind, hash_bytes, spread};
use super::table::KeyTable;

/// Up to 2^31 keys that are equal if their bytes are, and of which none is the start of another.
/// It takes runs of records, each a key's frame and then a value's.
pub struct KeySet(KeyTable);

impl Default for KeySet {
    fn default() -> Self {
        Self(KeyTable::new(KeyKind::PLAIN))
    }
}

impl KeySet {
    /// Which of `count` sets should hold a key.
    #[inline]
    pub fn place_of(key: &[u8], count: usize) -> usize {
        spread(hash_bytes(key), count)
    }

    /// Adds the keys of `records`, and gives the first that it had already.
    pub fn insert<'r>(&mut self, records: &'r [u8]) -> Option<&'r [u8]> {
        let (mut ids, first) = (Vec::new(), self.0.len() as u32);
        self.0.insert_records(records, &mut ids, Prefetcher::of(records));
        let repeated = ids.into_iter().zip(first..).position(|(id, new)| id != new)?;
        Self::pairs(records).nth(repeated).map(|(key, _)| key)
    }

    /// The values of those `records` whose keys it has.
    pub fn matches<'r>(&self, records: &'r [u8]) -> impl Iterator<Item = &'r [u8]> + use<'r> {
        let mut ids = Vec::new();
        self.0.find_records(records, &mut ids, Prefetcher::of(records));
        Self::pairs(records).zip(ids).filter(|&(_, id)| id != ABSENT).map(|((_, value), _)| value)
    }

    /// The key and the value of each record.
    pub fn pairs(mut records: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
        std::iter::from_fn(move || frame::take(&mut records).zip(frame::take(&mut records)))
    }
}
