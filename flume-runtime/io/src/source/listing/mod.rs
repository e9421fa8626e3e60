//! Finds the files that one path, folder or glob names.
//!
//! Folders are listed a level at a time, so a partition that a filter rules out is never listed.

mod pattern;
mod table_formats;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind, Result};

use crate::store::access::{InputFile, unreadable};
use crate::store::folder::{Entry, Names, entries, find};
use crate::store::location::Location;
use crate::store::partition::PartitionColumn;
use pattern::Step;

/// How many folders on S3 are listed at once.
const REMOTE_LISTINGS: usize = 32;

/// Whether any row under folders that name these columns can be wanted.
pub(crate) type PartitionTest<'a> = &'a (dyn Fn(&[PartitionColumn]) -> bool + Sync);

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) may_match: PartitionTest<'a>,
    /// Whether a Delta, Iceberg or Hudi table is an error.
    pub(super) refuses_tables: bool,
    /// The search may stop once it has this many files.
    pub(super) enough: usize,
}

#[derive(Default)]
pub(super) struct Listing {
    /// In the order of their names.
    pub(super) files: Vec<InputFile>,
    /// How many folders and files were ruled out, and the names of their columns.
    pub(super) pruned: u64,
    pub(super) pruned_columns: BTreeSet<String>,
}

impl Listing {
    pub fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.pruned += other.pruned;
        self.pruned_columns.extend(other.pruned_columns);
    }
}

/// A folder, and what is wanted of it.
type Visit<'s> = (PathBuf, &'s [Step]);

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
    pub fn list(self, path: &Path) -> Result<Listing> {
        let refuse = |reason| {
            Error::new(ErrorKind::Config, format_args!("cannot read {}: {reason}", path.display()))
        };
        let one = |file| Listing { files: vec![file], ..Listing::default() };
        if Location::of(path).map_err(refuse)? == Location::Standard {
            return Ok(one(InputFile::standard_input()));
        }
        // A name that exists is never a glob, so `data[1].csv` means that file.
        match find(path)?.filter(|_| !path.as_os_str().is_empty()) {
            Some(entry) if entry.is_folder() => self.walk(path, &[vec![Step::Everything]], &[]),
            Some(entry) => entry.into_file().map(one),
            None => {
                let Some((base, glob)) = split_glob(path)? else { return Ok(Listing::default()) };
                let alternatives = pattern::parse(glob)
                    .map_err(|why| refuse(format!("it is neither a file nor a glob: {why}")))?;
                // The matches of `./d/*` are named `d/..`.
                let short = base
                    .strip_prefix(".")
                    .ok()
                    .filter(|b| Location::of(b) == Ok(Location::Local(b)));
                self.walk(short.unwrap_or(base), &alternatives, &PartitionColumn::all_of(base))
            }
        }
    }

    /// Follows each of `alternatives` from `base`. A file has the columns of the folders below
    /// that, and those of `outer` that they do not name.
    fn walk(
        self,
        base: &Path,
        alternatives: &[Vec<Step>],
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
            alternatives.iter().map(|steps| (base.to_owned(), steps.as_slice())).collect();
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
                let roots = found.matched_folders.iter().map(|f| table_formats::possible_root(f));
                table_roots.extend(roots.flatten().map(Path::to_owned));
            }
        }
        table_roots.iter().try_for_each(|root| table_formats::refuse_around(root))?;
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

    fn visit<'s>(self, (folder, steps): &Visit<'s>) -> Result<Findings<'s>> {
        let mut found = Findings::default();
        let (step, rest) = steps.split_first().expect("every visit has a step left");
        let names = match step {
            Step::Name(name) if !rest.is_empty() => {
                found.visits.push((folder.join(name), rest));
                return Ok(found);
            }
            Step::Name(name) => Names::Exactly(name),
            Step::Wildcard(pattern) => Names::StartingWith(pattern::literal_start(pattern)),
            Step::AnyFolders | Step::Everything => Names::ALL,
        };
        let contents = entries(folder, names)?;
        match step {
            Step::AnyFolders => found.visits.push((folder.clone(), rest)),
            Step::Everything if self.refuses_tables => {
                table_formats::refuse(folder, &contents)?;
                found.matched_folders.push(folder.clone());
            }
            _ => {}
        }
        let marker = contents.iter().find(|entry| entry.marks_unfinished_output());
        found.unfinished_marker = marker.map(|marker| marker.path.clone());
        let is_match = |entry: &Entry| match step {
            Step::Name(name) => entry.name() == **name,
            Step::Wildcard(pattern) => pattern::matches(pattern, entry),
            Step::AnyFolders | Step::Everything => !pattern::is_hidden(entry),
        };
        let steps_below = match step {
            Step::AnyFolders => steps,
            _ if rest.is_empty() => &[Step::Everything][..],
            _ => rest,
        };
        for entry in contents.into_iter().filter(is_match) {
            if entry.is_folder() {
                found.visits.push((entry.path, steps_below));
            } else if rest.is_empty() {
                found.files.push(entry);
            }
        }
        Ok(found)
    }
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

/// The marker of an unfinished output on S3 of which `folder` is a partition.
fn unfinished_above(folder: &Path) -> Result<Option<PathBuf>> {
    let root = table_formats::possible_root(folder).filter(|root| Location::is_remote(root));
    let contents = root.map(|root| entries(root, Names::StartingWith("_I"))).transpose()?;
    Ok(contents.into_iter().flatten().find(Entry::marks_unfinished_output).map(|entry| entry.path))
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
