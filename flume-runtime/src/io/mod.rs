//! Sources and sinks.

pub(crate) mod read;
pub(crate) mod write;
