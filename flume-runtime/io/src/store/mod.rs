//! Where files are: on this machine or on S3.

pub(crate) mod access;
pub(crate) mod s3;
