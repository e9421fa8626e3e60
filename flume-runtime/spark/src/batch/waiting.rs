//! The stages of a batch that Spark has not been given yet.

use std::collections::BTreeMap;

use flume_core::dataset::Dataset;
use flume_core::stage::{Context, Stage, only_reader};
use flume_io::checkpoint::Windows;

use crate::catalog::Catalog;
use crate::messages;
use crate::packed_stage::PackedStage;

pub(super) struct Waiting<'a> {
    pub(super) stage: Stage<'a>,
    pub(super) packed: PackedStage,
    pub(super) links: Vec<Link>,
}

/// A join that could run inside a stage's tasks, if each had all of its other side.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The dataset's place among the stage's outputs, and among the join's inputs.
    pub(super) output: usize,
    pub(super) side: usize,
    /// The join's place in the batch. It waits for as long as the stage does.
    pub(super) join: usize,
}

impl<'a> Waiting<'a> {
    /// Each stage, by its place in the batch.
    pub(super) fn list(
        context: &Context,
        catalog: &Catalog,
        stages: Vec<Stage<'a>>,
        packed_stages: Vec<PackedStage>,
    ) -> BTreeMap<usize, Self> {
        let link = |(output, dataset): (usize, &Dataset)| {
            let (join, side) = only_reader(&stages, dataset, catalog.holds(dataset).into())?;
            let planned = context.monitor.plan.stages.get(stages[join].id as usize)?;
            let may_divide = planned.divisible_sides.contains(&side)
                && !draws_on_a_limit(&stages[join], &packed_stages[join]);
            may_divide.then_some(Link { output, side, join })
        };
        let links = |stage: &Stage<'_>| {
            let may_skip_rows = Windows::of_stage(context, stage.id).is_none();
            stage.outputs.iter().enumerate().filter(|_| may_skip_rows).filter_map(link).collect()
        };
        let links: Vec<_> = stages.iter().map(links).collect();
        let all = stages.into_iter().zip(packed_stages).zip(links);
        all.map(|((stage, packed), links)| Self { stage, packed, links }).enumerate().collect()
    }

    pub(super) fn draws_on_a_limit(&self) -> bool {
        draws_on_a_limit(&self.stage, &self.packed)
    }

    /// The input that is not number `side`.
    pub(super) fn other_side(&self, side: usize) -> &Dataset {
        &self.stage.input_datasets()[1 - side]
    }
}

/// A `take` has one count, so the stages that draw on one run as single tasks, in turn.
fn draws_on_a_limit(stage: &Stage<'_>, packed: &PackedStage) -> bool {
    stage.has_effects && !messages::limits(&packed.variables).is_empty()
}
