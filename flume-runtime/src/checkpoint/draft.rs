//! Records on their way to a checkpoint.

use std::path::PathBuf;
use std::sync::Mutex;

use flume_core::dataset::Dataset;
use flume_core::lock;
use flume_core::stage::Context;

use super::file::{self, Header};
use super::recipe::Recipe;

/// Keeps what one batch adds to a dataset apart from the rest until it is saved. Unlike the dataset,
/// it is sure to be whole when the batch's writers have finished. Only its blocks and live values
/// move on to the dataset, and nothing that is attached to it.
pub(crate) struct Draft {
    pub(crate) records: Dataset,
    recipe: Recipe,
    path: PathBuf,
    /// The stage to tell if it cannot be saved.
    stage: u32,
    /// The stages whose counts are saved with it.
    upstream: Vec<u32>,
}

impl Draft {
    pub(super) fn new(
        context: &Context,
        recipe: Recipe,
        path: PathBuf,
        stage: u32,
        upstream: Vec<u32>,
    ) -> Self {
        Self { records: Dataset::empty(&context.storage), recipe, path, stage, upstream }
    }

    /// Leaves it with `dataset`, for the runner to [`take`](Self::take).
    pub(super) fn attach(self, dataset: &Dataset) {
        *lock(dataset.attached()) = Some(self);
    }

    pub(crate) fn take(dataset: &Dataset) -> Option<Self> {
        lock(dataset.attached::<Mutex<Option<Self>>>()).take()
    }

    /// Gives back the records. The job can finish without their file, so a failure is only noted.
    pub(crate) fn save(self, context: &Context) -> Dataset {
        let Self { records, recipe, path, stage, upstream } = self;
        let counts = upstream.into_iter().map(|id| (id, context.monitor.latest_counts(id)));
        let counts = counts.filter(|(_, counts)| !counts.is_empty()).collect();
        let header = Header { recipe, partitions: context.storage.partitions(), counts };
        let problem = if records.has_live_values() {
            let traits = "`Serialize`, `Deserialize` or `PartialEq`";
            Some(format!("its value holds a type that lacks {traits}, or does not round-trip"))
        } else {
            file::write(context, &path, &header, &records).err().map(|error| error.to_string())
        };
        if let Some(problem) = problem.filter(|_| !context.stopped()) {
            let name = context.monitor.plan.stage_name(stage as usize);
            tracing::warn!(stage = name, "not kept: {problem}");
            context.monitor.note(stage, &format!("no checkpoint kept: {problem}"));
        }
        records
    }
}
