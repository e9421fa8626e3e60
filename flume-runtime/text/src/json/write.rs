//! `write_jsonl`.

use std::fmt::Display;
use std::path::Path;

use flume_core::stage::{Failure, Run, Worker};
use serde::{Deserialize, Serialize};

use crate::stored::{JSON_EXTENSIONS, require_keys};
use flume_io::json_text::Checked;
use flume_io::sink::batches::Batches;
use flume_io::sink::request::Request;
use flume_io::sink::text::TextFile;

/// The options of `write_jsonl`.
pub struct JsonlSink {
    request: Request,
}

impl JsonlSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()) }
    }

    flume_io::sink_options!();

    /// Checks the path and prepares its staging.
    pub fn open(mut self, run: &Run, operator: u32) -> Result<JsonlFile, Failure> {
        let opened = require_keys(&mut self.request, run).and_then(|()| {
            TextFile::open(run, operator, &self.request, JSON_EXTENSIONS, None, b"")
        });
        opened.map(JsonlFile).map_err(|error| Failure::of(error.blaming(operator)))
    }
}

/// An opened `write_jsonl`.
#[derive(Serialize, Deserialize)]
pub struct JsonlFile(TextFile);

flume_core::serialized_settings!(JsonlFile);

impl JsonlFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> JsonlWriter {
        JsonlWriter { batches: self.0.batches_without_header(w, ordered) }
    }
}

/// One worker's end of `write_jsonl`.
pub struct JsonlWriter {
    batches: Batches<Vec<u8>>,
}

flume_io::writer_calls!(JsonlWriter: Serialize);

impl JsonlWriter {
    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, row: &T) {
        self.batches.add(w, name, |text| {
            serde_json::to_writer(&mut *text, &Checked(row)).map(|()| text.push(b'\n'))
        });
    }
}
