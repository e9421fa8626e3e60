//! The options that all file sinks share.

use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind, Result};

use super::columns::ColumnCheck;
use super::named_partitions::NamedPartitions;
use super::partition::PartitionColumns;
use super::target::{Mode, OutputKind, PartSize};
use crate::compression::Compression;
use crate::store::location::{is_web, shown};

/// More parts than this in one folder are taken for a mistake.
const MOST_SHARDS: usize = 100_000;

/// Where a directory's parts end, unless `.max_file_size(..)` says otherwise.
const DEFAULT_PART_SIZE: u64 = 256 << 20;

/// A sink's path and options, as the user gave them.
#[derive(Default)]
pub struct Request {
    pub path: PathBuf,
    /// Whether `.partition_by(..)` names the folders.
    pub partitioned: bool,
    pub columns: PartitionColumns,
    pub compression: Option<String>,
    pub appends: bool,
    pub replaces_partitions: bool,
    pub overwrites: bool,
    pub(crate) named: NamedPartitions,
    /// What is wrong with a call of `.replace_where(..)`.
    problem: Option<String>,
    pub allows_missing_columns: bool,
    pub allows_new_columns: bool,
    pub column_check: Option<ColumnCheck>,
    /// The sources that the sink's `Row`s come from, and whether a closure may have changed those.
    pub sources: Vec<u32>,
    pub changes_rows: bool,
    pub shards: Option<usize>,
    pub max_file_size: Option<String>,
}

impl Request {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub fn replace_where(
        &mut self,
        column: &str,
        values: impl IntoIterator<Item: serde::Serialize>,
    ) {
        if let Err(problem) = self.named.add(column, values) {
            self.problem.get_or_insert(problem);
        }
    }

    /// The partitions that `.replace_where(..)` has named.
    pub fn named(&self) -> &NamedPartitions {
        &self.named
    }

    /// Ends the path in `/`, for a partitioned write. The name of a stream or of a compressed file stays
    /// as it is, and is refused later, since a folder would not be what it promises.
    pub fn name_a_folder(&mut self) {
        let last = self.path.as_os_str().as_encoded_bytes().last();
        if last.is_some_and(|&last| !std::path::is_separator(last.into()))
            && self.path != Path::new("-")
            && Compression::for_text(Some(&self.path), None) == Ok(Compression::None)
        {
            self.path.as_mut_os_string().push("/");
        }
    }

    pub fn kind(&self) -> Result<OutputKind> {
        let Some(&last) = self.path.as_os_str().as_encoded_bytes().last() else {
            return Err(Error::new(ErrorKind::Config, "the output path is empty"));
        };
        if is_web(&self.path) {
            return Err(
                self.refuse("a web address can only be read; write to a local path or a bucket")
            );
        }
        let has_columns = !self.columns.names.is_empty();
        if self.partitioned && has_columns {
            return Err(self.conflict(".partition_by(..)", ".partition_by_columns(..)"));
        }
        if std::path::is_separator(last.into()) {
            let is_partitioned = self.partitioned || has_columns;
            return Ok(if is_partitioned {
                OutputKind::Partitioned
            } else {
                OutputKind::Directory
            });
        }
        let for_directories = [
            (self.partitioned, ".partition_by(..)"),
            (has_columns, ".partition_by_columns(..)"),
            (self.appends, ".append()"),
            (self.replaces_partitions, ".replace_partitions()"),
            (self.named.is_given(), ".replace_where(..)"),
            (self.shards.is_some(), ".shards(..)"),
            (self.max_file_size.is_some(), ".max_file_size(..)"),
        ];
        match for_directories.iter().find(|(is_set, _)| *is_set) {
            None => Ok(OutputKind::File),
            Some((_, option)) => {
                Err(self
                    .refuse(format_args!("`{option}` writes a directory, so end the path in `/`")))
            }
        }
    }

    pub fn mode(&self) -> Result<Mode> {
        if let Some(problem) = &self.problem {
            return Err(self.refuse(problem));
        }
        let modes = [
            (self.appends, ".append()", Mode::Append),
            (self.replaces_partitions, ".replace_partitions()", Mode::ReplacePartitions),
            (self.named.is_given(), ".replace_where(..)", Mode::ReplaceWhere),
            (self.overwrites, ".overwrite()", Mode::Overwrite),
        ];
        let mut given = modes.into_iter().filter(|(is_set, ..)| *is_set);
        let Some((_, option, mode)) = given.next() else { return Ok(Mode::Plain) };
        if let Some((_, other, _)) = given.next() {
            return Err(self.conflict(option, other));
        }
        if matches!(mode, Mode::ReplacePartitions | Mode::ReplaceWhere)
            && self.kind()? != OutputKind::Partitioned
        {
            return Err(self.refuse(format_args!(
                "`{option}` needs `.partition_by_columns(..)` or `.partition_by(..)`"
            )));
        }
        let is_unknown = |name: &&String| !self.partitioned && !self.columns.names.contains(name);
        match self.named.columns().find(is_unknown) {
            None => Ok(mode),
            Some(name) => Err(self.refuse(format_args!(
                "`.replace_where({name:?}, ..)` needs a partition column; those are {}",
                self.columns.names.join(", ")
            ))),
        }
    }

    pub(crate) fn part_size(&self) -> Result<PartSize> {
        match (self.shards, &self.max_file_size) {
            (Some(_), Some(_)) => Err(self.conflict(".shards(..)", ".max_file_size(..)")),
            (Some(count @ 1..=MOST_SHARDS), None) => Ok(PartSize::Shards(count as u64)),
            (Some(count), None) => {
                Err(self.refuse(format_args!("`.shards({count})` must be from 1 to {MOST_SHARDS}")))
            }
            (None, Some(size)) => match size.trim().parse() {
                Ok(bytesize::ByteSize(bytes @ 1..)) => Ok(PartSize::AtMost(bytes)),
                _ => Err(self.refuse(format_args!(
                    "`.max_file_size({size:?})` needs a size above zero, such as \"128MB\""
                ))),
            },
            (None, None) if self.kind()? == OutputKind::File => Ok(PartSize::AtMost(u64::MAX)),
            (None, None) => Ok(PartSize::AtMost(DEFAULT_PART_SIZE)),
        }
    }

    /// Its path, unless that is a directory's.
    pub fn file(&self) -> Result<Option<&Path>> {
        Ok((self.kind()? == OutputKind::File).then_some(&self.path))
    }

    /// What `.compress(..)` asks for, if it was called.
    pub fn chosen_compression(&self) -> Result<Option<Compression>> {
        let parse = |name| Compression::named(name).map_err(|reason| self.refuse(reason));
        self.compression.as_deref().map(parse).transpose()
    }

    /// The columns that name folders, and so are left out of the files.
    pub fn partition_columns(&self) -> &[String] {
        self.columns.left_out()
    }

    /// Takes the names of a record's columns, and gives those that stay in the files.
    pub fn file_header(&mut self, names: Option<Vec<String>>) -> Result<Option<Vec<String>>> {
        let rest = names.map(|names| self.columns.take_from(names)).transpose();
        rest.map_err(|reason| self.refuse(reason))
    }

    pub fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        let path = shown(&self.path);
        Error::new(ErrorKind::Config, format_args!("cannot write {}: {reason}", path.display()))
    }

    pub fn conflict(&self, one: &str, other: &str) -> Error {
        self.refuse(format_args!("it has both `{one}` and `{other}`; choose one"))
    }
}

/// Adds the options of [`Request`] to a builder that has one in its field `request`.
#[macro_export]
macro_rules! sink_options {
    () => {
        /// Says that the sink's records, if they are `Row`s, come from those of these sources.
        #[must_use]
        pub fn rows_from(
            mut self,
            sources: &[u32],
            are_changed: bool,
            record: Option<&flume_core::record::Description>,
        ) -> Self {
            if record.is_some_and(|it| it.structure == flume_core::record::Structure::Row) {
                (self.request.sources, self.request.changes_rows) = (sources.to_vec(), are_changed);
            }
            self
        }

        /// Writes one folder for each name that is given to `write_to`.
        #[must_use]
        pub fn partitioned(mut self) -> Self {
            self.request.partitioned = true;
            self.request.name_a_folder();
            self
        }

        /// Names folders `column=value` after these columns, and leaves them out of the files.
        #[must_use]
        pub fn partition_by_columns(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
            self.request.columns.names =
                names.into_iter().map(|name| name.as_ref().to_owned()).collect();
            self.request.columns.are_named = true;
            self.request.name_a_folder();
            self
        }

        /// Replaces only the partitions that this run writes rows to.
        #[must_use]
        pub fn replace_partitions(mut self) -> Self {
            self.request.replaces_partitions = true;
            self
        }

        /// Replaces exactly the partitions in which `column` has one of `values`.
        #[must_use]
        pub fn replace_where(
            mut self,
            column: impl AsRef<str>,
            values: impl IntoIterator<Item: serde::Serialize>,
        ) -> Self {
            self.request.replace_where(column.as_ref(), values);
            self
        }

        /// Replaces the whole file or table, which the job may also read.
        #[must_use]
        pub fn overwrite(mut self) -> Self {
            self.request.overwrites = true;
            self
        }

        /// Lets the new rows lack columns of the rows that the job read and replaces.
        #[must_use]
        pub fn allow_missing_columns(mut self) -> Self {
            self.request.allows_missing_columns = true;
            self
        }

        /// Lets the new rows have columns that the table lacks.
        #[must_use]
        pub fn allow_new_columns(mut self) -> Self {
            self.request.allows_new_columns = true;
            self
        }

        /// Adds parts to the directory, and replaces none.
        #[must_use]
        pub fn append(mut self) -> Self {
            self.request.appends = true;
            self
        }

        /// Writes exactly `count` parts, in each partition if there are any.
        #[must_use]
        pub fn shards(mut self, count: impl TryInto<usize>) -> Self {
            self.request.shards = Some(count.try_into().unwrap_or(0));
            self
        }

        /// Starts another part before one outgrows `size`: a number of bytes, or text like `"128MB"`.
        #[must_use]
        pub fn max_file_size(mut self, size: impl ToString) -> Self {
            self.request.max_file_size = Some(size.to_string());
            self
        }

        /// Takes a `Compression` or its name.
        #[must_use]
        pub fn compress(mut self, compression: impl AsRef<str>) -> Self {
            self.request.compression = Some(compression.as_ref().to_owned());
            self
        }
    };
}
