//! Parquet.

mod encoding;
pub(crate) mod read;
mod spelling;
mod types;
pub(crate) mod write;

pub use read::{Parquet, ParquetReader, ParquetSource};
pub use write::{ParquetFile, ParquetSink, ParquetWriter};
