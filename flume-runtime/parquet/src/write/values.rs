//! A column's values in their plain form, with their dictionary and their statistics.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use flume_core::codec::frame::same_bytes;
use flume_core::out::append_short;
use flume_core::record::LeafType;
use parquet::basic::Type as Physical;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::leaf::Leaf;
use crate::types::{DAY_NANOS, EPOCH_DAY};

/// Readers hold a whole dictionary in memory.
const LARGEST_DICTIONARY: usize = 1 << 20;
/// If nine in ten of this many first values differ, a dictionary is not tried further.
const TRIAL: usize = 4096;
/// Statistics with a longer string are left out, since every footer would hold it.
const LONGEST_LIMIT: usize = 256;

/// Each distinct value once, and each value's place among them.
pub(super) struct Dictionary {
    pub(super) entries: Leaf,
    pub(super) codes: Vec<u32>,
}

/// Bytes that are quick to compare.
#[derive(Clone, Copy, Eq)]
struct Text<'a>(&'a [u8]);

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        same_bytes(self.0, other.0)
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

impl Leaf {
    fn is_bytes(&self) -> bool {
        matches!(self.leaf_type, LeafType::Text | LeafType::Json | LeafType::Binary)
    }

    /// Roughly the size of some values in their plain form.
    #[inline]
    pub(super) fn size_of(&self, values: Range<usize>) -> usize {
        let start =
            |index: usize| index.checked_sub(1).map_or(0, |before| self.words[before] as usize);
        match self.is_bytes() {
            true => start(values.end) - start(values.start) + 4 * values.len(),
            false => values.len() * if self.wide.is_empty() { 8 } else { 16 },
        }
    }

    /// `None` if the values repeat too little for a dictionary to pay.
    pub(super) fn dictionary(&self) -> Option<Dictionary> {
        let mut entries = Self { leaf_type: self.leaf_type, ..Self::default() };
        let codes = match self.leaf_type {
            LeafType::Bool => None,
            _ if self.is_bytes() => {
                number((0..self.len()).map(|index| Text(self.bytes_at(index))), |Text(bytes)| {
                    entries.push_bytes(bytes);
                    4 + bytes.len()
                })
            }
            _ if self.wide.is_empty() => {
                number_close(&self.words, &mut entries.words).or_else(|| {
                    entries.words.clear();
                    repeats_beyond_runs(&self.words).then_some(())?;
                    number(self.words.iter().copied(), |word| {
                        entries.words.push(word);
                        8
                    })
                })
            }
            _ => number(self.wide.iter().copied(), |wide| {
                entries.wide.push(wide);
                16
            }),
        }?;
        (!codes.is_empty() && entries.len() <= codes.len() / 3)
            .then_some(Dictionary { entries, codes })
    }

    pub(super) fn write_plain(&self, values: Range<usize>, physical: Physical, to: &mut Vec<u8>) {
        fn each<T: Copy, const N: usize>(
            values: &[T],
            to: &mut Vec<u8>,
            convert: impl Fn(T) -> [u8; N],
        ) {
            let start = to.len();
            to.resize(start + N * values.len(), 0);
            to[start..]
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(values)
                .for_each(|(to, &value)| *to = convert(value));
        }
        match physical {
            Physical::BOOLEAN => {
                let byte =
                    |bits: &[i64]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8);
                to.extend(self.words[values].chunks(8).map(byte));
            }
            Physical::INT32 => each(&self.words[values], to, |word| (word as i32).to_le_bytes()),
            Physical::INT64 | Physical::DOUBLE => each(&self.words[values], to, i64::to_le_bytes),
            Physical::FLOAT => {
                each(&self.words[values], to, |word| (float(word) as f32).to_le_bytes())
            }
            Physical::INT96 => {
                for nanos in &self.wide[values] {
                    to.extend((nanos.rem_euclid(DAY_NANOS) as i64).to_le_bytes());
                    to.extend(((nanos.div_euclid(DAY_NANOS) + EPOCH_DAY) as i32).to_le_bytes());
                }
            }
            Physical::FIXED_LEN_BYTE_ARRAY if self.leaf_type == LeafType::Interval => {
                self.wide[values].iter().for_each(|wide| to.extend(&wide.to_be_bytes()[4..]));
            }
            Physical::FIXED_LEN_BYTE_ARRAY => each(&self.wide[values], to, i128::to_be_bytes),
            Physical::BYTE_ARRAY => {
                to.reserve(self.size_of(values.clone()));
                for bytes in values.map(|index| self.bytes_at(index)) {
                    to.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
                    append_short(to, bytes);
                }
            }
        }
    }

    /// The least and greatest values, in the order that the format defines for the type.
    pub(super) fn statistics(&self, physical: Physical, nulls: u64) -> Statistics {
        fn limits<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<(T, T)> {
            values
                .map(|value| (value, value))
                .reduce(|(min, max), (value, _)| (min.min(value), max.max(value)))
        }
        fn of<T, U>(
            limits: Option<(T, T)>,
            nulls: u64,
            convert: impl Fn(T) -> U,
        ) -> ValueStatistics<U> {
            let (min, max) = limits.map(|(min, max)| (convert(min), convert(max))).unzip();
            ValueStatistics::new(min, max, None, Some(nulls), false)
        }
        // Flipping the sign bit makes unsigned numbers sort as signed ones do.
        let is_unsigned =
            matches!(self.leaf_type, LeafType::Int { signed: false, .. } | LeafType::Uuid);
        let (flip, wide_flip) = if is_unsigned { (i64::MIN, i128::MIN) } else { (0, 0) };
        let words = || limits(self.words.iter().map(|word| word ^ flip));
        let floats = || {
            // Engines differ on where NaN sorts, and would skip rows by limits that leave it out.
            let has_nan = self.words.iter().any(|&word| float(word).is_nan());
            let (min, max) = limits(self.words.iter().map(|&word| in_total_order(word)))?;
            let [min, max] = [min, max].map(|key| float(in_total_order(key)));
            // The two zeros are equal in this order, so a limit of zero takes in both.
            (!has_nan).then_some((
                if min == 0.0 { -0.0 } else { min },
                if max == 0.0 { 0.0 } else { max },
            ))
        };
        let no_nan = |limits: &Option<_>| limits.is_some().then_some(0);
        match physical {
            Physical::BOOLEAN => of(words(), nulls, |word| word != 0).into(),
            Physical::INT32 => of(words(), nulls, |word| (word ^ flip) as i32)
                .with_backwards_compatible_min_max(!is_unsigned)
                .into(),
            Physical::INT64 => of(words(), nulls, |word| word ^ flip)
                .with_backwards_compatible_min_max(!is_unsigned)
                .into(),
            Physical::FLOAT | Physical::DOUBLE => {
                let limits = floats();
                match physical {
                    Physical::FLOAT => of(limits, nulls, |limit| limit as f32)
                        .with_nan_count(no_nan(&limits))
                        .into(),
                    _ => of(limits, nulls, |limit| limit).with_nan_count(no_nan(&limits)).into(),
                }
            }
            Physical::INT96 => Statistics::int96(None, None, None, Some(nulls), false),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                let limits = limits(self.wide.iter().map(|wide| wide ^ wide_flip))
                    .filter(|_| self.leaf_type != LeafType::Interval);
                Statistics::FixedLenByteArray(of(limits, nulls, |wide| {
                    (wide ^ wide_flip).to_be_bytes().to_vec().into()
                }))
            }
            Physical::BYTE_ARRAY => {
                let limits = self
                    .byte_limits()
                    .filter(|(min, max)| min.len().max(max.len()) <= LONGEST_LIMIT);
                Statistics::ByteArray(of(limits, nulls, |bytes| bytes.to_vec().into()))
            }
        }
    }

    fn byte_limits(&self) -> Option<(&[u8], &[u8])> {
        let mut values = (0..self.len()).map(|index| self.bytes_at(index));
        let (mut min, mut max) = values.next().map(|first| (first, first))?;
        for value in values {
            // The first byte nearly always settles it, with no call to compare the rest.
            if value.first() <= min.first() && value < min {
                min = value;
            } else if value.first() >= max.first() && value > max {
                max = value;
            }
        }
        Some((min, max))
    }
}

fn float(word: i64) -> f64 {
    f64::from_bits(word.cast_unsigned())
}

/// Turns a float's bits into an integer that sorts as it does, and back.
fn in_total_order(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

/// Whether to go on with a dictionary that has `distinct` entries for the first `seen` of `total`.
fn is_promising(distinct: usize, seen: usize, total: usize) -> bool {
    distinct <= total / 3 && !(distinct == TRIAL && seen < TRIAL + TRIAL / 9)
}

/// False if the first numbers repeat only next to each other, as the keys of a join's rows do.
/// Compression serves those as well as a dictionary would.
fn repeats_beyond_runs(words: &[i64]) -> bool {
    let runs: Vec<i64> = words.chunk_by(|a, b| a == b).map(|run| run[0]).take(TRIAL).collect();
    runs.len() < TRIAL || foldhash::HashSet::from_iter(&runs).len() < TRIAL - TRIAL / 10
}

/// Numbers `values` as they first appear. `add` takes each new one and gives its size.
fn number<T: Hash + Eq + Copy>(
    values: impl ExactSizeIterator<Item = T>,
    mut add: impl FnMut(T) -> usize,
) -> Option<Vec<u32>> {
    let (mut known, mut size, total) = (foldhash::HashMap::default(), 0, values.len());
    let mut codes = Vec::with_capacity(total);
    for value in values {
        if let Some(&code) = known.get(&value) {
            codes.push(code);
            continue;
        }
        size += add(value);
        if size > LARGEST_DICTIONARY || !is_promising(known.len() + 1, codes.len(), total) {
            return None;
        }
        codes.push(known.len() as u32);
        known.insert(value, known.len() as u32);
    }
    Some(codes)
}

/// Like [`number`] with no hashing, if the numbers lie close together, as dates and counts do.
fn number_close(words: &[i64], entries: &mut Vec<i64>) -> Option<Vec<u32>> {
    const UNSEEN: u32 = u32::MAX;
    let (least, most) = words
        .iter()
        .fold((i64::MAX, i64::MIN), |(least, most), &word| (least.min(word), most.max(word)));
    let span = usize::try_from(most.checked_sub(least)?)
        .ok()
        .filter(|&span| span <= words.len().min(LARGEST_DICTIONARY / 8))?;
    let mut known = vec![UNSEEN; span + 1];
    let code = |&word: &i64| {
        let code = &mut known[(word - least) as usize];
        if *code == UNSEEN {
            *code = entries.len() as u32;
            entries.push(word);
        }
        *code
    };
    Some(words.iter().map(code).collect())
}
