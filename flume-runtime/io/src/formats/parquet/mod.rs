//! Parquet.

pub(crate) mod read;
pub(crate) mod write;

pub use read::{Parquet, ParquetReader, ParquetSource};
pub use write::{ParquetFile, ParquetSink, ParquetWriter};
