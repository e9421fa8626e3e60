//! Sources.

pub(crate) mod access;
mod csv;
mod custom;
mod fault;
mod files;
mod items;
mod json;
mod lines;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod paths;
mod reject;
mod settings;
#[cfg(test)]
mod testing;
mod text;
mod tiling;

pub use custom::Source;
#[cfg(feature = "spark")]
pub(crate) use items::shipped::ImportedItems;
pub use reject::Reject;

pub(crate) mod generated {
    pub use super::custom::{Custom, CustomReader, CustomSource};
    pub use super::files::{Files, FilesReader, FilesSource};
    pub use super::items::{Items, ItemsReader, ItemsSource};
    pub use super::paths::Paths;
    pub use crate::formats::csv::read::{Csv, CsvReader, CsvSource};
    pub use crate::formats::json::read::{Jsonl, JsonlReader, JsonlSource};
    pub use crate::formats::lines::read::{Lines, LinesReader, LinesSource};
    #[cfg(feature = "parquet")]
    pub use crate::formats::parquet::read::{Parquet, ParquetReader, ParquetSource};
}

/// The position of the first record of a file or split, far from that of any other.
pub(crate) fn first_position(index: u64) -> u64 {
    index.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
