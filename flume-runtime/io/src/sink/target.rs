//! An opened file sink: what every process that writes it needs to know.

use std::path::PathBuf;

use flume_core::digest::incidental;
use flume_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::named_partitions::NamedPartitions;
use super::partition::{PartitionColumns, Spellings};

/// What is written at a path.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputKind {
    /// One file, or a stream.
    File,
    /// A folder of parts.
    Directory,
    /// A folder of folders of parts.
    Partitioned,
}

/// What becomes of what is at the path already.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// No mode was given: an earlier output is replaced, if no partition is lost by that.
    Plain,
    /// All of it is replaced.
    Overwrite,
    /// The partitions that get rows are replaced.
    ReplacePartitions,
    /// The partitions in [`Target::named`] are replaced.
    ReplaceWhere,
    /// All of it stays.
    Append,
}

impl Mode {
    /// Whether nothing of what is there stays.
    pub fn replaces_all(self) -> bool {
        matches!(self, Self::Plain | Self::Overwrite)
    }
}

/// What decides where one part ends and the next begins.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum PartSize {
    AtMost(u64),
    Shards(u64),
}

/// Where pieces wait for the commit.
#[derive(Clone, Serialize, Deserialize)]
pub enum PieceLocation {
    /// A hidden folder beside the output, which all workers must be able to reach.
    Folder(PathBuf),
    /// The driver's temporary folder. Worker processes send their pieces with their manifests.
    Driver,
    /// Each process's temporary folder. Worker processes then send them to an object store.
    Store {
        /// The directory in which parts are staged.
        place: PathBuf,
        /// A hidden folder for the pieces that the driver has yet to work on.
        staging: PathBuf,
    },
}

/// A sink whose write has begun.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// The index among the run's outputs.
    #[serde(with = "incidental")]
    pub(crate) id: usize,
    pub(crate) operator: u32,
    /// The path as the user spelled it.
    #[serde(with = "incidental")]
    pub(crate) shown: String,
    /// Whether it is one file or many.
    pub kind: OutputKind,
    /// What it replaces.
    pub mode: Mode,
    /// Rows may go only to these. Without `.replace_where(..)` it rules out none.
    pub named: NamedPartitions,
    pub(crate) part_size: PartSize,
    pub(crate) columns: PartitionColumns,
    /// How the table spells its folders, if the sink writes into one.
    pub(crate) spellings: Option<Spellings>,
    /// What the names of parts end in.
    pub extension: String,
    /// Tells this run's parts from those of other runs.
    #[serde(with = "incidental")]
    pub run: u64,
    /// Its table chooses this.
    #[serde(with = "incidental")]
    pub piece_location: PieceLocation,
    /// Whether each process makes valid files of its own pieces. Otherwise the driver does.
    #[serde(with = "incidental")]
    pub(crate) workers_finish: bool,
}

impl Target {
    /// A path within the directory, as it would be after the sink's own.
    pub fn show(&self, name: &str) -> String {
        format!("{}/{name}", self.shown.trim_end_matches('/'))
    }

    /// The error for a write that failed.
    pub fn io_error(&self, cause: impl std::fmt::Display) -> Error {
        Error::io(format_args!("write {}", self.shown), cause).blaming(self.operator)
    }

    /// Names this sink in an error that keeps its kind.
    pub fn blame(&self, error: Error) -> Error {
        error.within(format_args!("cannot write {}", self.shown)).blaming(self.operator)
    }

    /// The error for a write that may not go ahead.
    pub fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        let message = format_args!("cannot write {}: {reason}", self.shown);
        Error::new(ErrorKind::Config, message).blaming(self.operator)
    }

    pub(crate) fn data_error(&self, reason: impl std::fmt::Display) -> Error {
        let message = format_args!("cannot write {}: {reason}", self.shown);
        Error::new(ErrorKind::Data, message).blaming(self.operator)
    }
}
