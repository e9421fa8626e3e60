//! `read_with`: each file as a stream, for the user's own parser.
//!
//! The source's records are the open files. The macro puts the parser after it as a `parallel_do`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flume_core::stage::{Failure, Reader, Run, SourceFiles, Splits, Worker};
use flume_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::decompress::{Bytes, decompress};
use super::files::FilesSource;
use super::paths::Paths;
use super::selection::open_once;
use super::settings::{Request, Settings};
use super::tiling::Task;
use crate::store::access::InputFile;
use crate::{Compression, LongTasks};

const MAX_RECORD_SIZE: usize = 256 << 20;
const BUFFER_SIZE: usize = 128 << 10;

/// The builder of `read_with`.
pub struct Streams {
    request: Request,
}

impl Streams {
    /// Reads the files of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        Self { request: Request::new(paths, MAX_RECORD_SIZE) }
    }

    crate::source_options!(files, records up to 1 << 40);

    /// Finds the files.
    pub fn open(self, run: &Run, operator: u32) -> Result<StreamsSource, Failure> {
        FilesSource::open(self.request, run, operator).map(StreamsSource)
    }
}

/// The files of `read_with`.
#[derive(Serialize, Deserialize)]
pub struct StreamsSource(FilesSource);

impl Splits for StreamsSource {
    fn task_count(&self) -> Option<u64> {
        self.0.task_count()
    }

    fn bytes(&self) -> Option<u64> {
        self.0.bytes()
    }

    fn why_unsplit(&self) -> Option<String> {
        let [file] = &self.0.files[..] else { return None };
        Some(format!("{} has one parser, so it cannot be split", file.name()))
    }

    fn files(&self) -> Option<SourceFiles<'_>> {
        self.0.files()
    }
}

impl StreamsSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> StreamsReader<'_> {
        worker.attached::<LongTasks>().0.set(true);
        StreamsReader { source: &self.0, task: Task::default(), file: 0, is_fresh: false }
    }
}

/// Opens one file after another. Each is a block of one record.
pub struct StreamsReader<'s> {
    source: &'s FilesSource,
    task: Task,
    file: usize,
    is_fresh: bool,
}

impl<'s> StreamsReader<'s> {
    /// The file, at its start.
    pub fn next<'r>(&'r mut self, worker: &'r Worker<'r>) -> Option<OpenStream<'r>> {
        let FilesSource { files, settings, operator, .. } = self.source;
        let file = files.get(self.file).filter(|_| std::mem::take(&mut self.is_fresh))?;
        let compression = settings.compression.unwrap_or(Compression::of_name(&file.shown, true));
        let opened = open_once(file, worker.context())
            .and_then(|bytes| decompress(bytes, compression).map_err(|it| file.unreadable(it)));
        let bytes = opened.map_err(|error| worker.fail(error.blaming(*operator))).ok()?;
        let watched = Watched { bytes, file, worker, failure: None };
        let input = Input { bytes: BufReader::with_capacity(BUFFER_SIZE, watched), settings };
        Some(OpenStream { input, operator: *operator })
    }
}

impl Reader for StreamsReader<'_> {
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.source.next_task(&mut self.task, worker)
    }

    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let next = self.source.next_file(&mut self.task, worker);
        (self.file, self.is_fresh) = (next.unwrap_or(self.file), next.is_some());
        self.is_fresh && !worker.stopped()
    }

    fn place(&self) -> Option<String> {
        Some(self.source.files.get(self.file)?.shown.display().to_string())
    }
}

/// One file, for the user's parser.
pub struct OpenStream<'r> {
    input: Input<'r>,
    operator: u32,
}

impl<'r> OpenStream<'r> {
    /// Calls the parser. Its records may borrow the path.
    #[inline(always)]
    pub fn parse<R>(&mut self, parser: impl FnOnce(&'r Path, &mut dyn BufRead) -> R) -> R {
        parser(&self.input.bytes.get_ref().file.shown, &mut self.input)
    }

    /// Takes the parser's result. A file that could not be read fails the job whatever that is,
    /// since a parser may well take an error for the end.
    pub fn end(self, result: Result<(), Failure>) {
        let Watched { file, worker, failure, .. } = self.input.bytes.into_inner();
        worker.advance(file.len);
        match (failure, result) {
            _ if worker.input_has_ended() => {}
            (Some(error), _) => worker.fail(error.blaming(self.operator)),
            (None, Err(failure)) => worker.fail_record(self.operator, failure),
            (None, Ok(())) => {}
        }
    }
}

/// A file's contents, which end early once the job has no more use for them.
struct Watched<'r> {
    bytes: Bytes,
    file: &'r InputFile,
    worker: &'r Worker<'r>,
    failure: Option<Error>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.failure.is_some() || self.worker.stopped() || self.worker.input_has_ended() {
            // The first error may have been skipped, as `lines().flatten()` does, and so would be
            // every later one, without end.
            return Ok(0);
        }
        self.bytes.read(buffer).inspect_err(|cause| {
            if cause.kind() != io::ErrorKind::Interrupted {
                self.failure = Some(self.file.unreadable(cause));
            }
        })
    }
}

/// Refuses any one call that would hold more than a record may.
struct Input<'r> {
    bytes: BufReader<Watched<'r>>,
    settings: &'r Settings,
}

impl<'r> Input<'r> {
    fn limited(
        &mut self,
        read: impl FnOnce(&mut io::Take<&mut BufReader<Watched<'r>>>) -> io::Result<usize>,
    ) -> io::Result<usize> {
        // A line's ending is no part of it.
        let mut bytes = (&mut self.bytes).take(self.settings.max_record_size as u64 + 3);
        let count = read(&mut bytes);
        if bytes.limit() == 0 { Err(self.too_large()) } else { count }
    }

    #[cold]
    fn too_large(&mut self) -> io::Error {
        let (reason, buffered) = (self.settings.too_large("a record"), self.bytes.buffer().len());
        self.bytes.consume(buffered);
        let watched = self.bytes.get_mut();
        watched.failure.get_or_insert(watched.file.unreadable(&reason));
        io::Error::other(reason)
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        if buffer.len() > self.settings.max_record_size {
            return Err(self.too_large());
        }
        self.bytes.read_exact(buffer)
    }

    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        self.limited(|input| input.read_to_end(bytes))
    }

    fn read_to_string(&mut self, text: &mut String) -> io::Result<usize> {
        self.limited(|input| input.read_to_string(text))
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.bytes.consume(count);
    }

    fn read_until(&mut self, end: u8, bytes: &mut Vec<u8>) -> io::Result<usize> {
        self.limited(|input| input.read_until(end, bytes))
    }

    fn read_line(&mut self, text: &mut String) -> io::Result<usize> {
        self.limited(|input| input.read_line(text))
    }
}
