//! Appends, and replaces partitions. New parts have the run in their names, so they land
//! beside the old ones, and a marker in each folder says which of the two count.

use std::collections::BTreeSet;
use std::io;

use flume_core::{Error, ErrorKind};

use super::{REQUESTS, Steps, Uploads, is_abandoned};
use crate::sink::names::{folder_and_name, within};
use crate::sink::parallel::try_each;
use crate::sink::target::Mode;
use crate::store::s3::{ADDING, Object, REPLACING, committed};

pub(super) struct RemoteTable {
    replaces: bool,
    run: u64,
    /// The keys of the folders that get new parts, or are emptied.
    folders: BTreeSet<String>,
    /// What the table held, and from `also_empty` on only what is replaced.
    old: Vec<String>,
    has_touched_old: bool,
}

impl RemoteTable {
    pub fn new(mode: Mode, run: u64) -> Self {
        let (folders, old, has_touched_old) = Default::default();
        Self { replaces: mode != Mode::Append, run, folders, old, has_touched_old }
    }

    fn markers(&self, kind: &str) -> Vec<String> {
        let name = format!("{kind}{:016x}", self.run);
        self.folders.iter().map(|folder| within(folder, &name)).collect()
    }

    fn mark(&self, uploads: &Uploads, kind: &str) -> io::Result<()> {
        try_each(self.markers(kind), REQUESTS, |key| uploads.bucket.put_empty(&key))
    }

    fn holds(&self, key: &str) -> bool {
        self.folders.contains(folder_and_name(key).0)
    }

    /// Each run puts its markers and parts before it looks, so of two that replace one partition, at
    /// least one sees the other. A run also fails if another has deleted what it put.
    fn refuse_overlap(&self, uploads: &Uploads) -> io::Result<()> {
        if self.folders.is_empty() {
            return Ok(());
        }
        let objects = uploads.bucket.list(&uploads.place.key)?.into_iter().map(|object| object.key);
        let now: BTreeSet<_> = objects.filter(|key| self.holds(key)).collect();
        let markers = self.markers(ADDING);
        let own: BTreeSet<_> = uploads.keys().chain(markers.iter().map(String::as_str)).collect();
        let old: BTreeSet<_> = self.old.iter().collect();
        let is_foreign =
            |key: &&String| self.replaces && !own.contains(key.as_str()) && !old.contains(key);
        let gone = own.iter().copied().find(|key| !now.contains(*key));
        let Some(key) = gone.or(now.iter().find(is_foreign).map(String::as_str)) else {
            return Ok(());
        };
        let reason = format_args!(
            "another run is writing to {} too; nothing was written, so run the job again",
            folder_and_name(key).0
        );
        Err(io::Error::other(Error::new(ErrorKind::Conflict, reason)))
    }

    /// Deletes what killed runs left hidden: the old parts of partitions that they had replaced,
    /// which would hide this run's parts too, and what they had begun to add long ago.
    fn clean_up(&self, uploads: &Uploads, objects: &[Object]) -> io::Result<()> {
        let name = |object: &Object| folder_and_name(&object.key).1.to_owned();
        let replaced =
            objects.iter().filter(|o| name(o).starts_with(REPLACING) && self.holds(&o.key));
        let replaced: BTreeSet<_> = replaced.map(|o| folder_and_name(&o.key).0).collect();
        let abandoned = objects.iter().filter(|object| is_abandoned(object));
        let abandoned: BTreeSet<_> =
            abandoned.filter_map(|o| name(o).strip_prefix(ADDING).map(str::to_owned)).collect();
        let counted: BTreeSet<_> = committed(objects.to_vec()).into_iter().map(|o| o.key).collect();
        let is_left_over = |object: &&Object| {
            let is_abandoned = || abandoned.iter().any(|run| name(object).contains(run));
            let is_spent = !counted.contains(&object.key) || name(object).starts_with(ADDING);
            is_spent && (replaced.contains(folder_and_name(&object.key).0) || is_abandoned())
        };
        // A marker goes only after all that it hides.
        let (adding, hidden): (Vec<_>, Vec<_>) = objects
            .iter()
            .filter(is_left_over)
            .partition(|object| name(object).starts_with(ADDING));
        let replacing =
            objects.iter().filter(|o| name(o).starts_with(REPLACING) && self.holds(&o.key));
        [hidden, adding, replacing.collect()]
            .iter()
            .try_for_each(|objects| uploads.bucket.delete(objects.iter().map(|object| &object.key)))
    }
}

impl Steps for RemoteTable {
    fn prepare(&mut self, uploads: &Uploads, _: bool) -> io::Result<()> {
        self.folders = uploads.keys().map(|key| folder_and_name(key).0.to_owned()).collect();
        if self.folders.is_empty() && !self.replaces {
            return Ok(());
        }
        let objects = uploads.bucket.list(&uploads.place.key)?;
        self.clean_up(uploads, &objects)?;
        self.old = objects.into_iter().map(|object| object.key).collect();
        Ok(())
    }

    fn also_empty(&mut self, uploads: &Uploads, folders: &BTreeSet<String>) {
        self.folders.extend(folders.iter().map(|folder| within(&uploads.place.key, folder)));
        let keys = std::mem::take(&mut self.old).into_iter();
        self.old = keys.filter(|key| self.replaces && self.holds(key)).collect();
    }

    fn publish(&mut self, uploads: &mut Uploads) -> io::Result<()> {
        self.mark(uploads, ADDING)?;
        uploads.complete(|_| true)?;
        self.refuse_overlap(uploads)?;
        if self.replaces {
            self.mark(uploads, REPLACING)?;
        }
        uploads.bucket.delete(self.markers(ADDING))
    }

    fn settle(&mut self, uploads: &mut Uploads) -> io::Result<()> {
        if !self.replaces {
            return Ok(());
        }
        self.has_touched_old = !self.old.is_empty();
        uploads.bucket.delete(&self.old)?;
        uploads.bucket.delete(self.markers(REPLACING))
    }

    fn roll_back(&mut self, uploads: &Uploads) -> io::Result<()> {
        if self.has_touched_old {
            return Err(io::Error::other("its partitions have been replaced"));
        }
        self.mark(uploads, ADDING)?;
        uploads.bucket.delete(self.markers(REPLACING))?;
        uploads.bucket.delete(uploads.keys())?;
        uploads.bucket.delete(self.markers(ADDING))
    }
}
