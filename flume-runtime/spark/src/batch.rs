//! Hands a batch of stages to Spark as their inputs become whole, and takes in what they did.

mod broadcast;
mod input;
mod waiting;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::application::Reply;
use super::messages::{self, Assignment, Summary};
use super::packed_stage::PackedStage;
use super::session::Session;
use super::slots::{Division, Id, SlotMap};
use super::tasks;
use broadcast::Broadcaster;
use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{Run, Stage};
use flume_core::{Result, codec};
use flume_io::Outputs;
use flume_io::checkpoint::Windows;
use flume_io::generated::StoreSettings;
use input::Tasks;
use waiting::Waiting;

/// A longer lineage is cut, or a loop would keep every round's shuffle files.
const MAX_LINEAGE: u32 = 24;

pub(crate) struct Batch<'s, 'a> {
    session: &'s mut Session,
    run: &'s Run,
    waiting: BTreeMap<usize, Waiting<'a>>,
    running: BTreeMap<Id, Running<'a>>,
}

struct Running<'a> {
    stage: Stage<'a>,
    is_single: bool,
    assignment: Assignment,
    lineage: u32,
    meter: Arc<Meter>,
    bytes: u64,
    summaries: Vec<Summary>,
}

impl<'s, 'a> Batch<'s, 'a> {
    pub(crate) fn new(
        session: &'s mut Session,
        run: &'s Run,
        stages: Vec<Stage<'a>>,
        packed_stages: Vec<PackedStage>,
    ) -> Self {
        let waiting = Waiting::list(&run.context, &session.catalog, stages, packed_stages);
        Self { session, run, waiting, running: BTreeMap::new() }
    }

    pub(crate) fn run(mut self) -> Result<()> {
        for part in self.session.catalog.sweep() {
            self.session.application.free(part)?;
        }
        let sizes = self.waiting.values().map(|waiting| self.size_of(waiting));
        let tasks = tasks::count(sizes.fold(0, u64::saturating_add), self.session.cores);
        let windows = |it: &Waiting<'_>| Windows::of_stage(&self.run.context, it.stage.id);
        let saved = self.waiting.values().find_map(|waiting| windows(waiting)?.partitions);
        let division = self.session.catalog.divide(Division::new(tasks), saved);
        self.run.context.storage.set_partitions(division.partitions);
        loop {
            while let Some(next) = self.next_to_launch().and_then(|key| self.waiting.remove(&key)) {
                self.launch(next, division)?;
            }
            if self.running.is_empty() {
                return Ok(());
            }
            self.take_reply()?;
        }
    }

    fn size_of(&self, waiting: &Waiting<'_>) -> u64 {
        self.session.size_of(&waiting.stage.input)
    }

    fn estimated_output(&self, stage: &Stage<'_>, input_bytes: u64) -> u64 {
        self.run.context.monitor.plan.estimated_output(stage.id, input_bytes)
    }

    /// Small outputs go first, so that a join's small side can be broadcast to its large one.
    fn next_to_launch(&self) -> Option<usize> {
        let ready = self.waiting.iter().filter(|(_, waiting)| self.is_ready(waiting));
        ready
            .min_by_key(|(_, waiting)| self.estimated_output(&waiting.stage, self.size_of(waiting)))
            .map(|(&key, _)| key)
    }

    fn is_ready(&self, waiting: &Waiting<'_>) -> bool {
        let running = || self.running.values();
        let bytes = self.estimated_output(&waiting.stage, self.size_of(waiting));
        let must_wait_for_limit =
            waiting.draws_on_a_limit() && running().any(|other| other.is_single);
        let is_small =
            |other: &Running<'_>| self.estimated_output(&other.stage, other.bytes) < bytes / 2;
        let may_gain_a_broadcast = running().any(is_small) && self.lacks_other_sides(waiting);
        let inputs = waiting.stage.input_datasets();
        let has_input = !inputs.iter().any(|input| self.is_being_written(input));
        has_input && !must_wait_for_limit && !may_gain_a_broadcast
    }

    /// Whether a join that the stage feeds, directly or through other joins, lacks its other side.
    fn lacks_other_sides(&self, waiting: &Waiting<'_>) -> bool {
        waiting.stage.peers.iter().any(|peer| self.is_being_written(peer))
            || waiting.links.iter().any(|link| {
                let join = &self.waiting[&link.join];
                self.is_being_written(join.other_side(link.side)) || self.lacks_other_sides(join)
            })
    }

    fn is_being_written(&self, dataset: &Dataset) -> bool {
        let waiting = self.waiting.values().map(|waiting| &waiting.stage);
        let unfinished = waiting.chain(self.running.values().map(|running| &running.stage));
        unfinished.flat_map(|stage| &stage.outputs).any(|output| output.is(dataset))
    }

    /// The datasets that no stage can add to. A later batch could, unless this one has their reader.
    fn whole_datasets(&self, starting: &Stage<'_>) -> Vec<Dataset> {
        let inputs = self.waiting.values().flat_map(|waiting| waiting.stage.input_datasets());
        let is_whole = |input: &&Dataset| {
            !self.is_being_written(input) && !starting.outputs.iter().any(|output| output.is(input))
        };
        inputs.filter(is_whole).cloned().collect()
    }

    fn launch(&mut self, next: Waiting<'a>, division: Division) -> Result<()> {
        let (context, is_single) = (&self.run.context, next.draws_on_a_limit());
        let whole = self.whole_datasets(&next.stage);
        let session = &mut *self.session;
        let Tasks { reads, selections, bytes, lineage } =
            session.divide(context, &next.stage, is_single)?;
        let mut broadcaster =
            Broadcaster::new(session, context, &next.stage, &self.waiting, &whole, bytes);
        let code = broadcaster.code(&next)?;
        let Broadcaster { outputs, broadcasts, .. } = broadcaster;
        let (part, meter, stage) = (session.next_id(), Arc::default(), next.stage);
        let assignment = Assignment {
            code,
            part,
            slot_map: SlotMap { division, tasks: selections.len() as u32 },
            reads,
            outputs,
            broadcasts,
            store: StoreSettings::for_workers()
                .map_err(|cause| flume_core::Error::io("get credentials for the workers", cause))?,
            memory: session.worker_memory,
            forced: context.options.forced,
            directory: std::env::current_dir().ok().filter(|path| path.to_str().is_some()),
        };
        let mut encoded = Vec::new();
        codec::serialize(&assignment, &mut encoded)?;
        let cut = lineage >= MAX_LINEAGE && !stage.outputs.is_empty();
        context.monitor.begin(stage.id, Some(bytes), &meter);
        let slots = assignment.slot_map.start(assignment.outputs.len());
        session.application.run(part, slots, cut, &selections, &encoded)?;
        let lineage = if cut { 0 } else { lineage + 1 };
        let summaries = Vec::new();
        let running = Running { stage, is_single, assignment, lineage, meter, bytes, summaries };
        self.running.insert(part, running);
        Ok(())
    }

    fn take_reply(&mut self) -> Result<()> {
        let (part, reply) = self.session.application.receive(&self.run.context, None)?;
        match (reply, self.running.get_mut(&part)) {
            (Reply::Failed(exception), _) => return Err(messages::explain(&exception)),
            (_, None) => {}
            (Reply::Progress { tasks }, Some(running)) => {
                let share = tasks as f64 / f64::from(running.assignment.slot_map.tasks);
                running.meter.estimate((running.bytes as f64 * share.min(1.0)) as u64);
            }
            (Reply::Block(summary), Some(running)) => {
                running.summaries.push(codec::deserialize(&summary)?);
            }
            (Reply::Done { cores }, Some(_)) => {
                self.session.cores = self.session.cores.max(cores);
                return self.running.remove(&part).map_or(Ok(()), |running| self.finish(running));
            }
        }
        Ok(())
    }

    fn finish(&mut self, running: Running<'_>) -> Result<()> {
        let Running { stage, assignment, lineage, meter, mut summaries, .. } = running;
        let Assignment { part, slot_map, ref code, ref outputs, .. } = assignment;
        summaries.sort_unstable_by_key(|summary| summary.task);
        assert!(summaries.iter().map(|s| s.task).eq(0..slot_map.tasks), "a task reports once");
        meter.estimate(0);
        for summary in &summaries {
            self.run
                .attached::<Outputs>()
                .accept(assignment.rank(summary.task), &summary.manifest)?;
            meter.add(&summary.metrics);
            for (limit, left) in messages::limits(&code.variables).into_iter().zip(&summary.limits)
            {
                limit.lower_to(left);
            }
        }
        self.note_balance(&stage, &summaries);
        self.run.context.monitor.end(&meter);
        self.session.catalog.add_part(part);
        for (output, &number) in outputs.iter().enumerate() {
            let volumes: Vec<_> =
                summaries.iter().map(|summary| &summary.volumes[output]).collect();
            self.session.catalog.extend(number, slot_map.extents(part, output, &volumes), lineage);
        }
        Ok(())
    }

    /// Reports how evenly the rows of a join or a cogroup were spread over its tasks.
    fn note_balance(&self, stage: &Stage<'_>, summaries: &[Summary]) {
        let frames = || summaries.iter().map(|summary| summary.frames_read);
        let (most, total) = (frames().max().unwrap_or(0), frames().sum::<u64>());
        if stage.input_datasets().len() > 1 && summaries.len() > 1 && total > 0 {
            let ratio = most as f64 * summaries.len() as f64 / total as f64;
            let note = format!("the busiest task had {ratio:.1}x the mean task's rows");
            self.run.context.monitor.note(stage.id, &note);
        }
    }
}
