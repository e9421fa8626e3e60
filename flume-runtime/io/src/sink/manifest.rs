//! What one process has written, and how a worker process tells the driver.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use flume_core::{Error, ErrorKind, Result, lock};
use serde::{Deserialize, Serialize};

use super::format::Piece;
use super::pieces::Pieces;

/// Everything that one attempt at a task left in the job's sinks. It travels as a line of JSON,
/// followed by the contents of the pieces that are bound for a stream.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Pieces, by the index of their output.
    pub(crate) files: Vec<(usize, Vec<Piece>)>,
    /// Encoded receipts, by the index of their custom sink.
    pub(crate) receipts: Vec<(usize, Vec<u8>)>,
}

impl Manifest {
    /// Also gives the contents that follow it.
    pub(crate) fn decode(bytes: &[u8]) -> Result<(Self, &[u8])> {
        let end = memchr::memchr(b'\n', bytes).ok_or_else(|| damaged("it is cut short"))?;
        Ok((serde_json::from_slice(&bytes[..end]).map_err(damaged)?, &bytes[end + 1..]))
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Cluster, format_args!("cannot pass on what a task wrote: {cause}"))
}

/// What this process's workers have written to sinks.
#[derive(Default)]
pub struct Written {
    files: Mutex<BTreeMap<usize, Arc<Pieces>>>,
    /// The index of a custom sink, a task and an encoded receipt.
    receipts: Mutex<Vec<(usize, u64, Vec<u8>)>>,
}

impl Written {
    pub(super) fn pieces(&self, output: usize, create: impl FnOnce() -> Pieces) -> Arc<Pieces> {
        Arc::clone(lock(&self.files).entry(output).or_insert_with(|| Arc::new(create())))
    }

    pub(super) fn add_receipt(&self, sink: usize, task: u64, receipt: Vec<u8>) {
        lock(&self.receipts).push((sink, task, receipt));
    }

    /// The pieces that this process wrote for an output.
    pub(crate) fn close(&self, output: usize) -> io::Result<Vec<Piece>> {
        let pieces = lock(&self.files).get(&output).cloned();
        pieces.map_or(Ok(Vec::new()), |pieces| pieces.close())
    }

    /// Makes what has been written since the last call durable, and lists it for
    /// `Outputs::accept`, which gets the same `rank`. A worker process calls it after each task.
    pub fn take_manifest(&self, rank: u64) -> Result<Vec<u8>> {
        let (mut manifest, mut carried) = (Manifest::default(), Vec::new());
        for (id, pieces) in std::mem::take(&mut *lock(&self.files)) {
            let handed = pieces.hand_over(rank, &mut carried);
            manifest.files.push((id, handed.map_err(|cause| pieces.target().io_error(cause))?));
        }
        let mut receipts = std::mem::take(&mut *lock(&self.receipts));
        receipts.sort_by_key(|&(_, task, _)| task);
        manifest.receipts = receipts.into_iter().map(|(sink, _, bytes)| (sink, bytes)).collect();
        Ok([serde_json::to_vec(&manifest).map_err(damaged)?, vec![b'\n'], carried].concat())
    }
}
