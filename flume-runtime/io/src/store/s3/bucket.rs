//! Blocking calls on one bucket. The library retries, and pages through listings.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::client::{Clients, describe_error};
use super::settings::StoreSettings;
use flume_core::lock;

/// The size of an upload's parts, unless that would take more than the 10,000 that S3 allows.
pub(crate) const PART_SIZE: u64 = 8 << 20;
/// How many parts of one object are sent at once.
const UPLOADS: usize = 4;

type Outcome<T> = object_store::Result<T>;

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) key: String,
    pub(crate) size: u64,
    pub(crate) version: Option<String>,
    /// Seconds since 1970.
    pub(crate) modified: i64,
}

impl From<ObjectMeta> for Object {
    fn from(meta: ObjectMeta) -> Self {
        let modified = meta.last_modified.timestamp();
        Self { key: meta.location.into(), size: meta.size, version: meta.e_tag, modified }
    }
}

/// An object that has been sent, and that nobody sees until it is completed.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Upload {
    pub(crate) key: String,
    id: String,
    parts: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Bucket {
    clients: Clients,
    settings: Arc<StoreSettings>,
}

impl Bucket {
    /// Clients are kept, for their open connections.
    pub(crate) fn named(name: &str) -> io::Result<Self> {
        static CLIENTS: Mutex<BTreeMap<String, Bucket>> = Mutex::new(BTreeMap::new());
        if name.is_empty()
            || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
        {
            return Err(io::Error::other(format!("{name:?} is not the name of a bucket")));
        }
        let settings = Arc::new(StoreSettings::current());
        let mut clients = lock(&CLIENTS);
        if clients.get(name).is_none_or(|known| known.settings != settings) {
            clients.insert(
                name.to_owned(),
                Self { clients: Clients::new(&settings, name)?, settings },
            );
        }
        Ok(clients[name].clone())
    }

    /// Runs a request on threads of our own, so that the caller may be in an async task.
    fn run<T, F>(&self, store: &AmazonS3, request: impl FnOnce(AmazonS3) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Outcome<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
            tokio::runtime::Builder::new_multi_thread().thread_name("flume-s3").enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        let (request, (sender, receiver)) = (request(store.clone()), mpsc::channel());
        runtime.spawn(async move { sender.send(request.await).is_ok() });
        let outcome = receiver.recv().map_err(|_| io::Error::other("the S3 client panicked"))?;
        outcome.map_err(|cause| describe_error(&self.settings, &cause))
    }

    pub(crate) fn find(&self, key: &str) -> io::Result<Option<Object>> {
        let key = parse(key)?;
        match self.run(&self.clients.quick, |store| async move { store.head(&key).await }) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(|meta| Some(meta.into())),
        }
    }

    /// Every object below `folder`, by key.
    pub(crate) fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        Ok(self.list_pages(folder, "", None)?.1)
    }

    /// The keys of the folders in `folder`, and its objects, whose names begin with `start`.
    pub(crate) fn children(
        &self,
        folder: &str,
        start: &str,
    ) -> io::Result<(Vec<String>, Vec<Object>)> {
        self.list_pages(folder, start, Some("/"))
    }

    fn list_pages(
        &self,
        folder: &str,
        start: &str,
        delimiter: Option<&'static str>,
    ) -> io::Result<(Vec<String>, Vec<Object>)> {
        let prefix = match parse(folder)?.as_ref() {
            "" => start.to_owned(),
            folder => format!("{folder}/{start}"),
        };
        self.run(&self.clients.quick, |store| async move {
            let (mut folders, mut objects, mut page_token) =
                (Vec::new(), Vec::<Object>::new(), None);
            loop {
                let delimiter = delimiter.map(Into::into);
                let options = PaginatedListOptions { delimiter, page_token, ..Default::default() };
                let page = store.list_paginated(Some(&prefix), options).await?;
                folders.extend(page.result.common_prefixes.into_iter().map(String::from));
                objects.extend(page.result.objects.into_iter().map(Object::from));
                page_token = page.page_token;
                if page_token.is_none() {
                    objects.sort_by(|a, b| a.key.cmp(&b.key));
                    return Ok((folders, objects));
                }
            }
        })
    }

    /// Fails if the object is no longer at `version`.
    pub(crate) fn read(
        &self,
        key: &str,
        version: Option<&str>,
        range: Range<u64>,
    ) -> io::Result<Bytes> {
        let key = parse(key)?;
        let options = GetOptions::new().with_if_match(version).with_range(Some(range));
        self.run(&self.clients.quick, |store| async move {
            store.get_opts(&key, options).await?.bytes().await
        })
    }

    pub(crate) fn download(&self, key: &str, len: u64, path: &Path) -> io::Result<()> {
        let mut file = File::create_new(path)?;
        let mut ranges = (0..len).step_by(PART_SIZE as usize).map(|at| at..len.min(at + PART_SIZE));
        ranges.try_for_each(|range| file.write_all(&self.read(key, None, range)?))
    }

    pub(crate) fn put_empty(&self, key: &str) -> io::Result<()> {
        let key = parse(key)?;
        self.run(&self.clients.quick, |store| async move {
            store.put(&key, Bytes::new().into()).await.map(drop)
        })
    }

    /// Sends a local file in parts.
    pub(crate) fn send(&self, path: &Path, key: &str) -> io::Result<Upload> {
        let (key, len) = (parse(key)?, path.metadata()?.len());
        let (path, size) = (path.to_owned(), PART_SIZE.max(len.div_ceil(10_000)));
        self.run(&self.clients.patient, |store| async move {
            let id = store.create_multipart(&key).await?;
            let put = |index: u64| {
                let (store, key, id, path) = (&store, &key, &id, &path);
                async move {
                    store
                        .put_part(
                            key,
                            id,
                            index as usize,
                            read_part(path, index * size, size)?.into(),
                        )
                        .await
                }
            };
            let parts = stream::iter(0..len.div_ceil(size).max(1)).map(put).buffered(UPLOADS);
            let parts: Outcome<_> = parts.map_ok(|part| part.content_id).try_collect().await;
            if parts.is_err() {
                let _ = store.abort_multipart(&key, &id).await;
            }
            Ok(Upload { key: key.into(), id, parts: parts? })
        })
    }

    pub(crate) fn complete(&self, upload: &Upload) -> io::Result<()> {
        let (key, id) = (parse(&upload.key)?, upload.id.clone());
        let parts = upload.parts.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
        self.run(&self.clients.patient, |store| async move {
            store.complete_multipart(&key, &id, parts).await.map(drop)
        })
    }

    pub(crate) fn abort(&self, upload: &Upload) -> io::Result<()> {
        let (key, id) = (parse(&upload.key)?, upload.id.clone());
        self.run(&self.clients.quick, |store| async move { store.abort_multipart(&key, &id).await })
    }

    /// Copies within the server.
    pub(crate) fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        let (from, to) = (parse(from)?, parse(to)?);
        self.run(&self.clients.patient, |store| async move { store.copy(&from, &to).await })
    }

    pub(crate) fn delete(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let keys =
            keys.into_iter().map(|key| parse(key.as_ref())).collect::<io::Result<Vec<_>>>()?;
        self.run(&self.clients.patient, |store| {
            store.delete_stream(stream::iter(keys).map(Ok).boxed()).map_ok(drop).try_collect()
        })
    }
}

fn parse(key: &str) -> io::Result<Key> {
    Key::parse(key).map_err(io::Error::other)
}

fn read_part(path: &Path, offset: u64, size: u64) -> Outcome<Vec<u8>> {
    let read = || {
        let (mut file, mut part) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(size).read_to_end(&mut part).map(|_| part)
    };
    read().map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })
}
