//! Turns a page in one of the rarer encodings into a plain one, so that one decoder serves all.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::errors::{ParquetError, Result};

use super::{bits_at, damaged, read_varint, short_page};

/// `width` is the size of a value, unless each has its own. There are at most `most` values.
pub(crate) fn to_plain(
    encoding: Encoding,
    page: Bytes,
    width: Option<usize>,
    most: usize,
) -> Result<Bytes> {
    let mut plain = Vec::new();
    match (encoding, width) {
        (Encoding::PLAIN, _) => return Ok(page),
        _ if page.is_empty() => {}
        (Encoding::DELTA_BINARY_PACKED, Some(4)) => {
            deltas(&page, most, |value| plain.extend((value as i32).to_le_bytes()))?;
        }
        (Encoding::DELTA_BINARY_PACKED, Some(8)) => {
            deltas(&page, most, |value| plain.extend(value.to_le_bytes()))?;
        }
        (Encoding::DELTA_LENGTH_BYTE_ARRAY, None) => {
            let (lengths, mut rest) = lengths(&page, most)?;
            for len in lengths {
                plain.extend(len.to_le_bytes());
                plain.extend(rest.split_off(..len as usize).ok_or_else(short_page)?);
            }
        }
        (Encoding::DELTA_BYTE_ARRAY, _) => {
            let (prefixes, rest) = lengths(&page, most)?;
            let (suffixes, mut rest) = lengths(rest, most)?;
            let mut previous = 0..0;
            for (prefix, suffix) in prefixes.into_iter().zip(suffixes) {
                let (prefix, suffix) = (prefix as usize, suffix as usize);
                let suffix = rest.split_off(..suffix).ok_or_else(short_page)?;
                let len = prefix + suffix.len();
                if prefix > previous.len() || width.is_some_and(|width| width != len) {
                    return Err(damaged("a value has the wrong length"));
                }
                if width.is_none() {
                    plain.extend((len as u32).to_le_bytes());
                }
                plain.extend_from_within(previous.start..previous.start + prefix);
                plain.extend(suffix);
                previous = plain.len() - len..plain.len();
            }
        }
        (Encoding::BYTE_STREAM_SPLIT, Some(width @ 1..)) if page.len().is_multiple_of(width) => {
            plain.resize(page.len(), 0);
            for (at, stream) in page.chunks_exact(page.len() / width).enumerate() {
                plain.chunks_exact_mut(width).zip(stream).for_each(|(to, &byte)| to[at] = byte);
            }
        }
        _ => {
            let reason = format!("the encoding {encoding} is not supported for a column's type");
            return Err(ParquetError::General(reason));
        }
    }
    Ok(plain.into())
}

/// The delta-encoded lengths at the start of `bytes`, and what follows them.
fn lengths(bytes: &[u8], most: usize) -> Result<(Vec<u32>, &[u8])> {
    let mut lengths = Vec::new();
    let rest = deltas(bytes, most, |len| lengths.push(len as u32))?;
    Ok((lengths, rest))
}

/// Gives each delta-encoded number to `emit`, and returns the bytes after them.
fn deltas(bytes: &[u8], most: usize, mut emit: impl FnMut(i64)) -> Result<&[u8]> {
    let signed = |zigzag: u64| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed();
    let mut at = 0;
    let mut header = || read_varint(bytes, &mut at);
    let (block, parts, count, first) = (header()?, header()?, header()?, header()?);
    let part_len = block.checked_div(parts).unwrap_or(0);
    if count > most as u64 || !(1..1 << 32).contains(&part_len) || parts > 1 << 32 {
        return Err(damaged("a page's header is impossible"));
    }
    let (part_len, mut value) = (part_len as usize, signed(first));
    let Some(mut left) = (count as usize).checked_sub(1) else { return Ok(&bytes[at..]) };
    emit(value);
    while left > 0 {
        let least = signed(read_varint(bytes, &mut at)?);
        let widths = bytes.get(at..at + parts as usize).ok_or_else(short_page)?;
        at += widths.len();
        // The widths of parts that hold no value may be anything.
        for width in widths.iter().map(|&width| width as usize).take(left.div_ceil(part_len)) {
            let len = part_len.min(left);
            if width > 64 || at + (len * width).div_ceil(8) > bytes.len() {
                return Err(short_page());
            }
            for index in 0..len {
                let delta = bits_at(bytes, at * 8 + index * width, width).cast_signed();
                value = value.wrapping_add(least).wrapping_add(delta);
                emit(value);
            }
            at = bytes.len().min(at + part_len * width / 8);
            left -= len;
        }
    }
    Ok(&bytes[at..])
}
