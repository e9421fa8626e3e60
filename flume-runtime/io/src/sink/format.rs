//! What sinks need from a file format.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flume_core::storage::Block;
use serde::{Deserialize, Serialize};

use crate::store::disk::system::start_writeback;

/// The disk takes one step of a copy while the next is made.
const COPY_STEP: u64 = 4 << 20;

/// Records in a format's own form, on their way to becoming a chunk.
pub trait Batch: Default + Send + 'static {
    type Codec: FileFormat + Clone + 'static;
    /// The size at which a batch becomes a chunk, if memory allows.
    const FULL: usize;
    const MOST_ROWS: u64 = u64::MAX;
    /// The workers' batches together take one part in this many of the memory budget.
    const BUDGET_SHARE: u64 = 32;
    /// Where order is kept, a batch ends with its task. This asks for such batches to be gathered
    /// and passed to [`Self::encode_together`].
    const GATHERS: bool = false;

    /// Roughly the bytes held.
    fn size(&self) -> usize;

    fn encode(self, codec: &Self::Codec) -> Result<Vec<u8>, String>;

    /// Takes the records of the `next` gathered batch, if that saves memory. Otherwise gives it back.
    fn absorb(&mut self, next: Self, _codec: &Self::Codec) -> Option<Self> {
        Some(next)
    }

    /// Makes one chunk of consecutive batches.
    fn encode_together(batches: Vec<Self>, codec: &Self::Codec) -> Result<Vec<u8>, String> {
        let chunks = batches.into_iter().map(|batch| batch.encode(codec));
        Ok(chunks.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// An empty batch, which may reuse the memory of a chunk that has been written.
    fn recycle(_spent: Vec<u8>) -> Self {
        Self::default()
    }
}

/// Turns the chunks that a format's writers made into files.
pub trait FileFormat: Send + Sync {
    /// What the names of such files end in. The first is used for parts.
    fn extensions(&self) -> &'static [&'static str];

    /// What follows the extension in a part's name, such as `.gz`.
    fn suffix(&self) -> &'static str {
        ""
    }

    /// Makes a valid file of each piece, even of one that holds no chunk.
    fn finish(&self, pieces: Vec<Piece>) -> io::Result<Vec<Piece>>;

    /// Makes one file at `path` of finished pieces, of which there may be none.
    fn join(&self, pieces: &[Piece], path: &Path) -> io::Result<()>;

    /// Whether finishing never writes to a piece that holds a chunk.
    fn leaves_pieces_unchanged(&self) -> bool {
        false
    }

    /// Whether files that different processes finish are sure to have one schema. If they are
    /// not, the driver finishes them all.
    fn is_same_in_every_process(&self) -> bool;
}

/// A hidden file that will become a part, or a stretch of an output that is one file. Until it is
/// finished it holds a header and then chunks, end to end.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Piece {
    /// Its folder within a partitioned output; otherwise empty.
    pub folder: String,
    pub path: PathBuf,
    pub(crate) header_len: u64,
    pub len: u64,
    /// The bytes and rows of each chunk. Only `.shards(..)` needs them kept.
    pub(crate) chunks: Vec<(u64, u64)>,
    /// The contents of a window's small piece, which has no file yet.
    #[serde(skip)]
    pub(crate) held: Vec<Block>,
    /// Set once a worker process has sent it to its final path.
    pub upload: Option<crate::store::Upload>,
}

impl Piece {
    pub(crate) fn header(&self) -> io::Result<Vec<u8>> {
        let mut header = vec![0; self.header_len as usize];
        File::open(&self.path)?.read_exact(&mut header)?;
        Ok(header)
    }
}

/// Writes `header` to a new file, then a range of each piece. All must start with that header.
pub(crate) fn concatenate<'p>(
    header: &[u8],
    ranges: impl IntoIterator<Item = (&'p Piece, Range<u64>)>,
    path: &Path,
) -> io::Result<u64> {
    let mut joined = File::create_new(path)?;
    joined.write_all(header)?;
    for (piece, range) in ranges {
        if piece.header()? != header {
            return Err(io::Error::other("two tasks wrote different columns"));
        }
        let mut file = File::open(&piece.path)?;
        file.seek(SeekFrom::Start(range.start))?;
        for from in range.clone().step_by(COPY_STEP as usize) {
            let (start, len) = (joined.stream_position()?, COPY_STEP.min(range.end - from));
            if io::copy(&mut (&file).take(len), &mut joined)? != len {
                return Err(io::Error::other("a task's file is not as long as the task said"));
            }
            start_writeback(&joined, start..start + len);
        }
    }
    joined.stream_position()
}
