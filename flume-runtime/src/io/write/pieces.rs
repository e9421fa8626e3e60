//! The hidden files that one process writes for one sink.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::commit::start_writeback;
use super::csv::Columns;
use super::lock;
use super::target::{Format, Layout, Target};

/// A directory's part file takes no more chunks once it is this long.
const PART_SIZE: u64 = 256 << 20;

/// Smaller writes are left to gather in the page cache.
const WRITEBACK_SIZE: usize = 128 << 10;

/// A file that is valid by itself, and will become a part or a stretch of the output.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece {
    /// Its folder within a partitioned output; otherwise empty.
    pub(super) folder: String,
    pub(super) path: PathBuf,
    /// The length of its header.
    pub(super) body: u64,
    pub(super) len: u64,
}

pub(super) struct Pieces {
    target: Target,
    /// Keeps the files of two attempts at one task apart.
    attempt: u64,
    /// What each piece starts with. It is set before the first chunk arrives.
    pub(super) preamble: OnceLock<Vec<u8>>,
    /// The columns of the first CSV record, which all others must share.
    pub(super) columns: OnceLock<Columns>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pieces: Vec<Piece>,
    latest: HashMap<String, usize>,
}

/// A number that no other process or call will draw.
pub(super) fn unique() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
}

impl Pieces {
    pub(super) fn new(target: Target) -> Self {
        let (preamble, columns, state) = Default::default();
        Self { target, attempt: unique(), preamble, columns, state }
    }

    pub(super) fn target(&self) -> &Target {
        &self.target
    }

    /// Only the place is chosen under the lock. No file stays open, so the number of folders
    /// is not bound by the limit on open files.
    pub(super) fn append(&self, folder: &str, chunk: &[u8]) -> io::Result<()> {
        let (path, offset) = self.reserve(folder, chunk.len() as u64)?;
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(chunk)?;
        if chunk.len() >= WRITEBACK_SIZE {
            start_writeback(&file, offset..offset + chunk.len() as u64);
        }
        Ok(())
    }

    fn reserve(&self, folder: &str, len: u64) -> io::Result<(PathBuf, u64)> {
        let State { pieces, latest } = &mut *lock(&self.state);
        let has_room = |piece: &Piece| self.target.layout == Layout::File || piece.len < PART_SIZE;
        let index = match latest.get(folder) {
            Some(&index) if has_room(&pieces[index]) => index,
            _ => {
                pieces.push(self.create(folder, pieces.len())?);
                latest.insert(folder.to_owned(), pieces.len() - 1);
                pieces.len() - 1
            }
        };
        let piece = &mut pieces[index];
        piece.len += len;
        Ok((piece.path.clone(), piece.len - len))
    }

    fn create(&self, folder: &str, index: usize) -> io::Result<Piece> {
        let path = self.target.staging.join(format!("{:016x}-{index}", self.attempt));
        let preamble = self.preamble.get().map_or(&[][..], Vec::as_slice);
        let mut file = File::create_new(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => io::Error::other(
                "its directory is gone, or is not on a file system that all workers share",
            ),
            _ => cause,
        })?;
        file.write_all(preamble)?;
        let body = preamble.len() as u64;
        Ok(Piece { folder: folder.to_owned(), path, body, len: body })
    }

    /// Ends the writing. The pieces of each folder are in order.
    pub(super) fn close(&self) -> io::Result<Vec<Piece>> {
        let pieces = std::mem::take(&mut *lock(&self.state)).pieces;
        match &self.target.format {
            Format::Text { .. } => Ok(pieces),
            #[cfg(feature = "parquet")]
            Format::Parquet(settings) => super::parquet::finish_pieces(settings, pieces),
        }
    }
}
