//! Leaves out of a listing the partitions that a filter rules out.

use std::collections::BTreeSet;

use flume_core::Result;

use super::listing::{Listing, PartitionTest};
use crate::store::access::InputFile;
use crate::store::partition::PartitionColumn;

/// How many files may be tried in search of one that shows which columns a table has.
const FILES_ASKED: usize = 16;

/// Whether a file has a column of its own by this name.
pub(crate) type HasColumn<'a> = &'a dyn Fn(&InputFile, &str) -> Result<bool>;
/// Lists the folders that pass a test, and may stop at a number of files.
type List<'a> = &'a dyn Fn(PartitionTest<'_>, usize) -> Result<Listing>;

/// A file's own column wins over a folder of that name, and may hold other values. So one file is
/// asked which columns it has, and nothing is ruled out by those.
pub(super) fn prune(
    list: List<'_>,
    may_match: PartitionTest<'_>,
    has_column: HasColumn<'_>,
) -> Result<Listing> {
    let mut listing = list(may_match, usize::MAX)?;
    let (mut asked, mut own) = (BTreeSet::new(), BTreeSet::new());
    // Folders that come back into the listing may have others below them, with new names.
    loop {
        let names: Vec<_> = listing.pruned_columns.difference(&asked).cloned().collect();
        let before = own.len();
        own.extend(own_columns(list, &names, &listing.files, has_column));
        asked.extend(names);
        if own.len() == before {
            return Ok(listing);
        }
        let may_match = |folders: &[PartitionColumn]| {
            let others = folders.iter().filter(|column| !own.contains(&column.name));
            may_match(&others.cloned().collect::<Vec<_>>())
        };
        listing = list(&may_match, usize::MAX)?;
    }
}

/// Those of `names` that are columns of the first file that can be read, of the `kept` files or
/// else of any. One that cannot is reported later, if the job needs it.
fn own_columns(
    list: List<'_>,
    names: &[String],
    kept: &[InputFile],
    has_column: HasColumn<'_>,
) -> Vec<String> {
    if names.is_empty() {
        return Vec::new();
    }
    let any = |enough| list(&|_| true, enough).map(|all| all.files).unwrap_or_default();
    let files = kept.iter().cloned().chain([1, FILES_ASKED].into_iter().flat_map(any));
    let samples = files.filter(|file| file.len > 0 && !file.partition.is_empty());
    let own_of = |file: InputFile| {
        let own = |name: &String| Some(has_column(&file, name).ok()?.then(|| name.clone()));
        names.iter().map(own).collect::<Option<Vec<_>>>()
    };
    samples.take(FILES_ASKED).find_map(own_of).into_iter().flatten().flatten().collect()
}
