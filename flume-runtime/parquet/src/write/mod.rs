//! `write_parquet`.
//!
//! A record need only be `Serialize`, so each row group learns its columns as records arrive, and
//! the schema that suits them all is settled when the files are finished.
//!
//! | step | modules |
//! |---|---|
//! | decide what is known of the types beforehand | [`sink`], [`options`], [`settings`] |
//! | take records apart into columns | [`shred`], [`header`], [`rows`], [`tree`], [`leaf`] |
//! | encode them as a row group | [`row_group`], [`chunk`], [`values`] |
//! | make files with one schema | [`finish`], [`footer`] |
//! | write a table's file again, less some rows | [`rewrite`] |

mod chunk;
mod finish;
mod footer;
mod header;
mod leaf;
mod not_null;
mod options;
mod rewrite;
mod row_group;
mod rows;
mod settings;
mod shred;
mod sink;
mod table_columns;
mod tree;
mod values;

pub use not_null::NotNull;
pub use options::{ColumnOptions, TableTypes};
pub use rewrite::Rewrite;
pub use settings::Settings;
pub use sink::{ParquetFile, ParquetSink, ParquetWriter};
