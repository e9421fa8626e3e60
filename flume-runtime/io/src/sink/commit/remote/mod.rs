//! Publishes on S3, which has no rename.
//!
//! Every file is a multipart upload to its final key, which appears whole when it is completed.
//! Marker objects tell Flume's readers about a directory whose uploads are only partly completed.

mod directory;
mod file;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use flume_core::lock;

use self::directory::RemoteDirectory;
use self::file::RemoteFile;
use self::table::RemoteTable;
use super::publisher::{Contents, Publisher, Removals};
use crate::sink::format::Piece;
use crate::sink::names::{folder_and_name, unique, within};
use crate::sink::parallel::try_each;
use crate::sink::target::{BucketPlace, Holding, Mode, OutputKind, Target};
use crate::sink::upload::{abort_all, send_all};
use crate::store::location::Location;
use crate::store::s3::{Bucket, Object};

const STAGING: &str = ".flume-staging";

/// S3 has no lock that ends with its holder, so only age tells leftovers from a live run's objects.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// The largest object that S3 copies in one request.
const LARGEST_COPY: u64 = 5 << 30;

/// How many requests that carry no data run at once.
const REQUESTS: usize = 32;

/// Gives the output's publisher, where its pieces wait, and the run's number.
pub fn open(
    bucket_name: String,
    key: String,
    kind: OutputKind,
    mode: Mode,
) -> io::Result<(Box<dyn Publisher>, Holding, u64)> {
    let (bucket, run) = (Bucket::named(&bucket_name)?, unique());
    let stagings = match kind {
        OutputKind::File if key.is_empty() => return Err(io::Error::other("it names no object")),
        OutputKind::File => within(folder_and_name(&key).0, STAGING),
        _ => within(&key, STAGING),
    };
    sweep(&bucket, &stagings)?;
    let place = BucketPlace { bucket: bucket_name, key, staging: format!("{stagings}/{run:016x}") };
    let uploads =
        Uploads { bucket, place: place.clone(), files: Vec::new(), versions: Mutex::default() };
    let steps: Box<dyn Steps> = match (kind, mode) {
        (OutputKind::File, _) => Box::new(RemoteFile::default()),
        (_, Mode::Plain | Mode::Overwrite) => Box::new(RemoteDirectory::new(&uploads)),
        _ => Box::new(RemoteTable::new(mode, run)),
    };
    // A job that may not write here should learn it now.
    uploads.bucket.put_empty(&within(&place.staging, "started"))?;
    Ok((Box::new(RemoteOutput { uploads, steps, has_begun: false }), Holding::Bucket(place), run))
}

/// What a file, a directory and a table each do with their uploads. See [`Publisher`].
trait Steps: Send {
    fn prepare(&mut self, uploads: &Uploads, is_awaited: bool) -> io::Result<()>;
    fn also_empty(&mut self, _uploads: &Uploads, _folders: &BTreeSet<String>) {}
    fn publish(&mut self, uploads: &mut Uploads) -> io::Result<()>;
    fn settle(&mut self, uploads: &mut Uploads) -> io::Result<()>;
    fn roll_back(&mut self, uploads: &Uploads) -> io::Result<()>;
}

struct RemoteOutput {
    uploads: Uploads,
    steps: Box<dyn Steps>,
    has_begun: bool,
}

impl Publisher for RemoteOutput {
    fn fetch(&self, piece: &mut Piece, path: PathBuf) -> io::Result<()> {
        if let Ok(Location::S3 { key, .. }) = Location::of(&piece.path) {
            self.uploads.bucket.download(key, piece.len, &path)?;
            piece.path = path;
        }
        Ok(())
    }

    fn prepare(&mut self, target: &Target, contents: Contents) -> io::Result<()> {
        let Uploads { bucket, place, files, .. } = &mut self.uploads;
        files.extend(contents.files.into_iter().map(|(piece, path)| {
            let key = match &piece.upload {
                Some(upload) => upload.key.clone(),
                None if target.kind == OutputKind::File => place.key.clone(),
                None => within(&place.key, &path),
            };
            (piece, key)
        }));
        send_all(bucket, files)?;
        self.steps.prepare(&self.uploads, contents.is_awaited)
    }

    fn publish(&mut self, removals: &Removals) -> io::Result<()> {
        self.steps.also_empty(&self.uploads, &removals.emptied);
        self.has_begun = true;
        self.steps.publish(&mut self.uploads)
    }

    /// There is no way back from here, so even a request that was refused is made again.
    fn settle(&mut self) -> io::Result<()> {
        let mut settle = || self.steps.settle(&mut self.uploads);
        settle().or_else(|_| settle()).or_else(|_| settle())
    }

    fn roll_back(&mut self) -> io::Result<()> {
        if self.has_begun { self.steps.roll_back(&self.uploads) } else { Ok(()) }
    }

    fn discard(&self, pieces: &[Piece]) {
        abort_all(&self.uploads.bucket, pieces.iter());
    }
}

/// An output's files on their way in. Dropping it aborts those that were not completed.
struct Uploads {
    bucket: Bucket,
    place: BucketPlace,
    /// Each with its final key.
    files: Vec<(Piece, String)>,
    /// Those of the completed objects, by key.
    versions: Mutex<BTreeMap<String, String>>,
}

impl Uploads {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, key)| key.as_str())
    }

    /// Shows the files that are still hidden and whose keys are chosen.
    fn complete(&mut self, is_chosen: impl Fn(&str) -> bool + Sync) -> io::Result<()> {
        let (bucket, versions) = (&self.bucket, &self.versions);
        try_each(
            self.files.iter_mut().filter(|(_, key)| is_chosen(key)),
            REQUESTS,
            |(piece, key)| {
                let version =
                    piece.upload.as_ref().map_or(Ok(None), |upload| bucket.complete(upload))?;
                lock(versions).extend(version.map(|version| (key.clone(), version)));
                piece.upload = None;
                Ok(())
            },
        )
    }

    /// Whether each file is among `objects`, as it was completed.
    fn are_all_among(&self, objects: &[Object]) -> bool {
        let found: BTreeMap<_, _> = objects.iter().map(|it| (&*it.key, &it.version)).collect();
        let versions = lock(&self.versions);
        let is_same = |(a, b): (&String, &String)| a.trim_matches('"') == b.trim_matches('"');
        self.keys().all(|key| {
            found
                .get(key)
                .is_some_and(|now| now.as_ref().zip(versions.get(key)).is_none_or(is_same))
        })
    }

    /// Copies objects to hidden keys, for [`Self::restore`]. It gives `None` if one is too large.
    fn back_up(&self, objects: &[Object]) -> io::Result<Option<Vec<(String, String)>>> {
        if objects.iter().any(|object| object.size > LARGEST_COPY) {
            return Ok(None);
        }
        let copy_of = |(index, object): (usize, &Object)| {
            (object.key.clone(), format!("{}/old-{index}", self.place.staging))
        };
        let copies: Vec<_> = objects.iter().enumerate().map(copy_of).collect();
        try_each(&copies, REQUESTS, |(key, copy)| self.bucket.copy(key, copy))?;
        Ok(Some(copies))
    }

    fn restore(&self, copies: &[(String, String)]) -> io::Result<()> {
        try_each(copies, REQUESTS, |(key, copy)| self.bucket.copy(copy, key))
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        abort_all(&self.bucket, self.files.iter().map(|(piece, _)| piece));
        if let Ok(hidden) = self.bucket.list(&self.place.staging) {
            let _ = self.bucket.delete(hidden.into_iter().map(|object| object.key));
        }
    }
}

fn is_abandoned(object: &Object) -> bool {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    object.modified <= since_1970.saturating_sub(ABANDONED_AFTER).as_secs().cast_signed()
}

fn sweep(bucket: &Bucket, stagings: &str) -> io::Result<()> {
    let hidden = bucket.list(stagings)?;
    let run = |object: &Object| folder_and_name(&object.key).0.to_owned();
    let live: BTreeSet<_> = hidden.iter().filter(|object| !is_abandoned(object)).map(run).collect();
    bucket.delete(hidden.iter().filter(|object| !live.contains(&run(object))).map(|o| &o.key))
}
