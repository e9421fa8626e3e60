//! Joins the small pieces of neighbouring windows, so that checkpoints do not multiply an output's files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use super::format::{Piece, concatenate};

/// A piece of this size is worth a file, and is not copied.
pub(crate) const LARGE_PIECE: u64 = 4 << 20;

/// Keeps the order within each folder, and makes no piece of over `largest` bytes.
pub(super) fn join_small(
    pieces: Vec<Piece>,
    largest: u64,
    new_path: impl Fn() -> io::Result<PathBuf>,
) -> io::Result<Vec<Piece>> {
    let mut runs = BTreeMap::<String, Vec<(u64, Vec<Piece>)>>::new();
    for piece in pieces {
        let runs = runs.entry(piece.folder.clone()).or_default();
        match runs.last_mut() {
            Some((len, run))
                if piece.len.max(run[0].len) < LARGE_PIECE && *len + piece.len <= largest =>
            {
                *len += piece.len;
                run.push(piece);
            }
            _ => runs.push((piece.len, vec![piece])),
        }
    }
    let join = |(_, mut run): (u64, Vec<Piece>)| {
        if run.len() == 1 {
            return Ok(run.remove(0));
        }
        let bodies = run.iter().map(|piece| (piece, piece.header_len..piece.len));
        let path = new_path()?;
        let len = concatenate(&run[0].header()?, bodies, &path)?;
        run.iter().try_for_each(|piece| fs::remove_file(&piece.path))?;
        Ok(Piece { path, len, ..run.swap_remove(0) })
    };
    runs.into_values().flatten().map(join).collect()
}
