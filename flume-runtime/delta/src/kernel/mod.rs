//! One version of a table. `delta_kernel` replays its log, and no other module knows that crate.

mod engine;
mod files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::history_manager::{HistoryCommitType, latest_version_as_of};
use delta_kernel::{KernelError, KernelResult, SnapshotRef};
use flume_core::stage::Blame;
use flume_core::{Error, ErrorKind, Result};
use flume_io::store::access::InputFile;
use flume_io::store::folder::find;
use flume_io::store::location::Location;
use flume_io::store::partition::PartitionColumn;
use flume_parquet::table::{Declared, DeletedRows};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::engine::{Engine, ROOT, without_backtrace};
use crate::actions::{DataFile, DeletionVector, Metadata, Protocol, locate};
use crate::schema::{Mapping, Schema};
use crate::skipping::FileFacts;

/// A listing that overlaps two commits may show only the later.
const ATTEMPTS: usize = 3;

pub(crate) struct Snapshot {
    engine: Engine,
    inner: SnapshotRef,
    pub(crate) version: u64,
    pub(crate) protocol: Protocol,
    pub(crate) metadata: Metadata,
    pub(crate) schema: Schema,
    pub(crate) columns: Vec<Declared>,
}

/// Which of a snapshot's files are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    /// Those that pass a test of their partition and statistics.
    Passing(&'a dyn Fn(&FileFacts<'_>) -> bool),
}

fn refusal(root: &Path, kind: ErrorKind, reason: impl std::fmt::Display) -> Error {
    Error::new(kind, format_args!("cannot read the Delta table {}: {reason}", root.display()))
}

/// Runs the kernel, whose libraries panic on some damaged input.
fn call<T>(root: &Path, work: impl FnOnce() -> KernelResult<T>) -> Result<T> {
    let outcome = Blame::catch(work);
    let outcome = outcome.map_err(|panic| {
        refusal(root, ErrorKind::Data, format_args!("its log is damaged ({panic})"))
    })?;
    outcome.map_err(without_backtrace).map_err(|error| {
        let (kind, preface) = match error {
            KernelError::IOError(_) => (ErrorKind::Io, ""),
            KernelError::Unsupported(_) | KernelError::MaxCatalogVersion(_) => {
                (ErrorKind::Config, "it needs what Flume lacks: ")
            }
            KernelError::LogHistory(_) => {
                (ErrorKind::Config, "its log does not reach back to that time: ")
            }
            _ => (ErrorKind::Data, "its log is damaged or incomplete: "),
        };
        let text = error.to_string().replace(ROOT, "").replace("Generic delta kernel error: ", "");
        refusal(root, kind, format_args!("{preface}{text}"))
    })
}

/// Our own type for one of the kernel's, which JSON spells alike.
fn respelled<T: DeserializeOwned>(value: &impl Serialize) -> KernelResult<T> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}

impl Snapshot {
    /// `None` if there is no log at `root`.
    pub(crate) fn latest(root: &Path) -> Result<Option<Self>> {
        let engine = Engine { root: root.into() };
        let build = || delta_kernel::Snapshot::builder_for(ROOT).build(&engine);
        let is_gap = |error: &KernelError| matches!(error, KernelError::MissingVersion(_));
        let inner = call(root, || {
            let mut outcomes = std::iter::repeat_with(build).take(ATTEMPTS - 1);
            match outcomes.find(|it| !it.as_ref().is_err_and(is_gap)).unwrap_or_else(build) {
                Err(KernelError::EmptyLog) => Ok(None),
                other => other.map(Some),
            }
        })?;
        inner.map(|inner| Self::of(engine, inner)).transpose()
    }

    fn of(engine: Engine, inner: SnapshotRef) -> Result<Self> {
        let (root, table) = (&engine.root, inner.table_configuration());
        let (protocol, metadata): (Protocol, Metadata) =
            call(root, || Ok((respelled(table.protocol())?, respelled(table.metadata())?)))?;
        let schema = Schema::parse(&metadata.schema_string);
        let schema = schema.map_err(|reason| refusal(root, ErrorKind::Data, reason))?;
        let columns = schema.columns(Mapping::of(&metadata, &protocol));
        Ok(Self { version: inner.version(), engine, inner, protocol, metadata, schema, columns })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.engine.root
    }

    pub(crate) fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        refusal(self.root(), ErrorKind::Config, reason)
    }

    /// This version, or an earlier one.
    pub(crate) fn at_version(&self, version: u64) -> Result<Self> {
        if version > self.version {
            let latest = self.version;
            return Err(
                self.refuse(format_args!("it has no version {version}; the latest is {latest}"))
            );
        }
        let build = delta_kernel::Snapshot::builder_for(ROOT).at_version(version);
        let inner = call(self.root(), || match build.build(&self.engine) {
            Err(KernelError::EmptyLog | KernelError::MissingVersion(_)) => Ok(None),
            other => other.map(Some),
        })?;
        let gone = || self.refuse(format_args!("its log no longer has version {version}"));
        Self::of(self.engine.clone(), inner.ok_or_else(gone)?)
    }

    /// The last version that was committed by this many milliseconds after 1970 began.
    pub(crate) fn version_as_of(&self, millis: i64) -> Result<u64> {
        let find = || {
            latest_version_as_of(&self.inner, &self.engine, millis, HistoryCommitType::Recreatable)
        };
        Ok(call(self.root(), find)?.version)
    }

    /// When it was committed.
    pub(crate) fn time(&self) -> Result<i64> {
        call(self.root(), || self.inner.get_timestamp(&self.engine))
    }

    /// The number of the last transaction of this name.
    pub(crate) fn transaction(&self, name: &str) -> Result<Option<i64>> {
        call(self.root(), || self.inner.get_app_id_version(name, &self.engine))
    }

    pub(crate) fn write_checkpoint(&self) -> Result<()> {
        call(self.root(), || self.inner.checkpoint(&self.engine, None).map(drop))
    }

    /// Its partition columns, in the order in which they name folders.
    pub(crate) fn partition_columns(&self) -> Vec<&Declared> {
        let find =
            |name: &String| self.columns.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        self.metadata.partition_columns.iter().filter_map(find).collect()
    }

    /// The `wanted` files, oldest first, and the number of the others. Only a writer `keeps_stats`.
    pub(crate) fn files(
        &self,
        wanted: Wanted<'_>,
        keeps_stats: bool,
    ) -> Result<(Vec<DataFile>, u64)> {
        let (mut files, mut others, partition) = (Vec::new(), 0, self.partition_columns());
        let mut visit = |mut file: DataFile, stats: Option<&str>| {
            // Some writers leave out a value that is null.
            for column in &partition {
                if !file.partition_values.contains_key(&column.stored_name) {
                    file.partition_values.insert(column.stored_name.clone(), None);
                }
            }
            match wanted {
                Wanted::Passing(test) if !test(&FileFacts::new(&file.partition_values, stats)) => {
                    others += 1
                }
                _ => files.push(DataFile {
                    stats: stats.filter(|_| keeps_stats).map(Into::into),
                    ..file
                }),
            }
        };
        let (inner, with_stats) =
            (Arc::clone(&self.inner), keeps_stats || !matches!(wanted, Wanted::All));
        call(self.root(), || files::each_file(inner, &self.engine, with_stats, &mut visit))?;
        if files.iter().any(|file| file.name().is_none()) {
            let removed = call(self.root(), || files::removed(&self.inner, &self.engine))?;
            files.retain(|file| {
                !locate(self.root(), &file.path).is_ok_and(|it| removed.contains(&it))
            });
        }
        files.sort_unstable_by(|a, b| {
            (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path))
        });
        Ok((files, others))
    }

    /// One of its files, to be read.
    pub(crate) fn input(&self, file: &DataFile) -> Result<InputFile> {
        let path = locate(self.root(), &file.path).map_err(|reason| self.refuse(reason))?;
        let mut input = match Location::is_remote(&path) {
            true => InputFile::immutable(path, file.size, file.modification_time),
            false => find(&path)?.ok_or_else(|| self.lacks(&path))?.into_file()?,
        };
        let value = |column: &Declared| {
            let value = file.partition_values.get(&column.stored_name).cloned().flatten();
            PartitionColumn::new(column.name.clone(), value)
        };
        input.partition = self.partition_columns().into_iter().map(value).collect();
        if let Some(vector) = &file.deletion_vector {
            let root = flume_io::table::resolve(self.root()).map_err(|cause| self.refuse(cause))?;
            let described = serde_json::to_string(&(root, vector));
            input.deletions = Some(described.map_err(|cause| self.refuse(cause))?);
        }
        Ok(input)
    }

    fn lacks(&self, file: &Path) -> Error {
        let (version, file) = (self.version, file.display());
        let reason =
            format_args!("version {version} has {file}, which is gone, perhaps by a vacuum");
        refusal(self.root(), ErrorKind::Data, reason)
    }
}

/// Takes a file that [`Snapshot::input`] gave, in any process.
pub(crate) fn deleted_rows(file: &InputFile) -> Result<DeletedRows> {
    let Some(described) = &file.deletions else { return Ok(DeletedRows::default()) };
    let (root, vector): (PathBuf, DeletionVector) =
        serde_json::from_str(described).map_err(|cause| file.unreadable(cause))?;
    call(&root, || {
        let engine = Arc::new(Engine { root: root.as_path().into() });
        let rows = respelled::<DeletionVectorDescriptor>(&vector)?.read(engine, &ROOT.parse()?)?;
        if i64::try_from(rows.len()) != Ok(vector.cardinality) {
            let name = file.name();
            return Err(KernelError::generic(format!("it miscounts the deleted rows of {name}")));
        }
        Ok(DeletedRows(rows.into_iter().collect()))
    })
}
