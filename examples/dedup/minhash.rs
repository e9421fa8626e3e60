//! MinHash signatures of word 5-grams, cut into bands.
//!
//! Two texts that share a fraction `s` of their 5-grams share a band with the chance
//! `1 - (1 - s^8)^14`: 5% at a half, 56% at 0.7 and over 99.9% at 0.9.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const SHINGLE_WORDS: usize = 5;
const BANDS: usize = 14;
const HASHES_PER_BAND: usize = 8;
const HASHES: usize = BANDS * HASHES_PER_BAND;

/// The hash functions, which are the same in every process, and one thread's buffers.
pub struct MinHash {
    multipliers: [u32; HASHES],
    addends: [u32; HASHES],
    word: String,
    words: Vec<u64>,
}

impl MinHash {
    pub fn new() -> Self {
        let random = |seed| std::array::from_fn(|n| xxh3_64_with_seed(&[n as u8], seed) as u32 | 1);
        Self { multipliers: random(1), addends: random(2), word: String::new(), words: Vec::new() }
    }

    /// A hash of each band, with the band's number mixed in.
    pub fn bands(&mut self, text: &str) -> [u64; BANDS] {
        self.hash_words(text);
        let mut least = [u32::MAX; HASHES];
        for shingle in self.words.windows(SHINGLE_WORDS.min(self.words.len()).max(1)) {
            let mix = |hash: u64, word: &u64| {
                (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            };
            let hash = (shingle.iter().fold(0, mix) >> 32) as u32;
            for ((least, multiplier), addend) in
                least.iter_mut().zip(self.multipliers).zip(self.addends)
            {
                *least = (*least).min(hash.wrapping_mul(multiplier).wrapping_add(addend));
            }
        }
        let least = least.map(u32::to_le_bytes);
        let (bands, _) = least.as_chunks::<HASHES_PER_BAND>();
        std::array::from_fn(|band| xxh3_64_with_seed(bands[band].as_flattened(), band as u64))
    }

    /// Case, punctuation and the value of a number make no difference.
    fn hash_words(&mut self, text: &str) {
        self.words.clear();
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            self.word.clear();
            if word.bytes().all(|byte| byte.is_ascii_digit()) {
                self.word.push('0');
            } else if word.is_ascii() {
                self.word.push_str(word);
                self.word.make_ascii_lowercase();
            } else {
                self.word.extend(word.chars().flat_map(char::to_lowercase));
            }
            self.words.push(xxh3_64(self.word.as_bytes()));
        }
    }
}
