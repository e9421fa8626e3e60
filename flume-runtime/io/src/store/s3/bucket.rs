//! Blocking calls on one bucket. The library retries, and pages through listings.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::settings::Settings;
use flume_core::lock;

/// The size of an upload's parts, unless that would take more than the 10,000 that S3 allows.
const PART_SIZE: u64 = 8 << 20;
/// How many requests run at once, if they carry a part and if they carry no data.
const UPLOADS: usize = 4;
const COPIES: usize = 16;

type Outcome<T> = object_store::Result<T>;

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
#[derive(Clone)]
pub(crate) struct Upload {
    key: Key,
    id: String,
    parts: Vec<PartId>,
}

#[derive(Clone)]
pub(crate) struct Bucket {
    store: AmazonS3,
    settings: Arc<Settings>,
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
        let settings = Arc::new(Settings::from_env());
        let mut clients = lock(&CLIENTS);
        if clients.get(name).is_none_or(|known| known.settings != settings) {
            clients.insert(name.to_owned(), Self { store: settings.client(name)?, settings });
        }
        Ok(clients[name].clone())
    }

    /// Runs a request on threads of our own, so that the caller may be in an async task.
    fn run<T, F>(&self, request: impl FnOnce(AmazonS3) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Outcome<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
            tokio::runtime::Builder::new_multi_thread().thread_name("flume-s3").enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        let (request, (sender, receiver)) = (request(self.store.clone()), mpsc::channel());
        runtime.spawn(async move { sender.send(request.await).is_ok() });
        let outcome = receiver.recv().map_err(|_| io::Error::other("the S3 client panicked"))?;
        outcome.map_err(|cause| self.settings.error(&cause))
    }

    pub(crate) fn find(&self, key: &str) -> io::Result<Option<Object>> {
        let key = parse(key)?;
        match self.run(|store| async move { store.head(&key).await }) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(|meta| Some(meta.into())),
        }
    }

    /// Every object below `folder`, by key, less the empty ones that consoles make for folders.
    pub(crate) fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let folder = parse(folder)?;
        let mut objects: Vec<Object> =
            self.run(|store| store.list(Some(&folder)).map_ok(Object::from).try_collect())?;
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        let is_marker = |object: &Object| {
            let below = format!("{}/", object.key);
            let next = objects.get(objects.partition_point(|other| other.key < below));
            object.key == folder.as_ref() || next.is_some_and(|next| next.key.starts_with(&below))
        };
        let mut markers =
            objects.iter().map(|o| o.size == 0 && is_marker(o)).collect::<Vec<_>>().into_iter();
        objects.retain(|_| markers.next() == Some(false));
        Ok(objects)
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
        self.run(|store| async move { store.get_opts(&key, options).await?.bytes().await })
    }

    pub(crate) fn download(&self, key: &str, len: u64, path: &Path) -> io::Result<()> {
        let mut file = File::create_new(path)?;
        let mut ranges = (0..len).step_by(PART_SIZE as usize).map(|at| at..len.min(at + PART_SIZE));
        ranges.try_for_each(|range| file.write_all(&self.read(key, None, range)?))
    }

    pub(crate) fn put_empty(&self, key: &str) -> io::Result<()> {
        let key = parse(key)?;
        self.run(|store| async move { store.put(&key, Bytes::new().into()).await.map(drop) })
    }

    /// Puts local files at their keys.
    pub(crate) fn put_files(&self, files: Vec<(PathBuf, String)>) -> io::Result<()> {
        let mut small = Vec::new();
        for (path, key) in files {
            if path.metadata()?.len() <= PART_SIZE {
                small.push((path, parse(&key)?));
            } else {
                let upload = self.send(&path, &key)?;
                self.complete(&upload).inspect_err(|_| self.abort(&upload))?;
            }
        }
        self.run(|store| {
            stream::iter(small).map(Ok).try_for_each_concurrent(UPLOADS, move |(path, key)| {
                let store = store.clone();
                async move { store.put(&key, read_part(&path, 0, PART_SIZE)?.into()).await.map(drop) }
            })
        })
    }

    /// Sends a local file in parts.
    pub(crate) fn send(&self, path: &Path, key: &str) -> io::Result<Upload> {
        let (key, len) = (parse(key)?, path.metadata()?.len());
        let (path, size) = (path.to_owned(), PART_SIZE.max(len.div_ceil(10_000)));
        self.run(|store| async move {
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
            let parts: Outcome<_> = parts.try_collect().await;
            if parts.is_err() {
                let _ = store.abort_multipart(&key, &id).await;
            }
            Ok(Upload { key, id, parts: parts? })
        })
    }

    pub(crate) fn complete(&self, upload: &Upload) -> io::Result<()> {
        let Upload { key, id, parts } = upload.clone();
        self.run(|store| async move { store.complete_multipart(&key, &id, parts).await.map(drop) })
    }

    /// If this fails, the parts stay invisible until the bucket's own rules remove them.
    pub(crate) fn abort(&self, upload: &Upload) {
        let Upload { key, id, .. } = upload.clone();
        let _ = self.run(|store| async move { store.abort_multipart(&key, &id).await });
    }

    /// Copies within the server. No copy is still under way when it returns, even with an error.
    pub(crate) fn copy<'k>(
        &self,
        pairs: impl Iterator<Item = (&'k str, &'k str)>,
    ) -> io::Result<()> {
        let pairs = pairs.map(|(from, to)| Ok((parse(from)?, parse(to)?)));
        let pairs = pairs.collect::<io::Result<Vec<_>>>()?;
        self.run(|store| async move {
            let (mut failure, mut pairs) = (None, pairs.into_iter());
            let mut running = stream::FuturesUnordered::new();
            loop {
                let room = if failure.is_none() { COPIES - running.len() } else { 0 };
                for (from, to) in pairs.by_ref().take(room) {
                    let store = store.clone();
                    running.push(async move { store.copy(&from, &to).await });
                }
                match running.next().await {
                    Some(copied) => failure = failure.or(copied.err()),
                    None => return failure.map_or(Ok(()), Err),
                }
            }
        })
    }

    pub(crate) fn delete(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let keys =
            keys.into_iter().map(|key| parse(key.as_ref())).collect::<io::Result<Vec<_>>>()?;
        self.run(|store| {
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
