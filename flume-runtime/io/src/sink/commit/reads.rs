//! What a run has read, by where it really is, and whether that is still there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use flume_core::Result;

use super::destination::resolve;
use super::sharing::paths::table_of;
use crate::store::access::InputFile;
use crate::store::folder::find;
use crate::store::location::Location;
use crate::store::partition::PartitionColumn;

/// A source's paths and filter, as the commit needs them.
pub(crate) trait Input: Send {
    fn patterns(&self) -> &[PathBuf];

    /// The files that the source would read now. There may be none.
    fn list_again(&self) -> Result<Vec<InputFile>>;

    /// Whether its filter lets it read a partition with these values.
    fn may_read(&self, partition: &[PartitionColumn]) -> bool;

    /// Whether its filter has ruled out any partition that was there.
    fn has_pruned(&self) -> bool;

    /// Text that is equal for sources that list the same files.
    fn key(&self) -> String;
}

pub(super) struct Read {
    pub(super) input: Box<dyn Input>,
    pub(super) files: Vec<InputFile>,
}

impl Read {
    /// The files that have come, gone or changed since they were listed.
    pub(super) fn changes(&self) -> Result<Vec<Changed>> {
        // A file outside the caller's locks may go while its folder is listed.
        let list = || self.input.list_again();
        let mut changes = changes(&self.files, &list().or_else(|_| list()).or_else(|_| list())?);
        // The first listing may have kept more than the filter alone does.
        changes.retain(|change| {
            let now = find(&change.file.path).ok().flatten().and_then(|now| now.into_file().ok());
            change.is_new || !now.is_some_and(|now| now.is_same_version(&change.file))
        });
        Ok(changes)
    }
}

pub(super) struct Changed {
    pub(super) file: InputFile,
    pub(super) is_new: bool,
}

pub(super) fn changes(before: &[InputFile], after: &[InputFile]) -> Vec<Changed> {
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

/// The start of `pattern` that is no glob.
pub(super) fn base_of(pattern: &Path) -> &Path {
    let is_plain =
        |path: &&Path| !path.to_string_lossy().contains(['*', '?', '[', '{']) || path.exists();
    let base = pattern.ancestors().find(is_plain).unwrap_or(pattern);
    if base.as_os_str().is_empty() { Path::new(".") } else { base }
}

/// The entries of `map` at `place` or below it.
pub(super) fn under<'m, V>(
    map: &'m BTreeMap<PathBuf, V>,
    place: &'m Path,
) -> impl Iterator<Item = (&'m PathBuf, &'m V)> {
    let from = (std::ops::Bound::Included(place), std::ops::Bound::Unbounded);
    map.range::<Path, _>(from).take_while(move |(path, _)| path.starts_with(place))
}

/// Finds where paths lead, and asks the system once for each folder.
#[derive(Default)]
pub(super) struct Places(HashMap<PathBuf, Vec<PathBuf>>);

impl Places {
    /// A partition that is a link to elsewhere is both there and in its table.
    pub(super) fn of_folder(&mut self, folder: &Path) -> &[PathBuf] {
        self.0.entry(folder.to_owned()).or_insert_with(|| {
            let table = table_of(folder);
            let below = folder.components().skip(table.components().count());
            let table = if table.as_os_str().is_empty() { Path::new(".") } else { table };
            let in_table = resolve(table).map(|table| table.components().chain(below).collect());
            let mut places: Vec<_> = [resolve(folder), in_table].into_iter().flatten().collect();
            places.dedup();
            places
        })
    }

    pub(super) fn of_file(&mut self, file: &Path) -> Vec<PathBuf> {
        let Some((folder, name)) = file.parent().zip(file.file_name()) else { return Vec::new() };
        if !matches!(Location::of(file), Ok(Location::Local(_))) {
            return Vec::from_iter(resolve(file));
        }
        let mut places: Vec<_> = self.of_folder(folder).iter().map(|at| at.join(name)).collect();
        places.extend(file.is_symlink().then(|| resolve(file).ok()).flatten());
        places
    }
}

/// The index of a read, and of one of its patterns or files.
type Entry = (usize, usize);

/// Paths are resolved only once an output asks about them.
#[derive(Default)]
pub(super) struct Reads {
    pub(super) all: Vec<Read>,
    pub(super) places: Places,
    bases: BTreeMap<PathBuf, Vec<Entry>>,
    files: BTreeMap<PathBuf, Vec<Entry>>,
    /// How many reads each of the two maps covers.
    indexed: (usize, usize),
}

impl Reads {
    /// Every place that the read `index` starts from or has a file at.
    pub(super) fn places_of(&mut self, index: usize) -> Vec<PathBuf> {
        let (Read { input, files }, mut found) = (&self.all[index], Vec::new());
        for pattern in input.patterns() {
            found.extend_from_slice(self.places.of_folder(base_of(pattern)));
        }
        found.extend(files.iter().flat_map(|file| self.places.of_file(&file.path)));
        found
    }

    fn index_for(&mut self, place: &Path) {
        for (index, read) in self.all.iter().enumerate().skip(self.indexed.0) {
            for (at, pattern) in read.input.patterns().iter().enumerate() {
                for place in self.places.of_folder(base_of(pattern)) {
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
    pub(super) fn any_in(&mut self, place: &Path) -> Option<&Path> {
        self.index_for(place);
        let first = |map| under(map, place).next().map(|(_, entries): (_, &Vec<_>)| entries[0]);
        let pattern =
            first(&self.bases).map(|(read, at): Entry| &self.all[read].input.patterns()[at]);
        let file = || first(&self.files).map(|(read, at): Entry| &self.all[read].files[at].shown);
        pattern.or_else(file).map(PathBuf::as_path)
    }

    /// The files that were read at `place` or in it, each with where it is.
    pub(super) fn files_in<'r>(
        &'r mut self,
        place: &'r Path,
    ) -> impl Iterator<Item = (&'r Path, &'r InputFile)> {
        self.index_for(place);
        let all = &self.all;
        under(&self.files, place).map(|(path, at)| (path.as_path(), &all[at[0].0].files[at[0].1]))
    }

    /// The sources that start at `place`, in it or above it, with where they start and whether by
    /// a glob.
    pub(super) fn starts_around(&mut self, place: &Path) -> Vec<(usize, PathBuf, bool)> {
        self.index_for(place);
        let above = place.ancestors().skip(1).filter_map(|path| self.bases.get_key_value(path));
        let mut starts = Vec::new();
        for (base, entries) in under(&self.bases, place).chain(above) {
            starts.extend(entries.iter().map(|&(read, at)| {
                let pattern = &self.all[read].input.patterns()[at];
                (read, base.clone(), base_of(pattern) != pattern)
            }));
        }
        starts
    }

    /// The reads that have or could have had files in `place`.
    pub fn of(&mut self, place: &Path) -> BTreeSet<usize> {
        let starts = self.starts_around(place).into_iter().map(|(read, ..)| read);
        let files = under(&self.files, place).flat_map(|(_, entries)| entries);
        starts.chain(files.map(|&(read, _)| read)).collect()
    }

    /// Where a file has changed for these reads, and whether it is a new one.
    pub(super) fn changes(&mut self, reads: BTreeSet<usize>) -> Result<BTreeMap<PathBuf, bool>> {
        let mut changed = BTreeMap::new();
        for index in reads {
            for Changed { file, is_new } in self.all[index].changes()? {
                changed.extend(self.places.of_file(&file.path).into_iter().map(|at| (at, is_new)));
            }
        }
        Ok(changed)
    }
}
