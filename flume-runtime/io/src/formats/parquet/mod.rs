//! Parquet.

mod annotations;
mod encoding;
pub(crate) mod read;
mod spelling;
mod stored_type;
mod types;
pub(crate) mod write;

pub use read::{Parquet, ParquetReader, ParquetSource};
pub use write::{ParquetFile, ParquetSink, ParquetWriter};
