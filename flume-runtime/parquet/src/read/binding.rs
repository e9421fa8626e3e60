//! Decides once for each file which column each field of the record is read from.

use flume_core::record::{Description, Structure};
use serde::{Deserialize, Serialize};

use super::column::{Column, Levels, Shape};
use flume_io::source::names::{near_miss, same_name};
use flume_io::store::partition::PartitionColumn;

/// What a record, or a value in it, takes from a file.
#[derive(Serialize, Deserialize)]
pub(super) enum Wanted {
    /// Whatever the file has.
    Stored,
    /// That, and the columns that folders give.
    StoredAndFolders,
    /// The same, with their types.
    Row,
    Entries(Box<Wanted>),
    Struct {
        fields: Vec<WantedField>,
        /// Whether its `Deserialize` is serde's own, which takes fields without their names.
        is_derived: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct WantedField {
    /// Its name and aliases.
    names: Vec<String>,
    value: Wanted,
}

impl Wanted {
    pub(super) fn of_record(record: &Description) -> Self {
        match record.structure {
            Structure::Struct(_) => Self::of_value(record),
            Structure::Flattened => Self::StoredAndFolders,
            Structure::Row => Self::Row,
            _ => Self::Stored,
        }
    }

    fn of_value(value: &Description) -> Self {
        let inside = |inner: &Description, is_plain: bool| match value.is_standard && is_plain {
            true => Self::of_value(inner),
            false => Self::Stored,
        };
        match &value.structure {
            Structure::Option(inner) => inside(inner, true),
            Structure::List(entry) => Self::Entries(inside(entry, true).into()),
            Structure::Struct(fields) => {
                let fields = fields.iter().map(|field| WantedField {
                    names: field.names.iter().map(|&name| name.to_owned()).collect(),
                    value: inside(&field.value, field.is_plain),
                });
                Self::Struct { fields: fields.collect(), is_derived: value.is_standard }
            }
            _ => Self::Stored,
        }
    }

    /// Whether the record may need the top-level column `name`.
    pub(super) fn takes(&self, name: &str) -> bool {
        let Self::Struct { fields, .. } = self else { return true };
        fields.iter().flat_map(|field| &field.names).any(|known| same_name(known, name))
    }

    /// Names `columns` as the record's fields, and says whether they are in the fields' order.
    /// `stored` names all the columns of the file. It may lack every field if `others_have_some`.
    pub(super) fn bind(
        &self,
        columns: &mut Vec<Column>,
        stored: &[&str],
        folders: &[PartitionColumn],
        others_have_some: bool,
    ) -> Result<bool, String> {
        if matches!(self, Self::StoredAndFolders | Self::Row | Self::Struct { .. }) {
            let is_new = |name: &str| !stored.iter().any(|stored| same_name(stored, name));
            let folders =
                folders.iter().filter(|folder| self.takes(&folder.name) && is_new(&folder.name));
            columns.extend(folders.map(|folder| {
                Column::new(&folder.name, Levels::default(), Shape::Folder(folder.clone()))
            }));
        }
        let Self::Struct { fields, is_derived } = self else { return Ok(false) };
        let others =
            stored.iter().copied().chain(folders.iter().map(|folder| folder.name.as_str()));
        let others: Vec<_> = others.filter(|name| !self.takes(name)).collect();
        let places = places(fields, columns, &others)?;
        if let ([first, ..], true) =
            (&fields[..], !others_have_some && places.iter().all(Option::is_none))
        {
            return Err(format!("there is no column `{}`", first.names[0]));
        }
        arrange(fields, columns, places).map(|is_complete| is_complete && *is_derived)
    }

    /// Like [`Self::bind`], within a column. A struct that lacks fields is left to go by names.
    fn bind_nested(&self, column: &mut Column) -> Result<(), String> {
        match (self, &mut column.shape) {
            (Self::Entries(wanted), Shape::List { entry, is_map: false, .. }) => {
                wanted.bind_nested(entry)
            }
            (
                Self::Struct { fields, is_derived: true },
                Shape::Struct { fields: columns, is_in_order },
            ) => {
                let others: Vec<_> = columns
                    .iter()
                    .map(|column| column.name.as_str())
                    .filter(|name| !self.takes(name))
                    .collect();
                let places = places(fields, columns, &others)
                    .map_err(|why| format!("in `{}`, {why}", column.name))?;
                if places.iter().any(Option::is_some) {
                    *is_in_order = arrange(fields, columns, places)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The place among `columns`, which are bound, of the field that answers to `name`.
    pub(super) fn column_of(&self, name: &str, columns: &[Column]) -> Option<usize> {
        let Self::Struct { fields, .. } = self else { return None };
        let field = fields.iter().find(|field| field.names.iter().any(|known| known == name))?;
        let mut places = (0..columns.len()).filter(|&at| field.names.contains(&columns[at].name));
        places.next().filter(|_| places.next().is_none())
    }
}

/// For each column, the index of its field and the name that the field knows it by.
fn places<'w>(
    fields: &'w [WantedField],
    columns: &[Column],
    unused: &[&str],
) -> Result<Vec<Option<(usize, &'w str)>>, String> {
    let owners: Vec<_> = fields
        .iter()
        .enumerate()
        .flat_map(|(at, field)| field.names.iter().map(move |_| at))
        .collect();
    let names: Vec<_> = fields.iter().flat_map(|field| &field.names).map(String::as_str).collect();
    let place = |column: &Column| {
        let name = field_for(&column.name, &names, |name| {
            columns.iter().any(|column| column.name == name)
        })?;
        Some((owners[names.iter().position(|&known| known == name)?], name))
    };
    let places: Vec<_> = columns.iter().map(place).collect();
    let is_missing =
        |&(at, _): &(&usize, &&str)| !places.iter().flatten().any(|(field, _)| field == at);
    let mut missing = owners.iter().zip(&names).filter(is_missing);
    missing
        .find_map(|(_, name)| unused.iter().find_map(|column| near_miss(name, column)))
        .map_or(Ok(places.clone()), Err)
}

/// Keeps the columns that have a place, in that order, and says whether each field has exactly one.
fn arrange(
    fields: &[WantedField],
    columns: &mut Vec<Column>,
    places: Vec<Option<(usize, &str)>>,
) -> Result<bool, String> {
    let mut placed: Vec<_> = places
        .into_iter()
        .zip(columns.drain(..))
        .filter_map(|(place, column)| Some((place?, column)))
        .collect();
    placed.sort_by_key(|&((field, _), _)| field);
    let is_complete = placed.iter().map(|&((field, _), _)| field).eq(0..fields.len());
    for ((field, name), mut column) in placed {
        fields[field].value.bind_nested(&mut column)?;
        name.clone_into(&mut column.name);
        columns.push(column);
    }
    Ok(is_complete)
}

/// The field in `wanted` that `name` stands for: itself, or else the one that differs from it
/// only in case and surrounding space and has no column of its own.
#[inline]
pub(super) fn field_for<'w>(
    name: &str,
    wanted: &[&'w str],
    is_column: impl Fn(&str) -> bool,
) -> Option<&'w str> {
    let exact = wanted.iter().find(|&&field| field == name);
    exact
        .or_else(|| wanted.iter().find(|field| same_name(field, name) && !is_column(field)))
        .copied()
}
