//! The files that a job's workers wrote: their columns, their partitions and their entries in the log.

use flume_core::record::DataType;
use flume_core::{Error, ErrorKind, Result};
use flume_io::sink::format::{FileFormat, Piece};
use flume_io::store::access::InputFile;
use flume_io::store::partition::PartitionColumn;
use flume_io::table::{NewFile, NewFiles};
use flume_parquet::table::{Declared, Settings, TableFile};

use super::added::{describe, indexed_columns};
use super::constraints;
use super::keys::Key;
use super::operation::Operation;
use crate::actions::{DataFile, PartitionValues};
use crate::kernel::Snapshot;
use crate::schema::{Mapping, Schema};
use crate::values::partition_value;

#[derive(Default)]
pub(super) struct NewRows {
    /// The table's, once it has these rows. None are known if there is neither a table nor a row.
    pub(super) columns: Vec<Declared>,
    /// The types that the files have, each once.
    types: Vec<DataType>,
    /// The files, if their keys are wanted.
    pub(super) files: Vec<InputFile>,
    /// There are none for a delete.
    pub(super) added: Vec<DataFile>,
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, reason)
}

fn failed(cause: std::io::Error) -> Error {
    Error::io("write a file of the table", cause)
}

impl NewRows {
    /// Gives rows their places among `files`, and checks them against the `table` that the job saw.
    pub(super) fn take(
        pieces: Vec<Piece>,
        files: &mut NewFiles,
        settings: &Settings,
        table: Option<&Snapshot>,
        operation: &Operation,
        partition_columns: &[String],
    ) -> Result<Self> {
        let local = |piece: &Piece| InputFile::immutable(piece.path.clone(), piece.len, 0);
        if let (Operation::Delete(key), Some(table)) = (operation, table) {
            let keys = Self {
                columns: table.columns.clone(),
                files: pieces.iter().map(local).collect(),
                ..Self::default()
            };
            keys.key(key, partition_columns)?;
            for file in &keys.files {
                let own = TableFile::open(file.clone())?.row_type()?;
                require_key(key, &own)?;
            }
            return Ok(keys);
        }
        let (mut rows, new) = (Self::default(), files.add(pieces).map_err(failed)?);
        let mut filled = Vec::new();
        for file in new {
            let opened = TableFile::open(file.contents.clone())?;
            let own = opened.row_type()?;
            if opened.rows() > 0 {
                require_key(operation.key().unwrap_or_default(), &own)?;
                rows.types.extend((!rows.types.contains(&own)).then_some(own));
                filled.push(file);
            }
        }
        if filled.is_empty() {
            let path = files.scratch().join("no-rows");
            settings.join(&[], &path).map_err(failed)?;
            let len = path.metadata().map_err(failed)?.len();
            let own = TableFile::open(InputFile::immutable(path, len, 0))?.row_type()?;
            let is_known = own.typed_leaves().len() == own.leaves().len();
            if is_known
                || table.is_none() && matches!(operation, Operation::Create | Operation::Overwrite)
            {
                rows.types.push(own);
            }
        }
        rows.columns = rows.schema_after(table, operation)?.columns(Mapping::None);
        if !rows.columns.is_empty() {
            rows.check_partition_columns(partition_columns)?;
        }
        let indexed = indexed_columns(table.map(|table| &table.metadata));
        for NewFile { name, mut contents } in filled {
            let values = rows.partition_of(&name)?;
            contents.partition = values
                .clone()
                .into_iter()
                .map(|(name, it)| PartitionColumn::new(name, it))
                .collect();
            rows.files.extend(operation.key().map(|_| contents.clone()));
            let opened = TableFile::open(contents)?;
            constraints::check(&opened, &rows.columns)?;
            rows.added.push(describe(&opened, &name, values, indexed)?);
        }
        Ok(rows)
    }

    /// That of `table`, once it has these rows.
    pub(super) fn schema_after(
        &self,
        table: Option<&Snapshot>,
        operation: &Operation,
    ) -> Result<Schema> {
        let (old, mut types) =
            (table.map(|it| it.schema.clone()).unwrap_or_default(), self.types.iter());
        let first = match (operation, types.next()) {
            (_, None) => Ok(old),
            (Operation::Overwrite, Some(first)) => old.replaced(first),
            (_, Some(first)) => old.extended(first),
        };
        first.and_then(|schema| types.try_fold(schema, Schema::extended)).map_err(refusal)
    }

    fn column(&self, name: &str, role: &str) -> Result<&Declared> {
        match self.columns.iter().find(|column| column.name == name) {
            Some(column) if column.leaf().is_some() => Ok(column),
            Some(_) => {
                Err(refusal(format_args!("`{name}` holds several values, so it cannot be {role}")))
            }
            None => {
                let names = Vec::from_iter(self.columns.iter().map(|it| &*it.name)).join(", ");
                Err(refusal(format_args!(
                    "there is no column `{name}` to be {role}; the columns are {names}"
                )))
            }
        }
    }

    fn check_partition_columns(&self, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| self.column(name, "a partition column").map(drop))?;
        if names.len() == self.columns.len() {
            return Err(refusal("`.partition_by_columns(..)` leaves no column for the files"));
        }
        Ok(())
    }

    /// The values that the folders in `name` spell, as the log does.
    fn partition_of(&self, name: &str) -> Result<PartitionValues> {
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let value = |PartitionColumn { name, value, .. }: PartitionColumn| {
            let leaf = self.column(&name, "a partition column")?.leaf().unwrap_or_default();
            let value = partition_value(value.as_deref(), leaf);
            Ok((name, value.map_err(|reason| Error::new(ErrorKind::Data, reason))?))
        };
        PartitionColumn::all_of(folder.as_ref()).into_iter().map(value).collect()
    }

    pub(super) fn key(&self, names: &[String], partition_columns: &[String]) -> Result<Key<'_>> {
        let columns = names.iter().map(|name| self.column(name, "part of a key"));
        let are_partitions = names.iter().map(|name| partition_columns.contains(name)).collect();
        Ok(Key { columns: columns.collect::<Result<_>>()?, are_partitions })
    }
}

/// A column that the records lack would be null in every key.
fn require_key(key: &[String], row: &DataType) -> Result<()> {
    let names = Vec::from_iter(row.fields().iter().map(|(name, _)| name.as_str()));
    match key.iter().find(|name| !names.contains(&name.as_str())) {
        Some(name) => Err(refusal(format_args!(
            "the records lack `{name}` of the key; they have {}",
            names.join(", ")
        ))),
        None => Ok(()),
    }
}
