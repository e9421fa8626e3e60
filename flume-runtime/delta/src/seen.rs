//! The one version of each table that a run sees, and what the run has read of it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use flume_core::stage::Run;
use flume_core::{Error, ErrorKind, Result, lock};
use flume_io::filter::ColumnFilter;
use flume_io::store::location::{is_web, shown};
use flume_io::table::resolve;

use crate::actions::{DataFile, PartitionValues};
use crate::kernel::{Snapshot, Wanted};

#[derive(Default)]
struct Tables(RefCell<BTreeMap<PathBuf, Arc<Seen>>>);

/// The files that one source took, and the filter that it chose them by.
struct Read {
    filter: Option<ColumnFilter>,
    files: Vec<DataFile>,
}

pub(crate) struct Seen {
    /// `None` if there was no table.
    pub(crate) snapshot: Option<Arc<Snapshot>>,
    reads: Mutex<Vec<Read>>,
    is_past_read: AtomicBool,
}

/// The files of `snapshot` that may have a row which passes `filter`, and the number of the others.
pub(crate) fn files_passing(
    snapshot: &Snapshot,
    filter: Option<&ColumnFilter>,
) -> Result<(Vec<DataFile>, u64)> {
    match filter {
        Some(it) => {
            snapshot.files(Wanted::Passing(&|file| file.may_match(it, &snapshot.columns)), false)
        }
        None => snapshot.files(Wanted::All, false),
    }
}

impl Seen {
    /// The table at `path`, as it was when the run first asked.
    pub(crate) fn by(run: &Run, path: &Path) -> Result<Arc<Self>> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Config,
                format_args!("cannot open {}: {reason}", shown(path).display()),
            )
        };
        if is_web(path) {
            return Err(refuse(&"a web server cannot list a Delta table's log; copy the table"));
        }
        let place = resolve(path).map_err(|cause| refuse(&cause))?;
        let mut tables = run.attached::<Tables>().0.borrow_mut();
        if !tables.contains_key(&place) {
            let snapshot = Snapshot::latest(path)?.map(Arc::new);
            let seen = Self { snapshot, reads: Mutex::default(), is_past_read: false.into() };
            tables.insert(place.clone(), seen.into());
        }
        Ok(Arc::clone(&tables[&place]))
    }

    pub(crate) fn note_read(&self, filter: Option<ColumnFilter>, files: Vec<DataFile>) {
        lock(&self.reads).push(Read { filter, files });
    }

    pub(crate) fn is_read(&self) -> bool {
        !lock(&self.reads).is_empty()
    }

    pub(crate) fn note_past_read(&self) {
        self.is_past_read.store(true, Relaxed);
    }

    pub(crate) fn is_any_version_read(&self) -> bool {
        self.is_read() || self.is_past_read.load(Relaxed)
    }

    pub(crate) fn partitions_read(&self) -> HashSet<PartitionValues> {
        let reads = lock(&self.reads);
        reads.iter().flat_map(|read| &read.files).map(|it| it.partition_values.clone()).collect()
    }

    /// Whether the run would read the same rows from `now`, which has the columns that it saw.
    pub(crate) fn reads_hold_in(&self, now: &Snapshot) -> Result<bool> {
        if self.snapshot.as_ref().is_some_and(|seen| seen.version == now.version) {
            return Ok(true);
        }
        let ids = |files: &[DataFile]| files.iter().map(DataFile::id).collect::<HashSet<_>>();
        for Read { filter, files } in &*lock(&self.reads) {
            if ids(&files_passing(now, filter.as_ref())?.0) != ids(files) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
