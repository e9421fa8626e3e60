//! `read_files`: each file whole.

use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::first_position;
use super::paths::Paths;
use super::selection::open_once;
use super::settings::{Request, Settings};
use super::tiling::{Task, Tiling, split_size};
use crate::Compression;
use crate::store::access::InputFile;
use flume_core::stage::{Failure, Reader, Run, SourceFiles, Splits, Worker};
use flume_core::{Error, ErrorKind, Result};

const MAX_FILE_SIZE: usize = 1 << 30;

/// The builder of `read_files`.
pub struct Files {
    request: Request,
}

impl Files {
    /// Reads the files of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        let mut request = Request::new(paths, MAX_FILE_SIZE);
        request.selection.refuses_tables = false;
        Self { request }
    }

    crate::source_options!(files, records up to 1 << 40);

    /// Finds the files.
    pub fn open(self, run: &Run, operator: u32) -> Result<FilesSource, Failure> {
        FilesSource::open(self.request, run, operator)
    }
}

/// The files of `read_files`.
#[derive(Serialize, Deserialize)]
pub struct FilesSource {
    pub(super) files: Vec<InputFile>,
    tiling: Tiling,
    pub(super) settings: Settings,
    pub(super) operator: u32,
}

impl Splits for FilesSource {
    fn task_count(&self) -> Option<u64> {
        Some(self.tiling.task_count())
    }

    fn bytes(&self) -> Option<u64> {
        Some(self.files.iter().map(|file| file.len).sum())
    }

    fn why_unsplit(&self) -> Option<String> {
        let [file] = &self.files[..] else { return None };
        Some(format!("{} is one record, so it cannot be split", file.name()))
    }

    fn files(&self) -> Option<SourceFiles<'_>> {
        self.tiling.files(&self.files, &self.settings, |_| false)
    }
}

impl FilesSource {
    pub(super) fn open(request: Request, run: &Run, operator: u32) -> Result<Self, Failure> {
        let files = request.resolve(run, operator)?;
        let split = split_size(&run.context.options, &files, 1);
        let tiling = Tiling::new(files.iter().map(|file| file.len.min(split)), split);
        Ok(Self { files, tiling, settings: request.settings, operator })
    }

    /// Starts the next run of files.
    pub(super) fn next_task(&self, task: &mut Task, worker: &Worker<'_>) -> bool {
        self.tiling.next_task(worker).map(|next| *task = next).is_some()
    }

    /// The number of the task's next file.
    pub(super) fn next_file(&self, task: &mut Task, worker: &Worker<'_>) -> Option<usize> {
        let mut ranges = std::iter::from_fn(|| self.tiling.next_range(task, &self.files));
        let file = ranges.find(|range| range.is_first)?.file;
        worker.set_position(first_position(file as u64));
        Some(file)
    }

    /// One thread's reader.
    pub fn reader(&self, _worker: &Worker<'_>) -> FilesReader<'_> {
        let task = Task::default();
        FilesReader { source: self, task, file: 0, contents: Vec::new(), is_fresh: false }
    }

    fn load(&self, file: &InputFile, contents: &mut Vec<u8>, worker: &Worker<'_>) -> Result<()> {
        let limit = self.settings.max_record_size as u64;
        let is_plain = self.settings.compression_of(file) == Compression::None;
        if !is_plain || file.len <= limit {
            let bytes = open_once(file, worker.context())?;
            contents.clear();
            let read = || -> io::Result<usize> {
                contents.try_reserve(file.len.min(limit) as usize + 1)?;
                self.settings.decompress(file, bytes)?.take(limit + 1).read_to_end(contents)
            };
            if { read }().map_err(|cause| file.unreadable(cause))? as u64 <= limit {
                return Ok(());
            }
        }
        Err(Error::new(ErrorKind::Data, self.settings.too_large(&file.name())))
    }
}

/// Reads whole files. Each is a block of one record.
pub struct FilesReader<'s> {
    source: &'s FilesSource,
    task: Task,
    file: usize,
    contents: Vec<u8>,
    is_fresh: bool,
}

impl FilesReader<'_> {
    /// The file's path and contents.
    #[inline]
    pub fn next(&mut self, _worker: &Worker<'_>) -> Option<(&Path, &[u8])> {
        std::mem::take(&mut self.is_fresh)
            .then(|| (self.source.files[self.file].shown.as_path(), self.contents.as_slice()))
    }
}

impl Reader for FilesReader<'_> {
    /// Moves to the next run of files.
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.source.next_task(&mut self.task, worker)
    }

    /// Reads the next file.
    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let FilesSource { files, operator, .. } = self.source;
        let Some(file) = self.source.next_file(&mut self.task, worker) else { return false };
        self.file = file;
        let loaded = self.source.load(&files[file], &mut self.contents, worker);
        self.is_fresh = loaded.map_err(|error| worker.fail(error.blaming(*operator))).is_ok();
        worker.advance(files[file].len);
        self.is_fresh && !worker.stopped()
    }

    /// The last file's path.
    fn place(&self) -> Option<String> {
        Some(self.source.files.get(self.file)?.shown.display().to_string())
    }
}
