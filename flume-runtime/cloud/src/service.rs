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
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::bucket::{Bucket, Connect};
use crate::input::OpenObject;

/// A glob may be longer.
const LONGEST_KEY: usize = 1024;
/// The most keys that S3 deletes in one request, and how many such requests run at once.
const KEYS_PER_DELETION: usize = 1000;
const DELETIONS: usize = 20;

pub(crate) struct Service {
    connect: Connect,
    /// Kept for their open connections, with the settings that they were made from.
    buckets: Mutex<BTreeMap<String, (StoreSettings, Arc<Bucket>)>>,
}

impl Service {
    pub(crate) const fn new(connect: Connect) -> Self {
        Self { connect, buckets: Mutex::new(BTreeMap::new()) }
    }

    fn bucket_of(&self, path: &Path) -> io::Result<Arc<Bucket>> {
        let (name, _) = split(path);
        if name.is_empty()
            || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
        {
            return Err(io::Error::other(format!("{name:?} is not the name of a bucket")));
        }
        let settings = StoreSettings::current();
        let mut buckets = lock(&self.buckets);
        if buckets.get(name).is_none_or(|(known, _)| *known != settings) {
            let bucket = Bucket::new(self.connect, settings.clone(), name)?;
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

fn key_of(path: &Path) -> io::Result<Key> {
    Key::parse(split(path).1.trim_end_matches('/')).map_err(io::Error::other)
}

fn object(meta: ObjectMeta) -> EntryKind {
    let modified = meta.last_modified.timestamp();
    EntryKind::Object(Object { len: meta.size, tag: meta.e_tag, modified })
}

impl Store for Service {
    fn find(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (bucket, (_, spelled)) = (self.bucket_of(path)?, split(path));
        let is_bucket = spelled.trim_end_matches('/').is_empty();
        if spelled.len() > LONGEST_KEY {
            return Ok(None);
        }
        if !is_bucket && !spelled.ends_with('/') {
            let key = key_of(path)?;
            match bucket.request(|| bucket.quick.head(&key)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                found => return Ok(Some(Entry::new(path.to_owned(), object(found?)))),
            }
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
        Ok(Box::new(OpenObject::new(self.bucket_of(&file.path)?, key_of(&file.path)?, file)))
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
            let delete = async |keys: &[Key]| {
                let keys = || stream::iter(keys.to_vec()).map(Ok).boxed();
                let request = || bucket.patient.delete_stream(keys()).map_ok(drop).try_collect();
                bucket.retries.run::<(), _>(request).await
            };
            let batches = stream::iter(keys.chunks(KEYS_PER_DELETION));
            bucket.run(async || batches.map(&delete).buffered(DELETIONS).try_collect().await)
        })
    }
}
