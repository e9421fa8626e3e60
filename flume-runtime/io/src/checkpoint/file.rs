//! One checkpoint's bytes.
//!
//! Its body is a line that gives the format, the blocks, and the pieces of outputs. Then come the
//! [`Header`] as JSON, which has the body's checksum, and the header's own length and checksum.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use flume_core::dataset::{BLOCK_FORMAT, Slot};
use flume_core::stage::Context;
use flume_core::{Error, Result, codec};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::folder::Folder;
use super::header::{Body, DAMAGED, Header, MISSING, NotReusable, OTHER_FORMAT};

const FORMAT: u32 = 4;
/// What every format starts with.
const ANY_SIGNATURE: &str = "\"flume checkpoint ";
const BUFFER: usize = 256 << 10;
const TAIL: usize = size_of::<u64>() + size_of::<u128>();
/// A block follows its output, its kind of slot, its slot and its length.
const WORDS_BEFORE_BLOCK: usize = 4;

fn signature() -> String {
    format!("{ANY_SIGNATURE}{FORMAT}.{BLOCK_FORMAT}\"\n")
}

/// A checkpoint that nobody sees until it is finished. All blocks come before any piece.
pub struct Writer {
    file: BufWriter<NamedTempFile>,
    checksum: Xxh3,
    body: Body,
    has_partitions: bool,
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.checksum.update(bytes);
        self.body.len += bytes.len() as u64;
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Writer {
    pub fn begin(context: &Context, folder: &Folder) -> io::Result<Self> {
        let file = BufWriter::with_capacity(BUFFER, folder.begin_file(context)?);
        let start = signature().len() as u64;
        let body = Body { signature: signature(), blocks: start..start, ..Body::default() };
        let mut writer = Self { file, checksum: Xxh3::new(), body, has_partitions: false };
        writer.write_all(signature().as_bytes()).map(|()| writer)
    }

    pub fn add_block(&mut self, output: usize, slot: Slot, block: &[u8]) -> io::Result<()> {
        let (is_partition, number) = match slot {
            Slot::Partition(partition) => (true, partition.into()),
            Slot::Order(task) => (false, task),
        };
        self.has_partitions |= is_partition;
        let block = codec::leaving(block);
        let words: [_; WORDS_BEFORE_BLOCK] =
            [output as u64, is_partition.into(), number, block.len() as u64];
        self.write_all(words.map(u64::to_le_bytes).as_flattened())?;
        self.write_all(&block)?;
        self.body.blocks.end = self.body.len;
        Ok(())
    }

    pub fn finish(
        mut self,
        context: &Context,
        mut header: Header,
        (folder, stem): (&Folder, &str),
    ) -> io::Result<()> {
        header.partitions = self.has_partitions.then(|| context.storage.partitions());
        header.body = Body { checksum: self.checksum.digest128(), ..self.body };
        let header = serde_json::to_vec(&header)?;
        let (len, checksum) = (header.len() as u64, xxh3_128(&header));
        self.file
            .write_all(&[&header[..], &len.to_le_bytes(), &checksum.to_le_bytes()].concat())?;
        folder.publish(self.file.into_inner().map_err(io::IntoInnerError::into_error)?, stem)
    }
}

fn unreadable(cause: io::Error) -> NotReusable {
    match cause.kind() {
        io::ErrorKind::NotFound => MISSING.to_owned(),
        _ => format!("its checkpoint cannot be read: {cause}"),
    }
}

type ReadAt<'a> = &'a dyn Fn(&mut [u8], u64) -> io::Result<()>;

impl Header {
    /// Reads no more than the header.
    pub fn read(folder: &Folder, stem: &str) -> Result<Self, NotReusable> {
        let (file, len) = folder.open(stem).map_err(unreadable)?;
        Self::of_file(&|buffer, offset| file.read_at(buffer, offset), len)
    }

    fn of_file(read_at: ReadAt<'_>, len: u64) -> Result<Self, NotReusable> {
        const MAX_HEADER: u64 = 1 << 28;
        let read = |start: u64, count: u64| {
            let mut bytes = vec![0; count as usize];
            read_at(&mut bytes, start).map(|()| bytes).map_err(unreadable)
        };
        let end = len.saturating_sub(TAIL as u64);
        let tail = read(end, len - end)?;
        if let Some((size, checksum)) = tail.split_first_chunk()
            && let size @ ..=MAX_HEADER = u64::from_le_bytes(*size)
            && let Some(start) = end.checked_sub(size)
            && let bytes = read(start, size)?
            && xxh3_128(&bytes).to_le_bytes() == checksum
        {
            let header = serde_json::from_slice::<Self>(&bytes).ok();
            let header =
                header.filter(|it| it.body.signature == signature()).ok_or(OTHER_FORMAT)?;
            return if header.body.len == start { Ok(header) } else { Err(DAMAGED.to_owned()) };
        }
        let start = read(0, len.min(signature().len() as u64))?;
        let is_other = start.starts_with(ANY_SIGNATURE.as_bytes())
            && !signature().as_bytes().starts_with(&start);
        Err(if is_other { OTHER_FORMAT } else { DAMAGED }.to_owned())
    }
}

/// The checksum of all that `bytes` has, unless the run stops first.
pub(super) fn checksum_of(context: &Context, bytes: impl Read) -> io::Result<u128> {
    const STEP: u64 = 16 << 20;
    let (mut bytes, mut checksum) = (BufReader::with_capacity(BUFFER, bytes), Xxh3::new());
    while io::copy(&mut bytes.by_ref().take(STEP), &mut checksum)? > 0 {
        context.take_error().map_err(io::Error::other)?;
    }
    Ok(checksum.digest128())
}

/// A checkpoint that is whole.
pub struct Saved {
    pub header: Header,
    file: File,
}

impl Saved {
    /// Reads all of one whose header passes `check`, because nothing can be computed again once its
    /// restoring has begun.
    pub fn open(
        context: &Context,
        (folder, stem): (&Folder, &str),
        check: impl FnOnce(&Header) -> Result<(), NotReusable>,
    ) -> Result<Self, NotReusable> {
        let mut file = folder.fetch(context, stem).map_err(unreadable)?;
        let read_at = |buffer: &mut [u8], offset| {
            (&file).seek(SeekFrom::Start(offset)).and_then(|_| (&file).read_exact(buffer))
        };
        let header = Header::of_file(&read_at, file.metadata().map_err(unreadable)?.len())?;
        check(&header)?;
        let found =
            file.rewind().and_then(|()| checksum_of(context, (&file).take(header.body.len)));
        let is_whole = found.map_err(unreadable)? == header.body.checksum;
        if is_whole { Ok(Self { header, file }) } else { Err(DAMAGED.to_owned()) }
    }

    /// The contents of the pieces that it holds itself, end to end.
    pub(super) fn pieces(&self) -> io::Result<BufReader<&File>> {
        (&self.file).seek(SeekFrom::Start(self.header.body.blocks.end))?;
        Ok(BufReader::new(&self.file))
    }

    /// Gives `visit` each block, with the number of its output.
    pub fn each_block(
        mut self,
        context: &Context,
        mut visit: impl FnMut(usize, Slot, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (failed, range) =
            (|cause| Error::io("read a checkpoint", cause), self.header.body.blocks);
        self.file.seek(SeekFrom::Start(range.start)).map_err(failed)?;
        let mut reader = BufReader::with_capacity(BUFFER, self.file).take(range.end - range.start);
        let (mut words, mut block) = ([[0; size_of::<u64>()]; WORDS_BEFORE_BLOCK], Vec::new());
        while reader.limit() > 0 && !context.stopped() {
            reader.read_exact(words.as_flattened_mut()).map_err(failed)?;
            let [output, is_partition, number, len] = words.map(u64::from_le_bytes);
            let slot = if is_partition == 1 {
                Slot::Partition(number as u32)
            } else {
                Slot::Order(number)
            };
            block.resize(len as usize, 0);
            reader.read_exact(&mut block).map_err(failed)?;
            visit(output as usize, slot, codec::arriving(&block)?)?;
        }
        context.take_error()
    }
}
