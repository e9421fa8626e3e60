//! Length-prefixed runs of bytes. Every block is a sequence of them, so that code which knows
//! nothing of a record's type can still step over it, hash it or move it.

use crate::out::Out;
use crate::{Error, ErrorKind, Result};

/// A first byte that says that the real length follows in eight more.
const LONG: u8 = u8::MAX;
const LONG_WIDTH: usize = 1 + size_of::<u64>();

#[cold]
pub fn damaged() -> Error {
    Error::new(ErrorKind::Data, "a block of intermediate records is damaged")
}

#[inline(always)]
pub fn put_length(out: &mut impl Out, length: usize) {
    if length < usize::from(LONG) {
        out.put_array([length as u8]);
    } else {
        std::hint::cold_path();
        out.put_array([LONG]);
        out.put_array((length as u64).to_le_bytes());
    }
}

/// Appends `bytes` as one frame.
#[inline(always)]
pub fn put(out: &mut impl Out, bytes: &[u8]) {
    put_length(out, bytes.len());
    out.put(bytes);
}

/// Appends whatever `write` appends as one frame, or nothing if it fails.
#[inline(always)]
pub fn put_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let start = out.len();
    out.push(0);
    write(out).inspect_err(|_| out.truncate(start))?;
    let length = out.len() - start - 1;
    if length < usize::from(LONG) {
        out[start] = length as u8;
    } else {
        widen_prefix(out, start, length);
    }
    Ok(())
}

#[cold]
fn widen_prefix(out: &mut Vec<u8>, start: usize, length: usize) {
    out[start] = LONG;
    out.splice(start + 1..start + 1, (length as u64).to_le_bytes());
}

#[inline]
pub fn take_array<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    let (bytes, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*bytes)
}

#[inline]
pub fn take_length(input: &mut &[u8]) -> Option<usize> {
    match take_array(input)? {
        [LONG] => usize::try_from(u64::from_le_bytes(take_array(input)?)).ok(),
        [short] => Some(short.into()),
    }
}

/// Takes one frame off the front of `input`, and gives its contents.
#[inline]
pub fn take<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_length(input)?;
    input.split_off(..length)
}

/// Where the contents of the frame at `at` start and end, in a block known to be well formed.
#[inline(always)]
pub fn bounds(block: &[u8], at: usize) -> (usize, usize) {
    match block[at] {
        LONG => {
            std::hint::cold_path();
            let length = take_length(&mut &block[at..]).expect("blocks hold whole frames");
            (at + LONG_WIDTH, at + LONG_WIDTH + length)
        }
        short => (at + 1, at + 1 + usize::from(short)),
    }
}

/// Where the two frames of the keyed record at `at` end.
#[inline(always)]
pub fn after_pair(block: &[u8], at: usize) -> usize {
    bounds(block, bounds(block, at).1).1
}

/// The contents of the frame at `at`, which moves past it.
#[inline(always)]
pub fn next<'a>(block: &'a [u8], at: &mut usize) -> &'a [u8] {
    let (start, end) = bounds(block, *at);
    *at = end;
    &block[start..end]
}

/// Appends the frame at `at` to `out`. `at` moves past it.
#[inline(always)]
pub fn copy_next(block: &[u8], at: &mut usize, out: &mut Vec<u8>) {
    let end = bounds(block, *at).1;
    out.extend_from_slice(&block[std::mem::replace(at, end)..end]);
}

/// Counts the frames of a block that came from outside this process.
pub fn count(mut block: &[u8]) -> Result<usize> {
    let mut frames = 0;
    while !block.is_empty() {
        take(&mut block).ok_or_else(damaged)?;
        frames += 1;
    }
    Ok(frames)
}

/// `a == b`, without a call for the short lengths that keys mostly have.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    match a.len() {
        length if length != b.len() => false,
        16..=32 => same_ends::<16>(a, b),
        8..16 => same_ends::<8>(a, b),
        4..8 => same_ends::<4>(a, b),
        length @ 1..4 => {
            (a[0], a[length / 2], a[length - 1]) == (b[0], b[length / 2], b[length - 1])
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_every_length_come_back() {
        let contents: Vec<Vec<u8>> = (0..600).map(|n| (0..n).map(|i| i as u8).collect()).collect();
        let (mut direct, mut written) = (Vec::new(), Vec::new());
        for bytes in &contents {
            put(&mut direct, bytes);
            let write = |out: &mut Vec<u8>| {
                out.extend_from_slice(bytes);
                Ok(())
            };
            put_with(&mut written, write).unwrap();
        }
        assert_eq!(direct, written);
        assert_eq!(count(&direct).unwrap(), contents.len());
        assert!(count(&direct[..direct.len() - 1]).is_err());
        let mut at = 0;
        for bytes in &contents {
            assert_eq!(next(&direct, &mut at), bytes);
        }
    }

    #[test]
    fn bytes_are_the_same_unless_one_differs() {
        for length in 0..40 {
            let bytes = vec![7; length];
            assert!(same_bytes(&bytes, &bytes.clone()) && !same_bytes(&bytes, &[7; 41]));
            for at in 0..length {
                let mut other = bytes.clone();
                other[at] = 8;
                assert!(!same_bytes(&bytes, &other));
            }
        }
    }
}
