//! Where files are: on this machine or on S3.

pub mod access;
pub mod folder;
pub mod location;
pub(crate) mod logged_table;
pub mod partition;
pub(crate) mod s3;
mod version;
