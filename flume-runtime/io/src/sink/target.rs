//! What a file sink asks for, and what every process that writes it needs to know.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compression::Compression;
use flume_core::{Error, ErrorKind, Result};

/// The options that all file sinks share.
pub(crate) struct Request {
    pub(crate) path: PathBuf,
    pub(crate) partitioned: bool,
    pub(crate) compression: Option<String>,
}

impl Request {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), partitioned: false, compression: None }
    }

    pub(crate) fn layout(&self) -> Result<Layout> {
        let last = self.path.as_os_str().as_encoded_bytes().last();
        match (last.map(|&byte| std::path::is_separator(byte.into())), self.partitioned) {
            (None, _) => Err(Error::new(ErrorKind::Config, "the output path is empty")),
            (Some(true), true) => Ok(Layout::Partitioned),
            (Some(true), false) => Ok(Layout::Directory),
            (Some(false), false) => Ok(Layout::File),
            (Some(false), true) => {
                Err(self.refuse("`.partition_by(..)` writes a directory, so end the path in `/`"))
            }
        }
    }

    /// What `.compress(..)` asks for, if it was called.
    pub(crate) fn chosen_compression(&self) -> Result<Option<Compression>> {
        let parse = |name| Compression::named(name).map_err(|reason| self.refuse(reason));
        self.compression.as_deref().map(parse).transpose()
    }

    pub(crate) fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        let path = self.path.display();
        Error::new(ErrorKind::Config, format_args!("cannot write {path}: {reason}"))
    }
}

/// Adds the options of [`Request`] to a builder that has one in its field `request`.
macro_rules! request_options {
    () => {
        /// Writes one folder for each name that is given to `write_to`.
        #[must_use]
        pub fn partitioned(mut self) -> Self {
            self.request.partitioned = true;
            self
        }

        /// Takes a [`Compression`](crate::Compression) or its name.
        #[must_use]
        pub fn compress(mut self, compression: impl AsRef<str>) -> Self {
            self.request.compression = Some(compression.as_ref().to_owned());
            self
        }
    };
}
pub(crate) use request_options;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Layout {
    File,
    Directory,
    Partitioned,
}

/// How chunks become files.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Format {
    /// A file is a header and then chunks, end to end.
    Text {
        /// The contents of a file with no records.
        empty: Vec<u8>,
    },
    #[cfg(feature = "parquet")]
    Parquet(crate::formats::parquet::write::Settings),
}

/// An opened file sink.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    /// The index among the run's outputs.
    pub(crate) id: usize,
    pub(crate) operator: u32,
    /// The path as the user spelled it.
    pub(crate) shown: String,
    pub(crate) layout: Layout,
    pub(crate) format: Format,
    /// What the names of part files end in.
    pub(crate) extension: String,
    /// The hidden folder where pieces wait for the commit.
    pub(crate) staging: PathBuf,
}

impl Target {
    pub(crate) fn is_remote(&self) -> bool {
        crate::store::s3::split(&self.staging).is_some()
    }

    pub(crate) fn io_error(&self, cause: impl std::fmt::Display) -> Error {
        Error::io(format_args!("write {}", self.shown), cause).blaming(self.operator)
    }

    pub(crate) fn data_error(&self, reason: impl std::fmt::Display) -> Error {
        let message = format_args!("cannot write {}: {reason}", self.shown);
        Error::new(ErrorKind::Data, message).blaming(self.operator)
    }
}
