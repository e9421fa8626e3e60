//! Has a run see each table in one state that existed, however often it lists it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind, Result};

use super::read_guard::{CommitStamp, ReadGuard};
use crate::sink::names::parse_part_name;
use crate::store::access::InputFile;
use crate::store::location::Location;
use crate::table::Listing;
use crate::table::paths::{Places, base_of, is_output, is_partition, table_of, tables_around};
use crate::table::reads::{Changed, SourceRead, changes};

const ATTEMPTS: usize = 16;

/// The tables that a listing covers, each with its stamp from before the listing.
#[derive(Default)]
pub(crate) struct ListedTables(BTreeMap<PathBuf, Option<CommitStamp>>);

fn is_part(file: &Path) -> bool {
    file.file_name().and_then(|name| parse_part_name(name.to_str()?)).is_some()
}

fn is_of_a_table(file: &Path) -> bool {
    is_part(file) || file.parent().is_some_and(is_partition)
}

/// Whether a commit may have made this change. Other files, such as logs, come and grow freely.
fn is_by_a_commit(Changed { file, is_new }: &Changed) -> bool {
    is_part(&file.path) || !is_new && is_of_a_table(&file.path) && !file.path.exists()
}

/// The tables on a disk that `patterns` start in.
fn tables_at(patterns: &[&Path], places: &mut Places) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    for base in
        patterns.iter().filter(|path| Location::is_local(path)).map(|pattern| base_of(pattern))
    {
        match base.metadata() {
            Ok(found) if !found.is_dir() => {
                let files = if is_of_a_table(base) { places.of_file(base) } else { Vec::new() };
                folders.extend(files.iter().filter_map(|file| Some(file.parent()?.to_owned())));
            }
            _ => folders.extend(places.of_folder(base).iter().cloned()),
        }
    }
    folders.iter().flat_map(|folder| tables_around(folder)).collect()
}

/// The tables that `files` lie in, such as those of a folder that holds several.
fn tables_holding(files: &[InputFile], places: &mut Places) -> BTreeSet<PathBuf> {
    let paths = files.iter().map(|file| &file.path).filter(|path| !Location::is_remote(path));
    let folders: BTreeSet<_> =
        paths.filter(|p| is_of_a_table(p)).flat_map(|p| p.parent()).collect();
    let table = |folder| match is_partition(folder) {
        true => Some(table_of(folder)),
        false => folder.ancestors().take(2).find(|folder| is_output(folder)),
    };
    let tables: BTreeSet<_> = folders.into_iter().filter_map(table).collect();
    tables.into_iter().flat_map(|table| places.of_folder(table).to_vec()).collect()
}

/// Calls `list` until its files show all of each commit or none of it.
pub(crate) fn list_between_commits(
    patterns: &[&Path],
    list: impl Fn() -> Result<Listing>,
) -> Result<(Listing, ListedTables)> {
    let places = &mut Places::default();
    let mut guard = ReadGuard::take(&tables_at(patterns, places))?;
    let mut previous: Option<Result<Listing>> = None;
    for _ in 0..ATTEMPTS {
        let listed = match list() {
            // Only a commit on a disk can make a listing fail for a moment.
            Err(error) if patterns.iter().all(|path| Location::is_remote(path)) => {
                return Err(error);
            }
            listed => listed,
        };
        let mut others = tables_holding(listed.as_ref().map_or(&[], |it| &it.files), places);
        others.retain(|table| !guard.stamps.contains_key(table));
        let is_repeated = match (&previous, &listed) {
            (Some(Ok(before)), Ok(after)) => {
                !changes(&before.files, &after.files).iter().any(is_by_a_commit)
            }
            (Some(Err(before)), Err(after)) => before.to_string() == after.to_string(),
            _ => false,
        };
        if is_repeated || listed.is_ok() && others.is_empty() && guard.is_undisturbed() {
            guard.stamps.extend(others.into_iter().map(|table| (table, None)));
            return listed.map(|listed| (listed, ListedTables(guard.stamps)));
        }
        (previous, guard) = (Some(listed), guard.renew(&others)?);
    }
    previous.transpose()?;
    Err(changed_under(patterns[0], "each time that it is listed"))
}

/// Calls `look`, which reads the directory at `place` and changes nothing, between commits.
pub(crate) fn look_between_commits<T>(
    place: &Path,
    mut look: impl FnMut() -> Result<T>,
) -> Result<T> {
    let tables = tables_at(&[place], &mut Places::default());
    let guard = ReadGuard::take(&tables)?;
    match look() {
        Err(_) if !guard.is_undisturbed() => {
            let _guard = guard.renew(&BTreeSet::new())?;
            look()
        }
        looked => looked,
    }
}

fn changed_under(path: &Path, when: &str) -> Error {
    let path = path.display();
    let message =
        format_args!("cannot read {path}: another run changed it {when}; run the job again");
    Error::new(ErrorKind::Conflict, message)
}

/// The reads of one table so far.
#[derive(Default)]
struct Listings {
    /// The index of a read, by its input's key.
    reads: BTreeMap<String, usize>,
    /// They were all current at some time after this was taken.
    stamp: Option<CommitStamp>,
}

#[derive(Default)]
pub(crate) struct Snapshots(BTreeMap<PathBuf, Listings>);

impl Snapshots {
    /// Takes the last of `reads`, and fails if an earlier one saw its tables in another state.
    pub(crate) fn add(
        &mut self,
        reads: &[SourceRead],
        ListedTables(tables): ListedTables,
    ) -> Result<()> {
        let (new, earlier) = reads.split_last().expect("a read has been added");
        let (key, mut checked) = (new.key(), BTreeSet::new());
        let has_table_files =
            |read: &SourceRead| read.files.iter().any(|file| is_of_a_table(&file.path));
        for (table, stamp) in tables {
            let listings = self.0.entry(table.clone()).or_default();
            let is_current = listings.stamp.is_some_and(|old| Some(old) == CommitStamp::of(&table));
            for (other_key, &index) in listings.reads.iter().filter(|_| !is_current) {
                let old = &earlier[index];
                if !checked.insert(index) || !has_table_files(old) && !has_table_files(new) {
                    continue;
                }
                let changed = if *other_key == key {
                    changes(&old.files, &new.files)
                } else {
                    old.changes()?
                };
                if changed.iter().any(is_by_a_commit) {
                    return Err(changed_under(&table, "between two of this job's reads of it"));
                }
            }
            listings.reads.entry(key.clone()).or_insert(earlier.len());
            listings.stamp = stamp;
        }
        Ok(())
    }
}
