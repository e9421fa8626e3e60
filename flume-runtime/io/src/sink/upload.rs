//! Sends pieces to a store. A part is staged at its final path, where nobody sees it until the
//! driver completes it, so the commit moves no bytes.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::format::Piece;
use super::names::{unique, within, worker_part_name};
use super::target::{OutputKind, Target};
use crate::store;
use crate::store::access::InputFile;
use crate::store::location::child;
use flume_core::parallel::try_each;

/// How many pieces of up to [`SMALL`] bytes are sent at once. A store sends a larger one in several
/// streams.
const SMALL_UPLOADS: usize = 8;
const SMALL: u64 = 8 << 20;

/// Stages each piece that has no upload yet at its path. If one fails, all uploads are aborted.
pub fn send_all(pieces: &mut [(Piece, PathBuf)]) -> io::Result<()> {
    let send = |(piece, path): &mut (Piece, PathBuf)| {
        store::of(path).stage(&piece.path, path).map(|upload| piece.upload = Some(upload))
    };
    let unsent = pieces.iter_mut().filter(|(piece, _)| piece.upload.is_none());
    let (small, large): (Vec<_>, Vec<_>) = unsent.partition(|(piece, _)| piece.len <= SMALL);
    let sent = try_each(small, SMALL_UPLOADS, send).and_then(|()| try_each(large, 1, send));
    sent.inspect_err(|_| abort_all(pieces.iter().map(|(piece, _)| piece)))
}

/// Aborts the uploads of `pieces`. One that cannot be aborted stays invisible.
pub fn abort_all<'p>(pieces: impl Iterator<Item = &'p Piece> + Send) {
    let uploads = pieces.filter_map(|piece| piece.upload.as_ref());
    let _ = try_each(uploads, SMALL_UPLOADS, |upload| store::of(&upload.path).abort(upload));
}

/// Sends a worker process's pieces. Those that the driver must still read become files in `staging`.
pub(super) fn hand_over(
    target: &Target,
    [place, staging]: [&Path; 2],
    rank: u64,
    pieces: Vec<Piece>,
) -> io::Result<Vec<Piece>> {
    let (attempt, are_parts) = (unique(), target.workers_finish && target.kind != OutputKind::File);
    let with_path = |(index, piece): (usize, Piece)| {
        let name = worker_part_name(rank, index, target.run, &target.extension);
        let path = match are_parts {
            true => child(place, &within(&piece.folder, &name)),
            false => child(staging, &format!("{attempt:016x}-{index}")),
        };
        (piece, path)
    };
    let mut pieces: Vec<_> = pieces.into_iter().enumerate().map(with_path).collect();
    send_all(&mut pieces)?;
    if !are_parts {
        try_each(&mut pieces, SMALL_UPLOADS, |(piece, path)| {
            piece.path = path.clone();
            piece.upload.take().map_or(Ok(()), |upload| store::of(path).complete(&upload).map(drop))
        })?;
    }
    Ok(pieces.into_iter().map(|(piece, _)| piece).collect())
}

/// Brings a piece that a worker process left on a store to this machine, at `path`.
pub(crate) fn fetch(piece: &mut Piece, path: PathBuf) -> io::Result<()> {
    let sent = InputFile::new(std::mem::replace(&mut piece.path, path), piece.len, None);
    io::copy(&mut store::of(&sent.path).open(&sent)?, &mut File::create_new(&piece.path)?).map(drop)
}
