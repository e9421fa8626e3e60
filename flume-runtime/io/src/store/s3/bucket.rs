//! Blocking calls on one bucket.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::client::{Clients, describe_error};
use super::settings::StoreSettings;
use flume_core::lock;

/// How much of an object is fetched at once to download it.
const FETCH_SIZE: u64 = 8 << 20;
/// The most keys that S3 deletes in one request, and how many such requests run at once.
const KEYS_PER_DELETION: usize = 1000;
const DELETIONS: usize = 20;

pub(super) type Outcome<T> = object_store::Result<T>;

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

#[derive(Clone)]
pub(crate) struct Bucket {
    clients: Arc<Clients>,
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
                Self { clients: Clients::new(&settings, name)?.into(), settings },
            );
        }
        Ok(clients[name].clone())
    }

    /// Runs requests on threads of our own, so that the caller may be in an async task.
    pub(super) fn run<T, F>(&self, requests: impl FnOnce(Arc<Clients>) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Outcome<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
            tokio::runtime::Builder::new_multi_thread().thread_name("flume-s3").enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        let (requests, (sender, receiver)) = (requests(Arc::clone(&self.clients)), mpsc::channel());
        runtime.spawn(async move { sender.send(requests.await).is_ok() });
        let outcome = receiver.recv().map_err(|_| io::Error::other("the S3 client panicked"))?;
        outcome.map_err(|cause| describe_error(&self.settings, &cause))
    }

    pub(crate) fn find(&self, key: &str) -> io::Result<Option<Object>> {
        let key = parse(key)?;
        let head = |clients: Arc<Clients>| async move {
            clients.retries.run(|| clients.quick.head(&key)).await
        };
        match self.run(head) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(|meta| Some(meta.into())),
        }
    }

    /// Every object below `folder`, by key.
    pub fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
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
        self.run(|clients| async move {
            let (mut folders, mut objects, mut page_token) =
                (Vec::new(), Vec::<Object>::new(), None);
            loop {
                let delimiter = delimiter.map(Into::into);
                let options = PaginatedListOptions { delimiter, page_token, ..Default::default() };
                let list = || clients.quick.list_paginated(Some(&prefix), options.clone());
                let page = clients.retries.run(list).await?;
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
        self.run(|clients| async move {
            let get =
                || async { clients.quick.get_opts(&key, options.clone()).await?.bytes().await };
            clients.retries.run(get).await
        })
    }

    pub(crate) fn download(&self, key: &str, len: u64, path: &Path) -> io::Result<()> {
        let mut file = File::create_new(path)?;
        let mut ranges =
            (0..len).step_by(FETCH_SIZE as usize).map(|at| at..len.min(at + FETCH_SIZE));
        ranges.try_for_each(|range| file.write_all(&self.read(key, None, range)?))
    }

    pub(crate) fn put_empty(&self, key: &str) -> io::Result<()> {
        let key = parse(key)?;
        self.run(|clients| async move {
            clients.retries.run(|| clients.quick.put(&key, Bytes::new().into())).await.map(drop)
        })
    }

    /// Copies within the server.
    pub(crate) fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        let (from, to) = (parse(from)?, parse(to)?);
        self.run(
            |clients| async move { clients.retries.run(|| clients.patient.copy(&from, &to)).await },
        )
    }

    pub(crate) fn delete(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let keys =
            keys.into_iter().map(|key| parse(key.as_ref())).collect::<io::Result<Vec<_>>>()?;
        let batches: Vec<_> = keys.chunks(KEYS_PER_DELETION).map(<[Key]>::to_vec).collect();
        self.run(|clients| {
            let delete = move |keys: Vec<Key>| {
                let clients = Arc::clone(&clients);
                async move {
                    let keys = || stream::iter(keys.clone()).map(Ok).boxed();
                    let request =
                        || clients.patient.delete_stream(keys()).map_ok(drop).try_collect();
                    clients.retries.run::<(), _>(request).await
                }
            };
            stream::iter(batches).map(delete).buffered(DELETIONS).try_collect()
        })
    }
}

pub(super) fn parse(key: &str) -> io::Result<Key> {
    Key::parse(key).map_err(io::Error::other)
}
