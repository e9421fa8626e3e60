//! The files that a source's paths name, less the partitions that a filter rules out.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::{Arc, Mutex};

use flume_core::monitor::Skipped;
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Run};
use flume_core::{Error, ErrorKind, Result, lock};

use super::partition::may_match;
use super::paths::Paths;
use super::pruning::{Records, prune};
use crate::commit::Outputs;
use crate::filter::Predicate;
use crate::store::access::{InputFile, unreadable};
use crate::table::reads::SourceRead;
use crate::table::sharing::snapshot::list_between_commits;
use crate::table::{FolderTable, Listing, PartitionTest, Search, Table};

const EMPTY_ADVICE: &str = "add `.allow_empty()` if no input is fine";

/// The paths that a source was given.
pub struct Selection {
    tables: Vec<Arc<dyn Table>>,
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
        Self::of_tables(patterns.into_iter().map(|path| Arc::new(FolderTable(path)) as _).collect())
    }

    /// Takes its files from any kind of table.
    pub fn of_tables(tables: Vec<Arc<dyn Table>>) -> Self {
        Self { tables, allow_empty: false, refuses_tables: true, predicate: Predicate::default() }
    }

    /// Finds the files, and tells the run that they are its inputs.
    pub fn resolve(&self, run: &Run) -> Result<Vec<InputFile>> {
        Ok(self.declare(run, &|table| table.files(self.search(&|_| true, usize::MAX)))?.files)
    }

    /// Like [`Self::resolve`], but leaves out the partitions that fail `may_match`.
    pub fn resolve_where(
        &self,
        run: &Run,
        operator: u32,
        may_match: PartitionTest<'_>,
        records: Records<'_>,
    ) -> Result<Vec<InputFile>> {
        let mut listing = self.declare(run, &|table| {
            prune(&|test, enough| table.files(self.search(test, enough)), may_match, records)
        })?;
        super::folder_types::settle(&mut listing.files, records.record);
        run.count_skipped(operator, Skipped { files: listing.pruned, ..Skipped::default() });
        Ok(listing.files)
    }

    /// Like [`Self::resolve`], for tables that rule files out by the predicate themselves.
    pub fn resolve_by_predicate(&self, run: &Run, operator: u32) -> Result<Vec<InputFile>> {
        let listing =
            self.declare(run, &|table| table.files(self.search(&|_| true, usize::MAX)))?;
        run.count_skipped(operator, Skipped { files: listing.pruned, ..Skipped::default() });
        Ok(listing.files)
    }

    fn search<'a>(&'a self, may_match: PartitionTest<'a>, enough: usize) -> Search<'a> {
        Search {
            may_match,
            predicate: &self.predicate,
            refuses_tables: self.refuses_tables,
            enough,
        }
    }

    fn list(&self, list: &dyn Fn(&dyn Table) -> Result<Listing>) -> Result<Listing> {
        if self.tables.is_empty() && !self.allow_empty {
            let message = format_args!("the list of paths is empty; {EMPTY_ADVICE}");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let mut all = Listing::default();
        for table in &self.tables {
            let (pattern, found) = (table.path(), list(&**table)?);
            if found.files.is_empty() && found.pruned == 0 && !self.allow_empty {
                let cause = if pattern.is_dir() { "it holds no files" } else { "no such file" };
                return Err(unreadable(pattern, format_args!("{cause}; {EMPTY_ADVICE}")));
            }
            all.add(found);
        }
        Ok(all)
    }

    fn declare(&self, run: &Run, list: &dyn Fn(&dyn Table) -> Result<Listing>) -> Result<Listing> {
        let paths: Vec<_> = self.tables.iter().map(|table| table.path()).collect();
        let (listing, seen) = match self.tables.iter().all(|table| table.has_log()) {
            true => (self.list(list)?, Default::default()),
            false => list_between_commits(&paths, || self.list(list))?,
        };
        let is_local = matches!(run.context.options.runner, RunnerKind::Local);
        if let Some(pipe) = listing.files.iter().find(|file| file.pipe.is_some() && !is_local) {
            return Err(
                pipe.unreadable("a cluster's workers cannot read a pipe; save it as a file")
            );
        }
        let (tables, predicate) = (self.tables.clone(), self.predicate.clone());
        let (files, has_pruned) = (listing.files.clone(), listing.pruned > 0);
        let read = SourceRead { tables, files, predicate, may_match, has_pruned };
        run.attached::<Outputs>().declare_input(read, seen)?;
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
