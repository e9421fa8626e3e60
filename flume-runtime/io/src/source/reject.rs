//! A record that could not be read.

use std::fmt;

use serde::{Deserialize, Serialize};

use flume_core::{Error, ErrorKind};

/// A bad record, which `.with_rejects()` hands over where it would otherwise fail the job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reject {
    /// The file that holds it.
    pub file: String,
    /// The line on which it starts, from 1, as an editor counts. In Parquet, its row.
    pub line: u64,
    /// The record as the file has it, without its line ending.
    pub text: String,
    /// What is wrong with it.
    pub reason: String,
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.reason)
    }
}

impl Reject {
    #[doc(hidden)]
    #[must_use]
    pub fn new(file: String, line: u64, text: String, reason: String) -> Self {
        Self { file, line, text, reason }
    }

    /// The error of a job that does not take rejects.
    #[cold]
    #[doc(hidden)]
    pub fn into_error(self) -> Error {
        let advice = "`.with_rejects()` sets bad records aside";
        Error::new(ErrorKind::Data, format_args!("{self} ({advice})"))
    }
}
