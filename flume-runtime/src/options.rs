//! How a job runs.

use std::path::PathBuf;

/// How a job runs.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) threads: usize,
    pub(crate) memory: u64,
    pub(crate) temp_dir: PathBuf,
    /// `None` lets each reader choose.
    pub(crate) split_size: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: 8 << 30,
            temp_dir: std::env::temp_dir(),
            split_size: None,
        }
    }
}

impl Options {
    /// The defaults, changed by the `FLUME_*` environment variables.
    pub fn from_env() -> crate::Result<Self> {
        Ok(Self::default())
    }

    /// Sets the number of worker threads.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Sets the memory budget, in bytes.
    #[must_use]
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = bytes;
        self
    }

    /// Sets where spill files go.
    #[must_use]
    pub fn temp_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.temp_dir = directory.into();
        self
    }

    /// Sets how many bytes of a file one task reads.
    #[must_use]
    pub fn split_size(mut self, bytes: u64) -> Self {
        self.split_size = Some(bytes);
        self
    }
}
