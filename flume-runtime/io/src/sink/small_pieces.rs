//! Keeps windows from multiplying files. Their small pieces are held as blocks, and joined at the end.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;

use flume_core::storage::{PendingBlock, Spool, Storage};

use super::format::Piece;

/// A window's piece of up to this size gets no file.
pub(crate) const HELD_PIECE: u64 = 128 << 10;
/// A piece of this size is worth a part of the output, and is not copied.
pub(crate) const LARGE_PIECE: u64 = 4 << 20;

impl Piece {
    pub(crate) fn is_held(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// Adds to the contents of one that has no file, and leaves its length to the caller.
    pub(crate) fn hold(
        &mut self,
        spool: &Spool,
        storage: &Storage,
        bytes: &[u8],
    ) -> io::Result<()> {
        if !bytes.is_empty() {
            let block = spool.entry(storage, bytes, 0).and_then(PendingBlock::alone);
            self.held.push(block.map_err(io::Error::other)?);
        }
        Ok(())
    }

    /// Writes its contents from `start` on.
    pub(crate) fn copy_to(&self, start: u64, to: &mut impl Write) -> io::Result<()> {
        if !self.is_held() {
            let mut file = File::open(&self.path)?;
            return file
                .seek(SeekFrom::Start(start))
                .and_then(|_| io::copy(&mut file, to))
                .map(drop);
        }
        let mut bytes = Vec::new();
        self.held.iter().try_for_each(|it| it.append_to(&mut bytes)).map_err(io::Error::other)?;
        to.write_all(&bytes[start as usize..])
    }
}

/// Gives every piece a file. It joins neighbours in a folder that are `small`, up to `largest` bytes.
pub(super) fn join_small(
    pieces: Vec<Piece>,
    (small, largest): (u64, u64),
    new_path: impl Fn() -> io::Result<PathBuf>,
) -> io::Result<Vec<Piece>> {
    let mut runs = BTreeMap::<String, Vec<(u64, Vec<Piece>)>>::new();
    for piece in pieces {
        let runs = runs.entry(piece.folder.clone()).or_default();
        match runs.last_mut() {
            Some((len, run))
                if piece.len.max(run[0].len) <= small && *len + piece.len <= largest =>
            {
                *len += piece.len;
                run.push(piece);
            }
            _ => runs.push((piece.len, vec![piece])),
        }
    }
    let join = |(_, mut run): (u64, Vec<Piece>)| {
        if run.len() == 1 && !run[0].is_held() {
            return Ok(run.remove(0));
        }
        let (path, folder, header_len) = (new_path()?, run[0].folder.clone(), run[0].header_len);
        let (mut file, mut chunks) = (BufWriter::new(File::create_new(&path)?), Vec::new());
        for (at, piece) in run.into_iter().enumerate() {
            piece.copy_to(if at == 0 { 0 } else { piece.header_len }, &mut file)?;
            if !piece.is_held() {
                fs::remove_file(&piece.path)?;
            }
            chunks.extend(piece.chunks);
        }
        let len = file.stream_position()?;
        file.flush().map(|()| Piece { folder, path, header_len, len, chunks, ..Piece::default() })
    };
    runs.into_values().flatten().map(join).collect()
}
