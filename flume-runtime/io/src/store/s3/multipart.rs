//! Objects that are sent in parts, and that nobody sees until they are completed.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, GetResult, ObjectStore, PutPayload};

use super::bucket::{Bucket, Outcome, parse};
use super::client::Clients;
use super::retry::Unavailable;

/// The size of an upload's parts, unless that would take more than the 10,000 that S3 allows.
pub(crate) const PART_SIZE: u64 = 8 << 20;
/// How many parts of one object are sent at once.
const UPLOADS: usize = 4;

/// How long a part of [`PART_SIZE`] may take before it is sent again.
const STALL: Duration = Duration::from_secs(60);
/// That time doubles whenever it has run out, up to this often, since the link may just be slow.
const MOST_DOUBLINGS: u32 = 4;
static DOUBLINGS: AtomicU32 = AtomicU32::new(0);

/// Holds an upload's [`Upload::token`] in its object.
const TOKEN: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("flume-upload"));

/// An object that has been sent, and that nobody sees until it is completed.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Upload {
    pub(crate) key: String,
    id: String,
    /// Tells the completed object from any other at its key.
    token: String,
    parts: Vec<String>,
}

impl Bucket {
    /// Sends a local file in parts.
    pub(crate) fn send(&self, path: &Path, key: &str) -> io::Result<Upload> {
        let (key, len) = (parse(key)?, path.metadata()?.len());
        let (path, size) = (path.to_owned(), PART_SIZE.max(len.div_ceil(10_000)));
        let token = format!("{:016x}", RandomState::new().hash_one(&path));
        self.run(|clients| async move {
            let Clients { quick, retries, .. } = &*clients;
            let attributes = Attributes::from_iter([(TOKEN, token.clone())]);
            let create = || quick.create_multipart_opts(&key, attributes.clone().into());
            let id = retries.run(create).await?;
            let put = |index: u64| {
                let (clients, key, id, path) = (&clients, &key, &id, &path);
                async move {
                    let part = PutPayload::from(read_part(path, index * size, size)?);
                    retries.run(|| put_part(clients, key, id, index as usize, part.clone())).await
                }
            };
            let parts = stream::iter(0..len.div_ceil(size).max(1)).map(put).buffered(UPLOADS);
            let parts: Outcome<_> = parts.map_ok(|part| part.content_id).try_collect().await;
            if parts.is_err() {
                let _ = retries.run(|| quick.abort_multipart(&key, &id)).await;
            }
            Ok(Upload { key: key.into(), id, token, parts: parts? })
        })
    }

    /// Gives the object's version, if the server says.
    pub(crate) fn complete(&self, upload: &Upload) -> io::Result<Option<String>> {
        let (key, Upload { id, token, parts, .. }) = (parse(&upload.key)?, upload.clone());
        let parts: Vec<_> = parts.into_iter().map(|content_id| PartId { content_id }).collect();
        self.run(|clients| async move {
            let Clients { quick, patient, retries } = &*clients;
            let complete = || patient.complete_multipart(&key, &id, parts.clone());
            let cause = match retries.run(complete).await {
                Ok(completed) => return Ok(completed.e_tag),
                Err(cause) => cause,
            };
            // If only a reply was lost, the server knows the upload no more, but has the object.
            let found =
                retries.run(|| quick.get_opts(&key, GetOptions::new().with_head(true))).await;
            let is_ours = |object: &GetResult| {
                object.attributes.get(&TOKEN).is_some_and(|theirs| theirs.as_ref() == token)
            };
            found.ok().filter(is_ours).map(|object| object.meta.e_tag).ok_or(cause)
        })
    }

    pub(crate) fn abort(&self, upload: &Upload) -> io::Result<()> {
        let (key, id) = (parse(&upload.key)?, upload.id.clone());
        self.run(|clients| async move {
            clients.retries.run(|| clients.quick.abort_multipart(&key, &id)).await
        })
    }
}

async fn put_part(
    clients: &Clients,
    key: &Key,
    id: &String,
    index: usize,
    part: PutPayload,
) -> Outcome<PartId> {
    let doublings = DOUBLINGS.load(Ordering::Relaxed);
    let multiple = (part.content_length() as u64).div_ceil(PART_SIZE).max(1) as u32;
    let limit = STALL * (multiple << doublings);
    let sent = tokio::time::timeout(limit, clients.patient.put_part(key, id, index, part)).await;
    sent.unwrap_or_else(|_| {
        DOUBLINGS.fetch_max(MOST_DOUBLINGS.min(doublings + 1), Ordering::Relaxed);
        Err(failure(Unavailable(format!("the upload stalled for {limit:?}"))))
    })
}

fn read_part(path: &Path, offset: u64, size: u64) -> Outcome<Vec<u8>> {
    let read = || {
        let (mut file, mut part) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(size).read_to_end(&mut part).map(|_| part)
    };
    read().map_err(failure)
}

fn failure(cause: impl std::error::Error + Send + Sync + 'static) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source: cause.into() }
}
