//! Keeps on disk what finished stages wrote, so that a rerun can skip those stages.
//!
//! A file holds what one batch of stages added to one dataset, which a later batch may add more to.
//! Its [`Recipe`] lists all that those records were made from, and the file is used only if the
//! recipe is the same and the checksum is right. It is named for its stage and round, not for its
//! recipe, so a new result replaces the old one and the folder never holds more than one run.

mod draft;
mod file;
mod folder;
mod recipe;
mod selection;

use std::collections::HashMap;

pub(crate) use draft::Draft;
use folder::Folder;
use recipe::NotReusable;
use selection::{Candidate, select, upstream_of};

use crate::Result;
use flume_core::options::RunnerKind;
use flume_core::stage::{Context, Product, Stage};

/// One run's use of its checkpoint folder.
pub(crate) struct Checkpoints {
    /// The folder and the program's digest, or why this run can use no checkpoint.
    usable: Result<(Folder, u128), NotReusable>,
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
        } else if context.options.runner == RunnerKind::Local {
            let folder = Folder::open(root, plan.job_name(), job)?;
            folder.and_then(|folder| Ok((folder, recipe::program(plan, &context.options)?)))
        } else {
            Err("only the local runner keeps checkpoints".to_owned())
        };
        if usable.is_ok() {
            context.storage.require_bytes();
        }
        Ok(Some(Self { usable, rounds: HashMap::new() }))
    }

    /// Restores what it can, and returns the stages that must still run.
    pub(crate) fn resume<'a>(
        &mut self,
        context: &Context,
        mut stages: Vec<Stage<'a>>,
    ) -> Result<Vec<Stage<'a>>> {
        let note =
            |stage, reason: &str| context.monitor.note(stage, &format!("computed: {reason}"));
        let (folder, program) = match &mut self.usable {
            Ok(usable) => usable,
            Err(reason) => {
                stages.iter().for_each(|stage| note(stage.id, reason));
                return Ok(stages);
            }
        };
        // What a join's other side has filtered depends on more than its own recipe.
        stages.iter_mut().for_each(|stage| stage.peers.clear());
        let products = Product::list(&stages);
        let (of_stages, of_products) =
            recipe::of_all(&context.monitor.plan, *program, &stages, &products);

        let upstream = Vec::from_iter(products.iter().map(|it| upstream_of(it, &products)));

        // Keyed datasets must agree on their partitions, so only the first can choose how many.
        let mut partitions = folder.is_in_use().then(|| context.storage.partitions());
        let candidates = products.into_iter().zip(of_products).map(|(product, recipe)| {
            let (writer, output) = product.writers[0];
            let stage = stages[writer].id;
            let path = folder.claim(stage, output, self.rounds.get(&stage).copied().unwrap_or(0));
            Candidate::new(product, recipe, path)
        });
        let mut candidates: Vec<_> = candidates.collect();
        let must_run = stages.iter().zip(of_stages).map(|(stage, recipe)| {
            recipe.err().or(stage.has_effects.then(|| "it writes an output".to_owned()))
        });
        let must_run: Vec<_> = must_run.collect();
        let reasons = select(&mut candidates, must_run.clone(), &mut |path, recipe| {
            file::check(context, path, recipe, &mut partitions)
        });

        let mut saved_counts = HashMap::new();
        for (candidate, upstream) in candidates.into_iter().zip(upstream) {
            let Candidate { product, recipe, path, saved, .. } = candidate;
            let mut writers = product.writers.iter().map(|&(writer, _)| writer);
            let is_remade = |writer: usize| reasons[writer].is_some() && must_run[writer].is_none();
            let stage = stages[product.writers[0].0].id;
            recipe::note_addition(&product.dataset, &recipe);
            if let Some(saved) = saved {
                saved_counts.extend(saved.counts.clone());
                saved.restore(context, &product.dataset)?;
            } else if let Ok(recipe) = recipe
                && writers.all(is_remade)
            {
                let upstream = upstream.into_iter().map(|index| stages[index].id).collect();
                Draft::new(context, recipe, path, stage, upstream).attach(&product.dataset);
            }
        }
        let remaining = stages.into_iter().zip(reasons).filter_map(|(stage, reason)| {
            *self.rounds.entry(stage.id).or_default() += 1;
            match &reason {
                Some(reason) => note(stage.id, reason),
                None => context
                    .monitor
                    .skip(stage.id, saved_counts.remove(&stage.id).unwrap_or_default()),
            }
            reason.map(|_| stage)
        });
        Ok(remaining.collect())
    }

    /// After a run that succeeded, removes the checkpoints that it had no place for.
    pub(crate) fn sweep(&self) {
        if let Ok((folder, _)) = &self.usable {
            folder.sweep();
        }
    }
}
