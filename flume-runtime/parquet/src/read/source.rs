//! The options of `read_parquet`, and the source once its files are known.

use flume_core::Result;
use flume_core::digest::digest_of;
use flume_core::record::{Description, describe};
use flume_core::stage::{Failure, Run, SourceFiles, Splits};
use flume_core::types::Witness;
use serde::{Deserialize, Serialize};

use super::binding::Wanted;
use super::footer::{Footers, column_names, read_footer};
use super::for_writer::type_of;
use super::projection::Projection;
use super::survey::Survey;
use super::tasks::Tasks;
use crate::annotations::stored;
use crate::declared::Declared;
use flume_core::record::{Column, Schema};
use flume_io::filter::Predicate;
use flume_io::schema::{declare_columns, declare_schema};
use flume_io::sink::columns::Required;
use flume_io::source::partition::may_match;
use flume_io::source::paths::Paths;
use flume_io::source::pruning::Records;
use flume_io::source::selection::Selection;
use flume_io::store::access::InputFile;

/// The options of `read_parquet`.
pub struct Parquet {
    selection: Selection,
}

impl Parquet {
    /// A source on `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { selection: Selection::new(paths) }
    }

    /// Takes paths that match nothing for an empty input.
    #[must_use]
    pub fn allow_empty(mut self) -> Self {
        self.selection.allow_empty = true;
        self
    }

    /// Lets the source leave out the partitions in which `predicate` keeps no row.
    #[must_use]
    pub fn keep_only(mut self, predicate: Predicate) -> Self {
        self.selection.predicate = predicate;
        self
    }

    /// Finds the files and their row groups.
    pub fn open<'de, T: Deserialize<'de>>(
        self,
        run: &Run,
        operator: u32,
        _: Witness<T>,
    ) -> Result<ParquetSource, Failure> {
        self.try_open(run, operator, describe::<T>())
            .map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32, record: &Description) -> Result<ParquetSource> {
        let own_columns = &|file: &InputFile| {
            let footer = read_footer(file).ok().filter(|it| it.file_metadata().num_rows() > 0)?;
            Some(column_names(&footer).into_iter().map(str::to_owned).collect())
        };
        let files = self.selection.resolve_where(
            run,
            operator,
            &|folders| may_match(&self.selection.predicate, folders),
            Records { record, own_columns, takes_outer_folders: true },
        )?;
        declare_columns(run, &files, |files| {
            let mut required = Required::default();
            for file in files {
                required.names.extend(type_of(file)?.0.typed_leaves().into_keys());
            }
            Ok(required)
        });
        ParquetSource::of_files(run, operator, record, files, None)
    }
}

/// An opened `read_parquet`.
#[derive(Serialize, Deserialize)]
pub struct ParquetSource {
    pub(super) operator: u32,
    pub(super) files: Vec<InputFile>,
    pub(super) tasks: Tasks,
    pub(super) projection: Projection,
    /// Whether any file has a column that the record takes.
    pub(super) is_any_wanted: bool,
    pub(super) schema: Schema,
    #[serde(skip)]
    pub(super) footers: Footers,
}

impl ParquetSource {
    /// Reads `files` as they are, or with the columns that their `table` declares.
    pub fn of_files(
        run: &Run,
        operator: u32,
        record: &Description,
        files: Vec<InputFile>,
        table: Option<Vec<Declared>>,
    ) -> Result<Self> {
        let projection = Projection { wanted: Wanted::of_record(record), table };
        let footers = Footers::default();
        let (tasks, Survey { is_any_wanted, mut schema, .. }) =
            Tasks::plan(&files, &projection, &footers, &run.context.options)?;
        if let Some(table) = &projection.table {
            let column = |it: &Declared| Column {
                name: it.name.clone(),
                kind: stored(it.data_type(), None),
            };
            schema = Schema::of_file(table.iter().map(column).collect(), Default::default());
        }
        if matches!(projection.wanted, Wanted::Row) {
            declare_schema(run, operator, &schema);
        }
        Ok(Self { operator, files, tasks, projection, is_any_wanted, schema, footers })
    }
}

impl Splits for ParquetSource {
    fn task_count(&self) -> Option<u64> {
        Some(self.tasks.count())
    }

    fn bytes(&self) -> Option<u64> {
        Some(self.tasks.bytes())
    }

    fn files(&self) -> Option<SourceFiles<'_>> {
        // A `Row` spells its columns as the first file that has them does.
        let is_row = matches!(self.projection.wanted, Wanted::Row);
        let names = self.schema.columns.iter().filter(|_| is_row).map(|column| &column.name);
        let settings = digest_of(&(&self.projection, self.is_any_wanted, Vec::from_iter(names)))?;
        let listed =
            |(number, file): (_, &InputFile)| file.listed(self.tasks.of_file(number), true);
        let offset_of = |_, task| {
            let (group, rows) = self.tasks.get(task);
            group.first_row + rows.start
        };
        let files = self.files.iter().enumerate().map(listed).collect::<Option<_>>()?;
        Some(SourceFiles { settings, files, offset_of: Box::new(offset_of) })
    }
}
