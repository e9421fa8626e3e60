//! What a commit did to one output, or would do.

use serde::Serialize;

/// One output of a run.
///
/// Only a dry run fills the three lists. They hold whole paths, sorted, and a partition's ends in
/// `/`. Markers such as `_SUCCESS` are left out.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// The operator that writes it, as an index into the report's operators.
    pub operator: usize,
    /// Its path as the job spelled it, or `None` for a [`Sink`](crate::Sink) of your own.
    pub path: Option<String>,
    /// How many files the job wrote for it.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
    /// The files and partitions that would be new.
    pub added: Vec<String>,
    /// Those whose contents would be replaced.
    pub replaced: Vec<String>,
    /// Those that would be gone.
    pub deleted: Vec<String>,
}
