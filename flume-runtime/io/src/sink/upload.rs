//! Sends pieces to S3. A part goes straight to its final key as a multipart upload, which nobody
//! sees until the driver completes it, so the commit moves no bytes.

use std::io;

use super::format::Piece;
use super::names::{unique, within, worker_part_name};
use super::parallel::try_each;
use super::target::{BucketPlace, OutputKind, Target};
use crate::store::s3::{Bucket, PART_SIZE};

/// How many small pieces are sent at once. A large one is sent by itself, in several streams.
const SMALL_UPLOADS: usize = 8;

/// Gives each piece an upload to its key. If one fails, none is left on the server.
pub(super) fn send_all(bucket: &Bucket, pieces: &mut [(Piece, String)]) -> io::Result<()> {
    let send = |(piece, key): &mut (Piece, String)| {
        bucket.send(&piece.path, key).map(|upload| piece.upload = Some(upload))
    };
    let unsent = pieces.iter_mut().filter(|(piece, _)| piece.upload.is_none());
    let (small, large): (Vec<_>, Vec<_>) = unsent.partition(|(piece, _)| piece.len <= PART_SIZE);
    let sent = try_each(small, SMALL_UPLOADS, send).and_then(|()| try_each(large, 1, send));
    sent.inspect_err(|_| abort_all(bucket, pieces.iter().map(|(piece, _)| piece)))
}

pub(super) fn abort_all<'p>(bucket: &Bucket, pieces: impl Iterator<Item = &'p Piece> + Send) {
    let uploads = pieces.filter_map(|piece| piece.upload.as_ref());
    // What cannot be aborted stays invisible until the bucket's own rules remove it.
    let _ = try_each(uploads, SMALL_UPLOADS, |upload| bucket.abort(upload));
}

/// A worker process's pieces. Those that the driver must still read become hidden objects.
pub(super) fn hand_over(
    target: &Target,
    place: &BucketPlace,
    rank: u64,
    pieces: Vec<Piece>,
) -> io::Result<Vec<Piece>> {
    let (bucket, attempt) = (Bucket::named(&place.bucket)?, unique());
    let are_parts = target.workers_finish && target.kind != OutputKind::File;
    let with_key = |(index, piece): (usize, Piece)| {
        let key = if are_parts {
            let name = worker_part_name(rank, index, target.run, &target.extension);
            within(&place.key, &within(&piece.folder, &name))
        } else {
            format!("{}/{attempt:016x}-{index}", place.staging)
        };
        (piece, key)
    };
    let mut pieces: Vec<_> = pieces.into_iter().enumerate().map(with_key).collect();
    send_all(&bucket, &mut pieces)?;
    if !are_parts {
        try_each(&mut pieces, SMALL_UPLOADS, |(piece, key)| {
            piece.path = format!("s3://{}/{key}", place.bucket).into();
            piece.upload.take().map_or(Ok(()), |upload| bucket.complete(&upload).map(drop))
        })?;
    }
    Ok(pieces.into_iter().map(|(piece, _)| piece).collect())
}
