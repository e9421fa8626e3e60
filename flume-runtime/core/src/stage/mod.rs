//! The contract between generated code and a runner.
//!
//! A stage is one generated function: it takes tasks from a [`Worker`], pushes each record through
//! the fused operators, and leaves bytes in its output [`Dataset`]s or sinks. Nothing in the loop
//! over records returns an error. Whoever fails calls [`Worker::fail`], and the loop sees
//! [`Worker::stopped`].

mod allowance;
mod blame;
mod captures;
mod context;
mod failure;
mod job_result;
mod limit;
mod output;
mod product;
mod records;
mod run;
mod stream;
mod tasks;
mod window;
mod worker;

pub use allowance::Allowance;
pub use blame::{Blame, BlameRecord};
pub use captures::{Captured, Captures, SinkSettings};
pub use context::Context;
pub use failure::{Conversion, Failure};
pub use job_result::is_err;
pub use limit::Limit;
pub use product::{Product, only_reader};
pub use records::{Collector, InBlock, Reader};
pub use run::{Run, Runner, STACK_SIZE};
pub use stream::{Link, Links, StreamReceiver, StreamSender};
pub use tasks::TaskQueue;
pub use window::{END_OF_FILE, Place, SourceFile, SourceFiles, Window, offsets_within};
pub use worker::Worker;

use crate::dataset::Dataset;

/// A source whose files or splits are known, and which a stage reads as numbered tasks.
pub trait Splits: Sync {
    /// How many tasks there are, or `None` if the reader calls [`Worker::end_input`] at the end.
    fn task_count(&self) -> Option<u64>;

    /// The total that readers will report to `Worker::advance`, if it is known.
    fn bytes(&self) -> Option<u64>;

    /// About how many bytes it holds. It serves only to read small sources first.
    fn size_hint(&self) -> Option<u64> {
        self.bytes()
    }

    /// Why several threads cannot read it at once, as in "a.gz is compressed, so it cannot be split".
    fn why_unsplit(&self) -> Option<String> {
        None
    }

    /// Bytes that change whenever the records may have changed, or `None` if nobody can tell.
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(self.files()?.fingerprint())
    }

    /// Its files, if it has any that can be read again. Its readers must then keep to a [`Window`].
    fn files(&self) -> Option<SourceFiles<'_>> {
        None
    }

    /// Gives up the records of a source that has no count of tasks, for workers to read.
    fn export(&self, _keep: &mut dyn FnMut(Vec<u8>) -> crate::Result<()>) -> crate::Result<()> {
        Ok(())
    }
}

/// What a stage reads.
pub enum Input<'a> {
    /// Files, an iterator or the user's own source.
    Source(&'a dyn Splits),
    /// One stored collection, or the sides of one shuffle.
    Datasets(Vec<Dataset>),
}

/// One fused function with its input and outputs.
pub struct Stage<'a> {
    /// The stage's index in the plan. A stage in a loop runs many times.
    pub id: u32,
    /// What it reads. It starts once every stage that writes these datasets has finished.
    pub input: Input<'a>,
    /// What it writes, as `Worker::output` numbers them.
    pub outputs: Vec<Dataset>,
    /// The other sides of the joins that it feeds. It does not wait for them.
    pub peers: Vec<Dataset>,
    /// Whether it has an effect beside `outputs`: it writes to a sink or draws on a `take` limit.
    pub has_effects: bool,
    /// Lists the variables that it uses. Only the driver's thread calls it, and only if it must know.
    pub captures: &'a dyn Fn(&mut Captures),
    /// Runs tasks until the worker has none left. A thread calls it once, or once for each [`Window`].
    pub body: &'a (dyn Fn(&Worker<'_>) + Sync),
}

impl Input<'_> {
    pub fn datasets(&self) -> &[Dataset] {
        match self {
            Self::Source(_) => &[],
            Self::Datasets(datasets) => datasets,
        }
    }

    /// Why a stage that reads it had only one task.
    pub fn why_one_task(&self) -> String {
        match self {
            Self::Source(source) => {
                source.why_unsplit().unwrap_or_else(|| "its source makes only one task".to_owned())
            }
            Self::Datasets(_) => "its rows are few or share a key, so they are one task".to_owned(),
        }
    }
}

impl Stage<'_> {
    pub fn input_datasets(&self) -> &[Dataset] {
        self.input.datasets()
    }
}
