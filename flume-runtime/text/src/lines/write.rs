//! `write_lines`.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use flume_core::stage::{Failure, Run, Worker};
use serde::{Deserialize, Serialize};

use flume_io::sink::batches::Batches;
use flume_io::sink::request::Request;
use flume_io::sink::text::TextFile;

const EXTENSIONS: &[&str] = &["txt", "text", "log"];

/// The options of `write_lines`.
pub struct LinesSink {
    request: Request,
    encoding: Option<String>,
}

impl LinesSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()), encoding: None }
    }

    flume_io::sink_options!();

    /// Writes an encoding other than UTF-8.
    #[must_use]
    pub fn encoding(mut self, label: impl AsRef<str>) -> Self {
        self.encoding = Some(label.as_ref().to_owned());
        self
    }

    /// Checks the path and prepares its staging.
    pub fn open(self, run: &Run, operator: u32) -> Result<LinesFile, Failure> {
        let Self { request, encoding } = self;
        let opened = match request.partition_columns() {
            [] => TextFile::open(run, operator, &request, EXTENSIONS, encoding.as_deref(), b""),
            _ => {
                Err(request.refuse("a line has no columns; name folders with `.partition_by(..)`"))
            }
        };
        opened.map(LinesFile).map_err(|error| Failure::of(error.blaming(operator)))
    }
}

/// An opened `write_lines`.
#[derive(Serialize, Deserialize)]
pub struct LinesFile(TextFile);

flume_core::serialized_settings!(LinesFile);

impl LinesFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> LinesWriter {
        LinesWriter { batches: self.0.batches_without_header(w, ordered) }
    }
}

/// One worker's end of `write_lines`.
pub struct LinesWriter {
    batches: Batches<Vec<u8>>,
}

flume_io::writer_calls!(LinesWriter: Display);

impl LinesWriter {
    #[inline]
    fn add(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, line: &(impl Display + ?Sized)) {
        self.batches.add(w, name, |text| writeln!(text, "{line}"));
    }
}
