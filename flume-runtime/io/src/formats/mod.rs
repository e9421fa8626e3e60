//! File formats. Each is a folder that holds its reader and its writer, but for
//! [`stored`], by which writers learn the columns of the files that they join or replace.

pub(crate) mod csv;
pub(crate) mod json;
pub(crate) mod lines;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod stored;

pub(crate) mod generated {
    #[cfg(feature = "parquet")]
    pub use super::parquet::*;
    pub use super::{csv::*, json::*, lines::*};
}
