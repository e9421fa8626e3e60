//! Gets a worker's chunks into the sink's files, in the order of tasks if that matters.
//!
//! A task that runs ahead of its turn holds its chunks. If it ends first it parks them for
//! whoever has the turn later, and its worker goes on. Both amounts are bounded: past the
//! bound, the worker waits.

use std::collections::{BTreeMap, HashMap};
use std::mem::{replace, take};
use std::sync::{Arc, Mutex};

use super::pieces::Pieces;
use super::target::Target;
use crate::sink::Written;
use flume_core::lock;
use flume_core::stage::Worker;

/// Chunks with their folders.
#[derive(Default)]
struct Held {
    chunks: Vec<(String, Vec<u8>)>,
    size: usize,
}

/// What one stage's finished tasks have left for one sink.
#[derive(Default)]
struct Parked {
    by_task: BTreeMap<u64, Held>,
    size: usize,
    writers: usize,
}

#[derive(Default)]
struct ParkedBySink(Mutex<HashMap<usize, Arc<Mutex<Parked>>>>);

pub(crate) struct Delivery {
    pieces: Arc<Pieces>,
    /// `None` if order does not matter.
    parked: Option<Arc<Mutex<Parked>>>,
    held: Held,
    allowance: usize,
}

impl Delivery {
    pub(crate) fn new(w: &Worker<'_>, target: &Target, ordered: bool) -> Self {
        let options = &w.context().options;
        let share = options.memory / 32 / options.threads.max(1) as u64;
        let parked = ordered.then(|| {
            let by_sink = w.shared(ParkedBySink::default);
            let parked = Arc::clone(lock(&by_sink.0).entry(target.id).or_default());
            lock(&parked).writers += 1;
            parked
        });
        Self {
            pieces: w.context().attached::<Written>().pieces(target, &options.temp_dir),
            parked,
            held: Held::default(),
            allowance: share.clamp(64 << 10, 32 << 20) as usize,
        }
    }

    pub(crate) fn pieces(&self) -> &Arc<Pieces> {
        &self.pieces
    }

    /// How many bytes this worker may hold at each step: in batches, in chunks, and parked.
    pub(crate) fn allowance(&self) -> usize {
        self.allowance
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.parked.is_some()
    }

    /// Gives the buffer back if it was written at once.
    pub(crate) fn send(&mut self, w: &Worker<'_>, folder: String, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.is_ordered() {
            let size = bytes.len() + folder.len() + size_of::<(String, Vec<u8>)>();
            if !w.has_turn() && self.held.size + size <= self.allowance {
                bytes.shrink_to_fit();
                self.held.size += size;
                self.held.chunks.push((folder, bytes));
                return Vec::new();
            }
            self.take_turn(w);
        }
        self.append(w, &folder, &bytes);
        bytes
    }

    pub(crate) fn end_task(&mut self, w: &Worker<'_>) {
        let Some(parked) = &self.parked else { return };
        if !w.has_turn() {
            if self.held.chunks.is_empty() {
                return;
            }
            let mut parked = lock(parked);
            if parked.size + self.held.size <= self.allowance * parked.writers {
                parked.size += self.held.size;
                parked.by_task.insert(w.task(), take(&mut self.held));
                return;
            }
        }
        self.take_turn(w);
    }

    /// The last writer to leave writes what is still parked, since no earlier task can be running.
    pub(crate) fn finish(&mut self, w: &Worker<'_>) {
        let Some(parked) = &self.parked else { return };
        let mut parked = lock(parked);
        parked.writers -= 1;
        // The lock stays held, so that a writer that joins late cannot overtake these chunks.
        if parked.writers == 0 {
            parked.size = 0;
            take(&mut parked.by_task).values().for_each(|held| self.append_all(w, held));
        }
        self.append_all(w, &self.held);
    }

    /// Waits for earlier tasks, then writes what they parked and what this one holds.
    fn take_turn(&mut self, w: &Worker<'_>) {
        let Some(parked) = &self.parked else { return };
        w.wait_for_turn();
        let earlier = {
            let mut parked = lock(parked);
            let later = parked.by_task.split_off(&w.task());
            let earlier = replace(&mut parked.by_task, later);
            parked.size -= earlier.values().map(|held| held.size).sum::<usize>();
            earlier
        };
        for held in earlier.into_values().chain([take(&mut self.held)]) {
            self.append_all(w, &held);
        }
    }

    fn append_all(&self, w: &Worker<'_>, held: &Held) {
        held.chunks.iter().for_each(|(folder, bytes)| self.append(w, folder, bytes));
    }

    fn append(&self, w: &Worker<'_>, folder: &str, bytes: &[u8]) {
        if !w.stopped()
            && let Err(cause) = self.pieces.append(folder, bytes)
        {
            w.fail(self.pieces.target().io_error(cause));
        }
    }
}
