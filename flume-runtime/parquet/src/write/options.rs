//! Works out a sink's [`Settings`] from what the user, the record's type and the table say of its columns.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use flume_core::Result;
use flume_core::record::{DataType, Description, LeafType, PANDAS_KEY, Structure, entry_path};
use flume_core::stage::Run;
use flume_io::Compression;
use flume_io::sink::columns::Required;
use flume_io::sink::request::Request;

use super::leaf::Origin;
use super::not_null::NotNull;
use super::settings::{Settings, common_form, nested_shapes, wrappers};
use super::table_columns::TableColumns;
use super::tree::LARGEST_BATCH;
use crate::annotations::Annotations;

/// The places that a table's decimals get unless they need more, so that each run writes the same
/// type. With nine, 38 digits still hold the largest `Decimal`.
const TABLE_SCALE: u8 = 9;

/// What a sink has been told of its columns.
#[derive(Default)]
pub struct ColumnOptions {
    pub header: Option<Vec<String>>,
    pub record: Option<&'static Description>,
    /// Each column with the name of its type.
    pub types: Vec<(String, String)>,
}

/// What the table that a sink writes to asks of its columns.
pub struct TableTypes {
    /// The type of the rows that stay beside the new ones, or [`DataType::UNKNOWN`].
    pub row: DataType,
    /// The types that columns must have, by their paths, if the new rows have them.
    pub fixed: BTreeMap<String, LeafType>,
    pub required: Required,
    /// Whether other runs are likely to write files that are read together with these.
    pub is_shared: bool,
    /// Whether it lacks unsigned numbers, times of day, UUIDs, intervals, and any unit but microseconds.
    pub has_only_common_types: bool,
    pub not_null: NotNull,
}

impl ColumnOptions {
    /// The settings for a table that keeps its own schema.
    pub fn settings(self, request: &mut Request, run: &Run, table: TableTypes) -> Result<Settings> {
        self.settings_beside(request, run, table, Annotations::default(), None)
    }

    /// The same for a table that has `file`, with its `annotations`.
    pub(super) fn settings_beside(
        self,
        request: &mut Request,
        run: &Run,
        table: TableTypes,
        annotations: Annotations,
        file: Option<&Path>,
    ) -> Result<Settings> {
        let names = self.header.as_deref().unwrap_or_default();
        if let Some(at) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(request.refuse(format_args!("`.header(..)` has `{}` twice", names[at])));
        }
        let decimal_scale = if table.is_shared { TABLE_SCALE } else { 0 };
        let mut expected = self.described_type(decimal_scale);
        let known = (&table.row, annotations);
        let table_columns = TableColumns::open(request, table.required, known, file, &expected)?;
        let mut fixed = BTreeMap::new();
        if table.has_only_common_types {
            expected.each_leaf("", &mut |path, leaf| {
                if common_form(*leaf) != *leaf || matches!(leaf, LeafType::Timestamp(..)) {
                    *leaf = common_form(*leaf);
                    fixed.insert(path.to_owned(), (*leaf, Origin::Common));
                }
            });
        }
        fixed.extend(table.fixed.into_iter().map(|(path, leaf)| (path, (leaf, Origin::Table))));
        for (path, leaf_type) in self.declared(request)? {
            // The files do not have a column that names folders.
            if !request.partition_columns().contains(&path) {
                fixed.insert(path, (leaf_type, Origin::Declared));
            }
        }
        let mut source = request.source_schema(run);
        if let Some(metadata) = &mut source.metadata
            && (self.header.is_some() || !self.types.is_empty())
        {
            metadata.remove(PANDAS_KEY);
        }
        if let DataType::Struct(fields) = &mut expected {
            fields.retain(|(name, _)| !request.partition_columns().contains(name));
        }
        expected.beside(&table.row, &|own, table| {
            if *own == DataType::UNKNOWN {
                *own = table.clone();
            }
        });
        let codec = Compression::for_parquet(request.file()?, request.chosen_compression()?);
        let threads = run.context.storage.threads();
        Ok(Settings {
            compression: codec.map_err(|reason| request.refuse(reason))?,
            header: request.file_header(self.header)?,
            fixed,
            has_only_common_types: table.has_only_common_types,
            shapes: nested_shapes(&expected),
            expected,
            wrappers: self.record.map(wrappers).unwrap_or_default(),
            source: Arc::new(source),
            table_columns,
            not_null: table.not_null,
            decimal_scale,
            threads,
            memory: (run.context.options.memory / 4 / threads as u64).min(LARGEST_BATCH as u64)
                as usize,
        })
    }

    /// The columns as the record's type and the header give them. Decimals get `scale`.
    pub fn described_type(&self, scale: u8) -> DataType {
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

    /// The path and the type that each call of `.column_type(..)` stands for.
    pub fn declared(&self, request: &Request) -> Result<Vec<(String, LeafType)>> {
        let declared = |(column, type_name): &(String, String)| {
            let (mut path, mut name) = (column.clone(), type_name.trim());
            while let Some(entry) = name.strip_suffix("[]") {
                (path, name) = (entry_path(&path), entry.trim());
            }
            let unknown = || {
                let names = LeafType::names().collect::<Vec<_>>().join(", ");
                request.refuse(format_args!(
                    "`.column_type({column:?}, {type_name:?})` names no type; use decimal(digits,places) with up to 38 digits, or one of {names}"
                ))
            };
            Ok((path, LeafType::named(name).ok_or_else(unknown)?))
        };
        self.types.iter().map(declared).collect()
    }
}

/// Adds the options of [`ColumnOptions`] to a builder that has them in its field `columns`.
#[macro_export]
macro_rules! column_options {
    () => {
        /// Names the columns.
        #[must_use]
        pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
            let names = names.into_iter().map(|name| name.as_ref().to_owned());
            self.columns.header = Some(names.collect());
            self
        }

        /// Declares the type of a column, by DuckDB's name for it.
        #[must_use]
        pub fn column_type(mut self, column: impl AsRef<str>, type_name: impl AsRef<str>) -> Self {
            self.columns.types.push((column.as_ref().to_owned(), type_name.as_ref().to_owned()));
            self
        }

        /// Gives the record's description, if its type has one.
        #[must_use]
        pub fn described(
            mut self,
            record: Option<&'static flume_core::record::Description>,
        ) -> Self {
            self.columns.record = record;
            self
        }
    };
}
