//! Refuses a commit for which the runs on its table would have no serial order.
//!
//! If what a job read is unchanged, the job counts as having run at its commit. Otherwise it counts
//! as having run when it read, before the commits since then. That holds only if none of them read
//! the table, since they would have missed its rows, and if its writes and theirs can change places.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use flume_core::{Error, ErrorKind, Result};

use super::output::Output;
use crate::sink::names::is_appended_without_reading;
use crate::table::reads::{Reads, under};
use crate::table::scope::WriteScope;
use crate::table::sharing::journal::{recover, remove_finished};
use crate::table::sharing::overlaps::{Commit, Registration, announce};
use crate::table::sharing::table_lock::{TableLocks, is_forbidden};

/// Each registration keeps a file open.
const MOST_REGISTRATIONS: usize = 128;

/// The tables on a disk that a run both reads and writes. One with no registration may have had
/// any commit.
#[derive(Default)]
pub(super) struct WatchedTables(BTreeMap<PathBuf, Option<Registration>>);

impl WatchedTables {
    /// Starts to hear of commits to `table`, which the run writes, if it has read it too.
    pub(super) fn watch(&mut self, table: &Path, reads: &mut Reads) {
        if self.0.contains_key(table) || reads.any_in(table).is_none() {
            return;
        }
        let has_room = self.0.len() < MOST_REGISTRATIONS;
        let mut register = || {
            let mut locks = TableLocks::default();
            locks.wait_for(table).and_then(|()| recover(table)).ok()?;
            has_missed_nothing(table, reads)?.then(|| Registration::new(table).ok())?
        };
        self.0.insert(table.to_owned(), has_room.then(&mut register).flatten());
    }

    fn registration(&self, table: &Path) -> Option<&Registration> {
        self.0.get(table)?.as_ref()
    }

    /// Tells the runs that watch the tables of `outputs` of this commit.
    pub(super) fn announce(&self, outputs: &[Output], reads: &mut Reads) -> Result<()> {
        by_table(outputs).into_iter().try_for_each(|(table, outputs)| {
            let commit = || Commit {
                has_read: !reads.of(table).is_empty(),
                writes: outputs.iter().filter_map(|output| output.scope()).collect(),
            };
            announce(table, self.registration(table), commit)
                .map_err(|cause: io::Error| outputs[0].target.io_error(cause))
        })
    }
}

/// Whether the commits between the run's reading and now, of which it was not told, cannot matter.
/// A run that read the whole table can see that they were appends by jobs that did not read it.
fn has_missed_nothing(table: &Path, reads: &mut Reads) -> Option<bool> {
    let changed = reads.changes_in(table).ok()?;
    let has_read_all = reads.starts_around(table).into_iter().any(|(read, base, is_glob)| {
        !is_glob && table.starts_with(base) && !reads.all[read].has_pruned
    });
    Some(
        changed.is_empty()
            || has_read_all
                && changed
                    .iter()
                    .all(|(file, &is_new)| is_new && is_appended_without_reading(file)),
    )
}

pub(super) fn by_table(outputs: &[Output]) -> BTreeMap<&Path, Vec<&Output>> {
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for output in outputs {
        output
            .transaction
            .locks()
            .iter()
            .for_each(|table| by_table.entry(&**table).or_default().push(output));
    }
    by_table
}

/// Takes the locks that `outputs` name, and undoes what killed runs left half done there.
pub(super) fn lock_tables(outputs: &[Output]) -> Result<TableLocks> {
    let mut locks = TableLocks::default();
    for (table, outputs) in by_table(outputs) {
        let places: BTreeSet<_> = outputs.iter().filter_map(|it| it.place.as_deref()).collect();
        let clean = |table: &Path| recover(table).map(|()| remove_finished(table));
        let locked = match locks.wait_for(table) {
            Ok(()) => clean(table),
            // A run that may write only to some partitions locks those.
            Err(cause) if is_forbidden(&cause) && !places.contains(table) => {
                places.iter().try_for_each(|place| locks.wait_for(place))
            }
            Err(cause) => Err(cause),
        };
        let mut inner = places.iter().filter(|place| **place != table && place.starts_with(table));
        let locked = locked.and_then(|()| inner.try_for_each(|place| clean(place)));
        locked.map_err(|cause| outputs[0].target.io_error(cause))?;
    }
    Ok(locks)
}

/// The caller holds the lock of each table.
pub(super) fn refuse_conflicts(
    outputs: &[Output],
    reads: &mut Reads,
    watched: &WatchedTables,
) -> Result<()> {
    let mut by_table = by_table(outputs);
    by_table.retain(|table, outputs| outputs.iter().any(|output| output.may_have_read(table)));
    let listed: BTreeSet<_> = by_table.keys().flat_map(|table| reads.of(table)).collect();
    let changed = reads.changes(listed)?;
    for (table, outputs) in by_table {
        let Some((first, _)) = under(&changed, table).next() else { continue };
        let commits = watched.registration(table).and_then(Registration::commits);
        for output in outputs {
            let Some(own) = output.scope() else { continue };
            let mut files = under(&changed, &own.place).map(|(file, _)| file);
            let replaced = files.find(|file| own.replaces(file));
            if replaced.is_some() || !commits.as_deref().is_some_and(|all| can_precede(&own, all)) {
                let (shown, file) = (&output.target.shown, replaced.unwrap_or(first).display());
                let message = format_args!(
                    "cannot write {shown}: {file} has been added, changed or removed since the job \
                     read its input; nothing was written, so run the job again"
                );
                return Err(
                    Error::new(ErrorKind::Conflict, message).blaming(output.target.operator)
                );
            }
        }
    }
    Ok(())
}

fn can_precede(own: &WriteScope, commits: &[Commit]) -> bool {
    commits.iter().all(|other| !other.has_read && !other.writes.iter().any(|it| it.clashes(own)))
}
