//! What one batch added to one dataset, on disk.
//!
//! A line that gives the format, a line of JSON for the [`Header`], each block after a line of JSON
//! for its slot and length, and last a checksum of all that. It is renamed into place when whole.
//! It is not synced, since the checksum catches what a power cut leaves.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::folder::PARTIAL_SUFFIX;
use super::recipe::{NotReusable, Recipe};
use crate::{Error, Result};
use flume_core::codec;
use flume_core::counter::Counts;
use flume_core::dataset::{BLOCK_FORMAT, Dataset, Slot};
use flume_core::stage::Context;

const FORMAT: u32 = 3;
const BUFFER: usize = 256 << 10;
const MAX_LINE: u64 = 1 << 20;
const CHECKSUM_BYTES: u64 = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) recipe: Recipe,
    pub(super) partitions: u32,
    /// What each of the batch's stages that led to these records added to counters. A rerun that
    /// restores them may skip all of those stages, and opens none of their files.
    pub(super) counts: BTreeMap<u32, Counts>,
}

fn signature() -> String {
    format!("flume checkpoint {FORMAT}.{BLOCK_FORMAT}")
}

pub(super) fn write(
    context: &Context,
    path: &Path,
    header: &Header,
    dataset: &Dataset,
) -> Result<()> {
    let failed = |cause: io::Error| Error::io(format_args!("write {}", path.display()), cause);
    let folder = path.parent().unwrap_or(path);
    let partial =
        tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(folder).map_err(failed)?;
    let mut file = BufWriter::with_capacity(BUFFER, partial.as_file());
    let mut checksum = Xxh3::new();
    let mut put = |bytes: &[u8]| {
        checksum.update(bytes);
        file.write_all(bytes).map_err(failed)
    };
    put(&line(&signature()))?;
    put(&line(header))?;
    dataset.export(&mut |slot, block| {
        context.take_error()?;
        let block = codec::leaving(block);
        put(&line(&(slot, block.len())))?;
        put(&block)
    })?;
    file.write_all(&checksum.digest128().to_le_bytes())
        .and_then(|()| file.flush())
        .map_err(failed)?;
    drop(file);
    partial.persist(path).map(drop).map_err(|refusal| failed(refusal.error))
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("it holds only text and numbers");
    line.push(b'\n');
    line
}

fn read_line<T: DeserializeOwned>(reader: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    reader.take(MAX_LINE).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// A file that has passed [`check`].
pub(super) struct Saved {
    file: File,
    path: PathBuf,
    partitions: u32,
    pub(super) counts: BTreeMap<u32, Counts>,
    /// Where its blocks are.
    blocks: Range<u64>,
}

/// Reads the whole file, because nothing can be recomputed once its restoring has begun. It must
/// have the given number of `partitions`, and sets that number if there is none.
pub(super) fn check(
    context: &Context,
    path: &Path,
    recipe: &Recipe,
    partitions: &mut Option<u32>,
) -> Result<Saved, NotReusable> {
    let file = File::open(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => "it has no checkpoint yet".to_owned(),
        _ => format!("its checkpoint cannot be read: {cause}"),
    })?;
    let damaged = |_| "its checkpoint is damaged".to_owned();
    let mut reader = BufReader::with_capacity(BUFFER, &file);
    if read_line::<String>(&mut reader).map_err(damaged)? != signature() {
        return Err("its checkpoint is in another format".to_owned());
    }
    let header: Header = read_line(&mut reader).map_err(damaged)?;
    recipe.change_from(&header.recipe).map_or(Ok(()), Err)?;
    if partitions.is_some_and(|count| count != header.partitions) {
        return Err("its checkpoint was made with other threads or memory".to_owned());
    }
    let start = reader.stream_position().map_err(damaged)?;
    let end = verify(context, &mut reader).map_err(damaged)?;
    *partitions = Some(header.partitions);
    let Header { partitions, counts, .. } = header;
    Ok(Saved { file, path: path.to_owned(), partitions, counts, blocks: start..end })
}

/// Returns where the checksum starts, if it is right.
fn verify(context: &Context, reader: &mut BufReader<&File>) -> io::Result<u64> {
    const STEP: u64 = 16 << 20;
    let length = reader.get_ref().metadata()?.len().saturating_sub(CHECKSUM_BYTES);
    reader.rewind()?;
    let mut checksum = Xxh3::new();
    let mut covered = reader.by_ref().take(length);
    while !context.stopped() && io::copy(&mut covered.by_ref().take(STEP), &mut checksum)? > 0 {}
    let mut stored = [0; CHECKSUM_BYTES as usize];
    reader.read_exact(&mut stored)?;
    let is_right = stored == checksum.digest128().to_le_bytes();
    if is_right { Ok(length) } else { Err(io::ErrorKind::InvalidData.into()) }
}

impl Saved {
    /// Adds its records to `dataset`.
    pub(super) fn restore(mut self, context: &Context, dataset: &Dataset) -> Result<()> {
        let failed = |cause| Error::io(format_args!("read {}", self.path.display()), cause);
        context.storage.set_partitions(self.partitions);
        self.file.seek(io::SeekFrom::Start(self.blocks.start)).map_err(failed)?;
        let length = self.blocks.end - self.blocks.start;
        let mut reader = BufReader::with_capacity(BUFFER, self.file).take(length);
        let mut block = Vec::new();
        while reader.limit() > 0 {
            context.take_error()?;
            let (slot, length): (Slot, usize) = read_line(&mut reader).map_err(failed)?;
            block.resize(length, 0);
            reader.read_exact(&mut block).map_err(failed)?;
            dataset.import(&context.storage, slot, codec::arriving(&block)?)?;
        }
        Ok(())
    }
}
