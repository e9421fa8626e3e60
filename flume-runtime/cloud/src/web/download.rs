//! A whole file from one answer, kept on the local disk, for servers that cannot be read by range.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::{env, mem};

use bytes::Bytes;
use flume_core::lock;
use reqwest::{Response, StatusCode};
use xxhash_rust::xxh3::Xxh3;

use super::request::{broken, refusal};
use crate::runtime::{Outcome, failure};

/// What the version of such a file starts with. The hash of its bytes follows.
pub(super) const VERSION_PREFIX: &str = "download ";

const BLOCK_SIZE: usize = 1 << 20;

pub(super) struct Download {
    spool: Arc<Mutex<File>>,
    /// Where each block is in the spool. All but the last are full.
    blocks: Vec<u64>,
    pub(super) len: u64,
    pub(super) version: String,
}

/// The file that all downloads share, so that thousands need only one descriptor. It has no name, so
/// even a killed process leaves nothing.
fn spool() -> io::Result<Arc<Mutex<File>>> {
    static IN_USE: Mutex<Weak<Mutex<File>>> = Mutex::new(Weak::new());
    let mut in_use = lock(&IN_USE);
    if let Some(spool) = in_use.upgrade() {
        return Ok(spool);
    }
    let chosen = env::var_os("FLUME_TEMP_DIR").filter(|folder| !folder.is_empty());
    let folder = chosen.map_or_else(env::temp_dir, PathBuf::from);
    fs::create_dir_all(&folder)?;
    let spool = Arc::new(Mutex::new(tempfile::tempfile_in(folder)?));
    *in_use = Arc::downgrade(&spool);
    Ok(spool)
}

fn unwritable(cause: io::Error) -> object_store::Error {
    failure(format!("cannot keep a copy of it: {cause}; FLUME_TEMP_DIR chooses another folder"))
}

impl Download {
    pub(super) async fn of(mut response: Response) -> Outcome<Self> {
        if response.status() != StatusCode::OK {
            return Err(refusal(&response));
        }
        let spool = spool().map_err(unwritable)?;
        let append = |block: &[u8]| {
            let mut file = lock(&spool);
            file.seek(SeekFrom::End(0)).and_then(|at| file.write_all(block).map(|()| at))
        };
        let (mut blocks, mut pending, mut len, mut hash) = (Vec::new(), Vec::new(), 0, Xxh3::new());
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            hash.update(&chunk);
            len += chunk.len() as u64;
            pending.extend_from_slice(&chunk);
            while pending.len() >= BLOCK_SIZE {
                let rest = pending.split_off(BLOCK_SIZE);
                blocks.push(append(&mem::replace(&mut pending, rest)).map_err(unwritable)?);
            }
        }
        blocks.push(append(&pending).map_err(unwritable)?);
        let version = format!("{VERSION_PREFIX}{:032x}", hash.digest128());
        Ok(Self { spool, blocks, len, version })
    }

    /// The bytes from `start` to `end`, or to the end of their block.
    pub(super) fn read(&self, start: u64, end: u64) -> io::Result<Bytes> {
        let (block, within) = (start / BLOCK_SIZE as u64, start % BLOCK_SIZE as u64);
        let mut bytes = vec![0; (end - start).min(BLOCK_SIZE as u64 - within) as usize];
        let mut file = lock(&self.spool);
        file.seek(SeekFrom::Start(self.blocks[block as usize] + within))?;
        file.read_exact(&mut bytes).map(|()| bytes.into())
    }
}
