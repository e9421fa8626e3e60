//! The options of `write_parquet`, and one worker's end of it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use flume_core::Result;
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;
use flume_io::sink::batches::Batches;
use flume_io::sink::format::Batch;
use flume_io::sink::request::Request;
use flume_io::sink::target::Target;
use serde::{Deserialize, Serialize};

use super::finish::{EXTENSIONS, reason};
use super::not_null::NotNull;
use super::options::{ColumnOptions, TableTypes};
use super::settings::Settings;
use super::table_columns::table_type;
use super::tree::{Columns, LARGEST_BATCH, ROW_GROUP_ROWS};
use super::{row_group, shred};

/// The options of `write_parquet`.
pub struct ParquetSink {
    request: Request,
    columns: ColumnOptions,
}

impl ParquetSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()), columns: ColumnOptions::default() }
    }

    flume_io::sink_options!();
    crate::column_options!();

    /// Checks the path and prepares its staging.
    pub fn open<T>(self, run: &Run, operator: u32, _: Witness<T>) -> Result<ParquetFile, Failure> {
        self.try_open(run, operator).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(mut self, run: &Run, operator: u32) -> Result<ParquetFile> {
        let look = |files: &[PathBuf]| Ok((table_type(files)?, files.first().cloned()));
        let ((row, annotations), file) = self.request.look_at_table(EXTENSIONS, look)?;
        let table = TableTypes {
            fixed: row.typed_leaves(),
            row,
            required: self.request.required_columns(run)?,
            is_shared: self.is_part_of_table(),
            has_only_common_types: false,
            not_null: NotNull::default(),
        };
        let settings = self.columns.settings_beside(
            &mut self.request,
            run,
            table,
            annotations,
            file.as_deref(),
        )?;
        Ok(ParquetFile::new(self.request.open(run, operator, settings.clone())?, settings))
    }

    /// Whether other runs are likely to write files that are read together with these.
    fn is_part_of_table(&self) -> bool {
        let Request { path, partitioned, appends, replaces_partitions, .. } = &self.request;
        let is_in_partition = path.iter().any(|name| name.as_encoded_bytes().contains(&b'='));
        *partitioned
            || *appends
            || *replaces_partitions
            || is_in_partition
            || !self.request.partition_columns().is_empty()
    }
}

/// An opened `write_parquet`.
#[derive(Serialize, Deserialize)]
pub struct ParquetFile {
    target: Target,
    settings: Settings,
}

flume_core::serialized_settings!(ParquetFile);

impl ParquetFile {
    /// For a write that has begun.
    pub fn new(target: Target, settings: Settings) -> Self {
        Self { target, settings }
    }

    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> ParquetWriter {
        let batches = Batches::new(w, &self.target, self.settings.clone(), ordered);
        ParquetWriter { batches, settings: self.settings.clone() }
    }
}

/// One worker's end of `write_parquet`.
pub struct ParquetWriter {
    batches: Batches<Columns>,
    settings: Settings,
}

impl ParquetWriter {
    #[inline]
    fn add<T: Serialize + ?Sized>(
        &mut self,
        w: &Worker<'_>,
        folder: Option<&dyn Display>,
        record: &T,
    ) {
        self.batches.add(w, folder, |columns| shred::record(columns, &self.settings, record));
    }
}

flume_io::writer_calls!(ParquetWriter: Serialize);

impl Batch for Columns {
    type Codec = Settings;
    const FULL: usize = LARGEST_BATCH;
    const MOST_ROWS: u64 = ROW_GROUP_ROWS;
    const BUDGET_SHARE: u64 = 8;
    const GATHERS: bool = true;

    #[inline]
    fn size(&self) -> usize {
        self.size
    }

    fn encode(self, settings: &Settings) -> Result<Vec<u8>, String> {
        row_group::encode(self, settings).map_err(reason)
    }

    fn absorb(&mut self, next: Self, settings: &Settings) -> Option<Self> {
        if !next.is_sparse() {
            return Some(next);
        }
        self.append(next, settings);
        None
    }

    fn encode_together(batches: Vec<Self>, settings: &Settings) -> Result<Vec<u8>, String> {
        Self::concatenate(batches, settings).encode(settings)
    }
}
