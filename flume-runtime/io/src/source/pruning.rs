//! Decides, for one path of a source, which columns its folders give, and leaves out the partitions
//! that a filter rules out by those.
//!
//! If every file has a column of its own, a folder of that name means nothing. If any file lacks it,
//! the folders give it, and the readers refuse a value that contradicts its folder. So one file that
//! lacks the column is enough to prune by, and no filter drops a row that a whole read would give.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use flume_core::Result;
use flume_core::record::{Description, Scalar, Structure, same_name};

use crate::store::access::InputFile;
use crate::store::location::Location;
use crate::store::partition::{Agreement, PartitionColumn};
use crate::table::{Listing, PartitionTest};

/// How many ruled-out files may be tried in search of one that can be read.
const FILES_TRIED: usize = 16;
/// How many files on S3 are asked for their columns at once.
const REMOTE_READS: usize = 32;

/// The names of a file's own columns, or `None` if it does not show them.
pub(crate) type OwnColumns<'a> = &'a (dyn Fn(&InputFile) -> Option<Vec<String>> + Sync);
/// Lists the folders that pass a test, and may stop at a number of files.
type List<'a> = &'a dyn Fn(PartitionTest<'_>, usize) -> Result<Listing>;

/// What a source reads its files as.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub record: &'a Description,
    pub own_columns: OwnColumns<'a>,
    /// Whether the folders in the path itself may fill a struct's fields.
    pub takes_outer_folders: bool,
}

pub(super) fn prune(
    list: List<'_>,
    may_match: PartitionTest<'_>,
    records: Records<'_>,
) -> Result<Listing> {
    let mut survey = Survey { records, asked: HashMap::new() };
    let mut listing = list(may_match, usize::MAX)?;
    let (mut decided, mut own) = (BTreeSet::new(), BTreeSet::new());
    // Folders that come back into the listing may have others below them, with new names.
    loop {
        let before = own.len();
        for name in listing.pruned_columns.iter().filter(|name| decided.insert((*name).clone())) {
            if survey.is_own(name, &listing.files, list)? {
                own.insert(name.clone());
            }
        }
        if own.len() == before {
            survey.settle(&mut listing.files)?;
            return Ok(listing);
        }
        let may_match = |folders: &[PartitionColumn]| {
            let others = folders.iter().filter(|column| !own.contains(&column.name));
            may_match(&others.cloned().collect::<Vec<_>>())
        };
        listing = list(&may_match, usize::MAX)?;
    }
}

/// A column of the record that a folder may fill.
struct Wanted<'a> {
    names: Vec<&'a str>,
    agreement: Agreement,
}

impl Wanted<'_> {
    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|known| same_name(known, name))
    }

    fn is_above(&self, file: &InputFile) -> bool {
        file.partition.iter().any(|folder| self.is_named(&folder.name))
    }
}

impl<'a> Records<'a> {
    fn wanted(self, folder: &'a str) -> Option<Wanted<'a>> {
        let Structure::Struct(fields) = &self.record.structure else {
            let takes_all = matches!(self.record.structure, Structure::Flattened | Structure::Row);
            return takes_all.then(|| Wanted { names: vec![folder], agreement: Agreement::Value });
        };
        let exact = fields.iter().find(|field| field.names.contains(&folder));
        let alike = || fields.iter().find(|f| f.names.iter().any(|name| same_name(name, folder)));
        let field = exact.or_else(alike)?;
        let is_text = field.value.without_option().scalar() == Some(Scalar::Text);
        let agreement = if is_text { Agreement::Text } else { Agreement::Value };
        Some(Wanted { names: field.names.to_vec(), agreement })
    }

    /// Fails if two folders above `file` give one column different values.
    fn refuse_repeated(self, file: &InputFile) -> Result<()> {
        for (at, outer) in file.partition.iter().enumerate() {
            let Some(wanted) = self.wanted(&outer.name) else { continue };
            let mut below = file.partition[at + 1..].iter();
            if below.any(|inner| inner.value != outer.value && wanted.is_named(&inner.name)) {
                return Err(file.unreadable(format_args!(
                    "two of its folders give `{}`, with different values; move the inner folder, \
                     or read it by itself",
                    outer.name
                )));
            }
        }
        Ok(())
    }

    /// The folders in the path that was given which name a field that no folder below it names.
    fn outer_folders(self, file: &InputFile) -> Vec<PartitionColumn> {
        if !self.takes_outer_folders || self.record.fields().is_none() {
            return Vec::new();
        }
        let mut folders = PartitionColumn::all_of(file.shown.parent().unwrap_or(&file.shown));
        folders.retain(|outer| self.wanted(&outer.name).is_some_and(|it| !it.is_above(file)));
        folders
    }

    /// Those of the file's own columns that one of its folders names too.
    fn shared_columns(self, file: &InputFile) -> Option<Vec<String>> {
        let wanted: Vec<_> = file.partition.iter().filter_map(|it| self.wanted(&it.name)).collect();
        let mut columns = (self.own_columns)(file)?;
        columns.retain(|name| wanted.iter().any(|wanted| wanted.is_named(name)));
        Some(columns)
    }
}

/// Asks files which columns they have. One that cannot say is reported later, if the job needs it.
struct Survey<'a> {
    records: Records<'a>,
    /// Each file's shared columns, by its path and its number of folders.
    asked: HashMap<(PathBuf, usize), Option<Vec<String>>>,
}

impl Survey<'_> {
    /// Whether the files seem to have their own column for the folder `name`. Only if none of those
    /// that are `kept` can say are two others opened.
    fn is_own(&mut self, name: &str, kept: &[InputFile], list: List<'_>) -> Result<bool> {
        let Some(wanted) = self.records.wanted(name) else { return Ok(false) };
        if let Some(is_own) = self.all_have(&wanted, kept) {
            return Ok(is_own);
        }
        for enough in [FILES_TRIED, usize::MAX] {
            let Ok(any) = list(&|_| true, enough) else { break };
            any.files.iter().try_for_each(|file| self.records.refuse_repeated(file))?;
            let below = any.files.iter().filter(|file| file.len > 0 && wanted.is_above(file));
            let mut has_own = |file| self.all_have(&wanted, std::slice::from_ref(file));
            // A table's writer may have changed, and then a whole read shows if its files disagree.
            let first = below.clone().take(FILES_TRIED).find_map(&mut has_own);
            let last = below.clone().rev().take(FILES_TRIED).find_map(&mut has_own);
            if below.count() > 0 {
                return Ok([first, last].contains(&Some(true)));
            }
        }
        Ok(false)
    }

    /// Gives `files` their outer folders, and marks the folders that a row must agree with.
    fn settle(&mut self, files: &mut [InputFile]) -> Result<()> {
        files.iter().try_for_each(|file| self.records.refuse_repeated(file))?;
        let mut outer_names = BTreeSet::new();
        for file in &mut *files {
            let outer = self.records.outer_folders(file);
            outer_names.extend(outer.iter().map(|folder| folder.name.clone()));
            file.partition.splice(..0, outer);
        }
        let folders = files.iter().flat_map(|file| &file.partition);
        let names: BTreeSet<_> = folders.map(|folder| folder.name.clone()).collect();
        let mut agreement_of = |name: &str| {
            let wanted = self.records.wanted(name)?;
            (!self.all_have(&wanted, files)?).then_some(wanted.agreement)
        };
        let given: HashMap<_, _> =
            names.iter().filter_map(|name| Some((name, agreement_of(name)?))).collect();
        for file in files {
            file.partition.retain_mut(|folder| {
                folder.agreement = given.get(&folder.name).copied();
                folder.agreement.is_some() || !outer_names.contains(&folder.name)
            });
        }
        Ok(())
    }

    /// Whether each of `files` that is below a folder for `wanted` has that column too. `None` if
    /// none of them can say. In Hive's layout the first file settles it.
    fn all_have(&mut self, wanted: &Wanted<'_>, files: &[InputFile]) -> Option<bool> {
        let mut below = files.iter().filter(|file| file.len > 0 && wanted.is_above(file));
        let (mut verdict, mut width) = (None, 1);
        loop {
            let next: Vec<_> = below.by_ref().take(width).collect();
            let Some(first) = next.first() else { return verdict };
            width = if Location::is_remote(&first.path) { REMOTE_READS } else { 1 };
            for columns in self.ask(&next) {
                if !columns.iter().any(|name| wanted.is_named(name)) {
                    return Some(false);
                }
                verdict = Some(true);
            }
        }
    }

    /// The shared columns of each of `files` that can say.
    fn ask(&mut self, files: &[&InputFile]) -> Vec<&Vec<String>> {
        let key = |file: &InputFile| (file.path.clone(), file.partition.len());
        let records = self.records;
        let answer = move |file: &InputFile| (key(file), records.shared_columns(file));
        let new: Vec<_> =
            files.iter().filter(|file| !self.asked.contains_key(&key(file))).collect();
        if let Some((first, others)) = new.split_first() {
            std::thread::scope(|scope| {
                let threads: Vec<_> =
                    others.iter().map(|file| scope.spawn(move || answer(file))).collect();
                self.asked.extend([answer(first)]);
                self.asked.extend(threads.into_iter().filter_map(|thread| thread.join().ok()));
            });
        }
        files.iter().filter_map(|file| self.asked.get(&key(file))?.as_ref()).collect()
    }
}
