//! How encoded keys are hashed and compared, without knowing their type.
//!
//! A *plain* key is equal to another exactly when their bytes are, so its bytes are hashed. Any
//! other key has its own idea of equality: its frame starts with the result of its own `Hash`, and
//! two such keys that hash alike but differ in their bytes are decoded and compared.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use flume_core::Result;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Encode, GroupKey};

/// Plain keys up to this size are held in two words.
pub(super) const INLINE: usize = 16;
const HASH_WIDTH: usize = size_of::<u64>();

/// Fixed, so that every process sends a key to the same partition.
const HASHER: FixedState = FixedState::with_seed(0);
/// Odd constants with evenly mixed bits: the fractions of pi, e and the golden ratio.
const MIX: [u64; 3] = [0x243f_6a88_85a3_08d3, 0xb7e1_5162_8aed_2a6b, 0x9e37_79b9_7f4a_7c15];

/// For each length, the bits of two words that a key of that length fills.
static MASKS: [[u64; 2]; INLINE + 1] = {
    let mut masks = [[0; 2]; INLINE + 1];
    let mut length = 1;
    while length <= INLINE {
        let bits = u128::MAX >> (8 * (INLINE - length));
        masks[length] = [bits as u64, (bits >> 64) as u64];
        length += 1;
    }
    masks
};

/// Appends `key`'s frame.
#[inline(always)]
pub(crate) fn put_key<X: Encode<S> + Hash, S>(out: &mut Vec<u8>, key: &X) -> Result<()> {
    if X::PLAIN {
        return key.put_frame(out);
    }
    frame::put_with(out, |out| {
        out.extend_from_slice(&HASHER.hash_one(key).to_le_bytes());
        key.encode(out)
    })
}

/// Reads the contents of a key's frame.
#[inline(always)]
pub(crate) fn decode_key<K: Decode<S>, S>(key: &[u8]) -> Result<K> {
    K::from_bytes(if K::PLAIN { key } else { &key[HASH_WIDTH..] })
}

/// Whether a key that was decoded still hashes as it did when its frame was written.
pub(super) fn hashes_as_written(key: &impl Hash, written: &[u8]) -> bool {
    written.starts_with(&HASHER.hash_one(key).to_le_bytes())
}

#[inline]
pub(crate) fn hash_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = HASHER.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// One of `count` choices, from the high bits. Tables use the low ones.
#[inline(always)]
pub(crate) fn spread(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

/// A new hash for each `round`, for keys whose hashes agreed in the rounds before.
#[inline(always)]
pub(super) fn rehash(hash: u64, round: u64) -> u64 {
    fold(fold(hash ^ MIX[0], MIX[1]).wrapping_add(round), MIX[2])
}

/// Compares two keys that are not plain.
type Equality = fn(&[u8], &[u8]) -> bool;

/// What untyped code must know of a key's type.
#[derive(Clone, Copy)]
pub(crate) struct KeyKind(Option<Equality>);

/// A key's hash, and the whole key too if it is plain and short.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub(super) hash: u64,
    pub(super) words: [u64; 2],
}

impl KeyKind {
    pub(super) const PLAIN: Self = Self(None);

    pub(crate) fn of<K: Decode<S> + GroupKey, S>() -> Self {
        if K::PLAIN {
            return Self::PLAIN;
        }
        // A key that does not decode is reported when its group is read.
        Self(Some(
            |a, b| matches!((decode_key::<K, S>(a), decode_key(b)), (Ok(a), Ok(b)) if K::eq(&a, &b)),
        ))
    }

    #[inline(always)]
    pub(super) fn is_inline(self, length: usize) -> bool {
        length <= INLINE && self.0.is_none()
    }

    /// Digests the key whose frame is at `at`.
    #[inline(always)]
    pub(super) fn digest(self, block: &[u8], at: usize) -> Digest {
        self.digest_quickly(block, at).unwrap_or_else(|| self.digest_any(block, at))
    }

    /// The same, for an inline key that is not near the end of the block.
    #[inline(always)]
    pub(super) fn digest_quickly(self, block: &[u8], at: usize) -> Option<Digest> {
        let [length, padded @ ..] = block.get(at..)?.first_chunk::<{ 1 + INLINE }>()?;
        self.is_inline(usize::from(*length)).then(|| digest_inline(padded, usize::from(*length)))
    }

    #[inline(always)]
    pub(super) fn digest_any(self, block: &[u8], mut at: usize) -> Digest {
        let key = frame::next(block, &mut at);
        let hash = match (self.0, key.first_chunk()) {
            (Some(_), Some(written)) => u64::from_le_bytes(*written),
            _ if self.is_inline(key.len()) => return digest_inline(&pad(key), key.len()),
            _ => hash_ends(key).unwrap_or_else(|| hash_bytes(key)),
        };
        Digest { hash, words: [hash, 0] }
    }

    /// Whether two keys with one hash are equal.
    #[inline(always)]
    pub(super) fn same(self, a: &[u8], b: &[u8]) -> bool {
        frame::same_bytes(a, b) || self.0.is_some_and(|equal| equal(a, b))
    }
}

#[inline(always)]
fn digest_inline(padded: &[u8; INLINE], length: usize) -> Digest {
    let (halves, _) = padded.as_chunks();
    let word = |half: usize| u64::from_le_bytes(halves[half]) & MASKS[length][half];
    let words = [word(0), word(1)];
    Digest { hash: fold(fold(words[0] ^ MIX[0], words[1] ^ MIX[1]), MIX[2]), words }
}

/// The hash of a key that its first and last two words cover.
#[inline(always)]
fn hash_ends(key: &[u8]) -> Option<u64> {
    let fold_words = |words: &[u8; INLINE], seeds: [u64; 2]| {
        let word = |half: usize| u64::from_le_bytes(words.as_chunks().0[half]) ^ seeds[half];
        fold(word(0), word(1))
    };
    let (first, last) = (key.first_chunk()?, key.last_chunk().filter(|_| key.len() <= 2 * INLINE)?);
    let ends = fold_words(first, [MIX[0], MIX[1]]) ^ fold_words(last, [MIX[1], MIX[2]]);
    Some(fold(ends ^ key.len() as u64, MIX[2]))
}

#[cold]
fn pad(key: &[u8]) -> [u8; INLINE] {
    let mut padded = [0; INLINE];
    padded[..key.len()].copy_from_slice(key);
    padded
}
