//! Which column a field is read from, in every format that has names.
//!
//! A field takes the column of its name or an alias. Failing that, it takes one that differs only
//! in case and surrounding space, and then a folder's. If it has none, a column that is spelled much
//! like it is an error: an optional `first_name` would be `None` in every row of a file that has
//! `First Name`.

use std::fmt;

/// Whether two names are the same, but for case and surrounding space.
#[inline]
#[must_use]
pub fn same_name(a: &str, b: &str) -> bool {
    fn compare(a: &str, b: &str) -> bool {
        let (a, b) = (a.trim(), b.trim());
        a.eq_ignore_ascii_case(b)
            || !(a.is_ascii() && b.is_ascii()) && a.to_lowercase() == b.to_lowercase()
    }
    match (a.as_bytes(), b.as_bytes()) {
        ([a @ b'!'..=b'~', ..], [b @ b'!'..=b'~', ..]) if !a.eq_ignore_ascii_case(b) => false,
        _ => compare(a, b),
    }
}

/// Whether the names have the same letters and digits. JSON has keys such as `_id` and `@type`
/// beside `id` and `type`, so those are names of their own.
#[must_use]
pub fn is_alike(field: &str, column: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    !column.starts_with(['_', '@', '$'])
        && letters(column).eq(letters(field))
        && letters(field).next().is_some()
}

/// The place of the first of `columns` that is exactly `name`, or else the same name.
#[inline]
pub fn find_name<'c>(
    name: &str,
    columns: impl IntoIterator<Item = (usize, &'c str)>,
) -> Option<usize> {
    let mut loose = None;
    for (at, column) in columns {
        if column == name {
            return Some(at);
        } else if loose.is_none() && same_name(column, name) {
            loose = Some(at);
        }
    }
    loose
}

/// The place among `names` of the one that `column` stands for: itself, or else the same name,
/// unless that `is_taken` by a column of its own.
#[inline]
pub fn name_for(column: &str, names: &[&str], is_taken: impl Fn(usize) -> bool) -> Option<usize> {
    let exact = names.iter().position(|&name| name == column);
    exact.or_else(|| (0..names.len()).find(|&at| same_name(names[at], column) && !is_taken(at)))
}

/// Where a field is read from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound<'f> {
    /// The name or alias that the field is given its value by.
    pub name: &'f str,
    /// Folders are numbered after the file's own columns.
    pub column: usize,
}

/// Why a file's columns cannot be matched with a record's fields.
#[derive(Debug)]
#[allow(missing_docs, reason = "the messages say what each part is")]
pub enum BindError {
    Ambiguous { field: String, columns: [String; 2], places: [usize; 2] },
    NearMiss { field: String, column: String },
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ambiguous { field, columns: [one, other], .. } => {
                write!(f, "the columns `{one}` and `{other}` could both be `{field}`; rename one")
            }
            Self::NearMiss { field, column } => write!(
                f,
                "there is no column `{field}`, but there is `{column}`; add \
                 `#[serde(alias = {column:?})]` to the field"
            ),
        }
    }
}

/// The column of each of `fields`, given as its name and aliases, if it has one.
pub fn bind<'f>(
    fields: &'f [impl AsRef<[String]>],
    columns: &[&str],
    folders: &[&str],
) -> Result<Vec<Option<Bound<'f>>>, BindError> {
    let fields = Vec::from_iter(fields.iter().map(AsRef::as_ref));
    let names =
        fields.iter().enumerate().flat_map(|(at, &it)| it.iter().map(move |it| (at, &**it)));
    let (owners, names): (Vec<usize>, Vec<&str>) = names.unzip();
    let has_exact = |at: usize| fields[owners[at]].iter().any(|it| columns.contains(&it.as_str()));
    let mut bound = vec![None::<Bound<'_>>; fields.len()];
    let mut unused = Vec::new();
    for (column, &own) in columns.iter().enumerate() {
        let Some(at) = name_for(own, &names, has_exact) else {
            unused.push(own);
            continue;
        };
        if let Some(first) = bound[owners[at]].replace(Bound { name: names[at], column }) {
            let (field, places) = (first.name.to_owned(), [first.column, column]);
            let columns = places.map(|at| columns[at].to_owned());
            return Err(BindError::Ambiguous { field, columns, places });
        }
    }
    for (bound, names) in bound.iter_mut().zip(&fields).filter(|(bound, _)| bound.is_none()) {
        let folders = || (columns.len()..).zip(folders.iter().copied());
        let column = names.iter().find_map(|name| find_name(name, folders()));
        *bound = column.map(|column| Bound { name: &names[0], column });
    }
    unused.extend(folders.iter().filter(|it| !names.iter().any(|name| same_name(name, it))));
    for (field, _) in names.iter().zip(owners).filter(|&(_, owner)| bound[owner].is_none()) {
        if let Some(column) = unused.iter().find(|column| is_alike(field, column)) {
            let (field, column) = ((*field).to_owned(), column.trim().to_owned());
            return Err(BindError::NearMiss { field, column });
        }
    }
    Ok(bound)
}
