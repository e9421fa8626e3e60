//! Stages a file as the uncommitted blocks of its blob, which no reader sees.
//!
//! Azure has no uploads of their own: whoever writes a blob discards all its other uncommitted
//! blocks, and otherwise the server does after a week. So a file whose blocks have gone is sent again.

use std::io;
use std::path::Path;

use object_store::multipart::PartId;
use object_store::path::Path as Key;

use super::container::Container;
use crate::buckets::bucket::Bucket;

/// Each time that blocks are lost another writer has finished, so this many may write one blob.
const MOST_SENDS: usize = 16;

/// Tells a local file from a later one, or another machine's, at its path.
fn stamp(source: &Path) -> io::Result<String> {
    let metadata = source.metadata()?;
    Ok(format!("{} {:?}", metadata.len(), metadata.modified()?))
}

impl Bucket<Container> {
    /// Gives the path and the stamp of `source`, and the id of each block.
    pub(super) fn stage_blocks(&self, source: &Path, key: &Key) -> io::Result<Vec<String>> {
        let origin = vec![source.to_string_lossy().into(), stamp(source)?];
        Ok([origin, self.send_parts(source, key, &String::new())?].concat())
    }

    /// Takes what [`Self::stage_blocks`] gave, and gives the blob's tag.
    pub(super) fn commit_blocks(&self, key: &Key, ids: &[String]) -> io::Result<Option<String>> {
        let [source, staged, blocks @ ..] = ids else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let (source, mut blocks, mut sends) = (Path::new(source), blocks.to_vec(), 1);
        loop {
            let cause = match self.commit(key, &blocks) {
                Err(cause) if cause.to_string().contains("InvalidBlockList") => cause,
                outcome => return outcome,
            };
            if sends == MOST_SENDS || stamp(source).ok().as_ref() != Some(staged) {
                return Err(io::Error::other(format!(
                    "another writer of {key} has discarded this upload; run the job again ({cause})"
                )));
            }
            (blocks, sends) = (self.send_parts(source, key, &String::new())?, sends + 1);
        }
    }

    fn commit(&self, key: &Key, blocks: &[String]) -> io::Result<Option<String>> {
        let parts: Vec<_> = blocks.iter().map(|id| PartId { content_id: id.clone() }).collect();
        let id = String::new();
        let committed = self.request(|| self.patient.complete_multipart(key, &id, parts.clone()));
        committed.map(|blob| blob.e_tag).or_else(|cause| {
            // The reply may have been lost. Ids are random, so one shows whose the blob is.
            let Some(block) = blocks.first() else { return Err(cause) };
            let tag = self.request(|| self.quick.tag_if_it_has(key, block));
            tag.ok().flatten().map(Some).ok_or(cause)
        })
    }
}
