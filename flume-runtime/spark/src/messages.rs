//! What the driver and its workers tell each other, inside blocks that the JVM never opens.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::function_offset::FunctionOffset;
use super::packed_variable::PackedVariable;
use super::slots::{SlotMap, Volume};
use flume_core::choices::ForcedChoices;
use flume_core::dataset::Slot;
use flume_core::monitor::Metrics;
use flume_core::stage::Limit;
use flume_core::{Error, ErrorKind, Result};
use flume_io::checkpoint::Windows;
use flume_io::generated::StoreSettings;

/// One run of a stage. Spark broadcasts it to every task.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) code: TaskCode,
    pub(crate) part: u32,
    pub(crate) slot_map: SlotMap,
    pub(crate) reads: Reads,
    /// The number of each dataset that the stage and its joins write.
    pub(crate) outputs: Vec<u32>,
    /// The blocks of the small datasets that every task gets, by their numbers.
    pub(crate) broadcasts: BTreeMap<u32, Vec<Bytes>>,
    pub(crate) store: StoreSettings,
    pub(crate) memory: u64,
    pub(crate) forced: ForcedChoices,
    /// The driver's working directory, which relative paths start from.
    pub(crate) directory: Option<PathBuf>,
}

impl Assignment {
    /// Orders the files of `task` among all that the job writes.
    pub(crate) fn rank(&self, task: u32) -> u64 {
        u64::from(self.part) << 32 | u64::from(task)
    }
}

/// The code of the stage, or of a join that runs inside its tasks.
#[derive(Serialize, Deserialize)]
pub(crate) struct TaskCode {
    pub(crate) entry: FunctionOffset,
    pub(crate) variables: Vec<PackedVariable>,
    /// Which of the assignment's outputs are its own.
    pub(crate) outputs: Range<usize>,
    /// The number of the other side of each join that it feeds, if that side is broadcast.
    pub(crate) peers: Vec<Option<u32>>,
    pub(crate) joins: Vec<BroadcastJoin>,
}

/// A join that takes one of a stage's outputs straight from it, so that no row of it is shuffled.
#[derive(Serialize, Deserialize)]
pub(crate) struct BroadcastJoin {
    /// The large side's place among the writer's outputs, and among the join's inputs.
    pub(crate) output: usize,
    pub(crate) side: usize,
    /// The number of the other side.
    pub(crate) small: u32,
    pub(crate) code: TaskCode,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reads {
    /// The splits of the source that each task reads.
    Splits(Vec<Range<u64>>),
    /// The numbers of the windows that each task goes through.
    Windows(Arc<Windows>, Vec<Range<usize>>),
    /// Batches of an iterator's items, which come as the task's input.
    Items,
    /// The number of each side's dataset.
    Datasets(Vec<u32>),
}

pub(crate) fn limits(variables: &[PackedVariable]) -> Vec<&Limit> {
    variables.iter().flat_map(PackedVariable::limits).collect()
}

/// What one task did. It travels with the task's blocks, so one attempt's is all that counts.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) task: u32,
    /// How many frames of earlier stages it was given.
    pub(crate) frames_read: u64,
    pub(crate) volumes: Vec<Volume>,
    pub(crate) manifest: Bytes,
    pub(crate) metrics: Metrics,
    pub(crate) limits: Vec<Limit>,
}

/// What precedes each block of records. Sorting by it undoes the order in which Spark fetched them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Header {
    pub(crate) dataset: u32,
    pub(crate) part: u32,
    pub(crate) task: u32,
    pub(crate) sequence: u32,
    pub(crate) slot: Slot,
}

const HEADER_BYTES: usize = 24;

impl Header {
    pub(crate) fn encode(self) -> [u8; HEADER_BYTES] {
        let (is_ordered, place) = match self.slot {
            Slot::Partition(partition) => (0, partition),
            Slot::Order(local_task) => (1, local_task as u32),
        };
        let words = [self.dataset, self.part, self.task, self.sequence, is_ordered, place];
        std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])
    }

    /// Returns the records too. An ordered slot now counts the tasks of every process.
    pub(crate) fn decode(block: &[u8]) -> Result<(Self, &[u8])> {
        let cut_short = || Error::new(ErrorKind::Cluster, "a block from Spark is cut short");
        let (bytes, records) = block.split_first_chunk::<HEADER_BYTES>().ok_or_else(cut_short)?;
        let [dataset, part, task, sequence, is_ordered, place] =
            std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]));
        let slot = match is_ordered {
            0 => Slot::Partition(place),
            _ => Slot::Order(u64::from(task) << 32 | u64::from(place)),
        };
        Ok((Self { dataset, part, task, sequence, slot }, records))
    }
}

/// Starts the last line of a failed worker's stderr, which Spark hands on in its exception.
const COMPLAINT: &str = "flume-error: ";
const MAX_COMPLAINT_CHARS: usize = 4000;

pub(crate) fn complaint(mut error: Error) -> String {
    let message: String = error.to_string().chars().take(MAX_COMPLAINT_CHARS).collect();
    format!("\n{COMPLAINT}{}", serde_json::json!([error.kind(), error.take_operator(), message]))
}

/// The worker's own error if Spark's `exception` has one, and otherwise the exception's text.
pub(crate) fn explain(exception: &str) -> Error {
    let mut lines = exception.lines().rev().filter_map(|line| line.strip_prefix(COMPLAINT));
    let complaint = lines.find_map(|json| serde_json::from_str(json).ok());
    let Some((kind, operator, message)): Option<(_, Option<u32>, String)> = complaint else {
        let lines = exception.lines().filter(|line| !line.starts_with('\t') && !line.is_empty());
        let text = lines.take_while(|line| !line.starts_with("Driver stacktrace"));
        return failure_of_spark(&text.collect::<Vec<_>>().join("\n"));
    };
    let advice = match kind {
        ErrorKind::Io => {
            " (on a Spark worker, which needs a path on a store such as s3://, or one that every machine has mounted)"
        }
        _ => "",
    };
    let error = Error::new(kind, message + advice);
    operator.into_iter().fold(error, Error::blaming)
}

/// An error from Spark's own `text`, with the remedy if a JVM ran out of memory.
pub(crate) fn failure_of_spark(text: &str) -> Error {
    let advice = match (text.contains("OutOfMemoryError"), text.contains("Lost task")) {
        (true, false) => {
            "Spark's driver ran out of memory; raise `--driver-memory` in FLUME_SPARK_ARGS: "
        }
        (true, true) => {
            "an executor ran out of memory; raise `--executor-memory` in FLUME_SPARK_ARGS: "
        }
        (false, _) => "",
    };
    Error::new(ErrorKind::Cluster, format_args!("{advice}{text}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workers_error_comes_back_through_an_exception() {
        let text = complaint(Error::new(ErrorKind::Panic, "two\n\"lines\"").blaming(7));
        let mut error = explain(&format!("Job aborted: exited with 1{text}\n\tat flume.Worker"));
        assert_eq!((error.kind(), error.take_operator()), (ErrorKind::Panic, Some(7)));
        assert_eq!(error.to_string(), "two\n\"lines\"");
        let other = explain("Job aborted: lost\n\tat a.B\nDriver stacktrace:\nmore");
        assert_eq!((other.kind(), &*other.to_string()), (ErrorKind::Cluster, "Job aborted: lost"));
    }
}
