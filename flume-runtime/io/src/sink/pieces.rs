//! The hidden files that one process writes for one sink.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::commit::{Stagings, start_writeback, sync_all};
use super::target::{Format, Layout, Target};
use crate::formats::csv::write::Columns;
use flume_core::lock;

/// A directory's part file takes no more chunks once it is this long.
const PART_SIZE: u64 = 256 << 20;

/// Smaller writes are left to gather in the page cache.
const WRITEBACK_SIZE: usize = 128 << 10;

/// A file that is valid by itself, and will become a part or a stretch of the output.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Piece {
    /// Its folder within a partitioned output; otherwise empty.
    pub(crate) folder: String,
    pub(crate) path: PathBuf,
    /// The length of its header.
    pub(crate) body: u64,
    pub(crate) len: u64,
}

pub(crate) struct Pieces {
    target: Target,
    /// Keeps the files of two attempts at one task apart.
    attempt: u64,
    temp_dir: PathBuf,
    /// What each piece starts with. It is set before the first chunk arrives.
    pub(crate) preamble: OnceLock<Vec<u8>>,
    /// The columns of the first CSV record, which all others must share.
    pub(crate) columns: OnceLock<Columns>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pieces: Vec<Piece>,
    latest: HashMap<String, usize>,
    /// Where the pieces of an output on S3 wait.
    scratch: Stagings,
}

/// A number that no other process or call will draw.
pub(crate) fn unique() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
}

impl Pieces {
    pub(crate) fn new(target: Target, temp_dir: PathBuf) -> Self {
        let (preamble, columns, state) = Default::default();
        Self { target, attempt: unique(), temp_dir, preamble, columns, state }
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// Only the place is chosen under the lock. No file stays open, so the number of folders
    /// is not bound by the limit on open files.
    pub(crate) fn append(&self, folder: &str, chunk: &[u8]) -> io::Result<()> {
        let (path, offset) = self.reserve(folder, chunk.len() as u64)?;
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(chunk)?;
        if chunk.len() >= WRITEBACK_SIZE && !self.target.is_remote() {
            start_writeback(&file, offset..offset + chunk.len() as u64);
        }
        Ok(())
    }

    fn reserve(&self, folder: &str, len: u64) -> io::Result<(PathBuf, u64)> {
        let State { pieces, latest, scratch } = &mut *lock(&self.state);
        let has_room = |piece: &Piece| self.target.layout == Layout::File || piece.len < PART_SIZE;
        let index = match latest.get(folder) {
            Some(&index) if has_room(&pieces[index]) => index,
            _ => {
                let staging = match self.target.is_remote() {
                    true => scratch.private_within(&self.temp_dir)?,
                    false => self.target.staging.clone(),
                };
                let path = staging.join(format!("{:016x}-{}", self.attempt, pieces.len()));
                pieces.push(self.create(folder, path)?);
                latest.insert(folder.to_owned(), pieces.len() - 1);
                pieces.len() - 1
            }
        };
        let piece = &mut pieces[index];
        piece.len += len;
        Ok((piece.path.clone(), piece.len - len))
    }

    fn create(&self, folder: &str, path: PathBuf) -> io::Result<Piece> {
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
    pub(crate) fn close(&self) -> io::Result<Vec<Piece>> {
        let pieces = std::mem::take(&mut lock(&self.state).pieces);
        match &self.target.format {
            Format::Text { .. } => Ok(pieces),
            #[cfg(feature = "parquet")]
            Format::Parquet(settings) => {
                crate::formats::parquet::write::finish_pieces(settings, pieces)
            }
        }
    }

    /// Closes the pieces, and leaves them where they outlast this process and its machine.
    pub(crate) fn hand_over(&self) -> io::Result<Vec<Piece>> {
        let pieces = self.close()?;
        #[cfg(feature = "s3")]
        if self.target.is_remote() {
            let mut pieces = pieces;
            return super::commit::send_pieces(&self.target.staging, &mut pieces).map(|()| pieces);
        }
        sync_all(&pieces.iter().map(|piece| piece.path.clone()).collect::<Vec<_>>())?;
        Ok(pieces)
    }
}
