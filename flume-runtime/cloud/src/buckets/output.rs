//! Writes objects. A large one is sent in parts, and nobody sees it until it is completed.
//!
//! A request whose reply is lost is made again, and may then fail because the first succeeded. So
//! an object carries a random token, by which its writer tells it from any other at its key.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use flume_io::store::IfExists;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::multipart::PartId;
use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, PutMode, PutOptions, PutPayload};

use super::bucket::{Bucket, Handle};
use crate::retry::Unavailable;
use crate::runtime::{Outcome, failure};

/// The size of an upload's parts, unless that would take more than the 10,000 that S3 allows.
const PART_SIZE: u64 = 8 << 20;
/// How many parts of one object are sent at once.
const UPLOADS: usize = 4;

/// How long a part of [`PART_SIZE`] may take before it is sent again.
const STALL: Duration = Duration::from_secs(60);
/// That time doubles whenever it has run out, up to this often, since the link may just be slow.
const MOST_DOUBLINGS: u32 = 4;
static DOUBLINGS: AtomicU32 = AtomicU32::new(0);

/// Azure allows no hyphen in the name, and some proxies drop a header that has an underscore.
const TOKEN: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("flumeupload"));

fn new_token() -> (String, Attributes) {
    let token = format!("{:016x}", RandomState::new().hash_one(()));
    (token.clone(), Attributes::from_iter([(TOKEN, token)]))
}

impl<C: Handle> Bucket<C> {
    pub(crate) fn put(&self, key: &Key, contents: &[u8], if_exists: IfExists) -> io::Result<()> {
        let payload = PutPayload::from(contents.to_vec());
        let put = |options: PutOptions| {
            self.request(|| self.quick.put_opts(key, payload.clone(), options.clone())).map(drop)
        };
        if if_exists == IfExists::Replace {
            return put(PutOptions::default());
        }
        let (token, attributes) = new_token();
        put(PutOptions { mode: PutMode::Create, attributes, ..PutOptions::default() })
            .or_else(|cause| self.tag_if_ours(key, &token)?.map(drop).ok_or(cause))
    }

    /// Sends a local file in parts. Gives the upload's id, its token, and the id of each part. An
    /// empty file has no upload, since not every service takes an empty part.
    pub(crate) fn send(&self, path: &Path, key: &Key) -> io::Result<Vec<String>> {
        if path.metadata()?.len() == 0 {
            return Ok(Vec::new());
        }
        let (token, attributes) = new_token();
        let id =
            self.request(|| self.quick.create_multipart_opts(key, attributes.clone().into()))?;
        let ids = vec![id, token];
        let parts =
            self.send_parts(path, key, &ids[0]).inspect_err(|_| drop(self.abort(key, &ids)))?;
        Ok([ids, parts].concat())
    }

    /// Sends a local file as the parts of the upload `id`, and gives their ids.
    pub(crate) fn send_parts(
        &self,
        path: &Path,
        key: &Key,
        id: &String,
    ) -> io::Result<Vec<String>> {
        let len = path.metadata()?.len();
        let size = PART_SIZE.max(len.div_ceil(10_000));
        let put = async |index: u64| {
            let part = PutPayload::from(read_part(path, index * size, size)?);
            let sent = self.retries.run(|| self.put_part(key, id, index as usize, part.clone()));
            Ok(sent.await?.content_id)
        };
        let parts = stream::iter(0..len.div_ceil(size));
        self.run(async || parts.map(&put).buffered(UPLOADS).try_collect().await)
    }

    /// Takes what [`Self::send`] gave, and gives the object's tag if the server says.
    pub(crate) fn complete(&self, key: &Key, ids: &[String]) -> io::Result<Option<String>> {
        let [id, token, parts @ ..] = ids else {
            let put = || self.quick.put_opts(key, PutPayload::new(), PutOptions::default());
            return self.request(put).map(|object| object.e_tag);
        };
        let parts: Vec<_> = parts.iter().map(|id| PartId { content_id: id.clone() }).collect();
        let completed = self.request(|| self.patient.complete_multipart(key, id, parts.clone()));
        let recover = |cause| self.tag_if_ours(key, token).ok().flatten().ok_or(cause);
        completed.map(|object| object.e_tag).or_else(recover)
    }

    pub(crate) fn abort(&self, key: &Key, ids: &[String]) -> io::Result<()> {
        let Some(id) = ids.first() else { return Ok(()) };
        match self.request(|| self.quick.abort_multipart(key, id)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            aborted => aborted,
        }
    }

    /// `None` unless there is an object at `key` that has `token`.
    fn tag_if_ours(&self, key: &Key, token: &str) -> io::Result<Option<Option<String>>> {
        let object =
            match self.request(|| self.quick.get_opts(key, GetOptions::new().with_head(true))) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                found => found?,
            };
        let is_ours = object.attributes.get(&TOKEN).is_some_and(|theirs| theirs.as_ref() == token);
        Ok(is_ours.then_some(object.meta.e_tag))
    }

    async fn put_part(
        &self,
        key: &Key,
        id: &String,
        at: usize,
        part: PutPayload,
    ) -> Outcome<PartId> {
        let doublings = DOUBLINGS.load(Ordering::Relaxed);
        let multiple = (part.content_length() as u64).div_ceil(PART_SIZE).max(1) as u32;
        let limit = STALL * (multiple << doublings);
        let sent = tokio::time::timeout(limit, self.patient.put_part(key, id, at, part)).await;
        sent.unwrap_or_else(|_| {
            DOUBLINGS.fetch_max(MOST_DOUBLINGS.min(doublings + 1), Ordering::Relaxed);
            Err(failure(Unavailable(format!("the upload stalled for {limit:?}"))))
        })
    }
}

fn read_part(path: &Path, offset: u64, size: u64) -> Outcome<Vec<u8>> {
    let read = || {
        let (mut file, mut part) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(size).read_to_end(&mut part).map(|_| part)
    };
    read().map_err(failure)
}
