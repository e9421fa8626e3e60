//! What one process has written, and how a worker process tells the driver.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::pieces::{Piece, Pieces};
use super::target::Target;
use flume_core::lock;
use flume_core::{Error, ErrorKind, Result};

/// Everything that one attempt at a task left in the job's sinks.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Pieces, by the index of their output.
    pub(crate) files: Vec<(usize, Vec<Piece>)>,
    /// Encoded receipts, by the index of their custom sink.
    pub(crate) receipts: Vec<(usize, Vec<u8>)>,
}

impl Manifest {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(damaged)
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
    pub(crate) fn pieces(&self, target: &Target, temp_dir: &std::path::Path) -> Arc<Pieces> {
        let create = || Arc::new(Pieces::new(target.clone(), temp_dir.to_owned()));
        Arc::clone(lock(&self.files).entry(target.id).or_insert_with(create))
    }

    pub(crate) fn add_receipt(&self, sink: usize, task: u64, receipt: Vec<u8>) {
        lock(&self.receipts).push((sink, task, receipt));
    }

    /// The pieces that this process wrote for `target`.
    pub(crate) fn close(&self, target: &Target) -> Result<Vec<Piece>> {
        let pieces = lock(&self.files).get(&target.id).cloned();
        pieces.map_or(Ok(Vec::new()), |p| p.close()).map_err(|cause| target.io_error(cause))
    }

    /// Makes what has been written since the last call durable, and lists it for
    /// [`Outputs::accept`](super::Outputs::accept). A worker process calls it after each task.
    pub fn take_manifest(&self) -> Result<Vec<u8>> {
        let mut manifest = Manifest::default();
        for (id, pieces) in std::mem::take(&mut *lock(&self.files)) {
            manifest.files.push((id, pieces.hand_over().map_err(|c| pieces.target().io_error(c))?));
        }
        let mut receipts = std::mem::take(&mut *lock(&self.receipts));
        receipts.sort_by_key(|&(_, task, _)| task);
        manifest.receipts = receipts.into_iter().map(|(sink, _, bytes)| (sink, bytes)).collect();
        serde_json::to_vec(&manifest).map_err(damaged)
    }
}
