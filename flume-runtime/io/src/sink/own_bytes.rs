//! `write_with`: files of the bytes that the user's closure gives for each record.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use flume_core::stage::{Collector, Failure, Run, Worker};
use flume_core::{Result, lock};
use serde::{Deserialize, Serialize};

use super::batches::Batches;
use super::request::Request;
use super::text::{TextCodec, TextFile};
use crate::Compression;

/// The options of `write_with`, and of `write_format` with its format.
pub struct BytesSink<F = ()> {
    pub(super) request: Request,
    extension: String,
    pub(super) format: F,
}

impl BytesSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()), extension: "bin".to_owned(), format: () }
    }

    /// Makes it a `write_format`.
    pub fn in_format<F>(self, format: F) -> BytesSink<(F,)> {
        BytesSink { request: self.request, extension: self.extension, format: (format,) }
    }

    /// Checks the path and prepares its staging.
    pub fn open(self, run: &Run, operator: u32) -> Result<BytesFile, Failure> {
        let opened = self.naming().and_then(|naming| {
            TextFile::of_bytes(run, operator, &self.request, naming, None::<TextCodec>)
        });
        opened.map(BytesFile).map_err(|error| Failure::of(error.blaming(operator)))
    }
}

impl<F> BytesSink<F> {
    crate::sink_options!();

    /// Says what the names of a directory's parts end in.
    #[must_use]
    pub fn extension(mut self, extension: impl AsRef<str>) -> Self {
        extension.as_ref().trim_start_matches('.').clone_into(&mut self.extension);
        self
    }

    /// The extension of parts, and the compression that is chosen or that a name asks for.
    pub(super) fn naming(&self) -> Result<(&'static [&'static str], Compression)> {
        let Self { request, extension, .. } = self;
        if !request.partition_columns().is_empty() {
            return Err(request.refuse(
                "Flume cannot leave columns out of your own format; name the folders with \
                 `.partition_by(|x| format!(\"day={}\", x.day))`",
            ));
        }
        let whole = format!("part.{extension}");
        let name = request.file()?.unwrap_or(Path::new(&whole));
        let compression = Compression::for_bytes(name, request.chosen_compression()?);
        let compression = compression.map_err(|reason| request.refuse(reason))?;
        let own = extension.strip_suffix(compression.suffix()).unwrap_or(extension);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if own.is_empty() || own.ends_with('.') || !own.chars().all(is_plain) {
            return Err(request.refuse(format_args!(
                "`.extension({extension:?})` must be letters and digits, such as \"bin\""
            )));
        }
        Ok((extensions(own), compression))
    }
}

/// `extension`, and its first word, by which earlier parts are known. Each is kept once for good.
fn extensions(extension: &str) -> &'static [&'static str] {
    static KNOWN: Mutex<BTreeSet<&'static [&'static str]>> = Mutex::new(BTreeSet::new());
    let mut known = lock(&KNOWN);
    known.iter().copied().find(|it| it[0] == extension).unwrap_or_else(|| {
        let whole = &*extension.to_owned().leak();
        let both = &*vec![whole, whole.split('.').next().unwrap_or(whole)].leak();
        known.insert(both);
        both
    })
}

/// An opened `write_with`.
#[derive(Serialize, Deserialize)]
pub struct BytesFile(pub(super) TextFile);

flume_core::serialized_settings!(BytesFile);

impl BytesFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> BytesWriter {
        BytesWriter(self.0.batches_without_header(w, ordered))
    }
}

/// One worker's end of `write_with`.
pub struct BytesWriter(Batches<Vec<u8>>);

impl BytesWriter {
    /// Writes one record.
    #[inline]
    pub fn write<T: ?Sized, R>(
        &mut self,
        w: &Worker<'_>,
        record: &T,
        encode: impl Fn(&mut dyn Write, &T) -> Result<R, Failure>,
    ) {
        self.add(w, None, |bytes| encode(bytes, record).map(drop));
    }

    /// Writes one record into the folder `name`.
    #[inline]
    pub fn write_to<T: ?Sized, R>(
        &mut self,
        w: &Worker<'_>,
        name: &(impl Display + ?Sized),
        record: &T,
        encode: impl Fn(&mut dyn Write, &T) -> Result<R, Failure>,
    ) {
        self.add(w, Some(&name), |bytes| encode(bytes, record).map(drop));
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        w: &Worker<'_>,
        name: Option<&dyn Display>,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<(), Failure>,
    ) {
        let mut failure = None;
        // The user's error is kept whole, to be the source of the job's.
        self.0.add(w, name, |bytes| {
            failure = encode(bytes).err();
            Ok::<_, std::convert::Infallible>(())
        });
        if let Some(failure) = failure {
            let target = self.0.pieces().target();
            w.fail_record(target.operator, Failure::of(target.blame(failure.into_error())));
        }
    }
}

impl Collector for BytesWriter {
    fn end_task(&mut self, w: &Worker<'_>) {
        self.0.end_task(w);
    }

    fn finish(&mut self, w: &Worker<'_>) {
        self.0.finish(w);
    }
}
