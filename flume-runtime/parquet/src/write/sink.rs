//! The options of `write_parquet`, and one worker's end of it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::Result;
use flume_core::record::{DataType, LeafType, entry_path};
use flume_core::record::{Description, Structure};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;
use serde::{Deserialize, Serialize};

use super::finish::{EXTENSIONS, reason};
use super::leaf::Origin;
use super::settings::{Settings, wrappers};
use super::table_columns::{TableColumns, table_type};
use super::tree::{Columns, ROW_GROUP_ROWS};
use super::{row_group, shred};
use flume_core::record::PANDAS_KEY;
use flume_io::Compression;
use flume_io::sink::batches::Batches;
use flume_io::sink::format::Batch;
use flume_io::sink::request::Request;
use flume_io::sink::target::Target;

/// The places that a table's decimals get unless they need more, so that each run writes the same
/// type. With nine, 38 digits still hold the largest `Decimal`.
const TABLE_SCALE: u8 = 9;

/// The options of `write_parquet`.
pub struct ParquetSink {
    request: Request,
    header: Option<Vec<String>>,
    record: Option<&'static Description>,
    column_types: Vec<(String, String)>,
}

impl ParquetSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self {
            request: Request::new(path.as_ref()),
            header: None,
            record: None,
            column_types: Vec::new(),
        }
    }

    flume_io::sink_options!();

    /// Names the columns.
    #[must_use]
    pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.header = Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect());
        self
    }

    /// Declares the type of a column, by DuckDB's name for it.
    #[must_use]
    pub fn column_type(mut self, column: impl AsRef<str>, type_name: impl AsRef<str>) -> Self {
        self.column_types.push((column.as_ref().to_owned(), type_name.as_ref().to_owned()));
        self
    }

    /// Gives the record's description, if its type has one.
    #[must_use]
    pub fn described(self, record: Option<&'static Description>) -> Self {
        Self { record, ..self }
    }

    /// Checks the path and prepares its staging.
    pub fn open<T>(self, run: &Run, operator: u32, _: Witness<T>) -> Result<ParquetFile, Failure> {
        self.try_open(run, operator).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(mut self, run: &Run, operator: u32) -> Result<ParquetFile> {
        let names = self.header.as_deref().unwrap_or_default();
        if let Some(at) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(self
                .request
                .refuse(format_args!("`.header(..)` has `{}` twice", names[at])));
        }
        let decimal_scale = if self.is_part_of_table() { TABLE_SCALE } else { 0 };
        let look = |files: &[PathBuf]| Ok((table_type(files)?, files.first().cloned()));
        let ((mut table, annotations), file) = self.request.look_at_table(EXTENSIONS, look)?;
        let described = self.described_type(decimal_scale);
        let table_columns = TableColumns::open(
            &mut self.request,
            run,
            (&table, annotations),
            file.as_deref(),
            &described,
        )?;
        let mut fixed = BTreeMap::new();
        table.each_leaf("", &mut |path, leaf| {
            fixed.extend(
                (*leaf != LeafType::Unknown).then(|| (path.to_owned(), (*leaf, Origin::Table))),
            );
        });
        for (column, type_name) in &self.column_types {
            let (path, leaf_type) = self.declared(column, type_name)?;
            // The files do not have a column that names folders.
            if !self.request.partition_columns().contains(column) {
                fixed.insert(path, (leaf_type, Origin::Declared));
            }
        }
        let mut source = self.request.source_schema(run);
        if let Some(metadata) = &mut source.metadata
            && (self.header.is_some() || !self.column_types.is_empty())
        {
            metadata.remove(PANDAS_KEY);
        }
        let header = self.request.file_header(self.header)?;
        let mut expected = described;
        if let DataType::Struct(fields) = &mut expected {
            fields.retain(|(name, _)| !self.request.partition_columns().contains(name));
        }
        expected.beside(&table, &|own, table| {
            if *own == DataType::UNKNOWN {
                *own = table.clone();
            }
        });
        let codec =
            Compression::for_parquet(self.request.file()?, self.request.chosen_compression()?);
        let threads = run.context.storage.threads();
        let settings = Settings {
            compression: codec.map_err(|reason| self.request.refuse(reason))?,
            header,
            fixed,
            expected,
            wrappers: self.record.map(wrappers).unwrap_or_default(),
            source: Arc::new(source),
            table_columns,
            decimal_scale,
            threads,
            memory: (run.context.options.memory / 4 / threads as u64).min(Columns::FULL as u64)
                as usize,
        };
        Ok(ParquetFile { target: self.request.open(run, operator, settings.clone())?, settings })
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

    /// The columns as the record's type and the header give them.
    fn described_type(&self, scale: u8) -> DataType {
        let of = |value| DataType::of_description(value, scale);
        let described = self.record.map_or(DataType::UNKNOWN, |it| DataType::of_record(it, scale));
        let Some(names) = self.header.clone() else { return described };
        match (described, self.record.map(|record| &record.structure)) {
            (DataType::Struct(fields), _) if fields.len() == names.len() => DataType::Struct(
                names.into_iter().zip(fields).map(|(name, (_, own))| (name, own)).collect(),
            ),
            (_, Some(Structure::Map(_, value))) if value.structure != Structure::Any => {
                DataType::Struct(names.into_iter().map(|name| (name, of(value))).collect())
            }
            _ => {
                DataType::Struct(names.into_iter().map(|name| (name, DataType::UNKNOWN)).collect())
            }
        }
    }

    /// The path and the type that a call of `.column_type(..)` stands for.
    fn declared(&self, column: &str, type_name: &str) -> Result<(String, LeafType)> {
        if let Some(entry) = type_name.trim().strip_suffix("[]") {
            return self.declared(&entry_path(column), entry);
        }
        let unknown = || {
            let names = LeafType::names().collect::<Vec<_>>().join(", ");
            self.request.refuse(format_args!(
                "`.column_type({column:?}, {type_name:?})` names no type; use decimal(digits,places) with up to 38 digits, or one of {names}"
            ))
        };
        Ok((column.to_owned(), LeafType::named(type_name).ok_or_else(unknown)?))
    }
}

/// An opened `write_parquet`.
#[derive(Serialize, Deserialize)]
pub struct ParquetFile {
    target: Target,
    settings: Settings,
}

impl ParquetFile {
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
    const FULL: usize = 512 << 20;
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
