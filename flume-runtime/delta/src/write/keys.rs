//! The keys of an upsert or a delete, as bytes that are equal if the keys are.
//!
//! They travel in runs of records: the frame of a key, and then that of its row's [`Place`].
//! Keys that outgrow the memory budget are scattered by their hashes into buckets. The table's keys
//! then are too, and the two meet a bucket at a time.

use std::sync::Mutex;

use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::record::Value;
use flume_core::stage::Context;
use flume_core::storage::{Block, Spool};
use flume_core::{Error, ErrorKind, Result, lock};
use flume_io::store::access::InputFile;
use flume_parquet::table::{Declared, RowBatch, TableFile};
use flume_shuffle::KeySet;

use crate::values::{Limit, Limits};

/// What a key in a set takes beside its record, while the set grows.
const KEY_COST: usize = 64;
/// A set of this size is still far from having too many keys.
const LARGEST_SET: u64 = 64 << 30;
/// A set takes one part in this many of the memory budget, and so do all threads' buffers.
const BUDGET_SHARE: u64 = 4;
const BLOCK_SIZE: usize = 64 << 10;

const NULL: u8 = 0;
const SHORT: u8 = 1;
const WIDE: u8 = 2;
const FLOAT: u8 = 3;
const BYTES: u8 = 4;

/// The columns of a key. Null equals null, as in an `Option`.
pub(super) struct Key<'a> {
    pub(super) columns: Vec<&'a Declared>,
    /// Which of them name partitions, where empty text is null.
    pub(super) are_partitions: Vec<bool>,
}

impl Key<'_> {
    /// Replaces `records` by those of some rows of `file`, in a batch of just these columns.
    pub(super) fn list(
        &self,
        (file, batch): (u32, &RowBatch<'_>),
        slots: impl Iterator<Item = usize>,
        records: &mut Vec<u8>,
    ) -> Result<()> {
        records.clear();
        for slot in slots {
            frame::put_with(records, |key| {
                self.encode(batch, slot, key);
                Ok(())
            })?;
            frame::put_length(records, size_of::<u32>() + size_of::<u64>());
            records.extend_from_slice(&file.to_le_bytes());
            records.extend_from_slice(&(batch.first_row + slot as u64).to_le_bytes());
        }
        Ok(())
    }

    #[inline]
    fn encode(&self, batch: &RowBatch<'_>, slot: usize, key: &mut Vec<u8>) {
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

    /// Gives `visit` the records of `files`, a batch at a time.
    fn each_in(
        &self,
        files: &[InputFile],
        mut visit: impl FnMut(&[u8], usize) -> Result<()>,
    ) -> Result<()> {
        let mut records = Vec::new();
        for file in files {
            let file = TableFile::open(file.clone())?;
            let mut visit_all = |batch: &mut RowBatch<'_>| {
                self.list((0, batch), 0..batch.len, &mut records)?;
                visit(&records, batch.len)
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

#[inline]
fn put_bytes(key: &mut Vec<u8>, bytes: &[u8]) {
    key.push(BYTES);
    frame::put(key, bytes);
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

fn decode(mut key: &[u8]) -> impl Iterator<Item = Option<Limit>> {
    std::iter::from_fn(move || {
        Some(match *key.split_off_first()? {
            SHORT => Some(Limit::Number(i64::from_le_bytes(take(&mut key)).into())),
            WIDE => Some(Limit::Number(i128::from_le_bytes(take(&mut key)))),
            FLOAT => Some(Limit::Float(f64::from_le_bytes(take(&mut key)))),
            BYTES => Some(Limit::Bytes(frame::take(&mut key)?.into())),
            _ => None,
        })
    })
}

/// A file's number and a row's position in it.
pub(super) type Place = (u32, u64);

/// The places of those `records` whose keys are in `set`.
pub(super) fn places_in<'r>(set: &KeySet, records: &'r [u8]) -> impl Iterator<Item = Place> + 'r {
    let place =
        |mut it: &[u8]| (u32::from_le_bytes(take(&mut it)), u64::from_le_bytes(take(&mut it)));
    set.matches(records).map(place)
}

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

    fn each_in(&self, bucket: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let scratch = &mut Vec::new();
        lock(&self.blocks[bucket]).iter().try_for_each(|block| visit(block.read(scratch)?))
    }
}

impl Scatter<'_> {
    pub(super) fn add(&mut self, records: &[u8]) -> Result<()> {
        for (key, place) in KeySet::pairs(records) {
            let bucket = KeySet::place_of(key, self.buffers.len());
            frame::put(&mut self.buffers[bucket], key);
            frame::put(&mut self.buffers[bucket], place);
            if self.buffers[bucket].len() >= self.full {
                self.flush(bucket)?;
            }
        }
        Ok(())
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

fn insert(set: &mut KeySet, records: &[u8], unique_by: Option<&Key<'_>>) -> Result<()> {
    match set.insert(records).zip(unique_by) {
        Some((bytes, key)) => {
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
        let allowance = (context.options.memory / BUDGET_SHARE).min(LARGEST_SET) as usize;
        let (mut limits, mut set, mut size) =
            (vec![Limits::NOTHING; key.columns.len()], KeySet::default(), 0);
        key.each_in(files, |records, count| {
            for (bytes, _) in KeySet::pairs(records) {
                limits.iter_mut().zip(decode(bytes)).for_each(|(it, value)| it.include(value));
            }
            size += count * KEY_COST + 2 * records.len();
            if size <= allowance {
                insert(&mut set, records, are_unique.then_some(key))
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
        key.each_in(files, |records, _| scatter.add(records))?;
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
            own.each_in(bucket, |it| insert(&mut set, it, self.are_unique.then_some(key)))?;
            old.each_in(bucket, |records| {
                places_in(&set, records).for_each(&mut found);
                Ok(())
            })
        })
    }
}
