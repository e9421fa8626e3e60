//! The hidden files that one process writes for one sink.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use flume_core::choices::Choice;
use flume_core::lock;
use flume_core::stage::Worker;
use flume_core::storage::Spool;

use super::format::{FileFormat, Piece};
use super::names::unique;
use super::small_pieces::{HELD_PIECE, LARGE_PIECE, join_small};
use super::staging::Stagings;
use super::target::{PartSize, PieceLocation, Target};
use super::upload;
use crate::store::disk::files::sync_all;
use crate::store::disk::system::start_writeback;

/// Smaller writes are left to gather in the page cache.
const WRITEBACK_SIZE: usize = 128 << 10;

/// A batch of records, encoded.
pub(super) struct Chunk {
    pub(super) folder: String,
    pub(super) bytes: Vec<u8>,
    pub(super) rows: u64,
}

pub struct Pieces {
    target: Target,
    format: Box<dyn FileFormat>,
    /// Keeps the files of two attempts at one task apart.
    attempt: u64,
    temp_dir: PathBuf,
    /// What each piece starts with. It is set before the first chunk arrives.
    pub header: OnceLock<Vec<u8>>,
    first_record: OnceLock<Box<dyn Any + Send + Sync>>,
    /// The columns of the first record, which all others were lined up with, as JSON.
    first_columns: OnceLock<String>,
    open: Mutex<OpenPieces>,
    /// Takes what is held, if memory is short.
    pub(crate) spool: Spool,
}

/// The sinks that the workers of a window write to, by their operators.
#[derive(Default)]
pub(crate) struct SinksOfWindow(pub(crate) Mutex<BTreeMap<u32, Arc<Pieces>>>);

/// A stage, and the number of one of its windows.
pub(crate) type WindowId = (u32, usize);

pub(super) fn window_of(w: &Worker<'_>) -> Option<WindowId> {
    w.window().map(|window| (window.stage, window.number))
}

/// Pieces in the order of their records.
#[derive(Default)]
pub(super) struct Series {
    pieces: Vec<Piece>,
    /// The index of the piece that each folder is filling.
    latest: HashMap<String, usize>,
    /// Whether one of its own records has the sink's first columns.
    has_first_columns: bool,
}

#[derive(Default)]
struct OpenPieces {
    /// Each window has pieces of its own, so that they can be saved.
    series: HashMap<Option<WindowId>, Series>,
    of_finished_windows: Vec<(WindowId, Vec<Piece>)>,
    created: usize,
    rows: HashMap<String, u64>,
    /// Holds the pieces of an output that is not on a disk.
    scratch: Stagings,
}

impl Pieces {
    pub(super) fn new(target: Target, format: Box<dyn FileFormat>, temp_dir: PathBuf) -> Self {
        let (header, first_record, first_columns, open, spool) = Default::default();
        Self {
            target,
            format,
            attempt: unique(),
            temp_dir,
            header,
            first_record,
            first_columns,
            open,
            spool,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What a format noted about the first record that any worker wrote, to hold the rest to.
    pub fn first_record<T: Any + Send + Sync>(&self, describe: impl FnOnce() -> T) -> &T {
        let first = self.first_record.get_or_init(|| Box::new(describe()));
        first.downcast_ref().expect("a sink has one format")
    }

    /// The columns that all records are lined up with, which are these if they are the first.
    pub fn first_columns(&self, own: impl FnOnce() -> String) -> &str {
        self.first_columns.get_or_init(own)
    }

    pub(super) fn knows_first_columns(&self) -> bool {
        self.first_columns.get().is_some()
    }

    /// Says that the pieces of `window` would be the same without the records of any other.
    pub(super) fn note_first_columns(&self, window: WindowId) {
        lock(&self.open).series.entry(Some(window)).or_default().has_first_columns = true;
    }

    /// Ends the writing of a window. Gives its pieces, and the columns that they were lined up with,
    /// unless those came from another window.
    pub(crate) fn end_window(&self, window: WindowId) -> Option<(Vec<Piece>, Option<String>)> {
        let series = lock(&self.open).series.remove(&Some(window)).unwrap_or_default();
        self.add_window(window, series.pieces.clone());
        let columns = self.first_columns.get().filter(|_| !series.pieces.is_empty());
        (columns.is_none() || series.has_first_columns).then(|| (series.pieces, columns.cloned()))
    }

    pub(crate) fn add_window(&self, window: WindowId, pieces: Vec<Piece>) {
        lock(&self.open).of_finished_windows.push((window, pieces));
    }

    /// A path for one more piece.
    pub(crate) fn new_path(&self) -> io::Result<PathBuf> {
        let OpenPieces { created, scratch, .. } = &mut *lock(&self.open);
        self.next_path(created, scratch)
    }

    fn next_path(&self, created: &mut usize, scratch: &mut Stagings) -> io::Result<PathBuf> {
        let home = match &self.target.piece_location {
            PieceLocation::Folder(folder) => folder.clone(),
            _ => scratch.folder_in(&self.temp_dir)?,
        };
        *created += 1;
        Ok(home.join(format!("{:016x}-{}", self.attempt, *created - 1)))
    }

    /// Whether a piece stays as it is once its window has ended.
    pub(crate) fn stay_unchanged(&self) -> bool {
        self.format.leaves_pieces_unchanged()
    }

    /// Adds `rows` to a folder's count, and gives the count.
    pub(super) fn count_rows(&self, folder: &str, rows: u64) -> u64 {
        *lock(&self.open).rows.entry(folder.to_owned()).and_modify(|n| *n += rows).or_insert(rows)
    }

    /// Fails the run if a batch could not be encoded.
    pub(super) fn encoded(
        &self,
        w: &Worker<'_>,
        bytes: Result<Vec<u8>, String>,
    ) -> Option<Vec<u8>> {
        bytes.map_err(|reason| w.fail(self.target.data_error(reason))).ok()
    }

    /// Adds `chunk` to the sink's pieces, or to those of a task that is `ahead` of its turn.
    pub(super) fn append(&self, w: &Worker<'_>, chunk: &Chunk, ahead: Option<&mut Series>) {
        if let Err(reason) = self.target.named.check(&chunk.folder) {
            w.fail(self.target.data_error(reason));
        } else if !w.stopped()
            && let Err(cause) = self.write(w, chunk, ahead)
        {
            w.fail(self.target.io_error(cause));
        }
    }

    /// Takes what a task wrote ahead of its turn, which has now come.
    pub(super) fn adopt(&self, w: &Worker<'_>, ahead: Series) {
        let mut open = lock(&self.open);
        let Series { pieces, latest, .. } = open.series.entry(window_of(w)).or_default();
        latest.extend(ahead.latest.into_iter().map(|(folder, at)| (folder, pieces.len() + at)));
        pieces.extend(ahead.pieces);
    }

    /// The chunk goes to its file outside the lock. No file stays open, so the number of folders
    /// is not bound by the limit on open files.
    fn write(&self, w: &Worker<'_>, chunk: &Chunk, ahead: Option<&mut Series>) -> io::Result<()> {
        let Some((path, offset)) = self.reserve(w, chunk, ahead)? else { return Ok(()) };
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&chunk.bytes)?;
        // Pieces that are cut into shards are deleted, so they need never reach the disk.
        if chunk.bytes.len() >= WRITEBACK_SIZE
            && !matches!(self.target.part_size, PartSize::Shards(2..))
            && matches!(self.target.piece_location, PieceLocation::Folder(_))
        {
            start_writeback(&file, offset..offset + chunk.bytes.len() as u64);
        }
        Ok(())
    }

    /// Gives the chunk's place in a file, unless its piece now holds it.
    fn reserve(
        &self,
        w: &Worker<'_>,
        chunk: &Chunk,
        ahead: Option<&mut Series>,
    ) -> io::Result<Option<(PathBuf, u64)>> {
        let OpenPieces { series, created, scratch, .. } = &mut *lock(&self.open);
        let Series { pieces, latest, .. } =
            ahead.unwrap_or_else(|| series.entry(window_of(w)).or_default());
        let (len, storage) = (chunk.bytes.len() as u64, &w.context().storage);
        let has_room = |piece: &Piece| match self.target.part_size {
            PartSize::AtMost(largest) => piece.len + len <= largest,
            PartSize::Shards(_) => true,
        };
        let piece = match latest.get(&chunk.folder) {
            Some(&index) if has_room(&pieces[index]) => &mut pieces[index],
            _ => {
                let header = self.header.get().map_or(&[][..], Vec::as_slice);
                let (folder, len) = (chunk.folder.clone(), header.len() as u64);
                latest.insert(folder.clone(), pieces.len());
                let piece =
                    pieces.push_mut(Piece { folder, header_len: len, len, ..Piece::default() });
                piece.hold(&self.spool, storage, header).map(|()| piece)?
            }
        };
        piece.len += len;
        if let PartSize::Shards(_) = self.target.part_size {
            piece.chunks.push((len, chunk.rows));
        }
        let is_linked = w.context().options.forced(Choice::LinkSavedParts) == Some(true);
        if w.window().is_some() && piece.len <= HELD_PIECE && !is_linked {
            return piece.hold(&self.spool, storage, &chunk.bytes).map(|()| None);
        } else if piece.is_held() {
            let path = self.next_path(created, scratch)?;
            piece.copy_to(0, &mut create(&path)?)?;
            (piece.path, piece.held) = (path, Vec::new());
        }
        Ok(Some((piece.path.clone(), piece.len - len)))
    }

    /// Ends the writing. The pieces of each folder are in order.
    pub(super) fn close(&self) -> io::Result<Vec<Piece>> {
        let mut windows = std::mem::take(&mut lock(&self.open).of_finished_windows);
        windows.sort_by_key(|&(window, _)| window);
        let of_windows = windows.into_iter().flat_map(|(_, pieces)| pieces).collect();
        let sizes = match self.target.part_size {
            PartSize::AtMost(largest) => (LARGE_PIECE, largest),
            PartSize::Shards(_) => (HELD_PIECE, u64::MAX),
        };
        let mut pieces = join_small(of_windows, sizes, || self.new_path())?;
        pieces.extend(lock(&self.open).series.remove(&None).unwrap_or_default().pieces);
        if self.target.workers_finish { self.format.finish(pieces) } else { Ok(pieces) }
    }

    /// Closes the pieces of the task `rank`, and leaves them where they outlast this process and
    /// its machine. Those that have no such place are added to `carried`.
    pub(super) fn hand_over(&self, rank: u64, carried: &mut Vec<u8>) -> io::Result<Vec<Piece>> {
        let pieces = self.close()?;
        match &self.target.piece_location {
            PieceLocation::Folder(_) => sync_all(pieces.iter().map(|piece| &piece.path))?,
            PieceLocation::Driver => {
                for piece in &pieces {
                    io::copy(&mut File::open(&piece.path)?, carried)?;
                }
            }
            PieceLocation::Store { place, staging } => {
                return upload::hand_over(&self.target, [place, staging], rank, pieces);
            }
        }
        Ok(pieces)
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::create_new(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => io::Error::other(
            "its directory is gone, or is not on a file system that all workers share",
        ),
        _ => cause,
    })
}
