//! Which column of a file feeds which field.

use std::ops::Range;

use super::shape::{Kind, Shape};
use flume_core::record::{BindError, bind, same_name};
use flume_io::source::fault::excerpt;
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
        let heads = self.heads(&fields.concat());
        let names = Vec::from_iter(heads.iter().map(|head| head.key.as_str()));
        let folders = Vec::from_iter(folders.iter().map(|folder| folder.name.as_str()));
        let found = bind(fields, &names, &folders).map_err(|error| match error {
            BindError::Ambiguous { field, places, .. } => {
                let [one, other] = places.map(|at| heads[at].columns.start + 1);
                format!(
                    "columns {one} and {other} could both be `{field}`; rename one, or name them \
                     all with `.skip_rows(..).header([..])`"
                )
            }
            BindError::NearMiss { .. } => error.to_string(),
        })?;
        self.bound.extend(found.into_iter().flatten().map(|it| match heads.get(it.column) {
            Some(head) => {
                Binding { key: it.name.to_owned(), columns: head.columns.clone(), ..*head }
            }
            None => Binding::plain(it.name, self.names.len() + it.column - heads.len()),
        }));
        let is_plain = |field: &Binding| field.columns.len() == 1 && field.dots.is_none();
        let is_one_each = self.bound.len() == fields.len();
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

    /// The header with each run of a field's parts, such as `address.city, address.zip` or
    /// `pair, pair.1`, as one column of that field's name.
    fn heads(&self, fields: &[String]) -> Vec<Binding> {
        let mut heads = Vec::<Binding>::new();
        for (column, name) in self.names.iter().enumerate() {
            let is_field = |name: &str| fields.iter().any(|field| same_name(field, name));
            let whole = fields.iter().find(|field| is_part(name, field) && !is_field(name));
            let is_new = |field: &str| {
                heads.iter().all(|head| head.key != field)
                    && !self.names.iter().any(|it| same_name(it, field))
            };
            match (whole.map(|field| (field, is_new(field))), heads.last_mut()) {
                (Some(_), Some(last)) if is_field(&last.key) && is_part(name, last.key.trim()) => {
                    last.columns.end += 1;
                }
                (Some((field, true)), _) => {
                    let dots = Some(field.split('.').count());
                    heads.push(Binding { dots, ..Binding::plain(field, column) });
                }
                _ => heads.push(Binding::plain(name, column)),
            }
        }
        heads
    }

    pub(super) fn describe(&self, column: usize) -> String {
        match self.names.get(column).map(|name| name.trim()) {
            Some(name) if !name.is_empty() => format!("column `{}`", excerpt(name, 60)),
            _ => format!("column {}", column + 1),
        }
    }
}
