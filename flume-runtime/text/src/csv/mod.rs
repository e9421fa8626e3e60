//! CSV and its dialects.

pub(crate) mod read;
pub(crate) mod write;

pub use read::{Csv, CsvReader, CsvSource};
pub use write::{Absent, Columned, CsvFile, CsvSink, CsvWriter};
