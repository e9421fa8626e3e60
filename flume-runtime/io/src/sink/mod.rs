//! Sinks.
//!
//! Workers format and compress records into chunks ([`batches`]), which reach hidden files in
//! the right order ([`delivery`], [`pieces`]). Once the whole job has succeeded, the pieces are
//! put together and swapped for what an earlier run wrote ([`commit`]).

mod batches;
mod commit;
mod compression;
pub(crate) mod csv;
mod custom;
mod delivery;
mod fault;
pub(crate) mod field_names;
mod finite;
mod folder_name;
mod lines;
mod manifest;
#[cfg(feature = "parquet")]
mod parquet;
mod pieces;
mod target;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use commit::Outputs;
pub use compression::Compression;
pub use custom::Sink;
pub(crate) use manifest::Written;

pub(crate) mod generated {
    pub use super::custom::{CustomSink, CustomWriter, OpenSink, Sinks, with_sinks};
    pub use super::field_names::field_names;
    pub use crate::formats::csv::write::{Absent, Columned, CsvFile, CsvSink, CsvWriter};
    pub use crate::formats::lines::write::{
        JsonlFile, JsonlSink, JsonlWriter, LinesFile, LinesSink, LinesWriter,
    };
    #[cfg(feature = "parquet")]
    pub use crate::formats::parquet::write::{ParquetFile, ParquetSink, ParquetWriter};
}
