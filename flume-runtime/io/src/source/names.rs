//! When a column's name is a field's, in every format that has names.

use super::fault::excerpt;

const NAMES_LISTED: usize = 200;

/// Whether two names are the same, but for case and surrounding space.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_lowercase() == b.to_lowercase()
}

/// The error for a `field` that has no column, if the unused `column` was probably meant for it.
/// An optional `first_name` would otherwise be `None` in every row of a file that has `First Name`.
pub(crate) fn near_miss(field: &str, column: &str) -> Option<String> {
    let letters = |name: &str| name.trim().replace([' ', '_', '-'], "").to_lowercase();
    let name = column.trim();
    (!column.starts_with('_') && letters(name) == letters(field)).then(|| {
        format!(
            "there is no column `{field}`, but there is `{name}`; add \
             `#[serde(alias = {name:?})]` to the field"
        )
    })
}

/// `names`, for a message.
pub(crate) fn list(names: &[String]) -> String {
    let shown = names.iter().take(NAMES_LISTED).map(|name| format!("`{}`", excerpt(name, 60)));
    let more = (names.len() > NAMES_LISTED).then(|| "...".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
