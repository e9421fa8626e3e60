//! An output's files on their way into an object store, and its hidden folder there.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use flume_core::lock;

use crate::sink::format::Piece;
use crate::sink::upload::{abort_all, send_all};
use crate::store::folder::{Entry, Names};
use crate::store::location::child;
use crate::store::{self, IfExists};
use flume_core::parallel::try_each;

pub(super) const STAGING: &str = ".flume-staging";

/// No lock ends with its holder here, so only age tells leftovers from a live run's objects.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// The largest object that S3 copies in one request.
const LARGEST_COPY: u64 = 5 << 30;

/// How many requests that carry no data run at once.
const REQUESTS: usize = 32;

/// The path of each old object, and that of its hidden copy.
pub(super) type Copies = Vec<(PathBuf, PathBuf)>;

/// Dropping it aborts the uploads that were not completed, and deletes the hidden folder.
pub(in crate::table) struct Uploads {
    pub(super) place: PathBuf,
    pub(in crate::table) staging: PathBuf,
    /// Each with its final path.
    files: Vec<(Piece, PathBuf)>,
    /// Those of the completed objects, by path.
    tags: Mutex<BTreeMap<PathBuf, String>>,
}

impl Uploads {
    /// Makes a hidden folder in `folder`, and deletes those that killed runs left there.
    pub(in crate::table) fn start(place: &Path, folder: &Path, run: u64) -> io::Result<Self> {
        let stagings = child(folder, STAGING);
        let hidden = objects_in(&stagings)?;
        let live = hidden.iter().filter(|object| !is_abandoned(object));
        let live: BTreeSet<_> = live.map(|object| object.path.parent()).collect();
        delete(hidden.iter().map(|it| &it.path).filter(|path| !live.contains(&path.parent())))?;
        let (place, staging) = (place.to_owned(), child(&stagings, &format!("{run:016x}")));
        let uploads = Self { place, staging, files: Vec::new(), tags: Mutex::default() };
        // A job that may not write here should learn it now.
        put_empty([&child(&uploads.staging, "started")]).map(|()| uploads)
    }

    /// Stages the files that no worker has, each at its path within the place.
    pub(in crate::table) fn send(&mut self, files: Vec<(Piece, String)>) -> io::Result<()> {
        // Those of an earlier call may have been completed, and so have no upload either.
        let earlier = self.files.len();
        self.files.extend(files.into_iter().map(|(piece, name)| {
            let path = match &piece.upload {
                Some(upload) => upload.path.clone(),
                None if name.is_empty() => self.place.clone(),
                None => child(&self.place, &name),
            };
            (piece, path)
        }));
        send_all(&mut self.files[earlier..])
    }

    pub(in crate::table) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(_, path)| path)
    }

    /// Shows the files that are still hidden and whose paths are chosen.
    pub(in crate::table) fn complete(
        &mut self,
        is_chosen: impl Fn(&Path) -> bool + Sync,
    ) -> io::Result<()> {
        let chosen = self.files.iter_mut().filter(|(_, path)| is_chosen(path));
        try_each(chosen, REQUESTS, |(piece, path)| {
            let Some(upload) = &piece.upload else { return Ok(()) };
            let tag = store::of(path).complete(upload)?;
            lock(&self.tags).extend(tag.map(|tag| (path.clone(), tag)));
            piece.upload = None;
            Ok(())
        })
    }

    /// Whether each file is among `objects`, as it was completed.
    pub(super) fn are_all_among(&self, objects: &[Entry]) -> bool {
        let found = objects.iter().filter_map(|it| Some((&it.path, it.object()?.tag.as_ref())));
        let (found, tags) = (BTreeMap::from_iter(found), lock(&self.tags));
        let is_same = |(a, b): (&String, &String)| a.trim_matches('"') == b.trim_matches('"');
        let is_intact =
            |at| found.get(at).is_some_and(|it| it.zip(tags.get(at)).is_none_or(is_same));
        self.paths().all(is_intact)
    }

    /// Copies objects to hidden paths, for [`restore`]. It gives `None` if one is too large.
    pub(super) fn back_up(&self, objects: &[Entry]) -> io::Result<Option<Copies>> {
        if objects.iter().filter_map(Entry::object).any(|object| object.len > LARGEST_COPY) {
            return Ok(None);
        }
        let hidden = (0..).map(|index| child(&self.staging, &format!("old-{index}")));
        let copies: Copies = objects.iter().map(|it| it.path.clone()).zip(hidden).collect();
        try_each(&copies, REQUESTS, |(path, copy)| store::of(path).copy(path, copy))?;
        Ok(Some(copies))
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        abort_all(self.files.iter().map(|(piece, _)| piece));
        let _ = objects_in(&self.staging).and_then(|all| delete(all.iter().map(|it| &it.path)));
    }
}

/// All the objects below `folder`, whether or not they count.
pub(super) fn objects_in(folder: &Path) -> io::Result<Vec<Entry>> {
    store::of(folder).list(folder, Names::AtAnyDepth)
}

pub(super) fn put_empty<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> io::Result<()> {
    let put = |path: &PathBuf| store::of(path).put(path, &[], IfExists::Replace);
    try_each(Vec::from_iter(paths), REQUESTS, put)
}

pub(super) fn delete<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> io::Result<()> {
    let paths: Vec<_> = paths.into_iter().cloned().collect();
    paths.first().map_or(Ok(()), |first| store::of(first).delete(&paths))
}

pub(super) fn restore(copies: &Copies) -> io::Result<()> {
    try_each(copies, REQUESTS, |(path, copy)| store::of(path).copy(copy, path))
}

pub(super) fn is_abandoned(entry: &Entry) -> bool {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let latest = since_1970.saturating_sub(ABANDONED_AFTER).as_secs().cast_signed();
    entry.object().is_some_and(|object| object.modified <= latest)
}
