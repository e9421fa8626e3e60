//! Records on their way to a checkpoint.

use std::sync::Mutex;

use flume_core::dataset::Dataset;
use flume_core::lock;
use flume_core::stage::Context;
use flume_core::{Error, Result};
use flume_io::checkpoint::{Folder, Header, Recipe, WindowRunner, Writer};

/// Keeps what one batch adds to a dataset apart from the rest until it is saved. Unlike the dataset,
/// it is sure to be whole when the batch's writers have finished. Only its blocks and live values
/// move on to the dataset, and nothing that is attached to it.
pub(crate) struct Draft {
    pub(crate) records: Dataset,
    recipe: Recipe,
    place: (Folder, String),
    /// The stage to tell if it cannot be saved.
    stage: u32,
    /// The stages whose counts are saved with it.
    upstream: Vec<u32>,
}

impl Draft {
    pub(super) fn new(
        context: &Context,
        recipe: Recipe,
        place: (Folder, String),
        stage: u32,
        upstream: Vec<u32>,
    ) -> Self {
        Self { records: Dataset::empty(&context.storage), recipe, place, stage, upstream }
    }

    /// Leaves it with `dataset`, for the runner to [`take`](Self::take).
    pub(super) fn attach(self, dataset: &Dataset) {
        *lock(dataset.attached()) = Some(self);
    }

    pub(crate) fn take(dataset: &Dataset) -> Option<Self> {
        lock(dataset.attached::<Mutex<Option<Self>>>()).take()
    }

    /// What takes the records for `dataset` in its place, if they are to be saved.
    pub(crate) fn records_for(dataset: &Dataset) -> Option<Dataset> {
        lock(dataset.attached::<Mutex<Option<Self>>>()).as_ref().map(|it| it.records.clone())
    }

    /// Gives back the records. The job can finish without their file, so a failure is only noted.
    pub(crate) fn save(self, context: &Context) -> Dataset {
        let Self { records, recipe, place, stage, upstream } = self;
        let counts = upstream.into_iter().map(|id| (id, context.monitor.latest_counts(id)));
        let counts = counts.filter(|(_, counts)| !counts.is_empty()).collect();
        let header = Header::new(recipe, Vec::new(), counts);
        let problem = if records.has_live_values() {
            Some(WindowRunner::LIVE_VALUES.to_owned())
        } else {
            write(context, &place, header, &records).err().map(|error| error.to_string())
        };
        if let Some(problem) = problem.filter(|_| !context.stopped()) {
            let name = context.monitor.plan.stage_name(stage as usize);
            tracing::warn!(stage = name, "not kept: {problem}");
            context.monitor.note(stage, &format!("no checkpoint kept: {problem}"));
        }
        records
    }
}

fn write(
    context: &Context,
    (folder, stem): &(Folder, String),
    header: Header,
    records: &Dataset,
) -> Result<()> {
    let failed = |cause| Error::io(format_args!("write in {}", folder.0.display()), cause);
    let mut writer = Writer::begin(context, folder).map_err(failed)?;
    records.export(&mut |slot, block| {
        context.take_error()?;
        writer.add_block(0, slot, block).map_err(failed)
    })?;
    writer.finish(context, header, (folder, stem)).map_err(failed)
}
