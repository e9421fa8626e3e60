//! Chooses what a run takes from its checkpoints, and what it saves.
//!
//! A stage that reads files is saved a window at a time, and the results of other stages a dataset at a
//! time. A checkpoint has a recipe of all that its records were made from, and is used only if that is
//! the same and the checksum is right. Nothing is remembered of files that are no longer listed.

mod cutting;
mod draft;
mod job_folder;
mod recipe;
mod saved_windows;
mod selection;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(crate) use draft::Draft;
use job_folder::JobFolder;
use selection::{Candidate, select, upstream_of};

use crate::Result;
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Product, Stage};
use flume_io::checkpoint::{NotReusable, Saved, Windows};

/// One run's use of its checkpoint folder.
pub(crate) struct Checkpoints {
    /// The folder and the program's digest, or why this run can use no checkpoint.
    usable: Result<(JobFolder, u128), NotReusable>,
    /// How often each stage has come up.
    rounds: HashMap<u32, u64>,
}

impl Checkpoints {
    /// `job` is the name of the job's type, which tells the instances of a generic job apart.
    pub(crate) fn open(context: &Context, job: &str) -> Result<Option<Self>> {
        let Some(root) = &context.options.checkpoint_dir else { return Ok(None) };
        let plan = &context.monitor.plan;
        let usable = if context.options.is_dry_run {
            Err("a dry run uses no checkpoints".to_owned())
        } else {
            let folder = JobFolder::open(root, plan.job_name(), job)?;
            folder.and_then(|folder| Ok((folder, recipe::program(plan, &context.options)?)))
        };
        if usable.is_ok() {
            context.storage.require_bytes();
        }
        Ok(Some(Self { usable, rounds: HashMap::new() }))
    }

    /// Restores the datasets that it can, and returns the stages that must still run.
    pub(crate) fn resume<'a>(
        &mut self,
        context: &Context,
        mut stages: Vec<Stage<'a>>,
    ) -> Result<Vec<Stage<'a>>> {
        let (plan, is_local) = (&context.monitor.plan, context.options.runner == RunnerKind::Local);
        let note =
            |stage, reason: &str| context.monitor.note(stage, &format!("computed: {reason}"));
        let (folder, program) = match &mut self.usable {
            Ok(usable) => usable,
            Err(reason) => {
                stages.iter().for_each(|stage| note(stage.id, reason));
                return Ok(stages);
            }
        };
        let round_of = |stage: u32| self.rounds.get(&stage).copied().unwrap_or(0);

        // Only the first batch can choose how many partitions there are. Spark has its own say.
        let is_settled = is_local && !self.rounds.is_empty();
        let mut partitions = is_settled.then(|| context.storage.partitions());
        let (mut reuses, mut known) = (HashMap::new(), vec![None; stages.len()]);
        let windows =
            BTreeMap::from_iter(stages.iter().enumerate().filter_map(|(index, stage)| {
                let (whole, source) = recipe::of_windows(plan, *program, stage)?;
                known[index] = Some(Ok(whole));
                let round = round_of(stage.id);
                let (windows, reuse) =
                    cutting::plan(context, folder, (stage.id, round), source, &mut partitions);
                reuses.insert(stage.id, reuse);
                Some((stage.id, Arc::new(windows)))
            }));

        let products = Product::list(&stages);
        let (of_stages, of_products) = recipe::of_all(plan, *program, &stages, &products, known);
        let upstream = Vec::from_iter(products.iter().map(|it| upstream_of(it, &products)));
        let candidates = products.into_iter().zip(of_products).map(|(product, recipe)| {
            let (writer, output) = product.writers[0];
            let mut writers = product.writers.iter().map(|&(writer, _)| stages[writer].id);
            let stem = if !is_local {
                Err("on Spark, only what is made of files is saved".to_owned())
            } else if writers.any(|writer| windows.contains_key(&writer)) {
                Err("it shares its output with a stage that reads files".to_owned())
            } else {
                Ok(folder.claim(stages[writer].id, output, round_of(stages[writer].id)))
            };
            Candidate::new(product, recipe, stem, &stages)
        });
        let mut candidates: Vec<_> = candidates.collect();
        let must_run = stages.iter().zip(of_stages).map(|(stage, recipe)| {
            recipe.err().or(stage.has_effects.then(|| "it writes an output".to_owned()))
        });
        let must_run: Vec<_> = must_run.collect();
        let reasons = select(&mut candidates, must_run.clone(), &mut |stem, recipe| {
            Saved::open(context, (&folder.files, stem), |header| {
                recipe.check_against(&header.recipe)?;
                header.agree_on(&mut partitions)
            })
        });
        partitions.filter(|_| is_local).inspect(|&count| context.storage.set_partitions(count));

        let mut saved_counts = HashMap::new();
        for (candidate, upstream) in candidates.into_iter().zip(upstream) {
            let Candidate { product, recipe, stem, saved, .. } = candidate;
            let writers = product.writers.iter().map(|&(writer, _)| writer);
            let is_remade = |writer: usize| reasons[writer].is_some() && must_run[writer].is_none();
            let (dataset, id) = (&product.dataset, |index: usize| stages[index].id);
            recipe::note_addition(dataset, &recipe);
            if let Some(saved) = saved {
                saved_counts.extend(saved.header.counts.clone());
                saved.each_block(context, |_, slot, it| {
                    dataset.import(&context.storage, slot, it)
                })?;
            } else if let (Ok(recipe), Ok(stem)) = (recipe, stem)
                && writers.clone().all(is_remade)
            {
                let upstream = upstream.into_iter().map(id).collect();
                let place = (folder.files.clone(), stem);
                Draft::new(context, recipe, place, writers.map(id).collect(), upstream)
                    .attach(dataset);
            }
        }
        for (stage, reason) in stages.iter_mut().zip(&reasons) {
            *self.rounds.entry(stage.id).or_default() += 1;
            let has_windows = windows.contains_key(&stage.id);
            if let Some(mut reuse) = reuses.remove(&stage.id) {
                // A stage that is skipped reads no file, whether or not that has a checkpoint.
                reuse.computed.retain(|_, _| reason.is_some());
                context.monitor.plan_reuse(stage.id, &reuse);
            }
            // What a join's other side has filtered depends on more than its own recipe.
            if has_windows || stage.outputs.iter().any(|it| Draft::records_for(it).is_some()) {
                stage.peers.clear();
            }
            match reason {
                Some(_) if has_windows => {}
                Some(reason) => note(stage.id, reason),
                None => context
                    .monitor
                    .skip(stage.id, saved_counts.remove(&stage.id).unwrap_or_default()),
            }
        }
        Windows::announce(context, windows);
        Ok(stages.into_iter().zip(reasons).filter_map(|(stage, it)| it.map(|_| stage)).collect())
    }

    /// After a run that succeeded, removes the checkpoints that it had no place for.
    pub(crate) fn sweep(&self) {
        if let Ok((folder, _)) = &self.usable {
            folder.sweep();
        }
    }
}
