//! Reads a shuffle as one group for each key.

use std::sync::Arc;

use super::index::Index;
use super::key::{KeyKind, decode_key};
use super::naming::KeyNamer;
use super::subpartitions::{Subpartition, Subpartitions};
use crate::cursor::{Chunk, Cursor, Reporter};
use crate::lanes::{attempt, or_fail};
use crate::values::Values;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, GroupKey, Wire};
use flume_core::stage::{Reader, Worker};

/// Reads the stage's inputs as the sides of one group or cogroup.
pub struct Groups<K, KS> {
    grouper: Grouper,
    namer: KeyNamer,
    _key: Wire<K, KS>,
}

impl<K: Decode<KS> + GroupKey, KS> Groups<K, KS> {
    /// A reader for one thread.
    #[must_use]
    pub fn new(w: &Worker<'_>, operator: u32, key: Wire<K, KS>) -> Self {
        let grouper = Grouper::new(w, operator, KeyKind::of::<K, KS>());
        Self { grouper, namer: KeyNamer::of::<K, KS>(), _key: key }
    }

    /// Moves to the next group, and gives its key.
    #[inline]
    pub fn next(&mut self, w: &Worker<'_>) -> Option<K> {
        let operator = self.grouper.reporter.operator;
        or_fail(w, operator, decode_key(self.grouper.next_key()?))
    }
}

impl<K, KS> Groups<K, KS> {
    /// The current group's values on one side.
    #[inline]
    #[must_use]
    pub fn values<V: Decode<VS>, VS>(&self, side: usize, _: Wire<V, VS>) -> Values<V> {
        Values { cursor: self.grouper.cursor(side), decode: V::from_bytes }
    }
}

impl<K, KS> Reader for Groups<K, KS> {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        self.grouper.subpartitions.next_task(w)
    }

    /// Loads the task's next groups.
    fn fill(&mut self, w: &Worker<'_>) -> bool {
        attempt(w, self.grouper.reporter.operator, || self.grouper.fill(w)) == Some(true)
    }

    fn place(&self) -> Option<String> {
        let Grouper { hot, index, next_key, .. } = &self.grouper;
        self.namer.last(hot.as_ref().map_or(index.table.keys(), |hot| &hot.frame).get(..*next_key)?)
    }
}

/// A key whose values are read from their blocks, because they do not fit in memory.
struct HotKey {
    frame: Vec<u8>,
    sides: Vec<Cursor>,
}

struct Grouper {
    subpartitions: Subpartitions,
    reporter: Arc<Reporter>,
    index: Index,
    /// The index's values, which groups that are still in use keep alive.
    chunk: Arc<Chunk>,
    hot: Option<HotKey>,
    next_key: usize,
    groups_read: usize,
}

impl Grouper {
    fn new(w: &Worker<'_>, operator: u32, kind: KeyKind) -> Self {
        let reporter = Reporter::new(w, operator);
        Self {
            subpartitions: Subpartitions::new(w, operator, kind),
            index: Index::new(kind),
            chunk: Chunk::whole(&reporter, Vec::new()),
            reporter,
            hot: None,
            next_key: 0,
            groups_read: 0,
        }
    }

    fn fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        (self.hot, self.next_key, self.groups_read) = (None, 0, 0);
        if let Some(chunk) = Arc::get_mut(&mut self.chunk).filter(|chunk| !chunk.bytes.is_empty()) {
            self.index.values = std::mem::take(&mut chunk.bytes);
        }
        while let Some(subpartition) = self.subpartitions.next(w) {
            if self.index.build(&subpartition.sides, subpartition.memory_limit(w))? {
                self.chunk = Chunk::whole(&self.reporter, std::mem::take(&mut self.index.values));
                return Ok(true);
            } else if subpartition.single_key {
                w.decide(self.reporter.operator, "streamed a group that was larger than memory");
                self.hot = Some(self.stream(subpartition)?);
                return Ok(true);
            }
            self.subpartitions.split(w, subpartition)?;
        }
        Ok(false)
    }

    fn stream(&self, subpartition: Subpartition) -> Result<HotKey> {
        let mut key = Vec::new();
        subpartition.sides.iter().flatten().next().ok_or_else(frame::damaged)?.copy_to(&mut key)?;
        key.truncate(frame::bounds(&key, 0).1);
        let sides = subpartition
            .sides
            .into_iter()
            .map(|blocks| Cursor::over_values(&self.reporter, blocks));
        Ok(HotKey { frame: key, sides: sides.collect() })
    }

    #[inline]
    fn next_key(&mut self) -> Option<&[u8]> {
        let keys = self.hot.as_ref().map_or(self.index.table.keys(), |hot| &hot.frame);
        (self.next_key < keys.len()).then(|| {
            self.groups_read += 1;
            frame::next(keys, &mut self.next_key)
        })
    }

    #[inline]
    fn cursor(&self, side: usize) -> Cursor {
        if let Some(hot) = &self.hot {
            return hot.sides[side].clone();
        }
        let (bytes, count) = self.index.span(self.groups_read - 1, side);
        Cursor::within(Arc::clone(&self.chunk), bytes.start, count)
    }
}
