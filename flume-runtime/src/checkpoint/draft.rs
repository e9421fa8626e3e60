//! Records on their way to a checkpoint.

use std::sync::Mutex;
use std::time::Duration;

use flume_core::choices::Choice;
use flume_core::dataset::Dataset;
use flume_core::lock;
use flume_core::stage::Context;
use flume_core::{Error, Result};
use flume_io::checkpoint::{Folder, Header, Recipe, SUFFIX, WindowRunner, Writer};

/// A dataset of up to this many bytes is saved however quickly it was made.
const ALWAYS_SAVED: u64 = 64 << 20;
/// About how many bytes one thread writes to a local disk.
const SAVED_PER_SECOND: f64 = 500e6;

/// Keeps what one batch adds to a dataset apart from the rest until it is saved. Unlike the dataset,
/// it is sure to be whole when the batch's writers have finished. Only its blocks and live values
/// move on to the dataset, and nothing that is attached to it.
pub(crate) struct Draft {
    pub(crate) records: Dataset,
    recipe: Recipe,
    place: (Folder, String),
    writers: Vec<u32>,
    /// The stages whose counts are saved with it.
    upstream: Vec<u32>,
}

impl Draft {
    pub(super) fn new(
        context: &Context,
        recipe: Recipe,
        place: (Folder, String),
        writers: Vec<u32>,
        upstream: Vec<u32>,
    ) -> Self {
        Self { records: Dataset::empty(&context.storage), recipe, place, writers, upstream }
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
        let Self { records, recipe, place, writers, upstream } = self;
        let stage = writers[0];
        let counts = upstream.into_iter().map(|id| (id, context.monitor.latest_counts(id)));
        let counts = counts.filter(|(_, counts)| !counts.is_empty()).collect();
        let header = Header::new(recipe, Vec::new(), counts);
        let problem = if records.has_live_values() {
            Some(WindowRunner::LIVE_VALUES.to_owned())
        } else if is_quicker_to_make(context, &writers, records.bytes()) {
            Some("its rows are quicker to make again than to save".to_owned())
        } else {
            let error = write(context, &place, header, &records).err();
            error.inspect(|error| tracing::warn!("not kept: {error}")).map(|it| it.to_string())
        };
        if let Some(problem) = problem.filter(|_| !context.stopped()) {
            place.0.remove([format!("{}{SUFFIX}", place.1)].iter());
            context.monitor.note(stage, &format!("no checkpoint kept: {problem}"));
        }
        records
    }
}

/// The time spent on the datasets that were not saved, since the last large one that was.
#[derive(Default)]
struct Unsaved(Mutex<Duration>);

/// Time adds up, so that a long loop of cheap rounds is still saved now and then.
fn is_quicker_to_make(context: &Context, writers: &[u32], bytes: u64) -> bool {
    let is_quicker = bytes > ALWAYS_SAVED && {
        let mut unsaved = lock(&context.attached::<Unsaved>().0);
        *unsaved += writers.iter().map(|&stage| context.monitor.latest_time(stage)).sum();
        let is_quicker = unsaved.as_secs_f64() < bytes as f64 / SAVED_PER_SECOND;
        *unsaved *= is_quicker.into();
        is_quicker
    };
    context.options.chooses(Choice::SkipCheapCheckpoint, is_quicker)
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
