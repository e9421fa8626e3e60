//! Finds the files that one path, folder or glob names.
//!
//! Folders are listed a level at a time, so a partition that a filter rules out is never listed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind, Result};

use super::logged_table::LoggedTable;
use super::markers::{self, is_incomplete};
use super::pattern::{self, Segment};
use crate::store::access::{InputFile, unreadable};
use crate::store::folder::{Entry, Names, find};
use crate::store::location::{Location, is_web, shown};
use crate::store::partition::PartitionColumn;
use crate::table::paths::table_of;
use crate::table::{Listing, Search};

/// How many remote folders are listed at once.
const REMOTE_LISTINGS: usize = 32;

/// A folder, and what is wanted of it.
type Visit<'s> = (PathBuf, &'s [Segment]);

/// What one folder adds to the search.
#[derive(Default)]
struct Findings<'s> {
    files: Vec<Entry>,
    visits: Vec<Visit<'s>>,
    /// Folders that are read whole, and so may be parts of a table.
    matched_folders: Vec<PathBuf>,
    unfinished_marker: Option<PathBuf>,
}

impl Search<'_> {
    pub(super) fn list(self, path: &Path) -> Result<Listing> {
        let refuse = |reason| {
            Error::new(
                ErrorKind::Config,
                format_args!("cannot read {}: {reason}", shown(path).display()),
            )
        };
        let one = |file| Listing { files: vec![file], ..Listing::default() };
        if let Location::Standard = Location::of(path).map_err(refuse)? {
            return Ok(one(InputFile::standard_input()));
        }
        // A name that exists is never a glob, so `data[1].csv` means that file.
        match find(path)?.filter(|_| !path.as_os_str().is_empty()) {
            Some(entry) if entry.is_folder() => self.walk(path, &[vec![Segment::Everything]], &[]),
            Some(entry) => entry.into_file().map(one),
            None if is_web(path) => Ok(Listing::default()),
            None => {
                let Some((base, glob)) = split_glob(path)? else { return Ok(Listing::default()) };
                let alternatives = pattern::parse(glob)
                    .map_err(|why| refuse(format!("it is neither a file nor a glob: {why}")))?;
                // The matches of `./d/*` are named `d/..`.
                let short = base.strip_prefix(".").ok().filter(|b| Location::is_local(b));
                self.walk(short.unwrap_or(base), &alternatives, &PartitionColumn::all_of(base))
            }
        }
    }

    /// Follows each of `alternatives` from `base`. A file has the columns of the folders below
    /// that, and those of `outer` that they do not name.
    fn walk(
        self,
        base: &Path,
        alternatives: &[Vec<Segment>],
        outer: &[PartitionColumn],
    ) -> Result<Listing> {
        let columns = |folder: &Path| {
            let mut columns = PartitionColumn::each_of(folder.strip_prefix(base).unwrap_or(folder));
            let mut seen = BTreeSet::new();
            columns.retain(|column| seen.insert((column.name.clone(), column.value.clone())));
            columns
        };
        let (mut pruned, mut pruned_columns) = (0, BTreeSet::new());
        let mut may_match = |columns: &[PartitionColumn]| {
            let is_kept = columns.is_empty() || (self.may_match)(columns);
            pruned_columns.extend(columns.iter().filter(|_| !is_kept).map(|c| c.name.clone()));
            pruned += u64::from(!is_kept);
            is_kept
        };
        let mut pending: Vec<Visit<'_>> =
            alternatives.iter().map(|segments| (base.to_owned(), segments.as_slice())).collect();
        let width = if Location::is_remote(base) { REMOTE_LISTINGS } else { 1 };
        let (mut files, mut unfinished, mut table_roots) = (vec![], vec![], BTreeSet::new());
        while !pending.is_empty() && files.len() < self.enough {
            for found in self.visit_all(&pending.split_off(pending.len().saturating_sub(width)))? {
                let visits = found.visits.into_iter();
                pending.extend(visits.filter(|(folder, _)| may_match(&columns(folder))));
                for entry in found.files {
                    let inner = columns(entry.path.parent().unwrap_or(base));
                    let outer = outer.iter().filter(|o| inner.iter().all(|it| it.name != o.name));
                    let partition: Vec<_> = outer.chain(&inner).cloned().collect();
                    if may_match(&partition) {
                        files.push(entry.into_file()?.in_partition(partition));
                    }
                }
                unfinished.extend(found.unfinished_marker);
                let roots = found.matched_folders.iter().map(|f| possible_root(f));
                table_roots.extend(roots.flatten().map(Path::to_owned));
            }
        }
        table_roots.iter().try_for_each(|root| refuse_logged_table(root))?;
        unfinished.extend(unfinished_above(base)?);
        unfinished.iter().try_for_each(|marker| refuse_unfinished(marker, &files))?;
        files.sort_by(|a, b| a.shown.cmp(&b.shown));
        files.dedup_by(|a, b| a.shown == b.shown);
        Ok(Listing { files, pruned, pruned_columns })
    }

    fn visit_all<'s>(self, visits: &[Visit<'s>]) -> Result<Vec<Findings<'s>>> {
        if let [only] = visits {
            return Ok(vec![self.visit(only)?]);
        }
        std::thread::scope(|scope| {
            let threads = visits.iter().map(|visit| scope.spawn(move || self.visit(visit)));
            let threads: Vec<_> = threads.collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("listing does not panic"))
                .collect()
        })
    }

    fn visit<'s>(self, (folder, segments): &Visit<'s>) -> Result<Findings<'s>> {
        let mut found = Findings::default();
        let (segment, rest) = segments.split_first().expect("every visit has a segment left");
        let names = match segment {
            Segment::Name(name) if !rest.is_empty() => {
                found.visits.push((folder.join(name), rest));
                return Ok(found);
            }
            Segment::Name(name) => Names::Exactly(name),
            Segment::Wildcard(pattern) => Names::StartingWith(pattern::literal_start(pattern)),
            Segment::AnyFolders | Segment::Everything => Names::ALL,
        };
        let contents = entries(folder, names)?;
        match segment {
            Segment::AnyFolders => found.visits.push((folder.clone(), rest)),
            Segment::Everything if self.refuses_tables => {
                LoggedTable::among(folder, &contents)
                    .map_or(Ok(()), |table| Err(table.read_error()))?;
                found.matched_folders.push(folder.clone());
            }
            _ => {}
        }
        let marker = contents.iter().find(|entry| is_incomplete(entry));
        found.unfinished_marker = marker.map(|marker| marker.path.clone());
        let is_match = |entry: &Entry| match segment {
            Segment::Name(name) => entry.name() == **name,
            Segment::Wildcard(pattern) => pattern::matches(pattern, entry),
            Segment::AnyFolders | Segment::Everything => !pattern::is_hidden(entry),
        };
        let segments_below = match segment {
            Segment::AnyFolders => segments,
            _ if rest.is_empty() => &[Segment::Everything][..],
            _ => rest,
        };
        for entry in contents.into_iter().filter(is_match) {
            if entry.is_folder() {
                found.visits.push((entry.path, segments_below));
            } else if rest.is_empty() {
                found.files.push(entry);
            }
        }
        Ok(found)
    }
}

fn entries(folder: &Path, names: Names<'_>) -> Result<Vec<Entry>> {
    markers::entries(folder, names).map_err(|cause| unreadable(folder, cause))
}

/// The folder that would be the table, if `folder` were a part of one.
fn possible_root(folder: &Path) -> Option<&Path> {
    Some(table_of(folder)).filter(|root| *root != folder || root.ends_with("data"))
}

/// Fails if `folder` is a table that has a log, or its data folder.
fn refuse_logged_table(folder: &Path) -> Result<()> {
    let above = folder.parent().filter(|_| folder.ends_with("data"));
    let table = [folder].into_iter().chain(above).find_map(LoggedTable::at);
    table.map_or(Ok(()), |table| Err(table.read_error()))
}

/// The start of `path` that is a plain name or a folder that exists, and the glob that follows it.
fn split_glob(path: &Path) -> Result<Option<(&Path, &str)>> {
    for base in path.ancestors().skip(1) {
        if !pattern::is_glob(&base.to_string_lossy()) || find(base)?.is_some() {
            let rest = path.strip_prefix(base).ok().and_then(Path::to_str);
            return Ok(rest.filter(|rest| pattern::is_glob(rest)).map(|rest| (base, rest)));
        }
    }
    Ok(None)
}

/// The marker of an unfinished remote output of which `folder` is a partition.
fn unfinished_above(folder: &Path) -> Result<Option<PathBuf>> {
    let root = possible_root(folder).filter(|root| Location::is_remote(root));
    let contents = root.map(|root| entries(root, Names::StartingWith("_I"))).transpose()?;
    Ok(contents.into_iter().flatten().find(is_incomplete).map(|entry| entry.path))
}

fn refuse_unfinished(marker: &Path, files: &[InputFile]) -> Result<()> {
    let folder = marker.parent().unwrap_or(marker);
    if !files.iter().any(|file| file.shown.starts_with(folder)) {
        return Ok(());
    }
    let reason = format_args!(
        "{} says that a job is replacing this output, or was killed while it did; run that job again",
        marker.display()
    );
    Err(unreadable(folder, reason))
}
