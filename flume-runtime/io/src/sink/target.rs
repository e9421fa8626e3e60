//! An opened file sink: what every process that writes it needs to know.

use std::path::PathBuf;

use flume_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::named_partitions::NamedPartitions;
use super::partition::{PartitionColumns, Spellings};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OutputKind {
    /// One file, or a stream.
    File,
    Directory,
    Partitioned,
}

/// What becomes of what is at the path already.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mode {
    /// No mode was given: an earlier output is replaced, if no partition is lost by that.
    Plain,
    Overwrite,
    ReplacePartitions,
    ReplaceWhere,
    Append,
}

impl Mode {
    /// Whether nothing of what is there stays.
    pub(super) fn replaces_all(self) -> bool {
        matches!(self, Self::Plain | Self::Overwrite)
    }
}

/// What decides where one part ends and the next begins.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum PartSize {
    AtMost(u64),
    Shards(u64),
}

/// Where pieces wait for the commit.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Holding {
    /// A hidden folder beside the output, which all workers must be able to reach.
    Folder(PathBuf),
    /// The driver's temporary folder. Worker processes send their pieces with their manifests.
    Driver,
    #[cfg(feature = "s3")]
    Bucket(BucketPlace),
}

#[cfg(feature = "s3")]
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct BucketPlace {
    pub(super) bucket: String,
    /// The output's own key, with no final slash.
    pub(super) key: String,
    /// The hidden folder for pieces that the driver has yet to work on.
    pub(super) staging: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// The index among the run's outputs.
    pub(super) id: usize,
    pub(crate) operator: u32,
    /// The path as the user spelled it.
    pub(super) shown: String,
    pub(super) kind: OutputKind,
    pub(super) mode: Mode,
    /// Rows may go only to these. Without `.replace_where(..)` it rules out none.
    pub(super) named: NamedPartitions,
    pub(super) part_size: PartSize,
    pub(super) columns: PartitionColumns,
    /// How the table spells its folders, if the sink writes into one.
    pub(super) spellings: Option<Spellings>,
    /// What the names of parts end in.
    pub(super) extension: String,
    /// Tells this run's parts from those of other runs.
    pub(super) run: u64,
    pub(super) holding: Holding,
    /// Whether each process makes valid files of its own pieces. Otherwise the driver does.
    pub(super) workers_finish: bool,
}

impl Target {
    pub(crate) fn io_error(&self, cause: impl std::fmt::Display) -> Error {
        Error::io(format_args!("write {}", self.shown), cause).blaming(self.operator)
    }

    /// Names this sink in an error that keeps its kind.
    pub(super) fn blame(&self, error: Error) -> Error {
        error.within(format_args!("cannot write {}", self.shown)).blaming(self.operator)
    }

    pub fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        let message = format_args!("cannot write {}: {reason}", self.shown);
        Error::new(ErrorKind::Config, message).blaming(self.operator)
    }

    pub(crate) fn data_error(&self, reason: impl std::fmt::Display) -> Error {
        let message = format_args!("cannot write {}: {reason}", self.shown);
        Error::new(ErrorKind::Data, message).blaming(self.operator)
    }
}
