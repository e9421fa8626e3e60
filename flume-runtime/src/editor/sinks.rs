//! Sinks and their options.

use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;

use super::collection::PCollection;
use super::sources::{Csv, Delta, Files, Jsonl, Lines, Parquet};
use flume_core::Size;
use flume_io::Sink;

/// An output that still takes options. It appears when the whole job has succeeded.
pub struct FileSink<T, Format>(PhantomData<(T, Format)>);

impl<T> PCollection<T> {
    signatures! {
        /// Writes each element on a line, by `Display`. A path that ends in `/` is a directory of parts.
        pub fn write_lines(self, path: impl AsRef<Path>) -> FileSink<T, Lines>;

        /// Writes each element as a CSV row. A path that ends in `/` is a directory of parts.
        pub fn write_csv(self, path: impl AsRef<Path>) -> FileSink<T, Csv>;

        /// Writes each element as a line of JSON. A path that ends in `/` is a directory of parts.
        pub fn write_jsonl(self, path: impl AsRef<Path>) -> FileSink<T, Jsonl>;

        /// Writes each element as a Parquet row. A path that ends in `/` is a directory of parts.
        pub fn write_parquet(self, path: impl AsRef<Path>) -> FileSink<T, Parquet>;

        /// Writes each element as a row of a Delta Lake table. One that has rows needs a mode, such as `.append()`.
        pub fn write_delta(self, path: impl AsRef<Path>) -> FileSink<T, Delta>;

        /// Writes each element with your own code. A path that ends in `/` is a directory of parts.
        pub fn write_with[R](self, path: impl AsRef<Path>, encode: impl Fn(&mut dyn Write, &T) -> R) -> FileSink<T, Files>;

        /// Writes files in your own `Format`, which may have a header, a footer and state.
        pub fn write_format(self, path: impl AsRef<Path>, format: impl flume_io::Format) -> FileSink<T, Files>;

        /// Writes the elements to your own `Sink`.
        pub fn write(self, sink: impl Sink) -> ();
    }
}

impl<T, Format> FileSink<T, Format> {
    signatures! {
        /// Names the compression, such as `"gzip"` or `"zstd"`.
        pub fn compress(self, compression: impl ToString) -> Self;

        /// Puts each record in the subfolder that the closure names.
        pub fn partition_by[Folder](self, folder: impl Fn(&T) -> Folder) -> Self;

        /// Replaces only the partitions that this run writes rows to.
        pub fn replace_partitions(self) -> Self;

        /// Replaces exactly the partitions in which `column` has one of `values`, and empties one that gets no rows.
        pub fn replace_where(self, column: impl AsRef<str>, values: impl IntoIterator) -> Self;

        /// Replaces the whole file or table, whatever its partitions. The job may also read it.
        pub fn overwrite(self) -> Self;

        /// Lets the new rows lack columns of the rows that the job read and replaces.
        pub fn allow_missing_columns(self) -> Self;

        /// Lets the new rows have columns that the table lacks.
        pub fn allow_new_columns(self) -> Self;

        /// Adds parts to the directory, and replaces none.
        pub fn append(self) -> Self;

        /// Writes exactly `n` parts.
        pub fn shards(self, n: impl TryInto<u64>) -> Self;

        /// Starts a new part at about this size, such as `"128MB"`.
        pub fn max_file_size(self, size: impl Size) -> Self;

        #[doc(hidden)]
        pub fn __settled(self) -> ();
    }
}

/// A format whose records have named fields.
pub trait Columns {}
impl Columns for Csv {}
impl Columns for Jsonl {}
impl Columns for Parquet {}
impl Columns for Delta {}

impl<T, Format: Columns> FileSink<T, Format> {
    signatures! {
        /// Writes Hive's layout: these fields name the folders, and are left out of the files.
        pub fn partition_by_columns(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self;
    }
}

impl<T> FileSink<T, Files> {
    signatures! {
        /// Says what the names of a directory's parts end in, such as `"tfrecord"`.
        pub fn extension(self, extension: impl AsRef<str>) -> Self;
    }
}

impl<T> FileSink<T, Lines> {
    signatures! {
        /// Names the text's encoding, such as `"windows-1252"`.
        pub fn encoding(self, label: impl AsRef<str>) -> Self;
    }
}

impl<T> FileSink<T, Csv> {
    signatures! {
        /// Names the columns.
        pub fn header(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Writes no row of names.
        pub fn no_header(self) -> Self;

        /// Sets the separator, such as `b';'`.
        pub fn delimiter(self, delimiter: impl Into<char>) -> Self;

        /// Sets how `None` is written, such as `"NA"`.
        pub fn null(self, text: impl AsRef<str>) -> Self;

        /// Writes one and a half as `1,5`, and separates by `;`.
        pub fn decimal_comma(self) -> Self;

        /// Sets what comes before a quote inside quotes, such as `b'\\'` for Spark.
        pub fn escape(self, escape: impl Into<char>) -> Self;

        /// Quotes no cell.
        pub fn no_quotes(self) -> Self;

        /// Keeps a spreadsheet from taking text for a formula.
        pub fn for_spreadsheet(self) -> Self;

        /// Names the text's encoding, such as `"windows-1252"`.
        pub fn encoding(self, label: impl AsRef<str>) -> Self;
    }
}

impl<T> FileSink<T, Delta> {
    signatures! {
        /// Has each row replace the table's rows that have its key, or else be added.
        pub fn upsert_by(self, key: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Takes the records for keys, and deletes the table's rows that have one.
        pub fn delete_by(self, key: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Commits only if the table has no transaction of this name with this number or a higher one.
        pub fn transaction(self, name: impl AsRef<str>, number: impl TryInto<i64>) -> Self;

        /// Names the columns.
        pub fn header(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Declares a column's type by DuckDB's name for it, such as `"decimal(12,2)"`.
        pub fn column_type(self, column: impl AsRef<str>, name: impl AsRef<str>) -> Self;
    }
}

impl<T> FileSink<T, Parquet> {
    signatures! {
        /// Names the columns.
        pub fn header(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Declares a column's type by DuckDB's name for it, such as `"decimal(12,2)"`.
        pub fn column_type(self, column: impl AsRef<str>, name: impl AsRef<str>) -> Self;
    }
}
