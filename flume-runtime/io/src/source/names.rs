//! When a column's name is a field's, in every format that has names.

use super::fault::excerpt;

const NAMES_LISTED: usize = 200;

/// Whether two names are the same, but for case and surrounding space.
pub fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_lowercase() == b.to_lowercase()
}

/// Whether the names differ only in case, spaces, `_` and `-`. A column such as `_id` is its own.
pub fn is_alike(field: &str, column: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.trim().chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
    }
    !column.starts_with('_') && letters(column).eq(letters(field))
}

/// The error for a `field` that has no column, if the unused `column` was probably meant for it.
/// An optional `first_name` would otherwise be `None` in every row of a file that has `First Name`.
pub fn near_miss(field: &str, column: &str) -> Option<String> {
    let name = column.trim();
    is_alike(field, column).then(|| {
        format!(
            "there is no column `{field}`, but there is `{name}`; add \
             `#[serde(alias = {name:?})]` to the field"
        )
    })
}

/// `names`, for a message.
pub fn list(names: &[String]) -> String {
    let shown = names.iter().take(NAMES_LISTED).map(|name| format!("`{}`", excerpt(name, 60)));
    let more = (names.len() > NAMES_LISTED).then(|| "...".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
