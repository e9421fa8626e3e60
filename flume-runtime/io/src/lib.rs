//! Sources and sinks.

pub(crate) mod read;
pub(crate) mod s3;
pub(crate) mod write;
