//! Where files are: on this machine or on S3.

pub(crate) mod access;
#[allow(dead_code)]
pub(crate) mod location;
pub(crate) mod s3;
