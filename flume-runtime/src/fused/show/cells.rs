//! Finds the columns in what `Debug` prints, which is all that some elements offer.

/// A column's name and its text.
pub(super) type Cell<'t> = (String, &'t str);

/// The fields of a struct, a map or a tuple, or `None` for anything else.
pub(super) fn cells(text: &str) -> Option<Vec<Cell<'_>>> {
    let Some(inside) = text.strip_prefix('(') else { return named_cells(text) };
    let mut all = Vec::new();
    for (index, field) in items(inside.strip_suffix(')')?, ',')?.into_iter().enumerate() {
        match cells(field) {
            Some(inner) => {
                all.extend(inner.into_iter().map(|(name, text)| (format!("{index}.{name}"), text)));
            }
            None => all.push((index.to_string(), field)),
        }
    }
    (!all.is_empty()).then_some(all)
}

fn named_cells(text: &str) -> Option<Vec<Cell<'_>>> {
    let (type_name, inside) = text.strip_suffix('}')?.split_once('{')?;
    if !type_name.trim_end().chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return None;
    }
    let cell = |field| {
        let name = *items(field, ':')?.first()?;
        let text = field[name.len()..].strip_prefix(':')?.trim_start();
        Some((name.trim_matches('"').to_owned(), text))
    };
    items(inside, ',')?
        .into_iter()
        .map(cell)
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty())
}

/// Cuts `text` at each `separator` outside quotes and brackets. `None` if those do not pair up.
fn items(text: &str, separator: char) -> Option<Vec<&str>> {
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match (quote, letter) {
            (Some(_), '\\') => _ = letters.next(),
            (Some(open), _) => quote = quote.filter(|_| letter != open),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.checked_sub(1)?,
            (None, _) if letter == separator && depth == 0 => {
                items.push(text[std::mem::replace(&mut start, at + 1)..at].trim());
            }
            (None, _) => {}
        }
    }
    items.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    (depth == 0 && quote.is_none()).then_some(items)
}
