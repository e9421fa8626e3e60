//! Which column of a file feeds which field.

use super::shape::{Kind, Shape};
use crate::io::read::fault::excerpt;

const NAMES_LISTED: usize = 200;

#[derive(Default)]
pub(crate) struct Columns {
    /// The header's cells. With no header there are none, and a row may have any length.
    pub(super) names: Vec<String>,
    /// The keys that the record is given, and the column of each.
    pub(super) keys: Vec<String>,
    pub(super) sources: Vec<usize>,
    /// Whether `sources` has a column for each field of a struct, in order.
    pub(super) is_sequence: bool,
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
        let mut columns = Self { names, ..Self::default() };
        match &shape.kind {
            Kind::Struct(fields) => {
                for field in fields {
                    if let Some(column) = columns.find(field, fields)? {
                        columns.keys.push(field.clone());
                        columns.sources.push(column);
                    }
                }
                columns.is_sequence = shape.takes_sequence && columns.keys.len() == fields.len();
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
                columns.keys = columns.names.iter().map(|name| name.trim().to_owned()).collect();
                columns.sources = (0..columns.names.len()).collect();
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
            false => !fields.contains(name) && !self.sources.contains(column),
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
