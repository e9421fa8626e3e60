//! Decides once for each file which column each field of the record is read from.

use std::collections::HashMap;

use flume_core::record::{Description, Structure, bind, same_name};
use serde::{Deserialize, Serialize};

use super::column::{Column, Levels, Shape, keep_a_witness};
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
        let Self::Struct { fields, is_derived } = self else {
            let is_new =
                |it: &&PartitionColumn| !stored.iter().any(|name| same_name(name, &it.name));
            let folders = folders.iter().filter(|it| !matches!(self, Self::Stored) && is_new(it));
            columns.extend(folders.map(folder_column));
            return Ok(false);
        };
        let is_complete = arrange(fields, columns, stored, folders)?;
        match fields.first().filter(|_| columns.is_empty() && !others_have_some) {
            Some(first) => Err(format!("there is no column `{}`", first.names[0])),
            None => Ok(is_complete && *is_derived),
        }
    }

    /// Like [`Self::bind`], within a column. A struct that has none of the fields is left as it is.
    fn bind_nested(&self, column: &mut Column) -> Result<(), String> {
        match (self, &mut column.shape) {
            (Self::Entries(wanted), Shape::List { entry, is_map: false, .. }) => {
                wanted.bind_nested(entry)
            }
            (
                Self::Struct { fields, is_derived: true },
                Shape::Struct { fields: columns, is_in_order },
            ) => {
                let stored = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
                let stored = Vec::from_iter(stored.iter().map(String::as_str));
                let outcome = match stored.iter().any(|name| self.takes(name)) {
                    true => arrange(fields, columns, &stored, &[]),
                    false => {
                        bind(fields, &stored, &[]).map(|_| false).map_err(|why| why.to_string())
                    }
                };
                *is_in_order = outcome.map_err(|why| format!("in `{}`, {why}", column.name))?;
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

impl AsRef<[String]> for WantedField {
    fn as_ref(&self) -> &[String] {
        &self.names
    }
}

fn folder_column(folder: &PartitionColumn) -> Column {
    Column::new(&folder.name, Levels::default(), Shape::Folder(folder.clone()))
}

/// Keeps the column of each field, in their order, and says whether each has one.
fn arrange(
    fields: &[WantedField],
    columns: &mut Vec<Column>,
    stored: &[&str],
    folders: &[PartitionColumn],
) -> Result<bool, String> {
    let folder_names = Vec::from_iter(folders.iter().map(|folder| folder.name.as_str()));
    let bound = bind(fields, stored, &folder_names).map_err(|why| why.to_string())?;
    let mut own: HashMap<_, _> = columns.drain(..).map(|it| (it.name.clone(), it)).collect();
    for (field, bound) in fields.iter().zip(bound).filter_map(|(field, it)| Some((field, it?))) {
        let mut column = match stored.get(bound.column) {
            Some(&name) => own.remove(name).expect("a column that a field takes is opened"),
            None => folder_column(&folders[bound.column - stored.len()]),
        };
        field.value.bind_nested(&mut column)?;
        bound.name.clone_into(&mut column.name);
        columns.push(column);
    }
    keep_a_witness(columns, stored.iter().filter_map(|&name| own.remove(name)));
    Ok(columns.len() == fields.len())
}
