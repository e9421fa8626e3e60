//! Hands a batch of stages to Spark as their inputs become whole, and takes in what they did.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::application::{Id, Reply, Selection};
use super::layout::{self, Division, Extent, Layout};
use super::messages::{self, Order, Reads, Summary};
use super::{Session, Shipment};
use flume_core::Result;
use flume_core::codec;
use flume_core::monitor::Meter;
use flume_core::stage::{Blame, Input, Run, Splits, Stage};
use flume_io::Outputs;

/// A longer lineage is cut, or a loop would keep every round's shuffle files.
const MAX_LINEAGE: u32 = 24;
/// An iterator's items travel inside Spark's tasks, which must stay small.
const ITEM_SLOT_BYTES: usize = 8 << 20;
/// What a split of the user's own source is taken to hold.
const UNKNOWN_SPLIT_BYTES: u64 = 64 << 20;

pub(crate) struct Batch<'s, 'a> {
    session: &'s mut Session,
    run: &'s Run,
    running: BTreeMap<Id, Running<'a>>,
}

struct Running<'a> {
    stage: Stage<'a>,
    order: Order,
    lineage: u32,
    meter: Arc<Meter>,
    bytes: u64,
    summaries: Vec<Summary>,
}

/// A stage's input, divided into Spark's tasks.
struct Tasks {
    reads: Reads,
    selections: Vec<Selection>,
    bytes: u64,
    lineage: u32,
}

fn size(source: &dyn Splits) -> u64 {
    let guess = source.task_count().unwrap_or_default().saturating_mul(UNKNOWN_SPLIT_BYTES);
    source.bytes().unwrap_or(guess)
}

/// A `take` has one count, so the stages that draw on one run as single tasks, in turn.
fn draws_on_a_limit(stage: &Stage<'_>, parcels: &[super::Parcel]) -> bool {
    stage.has_effects && !messages::limits(parcels).is_empty()
}

impl<'s, 'a> Batch<'s, 'a> {
    pub(crate) fn new(session: &'s mut Session, run: &'s Run) -> Self {
        Self { session, run, running: BTreeMap::new() }
    }

    pub(crate) fn run(mut self, mut waiting: Vec<(Shipment, Stage<'a>)>) -> Result<()> {
        for part in self.session.catalog.sweep() {
            self.session.application.free(part);
        }
        let sizes = waiting.iter().map(|(_, stage)| match stage.input {
            Input::Source(source) => size(source),
            Input::Datasets(_) => 0,
        });
        let division = self.session.catalog.divide(Division::new(sizes.sum(), self.session.cores));
        self.run.context.storage.set_partitions(division.partitions);
        loop {
            while let Some(ready) = (0..waiting.len()).find(|&index| self.is_ready(&waiting, index))
            {
                let (shipment, stage) = waiting.remove(ready);
                self.launch(shipment, stage, division)?;
            }
            if self.running.is_empty() {
                return Ok(());
            }
            self.take_reply()?;
        }
    }

    fn is_ready(&self, waiting: &[(Shipment, Stage<'_>)], index: usize) -> bool {
        let (shipment, stage) = &waiting[index];
        let unfinished =
            waiting.iter().map(|(_, s)| s).chain(self.running.values().map(|r| &r.stage));
        let mut unwritten = unfinished.flat_map(|stage| &stage.outputs);
        let is_limit_in_use =
            || self.running.values().any(|r| draws_on_a_limit(&r.stage, &r.order.parcels));
        !(unwritten.any(|output| stage.input_datasets().iter().any(|input| input.is(output)))
            || draws_on_a_limit(stage, &shipment.parcels) && is_limit_in_use())
    }

    fn launch(&mut self, shipment: Shipment, stage: Stage<'a>, division: Division) -> Result<()> {
        let Shipment { entry, parcels } = shipment;
        let Tasks { mut reads, mut selections, bytes, lineage } = self.divide(&stage.input)?;
        if draws_on_a_limit(&stage, &parcels) && selections.len() > 1 {
            selections = vec![selections.concat()];
            if let Reads::Splits(splits) = &mut reads {
                let all = splits[0].start..splits[splits.len() - 1].end;
                *splits = vec![all];
            }
        }
        let (session, monitor) = (&mut *self.session, &self.run.context.monitor);
        let (part, meter) = (session.next_id(), Arc::default());
        let order = Order {
            entry,
            parcels,
            part,
            layout: Layout { division, tasks: selections.len() as u32 },
            reads,
            outputs: stage.outputs.iter().map(|output| session.catalog.number(output)).collect(),
            memory: session.worker_memory,
            forced: self.run.context.options.forced,
            directory: std::env::current_dir().ok().filter(|path| path.to_str().is_some()),
        };
        let mut encoded = Vec::new();
        codec::serialize(&order, &mut encoded)?;
        let cut = lineage >= MAX_LINEAGE && !stage.outputs.is_empty();
        monitor.begin(stage.id, Some(bytes), &meter);
        session.application.run(
            part,
            order.layout.start(stage.outputs.len()),
            cut,
            &selections,
            &encoded,
        );
        let lineage = if cut { 0 } else { lineage + 1 };
        self.running
            .insert(part, Running { stage, order, lineage, meter, bytes, summaries: Vec::new() });
        Ok(())
    }

    /// Even an empty input gets a task, as it gets a thread on one machine.
    fn divide(&mut self, input: &Input<'_>) -> Result<Tasks> {
        let Session { catalog, cores, .. } = &mut *self.session;
        let mut tasks = match input {
            Input::Datasets(datasets) => {
                let numbers: Vec<u32> =
                    datasets.iter().map(|dataset| catalog.number(dataset)).collect();
                let (extents, lineage) = (catalog.extents(&numbers), catalog.lineage(&numbers));
                let bytes = extents.iter().map(|extent| extent.bytes).sum();
                let selections = layout::reading_tasks(&extents, *cores);
                Tasks { reads: Reads::Datasets(numbers), selections, bytes, lineage }
            }
            Input::Source(source) => match source.task_count() {
                Some(count) => {
                    let splits = layout::source_tasks(count, size(*source), *cores);
                    let (selections, bytes) = (vec![Vec::new(); splits.len()], size(*source));
                    Tasks { reads: Reads::Splits(splits), selections, bytes, lineage: 0 }
                }
                None => self.upload(*source)?,
            },
        };
        tasks.selections.resize(tasks.selections.len().max(1), Vec::new());
        Ok(tasks)
    }

    /// Draws every item of an iterator, which exists only here.
    fn upload(&mut self, source: &dyn Splits) -> Result<Tasks> {
        let (context, mut batches) = (&self.run.context, Vec::new());
        let mut keep = |batch| context.take_error().map(|()| batches.push(batch));
        Blame::catch(|| source.export(&mut keep)).flatten()?;
        let bytes: usize = batches.iter().map(Vec::len).sum();
        let count = bytes.div_ceil(ITEM_SLOT_BYTES).max(self.session.cores as usize);
        let mut slots: Vec<Vec<Vec<u8>>> = Vec::new();
        let mut before = 0;
        for batch in batches {
            if before * count >= bytes * slots.len() {
                slots.push(Vec::new());
            }
            before += batch.len();
            slots.last_mut().expect("one was pushed").push(batch);
        }
        let part = self.session.next_id();
        if !slots.is_empty() {
            self.session.application.put(part, &slots);
            self.session.catalog.add_part(part);
        }
        let selections = (0..slots.len() as u32).map(|slot| vec![(part, slot..slot + 1)]).collect();
        Ok(Tasks { reads: Reads::Items, selections, bytes: bytes as u64, lineage: 0 })
    }

    fn take_reply(&mut self) -> Result<()> {
        let (part, reply) = self.session.application.receive(&self.run.context)?;
        let Some(running) = self.running.get_mut(&part) else { return Ok(()) };
        match reply {
            Reply::Progress { tasks } => {
                let share = tasks as f64 / f64::from(running.order.layout.tasks);
                running.meter.estimate((running.bytes as f64 * share.min(1.0)) as u64);
            }
            Reply::Block(summary) => running.summaries.push(codec::deserialize(&summary)?),
            Reply::Failed(exception) => return Err(messages::explain(&exception)),
            Reply::Done { cores } => {
                self.session.cores = self.session.cores.max(cores);
                return self.running.remove(&part).map_or(Ok(()), |running| self.finish(running));
            }
        }
        Ok(())
    }

    fn finish(&mut self, running: Running<'_>) -> Result<()> {
        let Running { order, lineage, meter, mut summaries, .. } = running;
        summaries.sort_unstable_by_key(|summary| summary.task);
        assert!(summaries.iter().map(|s| s.task).eq(0..order.layout.tasks), "a task reports once");
        meter.estimate(0);
        for summary in &summaries {
            let rank = u64::from(order.part) << 32 | u64::from(summary.task);
            self.run.attached::<Outputs>().accept(rank, &summary.manifest)?;
            meter.add(&summary.metrics);
            for (limit, left) in messages::limits(&order.parcels).into_iter().zip(&summary.limits) {
                limit.lower_to(left);
            }
        }
        self.run.context.monitor.end(&meter);
        self.session.catalog.add_part(order.part);
        for (output, &number) in order.outputs.iter().enumerate() {
            let volumes: Vec<_> = summaries.iter().map(|summary| summary.volumes[output]).collect();
            let extents = Extent::written(order.part, order.layout, output, &volumes);
            self.session.catalog.extend(number, extents, lineage);
        }
        Ok(())
    }
}
