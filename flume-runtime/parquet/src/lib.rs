//! Parquet, on the public contracts of core and io. Users depend on `flume-runtime`, and only what
//! that crate re-exports is stable.

mod annotations;
mod encoding;
mod interval;
pub(crate) mod read;
mod types;
pub(crate) mod write;

pub use read::{Parquet, ParquetReader, ParquetSource};
pub use write::{ParquetFile, ParquetSink, ParquetWriter};
