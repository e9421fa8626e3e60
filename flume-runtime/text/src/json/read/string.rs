//! Scans and unescapes JSON strings.

#![allow(unsafe_code)]

/// The index of the first quote, backslash or control character, or 16 if there is none.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn first_special(chunk: &[u8; 16]) -> usize {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and the load reads the 16 bytes of `chunk`.
    let mask = unsafe {
        let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
        let quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
        let backslashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
        let controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(quotes, backslashes), controls))
    };
    (mask | 1 << 16).trailing_zeros() as usize
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) use portable_first_special as first_special;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(super) fn portable_first_special(chunk: &[u8; 16]) -> usize {
    let each = |byte| u128::from_ne_bytes([byte; 16]);
    // A borrow can only mark a byte after one that is marked rightly.
    let below = |bytes: u128, bound| bytes.wrapping_sub(each(bound)) & !bytes & each(0x80);
    let bytes = u128::from_le_bytes(*chunk);
    let marks = below(bytes ^ each(b'"'), 1) | below(bytes ^ each(b'\\'), 1) | below(bytes, 0x20);
    marks.trailing_zeros() as usize / 8
}

/// The character for the escape that `text` starts with, and the escape's length. Half of a
/// surrogate pair has a length but is no character.
pub(super) fn escape(text: &[u8]) -> Option<(Option<char>, usize)> {
    let character = match text.get(1)? {
        b'"' => '"',
        b'\\' => '\\',
        b'/' => '/',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let units = std::iter::once(code_unit(text)?).chain(code_unit(&text[6..]));
            let character = char::decode_utf16(units).next()?.ok();
            return Some((character, 6 * character.map_or(1, char::len_utf16)));
        }
    };
    Some((Some(character), 2))
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
