//! What a run has read, by where it really is, and whether that is still there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::Result;

use super::paths::{Places, base_of};
use super::{Search, Table};
use crate::filter::Predicate;
use crate::store::access::InputFile;
use crate::store::folder::find;
use crate::store::location::Location;
use crate::store::partition::PartitionColumn;

/// What one source read.
pub(crate) struct SourceRead {
    pub(crate) tables: Vec<Arc<dyn Table>>,
    pub(crate) files: Vec<InputFile>,
    pub(crate) predicate: Predicate,
    /// Whether a predicate may keep a row of a partition.
    pub(crate) may_match: fn(&Predicate, &[PartitionColumn]) -> bool,
    /// Whether its filter has ruled out any partition that was there.
    pub(crate) has_pruned: bool,
}

impl SourceRead {
    pub(crate) fn may_read(&self, partition: &[PartitionColumn]) -> bool {
        (self.may_match)(&self.predicate, partition)
    }

    /// Text that is equal for sources that list the same files.
    pub(crate) fn key(&self) -> String {
        let paths: Vec<_> = self.tables.iter().map(|table| table.path()).collect();
        format!("{paths:?} {:?}", self.predicate)
    }

    fn list_again(&self) -> Result<Vec<InputFile>> {
        let (may_match, predicate) = (&|it: &[PartitionColumn]| self.may_read(it), &self.predicate);
        let search = Search { may_match, predicate, refuses_tables: false, enough: usize::MAX };
        let listings = self.tables.iter().map(|table| Ok(table.files(search)?.files));
        Ok(listings.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The files that have come, gone or changed since they were listed.
    pub(crate) fn changes(&self) -> Result<Vec<Changed>> {
        // A file outside the caller's locks may go while its folder is listed.
        let list = || self.list_again();
        let mut changes = changes(&self.files, &list().or_else(|_| list()).or_else(|_| list())?);
        // The first listing may have kept more than the filter alone does.
        changes.retain(|Changed { file, is_new }| {
            let now = || find(&file.path).ok().flatten().and_then(|now| now.into_file().ok());
            *is_new
                || self.may_read(&file.partition)
                || !now().is_some_and(|now| now.is_same_version(file))
        });
        Ok(changes)
    }
}

pub(crate) struct Changed {
    pub(crate) file: InputFile,
    pub(crate) is_new: bool,
}

pub(crate) fn changes(before: &[InputFile], after: &[InputFile]) -> Vec<Changed> {
    fn by_path(files: &[InputFile]) -> HashMap<&Path, &InputFile> {
        files.iter().map(|file| (file.path.as_path(), file)).collect()
    }
    let (old, new) = (by_path(before), by_path(after));
    let stays =
        |file: &InputFile| new.get(&*file.path).is_some_and(|now| now.is_same_version(file));
    let gone = before.iter().filter(|file| !stays(file)).map(|file| (file, false));
    let come = after.iter().filter(|file| !old.contains_key(&*file.path)).map(|file| (file, true));
    gone.chain(come).map(|(file, is_new)| Changed { file: file.clone(), is_new }).collect()
}

/// The entries of `map` at `place` or below it.
pub(crate) fn under<'m, V>(
    map: &'m BTreeMap<PathBuf, V>,
    place: &'m Path,
) -> impl Iterator<Item = (&'m PathBuf, &'m V)> {
    let from = (std::ops::Bound::Included(place), std::ops::Bound::Unbounded);
    map.range::<Path, _>(from).take_while(move |(path, _)| path.starts_with(place))
}

/// The index of a read, and of one of its tables or files.
type Position = (usize, usize);

/// All that a job has read. A `place` is a path without links or dots, and the paths that were read
/// are resolved only once an output asks about them.
#[derive(Default)]
pub struct Reads {
    pub(crate) all: Vec<SourceRead>,
    places: Places,
    bases: BTreeMap<PathBuf, Vec<Position>>,
    files: BTreeMap<PathBuf, Vec<Position>>,
    /// How many reads each of the two maps covers.
    indexed: (usize, usize),
}

impl Reads {
    /// Every place that the read `index` starts from or has a file at.
    pub(crate) fn places_of(&mut self, index: usize) -> Vec<PathBuf> {
        let (SourceRead { tables, files, .. }, mut found) = (&self.all[index], Vec::new());
        for table in tables {
            found.extend_from_slice(self.places.of_folder(base_of(table.path())));
        }
        found.extend(files.iter().flat_map(|file| self.places.of_file(&file.path)));
        found
    }

    fn index_for(&mut self, place: &Path) {
        for (index, read) in self.all.iter().enumerate().skip(self.indexed.0) {
            for (at, table) in read.tables.iter().enumerate() {
                for place in self.places.of_folder(base_of(table.path())) {
                    self.bases.entry(place.clone()).or_default().push((index, at));
                }
            }
        }
        self.indexed.0 = self.all.len();
        // No file that has been found can be in a place that does not exist.
        if self.indexed.1 < self.all.len() && (Location::is_remote(place) || place.exists()) {
            for (index, read) in self.all.iter().enumerate().skip(self.indexed.1) {
                for (at, file) in read.files.iter().enumerate() {
                    for place in self.places.of_file(&file.path) {
                        self.files.entry(place).or_default().push((index, at));
                    }
                }
            }
            self.indexed.1 = self.all.len();
        }
    }

    /// A path or a file that was read at `place` or in it, as the user spelled it.
    pub fn any_in(&mut self, place: &Path) -> Option<&Path> {
        self.index_for(place);
        let first = |map| under(map, place).next().map(|(_, entries): (_, &Vec<_>)| entries[0]);
        let pattern =
            first(&self.bases).map(|(read, at): Position| self.all[read].tables[at].path());
        let file =
            || first(&self.files).map(|(read, at): Position| &*self.all[read].files[at].shown);
        pattern.or_else(file)
    }

    /// The files that were read at `place` or in it, each with where it is.
    pub fn files_in<'r>(
        &'r mut self,
        place: &'r Path,
    ) -> impl Iterator<Item = (&'r Path, &'r InputFile)> {
        self.index_for(place);
        let all = &self.all;
        under(&self.files, place).map(|(path, at)| (path.as_path(), &all[at[0].0].files[at[0].1]))
    }

    /// The sources that start at `place`, in it or above it, with where they start and whether by
    /// a glob.
    pub(crate) fn starts_around(&mut self, place: &Path) -> Vec<(usize, PathBuf, bool)> {
        self.index_for(place);
        let above = place.ancestors().skip(1).filter_map(|path| self.bases.get_key_value(path));
        let mut starts = Vec::new();
        for (base, entries) in under(&self.bases, place).chain(above) {
            starts.extend(entries.iter().map(|&(read, at)| {
                let pattern = self.all[read].tables[at].path();
                (read, base.clone(), base_of(pattern) != pattern)
            }));
        }
        starts
    }

    /// The reads that have or could have had files in `place`.
    pub(crate) fn of(&mut self, place: &Path) -> BTreeSet<usize> {
        let starts = self.starts_around(place).into_iter().map(|(read, ..)| read);
        let files = under(&self.files, place).flat_map(|(_, entries)| entries);
        starts.chain(files.map(|&(read, _)| read)).collect()
    }

    /// Lists again what the job read in `place`. Gives where a file has come, gone or changed since,
    /// and whether it is a new one.
    pub fn changes_in(&mut self, place: &Path) -> Result<BTreeMap<PathBuf, bool>> {
        let reads = self.of(place);
        let mut changed = self.changes(reads)?;
        changed.retain(|file, _| file.starts_with(place));
        Ok(changed)
    }

    /// Where a file has changed for these reads, and whether it is a new one.
    pub(crate) fn changes(&mut self, reads: BTreeSet<usize>) -> Result<BTreeMap<PathBuf, bool>> {
        let mut changed = BTreeMap::new();
        for index in reads {
            for Changed { file, is_new } in self.all[index].changes()? {
                changed.extend(self.places.of_file(&file.path).into_iter().map(|at| (at, is_new)));
            }
        }
        Ok(changed)
    }
}
