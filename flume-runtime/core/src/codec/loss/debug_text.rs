//! Reads what `{:?}` prints.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Splits `text` at the brackets and commas outside literals. Gives each piece, and the byte after
/// it, which for the last is a comma.
fn pieces(mut text: &str) -> impl Iterator<Item = (&str, u8)> {
    let mut is_done = false;
    std::iter::from_fn(move || {
        let (bytes, mut at) = (text.as_bytes(), 0);
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match (byte, &bytes[at..]) {
                (b'{' | b'[' | b'(' | b'}' | b']' | b')' | b',', _) => {
                    let piece = text[..at - 1].trim();
                    text = &text[at..];
                    return Some((piece, byte));
                }
                (b'"', _) => {
                    while bytes.get(at).is_some_and(|&byte| byte != b'"') {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                }
                (b'\'', [_, b'\'', ..]) => at += 2,
                (b'\'', [b'\\', _, b'\'', ..]) => at += 3,
                _ => {}
            }
        }
        (!std::mem::replace(&mut is_done, true)).then(|| (text.trim(), b','))
    })
}

fn opens(byte: u8) -> bool {
    matches!(byte, b'{' | b'[' | b'(')
}

/// The last word of a piece, as `Order` of `order: Order`.
fn last_word(piece: &str) -> &str {
    piece.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or(piece)
}

/// Whether the text says that it leaves something out, as in `Name { .. }`.
pub(super) fn is_partial(text: &str) -> bool {
    pieces(text).any(|(piece, _)| piece == "..")
}

/// A hash that the order within `{..}` does not change, since hash tables print in any.
pub(super) fn digest(text: &str) -> u64 {
    let mix = |hash: u64, next: u64| xxh3_64_with_seed(&next.to_le_bytes(), hash);
    // For each open bracket: itself, the hash of its finished entries, and that of the entry around it.
    let (mut open, mut entry) = (Vec::<(u8, u64, u64)>::new(), 0);
    for (piece, byte) in pieces(text) {
        entry = xxh3_64_with_seed(piece.as_bytes(), entry);
        if opens(byte) {
            open.push((byte, byte.into(), std::mem::take(&mut entry)));
        } else if let Some((bracket, entries, _)) = open.last_mut() {
            let last = std::mem::take(&mut entry);
            *entries =
                if *bracket == b'{' { entries.wrapping_add(last) } else { mix(*entries, last) };
            if let Some((_, entries, outer)) = open.pop_if(|_| byte != b',') {
                entry = mix(outer, entries);
            }
        }
    }
    open.iter().fold(entry, |hash, &(_, entries, outer)| mix(mix(hash, entries), outer))
}

/// The most fields that `text` lists for a struct or a variant called `name`, inside `bracket`.
/// Case and separators do not count, since serde may have renamed a variant.
pub(super) fn field_count(text: &str, name: &str, bracket: u8) -> Option<usize> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    // For each open bracket, its fields so far, if it is one of those asked for.
    let (mut open, mut most, mut follows_close) = (Vec::<Option<usize>>::new(), None, false);
    for (piece, byte) in pieces(text) {
        let is_named = letters(last_word(piece)).eq(letters(name));
        if opens(byte) {
            open.push((is_named && byte == bracket).then_some(0));
        } else {
            most = most.max(is_named.then_some(0));
            if let Some(Some(count)) = open.last_mut() {
                if piece == ".." {
                    return None;
                }
                *count += usize::from(follows_close || !piece.is_empty());
            }
            most = most.max(open.pop_if(|_| byte != b',').flatten());
        }
        follows_close = !opens(byte) && byte != b',';
    }
    most
}

/// A lock, a cell or a hasher's keys that `text` shows. An atomic prints as a plain number.
pub(in crate::codec) fn process_state_in(text: &str) -> Option<&'static str> {
    let names = ["Mutex", "RwLock", "RefCell", "RandomState", "Sender", "SyncSender", "Instant"];
    let mut following = pieces(text).skip(1);
    pieces(text).find_map(|(piece, byte)| {
        // A struct of the user's may have such a name, but hardly the same first field too.
        let (first, _) = following.next()?;
        let is_standard =
            ["..", "data:", "value:", "tv_sec:"].iter().any(|it| first.starts_with(it));
        names.into_iter().find(|&name| byte == b'{' && is_standard && last_word(piece) == name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_counted_outside_literals_and_inner_brackets() {
        let text =
            r#"[Order { a: "x, \" }", b: ',', c: Some((1, 2)), d: '"' }, NotFound, Pair(1, [])]"#;
        assert_eq!(field_count(text, "Order", b'{'), Some(4));
        assert_eq!(field_count(text, "Pair", b'('), Some(2));
        assert_eq!(field_count(text, "not_found", b'('), Some(0));
        assert_eq!(field_count(text, "Other", b'{'), None);
        assert_eq!(field_count("Order { a: 1, .. }", "Order", b'{'), None);
    }

    #[test]
    fn only_the_order_within_braces_is_ignored() {
        assert_eq!(digest("A { m: {1: [2], 3: [4]} }"), digest("A { m: {3: [4], 1: [2]} }"));
        assert_ne!(digest("A { m: {1: [2], 3: [4]} }"), digest("A { m: {1: [4], 3: [2]} }"));
        assert_ne!(digest("A { a: 1, b: 2 }"), digest("A { a: 2, b: 1 }"));
        assert_ne!(digest("[1, 2]"), digest("[2, 1]"));
        assert_ne!(digest("Day(1)"), digest("Text(1)"));
        assert_ne!(digest("(1, 2"), digest("(3, 2"));
    }

    #[test]
    fn locks_and_hashers_show() {
        let shown = |value: &dyn std::fmt::Debug| process_state_in(&format!("{value:?}"));
        assert_eq!(shown(&[std::sync::Mutex::new(1)]), Some("Mutex"));
        assert_eq!(shown(&(1, std::hash::RandomState::new())), Some("RandomState"));
        assert_eq!(shown(&std::collections::HashMap::from([("Mutex { data: 1 }", 1)])), None);
        assert_eq!(process_state_in("Sender { name: 1 }"), None);
    }
}
