//! Which column of a file feeds which field.

use std::ops::Range;

use super::shape::{Kind, Shape};
use crate::source::fault::excerpt;

const NAMES_LISTED: usize = 200;

#[derive(Default)]
pub(crate) struct Columns {
    /// The header's cells. With no header there are none, and a row may have any length.
    pub(super) names: Vec<String>,
    /// Whether the header has a space after every separator, as in `a, b, c`.
    pub(super) is_spaced: bool,
    pub(super) bound: Vec<Binding>,
    /// The column of each field of a struct, in order, if it can be read so. Else empty.
    pub(super) sequence: Vec<usize>,
}

/// A key that the record is given, and the columns of its value.
pub(super) struct Binding {
    pub(super) key: String,
    pub(super) columns: Range<usize>,
    /// For a nested struct, how many dots come before the names of its fields.
    pub(super) dots: Option<usize>,
}

/// Whether `name` is that of a part of `field`, as `address.city` and `pair.1` are.
pub(super) fn is_part(name: &str, field: &str) -> bool {
    let parts = name.trim().split_at_checked(field.len());
    parts.is_some_and(|(start, rest)| rest.starts_with('.') && same_name(start, field))
}

/// Whether two names are the same, but for case and surrounding space.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_lowercase() == b.to_lowercase()
}

impl Columns {
    pub(super) fn bind(names: Vec<String>, shape: &Shape) -> Result<Self, String> {
        let is_spaced = names.len() > 1 && names.iter().skip(1).all(|name| name.starts_with(' '));
        let mut columns = Self { names, is_spaced, ..Self::default() };
        match &shape.kind {
            Kind::Struct(fields) => {
                for field in fields {
                    let whole = columns.find(field, fields)?;
                    let is_part = |name: &String| is_part(name, field) && !fields.contains(name);
                    let Some(first) = whole.or(columns.names.iter().position(is_part)) else {
                        continue;
                    };
                    let parts = columns.names[first + 1..].iter().take_while(|name| is_part(name));
                    columns.bound.push(Binding {
                        key: field.clone(),
                        columns: first..first + 1 + parts.count(),
                        dots: whole.is_none().then(|| field.split('.').count()),
                    });
                }
                columns.refuse_near_miss(fields)?;
                let is_plain = |field: &&Binding| field.columns.len() == 1 && field.dots.is_none();
                let plain = columns.bound.iter().filter(is_plain);
                if shape.takes_sequence && plain.clone().count() == fields.len() {
                    columns.sequence = plain.map(|field| field.columns.start).collect();
                }
            }
            Kind::Map => {
                let mut seen = std::collections::HashSet::new();
                if let Some(name) = columns.names.iter().find(|name| !seen.insert(name.trim())) {
                    return Err(format!(
                        "two columns are named {:?}; if this row is not the header, add \
                         `.skip_rows(..)`",
                        excerpt(name, 60)
                    ));
                }
                let bound = columns.names.iter().enumerate().map(|(column, name)| Binding {
                    key: name.trim().to_owned(),
                    columns: column..column + 1,
                    dots: None,
                });
                columns.bound = bound.collect();
            }
            Kind::Tuple(_) | Kind::List => {}
        }
        Ok(columns)
    }

    /// The column that is spelled as `field` is, or else the one that no other field has claimed.
    fn find(&self, field: &str, fields: &[String]) -> Result<Option<usize>, String> {
        let alike = self.names.iter().enumerate().filter(|(_, name)| same_name(name, field));
        let is_exact = alike.clone().any(|(_, name)| name == field);
        let mut found = alike.filter(|(column, name)| match is_exact {
            true => *name == field,
            false => {
                !fields.contains(name)
                    && !self.bound.iter().any(|other| other.columns.start == *column)
            }
        });
        match (found.next(), found.next()) {
            (Some((first, _)), Some((second, _))) => Err(format!(
                "columns {} and {} could both be `{field}`; rename one, or name them all with \
                 `.skip_rows(..).header([..])`",
                first + 1,
                second + 1
            )),
            (found, _) => Ok(found.map(|(column, _)| column)),
        }
    }

    /// An optional `first_name` would silently be `None` in every row of a file that has `First Name`.
    fn refuse_near_miss(&self, fields: &[String]) -> Result<(), String> {
        let letters = |name: &str| name.trim().replace([' ', '_', '-'], "").to_lowercase();
        let is_free = |&(column, name): &(usize, &String)| {
            !name.starts_with('_') && !self.bound.iter().any(|b| b.columns.contains(&column))
        };
        for field in fields.iter().filter(|&field| self.bound.iter().all(|b| b.key != *field)) {
            let mut free = self.names.iter().enumerate().filter(is_free);
            if let Some((_, name)) = free.find(|(_, name)| letters(name) == letters(field)) {
                let name = name.trim();
                return Err(format!(
                    "there is no column `{field}`, but there is `{name}`; add \
                     `#[serde(alias = {name:?})]` to the field"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn describe(&self, column: usize) -> String {
        match self.names.get(column).map(|name| name.trim()) {
            Some(name) if !name.is_empty() => format!("column `{}`", excerpt(name, 60)),
            _ => format!("column {}", column + 1),
        }
    }
}

/// `names`, for a message.
pub(super) fn list(names: &[String]) -> String {
    let shown = names.iter().take(NAMES_LISTED).map(|name| format!("`{}`", excerpt(name, 60)));
    let more = (names.len() > NAMES_LISTED).then(|| "...".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
