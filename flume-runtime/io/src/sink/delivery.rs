//! Gets a worker's chunks into the sink's files, in the order of tasks if that matters.
//!
//! A task that runs ahead of its turn holds its chunks. If it ends first it parks them for
//! whoever has the turn later, and its worker goes on. Both amounts are bounded: past the
//! bound, the worker waits, or if tasks are long writes to files of its own.

use std::collections::{BTreeMap, HashMap};
use std::mem::{replace, take};
use std::sync::{Arc, Mutex};

use flume_core::lock;
use flume_core::stage::Worker;

use super::format::Batch;
use super::gather::{Filled, Gatherer};
use super::pieces::{Chunk, Pieces, Series};
use crate::LongTasks;

/// A chunk, or a batch that will be part of one.
enum Unwritten<B> {
    Encoded(Chunk),
    Unencoded(Filled<B>),
    /// Chunks that are in files already, which have yet to take their place among the sink's.
    Ahead(Series),
}

#[derive(Default)]
struct Held<B> {
    unwritten: Vec<Unwritten<B>>,
    size: usize,
}

/// What one stage's finished tasks have left for one sink.
#[derive(Default)]
struct Parked<B> {
    by_task: BTreeMap<u64, Held<B>>,
    size: usize,
    writers: usize,
}

/// What the workers of one stage share to keep one sink in order.
#[derive(Default)]
struct Queue<B> {
    parked: Mutex<Parked<B>>,
    gatherer: Gatherer<B>,
}

#[derive(Default)]
struct QueueBySink<B>(Mutex<HashMap<usize, Arc<Queue<B>>>>);

pub(super) struct Delivery<B: Batch> {
    pub(super) codec: B::Codec,
    pub(super) pieces: Arc<Pieces>,
    /// `None` if order does not matter.
    queue: Option<Arc<Queue<B>>>,
    held: Held<B>,
    /// How many bytes this worker may hold, and as many again parked or gathered.
    allowance: usize,
}

impl<B: Batch> Delivery<B> {
    pub(super) fn new(
        w: &Worker<'_>,
        codec: B::Codec,
        pieces: Arc<Pieces>,
        ordered: bool,
        allowance: usize,
    ) -> Self {
        let queue = ordered.then(|| {
            let by_sink = w.shared(QueueBySink::<B>::default);
            let queue = Arc::clone(lock(&by_sink.0).entry(pieces.target().id).or_default());
            lock(&queue.parked).writers += 1;
            queue
        });
        Self { codec, pieces, queue, held: Held::default(), allowance }
    }

    pub(super) fn is_ordered(&self) -> bool {
        self.queue.is_some()
    }

    /// Gives back a buffer that is no longer needed, if the batch was written at once.
    pub(super) fn send(&mut self, w: &Worker<'_>, filled: Filled<B>) -> Vec<u8> {
        let names = filled.folder.len() + size_of::<Unwritten<B>>();
        let (size, mut item) = if B::GATHERS && self.is_ordered() {
            (filled.batch.size() + names, Unwritten::Unencoded(filled))
        } else {
            let Filled { folder, batch, rows, .. } = filled;
            let Some(bytes) = self.pieces.encoded(w, batch.encode(&self.codec)) else {
                return Vec::new();
            };
            (bytes.len() + names, Unwritten::Encoded(Chunk { folder, bytes, rows }))
        };
        if self.is_ordered() {
            let is_ahead = matches!(self.held.unwritten[..], [Unwritten::Ahead(_)]);
            if !w.has_turn() && !is_ahead && self.held.size + size <= self.allowance {
                if let Unwritten::Encoded(chunk) = &mut item {
                    chunk.bytes.shrink_to_fit();
                }
                self.held.size += size;
                self.held.unwritten.push(item);
                return Vec::new();
            }
            if !B::GATHERS && !w.has_turn() && w.attached::<LongTasks>().0.get() {
                return self.write_ahead(w, item);
            }
            self.take_turn(w);
        }
        let spent = self.append(w, item);
        self.encode_gathered(w);
        spent
    }

    /// Writes all that is held, and `item`, to the task's own files.
    fn write_ahead(&mut self, w: &Worker<'_>, item: Unwritten<B>) -> Vec<u8> {
        let (mut ahead, mut spent) = (Series::default(), Vec::new());
        for item in take(&mut self.held).unwritten.into_iter().chain([item]) {
            match item {
                Unwritten::Ahead(begun) => ahead = begun,
                Unwritten::Encoded(chunk) => {
                    self.pieces.append(w, &chunk, Some(&mut ahead));
                    spent = chunk.bytes;
                }
                Unwritten::Unencoded(_) => unreachable!("only batches that are gathered stay so"),
            }
        }
        self.held.unwritten.push(Unwritten::Ahead(ahead));
        spent
    }

    pub(super) fn end_task(&mut self, w: &Worker<'_>) {
        if !self.try_to_park(w) {
            self.take_turn(w);
        }
        self.encode_gathered(w);
    }

    fn try_to_park(&mut self, w: &Worker<'_>) -> bool {
        let Some(queue) = self.queue.as_ref().filter(|_| !w.has_turn()) else { return false };
        let mut parked = lock(&queue.parked);
        let has_room = parked.size + self.held.size <= self.allowance * parked.writers;
        if has_room && !self.held.unwritten.is_empty() {
            parked.size += self.held.size;
            parked.by_task.insert(w.task(), take(&mut self.held));
        }
        self.held.unwritten.is_empty()
    }

    /// The last writer to leave writes what is still parked, since no earlier task can be running.
    pub(super) fn finish(&mut self, w: &Worker<'_>) {
        let held = take(&mut self.held);
        let Some(queue) = &self.queue else { return };
        let mut parked = lock(&queue.parked);
        parked.writers -= 1;
        // The lock stays held, so that a writer that joins late cannot overtake these chunks.
        if parked.writers == 0 {
            parked.size = 0;
            take(&mut parked.by_task).into_values().for_each(|held| self.append_all(w, held));
        }
        self.append_all(w, held);
        if parked.writers == 0 {
            queue.gatherer.close_all();
        }
        drop(parked);
        self.encode_gathered(w);
    }

    /// Waits for earlier tasks, then writes what they parked and what this one holds.
    fn take_turn(&mut self, w: &Worker<'_>) {
        let Some(queue) = &self.queue else { return };
        if !w.has_turn() {
            self.encode_gathered(w);
        }
        w.wait_for_turn();
        let earlier = {
            let mut parked = lock(&queue.parked);
            let later = parked.by_task.split_off(&w.task());
            let earlier = replace(&mut parked.by_task, later);
            parked.size -= earlier.values().map(|held| held.size).sum::<usize>();
            earlier
        };
        for held in earlier.into_values().chain([take(&mut self.held)]) {
            self.append_all(w, held);
        }
    }

    fn append_all(&self, w: &Worker<'_>, held: Held<B>) {
        held.unwritten.into_iter().for_each(|item| drop(self.append(w, item)));
    }

    fn append(&self, w: &Worker<'_>, item: Unwritten<B>) -> Vec<u8> {
        match item {
            Unwritten::Encoded(chunk) => {
                self.pieces.append(w, &chunk, None);
                return chunk.bytes;
            }
            Unwritten::Ahead(series) => self.pieces.adopt(w, series),
            Unwritten::Unencoded(filled) => {
                let queue = self.queue.as_ref().expect("only ordered batches are gathered");
                let allowance = self.allowance * w.context().options.threads.max(1);
                queue.gatherer.add(filled, &self.codec, allowance);
            }
        }
        Vec::new()
    }

    fn encode_gathered(&self, w: &Worker<'_>) {
        if let Some(queue) = self.queue.as_ref().filter(|_| B::GATHERS) {
            queue.gatherer.encode_closed(w, &self.codec, &self.pieces);
        }
    }
}
