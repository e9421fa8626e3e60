//! Chooses the stages to run and the datasets to restore.

use std::collections::BTreeSet;

use flume_core::stage::{Product, Stage};
use flume_io::checkpoint::{NotReusable, Recipe, Saved};

/// A dataset that may have a checkpoint.
pub(super) struct Candidate {
    pub(super) product: Product,
    pub(super) recipe: Result<Recipe, NotReusable>,
    /// That of its checkpoint's name, unless it is not saved whole.
    pub(super) stem: Result<String, NotReusable>,
    /// Set if it is to be restored.
    pub(super) saved: Option<Saved>,
    /// Whether the driver holds it, for a value or for stages yet to come.
    is_held: bool,
}

impl Candidate {
    pub(super) fn new(
        product: Product,
        recipe: Result<Recipe, NotReusable>,
        stem: Result<String, NotReusable>,
        stages: &[Stage<'_>],
    ) -> Self {
        let peers =
            stages.iter().flat_map(|stage| &stage.peers).filter(|it| it.is(&product.dataset));
        let known_holders = 1 + product.writers.len() + product.readers.len() + peers.count();
        let is_held = product.dataset.holders() > known_holders;
        Self { product, recipe, stem, saved: None, is_held }
    }
}

/// The places in their batch of the stages that write `product`, and of all those before them.
pub(super) fn upstream_of(product: &Product, products: &[Product]) -> BTreeSet<usize> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![product]);
    while let Some(product) = unvisited.pop() {
        for &(writer, _) in product.writers.iter().filter(|(writer, _)| found.insert(*writer)) {
            unvisited.extend(products.iter().filter(|input| input.readers.contains(&writer)));
        }
    }
    found
}

/// Takes, for each stage, why it must run whatever is on disk. Returns why each will run.
///
/// A dataset that is needed is restored, or else all its writers run, and need their own inputs.
/// A file is opened only when its dataset turns out to be needed.
pub(super) fn select(
    candidates: &mut [Candidate],
    mut reasons: Vec<Option<NotReusable>>,
    check: &mut dyn FnMut(&str, &Recipe) -> Result<Saved, NotReusable>,
) -> Vec<Option<NotReusable>> {
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for Candidate { product, recipe, stem, saved, is_held } in candidates.iter_mut().rev() {
            let runs = |stage: usize| reasons[stage].is_some();
            if !*is_held && !product.readers.iter().any(|&reader| runs(reader)) {
                continue;
            }
            let found = match (&*recipe, saved.take()) {
                _ if product.writers.iter().any(|&(writer, _)| runs(writer)) => {
                    Err("it shares its output with a stage that runs".to_owned())
                }
                (Err(reason), _) => Err(reason.clone()),
                (Ok(_), Some(saved)) => Ok(saved),
                (Ok(recipe), None) => stem.clone().and_then(|stem| check(&stem, recipe)),
            };
            match found {
                Ok(found) => *saved = Some(found),
                Err(reason) => {
                    for &(writer, _) in &product.writers {
                        is_settled &= reasons[writer].is_some();
                        reasons[writer].get_or_insert_with(|| reason.clone());
                    }
                }
            }
        }
    }
    reasons
}
