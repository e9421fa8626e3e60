//! Runs a join on the threads of the stage that writes its large side, so that the side can be streamed.
//!
//! The runner only makes this possible, for every stage with two inputs. The writer decides whether
//! it pays, and a reader that is no join declines.

use std::sync::Arc;

use flume_core::choices::Choice;
use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{
    Blame, Context, Link, Links, Stage, StreamReceiver, TaskQueue, Worker, only_reader,
};
use flume_io::checkpoint::Windows;

use crate::checkpoint::Draft;

type Body<'a> = &'a (dyn Fn(&Worker<'_>) + Sync);

/// A stage with two inputs, as it runs beside their writers.
struct StreamedJoin<'a> {
    inputs: Vec<Dataset>,
    outputs: Vec<Dataset>,
    peers: Vec<Dataset>,
    body: Body<'a>,
    queue: TaskQueue,
    joins: StreamedJoins<'a>,
}

/// The joins that one stage may stream to.
#[derive(Clone, Default)]
pub(super) struct StreamedJoins<'a> {
    links: Vec<Link<Arc<StreamedJoin<'a>>>>,
    /// What the stage has done while records were streamed to it.
    own_meter: Option<Arc<Meter>>,
}

impl<'a> StreamedJoins<'a> {
    /// Those of each stage. Nothing but `stages` may have taken a handle on their datasets yet.
    pub(super) fn of_each(context: &Context, stages: &[Stage<'a>]) -> Vec<Self> {
        let may_stream = context.options.chooses(Choice::BroadcastJoin, true);
        let readers = |stage: &Stage<'_>| -> Vec<_> {
            // A checkpoint must hold every record of its dataset.
            let has_windows = Windows::of_stage(context, stage.id).is_some();
            let is_saved = |output| has_windows || Draft::records_for(output).is_some();
            let reader = |output| only_reader(stages, output, 0).filter(|_| !is_saved(output));
            stage.outputs.iter().filter(|_| may_stream).map(reader).collect()
        };
        let readers: Vec<_> = stages.iter().map(readers).collect();

        // Writers come before their readers, so each join is made before a link to it.
        let mut all = vec![Self::default(); stages.len()];
        let mut joins: Vec<Option<Arc<StreamedJoin<'a>>>> = vec![None; stages.len()];
        for (index, stage) in stages.iter().enumerate().rev() {
            let links = readers[index].iter().enumerate().filter_map(|(output, reader)| {
                let (reader, side) = (*reader)?;
                let join = joins[reader].clone()?;
                Some(Link { output, side, other_side: join.inputs[1 - side].clone(), join })
            });
            all[index].links = links.collect();
            if stage.input.datasets().len() == 2 {
                let join = StreamedJoin::new(stage, all[index].clone());
                all[index].own_meter = Some(Arc::clone(&join.queue.meter));
                joins[index] = Some(Arc::new(join));
            }
        }
        all
    }

    /// Adds to `meter` what the stage did with streamed records. Its time counts as its writer's.
    pub(super) fn add_metrics_to(&self, meter: &Meter) {
        if let Some(own) = &self.own_meter {
            meter.add(&own.metrics().without_tasks());
        }
    }

    /// Whether records were streamed to the stage, on the threads of their writer.
    pub(super) fn has_received(&self) -> bool {
        self.own_meter.as_ref().is_some_and(|own| own.metrics().tasks > 0)
    }

    /// Runs `body` on the worker that `start` makes, whose stage has `tasks` tasks if that is known.
    pub(super) fn run<'w>(
        &self,
        context: &Arc<Context>,
        start: &dyn Fn() -> Worker<'w>,
        (tasks, receiver): (Option<u64>, Option<StreamReceiver<'_>>),
        body: Body<'_>,
    ) {
        let run_join = &|join: &Arc<StreamedJoin<'a>>, receiver: StreamReceiver<'_>| {
            join.run(context, receiver)
        };
        Links { links: &self.links, tasks, run_join }.around(&|senders| {
            let worker = start().with_streams(senders, receiver);
            // The run stops before the worker gives up its task, so no later task takes its turn.
            if let Err(error) = Blame::catch(|| body(&worker)) {
                worker.fail(error);
            }
        });
    }
}

impl<'a> StreamedJoin<'a> {
    fn new(stage: &Stage<'a>, joins: StreamedJoins<'a>) -> Self {
        let written =
            |output: &Dataset| Draft::records_for(output).unwrap_or_else(|| output.clone());
        Self {
            inputs: stage.input.datasets().to_vec(),
            outputs: stage.outputs.iter().map(written).collect(),
            peers: stage.peers.clone(),
            body: stage.body,
            queue: TaskQueue::new(0..u64::MAX),
            joins,
        }
    }

    fn run(&self, context: &Arc<Context>, receiver: StreamReceiver<'_>) {
        let Self { inputs, outputs, peers, body, queue, joins } = self;
        let start = || Worker::new(context, queue, inputs, outputs).with_peers(peers);
        joins.run(context, &start, (None, Some(receiver)), *body);
    }
}
