//! The driver's handles on a job's datasets, by the numbers that the planner gave them.

use crate::dataset::Dataset;
use crate::stage::Run;

/// A dataset is made when it is first named, and again after it has been freed, as in a loop. One
/// number stands for several datasets where a loop has added to a stored collection.
pub struct Datasets(Vec<Vec<Dataset>>);

impl Datasets {
    /// A table of `count` numbers.
    #[must_use]
    pub fn new(count: usize) -> Self {
        Self(vec![Vec::new(); count])
    }

    /// A handle on a dataset that stages have written under this very number.
    pub fn get(&mut self, run: &Run, index: usize) -> Dataset {
        self.list(run, &[index]).swap_remove(0)
    }

    /// A handle on each dataset that these numbers stand for.
    pub fn list(&mut self, run: &Run, indices: &[usize]) -> Vec<Dataset> {
        let mut list = Vec::new();
        for &index in indices {
            if self.0[index].is_empty() {
                self.0[index].push(Dataset::new(run));
            }
            list.extend_from_slice(&self.0[index]);
        }
        list
    }

    /// Makes `to` a name for all of `from`.
    pub fn assign(&mut self, run: &Run, to: usize, from: &[usize]) {
        self.0[to] = self.list(run, from);
    }

    /// Drops the driver's handles. The records go when the last stage that has one ends.
    pub fn free(&mut self, indices: &[usize]) {
        indices.iter().for_each(|&index| self.0[index].clear());
    }
}
