//! The options of `write_delta`, and what they ask of the new rows' columns.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use flume_core::Result;
use flume_core::record::{ColumnType, DataType, LeafType, Structure};
use flume_core::stage::{Failure, Run};
use flume_core::types::Witness;
use flume_io::sink::columns::Required;
use flume_io::sink::request::Request;
use flume_io::sink::target::{Mode, OutputKind};
use flume_parquet::ParquetFile;
use flume_parquet::table::{ColumnOptions, Declared, NotNull, TableTypes};

use super::features;
use super::operation::Operation;
use super::transaction::{DeltaTransaction, Intent, NEEDS_A_MODE};
use crate::kernel::{Snapshot, Wanted};
use crate::schema::check_type;
use crate::seen::Seen;
use crate::table::refuse_other_files;

/// The options of `write_delta`.
pub struct DeltaSink {
    request: Request,
    columns: ColumnOptions,
    /// Each with the option that asked for it.
    by_key: Vec<(&'static str, Operation)>,
    transaction: Option<(String, i64)>,
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl DeltaSink {
    /// A sink on the table at `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        let mut request = Request::new(path.as_ref());
        request.name_a_folder();
        // There they are typed, checked and matched as any other column is.
        request.columns.are_in_files = true;
        Self { request, columns: ColumnOptions::default(), by_key: Vec::new(), transaction: None }
    }

    flume_io::sink_options!();
    flume_parquet::column_options!();

    /// Has each row replace the table's rows that have its key, or else be added.
    #[must_use]
    pub fn upsert_by(mut self, key: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.by_key.push((".upsert_by(..)", Operation::Upsert(owned(key))));
        self
    }

    /// Takes the records for keys, and deletes the table's rows that have one.
    #[must_use]
    pub fn delete_by(mut self, key: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.by_key.push((".delete_by(..)", Operation::Delete(owned(key))));
        self
    }

    /// Commits only if the table has no transaction of this name with this number or a higher one.
    #[must_use]
    pub fn transaction(mut self, name: impl AsRef<str>, number: impl TryInto<i64>) -> Self {
        self.transaction = Some((name.as_ref().to_owned(), number.try_into().unwrap_or(-1)));
        self
    }

    /// Checks the table, and begins a write to it.
    pub fn open<T>(self, run: &Run, operator: u32, _: Witness<T>) -> Result<ParquetFile, Failure> {
        self.try_open(run, operator).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(mut self, run: &Run, operator: u32) -> Result<ParquetFile> {
        if self.request.kind()? == OutputKind::File {
            return Err(self.request.refuse("a Delta table is a folder, so end the path in `/`"));
        }
        let seen = Seen::by(run, &self.request.path)?;
        let table = seen.snapshot.as_deref();
        self.settle_partitions(table)?;
        let operation = self.operation()?;
        self.check(table, &operation)?;
        let partition_columns = self.request.columns.names.clone();
        let types = self.table_types(run, table, &operation, seen.is_any_version_read())?;
        if let Operation::Delete(key) = &operation {
            self.request.columns.names.clear();
            let structure = self.columns.record.map(|record| &record.structure);
            if !matches!(
                structure,
                Some(
                    Structure::Struct(_)
                        | Structure::Row
                        | Structure::Map(..)
                        | Structure::Flattened
                )
            ) {
                let width = self.columns.described_type(0).fields().len();
                if self.columns.header.is_none() && width > 0 && width != key.len() {
                    return Err(self.request.refuse(format_args!(
                        "the key has {} columns, and a record has {width} values",
                        key.len()
                    )));
                }
                self.columns.header.get_or_insert_with(|| key.clone());
            }
        }
        let Self { mut request, columns, transaction, .. } = self;
        let settings = columns.settings(&mut request, run, types)?;
        let intent =
            Intent { operation, partition_columns, transaction, seen, settings: settings.clone() };
        let target =
            request.open_by(run, operator, Box::new(settings.clone()), &mut |target, write| {
                Ok(Box::new(DeltaTransaction::begin(intent.clone(), target, write)?))
            })?;
        Ok(ParquetFile::new(target, settings))
    }

    /// A table keeps its partition columns, which then need not be named.
    fn settle_partitions(&mut self, table: Option<&Snapshot>) -> Result<()> {
        let (Some(table), request) = (table, &mut self.request) else { return Ok(()) };
        let own = owned(table.partition_columns().iter().map(|column| &column.name));
        if !request.columns.are_named {
            request.columns.names = own;
        } else if request.columns.names != own && !request.overwrites {
            let own = if own.is_empty() { "none".to_owned() } else { own.join(", ") };
            return Err(request.refuse(format_args!(
                "the table's partition columns are {own}; leave out `.partition_by_columns(..)`, \
                 or change them with `.overwrite()`"
            )));
        }
        Ok(())
    }

    fn operation(&mut self) -> Result<Operation> {
        let request = &mut self.request;
        let (option, operation) = match request.mode()? {
            Mode::Plain => ("", Operation::Create),
            Mode::Append => (".append()", Operation::Append),
            Mode::Overwrite => (".overwrite()", Operation::Overwrite),
            Mode::ReplacePartitions => (".replace_partitions()", Operation::ReplacePartitions),
            Mode::ReplaceWhere => {
                (".replace_where(..)", Operation::ReplaceWhere(request.named().clone()))
            }
        };
        match (&self.by_key[..], &operation) {
            ([], _) => Ok(operation),
            ([(_, by_key)], Operation::Create) => {
                request.appends = true;
                Ok(by_key.clone())
            }
            ([(own, _)], _) => Err(request.conflict(own, option)),
            ([(one, _), (other, _), ..], _) => Err(request.conflict(one, other)),
        }
    }

    /// Refuses what is sure to fail, whatever the rows.
    fn check(&self, table: Option<&Snapshot>, operation: &Operation) -> Result<()> {
        let refuse = |reason: String| self.request.refuse(reason);
        if self.transaction.as_ref().is_some_and(|(name, number)| name.is_empty() || *number < 0) {
            return Err(refuse(
                "`.transaction(..)` needs a name, and a number that is not below zero".into(),
            ));
        }
        for (path, leaf) in self.columns.declared(&self.request)? {
            check_type(leaf, &path).map_err(refuse)?;
        }
        if operation.key().is_some_and(<[String]>::is_empty) {
            return Err(refuse("its key needs a column".into()));
        }
        let Some(table) = table else {
            refuse_other_files(&self.request.path).map_err(refuse)?;
            return match operation {
                Operation::Delete(_) => {
                    Err(refuse("there is no Delta table to delete from".into()))
                }
                _ => Ok(()),
            };
        };
        features::check(table, operation).map_err(refuse)?;
        // A transaction that has been made is not refused, but left out.
        if matches!(operation, Operation::Create)
            && self.transaction.is_none()
            && !table.files(Wanted::All, false)?.0.is_empty()
        {
            return Err(refuse(NEEDS_A_MODE.into()));
        }
        Ok(())
    }

    fn table_types(
        &self,
        run: &Run,
        table: Option<&Snapshot>,
        operation: &Operation,
        is_read: bool,
    ) -> Result<TableTypes> {
        let mut types = TableTypes {
            row: DataType::UNKNOWN,
            fixed: BTreeMap::new(),
            required: Required::default(),
            is_shared: true,
            // A delete's records never join the table.
            has_only_common_types: !matches!(operation, Operation::Delete(_)),
            not_null: NotNull::default(),
        };
        let Some(table) = table else { return Ok(types) };
        let (row, own) =
            (Declared::row_type(&table.columns), self.columns.described_type(0).typed_leaves());
        types.fixed = row.typed_leaves();
        let loses_values = match operation {
            Operation::Create | Operation::Append | Operation::Delete(_) => false,
            Operation::Upsert(_) => true,
            _ => is_read,
        };
        if loses_values && !self.request.allows_missing_columns {
            types.required.names = types.fixed.keys().cloned().collect();
        }
        match operation {
            Operation::Overwrite => {
                let source = self.request.source_schema(run);
                let untyped = source.columns.iter().filter(|column| {
                    !self.request.changes_rows && matches!(column.kind, ColumnType::Untyped(_))
                });
                let untyped = BTreeSet::from_iter(untyped.map(|column| &*column.name));
                types.fixed.retain(|path, old| match own.get(path) {
                    Some(&new) => takes(*old, new),
                    None => untyped.contains(path.as_str()),
                });
                types.not_null = NotNull::while_unchanged(&table.columns);
            }
            Operation::Delete(key) => types.fixed.retain(|path, _| key.contains(path)),
            _ => (types.row, types.not_null) = (row, NotNull::of(&table.columns)),
        }
        for (path, leaf) in self.columns.declared(&self.request)? {
            let is_same = |old| old == leaf || (old, leaf) == (LeafType::Text, LeafType::Json);
            if let Some(old) = types.fixed.get(&path).filter(|&&old| !is_same(old))
                && !matches!(operation, Operation::Overwrite)
            {
                let reason = format_args!(
                    "the table's `{path}` is a {old}, and only `.overwrite()` can make it a {leaf}"
                );
                return Err(self.request.refuse(reason));
            }
        }
        for (path, old) in types.fixed.iter_mut().filter(|(_, old)| **old == LeafType::Text) {
            *old = own.get(path).copied().filter(|&it| it == LeafType::Json).unwrap_or(*old);
        }
        Ok(types)
    }
}

/// Whether a column of the type `old` keeps it, when it is overwritten by fields of the type `new`.
fn takes(old: LeafType, new: LeafType) -> bool {
    match (old, new) {
        (LeafType::Decimal { .. }, LeafType::Decimal { .. } | LeafType::Int { .. }) => true,
        _ => old.merge(new) == Some(old),
    }
}
