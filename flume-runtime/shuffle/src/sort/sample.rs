//! Chooses the boundaries of a sort's ranges from a sample of its records.

use flume_core::Result;
use flume_core::codec::{self, frame};
use flume_core::dataset::Dataset;
use flume_core::stage::{Blame, Failure, Run, Worker};
use serde::{Deserialize, Serialize};

use super::in_memory::{self, offset};
use super::key::is_decisive;
use super::order::RowOrder;
use crate::keyed::retain_records;
use crate::rows::RowWriter;

/// However large the records are, so that their middle one divides them well.
const MIN_SAMPLES: usize = 3;
const MIN_SAMPLES_PER_RANGE: usize = 4;

/// Records taken at even steps through the bytes. A row is left out if its key is decisive.
#[derive(Default)]
pub(super) struct Sample {
    records: Vec<u8>,
    /// How many bytes each stands for.
    weights: Vec<u64>,
    memory: usize,
    limit: usize,
    stride: u64,
    passed: u64,
}

impl Sample {
    /// Keeps fewer than `limit` records, in about `memory` bytes.
    pub(super) fn new(limit: usize, memory: usize) -> Self {
        Self { memory, limit, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    #[inline]
    pub(super) fn offer(&mut self, record: &[u8]) {
        self.passed += record.len() as u64;
        if self.passed >= self.stride {
            self.take(record);
        }
    }

    fn take(&mut self, record: &[u8]) {
        let key = frame::next(record, &mut 0);
        if is_decisive(key) {
            frame::put(&mut self.records, key);
            frame::put(&mut self.records, &[]);
        } else {
            self.records.extend_from_slice(record);
        }
        self.weights.push(std::mem::take(&mut self.passed));
        let is_too_large = self.records.len() > self.memory && self.len() > MIN_SAMPLES;
        if self.len() >= self.limit || is_too_large {
            let mut is_kept = [true, false].into_iter().cycle();
            retain_records(&mut self.records, |_, _| is_kept.next() == Some(true));
            self.weights = self.weights.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.stride = self.weights.iter().sum::<u64>() / self.len() as u64;
        }
    }

    /// Writes each record after its weight, as one frame.
    pub(super) fn write(self, w: &Worker<'_>, writer: &mut RowWriter) {
        let mut at = 0;
        for weight in self.weights {
            let start = at;
            at = frame::after_pair(&self.records, start);
            writer.write(w, |out| {
                frame::put_length(out, size_of::<u64>() + at - start);
                out.extend(weight.to_le_bytes());
                out.extend_from_slice(&self.records[start..at]);
                Ok(())
            });
        }
        writer.flush(w);
    }

    fn read(dataset: &Dataset) -> Result<Self> {
        let mut sample = Self::default();
        sample.records.reserve_exact(dataset.bytes() as usize);
        dataset.for_each_record(&mut |mut record| {
            let weight = frame::take_array(&mut record).ok_or_else(frame::damaged)?;
            sample.weights.push(u64::from_le_bytes(weight));
            sample.records.extend_from_slice(record);
            Ok(())
        })?;
        Ok(sample)
    }

    /// Fewer splitters than `ranges`, and at least one if there is a record and `ranges` allows.
    pub(super) fn cut(self, ranges: usize, order: &RowOrder<'_>) -> Result<Splitters> {
        let (records, mut sorted) = (&self.records[..], Vec::new());
        in_memory::list(records, &mut sorted);
        let starts: Vec<_> = sorted.iter().copied().map(offset).collect();
        in_memory::sort(records, &mut sorted, order)?;

        let step = self.weights.iter().sum::<u64>() / ranges as u64;
        let (mut chosen, mut count, mut passed) = (Vec::new(), 1, 0);
        for at in sorted.into_iter().map(offset) {
            passed += self.weights[starts.partition_point(|start| *start < at)];
            if count < ranges && passed >= step * count as u64 {
                chosen.extend_from_slice(&records[at..frame::after_pair(records, at)]);
                count += 1;
            }
        }
        Ok(Splitters(codec::leaving(&chosen).into_owned()))
    }
}

/// The keyed records that separate a sort's ranges, in order.
#[derive(Serialize, Deserialize)]
pub struct Splitters(Vec<u8>);

impl Splitters {
    /// They may have been chosen in another process.
    pub(super) fn records(&self) -> Result<&[u8]> {
        codec::arriving(&self.0)
    }
}

/// Chooses splitters that give the ranges about equal bytes.
pub fn splitters(
    run: &Run,
    operator: u32,
    sample: &Dataset,
    order: &RowOrder<'_>,
) -> Result<Splitters, Failure> {
    run.fetch(sample)?;
    let choose = || {
        let sample = Sample::read(sample)?;
        let most = (sample.len() / MIN_SAMPLES_PER_RANGE).max(2);
        sample.cut(most.min(run.context.storage.partitions() as usize), order)
    };
    Blame::catch(choose).flatten().map_err(|error| Failure::of(error.blaming(operator)))
}
