//! Where files are: on this machine or on S3.

pub(crate) mod access;
pub(crate) mod folder;
pub(crate) mod location;
pub(crate) mod logged_table;
pub(crate) mod partition;
pub(crate) mod s3;
mod version;
