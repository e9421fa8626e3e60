//! Keeps the files that are added to a table readable together with those that it has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::Result;
use flume_core::record::DataType;
use serde::{Deserialize, Serialize};

use crate::annotations::Annotations;
use crate::read::file_type;
use flume_io::sink::columns::{ColumnSet, Required, columns_changed, new_column, renamed_column};
use flume_io::sink::request::Request;
use flume_io::source::partition::column_for;
use flume_io::store::partition::PartitionColumn;

/// The columns of the table that a sink adds to, and of the rows that it rewrites.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TableColumns {
    /// There are none if the sink adds to no table.
    known: Option<ColumnSet>,
    /// Those that each new file must have.
    needed: Vec<(String, DataType)>,
    /// The columns of the record's type, which `skip_serializing_if` may leave out of every row.
    declared: Vec<String>,
    required: Required,
    annotations: Annotations,
    allows_new: bool,
    allows_missing: bool,
}

/// The type of the rows that a table has already, by some of its `files`.
pub(super) fn table_type(files: &[PathBuf]) -> Result<(DataType, Annotations)> {
    let (mut row, mut first) = (DataType::UNKNOWN, None);
    for path in files {
        let (mut merged, (own, annotations)) = (row.clone(), file_type(path)?);
        if merged.merge(&own, "").is_ok() {
            row = merged;
        }
        // Other engines take a table's types from its first file.
        first.get_or_insert(annotations);
    }
    Ok((row, first.unwrap_or_default()))
}

impl TableColumns {
    /// For a table of the type `table` that has `file`, and records of the type `record`. It refuses
    /// what that type shows, and has the commit look again at a table that others may change.
    pub(super) fn open(
        request: &mut Request,
        required: Required,
        (table, annotations): (&DataType, Annotations),
        file: Option<&Path>,
        record: &DataType,
    ) -> Result<Self> {
        let before = table.typed_leaves();
        let names = table.leaves().into_keys().chain(required.names.iter().cloned());
        let names = names.chain(request.partition_columns().iter().cloned());
        // Polars also writes a folder's column into its files. Nulls there would hide the folder.
        let folders = file.and_then(Path::parent).map(PartitionColumn::all_of).unwrap_or_default();
        let mut needed = if let DataType::Struct(fields) = table { fields.clone() } else { vec![] };
        needed.retain(|(name, own)| {
            *own != DataType::UNKNOWN && column_for(name, &folders).is_none()
        });
        let columns = Self {
            known: (!before.is_empty()).then(|| ColumnSet::of(names)),
            needed,
            declared: record.leaves().into_keys().collect(),
            required,
            annotations,
            allows_new: request.allows_new_columns,
            allows_missing: request.allows_missing_columns,
        };
        columns.check(&columns.declared).map_err(|reason| request.refuse(reason))?;
        request.column_check = Some(Arc::new(move |table, new| {
            let now = table_type(table)?.0.typed_leaves();
            let fits =
                now.is_empty() || now == before || now == table_type(&new[..1])?.0.typed_leaves();
            if fits { Ok(()) } else { Err(columns_changed()) }
        }));
        Ok(columns)
    }

    /// Checks the paths of the new rows' columns, if any are known.
    fn check(&self, paths: &[String]) -> Result<(), String> {
        if paths.is_empty() {
            return Ok(());
        }
        let all = || paths.iter().chain(&self.declared);
        self.required.check(all())?;
        let is_new = |path: &&String| self.known.as_ref().is_some_and(|known| !known.has(path));
        let Some(added) = paths.iter().find(is_new) else { return Ok(()) };
        let own = ColumnSet::of(all().cloned());
        match self.needed.iter().find(|(name, _)| !own.has(name)) {
            Some((gone, _)) if !(self.allows_new && self.allows_missing) => {
                Err(renamed_column(gone, added))
            }
            _ if self.allows_new => Ok(()),
            _ => Err(new_column(added)),
        }
    }

    /// Gives the table's columns the table's annotations, unless the new rows' contradict them.
    pub(super) fn conform(&self, new: &mut Annotations) -> Result<(), String> {
        new.conform(&self.annotations, |name| self.needed.iter().any(|(own, _)| own == name))
    }

    /// Checks the new `row`, and adds the columns that it lacks, to be all null.
    pub(super) fn complete(&self, row: &mut DataType) -> Result<(), String> {
        if self.known.is_none() && self.required.names.is_empty() {
            return Ok(());
        }
        self.check(&Vec::from_iter(row.leaves().into_keys()))?;
        let DataType::Struct(fields) = row else { return Ok(()) };
        let own: BTreeSet<_> = fields.iter().map(|(name, _)| name).collect();
        let mut lacking = self.needed.clone();
        lacking.retain(|(name, _)| !own.contains(name));
        fields.extend(lacking);
        Ok(())
    }
}
