//! `write_lines` and `write_jsonl`: a record on each line.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::sink::batches::{Batches, writer_calls};
use crate::sink::fault::Fault;
use crate::sink::finite::Finite;
use crate::sink::target::{Request, Target, request_options};
use crate::sink::text::TextCodec;
use flume_core::Result;
use flume_core::stage::{Failure, Run, Worker};

#[derive(Serialize, Deserialize)]
struct TextFile {
    target: Target,
    codec: TextCodec,
    preamble: Vec<u8>,
}

impl TextFile {
    fn open(
        run: &Run,
        operator: u32,
        request: &Request,
        extension: &str,
        encoding: Option<&str>,
    ) -> Result<Self, Failure> {
        let open = || {
            let codec = TextCodec::new(request, encoding)?;
            let preamble = codec.preamble(b"").map_err(|reason| request.refuse(reason))?;
            let target = codec.open(run, operator, request, extension, b"")?;
            Ok(Self { target, codec, preamble })
        };
        open().map_err(|error: flume_core::Error| Failure::of(error.blaming(operator)))
    }

    fn batches(&self, w: &Worker<'_>, ordered: bool) -> Batches<Vec<u8>> {
        let batches = Batches::new(w, &self.target, self.codec.clone(), ordered);
        batches.pieces().preamble.get_or_init(|| self.preamble.clone());
        batches
    }
}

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

    request_options!();

    /// Writes an encoding other than UTF-8.
    #[must_use]
    pub fn encoding(mut self, label: impl AsRef<str>) -> Self {
        self.encoding = Some(label.as_ref().to_owned());
        self
    }

    /// Checks the path and prepares its staging.
    pub fn open(self, run: &Run, operator: u32) -> Result<LinesFile, Failure> {
        TextFile::open(run, operator, &self.request, "txt", self.encoding.as_deref()).map(LinesFile)
    }
}

/// An opened `write_lines`.
#[derive(Serialize, Deserialize)]
pub struct LinesFile(TextFile);

impl LinesFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> LinesWriter {
        LinesWriter { batches: self.0.batches(w, ordered) }
    }
}

/// One worker's end of `write_lines`.
pub struct LinesWriter {
    batches: Batches<Vec<u8>>,
}

impl LinesWriter {
    writer_calls!(Display);

    #[inline]
    fn add(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, line: &(impl Display + ?Sized)) {
        self.batches.add(w, name, |text| writeln!(text, "{line}"));
    }
}

/// The options of `write_jsonl`.
pub struct JsonlSink {
    request: Request,
}

impl JsonlSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()) }
    }

    request_options!();

    /// Checks the path and prepares its staging.
    pub fn open(self, run: &Run, operator: u32) -> Result<JsonlFile, Failure> {
        TextFile::open(run, operator, &self.request, "jsonl", None).map(JsonlFile)
    }
}

/// An opened `write_jsonl`.
#[derive(Serialize, Deserialize)]
pub struct JsonlFile(TextFile);

impl JsonlFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> JsonlWriter {
        JsonlWriter { batches: self.0.batches(w, ordered) }
    }
}

/// One worker's end of `write_jsonl`.
pub struct JsonlWriter {
    batches: Batches<Vec<u8>>,
}

impl JsonlWriter {
    writer_calls!(Serialize);

    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, row: &T) {
        self.batches.add(w, name, |text| {
            serde_json::to_writer(&mut *text, row).map_err(Fault::new)?;
            text.push(b'\n');
            row.serialize(Finite)
        });
    }
}
