//! A directory that is replaced whole. While it holds parts of two runs it has no `_SUCCESS`, and a
//! marker that Flume's readers refuse.

use std::collections::BTreeSet;
use std::io;

use flume_core::{Error, ErrorKind};

use super::{STAGING, Steps, Uploads};
use crate::sink::names::{SUCCESS, within};
use crate::store::s3::{INCOMPLETE, Object};

pub(super) struct RemoteDirectory {
    success: String,
    incomplete: String,
    /// The keys of the old objects, but for those two.
    old: BTreeSet<String>,
    /// Which of those two it had. If it had both, the second counts.
    old_marker: Option<String>,
    /// Each old key with its copy's. Copies take time by their bytes, so they are made only if
    /// something that may fail must see the new directory first.
    copies: Option<Vec<(String, String)>>,
    is_awaited: bool,
    has_touched_old: bool,
    is_settled: bool,
}

impl RemoteDirectory {
    pub fn new(uploads: &Uploads) -> Self {
        Self {
            success: within(&uploads.place.key, SUCCESS),
            incomplete: within(&uploads.place.key, INCOMPLETE),
            old: BTreeSet::new(),
            old_marker: None,
            copies: None,
            is_awaited: false,
            has_touched_old: false,
            is_settled: false,
        }
    }

    fn mark_incomplete(&self, uploads: &Uploads) -> io::Result<()> {
        uploads.bucket.put_empty(&self.incomplete)?;
        uploads.bucket.delete([&self.success])
    }

    /// The keys in the directory that are not this run's. It fails if another run has replaced or
    /// deleted any of this one's, and then leaves the directory marked.
    fn others(&mut self, uploads: &Uploads) -> io::Result<Vec<String>> {
        let objects = replaced(uploads)?;
        if !uploads.are_all_among(&objects) {
            self.copies = None;
            self.mark_incomplete(uploads)?;
            let reason = "another run is replacing it too, and it cannot be read until one of them \
                          has been run again";
            return Err(io::Error::other(Error::new(ErrorKind::Conflict, reason)));
        }
        let own: BTreeSet<_> = uploads.keys().chain([&*self.success, &*self.incomplete]).collect();
        Ok(objects
            .into_iter()
            .map(|object| object.key)
            .filter(|key| !own.contains(&**key))
            .collect())
    }
}

/// The objects that the output replaces.
fn replaced(uploads: &Uploads) -> io::Result<Vec<Object>> {
    let mut objects = uploads.bucket.list(&uploads.place.key)?;
    let start = within(&uploads.place.key, "").len();
    objects.retain(|object| !object.key[start..].split('/').any(|name| name == STAGING));
    Ok(objects)
}

impl Steps for RemoteDirectory {
    fn prepare(&mut self, uploads: &Uploads, is_awaited: bool) -> io::Result<()> {
        let mut old = replaced(uploads)?;
        let markers = [&self.incomplete, &self.success];
        self.old_marker =
            markers.into_iter().find(|&key| old.iter().any(|o| o.key == *key)).cloned();
        old.retain(|object| !markers.contains(&&object.key));
        if is_awaited || old.is_empty() {
            self.copies = uploads.back_up(&old)?;
        }
        (self.old, self.is_awaited) = (old.into_iter().map(|o| o.key).collect(), is_awaited);
        Ok(())
    }

    fn publish(&mut self, uploads: &mut Uploads) -> io::Result<()> {
        self.mark_incomplete(uploads)?;
        uploads.complete(|key| !self.old.contains(key))?;
        if self.is_awaited { self.settle(uploads) } else { Ok(()) }
    }

    fn settle(&mut self, uploads: &mut Uploads) -> io::Result<()> {
        if self.is_settled {
            return Ok(());
        }
        self.has_touched_old = true;
        uploads.complete(|_| true)?;
        uploads.bucket.delete(self.others(uploads)?)?;
        uploads.bucket.put_empty(&self.success)?;
        uploads.bucket.delete([&self.incomplete])?;
        // Of two runs, the one that looks last sees all that both have done.
        self.others(uploads).map(|_| self.is_settled = true)
    }

    fn roll_back(&mut self, uploads: &Uploads) -> io::Result<()> {
        if self.has_touched_old {
            let gone = || io::Error::other("its old parts were being replaced; run the job again");
            let copies = self.copies.as_ref().ok_or_else(gone)?;
            self.mark_incomplete(uploads)?;
            uploads.restore(copies)?;
        }
        uploads.bucket.delete(uploads.keys().filter(|&key| !self.old.contains(key)))?;
        match &self.old_marker {
            Some(marker) if *marker == self.incomplete => return Ok(()),
            Some(marker) => uploads.bucket.put_empty(marker)?,
            None => {}
        }
        uploads.bucket.delete([&self.incomplete])
    }
}
