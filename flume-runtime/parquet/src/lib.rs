//! Parquet, on the public contracts of core and io. Users depend on `flume-runtime`, and only what
//! that crate re-exports is stable.

mod annotations;
mod declared;
mod encoding;
mod interval;
pub(crate) mod read;
mod types;
pub(crate) mod write;

pub use read::{Parquet, ParquetReader, ParquetSource};
pub use write::{ParquetFile, ParquetSink, ParquetWriter};

/// What a table with a log needs, to keep its rows in Parquet files.
pub mod table {
    pub use crate::declared::{Declared, DeclaredShape};
    pub use crate::read::{DeletedRows, RowBatch, TableFile, stored_number};
    pub use crate::write::{ColumnOptions, NotNull, Rewrite, Settings, TableTypes};
}
