//! A service's buckets as a [`Store`].

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flume_core::lock;
use flume_io::store::access::InputFile;
use flume_io::store::folder::{Entry, EntryKind, Names, Object};
use flume_io::store::location::{Location, child};
use flume_io::store::{IfExists, OpenFile, Store, StoreSettings, Upload};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::list::PaginatedListOptions;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt};

use super::bucket::{AnyClient, Bucket, Connect, Handle};
use crate::input::OpenObject;

/// A glob may be longer.
const LONGEST_KEY: usize = 1024;
/// How many requests to delete run at once.
pub(crate) const DELETIONS: usize = 20;

/// What one service does in its own way.
pub(crate) struct Provider<C> {
    pub(crate) connect: Connect<C>,
    /// See [`Store::share_with_workers`].
    pub(crate) share: fn(&mut StoreSettings) -> io::Result<()>,
    /// The most keys that it deletes in one request.
    pub(crate) keys_per_deletion: usize,
}

/// A bucket, and the settings that it was made from.
type Connected<C> = (StoreSettings, Arc<Bucket<C>>);

pub(crate) struct Service<C = AnyClient> {
    provider: Provider<C>,
    /// Kept for their open connections.
    buckets: Mutex<BTreeMap<String, Connected<C>>>,
}

impl<C: Handle> Service<C> {
    pub(crate) const fn new(provider: Provider<C>) -> Self {
        Self { provider, buckets: Mutex::new(BTreeMap::new()) }
    }

    /// The object at `path`, whether or not that is also a folder.
    pub(crate) fn find_object(&self, path: &Path) -> io::Result<Option<Entry>> {
        // The start of a glob, such as `.`, may be no key.
        let (bucket, Ok(key)) = (self.bucket_of(path)?, key_of(path)) else { return Ok(None) };
        match bucket.request(|| bucket.quick.head(&key)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(Entry::new(path.to_owned(), object(found?)))),
        }
    }

    pub(crate) fn bucket_of(&self, path: &Path) -> io::Result<Arc<Bucket<C>>> {
        let (name, _) = split(path);
        let settings = StoreSettings::current();
        let mut buckets = lock(&self.buckets);
        if buckets.get(name).is_none_or(|(known, _)| *known != settings) {
            let bucket = Bucket::new(self.provider.connect, settings.clone(), name)?;
            buckets.insert(name.to_owned(), (settings, bucket.into()));
        }
        Ok(Arc::clone(&buckets[name].1))
    }
}

/// The name of the bucket, and what follows it.
fn split(path: &Path) -> (&str, &str) {
    match Location::of(path) {
        Ok(Location::Remote { bucket, key, .. }) => (bucket, key),
        _ => ("", ""),
    }
}

pub(crate) fn key_of(path: &Path) -> io::Result<Key> {
    Key::parse(split(path).1.trim_end_matches('/')).map_err(io::Error::other)
}

fn object(meta: ObjectMeta) -> EntryKind {
    let modified = meta.last_modified.timestamp();
    EntryKind::Object(Object { len: meta.size, tag: meta.e_tag, modified })
}

impl<C: Handle> Store for Service<C> {
    fn find(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (_, spelled) = split(path);
        let is_bucket = spelled.trim_end_matches('/').is_empty();
        if spelled.len() > LONGEST_KEY {
            return Ok(None);
        }
        if !is_bucket
            && !spelled.ends_with('/')
            && let Some(object) = self.find_object(path)?
        {
            return Ok(Some(object));
        }
        let is_folder = is_bucket || !self.list(path, Names::ALL)?.is_empty();
        Ok(is_folder.then(|| Entry::new(path.to_owned(), EntryKind::Folder)))
    }

    fn list(&self, folder: &Path, names: Names<'_>) -> io::Result<Vec<Entry>> {
        let (bucket, key) = (self.bucket_of(folder)?, key_of(folder)?);
        let inside = if key.as_ref().is_empty() { String::new() } else { format!("{key}/") };
        let prefix = format!("{inside}{}", names.start());
        let delimiter = (!matches!(names, Names::AtAnyDepth)).then_some("/".into());
        let mut options = PaginatedListOptions { delimiter, ..Default::default() };
        let path = |key: &Key| child(folder, key.as_ref().get(inside.len()..).unwrap_or_default());
        let mut entries = Vec::new();
        loop {
            let page =
                bucket.request(|| bucket.quick.list_paginated(Some(&prefix), options.clone()))?;
            let (folders, objects) = (page.result.common_prefixes, page.result.objects);
            entries.extend(folders.iter().map(|key| Entry::new(path(key), EntryKind::Folder)));
            entries
                .extend(objects.into_iter().map(|it| Entry::new(path(&it.location), object(it))));
            options.page_token = page.page_token;
            if options.page_token.is_none() {
                return Ok(entries);
            }
        }
    }

    fn open(&self, file: &InputFile) -> io::Result<Box<dyn OpenFile>> {
        let (bucket, key) = (self.bucket_of(&file.path)?, key_of(&file.path)?);
        // A version that is only a time is no tag that the server could match.
        let tag = file.version.clone().filter(|version| version.parse::<i64>().is_err());
        Ok(OpenObject::boxed(file.len, move |range| {
            let options = GetOptions::new().with_if_match(tag.as_deref()).with_range(Some(range));
            bucket.request(|| async {
                bucket.quick.get_opts(&key, options.clone()).await?.bytes().await
            })
        }))
    }

    fn stage(&self, source: &Path, path: &Path) -> io::Result<Upload> {
        let ids = self.bucket_of(path)?.send(source, &key_of(path)?)?;
        Ok(Upload { path: path.to_owned(), ids })
    }

    fn complete(&self, Upload { path, ids }: &Upload) -> io::Result<Option<String>> {
        self.bucket_of(path)?.complete(&key_of(path)?, ids)
    }

    fn abort(&self, Upload { path, ids }: &Upload) -> io::Result<()> {
        self.bucket_of(path)?.abort(&key_of(path)?, ids)
    }

    fn put(&self, path: &Path, contents: &[u8], if_exists: IfExists) -> io::Result<()> {
        self.bucket_of(path)?.put(&key_of(path)?, contents, if_exists)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (bucket, from, to) = (self.bucket_of(from)?, key_of(from)?, key_of(to)?);
        bucket.request(|| bucket.patient.copy(&from, &to))
    }

    fn delete(&self, paths: &[PathBuf]) -> io::Result<()> {
        paths.chunk_by(|a, b| split(a).0 == split(b).0).try_for_each(|paths| {
            let bucket = &*self.bucket_of(&paths[0])?;
            let keys = paths.iter().map(|path| key_of(path)).collect::<io::Result<Vec<_>>>()?;
            let batch = self.provider.keys_per_deletion;
            let delete = async |keys: &[Key]| {
                let keys = || stream::iter(keys.to_vec()).map(Ok).boxed();
                let request = || bucket.patient.delete_stream(keys()).map_ok(drop).try_collect();
                match bucket.retries.run::<(), _>(request).await {
                    // A service that deletes one key at a time says when it is missing.
                    Err(object_store::Error::NotFound { .. }) if batch == 1 => Ok(()),
                    deleted => deleted,
                }
            };
            let batches = stream::iter(keys.chunks(batch));
            bucket.run(async || batches.map(&delete).buffered(DELETIONS).try_collect().await)
        })
    }

    fn share_with_workers(&self, settings: &mut StoreSettings) -> io::Result<()> {
        // A driver opens each path before its workers do, and a job with none needs no credentials.
        let is_used = !lock(&self.buckets).is_empty();
        if is_used { (self.provider.share)(settings) } else { Ok(()) }
    }
}
