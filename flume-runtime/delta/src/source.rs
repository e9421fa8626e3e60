//! `read_delta`: chooses a version and its files, and leaves their rows to the Parquet reader.

use std::path::PathBuf;
use std::sync::Arc;

use flume_core::record::{Description, describe, same_name};
use flume_core::stage::{Failure, Run, Splits, Worker};
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};
use flume_io::filter::Predicate;
use flume_io::source::partition::names_of_fields;
use flume_io::source::paths::Paths;
use flume_io::source::selection::Selection;
use flume_parquet::{ParquetReader, ParquetSource};
use serde::{Deserialize, Serialize};

use crate::instant::Instant;
use crate::kernel::{Snapshot, deleted_rows};
use crate::seen::Seen;
use crate::table::{DeltaTable, refuse_other_files};

enum Past {
    Version(u64),
    Time(i64),
}

/// The options of `read_delta`.
pub struct Delta {
    paths: Vec<PathBuf>,
    pasts: Vec<Result<Past, String>>,
    allows_empty: bool,
    predicate: Predicate,
}

impl Delta {
    /// A source on the table at `path`.
    pub fn new(path: &(impl Paths + ?Sized)) -> Self {
        let mut paths = Vec::new();
        path.list(&mut paths);
        Self { paths, pasts: Vec::new(), allows_empty: false, predicate: Predicate::default() }
    }

    /// Takes a path that has no table for an empty input.
    #[must_use]
    pub fn allow_empty(self) -> Self {
        Self { allows_empty: true, ..self }
    }

    /// Reads the table as it was at this version.
    #[must_use]
    pub fn version(mut self, version: impl TryInto<u64>) -> Self {
        let below_zero = |_| "`.version(..)` is below zero".to_owned();
        self.pasts.push(version.try_into().map(Past::Version).map_err(below_zero));
        self
    }

    /// Reads the table as it was at this time.
    #[must_use]
    pub fn as_of(mut self, time: impl Instant) -> Self {
        self.pasts.push(time.millis().map(Past::Time));
        self
    }

    /// Lets the source leave out the files in which `predicate` keeps no row.
    #[must_use]
    pub fn keep_only(self, predicate: Predicate) -> Self {
        Self { predicate, ..self }
    }

    /// Replays the log, and finds the files' row groups.
    pub fn open<'de, T: Deserialize<'de>>(
        self,
        run: &Run,
        operator: u32,
        _: Witness<T>,
    ) -> Result<DeltaSource, Failure> {
        let opened = self.try_open(run, operator, describe::<T>());
        opened.map(DeltaSource).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32, record: &Description) -> Result<ParquetSource> {
        let nothing = || ParquetSource::of_files(run, operator, record, Vec::new(), None);
        if self.paths.is_empty() && self.allows_empty {
            return nothing();
        }
        let [path] = &self.paths[..] else {
            let message = "`read_delta` takes one table; read each by itself, and `flatten` them";
            return Err(Error::new(ErrorKind::Config, message));
        };
        let refuse = |reason: &str| {
            Error::new(ErrorKind::Config, format_args!("cannot read {}: {reason}", path.display()))
        };
        let seen = Seen::by(run, path)?;
        let Some(latest) = &seen.snapshot else {
            if !self.allows_empty || !self.pasts.is_empty() {
                return Err(refuse(
                    "it is no Delta table, since it has no `_delta_log` with a commit; name the \
                     table's own folder, or add `.allow_empty()` if no table is fine",
                ));
            }
            refuse_other_files(path).map_err(|reason| refuse(&reason))?;
            seen.note_read(None, Vec::new());
            return nothing();
        };
        let snapshot = match &self.pasts[..] {
            [] => Arc::clone(latest),
            [Ok(Past::Version(version))] => latest.at_version(*version)?.into(),
            [Ok(Past::Time(time))] => latest.at_version(latest.version_as_of(*time)?)?.into(),
            [Err(problem)] => return Err(refuse(problem)),
            _ => return Err(refuse("give one `.version(..)` or one `.as_of(..)`")),
        };
        refuse_unsupported(&snapshot, record)?;
        let columns = snapshot.columns.clone();
        let fields = names_of_fields(record.fields().unwrap_or_default());
        if !self.pasts.is_empty() {
            seen.note_past_read();
        }
        // No later commit changes a past version.
        let table = DeltaTable { snapshot, fields, seen: self.pasts.is_empty().then_some(seen) };
        let mut selection = Selection::of_tables(vec![Arc::new(table)]);
        selection.predicate = self.predicate;
        selection.allow_empty = true;
        let inputs = selection.resolve_by_predicate(run, operator)?;
        ParquetSource::of_files(run, operator, record, inputs, Some(columns))
    }
}

fn refuse_unsupported(snapshot: &Snapshot, record: &Description) -> Result<()> {
    let is_taken = |column: &str| {
        let mut names = record.fields().into_iter().flatten().flat_map(|field| field.names);
        record.fields().is_none() || names.any(|name| same_name(name, column))
    };
    match snapshot.schema.unsupported().find(|(column, _)| is_taken(column)) {
        Some((column, kind)) => Err(snapshot.refuse(format_args!(
            "its column `{column}` has the type {kind}, which Flume lacks; read a struct without it"
        ))),
        None => Ok(()),
    }
}

/// An opened `read_delta`.
#[derive(Serialize, Deserialize)]
pub struct DeltaSource(ParquetSource);

impl DeltaSource {
    /// One worker's end of the source.
    #[must_use]
    pub fn reader(&self, w: &Worker<'_>) -> ParquetReader<'_> {
        self.0.reader(w).without(deleted_rows)
    }
}

impl Splits for DeltaSource {
    fn task_count(&self) -> Option<u64> {
        self.0.task_count()
    }

    fn bytes(&self) -> Option<u64> {
        self.0.bytes()
    }

    fn files(&self) -> Option<flume_core::stage::SourceFiles<'_>> {
        self.0.files()
    }
}
