//! Sources and their options.

use std::io::BufRead;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;

use super::collection::PCollection;
use flume_core::{BoxError, Size};
use flume_io::{Reject, Source};

pub struct Lines;
pub struct Csv;
pub struct Jsonl;
pub struct Parquet;
pub struct Delta;
pub struct Files;

/// A format of text.
pub trait Text {}
impl Text for Lines {}
impl Text for Csv {}
impl Text for Jsonl {}

/// A format whose files hold many records.
pub trait Records {}
impl<F: Text> Records for F {}
impl Records for Parquet {}
impl Records for Delta {}

/// A collection that is read from files, and still takes options.
pub struct FileSource<T, Format>(PhantomData<(T, Format)>);

impl<T, Format> Deref for FileSource<T, Format> {
    type Target = PCollection<T>;

    fn deref(&self) -> &PCollection<T> {
        flume_core::types::never()
    }
}

signatures! {
    /// Reads each line, without its ending. `paths` is a file, a glob, a directory, `"-"`, or a list of them.
    pub fn read_lines['a](paths: impl Sized) -> FileSource<&'a str, Lines>;

    /// Reads each CSV row as a `T: Deserialize`, which may borrow. `paths` is as for `read_lines`.
    pub fn read_csv[T](paths: impl Sized) -> FileSource<T, Csv>;

    /// Reads each line of JSON as a `T: Deserialize`, which may borrow. `paths` is as for `read_lines`.
    pub fn read_jsonl[T](paths: impl Sized) -> FileSource<T, Jsonl>;

    /// Reads each Parquet row as a `T: Deserialize`, which may borrow, and only the columns that it names.
    pub fn read_parquet[T](paths: impl Sized) -> FileSource<T, Parquet>;

    /// Reads each row of a Delta Lake table as a `T: Deserialize`, as `read_parquet` would.
    pub fn read_delta[T](path: impl Sized) -> FileSource<T, Delta>;

    /// Reads each file whole, with its path.
    pub fn read_files['a](paths: impl Sized) -> FileSource<(&'a Path, &'a [u8]), Files>;

    /// Parses each file with your own code: `|path, input, emit| { ..; Ok(()) }`. `?` takes any error.
    pub fn read_with[T](paths: impl Sized, parse: impl Fn(&Path, &mut dyn BufRead, &mut dyn FnMut(T)) -> Result<(), BoxError>) -> FileSource<T, Files>;

    /// Draws an iterator's items as they are needed.
    pub fn from_iter[I: IntoIterator](items: I) -> PCollection<I::Item>;

    /// Reads your own `Source`.
    pub fn read[S: Source](source: S) -> PCollection<S::Item>;

    /// Merges collections into one, in no order.
    pub fn flatten[T, const N: usize](collections: [PCollection<T>; N]) -> PCollection<T>;
}

impl<T, Format> FileSource<T, Format> {
    signatures! {
        /// Takes a path that matches nothing for an empty input.
        pub fn allow_empty(self) -> Self;

        #[doc(hidden)]
        pub fn __settled(self) -> PCollection<T>;
    }
}

impl<T, Format: Records> FileSource<T, Format> {
    signatures! {
        /// Pairs each record with the path of its file.
        pub fn with_file['a](self) -> FileSource<(&'a str, T), Format>;

        /// Gives the good records and the bad ones apart, where a bad one would fail the job.
        pub fn with_rejects(self) -> (PCollection<T>, PCollection<Reject>);
    }
}

#[allow(clippy::wrong_self_convention, reason = "it is SQL's `AS OF`")]
impl<T> FileSource<T, Delta> {
    signatures! {
        /// Reads the table as it was at this version.
        pub fn version(self, version: impl TryInto<u64>) -> Self;

        /// Reads the table as it was at a `DateTime`, a `SystemTime`, or text such as `"2024-05-01T12:00:00Z"`.
        pub fn as_of(self, time: impl Sized) -> Self;
    }
}

/// A format whose files may be compressed as a whole.
pub trait Streamed {}
impl<F: Text> Streamed for F {}
impl Streamed for Files {}

impl<T, Format: Streamed> FileSource<T, Format> {
    signatures! {
        /// Names the compression, such as `"gzip"`, `"zstd"` or `"none"`, whatever the extension says.
        pub fn compress(self, compression: impl ToString) -> Self;

        /// Sets the size past which a record is refused, such as `"256MB"`.
        pub fn max_record_size(self, size: impl Size) -> Self;
    }
}

impl<T, Format: Text> FileSource<T, Format> {
    signatures! {
        /// Names the text's encoding, such as `"windows-1252"`.
        pub fn encoding(self, label: impl AsRef<str>) -> Self;

        /// Reads bytes that are not valid text as U+FFFD.
        pub fn lossy(self) -> Self;

        /// Skips the first `n` lines of each file, whatever they hold.
        pub fn skip_rows(self, n: impl TryInto<u64>) -> Self;
    }
}

impl<T> FileSource<T, Lines> {
    signatures! {
        /// Makes a record of each `n` lines.
        pub fn lines_per_record(self, n: impl TryInto<u64>) -> Self;

        /// Starts a record at each line that passes the test. Other lines continue the one before.
        pub fn record_start(self, is_start: impl Fn(&str) -> bool) -> Self;
    }
}

impl<T> FileSource<T, Csv> {
    signatures! {
        /// Sets the separator, such as `b';'`.
        pub fn delimiter(self, delimiter: impl Into<char>) -> Self;

        /// Takes the first row for a record, and binds columns by position.
        pub fn no_header(self) -> Self;

        /// Names the columns. A first row of those same names is skipped.
        pub fn header(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self;

        /// Reads `1,5` as one and a half.
        pub fn decimal_comma(self) -> Self;

        /// Adds a spelling of `None`, such as `"NA"`.
        pub fn null(self, text: impl AsRef<str>) -> Self;

        /// Sets what comes before a character that is text. Spark, PostgreSQL and MySQL write a backslash.
        pub fn escape(self, escape: impl Into<char>) -> Self;

        /// Takes quotes for ordinary text.
        pub fn no_quotes(self) -> Self;

        /// Skips the lines that start with this character, such as `b'#'`.
        pub fn comment(self, start: impl Into<char>) -> Self;

        /// Adds a spelling of dates and times, such as `"%d/%m/%Y"`.
        pub fn date_format(self, format: impl AsRef<str>) -> Self;
    }
}

impl<T> FileSource<T, Jsonl> {
    signatures! {
        /// Sets how deeply arrays and objects may nest.
        pub fn max_depth(self, levels: usize) -> Self;

        /// Adds a spelling of dates and times, such as `"%d/%m/%Y"`.
        pub fn date_format(self, format: impl AsRef<str>) -> Self;
    }
}
