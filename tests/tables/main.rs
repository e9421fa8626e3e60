//! Partitioned Parquet tables.

#[cfg(feature = "public-data")]
mod engines;
#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
mod parts;
mod warehouse;
