//! Takes the quotes off a cell.

use std::borrow::Cow;

use memchr::memchr2;

use crate::blocks::Syntax;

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
        return match syntax.escape.filter(|escape| cell.as_bytes().contains(escape)) {
            Some(escape) if !syntax.has_quotes => unescape(cell, escape, database_escape).into(),
            // Spark leaves an escape as it is in a cell that has no quotes, as in `C:\data`. But
            // such a cell has no separator.
            Some(escape) if syntax.delimiter.is_some_and(|it| cell.as_bytes().contains(&it)) => {
                let is_special =
                    |c| [syntax.delimiter, Some(escape)].contains(&u8::try_from(c).ok());
                unescape(cell, escape, |c| is_special(c).then_some(c)).into()
            }
            _ => Cow::Borrowed(cell),
        };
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
        let is_pair = inner
            .as_bytes()
            .get(at + 1)
            .is_some_and(|&next| is_special(next) || next == b'\n' && inner.as_bytes()[at] != b'"');
        let kept = at + usize::from(is_pair);
        text.extend([&inner[..at], &inner[kept..=kept]]);
        inner = &inner[kept + 1..];
    }
    Cow::Owned(text + inner + trailing)
}

/// Replaces each escape and the character after it, unless that has no `meaning`.
fn unescape(cell: &str, escape: u8, meaning: impl Fn(char) -> Option<char>) -> String {
    let (mut text, mut rest) = (String::with_capacity(cell.len()), cell);
    while let Some((before, after)) = rest.split_once(char::from(escape)) {
        let mut characters = after.chars();
        let meant = characters.next().and_then(&meaning);
        text.push_str(before);
        text.push(meant.unwrap_or(escape.into()));
        rest = if meant.is_some() { characters.as_str() } else { after };
    }
    text + rest
}

/// What follows an escape in the text that PostgreSQL, MySQL and Hive export. `N` marks a null.
fn database_escape(character: char) -> Option<char> {
    Some(match character {
        'N' => return None,
        '0' => '\0',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\u{b}',
        _ if character.is_alphanumeric() => return None,
        _ => character,
    })
}
