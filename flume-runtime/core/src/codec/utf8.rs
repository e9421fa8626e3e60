//! Checks that bytes are text.

#![allow(unsafe_code)]

/// Most strings here are short, and `from_utf8` is slow to start.
#[inline]
pub(super) fn text(bytes: &[u8]) -> Option<&str> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is valid UTF-8.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    } else {
        str::from_utf8(bytes).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_agrees_with_the_standard_check() {
        for bytes in [&b""[..], b"plain", "caf\u{e9}".as_bytes(), b"caf\xe9", b"\x80"] {
            assert_eq!(text(bytes), str::from_utf8(bytes).ok());
        }
    }
}
