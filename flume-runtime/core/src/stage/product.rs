//! The datasets that link a set of stages.

use super::Stage;
use crate::dataset::Dataset;

/// A dataset that some of a list of stages write. A stage that names it twice is listed twice.
pub struct Product {
    pub dataset: Dataset,
    /// Each writer's place in the list, and the dataset's place among that writer's outputs.
    pub writers: Vec<(usize, usize)>,
    pub readers: Vec<usize>,
}

impl Product {
    pub fn list(stages: &[Stage<'_>]) -> Vec<Self> {
        let mut products: Vec<Self> = Vec::new();
        for (writer, stage) in stages.iter().enumerate() {
            for (output, dataset) in stage.outputs.iter().enumerate() {
                let writers = vec![(writer, output)];
                match products.iter_mut().find(|product| product.dataset.is(dataset)) {
                    Some(product) => product.writers.extend(writers),
                    None => {
                        products.push(Self {
                            dataset: dataset.clone(),
                            writers,
                            readers: Vec::new(),
                        });
                    }
                }
            }
        }
        for (reader, stage) in stages.iter().enumerate() {
            for input in stage.input_datasets() {
                if let Some(product) = products.iter_mut().find(|p| p.dataset.is(input)) {
                    product.readers.push(reader);
                }
            }
        }
        products
    }
}

/// The stage that reads `dataset` and the number of that input, if nothing else can ever read it.
/// Beside those in `stages`, the runner has `own_handles` on it.
pub fn only_reader(
    stages: &[Stage<'_>],
    dataset: &Dataset,
    own_handles: usize,
) -> Option<(usize, usize)> {
    let mut readings = stages.iter().enumerate().flat_map(|(index, stage)| {
        let inputs = stage.input.datasets().iter().enumerate();
        inputs.filter(|(_, input)| input.is(dataset)).map(move |(side, _)| (index, side))
    });
    let first = readings.next()?;
    let others = stages.iter().flat_map(|stage| stage.outputs.iter().chain(&stage.peers));
    let others = others.filter(|other| other.is(dataset)).count();
    (dataset.holders() == 1 + others + own_handles).then_some(first)
}
