//! Reads a shuffle as one group for each key.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use super::index::Index;
use super::key::{KeyKind, decode_key};
use super::naming::KeyNamer;
use super::subpartitions::{Subpartition, Subpartitions};
use crate::borrowed_values::BorrowedValues;
use crate::cursor::{Chunk, Cursor, Reporter};
use crate::lanes::{attempt, or_fail};
use crate::values::Values;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, GroupKey, Wire};
use flume_core::stage::{Allowance, Reader, Worker};
use flume_core::{Error, ErrorKind, Result};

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

    /// The same for values that borrow.
    #[inline]
    pub(crate) fn borrowed_values<'r, V>(
        &'r self,
        w: &Worker<'_>,
        side: usize,
        decode: fn(&'r [u8]) -> Result<V>,
    ) -> BorrowedValues<'r, V> {
        let grouper = &self.grouper;
        let (frames, count) = match &grouper.hot {
            Some(hot) => {
                let load = || grouper.load(w, hot.sides[side].clone(), size_of::<V>());
                let (frames, count) = hot.loaded[side].get_or_init(load);
                (&frames[..], *count)
            }
            None => {
                let (bytes, count) = grouper.index.span(grouper.groups_read - 1, side);
                (&grouper.chunk.bytes[bytes], count)
            }
        };
        BorrowedValues::new(frames, count, decode, &grouper.reporter)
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
    /// The frames of each side whose values borrow, and their number.
    loaded: Vec<OnceCell<(Vec<u8>, usize)>>,
}

const TOO_LARGE_TO_BORROW_FROM: &str = "a group of structs that borrow is held in memory, and one is too large for the \
    memory budget; use `reduce_by_key` or `aggregate_values`, map the structs to tuples or give them `String` fields, \
    or raise the budget";

struct Grouper {
    subpartitions: Subpartitions,
    reporter: Arc<Reporter>,
    index: Index,
    /// The index's values, which groups that are still in use keep alive.
    chunk: Arc<Chunk>,
    hot: Option<HotKey>,
    allowance: Cell<Allowance>,
    /// What the loaded sides of the hot key need.
    loaded_bytes: Cell<usize>,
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
            allowance: Cell::default(),
            loaded_bytes: Cell::new(0),
            next_key: 0,
            groups_read: 0,
        }
    }

    fn fill(&mut self, w: &Worker<'_>) -> Result<bool> {
        (self.hot, self.next_key, self.groups_read) = (None, 0, 0);
        self.allowance.get_mut().release(w);
        self.loaded_bytes.set(0);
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
        let sides: Vec<Cursor> = sides.collect();
        Ok(HotKey { frame: key, loaded: vec![OnceCell::new(); sides.len()], sides })
    }

    /// Brings a side of the hot key into memory, or as much of it as fits before it fails the run.
    #[cold]
    fn load(&self, w: &Worker<'_>, mut values: Cursor, value_size: usize) -> (Vec<u8>, usize) {
        let (mut frames, mut count, mut allowance) = (Vec::new(), 0, self.allowance.get());
        while let Some(bytes) = values.next() {
            frame::put(&mut frames, bytes);
            count += 1;
            // It leaves room for the frames to grow, and for the values to be sorted.
            self.loaded_bytes
                .update(|sum| sum + 2 * (bytes.len() + size_of::<usize>()) + value_size);
            if !allowance.covers(w, self.loaded_bytes.get()) {
                values.fail(Error::new(ErrorKind::Data, TOO_LARGE_TO_BORROW_FROM));
            }
        }
        self.allowance.set(allowance);
        (frames, count)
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
