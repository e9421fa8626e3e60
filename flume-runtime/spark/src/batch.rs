//! Hands a batch of stages to Spark as their inputs become whole, and takes in what they did.

mod input;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::application::Reply;
use super::messages::{self, Assignment, Summary};
use super::parcel::Parcel;
use super::session::Session;
use super::shipment::Shipment;
use super::slots::{Division, Id, SlotMap};
use super::tasks;
use flume_core::dataset::Dataset;
use flume_core::monitor::Meter;
use flume_core::stage::{Run, Stage};
use flume_core::{Result, codec};
use flume_io::Outputs;
use flume_io::generated::StoreSettings;
use input::Tasks;

/// A longer lineage is cut, or a loop would keep every round's shuffle files.
const MAX_LINEAGE: u32 = 24;

pub(crate) struct Batch<'s, 'a> {
    session: &'s mut Session,
    run: &'s Run,
    waiting: Vec<(Shipment, Stage<'a>)>,
    running: BTreeMap<Id, Running<'a>>,
}

struct Running<'a> {
    stage: Stage<'a>,
    assignment: Assignment,
    lineage: u32,
    meter: Arc<Meter>,
    bytes: u64,
    summaries: Vec<Summary>,
}

/// A `take` has one count, so the stages that draw on one run as single tasks, in turn.
fn draws_on_a_limit(stage: &Stage<'_>, parcels: &[Parcel]) -> bool {
    stage.has_effects && !messages::limits(parcels).is_empty()
}

impl<'s, 'a> Batch<'s, 'a> {
    pub(crate) fn new(
        session: &'s mut Session,
        run: &'s Run,
        stages: Vec<(Shipment, Stage<'a>)>,
    ) -> Self {
        Self { session, run, waiting: stages, running: BTreeMap::new() }
    }

    pub(crate) fn run(mut self) -> Result<()> {
        for part in self.session.catalog.sweep() {
            self.session.application.free(part)?;
        }
        let sizes = self.waiting.iter().map(|(_, stage)| self.session.size_of(&stage.input));
        let tasks = tasks::count(sizes.fold(0, u64::saturating_add), self.session.cores);
        let division = self.session.catalog.divide(Division::new(tasks));
        self.run.context.storage.set_partitions(division.partitions);
        loop {
            while let Some(next) = self.next_to_launch() {
                let (shipment, stage) = self.waiting.remove(next);
                self.launch(shipment, stage, division)?;
            }
            if self.running.is_empty() {
                return Ok(());
            }
            self.take_reply()?;
        }
    }

    /// Small inputs go first, so that a join's small side can filter its large one.
    fn next_to_launch(&self) -> Option<usize> {
        let sizes = self.waiting.iter().map(|(_, stage)| self.session.size_of(&stage.input));
        let ready = sizes.enumerate().filter(|&(index, bytes)| self.is_ready(index, bytes));
        ready.min_by_key(|&(_, bytes)| bytes).map(|(index, _)| index)
    }

    fn is_ready(&self, index: usize, bytes: u64) -> bool {
        let (shipment, stage) = &self.waiting[index];
        let running = || self.running.values();
        let must_wait_for_limit = draws_on_a_limit(stage, &shipment.parcels)
            && running().any(|other| draws_on_a_limit(&other.stage, &other.assignment.parcels));
        let may_gain_a_filter = stage.peers.iter().any(|peer| self.is_being_written(peer))
            && running().any(|other| other.bytes < bytes / 2);
        let has_input = !stage.input_datasets().iter().any(|input| self.is_being_written(input));
        has_input && !must_wait_for_limit && !may_gain_a_filter
    }

    fn is_being_written(&self, dataset: &Dataset) -> bool {
        let waiting = self.waiting.iter().map(|(_, stage)| stage);
        let unfinished = waiting.chain(self.running.values().map(|running| &running.stage));
        unfinished.flat_map(|stage| &stage.outputs).any(|output| output.is(dataset))
    }

    /// Whether no stage can add to a dataset that `stage` does not read. A later batch could, unless
    /// this one has its reader.
    fn is_whole(&self, dataset: &Dataset, stage: &Stage<'_>) -> bool {
        let mut inputs = self.waiting.iter().flat_map(|(_, stage)| stage.input_datasets());
        inputs.any(|input| input.is(dataset))
            && !self.is_being_written(dataset)
            && !stage.outputs.iter().any(|output| output.is(dataset))
    }

    fn launch(&mut self, shipment: Shipment, stage: Stage<'a>, division: Division) -> Result<()> {
        let (Shipment { entry, parcels }, context) = (shipment, &self.run.context);
        let is_single = draws_on_a_limit(&stage, &parcels);
        let Tasks { reads, selections, bytes, lineage } =
            self.session.divide(context, &stage, is_single)?;
        let mut peers = Vec::new();
        for peer in &stage.peers {
            let is_whole = self.is_whole(peer, &stage);
            peers.push(if is_whole {
                self.session.broadcast(context, &stage, peer)?
            } else {
                None
            });
        }
        let session = &mut *self.session;
        let (part, meter) = (session.next_id(), Arc::default());
        let assignment = Assignment {
            entry,
            parcels,
            part,
            slot_map: SlotMap { division, tasks: selections.len() as u32 },
            reads,
            outputs: stage.outputs.iter().map(|output| session.catalog.number(output)).collect(),
            peers,
            store: StoreSettings::current(),
            memory: session.worker_memory,
            forced: context.options.forced,
            directory: std::env::current_dir().ok().filter(|path| path.to_str().is_some()),
        };
        let mut encoded = Vec::new();
        codec::serialize(&assignment, &mut encoded)?;
        let cut = lineage >= MAX_LINEAGE && !stage.outputs.is_empty();
        context.monitor.begin(stage.id, Some(bytes), &meter);
        let slots = assignment.slot_map.start(stage.outputs.len());
        session.application.run(part, slots, cut, &selections, &encoded)?;
        let lineage = if cut { 0 } else { lineage + 1 };
        let summaries = Vec::new();
        self.running.insert(part, Running { stage, assignment, lineage, meter, bytes, summaries });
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
        let Assignment { part, slot_map, ref parcels, ref outputs, .. } = assignment;
        summaries.sort_unstable_by_key(|summary| summary.task);
        assert!(summaries.iter().map(|s| s.task).eq(0..slot_map.tasks), "a task reports once");
        meter.estimate(0);
        for summary in &summaries {
            self.run
                .attached::<Outputs>()
                .accept(assignment.rank(summary.task), &summary.manifest)?;
            meter.add(&summary.metrics);
            for (limit, left) in messages::limits(parcels).into_iter().zip(&summary.limits) {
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
        let monitor = &self.run.context.monitor;
        let Some(planned) = monitor.plan.stages.get(stage.id as usize) else { return };
        let rows = |summary: &Summary| summary.metrics.rows.get(&(planned.root as u32))?[1];
        let rows: Vec<u64> = summaries.iter().map(|summary| rows(summary).unwrap_or(0)).collect();
        let (most, total) = (rows.iter().max().copied().unwrap_or(0), rows.iter().sum::<u64>());
        if stage.input_datasets().len() > 1 && rows.len() > 1 && total > 0 {
            let ratio = most as f64 * rows.len() as f64 / total as f64;
            monitor
                .note(stage.id, &format!("the busiest task had {ratio:.1}x the mean task's rows"));
        }
    }
}
