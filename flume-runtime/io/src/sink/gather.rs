//! Joins the small batches of consecutive tasks, for a format whose chunks should be large.
//!
//! Batches arrive in order and are grouped by folder. Any worker may encode a group that has been
//! closed, and the chunks are appended in the order in which their groups closed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use flume_core::lock;
use flume_core::stage::Worker;

use super::format::Batch;
use super::pieces::{Chunk, Pieces};

/// A batch, with the limits of the chunk that it will be in.
#[derive(Default)]
pub(super) struct Filled<B> {
    pub(super) folder: String,
    pub(super) batch: B,
    pub(super) rows: u64,
    pub(super) most_rows: u64,
    pub(super) most_bytes: usize,
}

#[derive(Default)]
struct Group<B> {
    batches: Vec<B>,
    rows: u64,
    size: usize,
}

#[derive(Default)]
struct Groups<B> {
    open: BTreeMap<String, Group<B>>,
    open_size: usize,
    closed: VecDeque<(String, Group<B>)>,
    /// How many closed groups workers have taken.
    taken: u64,
}

impl<B> Groups<B> {
    fn close_all(&mut self) {
        self.closed.extend(std::mem::take(&mut self.open));
        self.open_size = 0;
    }
}

/// Chunks that were encoded before an earlier one was.
#[derive(Default)]
struct Encoded {
    early: BTreeMap<u64, Chunk>,
    appended: u64,
}

#[derive(Default)]
pub(super) struct Gatherer<B> {
    groups: Mutex<Groups<B>>,
    encoded: Mutex<Encoded>,
}

impl<B: Batch> Gatherer<B> {
    /// `allowance` bounds the open groups of all folders together.
    pub fn add(&self, filled: Filled<B>, codec: &B::Codec, allowance: usize) {
        let Filled { folder, batch, rows, most_rows, most_bytes } = filled;
        let (groups, size) = (&mut *lock(&self.groups), batch.size());
        let overflows =
            |open: &Group<B>| open.rows + rows > most_rows || open.size + size > most_bytes;
        if groups.open.get(&folder).is_some_and(overflows)
            && let Some(full) = groups.open.remove_entry(&folder)
        {
            groups.open_size -= full.1.size;
            groups.closed.push_back(full);
        }
        let group = groups.open.entry(folder).or_default();
        let size = match group.batches.last_mut() {
            Some(last) => {
                let before = last.size();
                let left = last.absorb(batch, codec);
                let growth = last.size().saturating_sub(before) + left.as_ref().map_or(0, B::size);
                group.batches.extend(left);
                growth
            }
            None => group.batches.push_mut(batch).size(),
        };
        (group.rows, group.size) = (group.rows + rows, group.size + size);
        groups.open_size += size;
        if groups.open_size > allowance {
            groups.close_all();
        }
    }

    pub(super) fn close_all(&self) {
        lock(&self.groups).close_all();
    }

    pub(super) fn encode_closed(&self, w: &Worker<'_>, codec: &B::Codec, pieces: &Pieces) {
        while let Some((number, folder, Group { batches, rows, .. })) = self.take_closed() {
            let Some(bytes) = pieces.encoded(w, B::encode_together(batches, codec)) else { return };
            let Encoded { early, appended } = &mut *lock(&self.encoded);
            early.insert(number, Chunk { folder, bytes, rows });
            while let Some(chunk) = early.remove(appended) {
                pieces.append(w, &chunk, None);
                *appended += 1;
            }
        }
    }

    fn take_closed(&self) -> Option<(u64, String, Group<B>)> {
        let mut groups = lock(&self.groups);
        let (folder, group) = groups.closed.pop_front()?;
        groups.taken += 1;
        Some((groups.taken - 1, folder, group))
    }
}
