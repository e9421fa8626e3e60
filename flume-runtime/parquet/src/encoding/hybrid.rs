//! Small numbers as runs, each repeated or bit-packed. Levels and dictionary codes are stored so.

use bytes::Bytes;
use parquet::errors::Result;

use super::{bits_at, damaged, read_varint, short_page};

/// Values are packed in groups of this many, which fill whole bytes.
const GROUP: usize = 8;
/// Shorter repeats cost a reader more as runs of their own than they save.
const WORTHWHILE_REPEAT: usize = 32;

/// Calls `$function::<WIDTH>`, so that each width gets a loop with constant shifts.
macro_rules! for_width {
    ($width:expr, $function:ident $arguments:tt) => {
        for_width!($width, $function $arguments,
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
    };
    ($width:expr, $function:ident $arguments:tt, $($each:literal)*) => {
        match $width {
            $($each => $function::<$each> $arguments,)*
            _ => Default::default(),
        }
    };
}

#[derive(Default)]
pub(crate) struct Decoder {
    bytes: Bytes,
    width: usize,
    /// Where the next run starts.
    next_run: usize,
    /// The values that remain of this run.
    left: usize,
    /// The run's value, or `None` if it is packed and goes on at `bit`.
    repeated: Option<u32>,
    bit: usize,
}

impl Decoder {
    pub(crate) fn new(bytes: Bytes, width: usize) -> Result<Self> {
        if width > 32 {
            return Err(damaged("a code is over 32 bits wide"));
        }
        Ok(Self { bytes, width, ..Self::default() })
    }

    /// A decoder of single bits that have no run headers.
    pub(crate) fn of_bits(bytes: Bytes) -> Self {
        Self { next_run: bytes.len(), left: bytes.len() * 8, bytes, width: 1, ..Self::default() }
    }

    fn start_run(&mut self) -> Result<()> {
        while self.left == 0 {
            let header = read_varint(&self.bytes, &mut self.next_run)?;
            let count = u32::try_from(header >> 1).map_err(|_| short_page())? as usize;
            let (start, available) = (self.next_run, self.bytes.len() - self.next_run);
            if header & 1 == 1 && self.width > 0 {
                // Some writers leave out the padding of the last group.
                let len = (count * self.width).min(available);
                (self.repeated, self.bit, self.left) = (None, start * 8, len * 8 / self.width);
                self.next_run += len;
            } else if self.width.div_ceil(8) <= available {
                let len = self.width.div_ceil(8);
                self.repeated = Some(bits_at(&self.bytes, start * 8, len * 8) as u32);
                self.left = if header & 1 == 1 { count * GROUP } else { count };
                self.next_run += len;
            } else {
                return Err(short_page());
            }
        }
        Ok(())
    }

    /// Appends the next `count` values.
    pub(crate) fn read(&mut self, count: usize, to: &mut Vec<u32>) -> Result<()> {
        let start = to.len();
        to.resize(start + count, 0);
        let mut rest = &mut to[start..];
        while !rest.is_empty() {
            self.start_run()?;
            let (run, later) = rest.split_at_mut(self.left.min(rest.len()));
            match self.repeated {
                Some(value) => run.fill(value),
                None => self.unpack(run),
            }
            self.left -= run.len();
            rest = later;
        }
        Ok(())
    }

    fn unpack(&mut self, to: &mut [u32]) {
        let (bytes, width, bit) = (&*self.bytes, self.width, self.bit);
        let one = |index: usize| bits_at(bytes, bit + index * width, width) as u32;
        let unaligned = (0..to.len()).take_while(|index| (bit + index * width) % 8 != 0).count();
        let aligned = &bytes[(bit + unaligned * width) / 8..];
        let grouped: usize = for_width!(width, unpack_groups(aligned, &mut to[unaligned..]));
        for index in (0..unaligned).chain(unaligned + grouped..to.len()) {
            to[index] = one(index);
        }
        self.bit += to.len() * width;
    }

    pub(crate) fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            self.start_run()?;
            let step = count.min(self.left);
            self.bit += step * self.width;
            self.left -= step;
            count -= step;
        }
        Ok(())
    }

    /// Skips the next `count` values if they are one run of `value`.
    pub(crate) fn skip_if_all(&mut self, value: u32, count: usize) -> Result<bool> {
        self.start_run()?;
        let is_run = self.repeated == Some(value) && self.left >= count;
        self.left -= if is_run { count } else { 0 };
        Ok(is_run)
    }
}

/// Unpacks the groups that can be loaded by whole words, and says how many values they had.
fn unpack_groups<const WIDTH: usize>(bytes: &[u8], to: &mut [u32]) -> usize {
    let mut done = 0;
    for (index, group) in to.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let Some(packed) = bytes.get(index * WIDTH..index * WIDTH + WIDTH + 8) else { break };
        for (at, value) in group.iter_mut().enumerate() {
            let word = packed[at * WIDTH / 8..].first_chunk().expect("eight bytes are spare");
            *value = (u64::from_le_bytes(*word) >> (at * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32;
        }
        done += GROUP;
    }
    done
}

/// Appends `values`, each of at most `width` bits.
pub(crate) fn encode(values: &[u32], width: usize, to: &mut Vec<u8>) {
    let (mut written, mut at) = (0, 0);
    while let Some(window) = values.get(at..at + WORTHWHILE_REPEAT) {
        let value = window[0];
        if window[WORTHWHILE_REPEAT - 1] != value || window.iter().any(|&other| other != value) {
            at += GROUP;
            continue;
        }
        encode_packed(&values[written..at], width, to);
        let count = values[at..].iter().take_while(|&&other| other == value).count();
        encode_repeated(value, count, width, to);
        at += count;
        written = at;
    }
    encode_packed(&values[written..], width, to);
}

pub(crate) fn encode_repeated(value: u32, count: usize, width: usize, to: &mut Vec<u8>) {
    write_varint((count << 1) as u64, to);
    to.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn encode_packed(values: &[u32], width: usize, to: &mut Vec<u8>) {
    // Some readers unpack a whole run at once.
    for run in values.chunks(63 * GROUP) {
        write_varint((run.len().div_ceil(GROUP) << 1 | 1) as u64, to);
        let (groups, rest) = run.as_chunks();
        let () = for_width!(width, pack_groups(groups, to));
        if !rest.is_empty() {
            let last = [std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))];
            let () = for_width!(width, pack_groups(&last, to));
        }
    }
}

fn pack_groups<const WIDTH: usize>(groups: &[[u32; GROUP]], to: &mut Vec<u8>) {
    for group in groups {
        let mut words = [0_u64; 5];
        for (at, &value) in group.iter().enumerate() {
            let placed = u128::from(value) << (at * WIDTH % 64);
            words[at * WIDTH / 64] |= placed as u64;
            words[at * WIDTH / 64 + 1] |= (placed >> 64) as u64;
        }
        to.extend_from_slice(&words.map(u64::to_le_bytes).as_flattened()[..WIDTH]);
    }
}

pub(crate) fn write_varint(mut value: u64, to: &mut Vec<u8>) {
    while value >= 0x80 {
        to.push(value as u8 | 0x80);
        value >>= 7;
    }
    to.push(value as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_reads_back_however_it_is_read_and_skipped() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 0..=32 {
            let mut values = Vec::new();
            for _ in 0..400 {
                let repeats = if random.u8(..30) == 0 { random.usize(..90) } else { 1 };
                values.extend(std::iter::repeat_n(random.u64(..1 << width) as u32, repeats));
            }
            let mut bytes = Vec::new();
            encode(&values, width, &mut bytes);
            let mut decoder = Decoder::new(bytes.into(), width).unwrap();
            let mut rest = &values[..];
            while let Some(expected) = rest.split_off(..random.usize(1..70)) {
                if random.bool() {
                    decoder.skip(expected.len()).unwrap();
                } else {
                    let mut read = Vec::new();
                    decoder.read(expected.len(), &mut read).unwrap();
                    assert_eq!(read, expected, "width {width}");
                }
            }
            assert!(decoder.skip(100).is_err());
        }
    }
}
