//! The driver's handles on a job's datasets, by the numbers that the planner gave them.

use crate::dataset::Dataset;
use crate::stage::Run;

/// A dataset is made when it is first named, and again after it has been freed, as in a loop.
pub struct Datasets(Vec<Option<Dataset>>);

impl Datasets {
    /// A table of `count` datasets.
    #[must_use]
    pub fn new(count: usize) -> Self {
        Self(vec![None; count])
    }

    /// A handle on one dataset.
    pub fn get(&mut self, run: &Run, index: usize) -> Dataset {
        self.0[index].get_or_insert_with(|| Dataset::new(run)).clone()
    }

    /// A handle on each.
    pub fn list(&mut self, run: &Run, indices: &[usize]) -> Vec<Dataset> {
        indices.iter().map(|&index| self.get(run, index)).collect()
    }

    /// Makes `to` another name for `from`.
    pub fn assign(&mut self, run: &Run, to: usize, from: usize) {
        self.0[to] = Some(self.get(run, from));
    }

    /// Drops the driver's handles. The records go when the last stage that has one ends.
    pub fn free(&mut self, indices: &[usize]) {
        for &index in indices {
            self.0[index] = None;
        }
    }
}
