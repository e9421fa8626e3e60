//! Which column of a file feeds which field.

use std::ops::Range;

use super::shape::{Kind, Shape};
use flume_io::source::fault::excerpt;
use flume_io::source::names::{near_miss, same_name};
use flume_io::source::partition::column_for_field;
use flume_io::store::partition::PartitionColumn;

/// The columns of one file. Those that its folders name are numbered after its own.
#[derive(Default)]
pub(super) struct Columns {
    /// The header's cells. With no header there are none.
    pub(super) names: Vec<String>,
    /// How many cells each row has, or 0 if it may have any number.
    pub(super) width: usize,
    /// Whether rows end in a separator that the header lacks, and so in one more, empty cell.
    pub(super) has_spare_cell: bool,
    /// Whether the header has a space after every separator, as in `a, b, c`.
    pub(super) is_spaced: bool,
    /// Whether the file has one column, which the record can do without. A blank line is then a row.
    pub(super) is_one_option: bool,
    pub(super) bound: Vec<Binding>,
    /// The column of each field of a struct, in order, if it can be read so. Else empty.
    pub(super) sequence: Vec<usize>,
    /// Each column that must agree with one of the file's folders, and which that is.
    pub(super) shared: Vec<(usize, usize)>,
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

impl Binding {
    fn plain(key: &str, column: usize) -> Self {
        Self { key: key.to_owned(), columns: column..column + 1, dots: None }
    }
}

impl Columns {
    pub(super) fn bind(
        names: Vec<String>,
        shape: &Shape,
        folders: &[PartitionColumn],
    ) -> Result<Self, String> {
        let is_spaced = names.len() > 1 && names.iter().skip(1).all(|name| name.starts_with(' '));
        let mut columns = Self { width: names.len(), names, is_spaced, ..Self::default() };
        match &shape.kind {
            Kind::Struct(fields) => columns.bind_fields(fields, shape.takes_sequence, folders)?,
            Kind::Map => columns.bind_all(&[])?,
            Kind::AnyColumns => columns.bind_all(folders)?,
            Kind::Tuple(_) | Kind::List => {}
        }
        let is_optional =
            |field: &Binding| field.columns.start == 0 && shape.field_type(&field.key).is_optional;
        columns.is_one_option = columns.width == 1
            && (matches!(shape.kind, Kind::AnyColumns) || columns.bound.iter().any(is_optional));
        Ok(columns)
    }

    fn bind_fields(
        &mut self,
        fields: &[Vec<String>],
        takes_sequence: bool,
        folders: &[PartitionColumn],
    ) -> Result<(), String> {
        let (all_names, mut unbound) = (fields.concat(), Vec::new());
        for names in fields {
            let before = self.bound.len();
            for name in names {
                let binding = self.binding(name, &all_names)?;
                self.bound.extend(binding);
            }
            if self.bound.len() == before {
                match column_for_field(names, folders) {
                    Some(at) => self.bound.push(Binding::plain(&names[0], self.names.len() + at)),
                    None => unbound.extend(names),
                }
            }
        }
        let offered = self.names.iter().chain(folders.iter().map(|folder| &folder.name));
        let unused = offered.enumerate().filter(|&(column, _)| !self.is_bound(column));
        for field in &unbound {
            unused.clone().find_map(|(_, name)| near_miss(field, name)).map_or(Ok(()), Err)?;
        }
        let is_plain = |field: &Binding| field.columns.len() == 1 && field.dots.is_none();
        let is_one_each = unbound.is_empty() && self.bound.len() == fields.len();
        if takes_sequence && is_one_each && self.bound.iter().all(is_plain) {
            self.sequence = self.bound.iter().map(|field| field.columns.start).collect();
        }
        Ok(())
    }

    fn bind_all(&mut self, folders: &[PartitionColumn]) -> Result<(), String> {
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = self.names.iter().find(|name| !seen.insert(name.trim())) {
            return Err(format!(
                "two columns are named {:?}; if this row is not the header, add `.skip_rows(..)`",
                excerpt(name, 60)
            ));
        }
        let own = self.names.iter().zip(0..).map(|(name, at)| Binding::plain(name.trim(), at));
        let others = folders.iter().zip(self.names.len()..).filter_map(|(folder, at)| {
            let is_own = self.names.iter().any(|name| same_name(name, &folder.name));
            (!is_own).then(|| Binding::plain(&folder.name, at))
        });
        self.bound = own.chain(others).collect();
        Ok(())
    }

    pub(super) fn is_bound(&self, column: usize) -> bool {
        self.bound.iter().any(|binding| binding.columns.contains(&column))
    }

    /// The column of `field`, or the columns of its parts.
    fn binding(&self, field: &str, fields: &[String]) -> Result<Option<Binding>, String> {
        let whole = self.find(field, fields)?;
        let is_part = |name: &String| is_part(name, field) && !fields.contains(name);
        Ok(whole.or(self.names.iter().position(is_part)).map(|first| {
            let parts = self.names[first + 1..].iter().take_while(|name| is_part(name));
            Binding {
                key: field.to_owned(),
                columns: first..first + 1 + parts.count(),
                dots: whole.is_none().then(|| field.split('.').count()),
            }
        }))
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

    pub(super) fn describe(&self, column: usize) -> String {
        match self.names.get(column).map(|name| name.trim()) {
            Some(name) if !name.is_empty() => format!("column `{}`", excerpt(name, 60)),
            _ => format!("column {}", column + 1),
        }
    }
}
