//! The keys of an upsert or a delete, as bytes that are equal if the keys are.
//!
//! Keys that outgrow the memory budget are scattered by their hashes into buckets. The table's keys
//! then are too, and the two meet a bucket at a time.

use std::hash::BuildHasher;
use std::sync::Mutex;

use flume_core::choices::Choice;
use flume_core::record::Value;
use flume_core::stage::Context;
use flume_core::storage::{Block, Spool};
use flume_core::{Error, ErrorKind, Result, lock};
use flume_io::store::access::InputFile;
use flume_parquet::table::{Declared, RowBatch, TableFile};
use foldhash::HashSet;
use foldhash::fast::FixedState;

use crate::values::{Limit, Limits};

/// What a key in a set takes beside its bytes, while the set grows.
const KEY_COST: usize = 80;
/// A set takes one part in this many of the memory budget, and so do all threads' buffers.
const BUDGET_SHARE: u64 = 4;
const BLOCK_SIZE: usize = 64 << 10;

const NULL: u8 = 0;
const SHORT: u8 = 1;
const WIDE: u8 = 2;
const FLOAT: u8 = 3;
const BYTES: u8 = 4;

type KeySet = HashSet<Box<[u8]>>;

/// The columns of a key. Null equals null, as in an `Option`.
pub(super) struct Key<'a> {
    pub(super) columns: Vec<&'a Declared>,
    /// Which of them name partitions, where empty text is null.
    pub(super) are_partitions: Vec<bool>,
}

impl Key<'_> {
    /// Replaces `key` by that of a row, in a batch of just these columns.
    #[inline]
    pub(super) fn encode(&self, batch: &RowBatch<'_>, slot: usize, key: &mut Vec<u8>) {
        key.clear();
        for at in 0..self.columns.len() {
            match batch.value(at, slot) {
                Value::Int(number) => put(key, SHORT, number.to_le_bytes()),
                Value::Date(days) => put(key, SHORT, i64::from(days).to_le_bytes()),
                Value::Bool(is_true) => put(key, SHORT, i64::from(is_true).to_le_bytes()),
                Value::Timestamp { nanos, .. } => {
                    put(key, SHORT, ((nanos / 1000) as i64).to_le_bytes())
                }
                Value::Decimal { digits, .. } => put(key, WIDE, digits.to_le_bytes()),
                Value::F32(float) => put(key, FLOAT, one_spelling(float.into())),
                Value::F64(float) => put(key, FLOAT, one_spelling(float)),
                Value::Text("") if self.are_partitions[at] => key.push(NULL),
                Value::Text(text) | Value::Json(text) => put_bytes(key, text.as_bytes()),
                Value::Bytes(bytes) => put_bytes(key, bytes),
                Value::Null => key.push(NULL),
                other => unreachable!("a table's column has no such value as {other}"),
            }
        }
    }

    fn show(&self, key: &[u8]) -> String {
        let part = |(column, value): (&&Declared, Option<Limit>)| {
            let text = value.as_ref().and_then(|it| it.spell(column.leaf()?));
            match (text, value) {
                (Some(text), Some(Limit::Bytes(_))) => format!("{} = {text:?}", column.name),
                (text, _) => format!("{} = {}", column.name, text.as_deref().unwrap_or("null")),
            }
        };
        Vec::from_iter(self.columns.iter().zip(decode(key)).map(part)).join(", ")
    }

    fn each_in(
        &self,
        files: &[InputFile],
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut key = Vec::new();
        for file in files {
            let file = TableFile::open(file.clone())?;
            let mut visit_all = |batch: &mut RowBatch<'_>| {
                (0..batch.len).try_for_each(|slot| {
                    self.encode(batch, slot, &mut key);
                    visit(&key)
                })
            };
            (0..file.row_groups())
                .try_for_each(|at| file.read(at, &self.columns, &mut visit_all))?;
        }
        Ok(())
    }
}

#[inline]
fn put<const N: usize>(key: &mut Vec<u8>, tag: u8, bytes: [u8; N]) {
    key.push(tag);
    key.extend_from_slice(&bytes);
}

fn put_bytes(key: &mut Vec<u8>, bytes: &[u8]) {
    put(key, BYTES, (bytes.len() as u32).to_le_bytes());
    key.extend_from_slice(bytes);
}

/// The two zeros are one key, and so are all NaNs.
fn one_spelling(float: f64) -> [u8; 8] {
    if float.is_nan() { f64::NAN } else { float + 0.0 }.to_le_bytes()
}

fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (first, rest) = bytes.split_first_chunk().expect("we wrote it");
    *bytes = rest;
    *first
}

fn take_sized<'b>(bytes: &mut &'b [u8]) -> &'b [u8] {
    let len = u32::from_le_bytes(take(bytes)) as usize;
    bytes.split_off(..len).expect("we wrote it")
}

fn decode(mut key: &[u8]) -> impl Iterator<Item = Option<Limit>> {
    std::iter::from_fn(move || {
        Some(match *key.split_off_first()? {
            SHORT => Some(Limit::Number(i64::from_le_bytes(take(&mut key)).into())),
            WIDE => Some(Limit::Number(i128::from_le_bytes(take(&mut key)))),
            FLOAT => Some(Limit::Float(f64::from_le_bytes(take(&mut key)))),
            BYTES => Some(Limit::Bytes(take_sized(&mut key).into())),
            _ => None,
        })
    })
}

/// A file's number and a row's position in it.
pub(super) type Place = (u32, u64);

/// Keys with their places, by their hashes.
pub(super) struct Buckets {
    spool: Spool,
    blocks: Vec<Mutex<Vec<Block>>>,
}

/// One thread's end of some [`Buckets`].
pub(super) struct Scatter<'a> {
    to: &'a Buckets,
    context: &'a Context,
    buffers: Vec<Vec<u8>>,
    full: usize,
}

impl Buckets {
    fn new(count: usize) -> Self {
        Self { spool: Spool::default(), blocks: (0..count).map(|_| Mutex::default()).collect() }
    }

    pub(super) fn scatter<'a>(&'a self, context: &'a Context) -> Scatter<'a> {
        let (options, count) = (&context.options, self.blocks.len());
        let share = (options.memory / BUDGET_SHARE) as usize / options.threads.max(1) / count;
        Scatter { to: self, context, buffers: vec![Vec::new(); count], full: share.min(BLOCK_SIZE) }
    }

    fn each_in(
        &self,
        bucket: usize,
        mut visit: impl FnMut(&[u8], Place) -> Result<()>,
    ) -> Result<()> {
        let scratch = &mut Vec::new();
        for block in &*lock(&self.blocks[bucket]) {
            let mut rest = block.read(scratch)?;
            while !rest.is_empty() {
                let place =
                    (u32::from_le_bytes(take(&mut rest)), u64::from_le_bytes(take(&mut rest)));
                visit(take_sized(&mut rest), place)?;
            }
        }
        Ok(())
    }
}

impl Scatter<'_> {
    pub(super) fn add(&mut self, key: &[u8], (file, row): Place) -> Result<()> {
        let bucket = (FixedState::default().hash_one(key) % self.buffers.len() as u64) as usize;
        for part in
            [&file.to_le_bytes()[..], &row.to_le_bytes(), &(key.len() as u32).to_le_bytes(), key]
        {
            self.buffers[bucket].extend_from_slice(part);
        }
        if self.buffers[bucket].len() >= self.full { self.flush(bucket) } else { Ok(()) }
    }

    fn flush(&mut self, bucket: usize) -> Result<()> {
        let (buffer, storage) = (&mut self.buffers[bucket], &self.context.storage);
        if !buffer.is_empty() {
            let block = self.to.spool.entry(storage, buffer, 1)?.alone()?;
            lock(&self.to.blocks[bucket]).push(block);
            buffer.clear();
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        (0..self.buffers.len()).try_for_each(|bucket| self.flush(bucket))
    }
}

pub(super) enum Held {
    Whole(KeySet),
    Scattered(Buckets),
}

/// The keys of a write's own records.
pub(super) struct NewKeys {
    pub(super) held: Held,
    /// Those of each column.
    pub(super) limits: Vec<Limits>,
    /// Whether a key that comes twice is an error.
    are_unique: bool,
}

fn insert(set: &mut KeySet, bytes: &[u8], unique_by: Option<&Key<'_>>) -> Result<()> {
    let is_new = set.insert(bytes.into());
    match unique_by.filter(|_| !is_new) {
        Some(key) => {
            let key = key.show(bytes);
            let message =
                format_args!("two new rows have {key}; keep one of them, as `reduce_by_key` can");
            Err(Error::new(ErrorKind::Data, message))
        }
        None => Ok(()),
    }
}

impl NewKeys {
    pub(super) fn read(
        key: &Key<'_>,
        files: &[InputFile],
        are_unique: bool,
        context: &Context,
    ) -> Result<Self> {
        let allowance = (context.options.memory / BUDGET_SHARE) as usize;
        let (mut limits, mut set, mut size) =
            (vec![Limits::NOTHING; key.columns.len()], KeySet::default(), 0);
        key.each_in(files, |bytes| {
            for (limits, value) in limits.iter_mut().zip(decode(bytes)) {
                limits.include(value);
            }
            size += KEY_COST + bytes.len();
            if size <= allowance {
                insert(&mut set, bytes, are_unique.then_some(key))
            } else {
                Ok(())
            }
        })?;
        if size <= allowance && context.options.forced(Choice::Spill) != Some(true) {
            return Ok(Self { held: Held::Whole(set), limits, are_unique });
        }
        drop(set);
        let buckets = Buckets::new(size.div_ceil(allowance.max(1)) + 1);
        let mut scatter = buckets.scatter(context);
        key.each_in(files, |bytes| scatter.add(bytes, (0, 0)))?;
        scatter.finish()?;
        Ok(Self { held: Held::Scattered(buckets), limits, are_unique })
    }

    /// Buckets for the table's keys, if these are scattered.
    pub(super) fn buckets_like_these(&self) -> Option<Buckets> {
        if let Held::Scattered(own) = &self.held {
            Some(Buckets::new(own.blocks.len()))
        } else {
            None
        }
    }

    /// Gives `found` the place of each of the `old` keys that is among these.
    pub(super) fn meet(
        &self,
        key: &Key<'_>,
        old: &Buckets,
        mut found: impl FnMut(Place),
    ) -> Result<()> {
        let Held::Scattered(own) = &self.held else { return Ok(()) };
        (0..own.blocks.len()).try_for_each(|bucket| {
            let mut set = KeySet::default();
            own.each_in(bucket, |bytes, _| {
                insert(&mut set, bytes, self.are_unique.then_some(key))
            })?;
            old.each_in(bucket, |bytes, place| {
                set.contains(bytes).then(|| found(place));
                Ok(())
            })
        })
    }
}
