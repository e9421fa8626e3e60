//! The options that every source of bytes takes.

use std::io;

use serde::{Deserialize, Serialize};

use super::decompress::{Bytes, decompress};
use super::paths::Paths;
use super::selection::Selection;
use crate::Compression;
use crate::filter::Predicate;
use crate::store::access::InputFile;
use flume_core::stage::{Failure, Run};
use flume_core::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub(crate) compression: Option<Compression>,
    /// The name of an encoding other than UTF-8.
    pub encoding: Option<String>,
    /// Whether bytes that are not text become U+FFFD.
    pub is_lossy: bool,
    pub skip_rows: usize,
    pub max_record_size: usize,
}

impl Settings {
    pub fn compression_of(&self, file: &InputFile) -> Compression {
        // Without its feature, a file's own bytes are what `read_files` gives, and no text.
        let named = || Compression::of_name(&file.shown, false).available().ok();
        self.compression.or_else(named).unwrap_or(Compression::None)
    }

    /// The contents of `file`, given its bytes.
    pub fn decompress(&self, file: &InputFile, bytes: Bytes) -> io::Result<Bytes> {
        decompress(bytes, self.compression_of(file))
    }

    pub fn too_large(&self, what: &str) -> String {
        let limit = bytesize::ByteSize(self.max_record_size as u64);
        format!("{what} is larger than {limit}, the limit that `.max_record_size(..)` sets")
    }
}

/// What a builder has been told.
pub struct Request {
    pub selection: Selection,
    pub settings: Settings,
    /// What the filter after the source keeps, if the planner has read it.
    pub predicate: Option<Predicate>,
    problem: Option<String>,
}

impl Request {
    pub fn new(paths: &(impl Paths + ?Sized), max_record_size: usize) -> Self {
        let settings = Settings {
            compression: None,
            encoding: None,
            is_lossy: false,
            skip_rows: 0,
            max_record_size,
        };
        Self { selection: Selection::new(paths), settings, predicate: None, problem: None }
    }

    /// Makes `resolve` fail.
    pub fn refuse(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    pub fn compress(&mut self, name: &str) {
        match Compression::named(name).and_then(Compression::available) {
            Ok(Compression::Snappy) => self.refuse("only Parquet is compressed by Snappy".into()),
            Ok(compression) => self.settings.compression = Some(compression),
            Err(problem) => self.refuse(problem),
        }
    }

    pub fn encoding(&mut self, label: &str) {
        let known = if label.eq_ignore_ascii_case("utf-8-bom") { "utf-8" } else { label };
        match encoding_rs::Encoding::for_label_no_replacement(known.as_bytes()) {
            Some(encoding) if encoding == encoding_rs::UTF_8 => self.settings.encoding = None,
            Some(encoding) => self.settings.encoding = Some(encoding.name().to_owned()),
            None => self.refuse(format!(
                "`.encoding({label:?})` is unknown; use a name such as \"windows-1252\", \
                 \"utf-16le\" or \"shift_jis\""
            )),
        }
    }

    pub fn max_record_size(&mut self, size: &str, most: u64) {
        match size.trim().parse::<bytesize::ByteSize>() {
            Ok(size) if (1..=most).contains(&size.0) => {
                self.settings.max_record_size = usize::try_from(size.0).unwrap_or(usize::MAX);
            }
            _ => self.refuse(format!(
                "`.max_record_size({size:?})` must be a size from 1 byte to {}",
                bytesize::ByteSize(most)
            )),
        }
    }

    /// Fails if an option was wrong.
    pub fn check(&self) -> Result<()> {
        self.problem.as_ref().map_or(Ok(()), |problem| Err(Error::new(ErrorKind::Config, problem)))
    }

    /// Finds all the files.
    pub fn resolve(&self, run: &Run, operator: u32) -> Result<Vec<InputFile>, Failure> {
        let files = self.check().and_then(|()| self.selection.resolve(run));
        files.map_err(|error| Failure::of(error.blaming(operator)))
    }
}

/// The option methods of a builder with a field `request`, and for `records` a `format.text_options`.
#[macro_export]
macro_rules! source_options {
    (files, records up to $most:expr) => {
        /// Makes a path that matches no file an empty input, not an error.
        #[must_use]
        pub fn allow_empty(mut self) -> Self {
            self.request.selection.allow_empty = true;
            self
        }

        /// Says how the files are compressed, whatever their extensions.
        #[must_use]
        pub fn compress(mut self, compression: impl AsRef<str>) -> Self {
            self.request.compress(compression.as_ref());
            self
        }

        /// Sets the size above which a record fails the job.
        #[must_use]
        pub fn max_record_size(mut self, size: impl flume_core::Size) -> Self {
            self.request.max_record_size(&size.to_string(), $most);
            self
        }
    };
    (text) => {
        // A block holds less than four times this, and offsets in it are 32 bits.
        $crate::source_options!(files, records up to 1 << 30);

        /// Names the encoding of files that have no byte order mark.
        #[must_use]
        pub fn encoding(mut self, label: impl AsRef<str>) -> Self {
            self.request.encoding(label.as_ref());
            self
        }

        /// Reads bytes that are not valid in the encoding as U+FFFD.
        #[must_use]
        pub fn lossy(mut self) -> Self {
            self.request.settings.is_lossy = true;
            self
        }

        /// Skips the first lines of each file.
        #[must_use]
        pub fn skip_rows(mut self, lines: usize) -> Self {
            self.request.settings.skip_rows = lines;
            self
        }
    };
    (records) => {
        $crate::source_options!(text);

        /// Adds a spelling of dates and times, as a `strftime` pattern such as `"%d/%m/%Y"`.
        #[must_use]
        pub fn date_format(mut self, format: impl AsRef<str>) -> Self {
            match flume_core::record::TextOptions::check_date_format(format.as_ref()) {
                Ok(()) => self.format.text_options.date_formats.push(format.as_ref().to_owned()),
                Err(problem) => self.request.refuse(problem),
            }
            self
        }

        /// Leaves out the partitions in which `predicate` can keep no row.
        #[must_use]
        pub fn keep_only(mut self, predicate: $crate::filter::Predicate) -> Self {
            self.request.selection.predicate = predicate.clone();
            self.request.predicate = Some(predicate);
            self
        }
    };
}
