//! Takes the quotes off a cell.

use std::borrow::Cow;

use memchr::memchr2;

use crate::source::text::Syntax;

pub(super) const OPEN_QUOTE: &str = "a quote opens on this line and is never closed";

/// What is inside a cell's quotes, and any text after them. `None` if they are never closed.
pub(super) fn split_quoted(cell: &str, escape: Option<u8>) -> Option<(&str, &str)> {
    let (bytes, mut end) = (cell.as_bytes(), 1);
    loop {
        end += memchr2(b'"', escape.unwrap_or(b'"'), bytes.get(end..)?)?;
        if bytes[end] == b'"' && bytes.get(end + 1) != Some(&b'"') {
            return Some((&cell[1..end], &cell[end + 1..]));
        }
        end += 2;
    }
}

/// The text of a cell as the file spells it.
pub(super) fn unquote(cell: &str, syntax: Syntax) -> Cow<'_, str> {
    let Some(rest) = cell.strip_prefix('"').filter(|_| syntax.has_quotes) else {
        return Cow::Borrowed(cell);
    };
    let escape = syntax.escape.unwrap_or(b'"');
    let is_special = |byte| (byte == b'"') | (byte == escape);
    if let Some(inner) = rest.strip_suffix('"')
        && !inner.bytes().fold(false, |found, byte| found | is_special(byte))
    {
        return Cow::Borrowed(inner);
    }
    let (mut inner, trailing) = split_quoted(cell, syntax.escape).unwrap_or((rest, ""));
    let mut text = String::with_capacity(cell.len());
    while let Some(at) = memchr2(b'"', escape, inner.as_bytes()) {
        // An escape before any other character is text, as in `C:\data`.
        let is_pair = inner.as_bytes().get(at + 1).is_some_and(|&next| is_special(next));
        let kept = at + usize::from(is_pair);
        text.extend([&inner[..at], &inner[kept..=kept]]);
        inner = &inner[kept + 1..];
    }
    Cow::Owned(text + inner + trailing)
}
