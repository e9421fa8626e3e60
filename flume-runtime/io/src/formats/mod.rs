//! File formats. Each is a folder that holds its reader and its writer.

pub(crate) mod csv;
pub(crate) mod json;
pub(crate) mod lines;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;

pub(crate) mod generated {
    #[cfg(feature = "parquet")]
    pub use super::parquet::*;
    pub use super::{csv::*, json::*, lines::*};
}
