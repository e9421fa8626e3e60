//! The files that a source's paths name, less the partitions that a filter rules out.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use flume_core::monitor::Skipped;
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Run};
use flume_core::{Error, ErrorKind, Result, lock};

use super::listing::{Listing, PartitionTest, Search};
use super::paths::Paths;
use super::pruning::{Records, prune};
use super::relisting::Relisting;
use crate::filter::Predicate;
use crate::sink::{Outputs, list_between_commits};
use crate::store::access::{InputFile, unreadable};

const EMPTY_ADVICE: &str = "add `.allow_empty()` if no input is fine";

/// The paths that a source was given.
pub struct Selection {
    patterns: Vec<PathBuf>,
    pub allow_empty: bool,
    /// Whether files are read as rows, which a table's log may have deleted.
    pub(crate) refuses_tables: bool,
    /// The filter after the source. A commit asks it which partitions the job would read now.
    pub predicate: Predicate,
}

impl Selection {
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        let mut patterns = Vec::new();
        paths.list(&mut patterns);
        Self { patterns, allow_empty: false, refuses_tables: true, predicate: Predicate::default() }
    }

    /// Finds the files, and tells the run that they are its inputs.
    pub(crate) fn resolve(&self, run: &Run) -> Result<Vec<InputFile>> {
        Ok(self.declare(run, &|path| self.search(&|_| true, usize::MAX).list(path))?.files)
    }

    /// Like [`Self::resolve`], but leaves out the partitions that fail `may_match`.
    pub fn resolve_where(
        &self,
        run: &Run,
        operator: u32,
        may_match: PartitionTest<'_>,
        records: Records<'_>,
    ) -> Result<Vec<InputFile>> {
        let mut listing = self.declare(run, &|path| {
            prune(&|test, enough| self.search(test, enough).list(path), may_match, records)
        })?;
        super::folder_types::settle(&mut listing.files, records.record);
        run.count_skipped(operator, Skipped { files: listing.pruned, ..Skipped::default() });
        Ok(listing.files)
    }

    fn search<'a>(&self, may_match: PartitionTest<'a>, enough: usize) -> Search<'a> {
        Search { may_match, refuses_tables: self.refuses_tables, enough }
    }

    fn list(&self, list_path: &dyn Fn(&Path) -> Result<Listing>) -> Result<Listing> {
        if self.patterns.is_empty() && !self.allow_empty {
            let message = format_args!("the list of paths is empty; {EMPTY_ADVICE}");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let mut all = Listing::default();
        for pattern in &self.patterns {
            let found = list_path(pattern)?;
            if found.files.is_empty() && found.pruned == 0 && !self.allow_empty {
                let cause = if pattern.is_dir() { "it holds no files" } else { "no such file" };
                return Err(unreadable(pattern, format_args!("{cause}; {EMPTY_ADVICE}")));
            }
            all.add(found);
        }
        Ok(all)
    }

    fn declare(&self, run: &Run, list_path: &dyn Fn(&Path) -> Result<Listing>) -> Result<Listing> {
        let (listing, seen) =
            list_between_commits(&self.patterns, || self.list(list_path), |found| &found.files)?;
        let is_local = matches!(run.context.options.runner, RunnerKind::Local);
        if let Some(pipe) = listing.files.iter().find(|file| file.pipe.is_some() && !is_local) {
            return Err(
                pipe.unreadable("a cluster's workers cannot read a pipe; save it as a file")
            );
        }
        let (patterns, predicate) = (self.patterns.clone(), self.predicate.clone());
        let input = Relisting { patterns, predicate, has_pruned: listing.pruned > 0 };
        run.attached::<Outputs>().declare_input(Box::new(input), listing.files.clone(), seen)?;
        Ok(listing)
    }
}

/// The pipes that this run has begun to read, by any of its sources.
#[derive(Default)]
struct ReadPipes(Mutex<BTreeSet<u64>>);

/// Opens `file` to be read from its start. A pipe would be empty the second time, so that fails.
pub fn open_once(file: &InputFile, context: &Context) -> Result<Box<dyn Read + Send>> {
    if file.pipe.is_some_and(|pipe| !lock(&context.attached::<ReadPipes>().0).insert(pipe)) {
        return Err(file.unreadable("this job reads it twice, but it is a pipe; save it as a file"));
    }
    file.stream()
}

/// Bytes that change when `files` or the `settings` they are read with do. A pipe has none.
pub fn fingerprint(files: &[InputFile], settings: &impl serde::Serialize) -> Option<Vec<u8>> {
    let versions = files.iter().map(|file| {
        Some((
            &file.shown,
            &file.path,
            file.len,
            file.version.as_ref()?,
            file.status(),
            &file.partition,
        ))
    });
    serde_json::to_vec(&(versions.collect::<Option<Vec<_>>>()?, settings)).ok()
}
