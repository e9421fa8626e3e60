//! Stashes the rows of a sort, and chooses the boundaries of its ranges from a sample of them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::lanes::{Outlet, or_fail};
use crate::rows::RowWriter;
use flume_core::Result;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Encode, Wire};
use flume_core::dataset::Dataset;
use flume_core::stage::{Blame, Failure, Run, Worker};
use flume_core::types::{Own, Witness};

const MAX_SAMPLES: usize = 4096;
/// What the driver holds, however many processes take samples.
const MAX_SAMPLES_IN_ALL: usize = 1 << 18;
const MIN_SAMPLES_PER_RANGE: usize = 4;

/// Keeps the rows of a sort until their ranges are known.
pub struct Stash<T, S> {
    operator: u32,
    rows: RowWriter,
    sample: Sample,
    sample_writer: RowWriter,
    _type: Wire<T, S>,
}

impl<T: Decode<S>, S> Stash<T, S> {
    /// Writes to the stage's outputs number `rows` and `sample`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        rows: usize,
        sample: usize,
        operator: u32,
        wire: Wire<T, S>,
    ) -> Self {
        let writer = |index| RowWriter::ordered(w, Outlet { index, operator, aligned: false });
        Self {
            operator,
            rows: writer(rows),
            sample: Sample {
                rows: Vec::new(),
                bytes: 0,
                memory: Outlet::share(w) / 4,
                limit: (MAX_SAMPLES_IN_ALL / w.context().options.processes).clamp(2, MAX_SAMPLES),
                stride: 1,
                passed: 0,
            },
            sample_writer: writer(sample),
            _type: wire,
        }
    }

    /// Adds a row, which may borrow.
    #[inline]
    pub fn add<X, XS>(&mut self, w: &Worker<'_>, row: &X, _: Witness<XS>)
    where
        X: Encode<XS> + Own<XS, Owned = T, Shape = S>,
    {
        let Some(bytes) = self.rows.encode(w, |out| row.put_frame(out)) else { return };
        if !T::PLAIN && self.sample.rows.is_empty() {
            or_fail(w, self.operator, T::from_bytes(bytes));
        }
        self.sample.offer(bytes);
        self.rows.send_in_order(w);
    }
}

impl<T, S> Stash<T, S> {
    /// Does nothing: the rows are about to be sorted.
    pub fn end_task(&mut self, _w: &Worker<'_>) {}

    /// Writes the sample, and the rows that are still buffered.
    pub fn finish(&mut self, w: &Worker<'_>) {
        self.rows.flush(w);
        self.sample.write(w, &mut self.sample_writer);
    }
}

/// Rows taken at even steps through the bytes, each with the number of bytes that it stands for.
struct Sample {
    rows: Vec<(u64, Vec<u8>)>,
    bytes: usize,
    memory: usize,
    limit: usize,
    stride: u64,
    passed: u64,
}

impl Sample {
    #[inline]
    fn offer(&mut self, row: &[u8]) {
        self.passed += row.len() as u64 + 1;
        if self.passed >= self.stride {
            self.take(row);
        }
    }

    fn take(&mut self, row: &[u8]) {
        self.rows.push((std::mem::take(&mut self.passed), row.to_vec()));
        self.bytes += row.len();
        if self.rows.len() >= self.limit || self.bytes > self.memory {
            let weight = |rows: &[(u64, Vec<u8>)]| rows.iter().map(|row| row.0).sum::<u64>();
            let thinned =
                self.rows.chunks_mut(2).map(|pair| (weight(pair), std::mem::take(&mut pair[0].1)));
            self.rows = thinned.collect();
            self.bytes = self.rows.iter().map(|row| row.1.len()).sum();
            self.stride = weight(&self.rows) / self.rows.len() as u64;
        }
    }

    fn write(&mut self, w: &Worker<'_>, writer: &mut RowWriter) {
        for (weight, row) in self.rows.drain(..) {
            writer.encode(w, |out| {
                frame::put(out, &[&weight.to_le_bytes(), &row[..]].concat());
                Ok(())
            });
            writer.send_in_order(w);
        }
        writer.flush(w);
    }
}

/// The encoded rows that separate a sort's ranges, in order.
#[derive(Serialize, Deserialize)]
pub struct Splitters(pub(super) Vec<Vec<u8>>);

/// Chooses splitters that give the ranges about equal bytes.
pub fn splitters<T: Decode<S>, S>(
    run: &Run,
    operator: u32,
    sample: &Dataset,
    _: Wire<T, S>,
    compare: &impl Fn(&T, &T) -> Ordering,
) -> Result<Splitters, Failure> {
    run.fetch(sample)?;
    let choose = || choose(run, sample, T::from_bytes, compare);
    Blame::catch(choose).flatten().map_err(|error| Failure::of(error.blaming(operator)))
}

fn choose<T>(
    run: &Run,
    sample: &Dataset,
    decode: fn(&[u8]) -> Result<T>,
    compare: &dyn Fn(&T, &T) -> Ordering,
) -> Result<Splitters> {
    let (mut values, mut rows) = (Vec::new(), Vec::new());
    sample.for_each_record(&mut |mut row| {
        let weight = u64::from_le_bytes(frame::take_array(&mut row).ok_or_else(frame::damaged)?);
        values.push(decode(row)?);
        rows.push((weight, row.to_vec()));
        Ok(())
    })?;
    let ranges = run.context.storage.partitions() as usize;
    Ok(cut(rows, ranges, &|a, b| compare(&values[a], &values[b])))
}

fn cut(
    mut rows: Vec<(u64, Vec<u8>)>,
    ranges: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Splitters {
    let ranges = ranges.min(rows.len() / MIN_SAMPLES_PER_RANGE).max(1) as u64;
    let step = rows.iter().map(|row| row.0).sum::<u64>() / ranges + 1;
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_unstable_by(|a, b| compare(*a, *b));
    let (mut chosen, mut passed) = (Vec::new(), 0);
    for index in order {
        passed += rows[index].0;
        if passed >= step * (chosen.len() as u64 + 1) {
            chosen.push(std::mem::take(&mut rows[index].1));
        }
    }
    Splitters(chosen)
}
