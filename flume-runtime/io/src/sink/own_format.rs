//! `write_format`: files that the user's own writer makes, from the first record to the last.
//!
//! Workers encode the records with the codec, as chunks like any others. So they are ordered,
//! partitioned and cut into shards before the driver plays each file's records to the user's writer.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::marker::PhantomData;
use std::path::Path;

use flume_core::codec::{self, Purpose};
use flume_core::stage::{Blame, Collector, Failure, Run, SinkSettings, Worker};
use flume_core::{BoxError, Result};
use serde::{Deserialize, Serialize};

use super::format::{FileFormat, Piece};
use super::own_bytes::{BytesFile, BytesSink, BytesWriter};
use super::text::{CHUNK, TextFile};
use crate::Compression;
use flume_core::parallel::try_each;

/// A file format that has a header, a footer or state for each file, for `write_format`.
///
/// Each file of the output is begun, given its records in order, and finished, on one thread. That
/// happens on the driver when the job's stages are done, for several files at a time. Until then
/// the records wait on disk, so they must round-trip through serde.
///
/// ```
/// use std::io::Write;
///
/// use flume_runtime::{BoxError, Format, pipeline};
///
/// struct JsonArray;
///
/// impl Format for JsonArray {
///     type Record<'r> = u32;
///     type File<'o> = (&'o mut dyn Write, &'static str);
///
///     fn begin<'o>(&self, out: &'o mut dyn Write) -> Result<Self::File<'o>, BoxError> {
///         write!(out, "[")?;
///         Ok((out, ""))
///     }
///     fn write(&self, (out, comma): &mut Self::File<'_>, number: &u32) -> Result<(), BoxError> {
///         Ok(write!(out, "{}{number}", std::mem::replace(comma, ","))?)
///     }
///     fn finish(&self, (out, _): Self::File<'_>) -> Result<(), BoxError> {
///         Ok(write!(out, "]")?)
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("numbers.json");
/// pipeline! { from_iter(1..4_u32).write_format(&path, JsonArray); }.run()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "[1,2,3]");
/// # Ok::<(), BoxError>(())
/// ```
pub trait Format: Send + Sync + 'static {
    /// The collection's element, which may borrow.
    type Record<'r>: Serialize + Deserialize<'r>;
    /// A file that is being written, such as another crate's writer around `out`.
    type File<'o>;

    /// Starts a file, which may get no record. What goes to `out` is buffered and compressed.
    fn begin<'o>(&self, out: &'o mut dyn Write) -> Result<Self::File<'o>, BoxError>;

    /// Adds a record.
    fn write(&self, file: &mut Self::File<'_>, record: &Self::Record<'_>) -> Result<(), BoxError>;

    /// Writes all that is left, such as a footer.
    fn finish(&self, file: Self::File<'_>) -> Result<(), BoxError>;
}

impl<F: Format> BytesSink<(F,)> {
    /// Checks the path and prepares its staging.
    pub fn open(self, run: &Run, operator: u32) -> Result<FormatFile<F>, Failure> {
        let opened = self.naming().and_then(|(extensions, compression)| {
            let (request, (format,)) = (self.request, self.format);
            let (is_one_file, threads) = (request.file()?.is_some(), run.context.options.threads);
            let player = Player { format, extensions, compression, is_one_file, threads };
            TextFile::of_bytes(
                run,
                operator,
                &request,
                (extensions, Compression::None),
                Some(player),
            )
        });
        let file = opened.map_err(|error| Failure::of(error.blaming(operator)))?;
        Ok(FormatFile(BytesFile(file), PhantomData))
    }
}

/// An opened `write_format`. The format itself stays on the driver.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct FormatFile<F>(BytesFile, PhantomData<fn(F)>);

impl<F> SinkSettings for FormatFile<F> {
    fn digest(&self) -> Option<u128> {
        self.0.digest()
    }
}

impl<F: Format> FormatFile<F> {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> FormatWriter<F> {
        FormatWriter(self.0.writer(w, ordered), PhantomData)
    }
}

/// One worker's end of `write_format`.
pub struct FormatWriter<F>(BytesWriter, PhantomData<fn(F)>);

impl<F: Format> FormatWriter<F> {
    /// Writes one record.
    pub fn write(&mut self, w: &Worker<'_>, record: &F::Record<'_>) {
        self.0.add(w, None, |bytes| Self::put(record, bytes));
    }

    /// Writes one record into the folder `name`.
    pub fn write_to(
        &mut self,
        w: &Worker<'_>,
        name: &(impl Display + ?Sized),
        record: &F::Record<'_>,
    ) {
        self.0.add(w, Some(&name), |bytes| Self::put(record, bytes));
    }

    fn put<'r>(record: &F::Record<'r>, bytes: &mut Vec<u8>) -> Result<(), Failure> {
        bytes.extend([0; LENGTH]);
        let start = bytes.len();
        codec::put_shipped::<F::Record<'r>, _>(record, bytes, Purpose::Record)
            .map_err(Failure::of)?;
        let length = u32::try_from(bytes.len() - start).map_err(|_| "a record takes over 4 GiB")?;
        bytes[start - LENGTH..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }
}

/// Each waiting record follows its length.
const LENGTH: usize = size_of::<u32>();

impl<F> Collector for FormatWriter<F> {
    fn end_task(&mut self, w: &Worker<'_>) {
        self.0.end_task(w);
    }

    fn finish(&mut self, w: &Worker<'_>) {
        self.0.finish(w);
    }
}

/// Makes files of the records that have waited.
struct Player<F> {
    format: F,
    extensions: &'static [&'static str],
    compression: Compression,
    is_one_file: bool,
    threads: usize,
}

impl<F: Format> Player<F> {
    fn play(&self, pieces: &[Piece], path: &Path) -> io::Result<()> {
        let (file, compression) = (File::create_new(path)?, self.compression);
        let mut out = Output { file, compression, chunk: Vec::new(), failure: None };
        let played = Blame::catch(|| {
            let (mut file, mut record) = (self.format.begin(&mut out)?, Vec::new());
            for piece in pieces {
                let mut records = BufReader::with_capacity(CHUNK, File::open(&piece.path)?);
                while !records.fill_buf()?.is_empty() {
                    let mut length = [0; LENGTH];
                    records.read_exact(&mut length)?;
                    record.resize(u32::from_le_bytes(length) as usize, 0);
                    records.read_exact(&mut record)?;
                    self.format.write(&mut file, &codec::take_shipped(&record)?)?;
                }
            }
            self.format.finish(file)
        });
        played.map_err(io::Error::other)?.map_err(io::Error::other)?;
        out.write_chunk();
        out.failure.map_or(Ok(()), Err)
    }

    /// Replaces `pieces` by one file.
    fn replace(&self, pieces: &[Piece]) -> io::Result<Piece> {
        let path = pieces[0].path.with_extension("finished");
        self.play(pieces, &path)?;
        pieces.iter().try_for_each(|piece| fs::remove_file(&piece.path))?;
        let (folder, len) = (pieces[0].folder.clone(), fs::metadata(&path)?.len());
        Ok(Piece { folder, path, len, ..Piece::default() })
    }
}

impl<F: Format> FileFormat for Player<F> {
    fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    fn suffix(&self) -> &'static str {
        self.compression.suffix()
    }

    fn finish(&self, pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        let files = Vec::from_iter(pieces.chunks(if self.is_one_file { usize::MAX } else { 1 }));
        let mut finished = vec![Piece::default(); files.len()];
        try_each(files.into_iter().zip(&mut finished), self.threads, |(pieces, finished)| {
            self.replace(pieces).map(|file| *finished = file)
        })?;
        Ok(finished)
    }

    /// Only a file with no records is left to make, since finishing leaves one piece at most.
    fn join(&self, pieces: &[Piece], path: &Path) -> io::Result<()> {
        pieces.first().map_or_else(|| self.play(&[], path), |only| fs::rename(&only.path, path))
    }

    fn is_same_in_every_process(&self) -> bool {
        false
    }
}

/// Keeps its first error, which a writer that flushes as it is dropped would lose.
struct Output {
    file: File,
    compression: Compression,
    chunk: Vec<u8>,
    failure: Option<io::Error>,
}

impl Output {
    fn write_chunk(&mut self) {
        let chunk = self.compression.apply(std::mem::take(&mut self.chunk));
        self.failure = self.failure.take().or(chunk.and_then(|it| self.file.write_all(&it)).err());
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() >= CHUNK {
            self.write_chunk();
        }
        match &self.failure {
            Some(failure) => Err(io::Error::new(failure.kind(), failure.to_string())),
            None => self.chunk.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
